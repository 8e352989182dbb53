"""A repository of one downloaded jar, as a java_import."""

load(":jvm.bzl", "jvm_import_external")

def java_import_external(jar_sha256, jar_urls, **kwargs):
    jvm_import_external(rule_name = "java_import", artifact_sha256 = jar_sha256, artifact_urls = jar_urls, **kwargs)
