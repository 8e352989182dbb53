"""java_binary: a launcher that starts a class of prebuilt jars."""

load("//:java/library.bzl", "COMPILING_ATTRS", "info_of_rule", "make_jar", "make_own_jars", "runfiles_of_rule")
load("//:java/providers.bzl", "JavaInfo")
load("//:unsupported/modules.bzl", "refuse")
load("//:util.bzl", "normalize")

_RUNTIME = "@bazel_tools//tools/jdk:runtime_toolchain_type"

def _quoted(text):
    return "'" + text.replace("'", "'\\''") + "'"

def _write_launcher(ctx, launcher, runtime, info):
    def among_runfiles(path):
        if path.startswith("/"):
            return _quoted(path)
        return '"$JAVA_RUNFILES"/' + _quoted(normalize(ctx.workspace_name + "/" + path))

    # The shell reads these, as in Bazel, so that one may name ${JAVA_RUNFILES}.
    targets = ctx.attr.data + ctx.attr.runtime_deps
    flags = ctx.fragments.java.default_jvm_opts
    flags += [_braze.expand_for_run(ctx, "jvm_flags", flag, targets) for flag in ctx.attr.jvm_flags]
    flags += ["--add-exports=%s=ALL-UNNAMED" % package for package in info.module_flags_info.add_exports.to_list()]
    flags += ["--add-opens=%s=ALL-UNNAMED" % package for package in info.module_flags_info.add_opens.to_list()]
    ctx.actions.expand_template(
        template = ctx.file._launcher_template,
        output = launcher,
        substitutions = {
            "%classpath%": ":".join([among_runfiles(jar.short_path) for jar in info.transitive_runtime_jars.to_list()]),
            "%java%": among_runfiles(runtime.java_executable_runfiles_path),
            "%jvm_flags%": " ".join(flags),
            "%main_class%": _quoted(ctx.attr.main_class),
            "%own_jar%": _quoted(normalize(ctx.workspace_name + "/" + ctx.outputs.jar.short_path)),
        },
        is_executable = True,
    )

def _manifest(ctx, info):
    lines = ["Main-Class: " + ctx.attr.main_class] if ctx.attr.main_class else []
    for key, packages in (("Add-Exports", info.module_flags_info.add_exports), ("Add-Opens", info.module_flags_info.add_opens)):
        if packages:
            lines.append("{}: {}".format(key, " ".join(packages.to_list())))
    return lines + ctx.attr.deploy_manifest_lines

def _java_binary(ctx):
    make_own_jars(ctx, at_root = ctx.files.classpath_resources)
    if ctx.attr.deploy_env or (ctx.attr.launcher and ctx.attr.use_launcher):
        refuse("deploy_env or launcher in a java_binary")
    if ctx.attr.create_executable and not ctx.attr.main_class:
        fail("a java_binary without srcs needs a main_class")
    info = info_of_rule(ctx, [ctx.outputs.jar])
    make_jar(ctx, ctx.outputs.deploy_jar, jars = info.transitive_runtime_jars, manifest = _manifest(ctx, info))

    runtime = ctx.toolchains[_RUNTIME].java_runtime
    launcher = ctx.actions.declare_file(ctx.label.name)
    _write_launcher(ctx, launcher, runtime, info)
    needed = ctx.runfiles(transitive_files = depset(transitive = [info.transitive_runtime_jars, runtime.files], order = "default"))
    files = [ctx.outputs.jar] + ([launcher] if ctx.attr.create_executable else [])
    environment = {name: _braze.expand_for_run(ctx, "env", value, ctx.attr.data) for name, value in ctx.attr.env.items()}
    return [
        DefaultInfo(executable = launcher, files = depset(files), runfiles = runfiles_of_rule(ctx, []).merge(needed)),
        RunEnvironmentInfo(environment),
        info,
    ]

java_binary = rule(
    _java_binary,
    attrs = COMPILING_ATTRS | {
        "classpath_resources": attr.label_list(allow_files = True),
        "create_executable": attr.bool(default = True),
        "deploy_env": attr.label_list(),
        "deploy_manifest_lines": attr.string_list(),
        "env": attr.string_dict(),
        "jvm_flags": attr.string_list(),
        "launcher": attr.label(),
        "main_class": attr.string(),
        "stamp": attr.int(default = -1, values = [-1, 0, 1]),
        "use_launcher": attr.bool(default = True),
        "use_testrunner": attr.bool(),
        "_launcher_template": attr.label(default = "@bazel_tools//tools/jdk:launcher.sh.tpl", allow_single_file = True),
    },
    executable = True,
    fragments = ["java"],
    outputs = {"deploy_jar": "%{name}_deploy.jar", "jar": "%{name}.jar", "source_jar": "%{name}-src.jar"},
    provides = [JavaInfo],
    toolchains = [_RUNTIME],
)
