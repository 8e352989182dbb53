"""The repository from which Bazel takes its coverage tools. braze merges reports itself, so nothing is downloaded."""

_BUILD = """\
[alias(
    name = name,
    actual = "@bazel_tools//tools/test:" + name,
    visibility = ["//visibility:public"],
) for name in ("coverage_report_generator", "lcov_merger")]
"""

_coverage_tools = repository_rule(lambda ctx: ctx.file("BUILD", _BUILD))

def _declare(ctx):
    _coverage_tools(name = "remote_coverage_tools")
    return ctx.extension_metadata(reproducible = True)

remote_coverage_tools_extension = module_extension(_declare)
