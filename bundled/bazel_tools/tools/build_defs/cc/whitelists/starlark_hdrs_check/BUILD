package_group(
    name = "loose_header_check_allowed_in_toolchain",
    packages = ["public"],
)
