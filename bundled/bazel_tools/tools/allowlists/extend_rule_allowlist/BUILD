package_group(
    name = "extend_rule_allowlist",
    packages = ["public"],
)
