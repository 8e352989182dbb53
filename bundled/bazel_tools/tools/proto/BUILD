package(default_visibility = ["//visibility:public"])

# The defaults of --proto_compiler and --proto_toolchain_for_*.
[alias(
    name = name,
    actual = "@com_google_protobuf//:" + name,
) for name in ("protoc", "cc_toolchain", "java_toolchain", "javalite_toolchain")]
