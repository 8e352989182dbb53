//! `test.outputs/outputs.zip`, which is where scripts for Bazel 7 and older look for a test's undeclared outputs.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use braze_core::files;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// Replaces all that is in `folder`, if there is anything, by an archive of it.
pub fn pack(folder: &Path) -> io::Result<()> {
    if !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Ok(());
    }
    let packed = folder.with_extension("zip");
    let mut archive = ZipWriter::new(File::create(&packed)?);
    add(&mut archive, folder, "")?;
    archive.finish()?;
    files::remove(folder)?;
    fs::create_dir(folder)?;
    fs::rename(packed, folder.join("outputs.zip"))
}

fn add(archive: &mut ZipWriter<File>, folder: &Path, prefix: &str) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            add(archive, &entry.path(), &format!("{name}/"))?;
        } else if let Some(file) = entry.path().metadata().ok().filter(fs::Metadata::is_file) {
            let options = SimpleFileOptions::default().unix_permissions(file.mode()).large_file(file.len() >= 1 << 31);
            archive.start_file(name, options)?;
            io::copy(&mut File::open(entry.path())?, archive)?;
        }
    }
    Ok(())
}
