# protobuf 27 to 29 register a toolchain of this type, which resolution looks at in any build.
toolchain_type(
    name = "toolchain_type",
    visibility = ["//visibility:public"],
)
