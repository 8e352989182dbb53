"""Libraries of GPU code, compiled with a toolkit of this machine, for any C++ rule to depend on."""

load(":toolkit.bzl", "ToolkitInfo")

_HEADER_EXTENSIONS = ["h", "hh", "hpp", "hxx", "cuh", "inc", "inl"]
_SOURCE_EXTENSIONS = ["cu", "hip", "cc", "cpp", "cxx"]
_MODE_FLAGS = {"opt": ["-O2", "-DNDEBUG"], "dbg": ["-g"], "fastbuild": []}

def _shared_with_cpp(ctx):
    """What must be the same on both sides of a header. A GPU compiler would refuse most other options."""
    options = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts
    macros = [option for option in options if option.startswith(("-D", "-U")) and len(option) > 2]
    standards = [option.replace("gnu++", "c++") for option in options if option.startswith(("-std=c++", "-std=gnu++"))]
    has_own_standard = [option for option in ctx.attr.copts if option.lstrip("-").split("=")[0] == "std"]
    return macros + ([] if has_own_standard else standards[-1:])

def _objects_impl(ctx):
    toolkit = ctx.attr.toolkit[ToolkitInfo]
    context = cc_common.merge_cc_infos(cc_infos = [target[CcInfo] for target in ctx.attr.headers]).compilation_context
    flags = ctx.actions.args()
    flags.add_all(toolkit.flags + _MODE_FLAGS[ctx.var["COMPILATION_MODE"]] + _shared_with_cpp(ctx))
    flags.add_all(context.defines, format_each = "-D%s")
    flags.add_all(ctx.attr.local_defines, format_each = "-D%s")
    flags.add_all(depset(transitive = [context.quote_includes, context.includes]), format_each = "-I%s")
    flags.add_all(context.system_includes, before_each = "-isystem")
    flags.add_all(getattr(context, "external_includes", []), before_each = "-isystem")
    flags.add_all(ctx.attr.copts)
    private_headers = [file for file in ctx.files.srcs if file.extension in _HEADER_EXTENSIONS]
    objects = []
    for source in [file for file in ctx.files.srcs if file.extension in _SOURCE_EXTENSIONS]:
        # A directory for each, since the compiler keeps its temporary files beside the output.
        output = ctx.actions.declare_file("_objs/{}/{}/{}.o".format(ctx.label.name, len(objects), source.basename))
        ctx.actions.run(
            executable = toolkit.compiler,
            arguments = [flags, "-c", source.path, "-o", output.path],
            inputs = depset([source] + private_headers + ctx.files.additional_compiler_inputs, transitive = [context.headers, toolkit.files]),
            outputs = [output],
            env = toolkit.env,
            mnemonic = toolkit.mnemonic,
            progress_message = "Compiling " + source.short_path,
            execution_requirements = {"no-remote-exec": ""},
        )
        objects.append(output)
    return [DefaultInfo(files = depset(objects))]

_objects = rule(
    _objects_impl,
    attrs = {
        "srcs": attr.label_list(allow_files = ["." + it for it in _SOURCE_EXTENSIONS + _HEADER_EXTENSIONS]),
        "headers": attr.label_list(providers = [CcInfo]),
        "additional_compiler_inputs": attr.label_list(allow_files = True),
        "copts": attr.string_list(),
        "local_defines": attr.string_list(),
        "toolkit": attr.label(providers = [ToolkitInfo]),
    },
    fragments = ["cpp"],
)

_INTERFACE_ATTRS = ["hdrs", "textual_hdrs", "defines", "includes", "include_prefix", "strip_include_prefix", "deps"]
_COMMON_ATTRS = ["compatible_with", "tags", "target_compatible_with", "testonly"]

def _gpu_library(name, toolkit, runtime, srcs = [], copts = [], cxxopts = [], local_defines = [], additional_compiler_inputs = [], **kwargs):
    common = {key: kwargs[key] for key in _COMMON_ATTRS if key in kwargs}
    interface = {key: kwargs[key] for key in _INTERFACE_ATTRS if key in kwargs}
    private = common | {"visibility": ["//visibility:private"]}
    headers, objects = name + ".headers", name + ".objects"
    native.cc_library(name = headers, **(interface | private))
    _objects(
        name = objects,
        srcs = srcs,
        headers = [headers] + kwargs.get("implementation_deps", []),
        additional_compiler_inputs = additional_compiler_inputs,
        copts = copts + cxxopts,
        local_defines = local_defines,
        toolkit = toolkit,
        **private
    )
    others = {key: value for key, value in kwargs.items() if key not in interface}
    native.cc_library(name = name, srcs = [objects], deps = [headers, runtime], **others)

def cuda_library(name, **kwargs):
    """A `cc_library` whose `srcs` nvcc compiles, for the architectures of `--@braze//gpu:cuda_archs`."""
    _gpu_library(name, Label("@braze_cuda//:toolkit"), Label(":cuda_runtime"), **kwargs)

def hip_library(name, **kwargs):
    """A `cc_library` whose `srcs` hipcc compiles, for the architectures of `--@braze//gpu:hip_archs`."""
    _gpu_library(name, Label("@braze_rocm//:toolkit"), Label(":hip_runtime"), **kwargs)
