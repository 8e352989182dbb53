# Conditions for select() that are older than @platforms.
package(default_visibility = ["//visibility:public"])

SYSTEMS = {
    "darwin": "macos",
    "freebsd": "freebsd",
    "linux": "linux",
    "openbsd": "openbsd",
    "windows": "windows",
}

MACHINES = {
    "darwin_arm64": ("macos", "arm64"),
    "darwin_arm64e": ("macos", "arm64e"),
    "darwin_x86_64": ("macos", "x86_64"),
    "linux_aarch64": ("linux", "aarch64"),
    "linux_arm": ("linux", "arm"),
    "linux_mips64": ("linux", "mips64"),
    "linux_ppc": ("linux", "ppc"),
    "linux_ppc64le": ("linux", "ppc"),
    "linux_riscv64": ("linux", "riscv64"),
    "linux_s390x": ("linux", "s390x"),
    "linux_x86_64": ("linux", "x86_64"),
    "windows_arm64": ("windows", "arm64"),
    "windows_x64": ("windows", "x86_64"),
}

FLAGS = {
    "debian_build": {"define": "distribution=debian"},
    "host_windows": {"host_cpu": "x64_windows"},
    "host_windows_arm64_constraint": {"host_cpu": "arm64_windows"},
    "host_windows_x64_constraint": {"host_cpu": "x64_windows"},
    "remote": {"define": "EXECUTOR=remote"},
    "windows_msvc": {"cpu": "x64_windows_msvc"},
}

[config_setting(
    name = name,
    constraint_values = ["@platforms//os:" + os],
) for name, os in SYSTEMS.items()]

[config_setting(
    name = name,
    constraint_values = [
        "@platforms//os:" + os,
        "@platforms//cpu:" + cpu,
    ],
) for name, (os, cpu) in MACHINES.items()]

[config_setting(
    name = name,
    values = values,
) for name, values in FLAGS.items()]
