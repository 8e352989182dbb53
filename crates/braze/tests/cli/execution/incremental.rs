//! After any edit, an incremental build equals a clean one.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::{commands_run, steps};
use crate::harness::{BRAZE, Workspace};

const FIXTURE: &str = r##"
    -- BUILD --
    load(":rules.bzl", "folder")
    genrule(name = "notes", srcs = glob(["notes/**"]), outs = ["notes.txt"], cmd = "echo $${SETTING:-} | cat - $(SRCS) > $@")
    genrule(name = "header", srcs = ["numbers/generated"], outs = ["generated.h"], cmd = "echo '#define GENERATED' $$(cat $<) > $@")
    folder(name = "folder", srcs = glob(["notes/**"]))
    cc_library(name = "lib", srcs = glob(["lib/*.c"]), hdrs = glob(["early/*.h", "late/*.h"]), includes = ["early", "late"], alwayslink = True)
    cc_binary(name = "app", srcs = ["app.c", "generated.h"], deps = [":lib"], data = [":notes", ":folder"] + glob(["notes/**"]), copts = ["-Iundeclared"])
    -- rules.bzl --
    def _folder(ctx):
        out = ctx.actions.declare_directory(ctx.label.name)
        ctx.actions.run_shell(inputs = ctx.files.srcs, outputs = [out], arguments = [f.path for f in ctx.files.srcs], command = 'cp "$@" ' + out.path)
        version = ctx.actions.declare_file("version")
        ctx.actions.write(version, "1")
        return DefaultInfo(files = depset([out, version]))
    folder = rule(_folder, attrs = {"srcs": attr.label_list(allow_files = True)})
    -- app.c --
    #include "generated.h"
    #include "value.h"
    int main(void) { return GENERATED + VALUE + FLAG + 1; }
    -- lib/base.c --
    #include <value.h>
    int base = VALUE + 1;
    -- late/value.h --
    #define VALUE 1
    -- numbers/generated --
    1
    -- notes/base --
    1
"##;

const EDITED: [&str; 6] = ["app.c", "lib/base.c", "late/value.h", "numbers/generated", "notes/base", "rules.bzl"];
/// Files that come and go: a source, data, a header that hides another, and one that would if it were declared.
const OPTIONAL: [(&str, &str); 4] = [
    ("lib/extra.c", "int extra = 1;"),
    ("notes/deep/extra", "1"),
    ("early/value.h", "#define VALUE 100"),
    ("undeclared/value.h", "#define VALUE 200"),
];
const COMPARED: [&str; 5] = ["app", "notes.txt", "folder", "version", "app.runfiles/_main"];
const DAMAGED: [&str; 7] = [
    "app",
    "notes.txt",
    "folder/base",
    "version",
    "generated.h",
    "_objs/app/app.pic.o",
    "app.runfiles/_main/notes.txt",
];

/// Replaces the last digit by another, leaving the size and the time of modification as they were.
fn edit_unnoticeably(path: &Path, random: &mut Rng) {
    let (mut bytes, modified) = (fs::read(path).unwrap(), path.metadata().unwrap().modified().unwrap());
    let place = bytes.iter().rposition(u8::is_ascii_digit).unwrap();
    bytes[place] = b'0' + (bytes[place] - b'0' + random.u8(1..10)) % 10;
    let permissions = path.metadata().unwrap().permissions();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(path, bytes).unwrap();
    File::open(path).unwrap().set_modified(modified).unwrap();
    fs::set_permissions(path, permissions).unwrap();
}

fn contents(path: PathBuf, name: PathBuf, into: &mut BTreeMap<PathBuf, Option<braze_core::Digest>>) {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flatten().for_each(|entry| contents(entry.path(), name.join(entry.file_name()), into)),
        Err(_) => drop(into.insert(name, braze_core::Digest::of_file(&path).ok())),
    }
}

#[test]
fn an_incremental_build_equals_a_clean_one() {
    let workspace = Workspace::new(FIXTURE);
    let (mut flag, mut setting) = (0, 0);
    for step in 0..steps(10) {
        let mut random = Rng::with_seed(step);
        let mut edits = Vec::new();
        for _ in 0..if step == 0 { 0 } else { random.u8(1..=3) } {
            let (optional, text) = random.choice(OPTIONAL).unwrap();
            let (source, output) =
                (random.choice(EDITED).unwrap(), workspace.path("bazel-bin").join(random.choice(DAMAGED).unwrap()));
            let kind = random.u8(0..9);
            edits.push(format!("{kind} ({source}, {optional}, {})", output.display()));
            match kind {
                0..3 => edit_unnoticeably(&workspace.path(source), &mut random),
                3 | 4 if workspace.path(optional).exists() => fs::remove_file(workspace.path(optional)).unwrap(),
                3 | 4 => workspace.write(optional, text),
                5 => flag = random.u8(0..3),
                6 => setting = random.u8(0..3),
                7 if output.exists() => edit_unnoticeably(&output, &mut random),
                _ => drop(fs::remove_file(output)),
            }
        }
        let outputs = |base: &str, commands: &[&str]| {
            for (index, command) in commands.iter().enumerate() {
                let mut braze = workspace.program(BRAZE);
                braze.args([
                    "--nosystem_rc",
                    &format!("--output_base={}", workspace.path(&format!("../{base}")).display()),
                ]);
                braze
                    .args(command.split(' '))
                    .arg(format!("--symlink_prefix={base}-"))
                    .env("SETTING", setting.to_string());
                let run = workspace.run(braze.args([&format!("--copt=-DFLAG={flag}"), "--action_env=SETTING"])).ok();
                assert!(index == 0 || base == "fresh" || commands_run(&run) == 0, "step {step} did not settle: {run}");
            }
            let mut all = BTreeMap::new();
            COMPARED
                .iter()
                .for_each(|name| contents(workspace.path(&format!("{base}-bin/{name}")), name.into(), &mut all));
            assert!(all.values().all(Option::is_some), "{all:?}");
            all
        };
        assert_eq!(
            outputs("bazel", &["build :app"; 2]),
            outputs("fresh", &["clean", "build :app"]),
            "step {step}, after {edits:?}"
        );
    }
}
