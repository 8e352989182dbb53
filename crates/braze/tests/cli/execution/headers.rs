use super::{assert_has, commands_run, with_shared_folder};
use crate::harness::Workspace;

const LIBRARY: &str = r#"
    -- BUILD --
    cc_binary(name = "app", srcs = ["app.c", "late/used one.h", "unused.h"], copts = ["-Iearly", "-Ilate"])
    -- app.c --
    #include "used one.h"
    int main(void) { return VALUE; }
    -- late/used one.h --
    #define VALUE 11
    -- unused.h --
"#;

#[test]
fn only_a_header_that_was_read_reruns_a_compile() {
    let workspace = Workspace::new(LIBRARY);
    assert_eq!(workspace.braze("run :app").code, 11);
    workspace.write("unused.h", "#error");
    assert_eq!(commands_run(&workspace.braze("build :app").ok()), 0);
    workspace.write("late/used one.h", "#define VALUE 12");
    assert_eq!(workspace.braze("run :app").code, 12);
}

#[test]
fn an_undeclared_header_is_not_seen_in_a_sandbox_and_is_an_error_outside() {
    let workspace = Workspace::new(LIBRARY);
    workspace.write("early/used one.h", "#define VALUE 12");
    assert_eq!(workspace.braze("run :app").code, 11);
    workspace.write("early/stray.h", "");
    workspace.write("app.c", "#include \"stray.h\"\nint main(void) { return 0; }");
    let run = workspace.braze("build :app");
    assert_eq!(run.code, 1);
    assert_has(&run.stderr, "stray.h: No such file or directory");
    let run = workspace.braze("build :app --spawn_strategy=local");
    assert_eq!(run.code, 1);
    assert_has(&run.stderr, "undeclared inclusion(s) in rule '//:app':");
    assert_has(&run.stderr, "included by 'app.c':\n  'early/stray.h'\nhint: add each file");
}

#[test]
fn outside_a_sandbox_a_source_in_a_folder_of_includes_needs_no_declaration() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_binary(name = "app", srcs = ["app.c"], deps = ["//schema"])
        -- app.c --
        #include "schema/generated.h"
        int main(void) { return VALUE; }
        -- schema/BUILD --
        genrule(name = "generate", outs = ["generated.h"], cmd = "echo '#define VALUE 1' > $@")
        cc_library(name = "schema", hdrs = [":generate"], includes = ["."], visibility = ["//visibility:public"])
        -- schema/generated.h --
        #define VALUE 2
        "#,
    );
    let run = "run :app --spawn_strategy=standalone --disk_cache=../cache";
    assert_eq!(workspace.braze(run).code, 2);
    workspace.write("schema/generated.h", "#define VALUE 3");
    assert_eq!(workspace.braze(run).code, 3);
    workspace.braze("clean").ok();
    assert_eq!(workspace.braze("run :app --disk_cache=../cache").code, 1);
}

#[test]
fn what_the_assembler_embeds_must_be_declared_and_reruns_the_compile() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_binary(name = "undeclared", srcs = ["main.c", "data.S"])
        cc_binary(name = "app", srcs = ["main.c", "data.S", "number.inc"])
        -- main.c --
        extern char number;
        int main(void) { return number - '0'; }
        -- data.S --
        .data
        .globl number
        number: .incbin "number.inc"
        -- number.inc --
        3
        "#,
    );
    assert_eq!(workspace.braze("build :undeclared").code, 1);
    assert_eq!(workspace.braze("run :app").code, 3);
    workspace.write("number.inc", "4");
    assert_eq!(workspace.braze("run :app").code, 4);
}

#[test]
fn under_layering_check_a_source_is_compiled_once_with_any_strategy() {
    let workspace = with_shared_folder(
        r#"
        -- BUILD --
        cc_library(name = "low", srcs = ["low.cc"], hdrs = ["low.h"])
        cc_library(name = "mid", hdrs = ["mid.h"], deps = [":low"])
        cc_library(name = "top", srcs = ["top.cc"], deps = [":mid"])
        -- low.cc --
        -- low.h --
        -- mid.h --
        -- top.cc --
        #include "mid.h"
        -- ../clang --
        #!/bin/sh
        case "$*" in *" top.cc "*) echo compiled >> @SHARED@/log ;; esac
        exec clang "$@"
        "#,
    );
    let flags = format!("--features=layering_check --repo_env=CC={}", workspace.path("../clang").display());
    workspace.braze(&format!("build :low {flags}")).ok();
    for strategy in ["sandboxed", "local"] {
        workspace.write("../shared/log", "");
        workspace.braze(&format!("build :top {flags} --nouse_action_cache --spawn_strategy={strategy}")).ok();
        assert_eq!(workspace.read("../shared/log"), "compiled\n");
    }
}
