//! `coverage`, with real compilers and their own tools.

use insta::assert_snapshot;

use super::{assert_has, commands_run};
use crate::harness::Workspace;

const PROJECT: &str = r#"
    -- lib/BUILD --
    cc_library(name = "a", srcs = ["a.c"], hdrs = ["include/a.h"], strip_include_prefix = "include", deps = ["//other"])
    cc_test(name = "once", srcs = ["test.c"], deps = [":a"])
    cc_test(name = "thrice", srcs = ["test.c"], args = ["x", "y"], deps = [":a"], linkstatic = True)
    -- lib/include/a.h --
    static inline int next(int x) { return x + 1; }
    int step(int);
    -- lib/a.c --
    #include "a.h"
    int other(void);
    int step(int x) {
      if (x > 0)
        return next(x);
      return other();
    }
    int unused(void) { return 1; }
    -- lib/test.c --
    #include "a.h"
    int main(int count, char **words) { for (int i = 0; i < count; i++) step(i); return 0; }
    -- other/BUILD --
    cc_library(name = "other", srcs = ["other.c"], visibility = ["//visibility:public"])
    -- other/other.c --
    int other(void) { return 0; }
"#;
const COMBINED: &str = "bazel-out/_coverage/_coverage_report.dat";

/// Each source with the counts of some lines, which all compilers agree on.
fn counts(report: &str, lines: &[u32]) -> String {
    let mut text = String::new();
    for record in report.lines() {
        if let Some(source) = record.strip_prefix("SF:") {
            text += &format!("\n{source}");
        } else if let Some((line, count)) = record.strip_prefix("DA:").and_then(|rest| rest.split_once(','))
            && lines.contains(&line.parse().unwrap())
        {
            text += &format!(" {line}:{count}");
        }
    }
    text.trim().to_owned()
}

fn check_c(flags: &str) -> Workspace {
    let workspace = Workspace::new(PROJECT);
    let run = workspace.braze(&format!("coverage //lib:all --combined_report=lcov {flags}")).ok();
    assert_has(&run.stderr, "INFO: Using default value for --instrumentation_filter: \"^//lib[/:]\".");
    assert_has(&run.stdout, "/testlogs/lib/once/coverage.dat\n");
    let counts = |path| counts(&workspace.read(path), &[1, 4, 5, 6, 8]);
    assert_eq!(counts("bazel-testlogs/lib/thrice/coverage.dat"), "lib/a.c 4:3 5:2 6:1 8:0\nlib/include/a.h 1:2");
    assert_eq!(counts(COMBINED), "lib/a.c 4:4 5:2 6:2 8:0\nlib/include/a.h 1:2");
    let page = workspace.run(workspace.program("genhtml").args(["--branch-coverage", "-o", "../html", COMBINED])).ok();
    assert_has(&page.stdout, "Processing file lib/include/a.h");
    workspace
}

#[test]
fn gcc_counts_what_the_filter_takes_and_a_plain_test_leaves_none() {
    let workspace = check_c("");
    let before = workspace.read(COMBINED);
    assert_eq!(commands_run(&workspace.braze("coverage //lib:all --combined_report=lcov").ok()), 0);
    assert_eq!(workspace.read(COMBINED), before);

    workspace.braze("coverage //lib:once --instrumentation_filter=//other,:once --instrument_test_targets").ok();
    assert_snapshot!(counts(&workspace.read("bazel-testlogs/lib/once/coverage.dat"), &[1]), @r"
    lib/test.c
    other/other.c 1:1
    ");
    assert!(!workspace.path(COMBINED).exists());
    workspace.braze("test //lib:once").ok();
    assert!(!workspace.path("bazel-testlogs/lib/once/coverage.dat").exists());
}

#[test]
fn clang_counts_the_same_in_gcovs_format() {
    check_c("--repo_env=CC=clang");
}

#[test]
fn clang_counts_the_same_in_its_own_format() {
    check_c("--repo_env=CC=clang --repo_env=BAZEL_USE_LLVM_NATIVE_COVERAGE=1");
}

#[test]
fn another_compilers_gcov_is_an_error_and_not_an_empty_report() {
    let run = Workspace::new(PROJECT).braze("coverage //lib:once --repo_env=CC=clang --repo_env=GCOV=gcov");
    assert_eq!(run.code, 1, "{run}");
    assert_has(&run.stderr, "hint: the tool must be of the compiler's own version");
}

#[test]
fn python_and_a_rule_of_ones_own_report_too_even_from_a_cache() {
    let project = r##"
        -- rules.bzl --
        def _own(ctx):
            script = "#!/bin/sh\nfor f in $(cat $COVERAGE_MANIFEST) not.x; do printf 'SF:%s\\nDA:1,7\\nend_of_record\\n' $f; done > $COVERAGE_DIR/own.dat"
            ctx.actions.write(ctx.outputs.executable, script if ctx.coverage_instrumented() else "", is_executable = True)
            return [coverage_common.instrumented_files_info(ctx, source_attributes = ["srcs"], extensions = ["x"])]
        own_test = rule(_own, test = True, attrs = {"srcs": attr.label_list(allow_files = True)})
        -- BUILD --
        load(":rules.bzl", "own_test")
        own_test(name = "own", srcs = ["a.x", "a.y"])
        py_library(name = "lib", srcs = ["lib.py"])
        py_test(name = "py", srcs = ["py.py"], deps = [":lib"])
        -- a.x --
        -- a.y --
        -- lib.py --
        def sign(x):
            if x < 0:
                return -1
            return 1
        -- py.py --
        import lib
        assert lib.sign(2) == 1
    "##;
    let cache = tempfile::tempdir().unwrap();
    for is_cached in [false, true] {
        let workspace = Workspace::new(project);
        let flags = format!("--combined_report=lcov --instrument_test_targets --disk_cache={}", cache.path().display());
        let run = workspace.braze(&format!("coverage //:all {flags}")).ok();
        assert_eq!(run.stdout.contains("(cached)"), is_cached, "{run}");
        assert_eq!(counts(&workspace.read(COMBINED), &[1, 3, 4]), "a.x 1:7\nlib.py 1:1 3:0 4:1\npy.py 1:1");
    }
}

#[test]
fn a_library_that_no_test_uses_has_a_baseline_and_is_in_the_report() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        py_library(name = "untested", srcs = ["untested.py"])
        sh_test(name = "t", srcs = ["t.sh"])
        -- untested.py --
        -- t.sh --
        #!/bin/sh
        "#,
    );
    let baseline = "bazel-testlogs/untested/baseline_coverage.dat";
    workspace.braze("coverage //:all --combined_report=lcov").ok();
    assert_eq!(workspace.read(baseline), "SF:untested.py\nend_of_record\n");
    assert_eq!(counts(&workspace.read(COMBINED), &[]), "untested.py");
    workspace.braze("coverage //:all --instrumentation_filter=-untested").ok();
    assert!(!workspace.path(baseline).exists());
}
