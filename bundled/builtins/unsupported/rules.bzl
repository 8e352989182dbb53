"""The Android and Apple rules, those that compile Java, and a few rare ones. They load, answer queries, and fail when they are analysed."""

load("//:unsupported/modules.bzl", "refuse")

_DEPENDENCY_ATTRS = ["data", "deps", "exports", "hdrs", "jars", "plugins", "resources", "runtime_deps", "srcs"]

_JAR = {"jar": "%{name}.jar", "source_jar": "%{name}-src.jar"}
_LIBRARY_JAR = {"jar": "lib%{name}.jar", "source_jar": "lib%{name}-src.jar"}

def _rule(outputs = {}, **kind):
    return rule(
        lambda ctx: refuse(_braze.rule_kind(ctx)),
        attrs = {name: attr.label_list(allow_files = True) for name in _DEPENDENCY_ATTRS},
        outputs = outputs,
        _lenient = True,
        **kind
    )

aar_import = _rule()
action_listener = _rule()
android_binary = _rule({"apk": "%{name}.apk", "deploy_jar": "%{name}_deploy.jar"})
android_device = _rule(executable = True)
android_device_script_fixture = _rule()
android_host_service_fixture = _rule()
android_instrumentation_test = _rule(test = True)
android_library = _rule(_LIBRARY_JAR | {"aar": "%{name}.aar"})
android_local_test = _rule(test = True)
android_sdk = _rule()
android_tools_defaults_jar = _rule()
apple_cc_toolchain = _rule()
available_xcodes = _rule()
config_feature_flag = _rule()
extra_action = _rule()
fdo_prefetch_hints = _rule()
fdo_profile = _rule()
j2objc_library = _rule()
java_lite_proto_library = _rule()
java_package_configuration = _rule()
java_plugin = _rule()
java_plugins_flag_alias = _rule()
java_proto_library = _rule()
java_test = _rule(_JAR, test = True)
java_toolchain = _rule()
memprof_profile = _rule()
objc_import = _rule()
objc_library = _rule()
propeller_optimize = _rule()
xcode_config = _rule()
xcode_config_alias = _rule()
xcode_version = _rule()
