[alias(
    name = name,
    actual = "//src/conditions:windows",
    visibility = ["//visibility:public"],
) for name in ("windows", "windows_msvc")]
