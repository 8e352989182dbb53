# Where the constraints were before Bazel 6.
package(default_visibility = ["//visibility:public"])

[alias(
    name = value,
    actual = "@platforms//%s:%s" % (setting, value),
) for setting, values in {
    "cpu": "aarch64 arm cpu ppc s390x x86_32 x86_64",
    "os": "android freebsd ios linux os osx windows",
}.items() for value in values.split(" ")]

[alias(
    name = name,
    actual = "@local_config_platform//:host",
) for name in ("host_platform", "target_platform")]
