//! Each test breaks a real build, does what the first fix says, and builds.

use std::process::Command;

use serde_json::Value;

use crate::execution::has_namespaces;
use crate::harness::Workspace;

const MAIN: &str = "-- main.cc --\nint main() {}\n";
const AREA: &str =
    "-- area.c --\nint area(void) { return 0; }\n-- user.c --\nint area(void);\nint main(void) { return area(); }\n";

/// A workspace whose `//:it` does not build.
struct Broken {
    workspace: Workspace,
    arguments: String,
    variables: Vec<(&'static str, String)>,
    /// The first finding of the last build.
    finding: Value,
}

/// `build` is the BUILD file, and may go on with other files. `[HERE]` stands for the workspace's path.
fn broken(build: &str) -> Broken {
    let workspace = Workspace::new("");
    let here = workspace.path("").display().to_string();
    let lines: Vec<&str> = build.lines().map(|line| line.strip_prefix("        ").unwrap_or(line)).collect();
    workspace.add(&format!("{MAIN}{AREA}-- BUILD --\n{}", lines.join("\n").replace("[HERE]", &here)));
    Broken { workspace, arguments: String::new(), variables: Vec::new(), finding: Value::Null }
}

fn genrule(command: &str) -> Broken {
    broken(&format!("genrule(name = 'it', outs = ['out'], cmd = '''{command}''')"))
}

/// A library of one file, with `attributes`.
fn library(file: &str, source: &str, attributes: &str) -> Broken {
    broken(&format!("cc_library(name = 'it', srcs = ['{file}'], {attributes})\n-- {file} --\n{source}"))
}

/// `//:it` takes its files from an `http_archive` of `dep.tar`, which has `attributes`.
fn archive(attributes: &str) -> Broken {
    let build =
        "filegroup(name = 'it', srcs = ['@dep//:file'])\n-- dep/file --\nold\n-- dep/BUILD --\nexports_files(['file'])";
    broken(&format!("{build}\n{}", module_with_archive(attributes))).after("tar -cf dep.tar dep")
}

fn module_with_archive(attributes: &str) -> String {
    let rule = "use_repo_rule('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')";
    format!("-- MODULE.bazel --\n{rule}(name = 'dep', {attributes})")
}

impl Broken {
    fn with(mut self, arguments: &str) -> Self {
        self.arguments = self.placed(arguments);
        self
    }

    fn in_environment(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, self.placed(value)));
        self
    }

    fn after(self, script: &str) -> Self {
        self.workspace.run(self.workspace.program("sh").args(["-ec", script])).ok();
        self
    }

    fn placed(&self, text: &str) -> String {
        text.replace("[HERE]", &self.workspace.path("").to_string_lossy())
    }

    fn build(&self) -> Command {
        let mut command = self.workspace.command(&format!("build //:it {}", self.arguments));
        command.envs(self.variables.iter().cloned());
        command
    }

    fn explain(&self, log: &str) -> Value {
        let json = self.workspace.command(&format!("explain --format=json {log}")).output().unwrap().stdout;
        serde_json::from_slice::<Value>(&json).unwrap_or_default()["findings"][0].take()
    }

    /// The build and a reader of its log must agree on the cause.
    #[track_caller]
    fn fails_with(mut self, cause: &str) -> Self {
        let failed = self.build().output().unwrap();
        let log = String::from_utf8_lossy(&failed.stderr);
        self.workspace.write("../build.log", &*log);
        let from_log = self.explain("../build.log");
        assert!(!failed.status.success() && from_log["cause"] == cause, "{log}{from_log:#}");
        // A bad command line starts no build.
        self.finding = if failed.status.code() == Some(2) { from_log } else { self.explain("") };
        assert_eq!(self.finding["cause"], cause, "{log}");
        self
    }

    #[track_caller]
    fn saying(self, words: &str) -> Self {
        assert!(self.finding["summary"].as_str().unwrap().contains(words), "{:#}", self.finding);
        self
    }

    #[track_caller]
    fn cure_by_its_flags(self) {
        self.cure_by_its_flags_with("", "");
    }

    /// For flags that leave a word for the user to fill in.
    #[track_caller]
    fn cure_by_its_flags_with(self, word: &str, value: &str) {
        let flags = self.finding["fixes"][0]["flags"].as_array().unwrap();
        assert!(!flags.is_empty(), "{:#}", self.finding);
        let flags = flags.iter().map(|flag| flag.as_str().unwrap().replace(word, &self.placed(value)));
        self.workspace.run(self.build().args(flags)).ok();
    }

    /// `change` is what a user would do on reading `advice` in the first fix.
    #[track_caller]
    fn cure_by(self, advice: &str, change: impl FnOnce(Self) -> Self) {
        assert!(self.finding["fixes"][0]["text"].as_str().unwrap().contains(advice), "{:#}", self.finding);
        let changed = change(self);
        changed.workspace.run(&mut changed.build()).ok();
    }

    #[track_caller]
    fn cure_by_edit(self, advice: &str, file: &str, old: &str, new: &str) {
        self.cure_by(advice, |broken| {
            broken.workspace.write(file, broken.workspace.read(file).replace(old, new));
            broken
        });
    }
}

#[test]
fn a_projects_own_checks() {
    let rule = |test: &str, message: &str| {
        let rule = format!("def _check(ctx):\n    if {test}: fail('{message}')\ncheck = rule(_check)");
        broken(&format!("load(':check.bzl', 'check')\ncheck(name = 'it')\n-- check.bzl --\n{rule}"))
    };
    rule("ctx.var.get(\"gpu\") != \"off\"", "This is not for CUDA. Pass --define=gpu=off instead.")
        .fails_with("project-check-failed")
        .cure_by_its_flags();
    let repository = |test: &str, message: &str| {
        broken(&format!(
            "alias(name = 'it', actual = '@kit//:BUILD')\n-- MODULE.bazel --\nuse_repo_rule('//:kit.bzl', 'kit')(name = 'kit')\n\
             -- kit.bzl --\ndef _kit(ctx):\n    if {test}: fail('{message}')\n    \
             ctx.file('BUILD', 'exports_files([\"BUILD\"])')\nkit = repository_rule(_kit)"
        ))
    };
    repository("not ctx.getenv('KIT_HOME')", "Please set KIT_HOME first.")
        .fails_with("project-check-failed")
        .cure_by_its_flags_with("VALUE", "[HERE]");
    repository(
        "ctx.getenv('HERMETIC_CUDA_VERSION') != '12.6.3'",
        "HERMETIC_CUDA_VERSION must be one of 12.1.1, 12.6.3",
    )
    .fails_with("pinned-version-unavailable")
    .cure_by_its_flags();
    repository("not ctx.getenv('ROCM_PATH')", "Cannot find rocm library amdhip64")
        .fails_with("gpu-toolkit-not-found")
        .cure_by_its_flags_with("DIR", "[HERE]");
}

#[test]
fn loading() {
    broken("filegroup(name = 'it', srcs = [] + 'x')").fails_with("starlark-error").cure_by_edit(
        "Correct that line",
        "BUILD",
        " + 'x'",
        "",
    );
    broken("filegroup(name = 'it', srcs = ['sub/a'])\n-- sub/a --\n-- sub/BUILD --\nexports_files(['a'])")
        .fails_with("invalid-label")
        .cure_by_edit("//sub:a", "BUILD", "sub/a", "//sub:a");
    broken(
        "filegroup(name = 'it', srcs = ['//sub:flies'])\n-- sub/files --\n-- sub/BUILD --\nexports_files(['files'])",
    )
    .fails_with("no-such-target")
    .cure_by_edit("'files'", "BUILD", "flies", "files");
    broken("filegroup(name = 'it', src = [])")
        .fails_with("invalid-attribute")
        .cure_by_edit("'srcs'", "BUILD", "src", "srcs");
    genrule("touch $@")
        .with("--config=fast")
        .fails_with("bad-command-line")
        .cure_by("configure", |it| it.after("echo 'build:fast -c opt' >.bazelrc"));
    broken(
        "load(':old.bzl', 'old')\nold(name = 'it')\n-- old.bzl --\ndef _old(ctx): struct().to_json()\nold = rule(_old)",
    )
    .after("echo 8.7.0 >.bazelversion")
    .fails_with("bazel-version-mismatch")
    .cure_by("before version 8", |it| it.in_environment("USE_BAZEL_VERSION", "7.7.1"));
}

#[test]
fn dependencies() {
    let with_dependency = |module: &str| {
        broken(&format!(
            "load('@dep//:shape.bzl', 'shape')\nshape(name = 'it', corners = 4)\n-- MODULE.bazel --\n{module}\n\
             -- old/MODULE.bazel --\nmodule(name = 'dep')\n-- old/BUILD --\n-- old/shape.bzl --\nshape = rule(lambda ctx: [])\n\
             -- new/MODULE.bazel --\nmodule(name = 'dep')\n-- new/BUILD --\n-- new/shape.bzl --\n\
             shape = rule(lambda ctx: [], attrs = dict(corners = attr.int()))"
        ))
    };
    let declared =
        |path: &str| format!("bazel_dep(name = 'dep')\nlocal_path_override(module_name = 'dep', path = '{path}')");
    with_dependency(&declared("old")).fails_with("dependency-version-mismatch").cure_by_edit(
        "commit of that dependency",
        "MODULE.bazel",
        "old",
        "new",
    );
    with_dependency("# none").fails_with("unknown-repository").cure_by_edit(
        "bazel_dep",
        "MODULE.bazel",
        "# none",
        &declared("new"),
    );
    with_dependency("bazel_dep(name = 'dep', version = '9')")
        .after("mkdir -p registry/modules/dep/1; cp new/MODULE.bazel registry/modules/dep/1; sed -i 's/)/, version = \"1\")/' registry/modules/dep/1/*")
        .after("echo '{}' >registry/bazel_registry.json; echo \"{\\\"type\\\": \\\"local_path\\\", \\\"path\\\": \\\"$PWD/new\\\"}\" >registry/modules/dep/1/source.json")
        .with("--registry=file://[HERE]/registry --lockfile_mode=off")
        .fails_with("module-not-found")
        .cure_by_edit("version", "MODULE.bazel", "'9'", "'1'");
}

#[test]
fn fetching() {
    archive("url = 'file://[HERE]/moved/dep.tar', strip_prefix = 'dep', sha256 = 'SUM'")
        .after("sed -i s/SUM/$(sha256sum <dep.tar | cut -c-64)/ MODULE.bazel")
        .fails_with("download-failed")
        .cure_by("--distdir", |it| it.with("--distdir=[HERE]"));
    archive("url = 'file://[HERE]/dep.tar', strip_prefix = 'top'").fails_with("extract-failed").cure_by_edit(
        "`strip_prefix`",
        "MODULE.bazel",
        "'top'",
        "'dep'",
    );
    let wrong = "1".repeat(64);
    let broken = archive(&format!("url = 'file://[HERE]/dep.tar', strip_prefix = 'dep', sha256 = '{wrong}'"));
    let broken = broken.fails_with("checksum-mismatch");
    let right = broken.finding["subjects"][0].as_str().unwrap().to_owned();
    broken.cure_by_edit("sum", "MODULE.bazel", &wrong, &right);
    archive("url = 'file://[HERE]/dep.tar', strip_prefix = 'dep', patches = ['//:a.patch']")
        .after(r"printf -- '--- file\n+++ file\n@@ -1 +1 @@\n-older\n+new\n' >a.patch")
        .fails_with("patch-failed")
        .cure_by_edit("patch", "a.patch", "older", "old");
}

#[test]
fn analysis() {
    broken("config_setting(name = 'dbg', values = {'compilation_mode': 'dbg'})\nfilegroup(name = 'it', srcs = select({':dbg': []}))")
        .fails_with("select-mismatch")
        .cure_by("flags", |it| it.with("-c dbg"));
    broken("filegroup(name = 'it', srcs = [':back'])\nfilegroup(name = 'back', srcs = [':it'])")
        .fails_with("dependency-cycle")
        .cure_by_edit("Remove one", "BUILD", "[':it']", "[]");
    broken("platform(name = 'pc', constraint_values = ['@platforms//os:windows'])\nfilegroup(name = 'it', target_compatible_with = ['@platforms//os:windows'])\n-- MODULE.bazel --\nbazel_dep(name = 'platforms', version = '0.0.10')")
        .fails_with("incompatible-target")
        .cure_by("--platforms", |it| it.with("--platforms=//:pc"));
    broken("filegroup(name = 'files', srcs = ['main.cc'])\ncc_library(name = 'it', deps = [':files'])")
        .fails_with("invalid-attribute")
        .cure_by_edit("srcs", "BUILD", "deps", "srcs");
    broken("filegroup(name = 'it', srcs = ['//sub'])\n-- sub/BUILD --\nfilegroup(name = 'sub')")
        .fails_with("visibility")
        .cure_by_edit("//:__pkg__", "sub/BUILD", ")", ", visibility = ['//:__pkg__'])");
    library("a.c", "int a;", "")
        .with("--repo_env=CC=absent-cc")
        .fails_with("toolchain-not-found")
        .cure_by("CC", |it| it.with("--repo_env=CC=gcc"));
}

#[test]
fn compiling() {
    library("a.cc", "uint32_t a;", "").fails_with("missing-std-include").cure_by_its_flags();
    library("a.cc", "#if __cplusplus < 202002L\n#error This needs C++20\n#endif", "")
        .fails_with("cxx-standard-too-old")
        .cure_by_its_flags();
    library("a.cc", "char *a = (const char *)0;", "").fails_with("compile-error").cure_by_its_flags();
    library("a.c", "int a;", "copts = ['-Qunused-arguments']")
        .fails_with("unsupported-compiler-flag")
        .cure_by("--repo_env=CC=clang", |it| it.with("--repo_env=CC=clang"));
    broken("cc_library(name = 'low', hdrs = ['in/low.h'], includes = ['in'])\ncc_library(name = 'it', srcs = ['a.c'], deps = [])\n-- in/low.h --\n-- a.c --\n#include \"low.h\"")
        .fails_with("missing-header")
        .cure_by_edit("add its target to `deps`", "BUILD", "[])", "[':low'])");
    library("a.c", "#include \"b.h\"\n-- b.h --\n", "hdrs = []")
        .with("--spawn_strategy=local")
        .fails_with("undeclared-inclusion")
        .cure_by_edit("hdrs", "BUILD", "[])", "['b.h'])");
    library("a.c", "#pragma clang __debug crash", "")
        .with("--repo_env=CC=clang --copt=-fno-crash-diagnostics")
        .fails_with("compiler-crash")
        .cure_by("another version of the compiler", |it| it.with("--repo_env=CC=gcc"));
    library("a.c", "int a;", "local_defines = ['NAME_%d_%s' % (i, 'x' * 100) for i in range(1500)]")
        .fails_with("argument-list-too-long")
        .cure_by("or Clang", |it| it.with("--repo_env=CC=clang"));
}

#[test]
fn a_layering_violation() {
    let build = "cc_library(name = 'low', hdrs = ['low.h'])\ncc_library(name = 'mid', deps = [':low'])\n\
                 cc_library(name = 'it', srcs = ['a.cc'], deps = [':mid'])\n-- low.h --\n-- a.cc --\n#include \"low.h\"";
    broken(build)
        .with("--repo_env=CC=clang --features=layering_check")
        .fails_with("undeclared-inclusion")
        .saying("layering violation")
        .cure_by_edit("has `low.h` in its `hdrs` to the `deps` of `//:it`", "BUILD", "[':mid']", "[':mid', ':low']");
}

#[test]
fn a_header_is_named_by_its_source_rather_than_its_link() {
    library(
        "a.c",
        "#include \"kit/b.h\"\n-- in/b.h --\nint b = ;",
        "hdrs = ['in/b.h'], strip_include_prefix = 'in', include_prefix = 'kit'",
    )
    .fails_with("compile-error")
    .saying("`in/b.h` has an error")
    .cure_by_edit("Correct the source", "in/b.h", "= ;", "= 0;");
}

#[test]
fn linking() {
    let program = |attributes: &str| broken(&format!("cc_binary(name = 'it', {attributes})"));
    program("srcs = ['user.c']").fails_with("link-undefined-symbol").cure_by_edit(
        "to `srcs`",
        "BUILD",
        "'user.c'",
        "'user.c', 'area.c'",
    );
    program("srcs = ['user.c', 'area.c', 'again.c']")
        .after("cp area.c again.c")
        .fails_with("link-duplicate-symbol")
        .cure_by_edit("Keep one definition", "BUILD", ", 'again.c'", "");
    program("srcs = ['user.c'], linkopts = ['-L[HERE]', '-larea']")
        .fails_with("link-library-not-found")
        .cure_by("Install", |it| it.after("gcc -fPIC -c area.c; ar rc libarea.a area.o"));
    program("srcs = ['user.c', 'area.o'], linkopts = ['-fuse-ld=lld']")
        .after("gcc -m32 -c area.c")
        .fails_with("wrong-architecture")
        .cure_by("replace it with one for the target's processor", |it| it.after("gcc -fPIC -c area.c"));
    program("srcs = ['count.pic.o'], linkshared = True")
        .after("echo 'int count; int next(void) { return ++count; }' >count.c; gcc -fno-pic -c count.c -o count.pic.o")
        .fails_with("missing-pic")
        .cure_by("built again with `-fPIC`", |it| it.after("gcc -fPIC -c count.c -o count.pic.o"));
    program("srcs = ['far.c']")
        .after("echo 'char a[1L << 31], b[1L << 31]; int main(int n, char **v) { return a[n] + b[n]; }' >far.c")
        .with("-c opt")
        .fails_with("code-model-overflow")
        .cure_by_edit("Make it smaller", "far.c", "31", "20");
}

#[test]
fn archives_in_the_wrong_order_or_in_a_circle() {
    let archives = |listed: &str, members: &str| {
        let program = "cc_binary(name = 'it', srcs = ['user.c'], deps = [':vendor'], linkopts = ['-fuse-ld=gold'])";
        broken(&format!("cc_library(name = 'vendor', srcs = [{listed}])\n{program}"))
            .after("echo 'int side(void); int area(void) { return side(); }' >area.c")
            .after("echo 'int unit(void); int side(void) { return unit(); }' >side.c; echo 'int unit(void) { return 0; }' >unit.c")
            .after(&format!("gcc -fPIC -c area.c side.c unit.c; {members}"))
            .fails_with("link-undefined-symbol")
    };
    archives("'libtwo.a', 'libone.a'", "ar rc libone.a area.o; ar rc libtwo.a side.o unit.o")
        .saying("order is wrong")
        .cure_by_edit("List `libone.a` before `libtwo.a`", "BUILD", "'libtwo.a', 'libone.a'", "'libone.a', 'libtwo.a'");
    archives("'libone.a', 'libtwo.a'", "ar rc libone.a area.o unit.o; ar rc libtwo.a side.o")
        .saying("`libone.a` and `libtwo.a` need each other")
        .cure_by_its_flags();
}

const RUNS_A_TOOL: &str = "cc_import(name = 'area', shared_library = 'libarea.so')
        cc_binary(name = 'tool', srcs = ['user.c'], deps = [':area'], linkopts = ['-Wl,--allow-shlib-undefined'])
        genrule(name = 'it', outs = ['out'], tools = [':tool'], cmd = '$(location :tool) > $@')";

#[test]
fn a_soname_that_is_not_the_files_name() {
    let broken = broken(RUNS_A_TOOL).after("gcc -shared -fPIC area.c -Wl,-soname,libarea.so.1 -o libarea.so");
    let linked = broken.workspace.braze("build //:tool").ok().stderr;
    assert!(
        linked.contains("WARNING: //:tool will not find its library: `libarea.so` has the SONAME `libarea.so.1`"),
        "{linked}"
    );
    broken.fails_with("shared-library-not-found").cure_by("named `libarea.so.1`", |it| {
        it.after("mv libarea.so libarea.so.1; sed -i s/libarea.so/libarea.so.1/ BUILD")
    });
}

#[test]
fn starting_a_program() {
    let prebuilt = "mkdir lib; gcc -shared -fPIC area.c -o lib/libarea.so; gcc user.c -Llib -larea -o tool";
    genrule("[HERE]/tool > $@")
        .after(prebuilt)
        .in_environment("LD_LIBRARY_PATH", "[HERE]/lib")
        .with("--incompatible_strict_action_env")
        .fails_with("shared-library-not-found")
        .cure_by_its_flags();
    genrule("[HERE]/tool > $@")
        .after("mkdir old new; echo 'GLIBCXX_9.9 { area; };' >new.map; echo 'GLIBCXX_1.0 { area; };' >old.map")
        .after("for age in old new; do gcc -shared -fPIC area.c -Wl,--version-script=$age.map -o $age/libarea.so; done")
        .after("gcc user.c -Lnew -larea -Wl,--enable-new-dtags,-rpath,$PWD/old -o tool")
        .in_environment("LD_LIBRARY_PATH", "[HERE]/new")
        .with("--incompatible_strict_action_env")
        .fails_with("glibcxx-version")
        .cure_by_its_flags();
    broken(RUNS_A_TOOL)
        .after("echo 'int side(void); int area(void) { return side(); }' >area.c; gcc -shared -fPIC -Wl,-z,now area.c -o libarea.so")
        .fails_with("runtime-undefined-symbol")
        .cure_by("Define it", |it| it.after("echo 'int side(void) { return 0; }' >>area.c; gcc -shared -fPIC area.c -o libarea.so"));
    genrule("[HERE]/tool > $@")
        .after("echo 'int main(void) { __builtin_trap(); }' | gcc -xc - -o tool")
        .fails_with("illegal-instruction")
        .cure_by("built for this processor", |it| it.after("g++ main.cc -o tool"));
}

#[test]
fn the_machine() {
    for (program, cause) in [("shaper", "tool-not-found"), ("python3.1", "python-not-found")] {
        genrule(&format!("{program} > $@"))
            .after(&format!("mkdir bin; ln -s /bin/true bin/{program}"))
            .in_environment("PATH", "[HERE]/bin:/usr/bin:/bin")
            .with("--incompatible_strict_action_env")
            .fails_with(cause)
            .cure_by_its_flags();
    }
    genrule("PYTHONPATH=[HERE] python3 -Bc \"import shapes\" > $@")
        .fails_with("python-module-missing")
        .cure_by("Install it", |it| it.after("touch shapes.py"));
    genrule("echo text > [HERE]/disk; touch $@")
        .after("ln -s /dev/full disk")
        .with("--spawn_strategy=local")
        .fails_with("disk-full")
        .cure_by("Free some space", |it| it.after("rm disk"));
    library("a.c", "int a;", "")
        .after("printf '#!/bin/sh\\n[ \"$SPACK_CC\" ] || { echo \"SPACK_CC is missing\" >&2; exit 1; }\\nexec gcc \"$@\"' >cc; chmod +x cc")
        .in_environment("SPACK_CC", "gcc")
        .with("--repo_env=CC=[HERE]/cc")
        .fails_with("compiler-wrapper-environment")
        .cure_by("`--action_env`", |it| it.with("--repo_env=CC=[HERE]/cc --action_env=SPACK_CC"));
}

#[test]
fn windows_line_ends() {
    genrule("bash [HERE]/loop.sh > $@")
        .after(r"printf 'for word in a; do\r\n echo $word\r\ndone\r\n' >loop.sh")
        .fails_with("line-endings")
        .cure_by("convert the file", |it| it.after(r"sed -i 's/\r$//' loop.sh"));
}

#[test]
fn what_an_action_may_not_touch() {
    if !has_namespaces() {
        return;
    }
    genrule("echo > [HERE]/cache/entry; touch $@")
        .after("mkdir cache")
        .fails_with("sandbox-restriction")
        .cure_by_its_flags();
    // In a user namespace of its own, not even root may read it.
    genrule("unshare --user cat [HERE]/closed > $@")
        .after("touch closed; chmod 0 closed")
        .fails_with("permission-denied")
        .cure_by("Check who owns that file", |it| it.after("chmod 644 closed"));
}
