"""The repository that says where this machine's shell is."""

_BUILD = """\
load("@bazel_tools//tools/sh:sh_toolchain.bzl", "sh_toolchain")

sh_toolchain(name = "local_sh", path = {path}, visibility = ["//visibility:public"])
"""

def _sh_config(ctx):
    path = ctx.getenv("BAZEL_SH") or "/bin/bash"
    if not ctx.path(path).exists:
        path = ctx.which(path.rpartition("/")[2]) or path
    ctx.file("BUILD", _BUILD.format(path = repr(str(path))), executable = False)

sh_config = repository_rule(_sh_config, configure = True)

def sh_configure(name = "local_config_sh"):
    sh_config(name = name)

sh_configure_extension = module_extension(lambda _: sh_configure())
