"""A GPU compiler of this machine, with the architectures that the build asks for.

All that is wrong with either is reported here: once, and before any action runs.
"""

_ArchitecturesInfo = provider(doc = "The value of a flag.", fields = ["names"])

ToolkitInfo = provider(doc = "How to compile GPU code.", fields = ["compiler", "flags", "env", "files", "mnemonic"])

def _architectures_flag_impl(ctx):
    return [_ArchitecturesInfo(names = [name for name in ctx.build_setting_value if name])]

architectures_flag = rule(_architectures_flag_impl, build_setting = config.string_list(flag = True))

def _cuda_flag(name):
    return "--generate-code=arch={},code={}".format(name.replace("sm_", "compute_"), name)

def _hip_flag(name):
    return "--offload-arch=" + name

def _toolkit_impl(ctx):
    attrs, is_hip = ctx.attr, ctx.attr.language == "hip"
    if attrs.problem:
        fail(attrs.problem)
    names = depset(attrs.flag[_ArchitecturesInfo].names).to_list()
    flag = "--@braze//gpu:" + attrs.flag.label.name
    known = "{} compiles for {}".format(attrs.title, ", ".join(attrs.architectures))
    if is_hip and not names:
        fail("HIP code runs only on the GPUs that it was compiled for, and none is named.\n" +
             "Name them with {}=NAME,... ('rocminfo' shows a machine's own). {}".format(flag, known))
    for name in names:
        parts = name.split(":") if is_hip else [name]
        has_bad_feature = [part for part in parts[1:] if part not in ["xnack+", "xnack-", "sramecc+", "sramecc-"]]
        if parts[0] not in attrs.architectures or has_bad_feature:
            fail("{} names the unknown architecture '{}'.\n{}".format(flag, name, known))
    return [ToolkitInfo(
        compiler = attrs.compiler,
        flags = attrs.flags + [_hip_flag(name) if is_hip else _cuda_flag(name) for name in names],
        env = attrs.env,
        files = depset(ctx.files.files),
        mnemonic = "HipCompile" if is_hip else "CudaCompile",
    )]

toolkit = rule(
    _toolkit_impl,
    attrs = {
        "language": attr.string(values = ["cuda", "hip"]),
        "flag": attr.label(providers = [_ArchitecturesInfo]),
        "problem": attr.string(doc = "Why nothing can be compiled."),
        "title": attr.string(),
        "compiler": attr.string(),
        "flags": attr.string_list(),
        "env": attr.string_dict(),
        "architectures": attr.string_list(),
        "files": attr.label_list(allow_files = True, doc = "A change to one of these compiles everything again."),
    },
)
