//! After any edit and any other build, a program is what its sources say, and equals the one of a clean build.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::{commands_run, steps};
use crate::harness::{BRAZE, Run, Workspace};

const FIXTURE: &str = r##"
    -- BUILD --
    load(":rules.bzl", "folder")
    genrule(name = "notes", srcs = glob(["notes/**"]), outs = ["notes.txt"], cmd = "echo $${SETTING:-} | cat - $(SRCS) > $@")
    genrule(name = "header", srcs = ["numbers/generated"], outs = ["generated.h"], cmd = "echo '#define GENERATED' $$(cat $<) > $@")
    folder(name = "folder", srcs = glob(["notes/**"]))
    genrule(name = "precompiled", srcs = ["numbers/precompiled"], outs = ["fast.h.gch"], cmd = "echo '#define FAST' $$(cat $<) > fast.h; g++ -fPIC -std=c++17 fast.h -o $@")
    genrule(name = "other", outs = ["probe.h"], cmd = "touch $@")
    cc_library(name = "lib", srcs = glob(["lib/*.c*"]), hdrs = glob(["early/*.h", "late/*.h"]), textual_hdrs = ["fast.h.gch", "numbers/embedded.inc"],
               includes = ["early", "late"], alwayslink = True)
    cc_binary(name = "app", srcs = ["app.c", "generated.h"], deps = [":lib"], data = [":notes", ":folder", "@dep//:data"] + glob(["notes/**"]), copts = ["-Iundeclared"])
    -- MODULE.bazel --
    bazel_dep(name = "dep")
    local_path_override(module_name = "dep", path = "../dep")
    -- ../dep/MODULE.bazel --
    module(name = "dep")
    -- ../dep/BUILD --
    exports_files(["data"])
    -- ../dep/data --
    -- rules.bzl --
    def _folder(ctx):
        out = ctx.actions.declare_directory(ctx.label.name)
        ctx.actions.run_shell(inputs = ctx.files.srcs, outputs = [out], arguments = [f.path for f in ctx.files.srcs], command = 'cp "$@" ' + out.path)
        version = ctx.actions.declare_file("version")
        ctx.actions.write(version, "1")
        return DefaultInfo(files = depset([out, version]))
    folder = rule(_folder, attrs = {"srcs": attr.label_list(allow_files = True)})
    -- app.c --
    #include "value.h"
    #include "generated.h"
    int printf(const char *, ...);
    extern int base, fast;
    extern char embedded;
    #if __has_include("probe.h")
    #define PROBE "found"
    #else
    #define PROBE "absent"
    #endif
    int main(void) { printf("%d %d %d %d %d %c %s %d", GENERATED, VALUE, FLAG, base, fast, embedded, PROBE, 1); }
    -- lib/base.c --
    #include <value.h>
    asm(".data; .globl embedded; embedded: .incbin \"numbers/embedded.inc\"; .text");
    int base = VALUE + 1;
    -- lib/fast.cc --
    #include "fast.h"
    int fast = FAST;
    -- numbers/precompiled --
    1
    -- numbers/embedded.inc --
    1
    -- late/value.h --
    #define VALUE 1
    -- numbers/generated --
    1
    -- notes/base --
    1
"##;

const EDITED: [&str; 8] = [
    "app.c",
    "lib/base.c",
    "late/value.h",
    "numbers/generated",
    "numbers/precompiled",
    "numbers/embedded.inc",
    "notes/base",
    "rules.bzl",
];
/// Files that come and go. Those in `early` are declared, and those in `undeclared` must not be seen.
const OPTIONAL: [(&str, &str); 6] = [
    ("lib/extra.c", "int extra = 1;"),
    ("notes/deep/extra", "1"),
    ("early/value.h", "#define VALUE 100"),
    ("undeclared/value.h", "#define VALUE 200"),
    ("early/probe.h", ""),
    ("undeclared/probe.h", ""),
];
/// A precompiled header that no rule names, where the compiler would take it for `value.h`.
const STRAY: &str = "late/value.h.gch";
const OTHER_TARGETS: [&str; 4] = [":other", ":notes", ":precompiled", ":folder"];
/// A wrong output stays until its inputs change, so the costly clean build need not follow every step.
const STEPS_PER_CLEAN_BUILD: u64 = 8;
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

struct Project {
    workspace: Workspace,
    flag: u8,
    setting: u8,
}

impl Project {
    /// Says what it did.
    fn edit(&mut self, random: &mut Rng) -> String {
        let workspace = &self.workspace;
        let (optional, text) = random.choice(OPTIONAL).unwrap();
        let source = random.choice(EDITED).unwrap();
        let output = workspace.path("bazel-bin").join(random.choice(DAMAGED).unwrap());
        let kind = random.u8(0..12);
        match kind {
            0..4 => edit_unnoticeably(&workspace.path(source), random),
            4..7 if workspace.path(optional).exists() => fs::remove_file(workspace.path(optional)).unwrap(),
            4..7 => workspace.write(optional, text),
            7 if workspace.path(STRAY).exists() => fs::remove_file(workspace.path(STRAY)).unwrap(),
            7 => fs::hard_link(workspace.path("../stray.gch"), workspace.path(STRAY)).unwrap(),
            8 => self.flag = random.u8(0..3),
            9 => self.setting = random.u8(0..3),
            10 if output.exists() => edit_unnoticeably(&output, random),
            _ => drop(fs::remove_file(&output)),
        }
        format!("{kind} ({source}, {optional}, {})", output.display())
    }

    /// In the output base of that name, with links that start with it.
    fn braze(&self, base: &str, words: &[&str]) -> Run {
        let mut braze = self.workspace.program(BRAZE);
        let place = self.workspace.path(&format!("../{base}"));
        braze.args(["--nosystem_rc", &format!("--output_base={}", place.display())]).args(words);
        braze.args([
            &format!("--symlink_prefix={base}-"),
            &format!("--copt=-DFLAG={}", self.flag),
            "--action_env=SETTING",
            "--cxxopt=-std=c++17",
        ]);
        self.workspace.run(braze.env("SETTING", self.setting.to_string())).ok()
    }

    /// What the program must print, worked out from the sources.
    fn expected(&self) -> String {
        let exists = |path| self.workspace.path(path).exists();
        let digit = |path| self.workspace.read(path).chars().rev().find_map(|c| c.to_digit(10)).unwrap();
        let value = if exists("early/value.h") { 100 } else { digit("late/value.h") };
        let probe = if exists("early/probe.h") { "found" } else { "absent" };
        let [generated, base, fast, embedded, own] =
            ["numbers/generated", "lib/base.c", "numbers/precompiled", "numbers/embedded.inc", "app.c"].map(digit);
        format!("{generated} {value} {} {} {fast} {embedded} {probe} {own}", self.flag, value + base)
    }

    fn outputs(&self, base: &str) -> BTreeMap<PathBuf, Option<braze_core::Digest>> {
        let mut all = BTreeMap::new();
        for name in COMPARED {
            contents(self.workspace.path(&format!("{base}-bin/{name}")), name.into(), &mut all);
        }
        assert!(all.values().all(Option::is_some), "{all:?}");
        all
    }
}

#[test]
fn an_incremental_build_equals_a_clean_one() {
    let mut project = Project { workspace: Workspace::new(FIXTURE), flag: 0, setting: 0 };
    project.workspace.write("../stray.h", "#define VALUE 300");
    project.workspace.run(project.workspace.program("gcc").args(["-fPIC", "../stray.h", "-o", "../stray.gch"])).ok();
    project.braze("bazel", &["build", ":app"]);
    let manifest = project.workspace.read("bazel-bin/app.runfiles_manifest");
    let (external, _) = manifest.lines().find(|line| line.starts_with("dep")).unwrap().split_once(' ').unwrap();
    let external = project.workspace.path("bazel-bin/app.runfiles").join(external);
    // So that a long search can be split between processes.
    let done_elsewhere: u64 = std::env::var("BRAZE_TEST_SKIP").map_or(0, |steps| steps.parse().unwrap());
    for step in (1..=steps(32)).map(|step| done_elsewhere + step) {
        let mut random = Rng::with_seed(step);
        let edits: Vec<_> = (0..random.u8(1..=3)).map(|_| project.edit(&mut random)).collect();
        let moment = format!("step {step}, after {edits:?}");
        if random.u8(0..3) == 0 {
            project.braze("bazel", &["build", random.choice(OTHER_TARGETS).unwrap()]);
            assert!(external.exists(), "another build broke the program's runfiles at {moment}");
        }
        project.braze("bazel", &["build", ":app"]);
        let workspace = &project.workspace;
        let printed = workspace.run(&mut workspace.program(workspace.path("bazel-bin/app"))).stdout;
        assert_eq!(printed, project.expected(), "{moment}");
        if step % STEPS_PER_CLEAN_BUILD == 0 {
            assert_eq!(commands_run(&project.braze("bazel", &["build", ":app"])), 0, "it did not settle at {moment}");
            project.braze("fresh", &["clean"]);
            project.braze("fresh", &["build", ":app"]);
            assert_eq!(project.outputs("bazel"), project.outputs("fresh"), "{moment}");
        }
    }
}
