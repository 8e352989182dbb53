//! `compile-commands`, `--report` and the environment of `run`.

use std::process::Command;

use serde_json::Value;

use crate::harness::Workspace;

#[test]
fn compile_commands_work_as_written_even_after_another_build() {
    let workspace = Workspace::new(
        r#"
        -- WORKSPACE --
        local_repository(name = "dep", path = "../dep")
        -- BUILD --
        genrule(name = "generate", outs = ["generated.h"], cmd = "echo '#define N 1' > $@")
        cc_binary(name = "app", srcs = ["main.c", "generated.h"], deps = ["@dep"], local_defines = ["S='\"a b\"'"])
        filegroup(name = "other")
        -- main.c --
        #include "generated.h"
        #include "dep.h"
        _Static_assert(sizeof S == 3 + N, "");
        -- ../dep/WORKSPACE --
        -- ../dep/BUILD --
        cc_library(name = "dep", srcs = ["dep.c"], hdrs = ["dep.h"], visibility = ["//visibility:public"])
        -- ../dep/dep.h --
        -- ../dep/dep.c --
        "#,
    );
    workspace.braze("compile-commands").ok();
    assert!(!workspace.path("bazel-bin/_objs").exists());
    workspace.braze("build :other").ok();
    let entries: Vec<Value> = serde_json::from_str(&workspace.read("compile_commands.json")).unwrap();
    let files: Vec<_> = entries.iter().map(|entry| std::path::PathBuf::from(entry["file"].as_str().unwrap())).collect();
    assert_eq!(files, [workspace.path("../dep/dep.c"), workspace.path("main.c")]);
    let words: Vec<String> = serde_json::from_value(entries[1]["arguments"].clone()).unwrap();
    assert!(!words.contains(&"-fno-canonical-system-headers".to_owned()));
    let mut check = Command::new(&words[0]);
    check.args(&words[1..]).args(["-fsyntax-only", "-MF", "/dev/null"]);
    workspace.run(check.current_dir(entries[1]["directory"].as_str().unwrap())).ok();
}

#[test]
fn a_report_explains_a_failure_and_keeps_the_builds_text_as_text() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "first", outs = ["a"], cmd = "touch $@", message = "<img src=x>")
        genrule(name = "second", srcs = ["a"], outs = ["b"], cmd = "echo 'x.c:1:1: error: </pre><script>' && false")
        "#,
    );
    assert_eq!(workspace.braze("build :second --report=page.html").code, 1);
    let page = workspace.read("page.html");
    for part in ["Failed with exit code 1", "compile-error", "&lt;/pre&gt;&lt;script&gt;", "&lt;img src=x&gt;", "<svg"]
    {
        assert!(page.contains(part), "no {part} in {page}");
    }
    assert!(!page.contains("<script") && !page.contains("<img"));
    workspace.braze("build :first --report=page.html").ok();
    assert!(workspace.read("page.html").contains("<b>1</b>actions up to date"));
    assert_eq!(workspace.braze("build :frist --report=page.html").code, 1);
    assert!(workspace.read("page.html").contains("no-such-target"));
}

#[test]
fn a_report_shows_the_command_line_without_its_secrets() {
    let workspace = Workspace::new("-- BUILD --\nfilegroup(name = 'files')");
    workspace.braze("build :files --report=page.html --remote_header=X-Id=hunter2 --action_env TOKEN=hunter2").ok();
    let page = workspace.read("page.html");
    assert!(page.contains("--remote_header=X-Id='***' --action_env TOKEN='***'"), "{page}");
    assert!(!page.contains("hunter2"), "{page}");
}

const SHOWS_VARIABLES: &str = r#"
    -- BUILD --
    sh_binary(name = "show", srcs = ["show.sh"], env = {"OWN": "1"})
    -- show.sh --
    #!/bin/sh
    for name in "$@"; do printenv "$name" || echo unset; done
"#;

#[test]
fn run_env_unsets_variables() {
    let workspace = Workspace::new(SHOWS_VARIABLES);
    let flags = "--run_env==OUTER --run_env==OWN --run_env==LATER --run_env=LATER=2";
    let mut run = workspace.command(&format!("run :show {flags} -- OUTER OWN LATER"));
    assert_eq!(workspace.run(run.env("OUTER", "1")).ok().stdout, "unset\nunset\n2\n");
    workspace.braze(&format!("run :show {flags} --script_path=../script -- OUTER OWN LATER")).ok();
    let mut script = workspace.program(workspace.path("../script"));
    assert_eq!(workspace.run(script.env("OUTER", "1")).ok().stdout, "unset\nunset\n2\n");
}

#[test]
fn run_names_the_execution_root_and_the_invocation() {
    let workspace = Workspace::new(
        r##"
        -- .bazelversion --
        8.7.0
        -- MODULE.bazel --
        -- rules.bzl --
        def _show(ctx):
            ctx.actions.write(ctx.outputs.executable, "#!/bin/sh\necho $BUILD_ID $BUILD_EXECROOT", is_executable = True)
        show = rule(_show, executable = True)
        -- BUILD --
        load(":rules.bzl", "show")
        show(name = "show")
        "##,
    );
    let id = "0a1b2c3d-0000-4000-8000-0123456789ab";
    let shown = workspace.braze(&format!("run :show --invocation_id={id}")).ok().stdout;
    assert_eq!(shown, format!("{id} {}", workspace.braze("info execution_root").ok().stdout));
}

#[test]
fn compile_commands_leave_out_what_only_a_gpu_wrapper_reads() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_library(name = "k", srcs = ["k.cc"], copts = ["-DA -x rocm -nvcc_options=ftz=true -nvcc_options use_fast_math -DB"])
        -- k.cc --
        "#,
    );
    workspace.braze("compile-commands").ok();
    let entries: Vec<Value> = serde_json::from_str(&workspace.read("compile_commands.json")).unwrap();
    let words: Vec<String> = serde_json::from_value(entries[0]["arguments"].clone()).unwrap();
    assert!(words.join(" ").contains(" -DA -x hip -DB "), "{words:?}");
}
