"""The Java, Android and Apple globals. They let .bzl files load; calling into most of them is an error."""

load("//:java/providers.bzl", "JavaInfo", "JavaRuntimeInfo", "merge")

UNSUPPORTED_RULES = [
    "aar_import",
    "action_listener",
    "android_binary",
    "android_device",
    "android_device_script_fixture",
    "android_host_service_fixture",
    "android_instrumentation_test",
    "android_library",
    "android_local_test",
    "android_sdk",
    "android_tools_defaults_jar",
    "apple_cc_toolchain",
    "available_xcodes",
    "config_feature_flag",
    "extra_action",
    "fdo_prefetch_hints",
    "fdo_profile",
    "j2objc_library",
    "java_lite_proto_library",
    "java_package_configuration",
    "java_plugin",
    "java_plugins_flag_alias",
    "java_proto_library",
    "java_test",
    "java_toolchain",
    "memprof_profile",
    "objc_import",
    "objc_library",
    "propeller_optimize",
    "xcode_config",
    "xcode_config_alias",
    "xcode_version",
]

def refuse(what):
    fail(("braze does not support {}. " +
          "Leave this target out with a negative pattern (-- //... -//path/to:target), or build it with Bazel.").format(what))

def _refusing(module, functions):
    def refusing(name):
        return lambda *args, **kwargs: refuse(module + "." + name)

    return {name: refusing(name) for name in functions}

AndroidIdeInfo = provider()
AndroidSdkInfo = provider()
ApkInfo = provider()
AppleDebugOutputs = provider()
AppleDynamicFramework = provider()
AppleExecutableBinary = provider()
BootClassPathInfo = provider()
JavaPluginInfo = provider()
JavaRuntimeClasspathInfo = provider()
JavaToolchainInfo = provider()
MaterializedDepsInfo = provider()
ObjcInfo = provider()
ProguardSpecProvider = provider()
XcodeProperties = provider()
XcodeVersionConfig = provider()

def _dotted_version(text):
    def numbers(version):
        parts = [int(part) if part.isdigit() else 0 for part in version.split(".")]
        return parts + [0] * (8 - len(parts))

    own = numbers(text)
    return struct(numbers = own, compare_to = lambda other: int(own > other.numbers) - int(own < other.numbers))

# rules_java asks these questions as it loads.
_java_internal = struct(
    google_legacy_api_enabled = lambda: False,
    incompatible_disable_non_executable_java_binary = lambda: False,
    incompatible_java_info_merge_runtime_module_flags = lambda: False,
    **_refusing("java_common", ["check_java_toolchain_is_declared_on_rule", "check_provider_instances", "expand_java_opts"])
)

_java_common = struct(
    BootClassPathInfo = BootClassPathInfo,
    JavaPluginInfo = JavaPluginInfo,
    JavaRuntimeClasspathInfo = JavaRuntimeClasspathInfo,
    JavaRuntimeInfo = JavaRuntimeInfo,
    JavaToolchainInfo = JavaToolchainInfo,
    internal_DO_NOT_USE = lambda: _java_internal,
    merge = merge,
    provider = JavaInfo,
    **_refusing("java_common", ["compile", "default_javac_opts", "make_non_strict", "pack_sources", "run_ijar", "stamp_jar"])
)

_apple_common = struct(
    AppleDebugOutputs = AppleDebugOutputs,
    AppleDynamicFramework = AppleDynamicFramework,
    AppleExecutableBinary = AppleExecutableBinary,
    Objc = ObjcInfo,
    XcodeProperties = XcodeProperties,
    XcodeVersionConfig = XcodeVersionConfig,
    apple_toolchain = lambda: struct(**_refusing("apple_toolchain", ["developer_dir", "platform_developer_framework_dir", "sdk_dir"])),
    dotted_version = _dotted_version,
    multi_arch_split = "target",
    new_objc_provider = ObjcInfo,
    platform = struct(macos = "macos", **{
        system + kind: system + kind
        for system in ["ios", "tvos", "visionos", "watchos"]
        for kind in ["_device", "_simulator"]
    }),
    platform_type = struct(**{system: system for system in ["catalyst", "ios", "macos", "tvos", "visionos", "watchos"]}),
    **_refusing("apple_common", ["apple_host_system_env", "link_multi_arch_binary", "target_apple_env"])
)

_android_common = struct(
    AndroidIdeInfo = AndroidIdeInfo,
    android_platforms_transition = "target",
    multi_cpu_configuration = "target",
    **_refusing("android_common", ["create_device_broker_info", "create_dex_merger_actions", "resource_source_directory"])
)

def _materializer_rule(**_definition):
    return rule(lambda ctx: refuse("materializer_rule"), _lenient = True)

UNSUPPORTED_GLOBALS = {
    "AndroidIdeInfo": AndroidIdeInfo,
    "AndroidSdkInfo": AndroidSdkInfo,
    "ApkInfo": ApkInfo,
    "JavaInfo": JavaInfo,
    "JavaPluginInfo": JavaPluginInfo,
    "MaterializedDepsInfo": MaterializedDepsInfo,
    "ProguardSpecProvider": ProguardSpecProvider,
    "android_common": _android_common,
    "apple_common": _apple_common,
    "java_common": _java_common,
    "materializer_rule": _materializer_rule,
}
