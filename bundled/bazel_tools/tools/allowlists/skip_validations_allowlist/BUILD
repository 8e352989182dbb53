package_group(
    name = "skip_validations_allowlist",
    packages = ["public"],
)
