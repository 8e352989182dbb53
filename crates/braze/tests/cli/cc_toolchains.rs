//! Which compiler is found, and what `--site_toolchain` takes from the environment.

use std::os::unix::fs::symlink;

use crate::harness::{Run, Workspace};

const PROGRAM: &str = r#"
    -- BUILD --
    config_setting(name = "clang", flag_values = {"@bazel_tools//tools/cpp:compiler": "clang"})
    cc_binary(name = "main", srcs = ["main.c"], defines = select({":clang": ["CHOSEN=clang"], "//conditions:default": ["CHOSEN=other"]}))
    genrule(name = "plain", outs = ["plain.txt"], cmd = "touch $@")
    -- main.c --
    #include <stddef.h>
    #include <stdio.h>
    #define QUOTE(x) #x
    #define TEXT(x) QUOTE(x)
    int main(void) { puts(TEXT(CHOSEN) " " TEXT(__clang__) " " TEXT(LAUNCHED)); }
"#;

fn with(workspace: &Workspace, variables: &[(&str, &str)], line: &str) -> Run {
    let top = workspace.path("..");
    let variables = variables.iter().map(|(key, value)| (key, value.replace("TOP", &top.to_string_lossy())));
    workspace.run(workspace.command(line).envs(variables))
}

#[test]
fn cc_chooses_the_compiler_and_a_change_rebuilds() {
    let workspace = Workspace::new(PROGRAM);
    assert_eq!(workspace.braze("run //:main").ok().stdout, "other __clang__ LAUNCHED\n");
    assert_eq!(with(&workspace, &[("CC", "clang")], "run //:main").ok().stdout, "clang 1 LAUNCHED\n");
}

#[test]
fn the_compiler_may_be_behind_a_link_or_a_launcher() {
    let workspace = Workspace::new(PROGRAM);
    workspace.write("../site/launch", "#!/bin/sh\nexec \"$@\" -DLAUNCHED=yes\n");
    symlink("/usr/bin/gcc", workspace.path("../site/cc")).unwrap();
    assert_eq!(with(&workspace, &[("CC", "TOP/site/cc")], "run //:main").ok().stdout, "other __clang__ LAUNCHED\n");
    assert_eq!(with(&workspace, &[("CC", "TOP/site/launch gcc")], "run //:main").ok().stdout, "other __clang__ yes\n");
}

#[test]
fn ccache_steps_aside_until_its_cache_is_writable() {
    let workspace = Workspace::new(PROGRAM);
    workspace.write("../cache/ccache.conf", "");
    workspace.write("../site/README", "");
    symlink("/usr/bin/ccache", workspace.path("../site/gcc")).unwrap();
    let variables = [("CC", "TOP/site/gcc"), ("CCACHE_DIR", "TOP/cache")];
    with(&workspace, &variables, "run //:main").ok();
    let cache = workspace.path("../cache");
    with(&workspace, &variables, &format!("run --copt=-O1 --sandbox_writable_path={} //:main", cache.display())).ok();
    assert!(cache.read_dir().unwrap().count() > 1);
}

#[test]
fn a_missing_compiler_matters_only_to_cpp() {
    let workspace = Workspace::new(PROGRAM);
    with(&workspace, &[("CC", "no-such-cc")], "build //:plain").ok();
    let run = with(&workspace, &[("CC", "no-such-cc")], "build //:main");
    assert!(
        run.code == 1 && run.stderr.contains("'no-such-cc' is not in PATH. Install GCC or Clang, or set CC to one."),
        "{run}"
    );
}

#[test]
fn clang_holds_a_target_to_its_direct_dependencies() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        package(features = ["layering_check"])
        cc_library(name = "low", hdrs = ["low.h"])
        cc_library(name = "middle", deps = [":low"])
        cc_library(name = "direct", srcs = ["top.cc"], deps = [":low"], linkstatic = True)
        cc_library(name = "indirect", srcs = ["top.cc"], deps = [":middle"], linkstatic = True)
        -- low.h --
        -- top.cc --
        #include <stddef.h>
        #include "low.h"
        "#,
    );
    with(&workspace, &[("CC", "clang")], "build //:direct").ok();
    let run = with(&workspace, &[("CC", "clang")], "build //:indirect");
    assert!(run.code == 1 && run.stderr.contains("does not depend on a module exporting 'low.h'"), "{run}");
}

#[test]
fn the_sites_variables_reach_targets_and_tools() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_binary(name = "main", srcs = ["main.cc", "part.c"], linkopts = ["-lsite"])
        genrule(name = "as_tool", tools = [":main"], outs = ["said.txt"], cmd = "$(location :main) > $@")
        -- part.c --
        #include <by_cpath.h>
        const char *part = FROM_CPATH " " LANGUAGE;
        -- main.cc --
        #include <by_flag.h>
        extern "C" { extern const char *part; int printf(const char *, ...), site(); }
        int main() { printf("%s %s %s %s %d\n", part, FROM_FLAG, LANGUAGE, DRIVER, SITE()); }
        -- ../site/real/by_cpath.h --
        #define FROM_CPATH "cpath"
        -- ../site/with space/by_flag.h --
        #define FROM_FLAG "flag"
        #define SITE renamed
        extern "C" int renamed();
        -- ../site/site.c --
        int site(void) { return 5; }
        int __wrap_renamed(void) { return site(); }
        -- ../site/c++ --
        #!/bin/sh
        exec g++ -DDRIVER='"cxx"' "$@"
        "#,
    );
    symlink("real", workspace.path("../site/include")).unwrap();
    workspace
        .run(workspace.program("gcc").args(["-shared", "-fPIC", "../site/site.c", "-o", "../site/libsite.so"]))
        .ok();
    let mut variables = [
        ("CFLAGS", r#"-DLANGUAGE='"c"'"#),
        ("CXX", "TOP/site/c++"),
        ("CXXFLAGS", r#"-DLANGUAGE='"c++"'"#),
        ("CPATH", "TOP/site/include"),
        ("CPPFLAGS", "-isystem 'TOP/site/with space'"),
        ("LDFLAGS", "-Wl,--wrap=renamed"),
        ("LD_LIBRARY_PATH", "TOP/site"),
        ("LIBRARY_PATH", "TOP/site"),
    ];
    assert_eq!(with(&workspace, &variables, "build //:main").code, 1);
    let line = "--site_toolchain --incompatible_strict_action_env";
    assert_eq!(with(&workspace, &variables, &format!("run {line} //:main")).ok().stdout, "cpath c flag c++ cxx 5\n");
    variables[0].1 = r#"-DLANGUAGE='"changed"'"#;
    with(&workspace, &variables, &format!("build {line} //:as_tool")).ok();
    assert_eq!(workspace.read("bazel-bin/said.txt"), "cpath changed flag c++ cxx 5\n");
}

#[test]
fn a_site_folder_whose_link_is_moved_to_another_version_rebuilds() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_binary(name = "main", srcs = ["main.c"])
        -- main.c --
        #include <stdio.h>
        #include <version.h>
        int main() { puts(VERSION); }
        -- ../1/version.h --
        #define VERSION "1"
        -- ../2/version.h --
        #define VERSION "2"
        -- ../site/cc --
        #!/bin/sh
        exec gcc "$@" -fcanonical-system-headers
        "#,
    );
    // GCC lists a system header by its real path if that is the shorter one.
    let variables = [("CC", "TOP/site/cc"), ("C_INCLUDE_PATH", "TOP/current")];
    let link = workspace.path("../current");
    for version in ["1", "2"] {
        symlink(version, &link).unwrap();
        assert_eq!(with(&workspace, &variables, "run --site_toolchain //:main").ok().stdout, format!("{version}\n"));
        std::fs::remove_file(&link).unwrap();
    }
}

#[test]
fn a_compiler_wrapper_gets_the_variables_that_steer_it() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_binary(name = "main", srcs = ["main.c"])
        -- main.c --
        #include <stdio.h>
        int main() { puts(STEERED); }
        -- ../site/cc --
        #!/bin/sh
        exec gcc -DSTEERED="\"$SPACK_CC,$NIX_CC,$CRAY_CPU_TARGET,$OURS_A,$NIX_BUILD_CORES\"" "$@"
        "#,
    );
    let mut variables = vec![
        ("CC", "TOP/site/cc"),
        ("SPACK_CC", "spack"),
        ("NIX_CC", "nix"),
        ("NIX_BUILD_CORES", "2"),
        ("CRAY_CPU_TARGET", "cray"),
        ("OURS_A", "ours"),
    ];
    assert_eq!(with(&workspace, &variables, "run --site_toolchain //:main").ok().stdout, "spack,nix,,,\n");
    variables.push(("PE_ENV", "GNU"));
    let run = with(&workspace, &variables, "run --site_toolchain --site_variables=OURS_* //:main");
    assert_eq!(run.ok().stdout, "spack,nix,cray,ours,\n");
}

#[test]
fn nothing_needs_bin_bash_when_another_shell_is_named() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        load(":long.bzl", "long")
        long(name = "long")
        genrule(name = "source", srcs = [":long"], outs = ["main.c"], cmd = "cp $< $@")
        cc_test(name = "test", srcs = ["main.c"])
        -- long.bzl --
        def _long(ctx):
            out = ctx.actions.declare_file("long.txt")
            ctx.actions.run_shell(outputs = [out], command = "echo 'int main() {}' >%s #%s" % (out.path, "x" * 70000))
            return DefaultInfo(files = depset([out]))
        long = rule(_long)
        "#,
    );
    let shell = workspace.path("../other-bash");
    std::fs::copy("/bin/bash", &shell).unwrap();
    let without_bash = |line: &str, variables: &[(&str, &std::path::Path)]| {
        let braze = workspace.command(line);
        let mut hidden = workspace.program("bwrap");
        hidden.args(["--dev-bind", "/", "/", "--bind", "/dev/null"]).arg(std::fs::canonicalize("/bin/bash").unwrap());
        workspace.run(hidden.arg(braze.get_program()).args(braze.get_args()).envs(variables.iter().copied()))
    };
    assert_eq!(without_bash("test :test", &[]).code, 1);
    without_bash("test :test", &[("BAZEL_SH", &shell)]).ok();
    workspace.braze("clean").ok();
    without_bash(&format!("run :test --shell_executable={}", shell.display()), &[]).ok();
}

#[test]
fn a_named_tool_that_is_missing_is_not_replaced_in_silence() {
    let workspace = Workspace::new(PROGRAM);
    let run = with(&workspace, &[("AR", "no-such-ar")], "build --nobuild //:main").ok();
    assert!(run.stderr.contains("'no-such-ar' is not in PATH, so /usr/bin/ar is used in its place"), "{run}");
}

#[test]
fn the_files_for_stripping_and_coverage_need_not_be_among_all_files() {
    let workspace = Workspace::new(
        r#"
        -- config.bzl --
        load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "tool_path")
        def _config(ctx):
            paths = [tool_path(name = "gcov", path = "gcov")]
            return cc_common.create_cc_toolchain_config_info(ctx = ctx, toolchain_identifier = "own", compiler = "gcc", target_cpu = "k8", tool_paths = paths)
        config = rule(_config, provides = [CcToolchainConfigInfo])
        -- BUILD --
        load(":config.bzl", "config")
        config(name = "config")
        filegroup(name = "none")
        cc_toolchain(
            name = "cc",
            toolchain_config = ":config",
            coverage_files = "for_gcov.txt",
            strip_files = "for_strip.txt",
            **{kind + "_files": ":none" for kind in ["all", "compiler", "dwp", "linker", "objcopy"]}
        )
        toolchain(name = "own", toolchain = ":cc", toolchain_type = "@bazel_tools//tools/cpp:toolchain_type")
        cc_test(name = "test")
        -- for_gcov.txt --
        -- for_strip.txt --
        "#,
    );
    let run = workspace.braze("aquery --extra_toolchains=//:own --collect_code_coverage //:test").ok();
    assert!(run.stdout.contains("for_strip.txt") && run.stdout.contains("for_gcov.txt"), "{run}");
}
