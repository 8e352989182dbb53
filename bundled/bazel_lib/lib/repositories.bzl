"""What a WORKSPACE file calls to set bazel-lib up. The rules here need neither repositories nor toolchains."""

def _nothing_needed(**_kwargs):
    pass

aspect_bazel_lib_dependencies = _nothing_needed
aspect_bazel_lib_register_toolchains = _nothing_needed
bazel_lib_dependencies = _nothing_needed
bazel_lib_register_toolchains = _nothing_needed
register_copy_to_directory_toolchains = _nothing_needed
