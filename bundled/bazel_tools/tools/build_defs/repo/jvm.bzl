"""Repositories of one downloaded jar."""

load(":cache.bzl", "get_default_canonical_id")
load(":utils.bzl", "get_auth")

def _call(kind, **attributes):
    written = ["    %s = %s,\n" % (name, value) for name, value in attributes.items()]
    return "%s(\n%s)\n" % (kind, "".join(written))

def _download(ctx, urls, sha256, fallback_name):
    """Returns the name of the file, which is that of a URL where one has the right ending."""
    ending = "." + fallback_name.rpartition(".")[2]
    name = ([url.rpartition("/")[2] for url in urls if url.endswith(ending)] + [fallback_name])[0]
    canonical_id = ctx.attr.canonical_id or get_default_canonical_id(ctx, urls)
    ctx.download(urls, name, sha256, canonical_id = canonical_id, auth = get_auth(ctx, urls))
    return name

def _jvm_import_external(ctx):
    given = ctx.attr
    name = given.generated_rule_name or ctx.name
    extension = given.rule_metadata["extension"]
    jar = _download(ctx, given.artifact_urls, given.artifact_sha256, ctx.name + "." + extension)
    attributes = {key: repr(getattr(given, key)) for key in ("deps", "exports", "runtime_deps", "tags") if getattr(given, key)}
    attributes |= {"testonly": repr(given.testonly_)} | given.additional_rule_attrs
    if given.srcjar_urls and ctx.getenv("BAZEL_JVM_FETCH_SOURCES", "true").lower() == "true":
        attributes["srcjar"] = repr(_download(ctx, given.srcjar_urls, given.srcjar_sha256, ctx.name + "-src.jar"))
    key, _, value = (given.rule_metadata["import_attr"] % repr(jar)).partition("=")
    attributes[key.strip()] = value.strip()

    package = _call("package", default_visibility = repr(given.default_visibility))
    neverlink = {"neverlink": "True"} if given.neverlink else {}
    parts = [given.rule_load, package, _call(given.rule_name, name = repr(name), **(attributes | neverlink))]
    if given.generated_linkable_rule_name:
        parts.append(_call(given.rule_name, name = repr(given.generated_linkable_rule_name), **attributes))
    ctx.file("BUILD", "\n".join(parts + [given.extra_build_file_content, ""]), executable = False)
    alias = _call("alias", name = repr(extension), actual = repr("//:" + name))
    ctx.file(extension + "/BUILD", package + alias + _call("filegroup", name = '"file"', srcs = repr(["//:" + jar])), executable = False)

_TEXTS = "artifact_sha256 canonical_id extra_build_file_content generated_linkable_rule_name generated_rule_name netrc rule_load srcjar_sha256"
_LISTS = "deps exports licenses runtime_deps srcjar_urls"

jvm_import_external = repository_rule(
    _jvm_import_external,
    attrs = {name: attr.string() for name in _TEXTS.split(" ")} | {name: attr.string_list() for name in _LISTS.split(" ")} | {
        "additional_rule_attrs": attr.string_dict(),
        "artifact_urls": attr.string_list(mandatory = True, allow_empty = False),
        "auth_patterns": attr.string_dict(),
        "default_visibility": attr.string_list(default = ["//visibility:public"]),
        "neverlink": attr.bool(),
        "rule_metadata": attr.string_dict(default = {"extension": "jar", "import_attr": "jars = [%s]"}),
        "rule_name": attr.string(mandatory = True),
        "testonly_": attr.bool(),
    },
)

def _maven_urls(artifact, server_urls, packaging, classifier = None):
    parts = artifact.split(":")
    if len(parts) not in (3, 4, 5):
        fail("'%s' is not of the form GROUP:NAME[:PACKAGING[:CLASSIFIER]]:VERSION" % artifact)
    group, name, version = parts[0], parts[1], parts[-1]
    if not classifier:
        packaging, classifier = (parts[2:-1] + [packaging, None][len(parts) - 3:])
    file = "-".join([part for part in (name, version, classifier) if part]) + "." + packaging
    return ["/".join([server.rstrip("/"), group.replace(".", "/"), name, version, file]) for server in server_urls]

def convert_artifact_coordinate_to_urls(artifact, server_urls, packaging):
    return _maven_urls(artifact, server_urls, packaging)

def jvm_maven_import_external(name, artifact, server_urls, fetch_sources = False, tags = [], **kwargs):
    defaults = {"generated_rule_name": name, "rule_name": "java_import"}
    if fetch_sources:
        defaults["srcjar_urls"] = _maven_urls(artifact, server_urls, "jar", "sources")
    jvm_import_external(
        name = name,
        artifact_urls = _maven_urls(artifact, server_urls, "jar"),
        canonical_id = artifact,
        tags = tags + ["maven_coordinates=" + artifact],
        **(defaults | kwargs)
    )
