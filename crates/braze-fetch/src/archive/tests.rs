use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use ::tar::EntryType::{self, Directory, Link, Regular, Symlink};
use ::tar::{Builder, Header};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

use super::*;

/// Each entry is a name, a type, and the contents or the link's target. Names are written unchecked.
fn tar_of(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    for &(name, kind, text) in entries {
        let mut header = Header::new_gnu();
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

/// Runs a script in a new folder that holds the file `in`, and returns what it prints.
fn shell(script: &str, input: &[u8]) -> Vec<u8> {
    let scratch = TempDir::new().unwrap();
    fs::write(scratch.path().join("in"), input).unwrap();
    let output = Command::new("sh").args(["-ec", script]).current_dir(scratch.path()).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

const COMPRESSORS: [(&str, &str); 4] = [("gz", "gzip -n"), ("bz2", "bzip2"), ("xz", "xz -0"), ("zst", "zstd")];

/// An archive of each kind, in which the file `a` holds `text`.
fn samples() -> Vec<(String, Vec<u8>)> {
    let tar = tar_of(&[("a", Regular, "text"), ("d/", Directory, ""), ("d/l", Symlink, "../a"), ("h", Link, "a")]);
    let files = "printf text >a; touch -d @1000000000 a; mkdir d; ln -s ../a d/l; touch -hd @1000000000 d/l d";
    let mut samples = vec![
        ("x.whl".to_owned(), shell(&format!("{files}; python3 -m zipfile -c x a d; cat x"), b"")),
        ("x.7z".to_owned(), shell(&format!("{files}; bsdtar --format=7zip -cf x a d; cat x"), b"")),
        ("x.deb".to_owned(), shell(&format!("{files}; ar rcD x a; cat x"), b"")),
        ("x.tar.br".to_owned(), shell("brotli <in", &tar)),
    ];
    for (suffix, compressor) in COMPRESSORS {
        samples.push((format!("x.tar.{suffix}"), shell(&format!("{compressor} <in"), &tar)));
        samples.push((format!("a.{suffix}"), shell(&format!("{compressor} <in"), b"text")));
    }
    samples.push(("x.tar".to_owned(), tar));
    samples
}

#[test]
fn every_kind_is_unpacked_unless_it_is_cut_short() {
    for (name, bytes) in samples() {
        let (scratch, outcome) = unpack(&name, &bytes, &Layout::default());
        assert_eq!((&name, outcome, read(&scratch, "a").as_str()), (&name, Ok(()), "text"));
        let cut = &bytes[..if name == "x.tar" { 514 } else { bytes.len() - 3 }];
        assert!(unpack(&name, cut, &Layout::default()).1.is_err(), "{name} is accepted though cut short");
    }
}

#[test]
fn streams_are_joined_and_each_is_checked_to_its_end() {
    // Random bytes are stored as they are, so only a checksum shows damage to them.
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<u8> = (0..20_000).map(|_| random.u8(..)).collect();
    let tar = shell("echo last >z; tar -c in z", &noise);
    for (suffix, compressor) in COMPRESSORS {
        let name = format!("x.tar.{suffix}");
        let joined = shell(&format!("head -c 9000 in | {compressor}; tail -c +9001 in | {compressor}"), &tar);
        for trailer in [&b""[..], &[0; 512], b"a signature"] {
            let (scratch, outcome) = unpack(&name, &[&joined, trailer].concat(), &Layout::default());
            assert_eq!((&name, outcome, read(&scratch, "z").as_str()), (&name, Ok(()), "last\n"));
        }
        for place in [5_000, 15_000, joined.len() - 2] {
            let mut damaged = joined.clone();
            damaged[place] ^= 0x10;
            assert!(unpack(&name, &damaged, &Layout::default()).1.is_err(), "{name} is accepted, damaged at {place}");
        }
    }
}

#[test]
fn files_get_the_modes_and_times_that_are_recorded() {
    let files = "cp in a; chmod 575 a; touch -d '2020-02-03 04:05:06' a";
    let time: i64 = String::from_utf8(shell(&format!("{files}; stat --printf=%Y a"), b"")).unwrap().parse().unwrap();
    let packers = [
        ("x.tar", "tar -cf x a"),
        ("x.zip", "python3 -m zipfile -c x a"),
        ("x.7z", "bsdtar --format=7zip -cf x a"),
        ("x.ar", "ar rcU x a"),
    ];
    for (name, packer) in packers {
        let (scratch, outcome) =
            unpack(name, &shell(&format!("{files}; {packer}; cat x"), b"text"), &Layout::default());
        outcome.unwrap();
        let file = fs::metadata(scratch.path().join("out/a")).unwrap();
        assert_eq!((name, file.mode() & 0o777, file.mtime()), (name, 0o575, time));
    }

    let (scratch, _) = unpack("other.gz", &shell(&format!("{files}; gzip -c a"), b"text"), &Layout::default());
    assert_eq!(fs::metadata(scratch.path().join("out/a")).unwrap().mtime(), time);

    let from_windows = "import zipfile
with zipfile.ZipFile('x', 'w') as z: z.writestr('a', ''); z.filelist[0].create_system = 0; z.filelist[0].external_attr = 32";
    let (scratch, _) = unpack("x.zip", &shell("python3 in; cat x", from_windows.as_bytes()), &Layout::default());
    assert_eq!(fs::metadata(scratch.path().join("out/a")).unwrap().mode() & 0o777, 0o755);
}

#[test]
fn sparse_files_get_their_holes_back() {
    let file = "truncate -s 100000 a; printf middle >>a; truncate -s 300000 a";
    for packer in ["tar --format=gnu -Scf x a", "tar --format=posix -Scf x a", "bsdtar -cf x a"] {
        let (scratch, outcome) = unpack("x.tar", &shell(&format!("{file}; {packer}; cat x"), b""), &Layout::default());
        outcome.unwrap();
        assert!(read(&scratch, "a").into_bytes() == shell(&format!("{file}; cat a"), b""), "{packer}");
    }
}

/// The archives are mostly holes, and only the entry after those is written.
#[test]
fn entries_are_found_beyond_four_gigabytes() {
    const FAR: u64 = (4 << 30) + 512;
    let scratch = TempDir::new().unwrap();
    let mut tar = File::create(scratch.path().join("x.tar")).unwrap();
    let mut header = Header::new_gnu();
    header.set_path("large").unwrap();
    header.set_size(FAR);
    header.set_cksum();
    tar.write_all(header.as_bytes()).unwrap();
    tar.seek_relative(FAR.cast_signed()).unwrap();
    tar.write_all(&tar_of(&[("last", Regular, "x.tar")])).unwrap();

    let mut file = File::create(scratch.path().join("x.zip")).unwrap();
    file.seek(SeekFrom::Start(FAR)).unwrap();
    let mut zip = zip::ZipWriter::new(file);
    let zip64 = SimpleFileOptions::default().large_file(true).compression_method(zip::CompressionMethod::Stored);
    for number in 0..=u16::MAX {
        zip.start_file(number.to_string(), zip64).unwrap();
    }
    zip.start_file("last", zip64).unwrap();
    zip.write_all(b"x.zip").unwrap();
    zip.finish().unwrap();

    for name in ["x.tar", "x.zip"] {
        let is_last = |place: &Path| place == "last";
        extract_chosen(&scratch.path().join(name), name, &scratch.path().join("out"), &Layout::default(), &is_last)
            .unwrap();
        assert_eq!(read(&scratch, "last"), name);
    }
}

#[test]
fn absolute_names_and_the_root_entry_stay_inside() {
    let tar =
        tar_of(&[("/", Directory, ""), ("./", Directory, ""), ("/etc/a", Regular, "text"), ("b", Link, "/etc/a")]);
    let (scratch, outcome) = unpack("x.tar", &tar, &Layout::default());
    assert_eq!((outcome, read(&scratch, "etc/a") + &read(&scratch, "b")), (Ok(()), "texttext".to_owned()));
}

#[test]
fn a_link_above_the_prefix_is_left_out_unless_it_comes_back() {
    let tar = tar_of(&[
        ("top/LICENSE", Regular, ""),
        ("top/lib/LICENSE", Symlink, "../LICENSE"),
        ("top/lib/f", Regular, "text"),
        ("top/lib/d/back", Symlink, "../../lib/f"),
    ]);
    let (scratch, outcome) = unpack("x.tar", &tar, &Layout { strip_prefix: "top/lib".into(), ..Layout::default() });
    assert_eq!((outcome, read(&scratch, "d/back").as_str()), (Ok(()), "text"));
    assert!(scratch.path().join("out/LICENSE").symlink_metadata().is_err());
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
    assert_eq!(refusal(&[("a", Symlink, "."), ("b", Symlink, "a/../new")]), "cannot extract x.tar: the link 'b'");
    assert_eq!(
        refusal(&[("a", Symlink, "."), ("b", Symlink, "a/.."), ("b/c", Regular, "")]),
        "cannot extract x.tar: entry 'b/c': the link 'b' on its way"
    );
}

#[test]
fn random_names_and_links_never_reach_outside() {
    for seed in braze_fuzz::seeds(1500) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut path = || {
            let parts = (0..random.usize(1..4)).map(|_| random.choice(["a", "a", "b", "b", "..", ".", ""]).unwrap());
            parts.collect::<Vec<_>>().join("/")
        };
        let paths: Vec<_> = (0..5).map(|_| (path(), path())).collect();
        let mut kind = || random.choice([Regular, Directory, Symlink, Symlink, Symlink, Link]).unwrap();
        let entries: Vec<_> = paths.iter().map(|(name, target)| (name.as_str(), kind(), target.as_str())).collect();
        let layout = Layout { strip_prefix: random.choice(["", "a"]).unwrap().into(), ..Layout::default() };

        let (scratch, outcome) = unpack("x.tar", &tar_of(&entries), &layout);

        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 2, "{entries:?}");
        let out = scratch.path().join("out").canonicalize().unwrap();
        for entry in walkdir::WalkDir::new(&out).into_iter().flatten().filter(|_| outcome.is_ok()) {
            assert!(entry.path().canonicalize().ok().is_none_or(|end| end.starts_with(&out)), "{entries:?}");
        }
    }
}

#[test]
fn damaged_archives_are_refused_or_whole() {
    for (name, sound) in samples() {
        let has_checksum = !["x.tar", "x.deb", "x.tar.br"].contains(&name.as_str());
        for seed in braze_fuzz::seeds(150) {
            let (scratch, outcome) = unpack(&name, &braze_fuzz::damaged(&sound, seed), &Layout::default());
            assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 2, "{name}, seed {seed}");
            if has_checksum
                && outcome.is_ok()
                && let Ok(contents) = fs::read(scratch.path().join("out/a"))
            {
                assert_eq!(contents, b"text", "{name}, seed {seed}");
            }
        }
    }
}
