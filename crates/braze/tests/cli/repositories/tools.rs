//! The programs and libraries of `@bazel_tools`.

use insta::assert_snapshot;

use crate::harness::Workspace;

#[test]
fn a_script_finds_runfiles_by_the_names_that_its_module_uses() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        module(name = "demo")
        bazel_dep(name = "data", repo_name = "dep")
        local_path_override(module_name = "data", path = "../data")
        -- ../data/MODULE.bazel --
        module(name = "data")
        -- ../data/BUILD --
        exports_files(["theirs"])
        -- ../data/theirs --
        theirs
        -- ours --
        ours
        -- BUILD --
        sh_binary(name = "app", srcs = ["app.sh"], data = ["ours", "@dep//:theirs"], deps = ["@bazel_tools//tools/bash/runfiles"])
        -- app.sh --
        #!/bin/bash
        set -euo pipefail
        source "$0.runfiles/bazel_tools/tools/bash/runfiles/runfiles.bash"
        cat "$(rlocation demo/ours)" "$(rlocation dep/theirs)"
        RUNFILES_DIR= RUNFILES_MANIFEST_FILE="$0.runfiles_manifest"
        cat "$(rlocation dep/theirs)"
        echo "[$(rlocation dep/absent)]"
        "#,
    );
    assert_eq!(workspace.braze("run //:app").ok().stdout, "ours\ntheirs\ntheirs\n[]\n");
}

#[test]
fn zipper_makes_lists_and_unpacks() {
    let workspace = Workspace::new(
        r#"
        -- tool --
        #!/bin/sh
        -- BUILD --
        genrule(
            name = "out",
            srcs = ["tool"],
            outs = ["out.txt"],
            tools = ["@bazel_tools//tools/zip:zipper"],
            cmd = "z=$(location @bazel_tools//tools/zip:zipper); $$z cC a.zip bin/run=$< empty=; ($$z xv a.zip -d x; cat x/bin/run) > $@",
        )
        "#,
    );
    assert_snapshot!(workspace.out(""), @"
    f 755 bin/run
    f 666 empty
    #!/bin/sh
    ");
}

#[test]
fn a_zipped_python_program_runs_away_from_its_runfiles() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        py_binary(name = "app", srcs = ["app.py", "lib/word.py"], data = ["lib/word.txt"])
        -- app.py --
        import sys
        from lib import word
        print(word.WORD, sys.argv[1])
        sys.exit(3)
        -- lib/word.py --
        WORD = open(__file__.replace(".py", ".txt")).read().strip()
        -- lib/word.txt --
        zipped
        "#,
    );
    workspace.braze("build //:app --output_groups=python_zip_file").ok();
    std::fs::copy(workspace.path("bazel-bin/app.zip"), workspace.path("../moved.zip")).unwrap();
    workspace.braze("clean").ok();
    let run = workspace.run(workspace.program("python3").args(["../moved.zip", "up"]));
    assert_eq!((run.code, run.stdout.as_str()), (3, "zipped up\n"), "{run}");
}
