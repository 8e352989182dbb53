"""A file cannot both read a global and define one of the same name."""

BUILT_IN = struct(JavaInfo = JavaInfo, JavaPluginInfo = JavaPluginInfo, java_common = java_common)
