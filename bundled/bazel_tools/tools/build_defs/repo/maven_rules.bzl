"""Repositories that Maven itself downloads, which are an error only if something needs them."""

load(":unsupported.bzl", "declare")

maven_aar = declare("maven_aar")
maven_dependency_plugin = lambda: None
maven_jar = declare("maven_jar")
