# Every target here but :fine fails in its own way. ../record.sh keeps what Bazel says about each.

load(":rules.bzl", "needs_toolchain", "picky")

[
    cc_library(
        name = name,
        srcs = ["src/%s.cc" % name],
    )
    for name in [
        "header",
        "std_include",
        "standard",
        "typo",
        "instruction",
        "crash",
        "twice",
    ]
]

cc_library(
    name = "flag",
    srcs = ["src/main.cc"],
    copts = ["-fno-such-thing"],
)

cc_library(
    name = "march",
    srcs = ["src/main.cc"],
    copts = ["-march=future9"],
)

cc_library(
    name = "inclusion",
    srcs = ["src/inclusion.cc"],
)

cc_binary(
    name = "undefined",
    srcs = ["src/undefined.cc"],
)

cc_binary(
    name = "library",
    srcs = ["src/main.cc"],
    linkopts = ["-lnowhere"],
)

cc_binary(
    name = "duplicate",
    srcs = [
        "src/main.cc",
        "src/twice.cc",
    ],
)

cc_binary(
    name = "libpic.so",
    srcs = ["src/absolute.S"],
    linkshared = True,
)

cc_binary(
    name = "far",
    srcs = ["src/far.cc"],
)

cc_binary(
    name = "debug",
    srcs = [
        "src/debug.S",
        "src/main.cc",
    ],
    linkopts = ["-Wl,--defsym=far_unit=0x200000000"],
)

cc_binary(
    name = "libhollow.so",
    srcs = ["src/hollow.cc"],
    linkshared = True,
)

cc_binary(
    name = "generator",
    srcs = [
        "src/undefined.cc",
        ":libhollow.so",
    ],
    linkopts = ["-Wl,--allow-shlib-undefined"],
)

[
    genrule(
        name = name,
        outs = [name + ".out"],
        cmd = cmd,
        tools = [":generator"] if ":generator" in cmd else [],
    )
    for name, cmd in {
        "lookup": "$(location :generator) > $@",
        "moved": "cp $(location :generator) alone && ./alone > $@",
        "tool": "no-such-tool > $@",
        "python": "env PATH=/nowhere python gen.py > $@",
        "module": "python3 -c 'import no_such_module' > $@",
        "full": "echo text > /dev/full",
        "readonly": "touch /usr/share/outside-the-sandbox",
        "memory": "ulimit -v 60000; echo '#include <regex>' | g++ -xc++ -c - -o $@",
        "silent": "exit 3",
        "illegal": "echo 'int main() { __builtin_trap(); }' | gcc -xc - -o trap && ./trap > $@",
        "foreign": "head -c 40 /bin/sh > cut && chmod +x cut && ./cut > $@",
        "script": "python3 -c 'int(\"many\")' > $@",
    }.items()
]

[
    filegroup(
        name = name,
        srcs = [label],
    )
    for name, label in {
        "download": "@unreachable//:files",
        "checksum": "@tampered//:files",
        "patch": "@patched//:files",
        "repository": "@undeclared//:files",
        "target": "//private:absent",
        "package": "//absent:absent",
        "visibility": "//private:hidden",
        "extract": "@garbled//:files",
        "cycle": ":back",
        "back": ":cycle",
    }.items()
]

toolchain_type(name = "unserved")

needs_toolchain(name = "toolchain")

cc_binary(
    name = "fine",
    srcs = ["src/warnings.cc"],
    copts = ["-Wall"],
)

picky(name = "check")

config_setting(
    name = "debugging",
    values = {"compilation_mode": "dbg"},
)

config_setting(
    name = "quick",
    values = {"compilation_mode": "fastbuild"},
)

config_setting(
    name = "sixty_four",
    values = {"cpu": "k8"},
)

filegroup(
    name = "unmatched",
    srcs = select({":debugging": []}),
)

filegroup(
    name = "ambiguous",
    srcs = select({
        ":quick": [],
        ":sixty_four": ["BUILD"],
    }),
)

filegroup(
    name = "incompatible",
    target_compatible_with = ["@platforms//os:windows"],
)

cc_library(
    name = "misplaced",
    srcs = ["src/stale.patch"],
)

cc_library(
    name = "provider",
    deps = [":unserved"],
)
