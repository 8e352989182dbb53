"""Jars from Maven, which are an error only if something needs them."""

load(":unsupported.bzl", "declare")

java_import_external = declare("java_import_external")
