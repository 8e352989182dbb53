//! `--fast_compile`: what is shared, and that it goes with everything else.

mod traps;

use insta::assert_snapshot;

use super::commands_run;
use crate::harness::{Run, Workspace};

/// Large enough to be worth sharing, and quick to compile.
fn bulk() -> String {
    let declarations: String = (0..400).map(|n| format!("int bulk_{n}(int {});\n", "long_name".repeat(60))).collect();
    format!("#ifndef BULK_H\n#define BULK_H\nextern \"C\" int printf(const char *, ...);\n{declarations}#endif\n")
}

/// Six libraries of one source each, a program that calls them all, and a rule that runs it as a tool.
fn workspace() -> Workspace {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_library(name = "common", hdrs = ["bulk.h", "common.h"])
        [cc_library(name = "part%d" % n, srcs = ["part%d.cc" % n], local_defines = ["N=%d" % n], deps = [":common"]) for n in range(6)]
        cc_binary(name = "main", srcs = ["main.cc"], deps = [":part%d" % n for n in range(6)])
        genrule(name = "said", tools = [":main"], outs = ["said.txt"], cmd = "$(location :main) >$@")
        -- common.h --
        #pragma once
        #include "bulk.h"
        template <class T> void say(T n) { printf("%d %s\n", n * 2, __FILE__); }
        -- main.cc --
        void part0(), part1(), part2(), part3(), part4(), part5();
        int main() { part0(); part1(); part2(); part3(); part4(); part5(); }
        "#,
    );
    workspace.write("bulk.h", bulk());
    for n in 0..6 {
        workspace.write(&format!("part{n}.cc"), format!("#include \"common.h\"\nvoid part{n}() {{ say(N); }}\n"));
    }
    workspace
}

/// The closing lines about the flag.
fn account(run: &Run) -> String {
    let mut lines = run.stderr.lines().skip_while(|line| !line.starts_with("INFO: --fast_compile"));
    let first = lines.next().into_iter();
    first.chain(lines.take_while(|line| line.starts_with("  "))).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_shared(run: &Run) {
    assert!(account(run).contains(" 6 shared 1 precompiled header"), "{run}");
}

#[test]
fn targets_share_a_header_under_gcc_and_clang() {
    let workspace = workspace();
    for flags in [
        "--repo_env=CC=gcc -c dbg --fission=yes",
        "--repo_env=CC=clang-19",
        "--repo_env=CC=clang -c opt --features=layering_check",
    ] {
        let fast = workspace.braze(&format!("run {flags} --fast_compile=verify --report=../report.html :main")).ok();
        insta::allow_duplicates! {
            assert_snapshot!(account(&fast), @r"
            INFO: --fast_compile: Of 7 C++ compiles, 6 shared 1 precompiled header, 1 ran plainly. Of 1 verified, 1 gave the plain command's code.
              main.cc: too few sources have its flags and headers
            ");
        }
        assert!(workspace.read("../report.html").contains("too few sources have its flags and headers"));
        assert!(!workspace.path("bazel-out/_fast_compile").exists());
        // Without the flag no shared result will do, and with it every plain one does.
        let plain = workspace.braze(&format!("run {flags} :main")).ok();
        assert!(commands_run(&plain) >= 6, "{plain}");
        assert_eq!(fast.stdout, plain.stdout);
        assert_eq!(commands_run(&workspace.braze(&format!("build {flags} --fast_compile :main")).ok()), 0);
    }
}

#[test]
fn the_compiler_reads_shared_headers_only_for_their_group() {
    let workspace = workspace();
    workspace.write("common.h", "#pragma once\n#include \"bulk.h\"\ntemplate <class T> void say(T) {}\n");
    for compiler in ["gcc", "clang"] {
        assert_shared(
            &workspace.braze(&format!("build --fast_compile --repo_env=CC={compiler} --profile=../p.json :main")).ok(),
        );
        let profile = workspace.read("../p.json");
        // A second would be the try without instantiating its templates.
        assert_eq!(profile.matches("\"Precompiling the headers").count(), 1, "{profile}");
        assert!(!profile.contains("Scanning part1.cc\""), "{profile}");
    }
}

#[test]
fn the_result_is_the_same_for_any_number_of_jobs_and_any_strategy() {
    let workspace = workspace();
    let mut programs = Vec::new();
    for flags in ["-j 1", "-j 16", "--spawn_strategy=local", "--local_resources=memory=1"] {
        workspace.braze("clean").ok();
        assert_shared(&workspace.braze(&format!("build --fast_compile {flags} :main")).ok());
        programs.push(std::fs::read(workspace.path("bazel-bin/main")).unwrap());
    }
    assert!(programs.iter().all(|program| *program == programs[0]));
}

#[test]
fn an_edit_reruns_what_it_would_without_the_flag() {
    let workspace = workspace();
    workspace.braze("build --fast_compile :main").ok();
    assert_eq!(commands_run(&workspace.braze("build --fast_compile :main").ok()), 0);
    workspace.write("part3.cc", "#include \"common.h\"\nvoid part3() { say(50); }\n");
    let run = workspace.braze("run --fast_compile --profile=../profile.json :main").ok();
    assert!(run.stdout.contains("100 ") && account(&run).contains("Of 1 C++ compile, 1 ran plainly"), "{run}");
    assert!(!workspace.read("../profile.json").contains("Scanning"));
    // The precompiled header hides no header from the list of those that were read.
    workspace.write("bulk.h", bulk() + "#define printf(...) printf(\"changed\\n\")\n");
    let run = workspace.braze("run --fast_compile :main").ok();
    assert_shared(&run);
    assert_eq!(run.stdout, "changed\n".repeat(6));
}

#[test]
fn a_cache_gives_shared_results_only_to_those_who_ask() {
    let workspace = workspace();
    let build = |flags: &str| {
        workspace.braze("clean").ok();
        workspace.braze(&format!("build --disk_cache={} {flags} :main", workspace.path("../cache").display())).ok()
    };
    assert_shared(&build("--fast_compile"));
    assert!(!build("--fast_compile").stderr.contains("sandbox"));
    assert!(build("").stderr.contains(" 6 linux-sandbox"));
}

#[test]
fn a_tool_takes_the_targets_object_where_that_changes_nothing() {
    let workspace = workspace();
    workspace.write("part0.cc", "#include \"common.h\"\nvoid part0() { say(WHO); }\n");
    let flags = "--fast_compile --copt=-DWHO=100 --host_copt=-DWHO=200 --host_copt=-w :main :said";
    let run = workspace.braze(&format!("build -c opt {flags}")).ok();
    assert!(account(&run).contains(" 6 for tools took the target's object"), "{run}");
    assert!(workspace.read("bazel-bin/said.txt").starts_with("400 "));
    workspace.braze("clean").ok();
    let run = workspace
        .braze(&format!("build -c opt --copt=-fsanitize=undefined --linkopt=-fsanitize=undefined {flags}"))
        .ok();
    assert!(!account(&run).contains("target's object"), "{run}");
}

#[test]
fn a_failed_generator_holds_back_only_what_needs_it() {
    let workspace = workspace();
    workspace.write(
        "broken/BUILD",
        "genrule(name = 'source', outs = ['a.cc'], cmd = 'exit 1')\ncc_library(name = 'broken', srcs = ['a.cc'])",
    );
    let run = workspace.braze("build --fast_compile -k //broken :main");
    assert_eq!(run.code, 1);
    assert_shared(&run);
    assert!(workspace.path("bazel-bin/main").exists());
}

#[test]
fn a_wrapper_that_can_only_compile_still_builds() {
    let workspace = workspace();
    workspace.write(
        "../cc",
        "#!/bin/sh\ncase \" $* \" in *' -dD '*) echo 'error: no' >&2; exit 1;; esac\nexec gcc \"$@\"\n",
    );
    let run =
        workspace.braze(&format!("build --fast_compile --repo_env=CC={} :main", workspace.path("../cc").display()));
    assert_snapshot!(account(&run.ok()), @r"
    INFO: --fast_compile: Of 7 C++ compiles, 7 ran plainly.
      main.cc and 6 more: the compiler said: error: no
    ");
}

#[test]
fn gcc_collects_garbage_later_unless_the_user_has_tuned_that() {
    let workspace = workspace();
    // It refuses braze's setting beside the user's, and a shared compile with neither.
    let wrapper =
        "#!/bin/sh\ncase \"$*\" in *ggc-min-*ggc-min-*) exit 1;; *ggc-min-*) ;; *-include*' -c '*) exit 1;; esac\n";
    workspace.write("../cc", format!("{wrapper}exec gcc \"$@\"\n"));
    for flags in ["", "--copt=--param=ggc-min-expand=20"] {
        let compiler = workspace.path("../cc");
        let line = format!("build --fast_compile --repo_env=CC={} {flags} :main", compiler.display());
        assert_shared(&workspace.braze(&line).ok());
    }
}

/// That of TensorFlow's CUDA toolchain does so from Python 3.11 on.
#[test]
fn a_wrapper_that_always_prints_a_warning_shares_all_the_same() {
    let workspace = workspace();
    workspace.write("../cc", "#!/bin/sh\necho \"$PWD/cc:44: DeprecationWarning\" >&2\nexec gcc \"$@\"\n");
    let flags = format!("-c opt --fast_compile --host_copt=-w --repo_env=CC={}", workspace.path("../cc").display());
    let run = workspace.braze(&format!("build {flags} :main :said")).ok();
    assert_shared(&run);
    assert!(account(&run).contains(" 7 for tools took the target's object"), "{run}");
}

/// XLA's headers define `LOG` twice, and its rc file hides all warnings.
#[test]
fn warnings_that_nobody_will_see_do_not_stand_in_the_way() {
    let workspace = workspace();
    let warns = "#define LOG 1\n#define LOG 2\n[[deprecated]] void old();\ninline void calls() { old(); }\n";
    workspace.write("common.h", format!("#pragma once\n#include \"bulk.h\"\ninline void say(int) {{}}\n{warns}"));
    for compiler in ["gcc", "clang"] {
        let build = |flags: &str| {
            workspace.braze("clean").ok();
            workspace.braze(&format!("build --fast_compile --repo_env=CC={compiler} {flags} :main"))
        };
        let hidden = build("--output_filter=NOTHING --profile=../p.json").ok();
        assert_shared(&hidden);
        assert!(!hidden.stderr.contains("warning") && !workspace.read("../p.json").contains("Scanning part1.cc\""));
        let one_shown = build("--output_filter=part3").ok();
        assert!(account(&one_shown).contains(" 5 shared "), "{one_shown}");
        assert!(one_shown.stderr.contains("In file included from part3.cc"), "{one_shown}");
        assert_eq!(build("--output_filter=NOTHING --copt=-Werror").code, 1);
    }
}

/// Only the compiler knows that the choice depends on whether the class is complete.
#[test]
fn verify_finds_what_the_checks_cannot() {
    let workspace = workspace();
    workspace.add(
        r#"
        -- BUILD --
        cc_binary(name = "main", srcs = glob(["*.cc", "*.h"]))
        -- types.h --
        #pragma once
        struct Derived;
        -- common.h --
        #pragma once
        #include "bulk.h"
        struct Derived { char bytes[7]; };
        inline void say(int) {}
        -- part0.cc --
        #include "bulk.h"
        #include "types.h"
        template <class T, int = sizeof(T)> int size(T *) { return sizeof(T); }
        inline int size(...) { return 0; }
        void part0() { printf("%d\n", size((Derived *)0)); }
        #include "common.h"
        -- .bazelrc --
        build --copt=-DN=0
        "#,
    );
    let run = workspace.braze("run --fast_compile=verify :main").ok();
    assert_eq!(run.stdout, "0\n");
    assert!(run.stderr.contains("WARNING: --fast_compile would change "), "{run}");
}

#[test]
fn sources_of_another_repository_share_their_neighbours_and_the_standard_library() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "local_repository")(name = "other", path = "../other")
        -- ../other/MODULE.bazel --
        -- ../other/BUILD --
        cc_library(name = "other", srcs = glob(["src/*"]))
        -- ../other/src/own.h --
        #pragma once
        #include <climits>
        #include <string>
        "#,
    );
    for n in 0..12 {
        let source = format!("#include <limits.h>\n#include \"own.h\"\nstd::string name{n}() {{ return \"{n}\"; }}\n");
        workspace.write(&format!("../other/src/part{n}.cc"), source);
    }
    let run = workspace.braze("build --fast_compile @other").ok();
    assert!(account(&run).contains(" 12 shared 1 precompiled header"), "{run}");
    // With fewer, even to scan them would cost more than could be saved.
    workspace.write("../other/BUILD", "cc_library(name = 'few', srcs = glob(['src/own.h', 'src/part*.cc'])[:7])");
    let run = workspace.braze("build --fast_compile --profile=../profile.json @other//:few").ok();
    assert!(
        account(&run).contains(" 6 ran plainly") && !workspace.read("../profile.json").contains("Reading"),
        "{run}"
    );
}

/// As that of JAX and TensorFlow has them.
#[test]
fn the_flags_of_a_hermetic_toolchain_do_not_stand_in_the_way() {
    let workspace = workspace();
    let flags = "--repo_env=CC=clang-19 --cxxopt=-xc++ --cxxopt=-x --cxxopt=c++ \
                 --cxxopt=-Xclang=-fmodule-map-file-home-is-cwd";
    assert_shared(&workspace.braze(&format!("build --fast_compile {flags} :main")).ok());
}
