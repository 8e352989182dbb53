//! What a user sees when analysis fails, and the parts of it that have no recorded cases.

use std::path::Path;

use insta::assert_snapshot;

use crate::harness::Workspace;

#[test]
fn each_mistake_gets_one_message_with_its_place_and_a_next_step() {
    let workspace = Workspace::new(
        r#"
        -- hidden/BUILD --
        filegroup(name = "hidden")
        -- BUILD --
        config_setting(name = "opt", values = {"compilation_mode": "opt"})
        filegroup(name = "no_package", srcs = ["//hidden:hiden"])
        filegroup(name = "invisible", srcs = ["//hidden"])
        filegroup(name = "unmatched", srcs = select({":opt": []}))
        filegroup(name = "hen", srcs = [":egg"])
        filegroup(name = "egg", srcs = [":hen"])
        genrule(name = "variable", outs = ["v"], cmd = "echo $(BINDIRR) > $@")
        genrule(name = "location", outs = ["l"], cmd = "cat $(location :opt) > $@")
        filegroup(name = "incompatible", target_compatible_with = ["@platforms//:incompatible"])
        [filegroup(name = "user%d" % n, srcs = [":invisible"]) for n in range(3)]
        "#,
    );
    let mut errors = String::new();
    for targets in ["no_package", "unmatched", "hen", "variable", "location", "incompatible", "-k user0 user1 user2"] {
        let run = workspace.braze(&format!("build --nobuild {targets}"));
        assert_eq!(run.code, 1, "{run}");
        let told = run.stderr.lines().filter(|line| !line.starts_with("INFO") && !line.contains("did NOT complete"));
        errors.extend(told.map(|line| format!("{line}\n")));
        errors.push('\n');
    }
    assert_snapshot!(errors);
}

#[test]
fn a_chain_of_ten_thousand_targets_is_analysed() {
    let workspace = Workspace::new("");
    workspace
        .write("BUILD", "filegroup(name = '0')\n[alias(name = str(n + 1), actual = str(n)) for n in range(10000)]");
    let run = workspace.braze("cquery deps(//:10000)").ok();
    assert_eq!(run.stdout.lines().filter(|line| line.starts_with("//:")).count(), 10001);
}

#[test]
fn each_label_of_a_large_dict_becomes_its_own_target() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        load(":count.bzl", "count")
        count(name = "count", by_file = {str(n): str(n) for n in range(20000)})
        -- count.bzl --
        def _count(ctx):
            print("matching:", len([key for key, value in ctx.attr.by_file.items() if key.label.name == value]))
        count = rule(_count, attrs = {"by_file": attr.label_keyed_string_dict(allow_files = True)})
        "#,
    );
    assert!(workspace.braze("build --nobuild //:count").ok().stderr.contains("matching: 20000\n"));
}

#[test]
fn platform_mappings_work_in_both_directions() {
    let workspace = Workspace::new(
        r#"
        -- platform_mappings --
        # Old flags for new platforms.
        platforms:
          //:board
            --cpu=tiny
        flags:
          --cpu=tiny
            //:board
        -- BUILD --
        constraint_setting(name = "kind")
        constraint_value(name = "embedded", constraint_setting = ":kind")
        platform(name = "board", constraint_values = [":embedded"])
        genrule(
            name = "where",
            outs = ["where.txt"],
            cmd = "echo $(TARGET_CPU) " + select({":embedded": "board", "//conditions:default": "host"}) + " > $@",
        )
        "#,
    );
    for flag in ["--cpu=tiny", "--platforms=//:board"] {
        workspace.braze(&format!("build {flag} where")).ok();
        assert_eq!(workspace.read("bazel-bin/where.txt"), "tiny board\n", "{flag}");
    }
    let from_windows = format!("\u{feff}{}", workspace.read("platform_mappings").replace('\n', "\r\n"));
    let utf16: Vec<u8> = from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [from_windows.into_bytes(), utf16] {
        workspace.write("platform_mappings", saved);
        workspace.braze("build --cpu=tiny where").ok();
        assert_eq!(workspace.read("bazel-bin/where.txt"), "tiny board\n");
    }
    workspace.write("platform_mappings", "");
    workspace.braze("build --cpu=tiny where").ok();
    assert_eq!(workspace.read("bazel-bin/where.txt"), "tiny host\n");
    workspace.write("platform_mappings", "flags:\n  //:board\n");
    assert!(workspace.braze("build where").stderr.contains("platform_mappings:2: '//:board' is out of place"));
}

#[test]
fn the_example_runs_and_passes_its_test() {
    let workspace = Workspace::new("");
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/hello/.");
    workspace.run(workspace.program("cp").arg("-R").arg(example).arg(".")).ok();
    assert_eq!(workspace.braze("run //:hello -- you").ok().stdout, "Hello, you!\n");
    workspace.braze("test //...").ok();
}

#[test]
fn keep_going_names_every_mistake_below_one_target_once() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        filegroup(name = "top", srcs = [":a", ":b", ":c", "//absent"])
        filegroup(name = "a", srcs = ["//p:x"])
        filegroup(name = "b", srcs = ["//p:y"])
        filegroup(name = "c", srcs = [":b", "//p:y"])
        -- p/BUILD --
        "#,
    );
    let named = |flags: &str| {
        let run = workspace.braze(&format!("build //:top {flags}"));
        ["'//p:x'", "'//p:y'", "no such package 'absent'"].map(|mistake| run.stderr.matches(mistake).count())
    };
    assert_eq!([named(""), named("--keep_going")], [[1, 0, 0], [1, 1, 1]]);
    assert!(workspace.braze("build -k //:top").stderr.contains("\n    the same at [WORKSPACE]/BUILD:4:10\n"));
}

#[test]
fn a_tilde_in_a_flag_follows_the_home_folder() {
    let workspace = Workspace::new("");
    workspace.write("WORKSPACE", "local_repository(name = 'r', path = 'none')");
    let homes = ["first", "second"];
    for home in homes {
        workspace.write(&format!("../{home}/r/WORKSPACE"), "");
        workspace.write(
            &format!("../{home}/r/BUILD"),
            format!("genrule(name = 'g', outs = ['o'], cmd = 'echo {home} >$@')"),
        );
    }
    for home in homes {
        // The second build stores a plan, as the files have settled by then.
        for _ in 0..2 {
            let mut command = workspace.command("build --offline --noenable_bzlmod --override_repository=r=~/r @r//:g");
            workspace.run(command.env("HOME", workspace.path(&format!("../{home}")))).ok();
            assert_eq!(workspace.read("bazel-bin/external/r/o"), format!("{home}\n"));
        }
    }
}

#[test]
fn a_runfile_outside_the_tree_is_named() {
    let workspace = Workspace::new(
        r#"
        -- linking.bzl --
        def _linking(ctx):
            ctx.actions.write(ctx.outputs.executable, "", is_executable = True)
            return [DefaultInfo(runfiles = ctx.runfiles(**{ctx.attr.kind: {ctx.attr.path: ctx.file.file}}))]
        linking = rule(_linking, executable = True, attrs = {"kind": attr.string(), "path": attr.string(), "file": attr.label(allow_single_file = True)})
        -- data --
        "#,
    );
    let build = |kind: &str, path: &str| {
        let call = format!("linking(name = 't', kind = '{kind}', path = '{path}', file = 'data')");
        workspace.write("BUILD", format!("load(':linking.bzl', 'linking')\n{call}\n"));
        workspace.braze("build //:t")
    };
    for (kind, path) in [("root_symlinks", ""), ("root_symlinks", "../x"), ("symlinks", ""), ("symlinks", "../../x")] {
        let run = build(kind, path);
        assert!(run.stderr.contains(&format!("the runfile '{path}', a link to data, is not inside")), "{run}");
    }
    build("symlinks", "../x").ok();
    assert!(workspace.path("bazel-bin/t.runfiles/x").exists());
}

#[test]
fn skip_validations_keeps_back_those_of_an_attribute() {
    let workspace = Workspace::new(
        r#"
        -- rules.bzl --
        def _invalid(ctx):
            proof = ctx.actions.declare_file("proof")
            ctx.actions.run_shell(outputs = [proof], command = "exit 1")
            return [OutputGroupInfo(_validation = depset([proof]))]
        invalid = rule(_invalid)
        user = rule(lambda ctx: [], attrs = {"checked": attr.label(), "unchecked": attr.label(skip_validations = True)})
        -- BUILD --
        load(":rules.bzl", "invalid", "user")
        invalid(name = "invalid")
        user(name = "checked", checked = ":invalid")
        user(name = "unchecked", unchecked = ":invalid")
        "#,
    );
    assert_eq!(workspace.braze("build //:checked").code, 1);
    workspace.braze("build //:unchecked").ok();
}

#[test]
fn an_extended_rule_still_calls_its_subrules() {
    let workspace = Workspace::new(
        r#"
        -- rules.bzl --
        greet = subrule(implementation = lambda ctx: print("hello from", ctx.label.name))
        def _base(ctx):
            greet()
            return []
        base = rule(_base, subrules = [greet])
        extended = rule(lambda ctx: ctx.super(), parent = base)
        -- BUILD --
        load(":rules.bzl", "extended")
        extended(name = "child")
        "#,
    );
    let run = workspace.braze("build //:child").ok();
    assert!(run.stderr.contains("hello from child"), "{run}");
}

#[test]
fn a_test_has_the_properties_of_the_exec_group_that_it_names() {
    let workspace = Workspace::new(
        r##"
        -- rules.bzl --
        def _gpu_test(ctx):
            ctx.actions.write(ctx.outputs.executable, "#!/bin/sh\n", is_executable = True)
            return [testing.ExecutionInfo(exec_group = "gpu")]
        gpu_test = rule(_gpu_test, test = True, exec_groups = {"gpu": exec_group()})
        -- BUILD --
        load(":rules.bzl", "gpu_test")
        gpu_test(name = "t", exec_properties = {"gpu.pool": "accelerated", "test.pool": "ordinary"})
        "##,
    );
    workspace.braze("test //:t --execution_log_json_file=log.json").ok();
    let log = workspace.read("log.json");
    assert!(log.contains("accelerated") && !log.contains("ordinary"), "{log}");
}

/// With a rule that generates code for a `proto_library`, as a rule set for a language does.
fn proto_workspace() -> Workspace {
    Workspace::new(
        r#"
        -- .bazelrc --
        build --proto_compiler=//:protoc
        -- generate.bzl --
        def _generate(ctx):
            info = ctx.attr.proto[ProtoInfo]
            language = ctx.attr.language[proto_common.ProtoLangToolchainInfo]
            proto_common.check_collocated(ctx.label, info, language)
            code = ctx.actions.declare_file(ctx.label.name + ".x")
            proto_common.compile(ctx.actions, info, language, [code])
            return [DefaultInfo(files = depset([code]))]
        generate = rule(_generate, attrs = {"proto": attr.label(), "language": attr.label(default = "//:single")})
        -- BUILD --
        package(default_visibility = ["//visibility:public"])
        sh_binary(name = "protoc", srcs = ["protoc.sh"])
        proto_lang_toolchain(name = "single", command_line = "--x_out=$(OUT)", output_files = "single")
        proto_lang_toolchain(name = "multiple", command_line = "--x_out=$(OUT)", output_files = "multiple")
        -- protoc.sh --
        #!/bin/sh
        -- lib/a.proto --
        "#,
    )
}

#[test]
fn output_files_of_a_proto_toolchain_says_where_protoc_writes() {
    let workspace = proto_workspace();
    workspace.add(
        r#"
        -- lib/BUILD --
        load("//:generate.bzl", "generate")
        proto_library(name = "a", srcs = ["a.proto"])
        generate(name = "file", proto = ":a")
        generate(name = "folder", proto = ":a", language = "//:multiple")
        "#,
    );
    let run = workspace.braze("aquery //lib:file").ok();
    assert!(run.stdout.contains("--x_out=bazel-out/k8-fastbuild/bin/lib/file.x"), "{run}");
    let run = workspace.braze("aquery //lib:folder").ok();
    assert!(
        run.stdout.contains("--x_out=bazel-out/k8-fastbuild/bin")
            && !run.stdout.contains("--x_out=bazel-out/k8-fastbuild/bin/"),
        "{run}"
    );
}

#[test]
fn allow_exports_limits_exports_and_code_in_other_packages() {
    let workspace = proto_workspace();
    workspace.add(
        r#"
        -- lib/BUILD --
        load("//:generate.bzl", "generate")
        package_group(name = "friends", packages = ["//friend"])
        proto_library(name = "a", srcs = ["a.proto"], allow_exports = ":friends", visibility = ["//visibility:public"])
        generate(name = "code", proto = ":a")
        -- friend/BUILD --
        proto_library(name = "exporter", deps = ["//lib:a"])
        -- stranger/b.proto --
        -- stranger/BUILD --
        load("//:generate.bzl", "generate")
        proto_library(name = "importer", srcs = ["b.proto"], deps = ["//lib:a"])
        proto_library(name = "exporter", srcs = ["b.proto"], deps = ["//lib:a"], exports = ["//lib:a"])
        proto_library(name = "empty", deps = ["//lib:a"])
        generate(name = "code", proto = "//lib:a")
        "#,
    );
    workspace.braze("build --nobuild //lib:code //friend:exporter //stranger:importer").ok();
    for (target, refusal) in
        [("exporter", "may not be exported"), ("empty", "may not be exported"), ("code", "may only be created")]
    {
        let run = workspace.braze(&format!("build --nobuild //stranger:{target}"));
        assert!(run.stderr.contains(refusal), "{run}");
    }
}
