# Enough for files that mention Java to load. braze does not build it.
package(default_visibility = ["//visibility:public"])

[toolchain_type(name = name) for name in ("bootstrap_runtime_toolchain_type", "runtime_toolchain_type", "toolchain_type")]

[java_library(name = name) for name in (
    "current_host_java_runtime",
    "current_java_runtime",
    "current_java_toolchain",
    "jni",
    "jni_header",
    "jni_md_header-darwin",
    "jni_md_header-linux",
    "jni_md_header-windows",
    "remote_jdk11",
)]
