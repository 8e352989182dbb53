package_group(
    name = "subrules_allowlist",
    packages = ["public"],
)
