"""The built-in Java rules, which run prebuilt jars and compile nothing."""

load("@bazel_tools//tools/build_defs/repo:http.bzl", _http_jar = "http_jar")
load(":symbols.bzl", "BUILT_IN")

JavaInfo = BUILT_IN.JavaInfo
JavaPluginInfo = BUILT_IN.JavaPluginInfo
http_jar = _http_jar
java_common = BUILT_IN.java_common
java_common_internal_compile = java_common.compile
java_info_internal_merge = java_common.merge
java_info_to_implicit_exportable = java_common.make_non_strict

java_binary = native.java_binary
java_import = native.java_import
java_library = native.java_library
java_package_configuration = native.java_package_configuration
java_plugin = native.java_plugin
java_runtime = native.java_runtime
java_test = native.java_test
java_toolchain = native.java_toolchain
