//! What editors, scripts and other tools ask of Bazel.

use insta::assert_snapshot;
use regex::Regex;
use serde_json::Value;

use crate::harness::{BRAZE, Workspace};
use crate::wire::Wire;

const PROJECT: &str = r#"
    -- rules.bzl --
    debug = transition(implementation = lambda settings, attr: {"//command_line_option:compilation_mode": "dbg"}, inputs = [], outputs = ["//command_line_option:compilation_mode"])
    flip = rule(lambda ctx: [], attrs = {"dep": attr.label(cfg = debug)}, fragments = ["cpp"])
    def _note(target, ctx):
        ctx.actions.write(ctx.actions.declare_file("note"), "")
    note = aspect(_note, attrs = {"p": attr.string(default = "u", values = ["u", "v"])})
    -- BUILD --
    load(":rules.bzl", "flip")
    flip(name = "flip", dep = select({":on": ":g", "//conditions:default": ":g"}))
    config_setting(name = "on", define_values = {"a": "on"})
    genrule(name = "g", srcs = ["in"], outs = ["g.txt"], cmd = "echo $${SITE:-unset} > $@")
    filegroup(name = "scripts", srcs = ["t.sh"])
    sh_test(name = "t", srcs = [":scripts"], shard_count = 2, tags = ["no-cache"])
    genrule(name = "never", outs = ["n"], cmd = "touch $@", target_compatible_with = ["@platforms//os:windows"])
    -- in --
    -- t.sh --
    #!/bin/sh
"#;

fn without_checksums(text: &str) -> String {
    Regex::new(r"\b[0-9a-f]{7}([0-9a-f]{57})?\b").unwrap().replace_all(text, "[HASH]").into_owned()
}

#[test]
fn info_answers_a_language_server() {
    let workspace = Workspace::new(PROJECT);
    let mut command =
        workspace.command("info starlark-semantics client-env --noenable_bzlmod --action_env=A --action_env=B=1");
    assert_snapshot!(workspace.run(command.env("A", "a b")).ok().stdout, @r"
    starlark-semantics: StarlarkSemantics{enable_bzlmod=false}
    client-env: build --action_env=A='a b'
    ");
    let language = workspace.command("info build-language").output().unwrap().stdout;
    let rules = Wire(&language).all(1);
    for (rule, attribute, kind) in [("genrule", "outs", 7), ("py_library", "imports", 5), ("cc_library", "hdrs", 6)] {
        let rule = rules.iter().find(|found| found.get(1).text() == rule).unwrap();
        assert_eq!(rule.all(2).iter().find(|found| found.get(1).text() == attribute).unwrap().number(2), kind);
    }
}

#[test]
fn flags_are_made_canonical_as_by_bazel() {
    let flags =
        "-c opt --copt=-a --nostamp --//a:b=1 -k --copt -b -c dbg --remote_download_minimal --config=ci --define a=b";
    assert_snapshot!(Workspace::new("").braze(&format!("canonicalize-flags -- {flags}")), @r"
    exit 0
    -- stdout --
    --copt=-a
    --stamp=0
    --keep_going=1
    --copt=-b
    --compilation_mode=dbg
    --remote_download_outputs=minimal
    --config=ci
    --define=a=b
    --//a:b=1
    ");
}

#[test]
fn dump_lists_the_actions_that_have_succeeded() {
    let workspace = Workspace::new(PROJECT);
    assert_eq!(workspace.braze("dump --action_cache").ok().stdout, "Action cache (0 records):\n\n");
    workspace.braze("build //:g").ok();
    assert_snapshot!(without_checksums(&workspace.braze("dump --action_cache").ok().stdout), @r"
    Action cache (1 records):

    0, bazel-out/k8-fastbuild/bin/g.txt:
          actionKey = [HASH]
    ");
}

#[test]
fn cquery_shows_transitions_and_config_what_they_led_to() {
    let workspace = Workspace::new(PROJECT);
    assert_eq!(workspace.braze("config").code, 2);
    let shown = workspace.braze("cquery //:flip --transitions=full").ok().stdout;
    let fragments = workspace.braze("cquery //:flip --show_config_fragments=direct").ok().stdout;
    let checksums: Vec<_> =
        Regex::new(r"\b[0-9a-f]{7}\b").unwrap().find_iter(&shown).map(|found| found.as_str()).collect();
    let difference = workspace.braze(&format!("config {}", checksums[..2].join(" "))).ok().stdout;
    assert_snapshot!(without_checksums(&[shown.as_str(), &fragments, &difference].concat()), @r"
    //:flip ([HASH])
      dep#//:g#(Starlark transition:[WORKSPACE]/rules.bzl:1:19) -> [HASH]
        compilation_mode:fastbuild -> [dbg]
    //:flip ([HASH]) [--define:a, CoreOptions, CppConfiguration]
    Displaying diff between configs [HASH] and [HASH]
    FragmentOptions CoreOptions {
      compilation_mode: fastbuild, dbg
    }
    ");
    let json = |line| serde_json::from_str::<Value>(&workspace.braze(line).ok().stdout).unwrap();
    let all = json("config --dump_all --output=json");
    let answer = json("cquery //:flip --transitions=lite --output=jsonproto");
    let inputs = answer["results"][0]["target"]["rule"]["configuredRuleInput"].as_array().unwrap();
    let checksum = &inputs.iter().find(|input| input["label"] == "//:g").unwrap()["configurationChecksum"];
    assert_eq!(
        all.as_array().unwrap().iter().find(|one| one["configHash"] == *checksum).unwrap()["mnemonic"],
        "k8-dbg"
    );
}

#[test]
fn aquery_shows_tests_and_parameters_and_the_queries_go_on_after_errors() {
    let workspace = Workspace::new(PROJECT);
    let lines = |line: &str, starts: &[&str]| {
        let text = workspace.braze(line).ok().stdout;
        text.lines()
            .filter(|line| starts.iter().any(|start| line.trim().starts_with(start)))
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_snapshot!(lines("aquery 'mnemonic(TestRunner, //:t)'", &["action", "ExecutionInfo"]), @r"
    action 'Testing //:t (shard 1 of 2)'
      ExecutionInfo: {no-cache: ''}
    action 'Testing //:t (shard 2 of 2)'
      ExecutionInfo: {no-cache: ''}
    ");
    let aspects = lines("aquery //:g --aspects=//:rules.bzl%note --aspects_parameters=p=v", &["Aspect"]);
    assert_eq!(aspects, "  AspectDescriptors: [//:rules.bzl%note(p='v')]");
    assert_eq!(workspace.braze("aquery //:never").code, 1);
    let run = workspace
        .braze("cquery '//:on + //:g' --output=starlark '--starlark:expr=target.files.to_list()[0].basename'")
        .ok();
    assert!(run.stdout == "g.txt\n" && run.stderr.contains("while formatting //:on"), "{run}");

    workspace.write("odd/BUILD", "filegroup(name = 'open', visibility = ['//visibility:public'])\nfilegroup(name = 'odd', visibility = ['//absent:g'])");
    let run = workspace.braze("query -k 'visible(//:BUILD, //odd:all)'");
    assert_eq!((run.code, run.stdout.as_str()), (3, "//odd:open\n"));
}

#[test]
fn one_dependency_of_a_file_is_built_and_only_its_outputs_are_listed() {
    let workspace = Workspace::new(PROJECT);
    let run = workspace.braze("build --compile_one_dependency t.sh").ok();
    assert!(run.stderr.contains("Target //:t up-to-date:\n  bazel-bin/t\nINFO"), "{run}");
    let run = workspace.braze("build --compile_one_dependency BUILD");
    assert!(run.code == 1 && run.stderr.contains("Couldn't find dependency on target '//:BUILD'"), "{run}");
}

#[test]
fn only_under_the_name_bazel_the_workspaces_wrapper_runs_and_only_once() {
    let workspace = Workspace::new(PROJECT);
    workspace.write(
        "tools/bazel",
        "#!/bin/sh\n\"$BAZEL_REAL\" --version\nexec \"$BAZEL_REAL\" \"$@\" --action_env=SITE=wrapped\n",
    );
    std::os::unix::fs::symlink(BRAZE, workspace.path("../bazel")).unwrap();
    let run = workspace
        .run(workspace.program(workspace.path("../bazel")).args(workspace.command("build //:g").get_args()))
        .ok();
    assert_eq!([run.stdout, workspace.read("bazel-bin/g.txt")], ["bazel 7.7.1\n", "wrapped\n"]);
    workspace.braze("build //:g").ok();
    assert_eq!(workspace.read("bazel-bin/g.txt"), "unset\n");
}

#[test]
fn mod_says_why_a_module_is_there_and_what_an_extension_has_made() {
    let workspace = Workspace::new(
        "-- BUILD --\n-- x.bzl --\nr = repository_rule(lambda ctx: None)\nx = module_extension(lambda ctx: [r(name = 'r1'), r(name = 'r2')][0], tag_classes = {'t': tag_class(attrs = {'n': attr.int()})})",
    );
    let needs = |names: &str| names.chars().map(|name| format!("bazel_dep(name = '{name}')\n")).collect::<String>();
    let mut root = format!(
        "module(name = 'top')\nx = use_extension('//:x.bzl', 'x')\nx.t(n = 1)\nuse_repo(x, mine = 'r2')\n{}",
        needs("abf")
    );
    for (name, deps) in [("a", "c"), ("b", "e"), ("c", "e"), ("e", ""), ("f", "")] {
        workspace.write(&format!("{name}/MODULE.bazel"), format!("module(name = '{name}')\n{}", needs(deps)));
        root += &format!("local_path_override(module_name = '{name}', path = '{name}')\n");
    }
    workspace.write("MODULE.bazel", root);
    let answers = ["explain e", "path e", "all_paths e --from=a", "show_extension //:x.bzl%x"];
    let answers = answers.map(|question| workspace.braze(&format!("mod {question}")).ok().stdout.replace(" \n", "\n"));
    assert_snapshot!(answers.concat(), @r#"
    <root> (top@_)
    ├───a@_
    │   └───c@_
    │       └───e@_ # (*)
    └───b@_
        └───e@_ #

    <root> (top@_)
    └───b@_
        └───e@_ #

    <root> (top@_)
    └───a@_
        └───c@_
            └───e@_ #

    ## //:x.bzl%x:

    Fetched repositories:
      - r2 (imported by <root>)
      - r1

    ## Usage in <root> from [WORKSPACE]/MODULE.bazel:2
    x.t(n=1)
    use_repo(
      x,
      mine="r2",
    )
    "#);
}

#[test]
fn aquery_shows_the_last_builds_actions_and_a_build_can_write_its_own() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "first", outs = ["1"], cmd = "touch $@")
        genrule(name = "second", srcs = [":first"], outs = ["2"], cmd = "touch $@")
        genrule(name = "other", outs = ["3"], cmd = "touch $@")
        "#,
    );
    let count = |filter: &str| {
        let shown = workspace.braze(&format!("aquery --skyframe_state {filter}")).ok().stdout;
        shown.matches("Outputs: [bazel-out/k8-opt/").count()
    };
    assert_eq!(count(""), 0);
    workspace.braze("build -c opt --experimental_aquery_dump_after_build_format=textproto -- //:all -//:other").ok();
    assert_eq!(workspace.read("../base/aquery_dump.textproto").matches("Genrule").count(), 2);
    assert_eq!([count(""), count("outputs(.*/2)")], [2, 1]);
    assert_eq!(workspace.braze("aquery --skyframe_state //:first").code, 2);
    assert_eq!(workspace.braze("build //:first --experimental_aquery_dump_after_build_format=text").code, 2);
}

#[test]
fn the_output_filter_chooses_among_the_warnings_of_analysis() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        filegroup(name = "files")
        sh_library(name = "library", deps = [":files"])
        "#,
    );
    for (flags, warns) in [("", true), ("--output_filter=other", false), ("--output_filter=library", true)] {
        let run = workspace.braze(&format!("build //:library {flags}")).ok();
        assert_eq!(run.stderr.contains("filegroup rule '//:files' is unexpected here"), warns, "{run}");
    }
}

#[test]
fn a_flag_adds_constraints_to_the_execution_platform_of_some_targets() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        constraint_setting(name = "size")
        constraint_value(name = "much", constraint_setting = ":size")
        platform(name = "small")
        platform(name = "big", constraint_values = [":much"])
        [genrule(name = name, outs = [name + ".txt"], cmd = "touch $@") for name in ("heavy", "light")]
        "#,
    );
    let flags =
        "--extra_execution_platforms=//:small,//:big --experimental_add_exec_constraints_to_targets=:heavy=//:much";
    for (target, platform) in [("heavy", "//:big"), ("light", "//:small")] {
        let run = workspace.braze(&format!("aquery //:{target} {flags}")).ok();
        assert!(run.stdout.contains(platform), "{run}");
    }
}

#[test]
fn the_command_log_holds_a_querys_output_and_explain_still_finds_the_builds() {
    let workspace = Workspace::new("-- BUILD --\ngenrule(name = 'bad', outs = ['o'], cmd = 'no_such_program')");
    let log = || workspace.read("../base/command.log");
    assert_eq!(workspace.braze("build :bad").code, 1);
    let explanation = workspace.braze("explain").ok().stdout;
    workspace.braze("info command_log").ok();
    assert!(log().contains("no_such_program") && explanation.contains("no_such_program"), "{explanation}");

    let run = workspace.braze("query -k ':bad + :absent'");
    assert!(log().contains("//:bad\n") && log().contains("ERROR: "), "{run}");
    workspace.braze("query --nowrite_command_log :o").ok();
    assert!(!log().contains("//:o\n"));
    workspace.braze("info").ok();
    assert!(log().starts_with("bazel-bin: "));
    assert_eq!(workspace.braze("explain").ok().stdout, explanation);
}
