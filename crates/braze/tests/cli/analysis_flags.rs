//! Flags that change what loading and analysis give. The expected values are Bazel 7.7's.

use insta::assert_snapshot;

use crate::harness::Workspace;

const PROJECT: &str = r#"
    -- rules.bzl --
    def _echo(ctx):
        out = ctx.actions.declare_file(ctx.label.name + ".txt")
        words = ctx.actions.args().add("twenty_letters_in_it").use_param_file("@%s")
        ctx.actions.run_shell(outputs = [out], command = "echo $1 > " + out.path, arguments = [words], mnemonic = "Echo")
        return DefaultInfo(files = depset([out]))
    echo = rule(_echo)

    def _visit(target, ctx):
        print("visited", target.label.name)
        return []
    visit = aspect(_visit)
    -- BUILD --
    load(":rules.bzl", "echo")
    echo(name = "echo", tags = ["no-cache"])
    genrule(name = "touch", outs = ["touched"], cmd = "touch $@", tags = ["no-cache"])
    [sh_test(name = name, srcs = ["test.sh"]) for name in ("one", "two")]
    test_suite(name = "suite", tests = ["one", "two"])
    sh_binary(name = "wrapper", srcs = ["wrapper.sh"])
    -- test.sh --
    #!/bin/sh
    -- wrapper.sh --
    #!/bin/sh
    exec "$@"
"#;

#[test]
fn tags_reach_the_actions_of_starlark_rules_only_when_they_propagate() {
    let workspace = Workspace::new(PROJECT);
    let is_tagged = |line: &str| workspace.braze(&format!("aquery {line}")).ok().stdout.contains("no-cache");
    assert!(is_tagged("//:echo"));
    assert!(!is_tagged("--noincompatible_allow_tags_propagation //:echo"));
    assert!(is_tagged("--noincompatible_allow_tags_propagation //:touch"));
}

#[test]
fn a_suite_that_is_not_expanded_gets_the_aspects() {
    let workspace = Workspace::new(PROJECT);
    let visited = |command: &str| {
        let stderr =
            workspace.braze(&format!("{command} --aspects=//:rules.bzl%visit -- //:suite -//:two")).ok().stderr;
        stderr.lines().filter_map(|line| Some(line.split_once("visited ")?.1)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(visited("build"), "one");
    assert_eq!(visited("build --noexpand_test_suites"), "suite");
    assert_eq!(visited("test --noexpand_test_suites"), "one");
}

#[test]
fn a_params_file_is_used_past_the_chosen_length() {
    let workspace = Workspace::new(PROJECT);
    let echoed = |flags: &str| {
        workspace.braze(&format!("build {flags} //:echo")).ok();
        workspace.read("bazel-bin/echo.txt")
    };
    assert_eq!(echoed(""), "twenty_letters_in_it\n");
    assert_eq!(echoed("--min_param_file_size=10"), "@bazel-out/k8-fastbuild/bin/echo.txt-0.params\n");
}

#[test]
fn the_wrapper_of_tests_can_be_built_as_a_tool() {
    let workspace = Workspace::new(PROJECT);
    workspace.braze("test --run_under=//:wrapper --incompatible_bazel_test_exec_run_under //:one").ok();
    assert!(!workspace.path("bazel-bin/wrapper").exists());
    workspace.braze("test --run_under=//:wrapper //:one").ok();
    assert!(workspace.path("bazel-bin/wrapper").exists());
}

#[test]
fn a_misspelt_test_size_is_an_error() {
    assert_snapshot!(Workspace::new(PROJECT).braze("test --test_size_filters=small,-lage //:all"), @r#"
    exit 2
    -- stderr --
    ERROR: While parsing option --test_size_filters=small,-lage: '-lage' is not valid
    hint: write one of small, medium, large, enormous, -small, -medium, -large, -enormous
    "#);
}

#[test]
fn a_zipped_python_program_runs_alone() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        py_binary(name = "main", srcs = ["main.py", "greeting.py"])
        -- main.py --
        import greeting
        -- greeting.py --
        print("hello")
        "#,
    );
    workspace.braze("build --build_python_zip //:main").ok();
    std::fs::copy(workspace.path("bazel-bin/main"), workspace.path("../alone")).unwrap();
    assert_eq!(workspace.run(workspace.program("env").arg("../alone")).ok().stdout, "hello\n");
}

#[test]
fn toolchain_resolution_explains_itself() {
    let workspace = Workspace::new(
        r#"
        -- rules.bzl --
        tool = rule(lambda ctx: platform_common.ToolchainInfo())
        user = rule(lambda ctx: [], toolchains = ["//:type"])
        -- BUILD --
        load(":rules.bzl", "tool", "user")
        toolchain_type(name = "type")
        [tool(name = name) for name in ("for_windows", "for_all")]
        toolchain(name = "a", toolchain = "for_windows", toolchain_type = "type", target_compatible_with = ["@platforms//os:windows"])
        toolchain(name = "b", toolchain = "for_all", toolchain_type = "type")
        platform(name = "here")
        user(name = "user")
        "#,
    );
    let flags = "--extra_toolchains=//:all --host_platform=//:here --toolchain_resolution_debug=:type";
    let stderr = workspace.braze(&format!("build {flags} //:user")).ok().stderr;
    assert_snapshot!(stderr.lines().filter(|line| line.contains("Resolution")).collect::<Vec<_>>().join("\n"), @r#"
    INFO: ToolchainResolution: //:type: rejected //:for_windows: the platform //:here lacks @platforms//os:windows
    INFO: ToolchainResolution: //:type: selected //:for_all to run on //:here
    "#);
}

#[test]
fn a_stored_plan_depends_on_just_the_test_flags_that_rules_read() {
    let workspace = Workspace::new(
        r#"
        -- rules.bzl --
        def _note(ctx):
            out = ctx.actions.declare_file("note.txt")
            ctx.actions.write(out, ctx.attr.mode + " " + ctx.configuration.test_env.get("X", "unset"))
            return DefaultInfo(files = depset([out]))
        note = rule(_note, attrs = {"mode": attr.string()})
        -- BUILD --
        load(":rules.bzl", "note")
        config_setting(name = "fast", values = {"test_arg": "fast"})
        note(name = "note", mode = select({":fast": "fast", "//conditions:default": "slow"}))
        "#,
    );
    let build = |flags: &str| {
        let is_reused = workspace.braze(&format!("build {flags} //:note")).ok().stderr.contains("(0 packages loaded");
        (workspace.read("bazel-bin/note.txt"), is_reused)
    };
    assert_eq!(build(""), ("slow unset".to_owned(), false));
    assert_eq!(build("--test_filter=other"), ("slow unset".to_owned(), true));
    assert_eq!(build("--test_env=X=1"), ("slow 1".to_owned(), false));
    assert_eq!(build("--test_env=X=1 --test_arg=fast"), ("fast 1".to_owned(), false));
    assert_eq!(build("--test_env=X=1 --test_arg=fast"), ("fast 1".to_owned(), true));
}

#[test]
fn a_transition_that_sets_a_flag_of_execution_earns_a_warning() {
    let workspace = Workspace::new(
        r#"
        -- rules.bzl --
        FLAG = "//command_line_option:test_arg"
        with_argument = rule(lambda ctx: [], cfg = transition(implementation = lambda settings, attr: {FLAG: ["-v"]}, inputs = [], outputs = [FLAG]))
        -- BUILD --
        load(":rules.bzl", "with_argument")
        with_argument(name = "a")
        "#,
    );
    let stderr = workspace.braze("build //:a").ok().stderr;
    assert!(stderr.contains("WARNING: ignoring --test_arg=-v of a transition or a platform"), "{stderr}");
}

#[test]
fn aspects_of_the_command_line_may_return_the_same_group_and_provider() {
    let workspace = Workspace::new(
        r#"
        -- lint.bzl --
        LintInfo = provider()
        def _lint(tool):
            def implementation(target, ctx):
                report = ctx.actions.declare_file(ctx.label.name + "." + tool)
                ctx.actions.write(report, tool)
                return [LintInfo(), OutputGroupInfo(report = [report])]
            return implementation
        style = aspect(_lint("style"))
        types = aspect(_lint("types"))
        -- BUILD --
        filegroup(name = "t")
        "#,
    );
    workspace.braze("build //:t --aspects=//:lint.bzl%style,//:lint.bzl%types --output_groups=report").ok();
    assert_eq!(workspace.read("bazel-bin/t.style"), "style");
    assert_eq!(workspace.read("bazel-bin/t.types"), "types");
}
