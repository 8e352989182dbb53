//! `--disk_cache`.

use std::fs;

use super::{PROJECT, build_and_check, files_below, out, runners};
use crate::harness::Workspace;

fn flag(folder: &tempfile::TempDir) -> String {
    format!("--disk_cache={}", folder.path().display())
}

#[test]
fn a_second_checkout_gets_only_hits_and_the_same_outputs() {
    let cache = tempfile::tempdir().unwrap();
    assert_eq!(build_and_check(&Workspace::new(PROJECT), &flag(&cache)).0, "5 here");
    let second = Workspace::new(PROJECT);
    let (who, run) = build_and_check(&second, &flag(&cache));
    assert_eq!(who, "5 disk cache hit");
    assert!(run.stderr.contains("shouting") && run.to_string().contains("(cached) PASSED"), "{run}");
    assert!(second.read("bazel-testlogs/check/test.log").ends_with("-\nchecking\n"));
    assert_eq!(fs::read_link(second.path("bazel-bin/tree/link")).unwrap().to_str(), Some("sub/a"));
    assert!(second.path("bazel-bin/tree/empty").is_dir() && out(&second, "tree/nothing").is_empty());
    assert_eq!(build_and_check(&second, &flag(&cache)).0, "");
    assert_eq!(build_and_check(&second, &format!("{} --nocache_test_results", flag(&cache))).0, "1 here");
}

#[test]
fn a_damaged_or_evicted_entry_is_a_miss_and_is_made_good() {
    let (cache, workspace) = (tempfile::tempdir().unwrap(), Workspace::new(PROJECT));
    let rebuild = || {
        workspace.braze("clean").ok();
        build_and_check(&workspace, &flag(&cache)).0
    };
    rebuild();
    let mut random = fastrand::Rng::with_seed(1);
    for kind in ["cas", "ac"] {
        for (index, file) in files_below(&cache.path().join(kind)).into_iter().enumerate() {
            let mut bytes = fs::read(&file).unwrap();
            let at = random.usize(..bytes.len());
            match index % 4 {
                0 => bytes[at] ^= 1,
                1 => bytes.truncate(at),
                2 => bytes.push(b'\n'),
                _ => {
                    fs::remove_file(file).unwrap();
                    continue;
                }
            }
            fs::write(file, bytes).unwrap();
        }
        assert!(rebuild().contains("here"));
        assert_eq!(rebuild(), "5 disk cache hit");
    }
}

#[test]
fn builds_may_fill_and_shrink_one_cache_at_once() {
    let cache = tempfile::tempdir().unwrap();
    let flags = format!("{} --experimental_disk_cache_gc_max_size=1M", flag(&cache));
    std::thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(|| build_and_check(&Workspace::new(PROJECT), &flags))))
    });
    let sizes: Vec<u64> = files_below(cache.path()).iter().map(|file| file.metadata().unwrap().len()).collect();
    assert!(!sizes.is_empty() && sizes.iter().sum::<u64>() <= 1 << 20, "{sizes:?}");
}

#[test]
fn failures_tagged_actions_and_edited_sources_are_not_kept() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "fails", outs = ["a"], cmd = "touch $@; false")
        genrule(name = "tagged", outs = ["b"], cmd = "touch $@", tags = ["no-cache"])
        genrule(name = "racing", srcs = ["source"], outs = ["c"], cmd = "echo new > $<; cp $< $@")
        -- source --
        old
        "#,
    );
    assert_eq!(workspace.braze("build -k //:all --disk_cache=../cache --spawn_strategy=local").code, 1);
    assert_eq!(out(&workspace, "c"), "new\n");
    assert_eq!(files_below(&workspace.path("../cache")), [] as [std::path::PathBuf; 0]);
}

#[test]
fn another_compiler_or_system_header_never_gets_the_old_object() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_binary(name = "app", srcs = ["app.c"])
        -- app.c --
        #include <stdio.h>
        #include <site.h>
        int main(void) { printf("%d %d", COMPILER, SITE); }
        "#,
    );
    let include = workspace.path("../system/include");
    let install = |compiler: u8, header: u8| {
        let script = format!("#!/bin/sh\nexec gcc -DCOMPILER={compiler} -isystem {} \"$@\"\n", include.display());
        workspace.write("../system/bin/gcc", script);
        workspace.write("../system/include/site.h", format!("#define SITE {header}\n"));
        workspace.braze("clean").ok();
        let compiler = workspace.path("../system/bin/gcc");
        let run =
            workspace.braze(&format!("run //:app --disk_cache=../cache --repo_env=CC={}", compiler.display())).ok();
        format!("{}: {}", run.stdout, runners(&run))
    };
    let builds = [install(1, 1), install(1, 1), install(2, 1), install(2, 2)];
    assert_eq!(builds, ["1 1: 2 here", "1 1: 2 disk cache hit", "2 1: 2 here", "2 2: 2 here"]);
}

#[test]
fn a_cache_that_cannot_be_written_costs_one_warning() {
    let (who, run) = build_and_check(&Workspace::new(PROJECT), "--disk_cache=BUILD");
    assert_eq!((who.as_str(), run.stderr.matches("WARNING").count()), ("5 here", 1), "{run}");
}

#[test]
fn a_result_that_links_out_of_the_build_is_never_served_with_old_content() {
    let workspace = Workspace::new("");
    let fixture = r#"
        -- rules.bzl --
        def _tree(ctx):
            out = ctx.actions.declare_directory(ctx.label.name)
            ctx.actions.run_shell(outputs = [out], command = "ln -s @SDK@ $1/sdk", arguments = [out.path])
            return [DefaultInfo(files = depset([out]))]
        tree = rule(_tree)
        -- BUILD --
        load(":rules.bzl", "tree")
        tree(name = "tree")
        genrule(name = "outside", outs = ["outside.txt"], cmd = "ln -s @SDK@/version $@")
        genrule(name = "inside", srcs = ["BUILD"], outs = ["inside.txt"], cmd = "ln -s $$PWD/$< $@")
    "#;
    workspace.add(&fixture.replace("@SDK@", workspace.path("../sdk").to_str().unwrap()));
    for (version, expected) in [("1", "3 here"), ("2", "1 disk cache hit, 2 here")] {
        workspace.write("../sdk/version", version);
        workspace.braze("clean").ok();
        assert_eq!(runners(&workspace.braze("build :all --disk_cache=../cache").ok()), expected);
        assert_eq!([out(&workspace, "outside.txt"), out(&workspace, "tree/sdk/version")], [version; 2]);
    }
}

#[test]
fn default_exec_properties_join_a_targets_own_but_not_a_platforms() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "g", outs = ["o"], cmd = "touch $@", exec_properties = {"memory": "4G"})
        platform(name = "described", parents = ["@platforms//host"], exec_properties = {"image": "own"})
        -- MODULE.bazel --
        bazel_dep(name = "platforms", version = "0.0.10")
        "#,
    );
    let build = |flags: &str| {
        runners(
            &workspace
                .braze(&format!(
                    "build :g --earlier_results_size=0 --disk_cache=../cache --remote_default_exec_properties={flags}"
                ))
                .ok(),
        )
    };
    assert_eq!(["image=1", "image=2", "image=1"].map(build), ["1 here", "1 here", "1 disk cache hit"]);
    assert_eq!(["memory=1G", "memory=2G"].map(build), ["1 here", "1 disk cache hit"]);
    let on_platform = |image| build(&format!("image={image} --extra_execution_platforms=:described"));
    assert_eq!([1, 2].map(on_platform), ["1 here", "1 disk cache hit"]);
}

/// `released/cache` was written by braze 0.1.0 for `released/workspace`, whose keys hold nothing of the machine.
#[test]
fn entries_of_the_first_release_are_still_found() {
    let workspace = Workspace::new("");
    let released = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/remote/released");
    workspace.run(workspace.program("cp").args(["-r", &format!("{released}/."), ".."])).ok();
    let run = workspace.braze("build :all --cpu=k8 --disk_cache=../cache").ok();
    assert_eq!(runners(&run), "2 disk cache hit");
    assert!(run.stderr.contains("made by input\n"), "{run}");
    assert_eq!([out(&workspace, "input.txt"), out(&workspace, "on_path.tree/link")], ["text\n"; 2]);
}

#[test]
fn an_empty_folder_is_part_of_a_directory() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "make", srcs = ["wanted"], outs = ["made"], cmd = "mkdir -p $@/$$(cat $<)")
        genrule(name = "of_output", srcs = ["made"], outs = ["of_output.txt"], cmd = "ls $</ > $@")
        genrule(name = "of_source", srcs = ["folder"], outs = ["of_source.txt"], cmd = "ls $</ > $@")
        "#,
    );
    for (name, expected) in [("a", ["a\n", "a\n"]), ("b", ["b\n", "a\nb\n"])] {
        workspace.write("wanted", name);
        fs::create_dir_all(workspace.path("folder").join(name)).unwrap();
        workspace.braze("build :all --disk_cache=../cache").ok();
        assert_eq!([out(&workspace, "of_output.txt"), out(&workspace, "of_source.txt")], expected);
    }
}
