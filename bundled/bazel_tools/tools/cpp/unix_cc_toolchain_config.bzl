"""A toolchain configuration for GCC and Clang on Linux, made from lists of flags.

Flags appear in the order of their features. What is not defined here comes from the legacy features.
"""

load("//tools/build_defs/cc:action_names.bzl", "ALL_CC_LINK_ACTION_NAMES", ACTIONS = "ACTION_NAMES")
load(
    ":cc_toolchain_config_lib.bzl",
    "action_config",
    "env_entry",
    "env_set",
    "feature",
    "feature_set",
    "flag_group",
    "flag_set",
    "tool",
    "tool_path",
    "variable_with_value",
    "with_feature_set",
)

_C_AND_CPP = [ACTIONS.c_compile, ACTIONS.cpp_compile]
_ASSEMBLY = [ACTIONS.assemble, ACTIONS.preprocess_assemble]
_WITH_MODULES = _C_AND_CPP + [ACTIONS.cpp_header_parsing, ACTIONS.cpp_module_compile]
_PREPROCESSING = _WITH_MODULES + [ACTIONS.linkstamp_compile, ACTIONS.preprocess_assemble]

all_cpp_compile_actions = [
    ACTIONS.cpp_compile,
    ACTIONS.cpp_header_parsing,
    ACTIONS.cpp_module_codegen,
    ACTIONS.cpp_module_compile,
    ACTIONS.linkstamp_compile,
]
all_compile_actions = all_cpp_compile_actions + _ASSEMBLY + [ACTIONS.c_compile]
all_link_actions = ALL_CC_LINK_ACTION_NAMES

def _flags(actions, flags, when = [], unless = [], given = None):
    return flag_set(
        actions = actions,
        flag_groups = [flag_group(flags, expand_if_available = given)] if flags else [],
        with_features = [with_feature_set(when, unless)],
    )

def _each(actions, variable, *before):
    """The words `before`, the last of them joined to the item, for each item of a list."""
    flags = list(before[:-1]) + ["".join(before[-1:]) + "%{" + variable + "}"]
    return flag_set(actions, flag_groups = [flag_group(flags, iterate_over = variable, expand_if_available = variable)])

def _on(name, *flag_sets):
    return feature(name, enabled = True, flag_sets = list(flag_sets))

def _off(name, *flag_sets):
    return feature(name, flag_sets = list(flag_sets))

def _compile_features(attr):
    generating_code = _C_AND_CPP + _ASSEMBLY + [ACTIONS.cpp_module_codegen]
    return [
        _on(
            "default_compile_flags",
            _flags(all_compile_actions, ["-U_FORTIFY_SOURCE"], unless = ["thin_lto"]),
            _flags(all_compile_actions, attr.compile_flags),
            _flags(all_compile_actions, attr.dbg_compile_flags, when = ["dbg"]),
            _flags(all_compile_actions, attr.opt_compile_flags, when = ["opt"]),
            _flags([ACTIONS.c_compile], attr.conly_flags),
            _flags(all_cpp_compile_actions, attr.cxx_flags),
        ),
        _on("dependency_file", _flags(_WITH_MODULES + _ASSEMBLY, ["-MD", "-MF", "%{dependency_file}"], given = "dependency_file")),
        _off("serialized_diagnostics_file", _flags(
            _WITH_MODULES + _ASSEMBLY,
            ["--serialize-diagnostics", "%{serialized_diagnostics_file}"],
            given = "serialized_diagnostics_file",
        )),
        _on("random_seed", _flags(_C_AND_CPP, ["-frandom-seed=%{output_file}"], given = "output_file")),
        _on("pic", _flags(generating_code + [ACTIONS.linkstamp_compile], ["-fPIC"], given = "pic")),
        _on("per_object_debug_info", _flags(generating_code, ["-gsplit-dwarf", "-g"], given = "per_object_debug_info_file")),
        _on("preprocessor_defines", _each(_PREPROCESSING, "preprocessor_defines", "-D")),
        _on("includes", _each(_PREPROCESSING, "includes", "-include", "")),
        _on(
            "include_paths",
            _each(_PREPROCESSING, "quote_include_paths", "-iquote", ""),
            _each(_PREPROCESSING, "include_paths", "-I"),
            _each(_PREPROCESSING, "system_include_paths", "-isystem", ""),
        ),
        _off("external_include_paths", _each(_PREPROCESSING, "external_include_paths", "-isystem", "")),
    ]

def _instrumenting_features(attr):
    def sanitizer(name, kind, *more):
        flag = "-fsanitize=" + kind
        compile_flags = ["-fno-omit-frame-pointer", "-fno-sanitize-recover=all", flag] + list(more)
        return _off(name, _flags(all_compile_actions, compile_flags), _flags(all_link_actions, [flag]))

    return [
        _off("thin_lto", _flags(_C_AND_CPP + all_link_actions, ["-flto=thin"])),
        feature("coverage", provides = ["profile"], flag_sets = [
            _flags(_PREPROCESSING, attr.coverage_compile_flags),
            _flags(all_link_actions, attr.coverage_link_flags),
        ]),
        sanitizer("asan", "address", "-fno-common"),
        sanitizer("tsan", "thread"),
        sanitizer("ubsan", "undefined"),
    ]

def _library(kind, *flags, **conditions):
    return flag_group(list(flags), expand_if_equal = variable_with_value("libraries_to_link.type", kind), **conditions)

def _libraries(actions, groups):
    return flag_set(actions, flag_groups = [
        flag_group(flag_groups = groups, iterate_over = "libraries_to_link", expand_if_available = "libraries_to_link"),
    ])

def _link_features(attr):
    name, is_whole = "%{libraries_to_link.name}", "libraries_to_link.is_whole_archive"
    objects = [
        _library("object_file", name),
        _library("object_file_group", "%{libraries_to_link.object_files}", iterate_over = "libraries_to_link.object_files"),
    ]
    archiving = [ACTIONS.cpp_link_static_library]
    return [
        _off(
            "archiver_flags",
            _flags(archiving, ["rcsD", "%{output_execpath}"], given = "output_execpath"),
            _libraries(archiving, objects),
            _flags(archiving, attr.archive_flags),
        ),
        _off("generate_linkmap", _flags([ACTIONS.cpp_link_executable], ["-Wl,-Map=%{output_execpath}.map"], given = "output_execpath")),
        feature(
            "default_link_flags",
            enabled = True,
            env_sets = [env_set(all_link_actions + archiving, [env_entry("ZERO_AR_DATE", "1")])],
            flag_sets = [_flags(all_link_actions, attr.link_flags), _flags(all_link_actions, attr.opt_link_flags, when = ["opt"])],
        ),
        _off("libraries_to_link", _libraries(all_link_actions, [_library("object_file_group", "-Wl,--start-lib")] + objects + [
            _library("object_file_group", "-Wl,--end-lib"),
            _library("static_library", "-Wl,-whole-archive", name, "-Wl,-no-whole-archive", expand_if_true = is_whole),
            _library("static_library", name, expand_if_false = is_whole),
            _library("interface_library", name),
            _library("dynamic_library", "-l" + name),
            _library("versioned_dynamic_library", "-l:" + name),
        ])),
        _off("user_link_flags", _each(all_link_actions, "user_link_flags")),
        _on("default_link_libs", _flags(all_link_actions, attr.link_libs)),
        _on("static_libgcc", _flags(
            [ACTIONS.cpp_link_executable, ACTIONS.cpp_link_dynamic_library],
            ["-static-libgcc"],
            when = ["static_link_cpp_runtimes"],
        )),
    ]

def _last_features(attr):
    shared = [ACTIONS.cpp_link_dynamic_library, ACTIONS.cpp_link_nodeps_dynamic_library]
    return [
        _on("user_compile_flags", _each(all_compile_actions, "user_compile_flags")),
        _on("sysroot", _flags(_PREPROCESSING + all_link_actions, ["--sysroot=%{sysroot}"], given = "sysroot")),
        _on("unfiltered_compile_flags", _flags(all_compile_actions, attr.unfiltered_compile_flags)),
        _off("treat_warnings_as_errors", _flags(_C_AND_CPP, ["-Werror"]), _flags(all_link_actions, ["-Wl,-fatal-warnings"])),
        _off("set_soname", _flags(shared, ["-Wl,-soname,%{runtime_solib_name}"], given = "runtime_solib_name")),
    ]

def _layering_features(attr):
    own_module = ["-fmodule-name=%{module_name}", "-fmodule-map-file=%{module_map_file}"]
    return [
        _on("module_maps"),
        feature("use_module_maps", requires = [feature_set(["module_maps"])], flag_sets = [
            _flags(_WITH_MODULES, own_module + attr.extra_flags_per_feature.get("use_module_maps", []), given = "module_name"),
        ]),
        feature("layering_check", implies = ["use_module_maps"], flag_sets = [
            _flags(_WITH_MODULES, ["-fmodules-strict-decluse", "-Wprivate-header"]),
            _each(_WITH_MODULES, "dependent_module_map_files", "-fmodule-map-file="),
        ]),
    ]

def _action_configs(tools):
    def run(action, program, **more):
        return [action_config(action, tools = [tool(tools[program])], **more)] if program in tools else []

    return (
        run(ACTIONS.llvm_cov, "llvm-cov") +
        run(ACTIONS.objcopy_embed_data, "objcopy") +
        run(ACTIONS.validate_static_library, "validate_static_library") +
        run(ACTIONS.cpp_header_parsing, "parse_headers", flag_sets = [flag_set(flag_groups = [flag_group(["-xc++-header", "-fsyntax-only"])])])
    )

def _cc_toolchain_config(ctx):
    attr, tools = ctx.attr, ctx.attr.tool_paths
    on = ["archive_param_file", "gcc_quoting_for_param_files", "supports_dynamic_linker", "supports_pic"]
    on += ["supports_start_end_lib"] if attr.supports_start_end_lib else []
    off = ["dbg", "opt", "static_link_cpp_runtimes"] + (["parse_headers"] if "parse_headers" in tools else [])
    features = _compile_features(attr) + _instrumenting_features(attr) + _link_features(attr) + _last_features(attr)
    features += [_on(name) for name in on] + [_off(name) for name in off]
    if attr.compiler == "clang":
        features += _layering_features(attr)
    if "validate_static_library" in tools:
        features.append(feature("symbol_check", implies = [ACTIONS.validate_static_library]))
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        action_configs = _action_configs(tools),
        builtin_sysroot = attr.builtin_sysroot,
        cxx_builtin_include_directories = attr.cxx_builtin_include_directories,
        features = features,
        target_cpu = attr.cpu,
        tool_paths = [tool_path(name, path) for name, path in tools.items()],
        **{name: getattr(attr, name) for name in _NAMES}
    )

_NAMES = [
    "abi_libc_version",
    "abi_version",
    "compiler",
    "host_system_name",
    "target_libc",
    "target_system_name",
    "toolchain_identifier",
]

_LISTS = [
    "archive_flags",
    "compile_flags",
    "conly_flags",
    "coverage_compile_flags",
    "coverage_link_flags",
    "cxx_builtin_include_directories",
    "cxx_flags",
    "dbg_compile_flags",
    "link_flags",
    "link_libs",
    "opt_compile_flags",
    "opt_link_flags",
    "unfiltered_compile_flags",
]

cc_toolchain_config = rule(
    _cc_toolchain_config,
    attrs = {name: attr.string(mandatory = True) for name in _NAMES + ["cpu"]} | {name: attr.string_list() for name in _LISTS} | {
        "builtin_sysroot": attr.string(),
        "extra_flags_per_feature": attr.string_list_dict(),
        "supports_start_end_lib": attr.bool(),
        "tool_paths": attr.string_dict(),
    },
    provides = [CcToolchainConfigInfo],
)
