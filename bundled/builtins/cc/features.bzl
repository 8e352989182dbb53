"""bazel_features as rules_cc's toolchain macro sees it.

The built-in cc_toolchain takes no tool_map in any dialect, so the macro must make a toolchain_config as for Bazel 8.
"""

load("@bazel_features//:features.bzl", theirs = "bazel_features")

def _with(record, **changes):
    return struct(**({field: getattr(record, field) for field in dir(record)} | changes))

bazel_features = _with(theirs, cc = _with(theirs.cc, supports_starlarkified_toolchains = False))
