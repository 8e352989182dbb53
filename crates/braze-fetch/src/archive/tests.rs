use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use tar::EntryType::{self, Link, Regular, Symlink};
use tempfile::TempDir;

use super::*;

/// Each entry is a name, a type, and the contents or the link's target. Names are written unchecked.
fn tar_of(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, text) in entries {
        let mut header = tar::Header::new_gnu();
        let (contents, target) = if kind == Regular { (text, "") } else { ("", text) };
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_size(contents.len() as u64);
        header.set_cksum();
        builder.append(&header, contents.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

/// Unpacks into the folder `out` of a new temporary folder.
fn unpack(name: &str, bytes: &[u8], layout: &Layout) -> (TempDir, Result<()>) {
    let scratch = TempDir::new().unwrap();
    fs::write(scratch.path().join("archive"), bytes).unwrap();
    let outcome = extract(&scratch.path().join("archive"), name, &scratch.path().join("out"), layout);
    (scratch, outcome)
}

fn read(scratch: &TempDir, path: &str) -> String {
    fs::read_to_string(scratch.path().join("out").join(path)).unwrap()
}

#[test]
fn every_kind_is_unpacked() {
    let tar = tar_of(&[("a", Regular, "text")]);
    let mut gz = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gz.write_all(&tar).unwrap();
    let mut bz2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bz2.write_all(&tar).unwrap();
    let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
    zip.start_file("a", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(b"text").unwrap();
    let deb = format!("!<arch>\n{:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\ntext", "a", 0, 0, 0, 644, 4);
    let archives = [
        ("x.tar.gz", gz.finish().unwrap()),
        ("x.tbz", bz2.finish().unwrap()),
        ("x.tar.zst", zstd::encode_all(&tar[..], 1).unwrap()),
        ("x.whl", zip.finish().unwrap().into_inner()),
        ("x.deb", deb.into_bytes()),
        ("a.zst", zstd::encode_all(&b"text"[..], 1).unwrap()),
        ("x.tar", tar),
    ];
    for (name, bytes) in archives {
        let (scratch, outcome) = unpack(name, &bytes, &Layout::default());
        assert_eq!((name, outcome, read(&scratch, "a").as_str()), (name, Ok(()), "text"));
        let cut = &bytes[..if name == "x.tar" { 514 } else { bytes.len() - 3 }];
        assert!(unpack(name, cut, &Layout::default()).1.is_err(), "{name} is accepted though cut short");
    }
}

#[test]
fn prefixes_renames_modes_and_links_are_kept() {
    let tar = tar_of(&[
        ("./p/bin/old", Regular, "text"),
        ("p/hard", Link, "p/bin/new"),
        ("p/lib/soft", Symlink, "../bin/new"),
        ("p/lib/installed", Symlink, "/bin/new"),
        ("other", Regular, ""),
    ]);
    let renames = vec![("./p/bin/old".into(), "p/bin/new".into())];
    let (scratch, outcome) = unpack("x.tar", &tar, &Layout { strip_prefix: "p/".into(), renames, ..Layout::default() });
    outcome.unwrap();
    assert_eq!(["hard", "lib/soft", "lib/installed"].map(|path| read(&scratch, path)), ["text"; 3]);
    assert_ne!(fs::metadata(scratch.path().join("out/hard")).unwrap().permissions().mode() & 0o100, 0);
    assert!(!scratch.path().join("out/other").exists());

    let (_, outcome) = unpack("x.tar", &tar, &Layout { strip_prefix: "q".into(), ..Layout::default() });
    assert_eq!(
        outcome.unwrap_err().message(),
        "cannot extract x.tar: the prefix 'q' is not in it; it has 'other', 'p'"
    );
}

#[test]
fn nothing_gets_out_of_the_folder() {
    let refusal = |entries| {
        let (scratch, outcome) = unpack("x.tar", &tar_of(entries), &Layout::default());
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 2);
        outcome.unwrap_err().message().replace(" leaves the folder that it is extracted to", "")
    };
    assert_eq!(refusal(&[("a/../../b", Regular, "")]), "cannot extract x.tar: entry 'a/../../b': its name");
    assert_eq!(refusal(&[("a", Symlink, "../archive")]), "cannot extract x.tar: entry 'a': its link to '../archive'");
    assert_eq!(refusal(&[("a", Link, "../archive")]), "cannot extract x.tar: entry 'a': its link to '../archive'");
    assert_eq!(refusal(&[("a", Symlink, "."), ("b", Symlink, "a/..")]), "cannot extract x.tar: the link 'b'");
    assert_eq!(
        refusal(&[("a", Symlink, "."), ("b", Symlink, "a/.."), ("b/c", Regular, "")]),
        "cannot extract x.tar: entry 'b/c': the link 'b' on its way"
    );
}
