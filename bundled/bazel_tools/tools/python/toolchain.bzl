"""The rules behind a Python toolchain."""

def _runtime_of(target, version):
    if target and target[PyRuntimeInfo].python_version != version:
        fail("{} is not a runtime with python_version = \"{}\"".format(target.label, version))
    return target[PyRuntimeInfo] if target else None

def _py_runtime_pair(ctx):
    return [platform_common.ToolchainInfo(
        py2_runtime = _runtime_of(ctx.attr.py2_runtime, "PY2"),
        py3_runtime = _runtime_of(ctx.attr.py3_runtime, "PY3"),
    )]

py_runtime_pair = rule(
    _py_runtime_pair,
    attrs = {name: attr.label(providers = [PyRuntimeInfo]) for name in ("py2_runtime", "py3_runtime")},
    doc = "What a toolchain of @bazel_tools//tools/python:toolchain_type points to.",
)

py_runtime = native.py_runtime

runtime_on_path = rule(
    lambda ctx: [PyRuntimeInfo(interpreter_path = "python3", python_version = "PY3")],
    doc = "The python3 that is on PATH when a program starts.",
)

python_version = rule(
    lambda ctx: [config_common.FeatureFlagInfo(value = "PY3")],
    doc = "For conditions on the major version, of which only one is supported.",
)
