package_group(
    name = "dormant_dependency_allowlist",
    packages = ["public"],
)
