//! C and C++ programs that are really built and run. `conformance/rules` holds their command lines equal to Bazel's.

use crate::harness::Workspace;

fn run(workspace: &Workspace, line: &str) -> String {
    workspace.braze(&format!("run {line}")).ok().stdout
}

/// The `ERROR:` line of a failed build, and its hint.
fn refusal(workspace: &Workspace, line: &str) -> String {
    let run = workspace.braze(&format!("build {line}"));
    assert_eq!(run.code, 1, "{run}");
    let mut lines = run.stderr.lines().skip_while(|line| !line.starts_with("ERROR: "));
    let first = lines.next().into_iter();
    first
        .chain(lines.take_while(|line| line.starts_with("hint: ") || line.starts_with(' ')))
        .collect::<Vec<_>>()
        .join("\n")
}

const LAYERS: &str = r#"
    -- base/BUILD --
    cc_library(
        name = "base",
        srcs = ["base.c", "seven.S"],
        hdrs = ["include/base.h"],
        strip_include_prefix = "include",
        include_prefix = "lib",
        defines = ["SCALE=6"],
        visibility = ["//visibility:public"],
    )
    -- base/include/base.h --
    int base(void);
    -- base/base.c --
    #include "lib/base.h"
    extern const int seven;
    int base(void) { return seven * SCALE; }
    -- base/seven.S --
    #define VALUE 7
    .section .rodata
    .globl seven
    .hidden seven
    seven: .long VALUE
    .section .note.GNU-stack, ""
    -- BUILD --
    cc_library(name = "middle", srcs = ["middle.c"], implementation_deps = ["//base"])
    cc_library(name = "greeter", srcs = ["greeter.c"], alwayslink = True)
    cc_binary(name = "main", srcs = ["main.c"], deps = [":greeter", ":middle"])
    -- middle.c --
    #include "lib/base.h"
    int middle(void) { return base(); }
    -- greeter.c --
    int puts(const char *);
    __attribute__((constructor)) static void greet(void) { puts("hello"); }
    -- main.c --
    int printf(const char *, ...);
    int middle(void);
    #ifdef SCALE
    #error an implementation dependency leaked
    #endif
    int main(void) { printf("%d\n", middle()); }
"#;

#[test]
fn a_program_runs_however_it_is_linked() {
    let workspace = Workspace::new(LAYERS);
    for flags in ["", "--dynamic_mode=fully", "-c opt --nostart_end_lib"] {
        assert_eq!(run(&workspace, &format!("{flags} //:main")), "hello\n42\n", "with {flags}");
    }
}

#[test]
fn a_dynamic_program_finds_its_libraries_from_a_copy_of_its_runfiles() {
    let workspace = Workspace::new(LAYERS);
    workspace.braze("build --dynamic_mode=fully //:main").ok();
    let script = "mkdir ../copy && cp -rL bazel-bin/main bazel-bin/main.runfiles ../copy && ../copy/main";
    assert_eq!(workspace.run(workspace.program("sh").args(["-c", script])).ok().stdout, "hello\n42\n");
}

#[test]
fn shared_libraries_hold_each_library_once() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_library(name = "counter", srcs = ["counter.c"])
        cc_library(name = "user", srcs = ["user.c"], deps = [":counter"])
        cc_shared_library(name = "low", deps = [":counter"], shared_lib_name = "lib/liblow.so.1")
        cc_shared_library(name = "high", deps = [":user"], dynamic_deps = [":low"], user_link_flags = ["-Wl,-Bsymbolic"])
        cc_binary(name = "main", srcs = ["main.c"], deps = [":counter", ":user"], dynamic_deps = [":high"])

        cc_shared_library(name = "greedy", deps = [":user"])
        cc_binary(name = "twice", srcs = ["main.c"], deps = [":counter", ":user"], dynamic_deps = [":greedy"])
        -- counter.c --
        int next(void) { static int count; return ++count; }
        -- user.c --
        int next(void);
        int use(void) { return next(); }
        -- main.c --
        int printf(const char *, ...), next(void), use(void);
        int main(void) { use(); printf("%d\n", next()); }
        "#,
    );
    assert_eq!(run(&workspace, "//:main"), "2\n");
    insta::assert_snapshot!(refusal(&workspace, "//:twice"), @r"
    ERROR: [WORKSPACE]/BUILD:8:10: in cc_binary rule //:twice: The following libraries were linked statically by different cc_shared_libraries but not exported:
      //:counter in //:greedy
    hint: add each to the deps or the exports_filter of the shared library that holds it
    ");
}

#[test]
fn prebuilt_libraries_are_linked_and_found_at_run_time() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_binary(name = "libone.so.1", srcs = ["one.c"], linkshared = True)
        cc_library(name = "two", srcs = ["two.c"])
        cc_static_library(name = "bundle", deps = [":two"])
        cc_import(name = "shared", shared_library = ":libone.so.1")
        cc_import(name = "static", static_library = ":bundle")
        cc_binary(name = "imports", srcs = ["main.c"], deps = [":shared", ":static"])
        cc_binary(name = "in_srcs", srcs = ["main.c", ":bundle", ":libone.so.1"])
        -- one.c --
        int one(void) { return 1; }
        -- two.c --
        int two(void) { return 2; }
        -- main.c --
        int printf(const char *, ...), one(void), two(void);
        int main(void) { printf("%d\n", one() + two()); }
        "#,
    );
    assert_eq!([run(&workspace, "//:imports"), run(&workspace, "//:in_srcs")], ["3\n", "3\n"]);
}

#[test]
fn a_static_library_refuses_two_definitions_of_a_symbol() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_library(name = "both", srcs = ["a.c", "b.c"], linkstatic = True)
        cc_static_library(name = "bundle", deps = [":both"])
        -- a.c --
        int clash(void) { return 1; }
        -- b.c --
        int clash(void) { return 2; }
        "#,
    );
    let run = workspace.braze("build //:bundle");
    assert!(run.code == 1 && run.stderr.contains("a.pic.o: T clash\nb.pic.o: T clash\n"), "{run}");
}

#[test]
fn the_runfiles_library_knows_other_modules_by_the_names_given_to_them() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        module(name = "app")
        bazel_dep(name = "rules_cc", version = "0.2.0")
        bazel_dep(name = "words", repo_name = "nickname")
        local_path_override(module_name = "words", path = "words")
        -- words/MODULE.bazel --
        module(name = "words")
        -- words/BUILD --
        exports_files(["a b.txt"])
        -- words/a b.txt --
        far
        -- near.txt --
        near
        -- BUILD --
        load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
        cc_binary(name = "main", srcs = ["main.cc"], data = ["near.txt", "@nickname//:a b.txt"], deps = ["@rules_cc//cc/runfiles"])
        -- main.cc --
        #include <cstdio>
        #include "rules_cc/cc/runfiles/runfiles.h"
        int main(int, char** argv) {
          auto* runfiles = rules_cc::cc::runfiles::Runfiles::Create(argv[0], BAZEL_CURRENT_REPOSITORY);
          char line[9];
          for (const char* path : {"app/near.txt", "nickname/a b.txt"}) {
            std::fputs(std::fgets(line, sizeof line, std::fopen(runfiles->Rlocation(path).c_str(), "r")), stdout);
          }
          return !runfiles->Rlocation("app/../near.txt").empty();
        }
        "#,
    );
    assert_eq!(run(&workspace, "//:main"), "near\nfar\n");
    assert_eq!(workspace.run(&mut workspace.program(workspace.path("bazel-bin/main"))).ok().stdout, "near\nfar\n");
}

#[test]
fn generated_sources_and_whole_generated_directories_are_compiled() {
    let workspace = Workspace::new(
        r##"
        -- tree.bzl --
        def _tree(ctx):
            tree = ctx.actions.declare_directory("sources.c")
            ctx.actions.run_shell(outputs = [tree], arguments = [tree.path], command = """cd $1; mkdir in
                echo 'int a(void) { return 1; }' > a.c; echo '#define B 2' > in/b.h
                printf '#include "b.h"\\nint b(void) { return B; }' > in/a.c""")
            return [DefaultInfo(files = depset([tree]))]

        tree = rule(_tree)
        -- BUILD --
        load(":tree.bzl", "tree")
        tree(name = "tree")
        genrule(name = "header", outs = ["made/c.h"], cmd = "echo '#define C 4' > $@")
        cc_library(name = "lib", srcs = [":tree"], hdrs = [":header"], includes = ["made"])
        cc_binary(name = "main", srcs = ["main.c"], deps = [":lib"])
        -- main.c --
        #include <c.h>
        int printf(const char *, ...), a(void), b(void);
        int main(void) { printf("%d\n", a() + b() + C); }
        "##,
    );
    assert_eq!(run(&workspace, "//:main"), "7\n");
}

fn with_linkstamp_that_prints(expression: &str) -> Workspace {
    Workspace::new(&format!(
        r#"
        -- BUILD --
        cc_library(name = "stamp", linkstamp = "stamp.cc")
        cc_binary(name = "main", deps = [":stamp"])
        -- stamp.cc --
        extern "C" int puts(const char *);
        int main() {{ puts({expression}); }}
        "#
    ))
}

#[test]
fn a_linkstamp_gets_real_facts_only_when_stamping() {
    let workspace = with_linkstamp_that_prints(r#"G3_TARGET_NAME " " BUILD_EMBED_LABEL " " BUILD_SCM_REVISION"#);
    assert_eq!(run(&workspace, "--embed_label=v1 //:main"), "//:main redacted 0\n");
    let stamped = |label: &str, revision: &str| {
        let status = format!("'--workspace_status_command=echo BUILD_SCM_REVISION {revision}'");
        run(&workspace, &format!("--stamp '--embed_label={label}' {status} //:main"))
    };
    assert_eq!(stamped("v\"1", "a"), "//:main v\"1 a\n");
    // A volatile fact causes no link, but is fresh in the next one.
    assert_eq!([stamped("v\"1", "b"), stamped("v2", "c")], ["//:main v\"1 a\n", "//:main v2 c\n"]);
}

#[test]
fn a_linkstamp_knows_whether_coverage_is_collected() {
    let workspace = with_linkstamp_that_prints(r#"BUILD_COVERAGE_ENABLED ? "yes" : "no""#);
    assert_eq!([run(&workspace, "//:main"), run(&workspace, "--collect_code_coverage //:main")], ["no\n", "yes\n"]);
}

#[test]
fn debug_information_can_be_split_off_or_stripped() {
    let workspace = Workspace::new(LAYERS);
    workspace.braze("build -c dbg --fission=yes --copt=-gdwarf-4 //:main.dwp //:main.stripped").ok();
    let has = |file: &str, section: &str| {
        let sections = workspace.run(workspace.program("readelf").args(["-SW", file])).ok().stdout;
        sections.contains(section)
    };
    assert!(has("bazel-bin/main.dwp", ".debug_info.dwo") && has("bazel-bin/main", ".debug_info"));
    assert!(!has("bazel-bin/main.stripped", ".debug_info"));
}

#[test]
fn a_header_must_compile_on_its_own_where_that_is_asked_for() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        package(features = ["parse_headers"])
        cc_library(name = "whole", hdrs = ["whole.h"], textual_hdrs = ["part.h"])
        cc_library(name = "part", hdrs = ["part.h"])
        -- whole.h --
        struct Known {};
        -- part.h --
        Unknown value;
        "#,
    );
    workspace.braze("build --process_headers_in_dependencies //:whole").ok();
    workspace.braze("build //:part").ok();
    assert_eq!(workspace.braze("build --process_headers_in_dependencies //:part").code, 1);
}

#[test]
fn warnings_can_be_forgiven_in_other_repositories_only() {
    let library =
        r#"cc_library(name = "lib", srcs = ["lib.c"], copts = ["-Werror=unused-variable"], linkstatic = True)"#;
    let workspace =
        Workspace::new("-- WORKSPACE --\nlocal_repository(name = 'other', path = 'other')\n-- other/WORKSPACE --");
    for folder in [".", "other"] {
        workspace
            .add(&format!("-- {folder}/BUILD --\n{library}\n-- {folder}/lib.c --\nvoid f(void) {{ int unused; }}"));
    }
    let code = |line: &str| workspace.braze(&format!("build {line}")).code;
    let flag = "--external_warnings=allow";
    assert_eq!(
        [code("@other//:lib"), code(&format!("{flag} @other//:lib")), code(&format!("{flag} //:lib"))],
        [1, 0, 1]
    );
}

#[test]
fn mistakes_in_attributes_say_what_to_do() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_library(name = "define", defines = ["NAME=two words"])
        cc_library(name = "source", srcs = ["table.def"])
        cc_library(name = "prefix", hdrs = ["a.h"], strip_include_prefix = "include")
        cc_library(name = "quote", copts = ["-DX='open"])
        cc_import(name = "import", shared_library = "liba.a")
        cc_library(name = "fine")
        platform(name = "elsewhere", constraint_values = ["@platforms//os:windows"])
        "#,
    );
    let lines = ["define", "source", "prefix", "quote", "import", "fine --platforms=//:elsewhere"];
    insta::assert_snapshot!(lines.map(|line| refusal(&workspace, line)).join("\n"), @r#"
    ERROR: [WORKSPACE]/BUILD:1:11: in defines attribute of cc_library rule //:define: definition contains too many tokens (found 2, expecting exactly one)
    hint: quote the value of NAME=two words, as in "NAME='two words'"
    ERROR: [WORKSPACE]/BUILD:2:11: in srcs attribute of cc_library rule //:source: source file '//:table.def' is misplaced here
    hint: srcs takes C, C++ and assembly sources, headers, objects and libraries; put other included files in textual_hdrs
    ERROR: [WORKSPACE]/BUILD:3:11: in cc_library rule //:prefix: header 'a.h' is not under the specified strip prefix 'include'
    hint: a strip_include_prefix starts at the package, or at the repository if it begins with '/'
    ERROR: [WORKSPACE]/BUILD:4:11: in copts attribute of cc_library rule //:quote: unterminated quotation in '-DX='open'
    ERROR: [WORKSPACE]/BUILD:5:10: in shared_library attribute of cc_import rule //:import: 'liba.a' is not a shared library: its name must end in .so, or in .so and a version
    ERROR: [BASE]/external/bazel_tools/tools/cpp/BUILD:29:19: in cc_toolchain_alias rule @bazel_tools//tools/cpp:current_cc_toolchain: Unable to find a CC toolchain using toolchain resolution for the platform //:elsewhere
    hint: register a C++ toolchain for that platform, or pass one with --extra_toolchains
    "#);
}

#[test]
fn a_source_that_a_starlark_rule_names_twice_is_compiled_once() {
    let workspace = Workspace::new(
        r#"
        -- twice.bzl --
        def _twice(ctx):
            toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]
            features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
            common = dict(actions = ctx.actions, name = ctx.label.name, cc_toolchain = toolchain, feature_configuration = features)
            _, objects = cc_common.compile(srcs = ctx.files.srcs + ctx.files.srcs, **common)
            return [DefaultInfo(executable = cc_common.link(compilation_outputs = objects, **common).executable)]

        twice = rule(_twice, executable = True, fragments = ["cpp"], attrs = {
            "srcs": attr.label_list(allow_files = True),
            "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        })
        -- BUILD --
        load(":twice.bzl", "twice")
        twice(name = "main", srcs = ["main.c"])
        -- main.c --
        int puts(const char *);
        int main(void) { puts("once"); }
        "#,
    );
    assert_eq!(run(&workspace, "//:main"), "once\n");
}

#[test]
fn a_linker_script_may_come_from_a_genrule_in_deps() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "script", outs = ["hide.lds"], cmd = "echo '{ local: *; };' > $@")
        cc_library(name = "hidden", deps = [":script"], linkopts = ["-Wl,--version-script=$(location :script)"])
        cc_binary(name = "main", srcs = ["main.c"], deps = [":hidden"])
        -- main.c --
        int puts(const char *);
        int main(void) { puts("linked"); }
        "#,
    );
    assert_eq!(run(&workspace, "//:main"), "linked\n");
}

#[test]
fn one_shared_library_can_ask_for_whole_archives_until_they_are_removed() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_library(name = "spare", srcs = ["spare.c"])
        cc_binary(name = "whole.so", deps = [":spare"], linkshared = True, features = ["legacy_whole_archive"])
        -- spare.c --
        int never_called(void) { return 1; }
        "#,
    );
    let is_whole = |flags: &str| {
        workspace.braze(&format!("build --nolegacy_whole_archive {flags} //:whole.so")).ok();
        let symbols = workspace.run(workspace.program("readelf").args(["-sW", "bazel-bin/whole.so"])).ok().stdout;
        symbols.contains("never_called")
    };
    assert!(is_whole("--noincompatible_remove_legacy_whole_archive"));
    assert!(!is_whole("--incompatible_remove_legacy_whole_archive"));
}
