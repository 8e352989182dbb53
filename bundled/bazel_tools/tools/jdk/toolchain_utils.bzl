"""For rules that compile Java, which braze loads and does not build."""

def find_java_toolchain(ctx, _target):
    fail("%s needs a Java toolchain, and braze does not build Java" % ctx.label)

find_java_runtime_toolchain = find_java_toolchain
