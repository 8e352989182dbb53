# Test rules name these. braze runs tests itself and collects no coverage, so they are empty.
[filegroup(
    name = name,
    visibility = ["//visibility:public"],
) for name in ("collect_cc_coverage", "collect_coverage", "coverage_report_generator", "coverage_support", "runtime")]

alias(
    name = "lcov_merger",
    actual = "//tools/launcher",
    visibility = ["//visibility:public"],
)
