package_group(
    name = "extend_rule_allowlist",
    packages = ["public"],
)

package_group(
    name = "extend_rule_api_allowlist",
    packages = ["public"],
)
