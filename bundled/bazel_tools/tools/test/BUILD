# Test rules name these. braze runs tests and collects their coverage itself, so none of them is ever used.
package(default_visibility = ["//visibility:public"])

[filegroup(name = name) for name in ("coverage_support", "runtime")]

[alias(
    name = name,
    actual = "//tools/launcher",
) for name in ("collect_cc_coverage", "collect_coverage", "coverage_report_generator", "lcov_merger")]

# Rule sets name this as what their tests run with.
toolchain_type(name = "default_test_toolchain_type")
