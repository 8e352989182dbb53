"""Jars from Maven, which are an error only if something needs them."""

load(":unsupported.bzl", "declare")

jvm_import_external = declare("jvm_import_external")
jvm_maven_import_external = declare("jvm_maven_import_external")
