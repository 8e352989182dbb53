"""Declares a Java toolchain, which braze loads and does not build, and takes files out of a JDK."""

load(":java_toolchain_alias.bzl", "RUNTIME_TYPE")

BASE_JDK9_JVM_OPTS = []
DEFAULT_JAVACOPTS = []
DEFAULT_TOOLCHAIN_CONFIGURATION = {}
JDK9_JVM_OPTS = []
NONPREBUILT_TOOLCHAIN_CONFIGURATION = {}
PREBUILT_TOOLCHAIN_CONFIGURATION = {}
VANILLA_TOOLCHAIN_CONFIGURATION = {}

def default_java_toolchain(name, visibility = None, toolchain_definition = True, **_ignored):
    native.java_toolchain(name = name, visibility = visibility, tags = ["manual"])
    if toolchain_definition:
        native.toolchain(
            name = name + "_definition",
            toolchain = name,
            toolchain_type = Label(":toolchain_type"),
            visibility = visibility,
        )

def _runtime_file(ctx):
    runtime = ctx.toolchains[RUNTIME_TYPE].java_runtime
    ctx.actions.run_shell(
        command = 'cp "$1" "$2"',
        arguments = [runtime.java_home + "/" + ctx.attr.path, ctx.outputs.out.path],
        inputs = runtime.files,
        outputs = [ctx.outputs.out],
        use_default_shell_env = True,
    )

_copy_of_runtime_file = rule(_runtime_file, attrs = {"out": attr.output(), "path": attr.string()}, toolchains = [RUNTIME_TYPE])

def java_runtime_files(name, srcs):
    """Copies files from the JDK, such as its headers, into this package."""
    for path in srcs:
        _copy_of_runtime_file(name = "gen_" + path, path = path, out = path, tags = ["manual"])
    native.filegroup(name = name, srcs = srcs, tags = ["manual"])
