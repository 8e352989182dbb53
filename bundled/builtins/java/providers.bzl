"""The providers of prebuilt jars, and of the JDK that runs them."""

_OWN_DEPSETS = ["compile_jars", "full_compile_jars"]
_TRANSITIVE_DEPSETS = ["transitive_compile_time_jars", "transitive_runtime_jars", "transitive_source_jars"]

def _union(field, infos, direct = []):
    return depset(direct, order = "preorder", transitive = [getattr(info, field) for info in infos])

def _module_flags(infos, add_exports = [], add_opens = []):
    flags = [info.module_flags_info for info in infos]
    return struct(add_exports = _union("add_exports", flags, add_exports), add_opens = _union("add_opens", flags, add_opens))

def _fields(jars, compile_jars, source_jars, deps, runtime_deps, exports, neverlink, add_exports, add_opens):
    outputs = [struct(class_jar = jar, compile_jar = jar, ijar = jar, source_jars = source_jars) for jar in jars]
    needed = exports + deps + runtime_deps
    return {
        "compile_jars": _union("compile_jars", exports, compile_jars),
        "full_compile_jars": _union("full_compile_jars", exports, jars),
        "java_outputs": outputs,
        "module_flags_info": _module_flags(needed, add_exports, add_opens),
        "outputs": struct(jars = outputs, jdeps = None, native_headers = None),
        "runtime_output_jars": jars,
        "source_jars": source_jars,
        "transitive_compile_time_jars": _union("transitive_compile_time_jars", exports + deps, compile_jars),
        "transitive_runtime_jars": depset() if neverlink else _union("transitive_runtime_jars", needed, jars),
        "transitive_source_jars": _union("transitive_source_jars", needed, source_jars),
    }

def _init(
        output_jar,
        compile_jar,
        source_jar = None,
        *,
        neverlink = False,
        deps = [],
        runtime_deps = [],
        exports = [],
        native_libraries = [],
        add_exports = [],
        add_opens = [],
        **_only_for_compiles):
    if native_libraries:
        fail("braze does not support native_libraries in JavaInfo: put them in data, and set java.library.path in jvm_flags")
    compile_jars = [compile_jar] if compile_jar else []
    source_jars = [source_jar] if source_jar else []
    return _fields([output_jar], compile_jars, source_jars, deps, runtime_deps, exports, neverlink, add_exports, add_opens)

# buildifier: disable=provider-params
JavaInfo, _new_java_info = provider("Jars, and those that they need.", init = _init)

# buildifier: disable=provider-params
JavaRuntimeInfo = provider("A JDK.")

def java_info(jars, source_jars = [], deps = [], runtime_deps = [], exports = [], neverlink = False, add_exports = [], add_opens = []):
    return _new_java_info(**_fields(jars, jars, source_jars, deps, runtime_deps, exports, neverlink, add_exports, add_opens))

def merge(providers):
    outputs = [output for info in providers for output in info.java_outputs]
    return _new_java_info(
        java_outputs = outputs,
        module_flags_info = _module_flags(providers),
        outputs = struct(jars = outputs, jdeps = None, native_headers = None),
        runtime_output_jars = [jar for info in providers for jar in info.runtime_output_jars],
        source_jars = [jar for info in providers for jar in info.source_jars],
        **{field: _union(field, providers) for field in _OWN_DEPSETS + _TRANSITIVE_DEPSETS}
    )
