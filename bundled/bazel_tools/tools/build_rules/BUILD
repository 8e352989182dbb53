exports_files(["test_rules.bzl"])
