"""@host_platform, which tells @platforms//host the constraints of this machine."""

def _host_platform_repo(ctx):
    ctx.file("BUILD", 'exports_files(["constraints.bzl"])')
    ctx.symlink(Label("@local_config_platform//:constraints.bzl"), "constraints.bzl")

host_platform_repo = repository_rule(_host_platform_repo)
