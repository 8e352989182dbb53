"""java_runtime: a JDK, among the sources or installed on the machine."""

load("//:java/providers.bzl", "JavaRuntimeInfo")
load("//:util.bzl", "join_paths")

_PROGRAM = "/bin/java"

def _homes(ctx):
    """The JDK's folder as an action sees it, and as a program sees it among its runfiles."""
    written = ctx.expand_make_variables("java_home", ctx.attr.java_home, {})
    if written.startswith("/"):
        if ctx.files.srcs or ctx.file.java:
            fail("an absolute java_home cannot go with srcs or java")
        return written.rstrip("/"), written.rstrip("/")
    if ctx.file.java:
        if not ("/" + ctx.file.java.path).endswith(_PROGRAM):
            fail("the path of java must end in bin/java, but is " + ctx.file.java.path)
        return ctx.file.java.path[:-len(_PROGRAM)], ctx.file.java.short_path[:-len(_PROGRAM)]
    repository = ctx.label.workspace_name and "../" + ctx.label.workspace_name
    return [join_paths(root, ctx.label.package, written) for root in (ctx.label.workspace_root, repository)]

def _java_runtime(ctx):
    home, runfiles_home = _homes(ctx)
    files = depset(ctx.files.srcs + ctx.files.hermetic_srcs + ctx.files.java)
    runtime = JavaRuntimeInfo(
        default_cds = ctx.file.default_cds,
        files = files,
        hermetic_files = depset(ctx.files.hermetic_srcs),
        hermetic_static_libs = [library[CcInfo] for library in ctx.attr.hermetic_static_libs],
        java_executable_exec_path = home + _PROGRAM if home else "bin/java",
        java_executable_runfiles_path = runfiles_home + _PROGRAM if runfiles_home else "bin/java",
        java_home = home,
        java_home_runfiles_path = runfiles_home,
        lib_ct_sym = ctx.file.lib_ct_sym,
        lib_modules = ctx.file.lib_modules,
        version = ctx.attr.version,
    )
    return [
        DefaultInfo(files = files, runfiles = ctx.runfiles(transitive_files = files)),
        platform_common.TemplateVariableInfo({
            "JAVA": runtime.java_executable_exec_path,
            "JAVABASE": home,
            "JAVABASE_ROOTPATH": runfiles_home,
            "JAVA_ROOTPATH": runtime.java_executable_runfiles_path,
        }),
        platform_common.ToolchainInfo(java_runtime = runtime),
        runtime,
    ]

java_runtime = rule(
    _java_runtime,
    attrs = {name: attr.label(allow_single_file = True) for name in ("default_cds", "java", "lib_ct_sym", "lib_modules")} | {
        "hermetic_srcs": attr.label_list(allow_files = True),
        "hermetic_static_libs": attr.label_list(),
        "java_home": attr.string(),
        "output_licenses": attr.string_list(),
        "srcs": attr.label_list(allow_files = True),
        "version": attr.int(),
    },
    provides = [JavaRuntimeInfo],
)
