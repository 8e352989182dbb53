package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

filegroup(
    name = "bzl_srcs",
    srcs = glob(["*.bzl"]),
)

# Every target of a stubbed repository is a value of this, so that no select() on one matches.
constraint_setting(name = "stubbed")
