"""Targets that stand for the JDK that toolchain resolution has chosen."""

load(":toolchain_utils.bzl", "find_java_toolchain")

RUNTIME_TYPE = Label(":runtime_toolchain_type")
_RuntimeInfo = java_common.JavaRuntimeInfo  # buildifier: disable=native-java-common

def _providers(ctx, runtime):
    return [
        DefaultInfo(files = runtime.files, runfiles = ctx.runfiles(transitive_files = runtime.files)),
        platform_common.TemplateVariableInfo({
            "JAVA": runtime.java_executable_exec_path,
            "JAVABASE": runtime.java_home,
            "JAVABASE_ROOTPATH": runtime.java_home_runfiles_path,
            "JAVA_ROOTPATH": runtime.java_executable_runfiles_path,
        }),
        platform_common.ToolchainInfo(java_runtime = runtime),
        runtime,
    ]

java_runtime_alias = rule(
    lambda ctx: _providers(ctx, ctx.toolchains[RUNTIME_TYPE].java_runtime),
    toolchains = [RUNTIME_TYPE],
)

java_host_runtime_alias = rule(
    lambda ctx: _providers(ctx, ctx.attr._runtime[_RuntimeInfo]),
    attrs = {"_runtime": attr.label(default = ":current_java_runtime", cfg = "exec")},
)

java_toolchain_alias = rule(lambda ctx: find_java_toolchain(ctx, None))

def _checked_runtime(ctx):
    runtime = ctx.attr.runtime[_RuntimeInfo]
    if not ctx.attr.is_asked_for:
        # buildifier: disable=print
        print("WARNING: no registered JDK has the version that --java_runtime_version or --tool_java_runtime_version " +
              "names, so this machine's JDK %d runs instead. rules_java registers others." % runtime.version)
    return _providers(ctx, runtime)

# The machine's JDK, which says so when it stands in for another version.
checked_runtime = rule(_checked_runtime, attrs = {"is_asked_for": attr.bool(), "runtime": attr.label()})
