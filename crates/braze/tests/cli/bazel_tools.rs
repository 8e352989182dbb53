//! The rules that come with Bazel and that the conformance cases cannot hold, as theirs need other rule sets.

use insta::assert_snapshot;

use crate::harness::Workspace;

#[test]
fn pkg_tar_and_sha256_make_their_files() {
    let workspace = Workspace::new(
        r#"
        -- lib/a.txt --
        alpha
        -- lib/bin/run --
        #!/bin/sh
        -- lib/defs.bzl --
        load("@bazel_tools//tools/build_defs/hash:hash.bzl", "sha256", "tools")
        digest = rule(
            lambda ctx: DefaultInfo(files = depset([sha256(ctx, ctx.file.src)])),
            attrs = tools | {"src": attr.label(allow_single_file = True)},
        )
        -- lib/BUILD --
        load("@bazel_tools//tools/build_defs/pkg:pkg.bzl", "pkg_tar")
        load(":defs.bzl", "digest")
        pkg_tar(name = "packed", srcs = ["a.txt", "bin/run"], package_dir = "/opt")
        digest(name = "digest", src = "a.txt")
        "#,
    );
    workspace.braze("build //lib:all").ok();
    let expected = workspace.run(workspace.program("sha256sum").arg("lib/a.txt")).ok().stdout;
    assert_eq!(workspace.read("bazel-bin/lib/a.txt.sha256"), expected[..64]);
    let listing = workspace.run(workspace.program("tar").args(["--utc", "-tvf", "bazel-bin/lib/packed.tar"])).ok();
    assert_snapshot!(listing.stdout, @r"
    drwxr-xr-x 0/0               0 1970-01-01 00:00 ./
    drwxr-xr-x 0/0               0 1970-01-01 00:00 ./opt/
    -rw-r--r-- 0/0               6 1970-01-01 00:00 ./opt/a.txt
    drwxr-xr-x 0/0               0 1970-01-01 00:00 ./opt/bin/
    -rwxr-xr-x 0/0              10 1970-01-01 00:00 ./opt/bin/run
    ");
}

#[test]
fn a_wildcard_extracts_documentation_and_skips_the_pages_of_stardoc() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        module(name = "stardoc")
        -- stardoc/private/BUILD --
        -- stardoc/private/stardoc.bzl --
        fail("this file needs Java")
        -- defs.bzl --
        """What it is for."""
        -- BUILD --
        load("//stardoc/private:stardoc.bzl", "stardoc_markdown_renderer")
        starlark_doc_extract(name = "extracted", src = "defs.bzl")
        stardoc_markdown_renderer(name = "page", src = ":extracted.binaryproto", renderer = "@absent//:renderer", out = "page.md")
        genrule(name = "site", srcs = ["page.md"], outs = ["site.txt"], cmd = "false")
        "#,
    );
    workspace.braze("build //...").ok();
    assert!(workspace.read("bazel-bin/extracted.binaryproto").contains("What it is for."));
    let run = workspace.braze("build :page");
    assert!(run.code == 1 && run.stderr.contains("stardoc_needs_a_java_compiler"), "{run}");

    std::fs::write(workspace.path("defs.bzl"), "'Its new purpose.'").unwrap();
    workspace.braze("build //...").ok();
    assert!(workspace.read("bazel-bin/extracted.binaryproto").contains("Its new purpose."));
}

#[test]
fn a_rule_test_is_a_shell_test_of_a_private_script_in_every_dialect() {
    for version in ["7.7.1", "9.0.0"] {
        let workspace = Workspace::new(
            r#"
            -- BUILD --
            load("@bazel_tools//tools/build_rules:test_rules.bzl", "file_test", "rule_test")
            genrule(name = "x", outs = ["x.out"], cmd = "echo x >$@")
            rule_test(name = "makes", rule = ":x", generates = ["x.out"], tags = ["t"], size = "small")
            file_test(name = "holds", file = ":x", content = "x\n", visibility = ["//visibility:public"])
            "#,
        );
        workspace.write(".bazelversion", version);
        workspace.braze("test :makes :holds").ok();
        let found = workspace.braze("query 'attr(tags, t, :all) + attr(visibility, public, :all)'").ok();
        assert_eq!(found.stdout, "//:holds\n//:makes\n//:makes_impl\n");
    }
}

#[test]
fn a_python_zip_holds_generated_directories_and_the_repository_mapping() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        module(name = "mine")
        -- tree.bzl --
        def _tree(ctx):
            tree = ctx.actions.declare_directory(ctx.label.name)
            ctx.actions.run_shell(outputs = [tree], command = "mkdir -p $1/in; echo deep >$1/in/word", arguments = [tree.path])
            return DefaultInfo(files = depset([tree]))
        tree = rule(_tree)
        -- BUILD --
        load(":tree.bzl", "tree")
        tree(name = "tree")
        py_binary(name = "app", srcs = ["app.py"], data = [":tree"], deps = ["@bazel_tools//tools/python/runfiles"])
        -- app.py --
        from bazel_tools.tools.python.runfiles import runfiles
        print(open(runfiles.Create().Rlocation("mine/tree/in/word")).read(), end="")
        "#,
    );
    workspace.braze("build :app --output_groups=python_zip_file").ok();
    assert_eq!(workspace.run(workspace.program("python3").arg("bazel-bin/app.zip")).ok().stdout, "deep\n");
}

#[test]
fn a_python_launcher_is_made_from_the_template_of_its_runtime() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        load("@bazel_tools//tools/python:toolchain.bzl", "py_runtime_pair")
        py_runtime(name = "runtime", interpreter_path = "/usr/bin/python3", bootstrap_template = "start.tpl")
        py_runtime_pair(name = "pair", py3_runtime = ":runtime")
        toolchain(name = "own", toolchain = ":pair", toolchain_type = "@bazel_tools//tools/python:toolchain_type")
        py_binary(name = "app", srcs = ["app.py"])
        -- start.tpl --
        %shebang%
        print("%python_binary% %main%")
        -- app.py --
        "#,
    );
    assert_eq!(workspace.braze("run :app --extra_toolchains=//:own").ok().stdout, "/usr/bin/python3 _main/app.py\n");
}

#[test]
fn the_branch_of_a_git_repository_may_be_any_reference() {
    let workspace = Workspace::new(
        r#"
        -- ../upstream/BUILD --
        filegroup(name = "files")
        "#,
    );
    let script = "cd ../upstream; git init -q; git add .; git -c user.name=t -c user.email=t@localhost commit -qm one
        git tag v1; git update-ref refs/pull/1/head HEAD";
    workspace.run(workspace.program("sh").args(["-ec", script])).ok();
    let rule = "use_repo_rule('@bazel_tools//tools/build_defs/repo:git.bzl', 'git_repository')";
    let remote = workspace.path("../upstream");
    for branch in ["v1", "refs/pull/1/head"] {
        let module = format!("git = {rule}\ngit(name = 'lib', remote = {remote:?}, branch = '{branch}')\n");
        workspace.write("MODULE.bazel", module);
        workspace.braze("build @lib//:files").ok();
    }
}

#[test]
fn bash_finds_a_name_with_a_space_in_a_manifest() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        sh_binary(name = "find", srcs = ["find.sh"], deps = ["@bazel_tools//tools/bash/runfiles"])
        -- find.sh --
        #!/bin/bash
        source "$0.runfiles/bazel_tools/tools/bash/runfiles/runfiles.bash"
        cat "$(rlocation "_main/a b.txt")"
        -- a b.txt --
        spaced
        "#,
    );
    workspace.write("manifest", " _main/a\\sb.txt a b.txt\n");
    workspace.braze("build :find").ok();
    let mut find = workspace.program(workspace.path("bazel-bin/find"));
    assert_eq!(workspace.run(find.env("RUNFILES_MANIFEST_FILE", "manifest")).ok().stdout, "spaced\n");
}
