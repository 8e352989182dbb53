"""java_import, and a java_library that has nothing to compile."""

load("//:java/providers.bzl", "JavaInfo", "java_info")
load("//:unsupported/modules.bzl", "refuse")

def _jars():
    return attr.label_list(allow_files = [".jar"], providers = [JavaInfo])

_SHARED_ATTRS = {
    "add_exports": attr.string_list(),
    "add_opens": attr.string_list(),
    "data": attr.label_list(allow_files = True),
    "deps": _jars(),
    "neverlink": attr.bool(),
    "runtime_deps": _jars(),
}

# Those of a rule that could compile. Without srcs, the ones that only a compiler reads change nothing.
COMPILING_ATTRS = _SHARED_ATTRS | {
    "bootclasspath": attr.label(),
    "javacopts": attr.string_list(),
    "plugins": attr.label_list(),
    "resource_strip_prefix": attr.string(),
    "resources": attr.label_list(allow_files = True),
    "srcs": attr.label_list(allow_files = True),
    "_make_jar": attr.label(default = "@bazel_tools//tools/jdk:make_jar", executable = True, cfg = "exec"),
}

def infos_of(targets):
    return [target[JavaInfo] if JavaInfo in target else java_info(target.files.to_list()) for target in targets]

def info_of_rule(ctx, jars, source_jars = []):
    return java_info(
        jars,
        source_jars,
        deps = infos_of(ctx.attr.deps),
        runtime_deps = infos_of(ctx.attr.runtime_deps),
        exports = infos_of(getattr(ctx.attr, "exports", [])),
        neverlink = ctx.attr.neverlink,
        add_exports = ctx.attr.add_exports,
        add_opens = ctx.attr.add_opens,
    )

def runfiles_of_rule(ctx, jars):
    if ctx.attr.neverlink:
        return ctx.runfiles()
    others = ctx.attr.runtime_deps + getattr(ctx.attr, "exports", [])
    return ctx.runfiles(jars, collect_default = True).merge_all([target.default_runfiles for target in others])

def make_jar(ctx, output, files = [], jars = depset(), manifest = []):
    """Packs a jar.

    Args:
      ctx: of a rule with COMPILING_ATTRS.
      output: the jar.
      files: pairs of a path in the jar and its file.
      jars: those whose contents it takes in.
      manifest: lines for its manifest.
    """
    arguments = ctx.actions.args().use_param_file("@%s", use_always = True).set_param_file_format("multiline")
    arguments.add(output, format = "--output=%s")
    arguments.add_all(manifest, format_each = "--manifest=%s")
    for path, file in files:
        arguments.add_all(["--name=" + path, "--file=" + file.path])
    arguments.add_all(jars, format_each = "--jar=%s")
    ctx.actions.run(
        executable = ctx.executable._make_jar,
        arguments = [arguments],
        inputs = depset([file for _, file in files], transitive = [jars]),
        outputs = [output],
        mnemonic = "JavaSingleJar",
        progress_message = "Building %{output}",
        use_default_shell_env = True,
    )

def _resource_path(ctx, file):
    """Below resource_strip_prefix; else below Maven's src/*/resources, or the first java or javatests folder."""
    path = file.short_path.split("/", 2)[2] if file.short_path.startswith("../") else file.short_path
    prefix = ctx.attr.resource_strip_prefix.strip("/")
    if prefix:
        for spelling in (path, file.path):
            if spelling.startswith(prefix + "/"):
                return spelling[len(prefix) + 1:]
        fail("the resource {} is not under resource_strip_prefix, which is {}".format(path, prefix))
    folders = path.split("/")
    for index in range(len(folders) - 3):
        if folders[index] == "src" and folders[index + 2] == "resources":
            return "/".join(folders[index + 3:])
    for index in range(len(folders) - 1):
        if folders[index] in ("java", "javatests"):
            return "/".join(folders[index + 1:])
    return path

def make_own_jars(ctx, at_root = []):
    """Packs the rule's jar, which can hold only resources, and its empty jar of sources.

    Args:
      ctx: of a rule with COMPILING_ATTRS.
      at_root: more resources, which lose their folders.
    """
    if ctx.files.srcs:
        refuse("compiling Java, and {} has srcs. It runs prebuilt jars, given with java_import".format(ctx.label.name))
    resources = [(_resource_path(ctx, file), file) for file in ctx.files.resources]
    make_jar(ctx, ctx.outputs.jar, resources + [(file.basename, file) for file in at_root])
    make_jar(ctx, ctx.outputs.source_jar)

def _java_import(ctx):
    info = info_of_rule(ctx, ctx.files.jars, ctx.files.srcjar)
    return [DefaultInfo(files = depset(ctx.files.jars), runfiles = runfiles_of_rule(ctx, ctx.files.jars)), info]

java_import = rule(
    _java_import,
    attrs = _SHARED_ATTRS | {
        "constraints": attr.string_list(),
        "exports": _jars(),
        "jars": attr.label_list(allow_files = [".jar"], mandatory = True),
        "proguard_specs": attr.label_list(allow_files = True),
        "srcjar": attr.label(allow_single_file = [".jar", ".srcjar"]),
    },
    provides = [JavaInfo],
)

def _java_library(ctx):
    make_own_jars(ctx)
    jars = [ctx.outputs.jar] if ctx.files.resources else []
    return [DefaultInfo(files = depset([ctx.outputs.jar]), runfiles = runfiles_of_rule(ctx, jars)), info_of_rule(ctx, jars)]

java_library = rule(
    _java_library,
    attrs = COMPILING_ATTRS | {
        "exported_plugins": attr.label_list(),
        "exports": _jars(),
        "javabuilder_jvm_flags": attr.string_list(),
        "proguard_specs": attr.label_list(allow_files = True),
    },
    outputs = {"jar": "lib%{name}.jar", "source_jar": "lib%{name}-src.jar"},
    provides = [JavaInfo],
)
