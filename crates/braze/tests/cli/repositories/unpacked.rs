//! Output bases share the archives that they have unpacked, and never each other's edits.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::{LOAD_HTTP, concatenation};
use crate::harness::Workspace;

#[test]
fn the_next_output_base_copies_what_was_unpacked_unless_that_was_edited() {
    let workspace =
        Workspace::new("-- WORKSPACE --\n-- ../a/BUILD --\nexports_files(['link'])\n-- ../a/sub/tool --\n#!old");
    workspace.shell("cd ../a && ln -s sub/tool link && ln -s /sub/tool rooted && mkdir empty && tar czf ../a.tar.gz .");
    let url = format!("file://{}", workspace.path("../a.tar.gz").display());
    workspace.write("WORKSPACE", format!("{LOAD_HTTP}\nhttp_archive(name = 'a', url = '{url}')"));
    workspace.write("BUILD", concatenation(&["@a//:link"]));
    let build_in = |base: &str| {
        workspace.braze(&format!("--output_base=../{base} build //:out")).ok();
        workspace.read("bazel-bin/out.txt")
    };
    let tool = |base: &str| workspace.path(&format!("../{base}/external/a/sub/tool"));
    assert_eq!(build_in("first"), "#!old\n");

    // A change that leaves size and time as they were shows where the second one's bytes come from.
    let modified = tool("first").metadata().unwrap().modified().unwrap();
    fs::write(tool("first"), "#!new\n").unwrap();
    fs::File::open(tool("first")).unwrap().set_modified(modified).unwrap();
    assert_eq!(build_in("second"), "#!new\n");
    let copy = tool("second").metadata().unwrap();
    assert_eq!((copy.nlink(), copy.mode() & 0o100, copy.modified().unwrap()), (1, 0o100, modified));
    assert!(workspace.path("../second/external/a/empty").is_dir());
    for base in ["first", "second"] {
        assert_eq!(workspace.path(&format!("../{base}/external/a/rooted")).canonicalize().unwrap(), tool(base));
    }

    fs::write(tool("first"), "#!bad\n").unwrap();
    assert_eq!(build_in("second"), "#!new\n");
    assert_eq!(build_in("third"), "#!old\n");

    workspace.write(".bazelrc", "common --repo_contents_cache=\n");
    assert_eq!(build_in("fourth"), "#!old\n");
    assert_eq!(tool("fourth").metadata().unwrap().nlink(), 1);
}

#[test]
fn a_copy_has_the_modes_of_the_archive_whatever_the_umask() {
    let workspace = Workspace::new("-- WORKSPACE --\n-- ../a/BUILD --\n-- ../a/shared --");
    workspace.shell("cd ../a && chmod 666 shared && tar czf ../a.tar.gz .");
    let url = format!("file://{}", workspace.path("../a.tar.gz").display());
    workspace.write("WORKSPACE", format!("{LOAD_HTTP}\nhttp_archive(name = 'a', url = '{url}')"));
    for base in ["first", "second"] {
        workspace.braze(&format!("--output_base=../{base} fetch --repo=@a")).ok();
        let mode = workspace.path(&format!("../{base}/external/a/shared")).metadata().unwrap().mode();
        assert_eq!(mode & 0o777, 0o666, "{base}");
    }
}
