"""The providers of the Python rules."""

def _py_info(*, transitive_sources, uses_shared_libraries = False, imports = depset(), has_py2_only_sources = False, has_py3_only_sources = False):
    if type(transitive_sources) != "depset" or type(imports) != "depset":
        fail("PyInfo: transitive_sources and imports must be depsets")
    return {
        "has_py2_only_sources": has_py2_only_sources,
        "has_py3_only_sources": has_py3_only_sources,
        "imports": imports,
        "transitive_sources": transitive_sources,
        "uses_shared_libraries": uses_shared_libraries,
    }

PyInfo, _raw_py_info = provider("Python sources, and the folders to import them from.", init = _py_info)

def _py_runtime_info(
        *,
        python_version,
        interpreter_path = None,
        interpreter = None,
        files = None,
        coverage_tool = None,
        coverage_files = None,
        stub_shebang = None,
        bootstrap_template = None):
    if bool(interpreter_path) == bool(interpreter):
        fail("exactly one of the 'interpreter' or 'interpreter_path' attributes must be specified")
    if interpreter_path and files:
        fail("if 'interpreter_path' is given then 'files' must be empty")
    return {
        "bootstrap_template": bootstrap_template,
        "coverage_files": coverage_files or depset(),
        "coverage_tool": coverage_tool,
        "files": (files or depset()) if interpreter else None,
        "interpreter": interpreter,
        "interpreter_path": interpreter_path or None,
        "python_version": python_version,
        "stub_shebang": stub_shebang or "#!/usr/bin/env python3",
    }

PyRuntimeInfo, _raw_py_runtime_info = provider("A Python interpreter: a path on the machine, or a file of the build.", init = _py_runtime_info)

PyCcLinkParamsProvider = provider("The C++ libraries below a Python target.", fields = ["cc_info"])
