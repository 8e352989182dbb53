//! The Bazel 9 dialect with a rules_cc of the workspace's own, on the native interface below it.
//!
//! The rule set here is a small one, written for these tests. `conformance/rules/9` is for the real one.

use crate::harness::Workspace;

const RULES_CC: &str = r#"
    -- .bazelversion --
    9.0.0
    -- .bazelignore --
    own
    -- MODULE.bazel --
    bazel_dep(name = "rules_cc")
    local_path_override(module_name = "rules_cc", path = "own")
    -- own/MODULE.bazel --
    module(name = "rules_cc")
    use_repo(use_extension("//cc:extensions.bzl", "compatibility_proxy"), "cc_compatibility_proxy")
    -- own/cc/BUILD --
    -- own/cc/extensions.bzl --
    def _write(ctx):
        ctx.file("BUILD")
        ctx.file("proxy.bzl", 'load("@rules_cc//cc/private:rules.bzl", "binary", "library")\ncc_binary, cc_library = binary, library')
    _proxy = repository_rule(_write)
    compatibility_proxy = module_extension(lambda ctx: _proxy(name = "cc_compatibility_proxy"))
    -- own/cc/cc_binary.bzl --
    load("@cc_compatibility_proxy//:proxy.bzl", chosen = "cc_binary")
    cc_binary = chosen
    -- own/cc/cc_library.bzl --
    load("@cc_compatibility_proxy//:proxy.bzl", chosen = "cc_library")
    cc_library = chosen
    -- own/cc/common/BUILD --
    -- own/cc/common/cc_info.bzl --
    CcInfo = provider()
    -- own/cc/private/BUILD --
    -- own/cc/private/cc_internal.bzl --
    internal = cc_common.internal_DO_NOT_USE()
    -- own/cc/private/toolchain.bzl --
    load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "action_config", "flag_group", "flag_set", "tool")
    load(":cc_internal.bzl", "internal")

    def _config(action, program, *groups):
        return action_config(action, enabled = True, tools = [tool(program)], flag_sets = [flag_set(flag_groups = list(groups))])

    def _each(variable):
        return flag_group(["%{" + variable + "}"], iterate_over = variable)

    _OBJECTS = flag_group(flag_groups = [_each("libraries_to_link.object_files")], iterate_over = "libraries_to_link")
    _PARAMS = flag_group(["@%{linker_param_file}"], expand_if_available = "linker_param_file")
    _CONFIGS = [
        _config(
            "c-compile",
            "/usr/bin/gcc",
            _each("user_compile_flags"),
            flag_group(["-MD", "-MF", "%{dependency_file}"], expand_if_available = "dependency_file"),
            flag_group(["-fPIC", "-c", "%{source_file}", "-o", "%{output_file}"]),
        ),
        _config("c++-compile", "/usr/bin/gcc"),
        _config("c++-link-static-library", "/usr/bin/ar", flag_group(["rcsD", "%{output_execpath}"]), _OBJECTS),
        _config("c++-link-executable", "/usr/bin/gcc", flag_group(["-o", "%{output_execpath}"]), _OBJECTS, _PARAMS),
    ]

    def toolchain():
        features = internal.cc_toolchain_features(toolchain_config_info = struct(_action_configs_DO_NOT_USE = _CONFIGS), tools_directory = "")
        info = struct(_toolchain_features = features, built_in_include_directories = ["/usr/include", "/usr/lib/gcc"])
        return info, features.configure_features(requested_features = features.default_features_and_action_configs())
    -- own/cc/private/rules.bzl --
    load("//cc/common:cc_info.bzl", "CcInfo")
    load(":cc_internal.bzl", "internal")
    load(":toolchain.bzl", "toolchain")

    def _compile(ctx, source, context):
        info, features = toolchain()
        flags = ctx.fragments.cpp.copts + internal.per_file_copts(ctx.fragments.cpp, source, ctx.label) + ["-DPATCH=1"]
        common = dict(action_construction_context = ctx, cc_compilation_context = context, cc_toolchain = info, feature_configuration = features, source = source)
        shared = internal.cc_toolchain_variables(vars = {"user_compile_flags": flags, "source_file": "overridden"})
        if source.is_directory:
            objects = ctx.actions.declare_directory(source.basename + ".objects")
            internal.create_cc_compile_action_template(compile_build_variables = shared, output_categories = ["OBJECT_FILE"], output_files = objects, **common)
            return objects
        object, dotd = [
            internal.declare_compile_output_file(ctx = ctx, label = ctx.label, output_name = internal.get_artifact_name_for_category(
                cc_toolchain = info, category = category, output_name = source.basename))
            for category in ["OBJECT_FILE", "INCLUDED_FILE_LIST"]
        ]
        own = internal.cc_toolchain_variables(vars = {"source_file": source, "output_file": object, "dependency_file": dotd})
        variables = internal.combine_cc_toolchain_variables(shared, own)
        internal.create_cc_compile_action(compile_build_variables = variables, output_file = object, dotd_file = dotd, **common)
        return object

    def _link(ctx, action, mnemonic, output, objects, quoting):
        _, features = toolchain()
        variables = {"libraries_to_link": [struct(object_files = objects)], "output_execpath": output, "linker_param_file": "PLACEHOLDER"}
        arguments = internal.get_link_args(
            feature_configuration = features, action_name = action, parameter_file_type = quoting,
            build_variables = internal.cc_toolchain_variables(vars = variables))
        internal.wrap_link_actions(ctx.actions).run(
            executable = cc_common.get_tool_for_action(feature_configuration = features, action_name = action),
            arguments = [arguments], inputs = objects, outputs = [output], mnemonic = mnemonic, use_default_shell_env = True)

    def _objects(ctx):
        headers = depset(ctx.files.hdrs, transitive = [dep[CcInfo].compilation_context.headers for dep in ctx.attr.deps])
        context = struct(headers = headers, direct_public_headers = ctx.files.hdrs, quote_includes = depset(["."]))
        return context, [_compile(ctx, source, context) for source in ctx.files.srcs]

    def _library(ctx):
        context, objects = _objects(ctx)
        archive = ctx.actions.declare_file("lib{}.a".format(ctx.label.name))
        _link(ctx, "c++-link-static-library", "CppArchive", archive, objects, None)
        input = struct(owner = ctx.label, libraries = internal.freeze([struct(static_library = archive)]), user_link_flags = ("-lm",))
        return [DefaultInfo(files = depset([archive])), CcInfo(compilation_context = context, linking_context = struct(linker_inputs = depset([input])))]

    def _binary(ctx):
        _link(ctx, "c++-link-executable", "CppLink", ctx.outputs.executable, _objects(ctx)[1] + ctx.files.deps, "GCC_QUOTED")

    _ATTRS = {"deps": attr.label_list(providers = [CcInfo]), "hdrs": attr.label_list(allow_files = True), "srcs": attr.label_list(allow_files = True)}
    library = rule(_library, attrs = _ATTRS)
    binary = rule(_binary, attrs = _ATTRS, executable = True)
"#;

fn workspace() -> Workspace {
    let workspace = Workspace::new(RULES_CC);
    workspace.add(
        r#"
        -- BUILD --
        load("@rules_cc//cc:cc_library.bzl", "cc_library")
        load(":defs.bzl", "made", "needs_cc_info")
        cc_library(name = "base", srcs = ["base.c"], hdrs = ["base.h", "unused.h"])
        cc_binary(name = "app", srcs = ["app.c", ":made"], deps = [":base"])
        made(name = "made")
        needs_cc_info(name = "reader", dep = ":base")
        -- defs.bzl --
        def _made(ctx):
            folder = ctx.actions.declare_directory("sources")
            ctx.actions.run_shell(outputs = [folder], command = "cd {} && echo 'int made = 100;' > a.c && touch a.h".format(folder.path))
            return DefaultInfo(files = depset([folder]))
        made = rule(_made)
        needs_cc_info = rule(lambda ctx: [], attrs = {"dep": attr.label(providers = [CcInfo])})
        -- base.h --
        #define BASE 10
        int base(void);
        -- unused.h --
        -- base.c --
        #include "base.h"
        int base(void) { return BASE + PATCH; }
        -- app.c --
        #include <stdio.h>
        #include "base.h"
        extern int made;
        int main(void) { printf("%d\n", base() + made); }
        "#,
    );
    workspace
}

#[test]
fn its_rules_run_and_answer_for_the_names_that_are_not_loaded() {
    let workspace = workspace();
    let run = workspace.braze("run //:app").ok();
    assert_eq!(run.stdout, "111\n");
    assert!(!run.stderr.contains("WARNING"), "{run}");
    workspace.braze("build //:reader").ok();
}

#[test]
fn its_compiles_depend_on_the_headers_that_they_read() {
    let workspace = workspace();
    workspace.braze("build //:app").ok();
    workspace.write("unused.h", "// Changed.");
    let unread = workspace.braze("build -s //:app").ok();
    assert!(!unread.stderr.contains("SUBCOMMAND: # //:base"), "{unread}");
    workspace.write("base.h", "#define BASE 20\nint base(void);");
    assert_eq!(workspace.braze("run //:app").ok().stdout, "121\n");
}

#[test]
fn the_commands_that_read_cpp_read_its_actions_and_providers() {
    let workspace = workspace();
    workspace.braze("compile-commands //:base --per_file_copt=base.c@-DONLY").ok();
    assert!(workspace.read("compile_commands.json").contains("-DONLY"));
    workspace.braze(&format!("install //:base --prefix={}", workspace.path("../prefix").display())).ok();
    assert!(workspace.read("../prefix/include/base.h").contains("BASE"));
    assert!(workspace.path("../prefix/lib/libbase.a").is_file());
    assert!(workspace.read("../prefix/lib/pkgconfig/base.pc").contains("-lm"));
}

#[test]
fn the_built_in_rules_say_why_they_take_its_place() {
    let workspace = workspace();
    workspace.write("BUILD", "load('@rules_cc//cc:cc_library.bzl', 'cc_library')\ncc_library(name = 'empty')");
    workspace.write(
        "own/cc/cc_library.bzl",
        "load('@cc_compatibility_proxy//:proxy.bzl', c = 'cc_library')\ncc_library = c",
    );
    let module = workspace.read("own/MODULE.bazel");
    workspace.write("own/MODULE.bazel", format!("{module}bazel_dep(name = 'bazel_features')"));
    workspace.write("../features/MODULE.bazel", "module(name = 'bazel_features')");
    let flag = format!("--override_module=bazel_features={}", workspace.path("../features").display());
    let warning = |line: &str| {
        let run = workspace.braze(line).ok();
        run.stderr.lines().find(|line| line.starts_with("WARNING")).unwrap_or_default().to_owned()
    };
    insta::assert_snapshot!(warning(&format!("build //:empty {flag}")), @"WARNING: braze's built-in C++ rules are used in the place of those of rules_cc, as the real bazel_features is not at hand");

    std::fs::remove_file(workspace.path("own/cc/private/cc_internal.bzl")).unwrap();
    insta::assert_snapshot!(warning(&format!("build //:empty {flag}")), @"WARNING: braze's built-in C++ rules are used in the place of those of rules_cc, which has no cc/private/cc_internal.bzl");
}

#[test]
fn the_built_in_rules_refuse_the_flags_that_only_it_carries_out() {
    let workspace = Workspace::new("-- BUILD --\ncc_library(name = 'empty')");
    for flag in ["--save_temps", "--fdo_instrument=/profile", "--ltobackendopt=-O1"] {
        let expected = format!("built-in C++ rules do not support {}", flag.split('=').next().unwrap());
        for command in ["build", "build --keep_going", "test", "aquery", "cquery", "compile-commands"] {
            let run = workspace.braze(&format!("{command} //:empty {flag}"));
            assert!(run.code == 2 && run.stderr.contains(&expected), "{run}");
        }
    }
}
