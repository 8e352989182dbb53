//! Writes a wheel whose bytes depend only on its contents.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use braze_core::{Digest, Error, Result, error, files, paths, text};
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipWriter};

use super::{Entry, Wheel};
use crate::audit::Tag;

impl Wheel {
    /// The name of the directory that holds the wheel's own records.
    pub(super) fn dist_info(&self) -> Result<String> {
        let directories = self.entries.keys().filter_map(|place| place.strip_suffix("/WHEEL"));
        match directories.filter(|it| it.ends_with(".dist-info") && !it.contains('/')).collect::<Vec<_>>()[..] {
            [directory] => Ok(directory.to_owned()),
            _ => Err(error!("{}: damaged wheel: it must have one file NAME.dist-info/WHEEL", self.path.display())),
        }
    }

    /// Notes that the file at `place` is new or has changed, and returns its path.
    pub(super) fn touch(&mut self, place: &str) -> Result<PathBuf> {
        let new = Entry { name: place.to_owned(), original: None, is_executable: false, is_elf: false };
        self.entries.entry(place.to_owned()).or_insert(new).original = None;
        let directory = self.path_of(paths::dirname(place));
        fs::create_dir_all(&directory).map_err(|cause| Error::io("create", &directory, &cause))?;
        Ok(self.path_of(place))
    }

    pub(super) fn put(&mut self, place: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.touch(place)?;
        fs::write(&path, contents).map_err(|cause| Error::io("write", &path, &cause))
    }

    /// Writes the wheel into `directory` with `tag` as its platform, and returns its path.
    pub(super) fn write(mut self, directory: &Path, tag: &Tag) -> Result<PathBuf> {
        let dist_info = self.dist_info()?;
        self.retag(&format!("{dist_info}/WHEEL"), tag)?;
        // Signatures of the old RECORD go with it.
        for name in ["RECORD", "RECORD.jws", "RECORD.p7s"] {
            self.entries.remove(&format!("{dist_info}/{name}"));
        }
        let output = directory.join(self.name.with_tag(tag));
        files::write_atomically(&output, |file| self.write_archive(file, &dist_info))
            .map_err(|cause| Error::io("write", &output, &cause))?;
        Ok(output)
    }

    fn retag(&mut self, place: &str, tag: &Tag) -> Result<()> {
        let path = self.path_of(place);
        let old = text::read_file(&path).map_err(|cause| Error::io("read", &path, &cause))?;
        let is_kept =
            |line: &&str| !line.is_empty() && !line.starts_with("Tag:") && !line.starts_with("Root-Is-Purelib:");
        let mut lines: Vec<_> = old.lines().filter(is_kept).map(str::to_owned).collect();
        // The grafted libraries lie at the root, and must be installed beside the modules.
        lines.push("Root-Is-Purelib: false".to_owned());
        lines.extend(self.name.tag_lines(tag));
        self.put(place, lines.join("\n") + "\n")
    }

    fn write_archive(&mut self, file: &mut File, dist_info: &str) -> io::Result<()> {
        let mut writer = ZipWriter::new(BufWriter::new(file));
        let options = SimpleFileOptions::default().last_modified_time(DateTime::DEFAULT).unix_permissions(0o644);
        let mut entries: Vec<_> = self.entries.iter().collect();
        // The format asks for the records to come last.
        entries.sort_by_key(|(_, entry)| (paths::strip_folder(&entry.name, dist_info).is_some(), &entry.name));
        let mut record = String::new();
        for (place, entry) in entries {
            let path = self.directory.path().join(place);
            let size = path.metadata()?.len();
            let mode = if entry.is_executable { 0o755 } else { 0o644 };
            if let Some(index) = entry.original {
                writer.raw_copy_file_touch(self.archive.by_index_raw(index)?, DateTime::DEFAULT, Some(mode))?;
            } else {
                writer
                    .start_file(&entry.name, options.unix_permissions(mode).large_file(size >= u64::from(u32::MAX)))?;
                io::copy(&mut File::open(&path)?, &mut writer)?;
            }
            let hash = URL_SAFE_NO_PAD.encode(Digest::of_file(&path)?.0);
            record += &format!("{},sha256={hash},{size}\n", csv_field(&entry.name));
        }
        let record_name = format!("{dist_info}/RECORD");
        record += &format!("{},,\n", csv_field(&record_name));
        writer.start_file(record_name, options)?;
        writer.write_all(record.as_bytes())?;
        writer.finish()?.flush()
    }
}

fn csv_field(text: &str) -> String {
    if text.contains([',', '"', '\n', '\r']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.to_owned() }
}
