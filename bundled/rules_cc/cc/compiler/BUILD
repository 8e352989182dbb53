package(default_visibility = ["//visibility:public"])

alias(
    name = "compiler",
    actual = "@bazel_tools//tools/cpp:compiler",
)

[
    config_setting(
        name = compiler,
        flag_values = {"@bazel_tools//tools/cpp:compiler": compiler},
    )
    for compiler in [
        "clang",
        "clang-cl",
        "emscripten",
        "gcc",
        "mingw-gcc",
        "msvc-cl",
    ]
]
