package_group(
    name = "config_feature_flag",
    packages = ["public"],
)
