# Running prebuilt jars. The targets that a Java compile needs load, and are an error when they are built.
load(":default_java_toolchain.bzl", "java_runtime_files")
load(":java_toolchain_alias.bzl", "java_host_runtime_alias", "java_runtime_alias", "java_toolchain_alias")

package(default_visibility = ["//visibility:public"])

exports_files(["launcher.sh.tpl"] + glob(["*.bzl"]))

[toolchain_type(name = name) for name in ("bootstrap_runtime_toolchain_type", "runtime_toolchain_type", "toolchain_type")]

# It is registered last, and so serves where the workspace has no JDK of its own.
toolchain(
    name = "machine_runtime_toolchain",
    toolchain = "@local_jdk//:jdk",
    toolchain_type = ":runtime_toolchain_type",
)

java_runtime_alias(name = "current_java_runtime")

java_host_runtime_alias(name = "current_host_java_runtime")

java_toolchain_alias(name = "current_java_toolchain")

[alias(
    name = name,
    actual = ":current_java_runtime",
) for name in ("host_jdk", "java_runtime_alias", "jdk", "jre", "remote_jdk11", "remotejdk_17")]

java_runtime_files(
    name = "jni_header",
    srcs = ["include/jni.h"],
)

[java_runtime_files(
    name = "jni_md_header-" + system,
    srcs = ["include/%s/jni_md.h" % system.replace("windows", "win32")],
) for system in ("darwin", "freebsd", "linux", "openbsd", "windows")]

cc_library(
    name = "jni",
    hdrs = [
        ":jni_header",
        ":jni_md_header-linux",
    ],
    includes = [
        "include",
        "include/linux",
    ],
)

sh_binary(
    name = "make_jar",
    srcs = ["make_jar.py"],
)

[java_toolchain(name = name) for name in ("ijar", "platformclasspath", "remote_toolchain", "singlejar", "toolchain")]
