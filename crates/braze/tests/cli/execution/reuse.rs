//! Work that is not done twice: earlier results, headers that nothing reads, and the sources of a generated directory.

use insta::assert_snapshot;

use super::commands_run;
use crate::harness::Workspace;

const PROGRAM: &str = r#"
    -- BUILD --
    cc_binary(name = "main", srcs = ["main.c"] + glob(["**/*.h", "**/*.gch"]), copts = ["-Ifirst", "-Isecond"])
    -- second/value.h --
    #define VALUE 1
    -- main.c --
    #include <stdio.h>
    #include "value.h"
    #if __has_include("optional.h")
    #define MORE 10
    #else
    #define MORE 0
    #endif
    int main() { printf("%d\n", VALUE + MORE + EXTRA); }
    -- .bazelrc --
    build --copt=-DEXTRA=0
    "#;

/// What the program prints, and how many commands that took.
fn run(workspace: &Workspace, flags: &str) -> (String, usize) {
    let run = workspace.braze(&format!("run {flags} :main")).ok();
    (run.stdout.trim().to_owned(), commands_run(&run))
}

#[test]
fn going_back_to_earlier_flags_or_sources_runs_nothing() {
    let workspace = Workspace::new(PROGRAM);
    let other_flags = "--copt=-UEXTRA --copt=-DEXTRA=100";
    assert_eq!(run(&workspace, ""), ("1".into(), 2));
    assert_eq!(run(&workspace, other_flags), ("101".into(), 2));
    assert_eq!(run(&workspace, ""), ("1".into(), 0));
    workspace.write("second/value.h", "#define VALUE 2");
    assert_eq!(run(&workspace, other_flags), ("102".into(), 2));
    workspace.write("second/value.h", "#error broken");
    assert_eq!(workspace.braze("build :main").code, 1);
    workspace.write("second/value.h", "#define VALUE 1\n");
    assert_eq!(run(&workspace, other_flags), ("101".into(), 0));
    assert!(workspace.braze("build :main").ok().stderr.contains("2 earlier result"));
    assert_eq!(run(&workspace, ""), ("1".into(), 0));
}

#[test]
fn a_damaged_earlier_result_is_made_again() {
    let workspace = Workspace::new(PROGRAM);
    run(&workspace, "");
    run(&workspace, "--copt=-O2");
    for entry in walkdir::WalkDir::new(workspace.path("../base/state/earlier-1")).into_iter().flatten() {
        if entry.file_name() == "0" {
            std::fs::remove_file(entry.path()).unwrap();
            std::fs::write(entry.path(), "damaged").unwrap();
        }
    }
    assert_eq!(run(&workspace, ""), ("1".into(), 2));
}

#[test]
fn the_oldest_results_give_way_to_the_limit() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "big", outs = ["big.txt"], cmd = "(echo $(N); head -c 200000 /dev/zero) >$@")
        "#,
    );
    let build =
        |n: u32| commands_run(&workspace.braze(&format!("build --earlier_results_size=1M --define=N={n} :big")).ok());
    for n in 0..10 {
        assert_eq!(build(n), 1);
    }
    let files = walkdir::WalkDir::new(workspace.path("../base/state/earlier-1")).into_iter().flatten();
    assert!(files.map(|file| file.metadata().unwrap().len()).sum::<u64>() < 1 << 20);
    assert_eq!([build(8), build(0)], [0, 1]);
}

#[test]
fn a_new_header_reruns_only_compiles_that_would_find_it() {
    let workspace = Workspace::new(PROGRAM);
    run(&workspace, "");
    workspace.write("first/unused.h", "#error never read");
    assert_eq!(run(&workspace, ""), ("1".into(), 0));
    workspace.write("first/value.h", "#define VALUE 2");
    assert_eq!(run(&workspace, ""), ("2".into(), 2));
    workspace.write("second/optional.h", "");
    assert_eq!(run(&workspace, ""), ("12".into(), 2));
    std::fs::remove_file(workspace.path("first/unused.h")).unwrap();
    assert_eq!(run(&workspace, ""), ("12".into(), 0));

    workspace.write(
        "first/value.h",
        "#define NAME \"any.h\"\n#if __has_include(NAME)\n#define VALUE 4\n#else\n#define VALUE 3\n#endif",
    );
    assert_eq!(run(&workspace, "").0, "13");
    workspace.write("first/any.h", "");
    assert_eq!(run(&workspace, "").0, "14");
}

#[test]
fn each_source_of_a_generated_directory_is_an_action() {
    let workspace = Workspace::new(
        r#"
        -- tree.bzl --
        def _tree(ctx):
            out = ctx.actions.declare_directory("sources.cc")
            ctx.actions.run_shell(inputs = ctx.files.srcs, outputs = [out], command = "cp -rL parts/. " + out.path)
            return DefaultInfo(files = depset([out]))
        tree = rule(_tree, attrs = {"srcs": attr.label_list(allow_files = True)})
        -- BUILD --
        load(":tree.bzl", "tree")
        tree(name = "tree", srcs = glob(["parts/**"]))
        cc_binary(name = "main", srcs = [":tree"])
        -- parts/main.c --
        #include <stdio.h>
        int one(void);
        __attribute__((weak)) int two(void) { return 0; }
        int main() { printf("%d\n", one() + two()); }
        -- parts/one.h --
        #define ONE 1
        -- parts/one.c --
        #include "one.h"
        int one(void) { return ONE; }
        -- parts/below/two.c --
        int two(void) { return 20; }
        "#,
    );
    assert_eq!(run(&workspace, ""), ("21".into(), 5));
    assert_eq!(run(&workspace, ""), ("21".into(), 0));
    workspace.write("parts/one.h", "#define ONE 3");
    assert_eq!(run(&workspace, ""), ("23".into(), 3));
    std::fs::remove_file(workspace.path("parts/below/two.c")).unwrap();
    assert_eq!(run(&workspace, ""), ("3".into(), 2));
    workspace.write("parts/one.c", "broken");
    assert_eq!(workspace.braze("build :main").code, 1);
}

#[test]
fn a_changed_path_is_named_before_it_reruns_many_actions() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        [genrule(name = "g%d" % n, outs = ["%d.txt" % n], cmd = ": >$@") for n in range(100)]
        "#,
    );
    workspace.braze("build :all").ok();
    let with_other_path = |line: &str| workspace.run(workspace.command(line).env("PATH", "/usr/bin:/bin")).ok();
    assert_eq!(commands_run(&with_other_path("build :all --action_env=PATH=/usr/local/bin:/usr/bin:/bin")), 0);
    let run = with_other_path("build :all");
    let warning: Vec<&str> = run.stderr.lines().skip_while(|line| !line.starts_with("WARNING")).take(2).collect();
    assert_snapshot!(warning.join("\n"), @r"
    WARNING: PATH has changed since the last build, so 100 actions are out of date
    hint: to keep their results, stop now and set PATH as it was, or add --action_env=PATH=/usr/local/bin:/usr/bin:/bin
    ");
    assert!(!with_other_path("build :all").stderr.contains("WARNING"));
}
