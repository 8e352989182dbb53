"""For WORKSPACE files that declare @host_platform. Nothing here needs that repository."""

load("@bazel_tools//tools:host_platform.bzl", _host_platform_repo = "host_platform_repo")

host_platform_repo = _host_platform_repo

host_platform = module_extension(lambda _: host_platform_repo(name = "host_platform"))
