"""For WORKSPACE files that declare @host_platform. Nothing here needs that repository."""

def _host_platform_repo(ctx):
    ctx.file("BUILD", 'exports_files(["constraints.bzl"])')
    ctx.symlink(Label(":constraints.bzl"), "constraints.bzl")

host_platform_repo = repository_rule(_host_platform_repo)

host_platform = module_extension(lambda _: host_platform_repo(name = "host_platform"))
