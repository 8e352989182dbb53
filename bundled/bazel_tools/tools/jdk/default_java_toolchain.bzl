"""Declares a Java toolchain, which braze loads and does not build."""

BASE_JDK9_JVM_OPTS = []
DEFAULT_JAVACOPTS = []
DEFAULT_TOOLCHAIN_CONFIGURATION = {}
JDK9_JVM_OPTS = []
NONPREBUILT_TOOLCHAIN_CONFIGURATION = {}
PREBUILT_TOOLCHAIN_CONFIGURATION = {}
VANILLA_TOOLCHAIN_CONFIGURATION = {}

def default_java_toolchain(name, visibility = None, toolchain_definition = True, **_ignored):
    native.java_library(name = name, visibility = visibility, tags = ["manual"])
    if toolchain_definition:
        native.toolchain(
            name = name + "_definition",
            toolchain = name,
            toolchain_type = Label(":toolchain_type"),
            visibility = visibility,
        )
