package_group(
    name = "initializer_allowlist",
    packages = ["public"],
)
