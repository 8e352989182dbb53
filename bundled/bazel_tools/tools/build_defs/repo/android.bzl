"""Android archives, which are an error only if something needs them."""

load(":unsupported.bzl", "declare")

aar_import_external = declare("aar_import_external")
aar_maven_import_external = declare("aar_maven_import_external")
