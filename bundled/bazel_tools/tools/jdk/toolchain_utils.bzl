"""For rules that run Java, or that compile it."""

def find_java_toolchain(ctx, _target):
    fail("%s needs a Java compiler, and braze runs only prebuilt jars" % ctx.label)

def find_java_runtime_toolchain(_ctx, target):
    return target[java_common.JavaRuntimeInfo]
