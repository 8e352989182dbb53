load("//runtime:job.bzl", "named_braze")

package(default_visibility = ["//visibility:public"])

# braze puts itself here.
exports_files(["bin/braze"])

# For rules that run `@patchelf`.
named_braze(name = "patchelf")
