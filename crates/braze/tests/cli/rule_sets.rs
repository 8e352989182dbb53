//! What current rule sets expect of Bazel. Each is played by a small module of the same name.

use crate::harness::{Run, Workspace};

impl Workspace {
    /// Makes the root depend on each of `modules`, whose sources are in the folder `../NAME`.
    fn depending_on(self, modules: &[&str]) -> Self {
        let mut root = self.read("MODULE.bazel");
        for module in modules {
            let file = format!("../{module}/MODULE.bazel");
            let rest = if self.path(&file).exists() { self.read(&file) } else { String::new() };
            self.write(&file, format!("module(name = '{module}')\n{rest}"));
            root += &format!("bazel_dep(name = '{module}')\n");
            root += &format!("local_path_override(module_name = '{module}', path = '../{module}')\n");
        }
        self.write("MODULE.bazel", root);
        self
    }

    fn as_bazel(&self, version: &str, line: &str) -> Run {
        self.run(self.command(line).env("USE_BAZEL_VERSION", version))
    }

    #[track_caller]
    fn kinds(&self, version: &str) -> String {
        self.as_bazel(version, "query --output=label_kind //:all").ok().stdout
    }
}

#[test]
fn from_bazel_8_unloaded_python_names_come_from_a_declared_rules_python() {
    let files = r#"
        -- ../rules_python/python/BUILD --
        -- ../rules_python/python/py_info.bzl --
        PyInfo = provider()
        -- ../rules_python/python/py_library.bzl --
        load(":py_info.bzl", "PyInfo")
        their_library = rule(lambda ctx: [PyInfo()])
        py_library = their_library
        -- ../rules_python/python/py_test.bzl --
        def py_test(**attrs):
            native.py_test(**attrs)
        -- user.bzl --
        user = rule(lambda ctx: [], attrs = {"dep": attr.label(providers = [PyInfo])})
        -- BUILD --
        load(":user.bzl", "user")
        py_library(name = "a")
        py_test(name = "b", srcs = ["b.py"])
        user(name = "c", dep = ":a")
        "#;
    let (built_in, declared) = (Workspace::new(files), Workspace::new(files).depending_on(&["rules_python"]));
    assert_eq!(declared.kinds("8.7.0"), "their_library rule //:a\npy_test rule //:b\nuser rule //:c\n");
    declared.as_bazel("8.7.0", "build //:c").ok();
    assert!(declared.kinds("7.7.1").starts_with("py_library rule"));
    assert!(built_in.kinds("8.7.0").starts_with("py_library rule"));
}

#[test]
fn from_bazel_8_a_rule_set_does_not_find_its_rules_in_native() {
    let workspace = Workspace::new(
        r#"
        -- ../rules_shell/shell/BUILD --
        -- ../rules_shell/shell/private/sh_executable.bzl --
        -- ../rules_shell/shell/sh_library.bzl --
        own = rule(lambda ctx: [])
        sh_library = getattr(native, "sh_library", own)
        -- BUILD --
        load("@rules_shell//shell:sh_library.bzl", "sh_library")
        sh_library(name = "a")
        "#,
    )
    .depending_on(&["rules_shell"]);
    assert_eq!(workspace.kinds("7.7.1"), "sh_library rule //:a\n");
    assert_eq!(workspace.kinds("8.7.0"), "own rule //:a\n");

    workspace.write("WORKSPACE", "local_repository(name = 'rules_shell', path = '../rules_shell')");
    workspace.write(".bazelrc", "common --noenable_bzlmod --enable_workspace");
    assert_eq!(workspace.kinds("8.7.0"), "own rule //:a\n");
}

#[test]
fn rules_java_loads_and_ends_at_the_built_in_rules() {
    let workspace = Workspace::new(
        r#"
        -- ../rules_java/MODULE.bazel --
        use_repo(use_extension("//:proxy.bzl", "compatibility_proxy"), "compatibility_proxy")
        -- ../rules_java/BUILD --
        -- ../rules_java/defs.bzl --
        load("@compatibility_proxy//:proxy.bzl", chosen = "java_library")
        java_library = None if java_common.internal_DO_NOT_USE().google_legacy_api_enabled() else chosen
        -- BUILD --
        load("@rules_java//:defs.bzl", "java_library")
        java_library(name = "a", srcs = ["A.java"])
        "#,
    )
    .depending_on(&["rules_java"]);
    assert_eq!(workspace.kinds("8.7.0"), "java_library rule //:a\n");
    assert!(workspace.as_bazel("8.7.0", "build //:a").stderr.contains("braze does not support compiling Java"));
}

#[test]
fn protoc_can_come_from_a_toolchain() {
    let workspace = Workspace::new(
        r#"
        -- ../protobuf/bazel/private/BUILD --
        toolchain_type(name = "proto_toolchain_type", visibility = ["//visibility:public"])
        -- protoc.bzl --
        def _protoc(ctx):
            proto = struct(proto_compiler = ctx.attr.tool.files_to_run, protoc_opts = ["--own"])
            return [platform_common.ToolchainInfo(proto = proto)]
        protoc = rule(_protoc, attrs = {"tool": attr.label(allow_files = True, executable = True, cfg = "exec")})
        print("resolves:", proto_common_do_not_use.INCOMPATIBLE_ENABLE_PROTO_TOOLCHAIN_RESOLUTION)
        -- BUILD --
        load(":protoc.bzl", "protoc")
        protoc(name = "protoc", tool = "prebuilt")
        toolchain(name = "t", toolchain = ":protoc", toolchain_type = "@protobuf//bazel/private:proto_toolchain_type")
        proto_library(name = "p", srcs = ["p.proto"])
        "#,
    )
    .depending_on(&["protobuf"]);
    for (version, flag) in [("8.7.0", "--incompatible_enable_proto_toolchain_resolution"), ("9.0.0", "")] {
        let run = workspace.as_bazel(version, &format!("aquery --extra_toolchains=//:t {flag} //:p")).ok();
        assert!(run.stdout.contains("exec ./prebuilt") && run.stdout.contains("--own"), "{run}");
        assert!(run.stderr.contains("resolves: True"));
    }
    assert!(workspace.as_bazel("8.7.0", "query //:p").stderr.contains("resolves: False"));
}

#[test]
fn the_toolchain_macro_of_rules_cc_is_told_that_cc_toolchain_is_built_in() {
    let workspace = Workspace::new(
        r#"
        -- ../bazel_features/BUILD --
        -- ../bazel_features/features.bzl --
        bazel_features = struct(cc = struct(supports_starlarkified_toolchains = True, other = 1))
        -- ../rules_cc/MODULE.bazel --
        bazel_dep(name = "bazel_features")
        -- ../rules_cc/cc/toolchains/BUILD --
        -- ../rules_cc/cc/toolchains/toolchain.bzl --
        load("@bazel_features//:features.bzl", "bazel_features")
        SEEN = bazel_features.cc
        -- BUILD --
        load("@rules_cc//cc/toolchains:toolchain.bzl", "SEEN")
        filegroup(name = "%s_%s" % (SEEN.supports_starlarkified_toolchains, SEEN.other))
        "#,
    )
    .depending_on(&["bazel_features", "rules_cc"]);
    assert_eq!(workspace.kinds("9.0.0"), "filegroup rule //:False_1\n");
}

#[test]
fn bazel_9_applies_prefixes_to_textual_headers_and_alwayslink_to_prebuilt_archives() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_library(name = "text", textual_hdrs = ["in/a.inc", "elsewhere.inc"], strip_include_prefix = "in")
        cc_library(name = "includer", srcs = ["includer.c"], deps = [":text"])
        cc_library(name = "prebuilt", srcs = ["libp.a", "libp.pic.a"], alwayslink = True)
        cc_binary(name = "app", deps = [":prebuilt"])
        -- in/a.inc --
        -- elsewhere.inc --
        -- includer.c --
        #include "a.inc"
        "#,
    );
    for (version, is_new) in [("8.7.0", false), ("9.0.0", true)] {
        assert_eq!(workspace.as_bazel(version, "build //:includer").code == 0, is_new);
        let link = workspace.as_bazel(version, "aquery --include_param_files mnemonic(CppLink,//:app)").ok().stdout;
        assert_eq!(link.contains("-Wl,-whole-archive"), is_new, "{link}");
    }
    let link = workspace.braze("aquery --force_pic mnemonic(CppLink,//:app)").ok().stdout;
    assert!(link.contains("libp.pic.a") && !link.contains("libp.a"), "{link}");
}

#[test]
fn a_flag_of_a_stub_is_left_out_and_a_setting_that_is_no_flag_is_refused() {
    let workspace = Workspace::new(
        r#"
        -- WORKSPACE --
        -- BUILD --
        label_setting(name = "fixed", build_setting_default = ":a")
        filegroup(name = "a")
        "#,
    );
    workspace.braze("build --stub_repository=zig --@zig//settings:mode=fast //:a").ok();
    assert!(workspace.braze("build --//:fixed=//:a //:a").stderr.contains("Unrecognized option: //:fixed"));
}

#[test]
fn a_workspace_file_has_host_platform_without_declaring_it() {
    let workspace = Workspace::new(
        r#"
        -- WORKSPACE --
        -- BUILD --
        load("@host_platform//:constraints.bzl", "HOST_CONSTRAINTS")
        filegroup(name = "here", target_compatible_with = HOST_CONSTRAINTS)
        "#,
    );
    workspace.braze("build --noenable_bzlmod //:here").ok();
}

#[test]
fn a_rule_reads_the_flags_for_xcode() {
    let workspace = Workspace::new(
        r#"
        -- xcode.bzl --
        config = rule(lambda ctx: print(ctx.fragments.apple.macos_minimum_os_flag, ctx.fragments.apple.xcode_version_flag))
        -- BUILD --
        load(":xcode.bzl", "config")
        config(name = "config")
        "#,
    );
    assert!(workspace.braze("build --macos_minimum_os=13.0 //:config").ok().stderr.contains("13.0 None"));
}

#[test]
fn flags_that_rc_files_of_projects_hold_reach_the_rules() {
    let workspace = Workspace::new(
        r#"
        -- show.bzl --
        show = rule(lambda ctx: print(ctx.bin_dir.path, ctx.fragments.bazel_py.python_path))
        -- BUILD --
        load(":show.bzl", "show")
        show(name = "show")
        exports_files(["protoc"])
        proto_library(name = "p", srcs = ["p.proto"])
        "#,
    );
    let run = workspace.braze("build --cc_output_directory_tag=asan --python_path=/opt/python //:show").ok();
    assert!(run.stderr.contains("-asan-fastbuild/bin /opt/python"), "{run}");
    let line = "aquery --proto_compiler=//:protoc --experimental_proto_descriptor_sets_include_source_info //:p";
    assert!(workspace.braze(line).ok().stdout.contains("--include_source_info"));
}

#[test]
fn a_toolchain_may_mark_paths_and_a_compile_may_have_inputs_that_are_no_code() {
    let workspace = Workspace::new(
        r#"
        -- defs.bzl --
        load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path")
        def _config(ctx):
            flags = flag_set(actions = ["c-compile"], flag_groups = [flag_group(flags = ["--sysroot=%{path:sys/root}"])])
            return cc_common.create_cc_toolchain_config_info(
                ctx = ctx,
                toolchain_identifier = "own",
                compiler = "gcc",
                features = [feature("root", enabled = True, flag_sets = [flags])],
                tool_paths = [tool_path(it, "/bin/true") for it in ["ar", "cpp", "gcc", "ld", "nm", "objdump", "strip"]],
            )
        config = rule(_config)
        def _compile(ctx):
            toolchain = ctx.attr.cc[cc_common.CcToolchainInfo]
            cc_common.compile(
                actions = ctx.actions,
                name = "a",
                cc_toolchain = toolchain,
                feature_configuration = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain),
                srcs = ctx.files.srcs[:1],
                non_compilation_additional_inputs = ctx.files.srcs[1:],
            )
        compile = rule(_compile, attrs = {"cc": attr.label(), "srcs": attr.label_list(allow_files = True)})
        -- BUILD --
        load(":defs.bzl", "compile", "config")
        config(name = "config")
        cc_toolchain(name = "cc", toolchain_config = ":config")
        compile(name = "a", cc = ":cc", srcs = ["a.c", "table.bin"])
        "#,
    );
    let action = workspace.as_bazel("9.1.1", "aquery //:a").ok().stdout;
    assert!(action.contains("--sysroot=sys/root") && action.contains("table.bin"), "{action}");
}

#[test]
fn generated_code_is_compiled_where_toolchains_are_not_resolved_by_platform() {
    let workspace = Workspace::new(
        r#"
        -- .bazelrc --
        common --proto_compiler=//:protoc --proto_toolchain_for_cc=//:cc --noincompatible_enable_cc_toolchain_resolution
        -- BUILD --
        exports_files(["protoc"])
        proto_lang_toolchain(name = "cc", command_line = "--cpp_out=$(OUT)")
        proto_library(name = "p", srcs = ["p.proto"])
        cc_proto_library(name = "p_cc", deps = [":p"])
        "#,
    );
    workspace.braze("build --nobuild //:p_cc").ok();
}

#[test]
fn the_arguments_of_another_action_list_its_directories_when_written() {
    let workspace = Workspace::new(
        r#"
        -- defs.bzl --
        def _listing(ctx):
            tree, out = ctx.actions.declare_directory("tree"), ctx.actions.declare_file("unbuilt")
            ctx.actions.run_shell(outputs = [tree], command = "touch $1/a $1/b", arguments = [tree.path])
            words = ctx.actions.args().add_all([tree], map_each = _basename)
            ctx.actions.run(inputs = [tree], outputs = [out], executable = "false", arguments = [words], mnemonic = "Uses")
        def _basename(file):
            return file.basename
        def _record(ctx):
            [action] = [action for action in ctx.attr.dep.actions if action.mnemonic == "Uses"]
            ctx.actions.write(ctx.outputs.out, action.args[1])
        listing = rule(_listing)
        record = rule(_record, attrs = {"dep": attr.label(), "out": attr.output()})
        -- BUILD --
        load(":defs.bzl", "listing", "record")
        listing(name = "listing")
        record(name = "record", dep = ":listing", out = "words")
        "#,
    );
    workspace.braze("build :record").ok();
    assert_eq!(workspace.read("bazel-bin/words"), "a\nb\n");
}

#[test]
fn a_star_follows_every_toolchain_from_bazel_9_2() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        register_toolchains("//:registered")
        -- defs.bzl --
        tool = rule(lambda ctx: [platform_common.ToolchainInfo()])
        user = rule(lambda ctx: [], toolchains = ["//:type"])
        def _visit(target, ctx):
            print("visited", ctx.rule.kind, getattr(ctx.rule.toolchains, "toolchain_types", list)())
            return []
        visit = aspect(_visit, toolchains_aspects = ["*"])
        -- BUILD --
        load(":defs.bzl", "tool", "user")
        toolchain_type(name = "type")
        tool(name = "tool")
        toolchain(name = "registered", toolchain = ":tool", toolchain_type = ":type")
        user(name = "user")
        "#,
    );
    for (version, follows) in [("9.0.0", false), ("9.2.0", true)] {
        std::fs::write(workspace.path(".bazelversion"), version).unwrap();
        let run = workspace.braze("build :user --aspects=//:defs.bzl%visit").ok();
        assert_eq!(run.stderr.contains("visited tool"), follows, "{run}");
        assert_eq!(run.stderr.contains(r#"visited user [Label("//:type")]"#), follows, "{run}");
    }
}

#[test]
fn the_coverage_tools_of_bazel_need_no_download() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        tools = use_extension("@bazel_tools//tools/test:extensions.bzl", "remote_coverage_tools_extension")
        use_repo(tools, "remote_coverage_tools")
        -- BUILD --
        "#,
    );
    let run = workspace.braze("query --offline deps(@remote_coverage_tools//:lcov_merger,1)").ok();
    assert!(run.stdout.contains("@bazel_tools//tools/test:lcov_merger"), "{run}");
}
