"""Repositories that are downloaded."""

load(":cache.bzl", "get_default_canonical_id")
load(":finishing.bzl", "FINISHING_ATTRS", "finish", "pinned")
load(":utils.bzl", "get_auth")

_DOWNLOAD_ATTRS = {
    "auth_patterns": attr.string_dict(),
    "canonical_id": attr.string(),
    "integrity": attr.string(),
    "netrc": attr.string(),
    "sha256": attr.string(),
    "url": attr.string(),
    "urls": attr.string_list(),
}

def _source(ctx):
    """The arguments that say what to download."""
    urls = ([ctx.attr.url] if ctx.attr.url else []) + ctx.attr.urls
    if not urls:
        fail("At least one of url and urls must be provided")
    return dict(
        url = urls,
        sha256 = ctx.attr.sha256,
        integrity = ctx.attr.integrity,
        canonical_id = ctx.attr.canonical_id or get_default_canonical_id(ctx, urls),
        auth = get_auth(ctx, urls),
    )

def _pinned_to(ctx, download):
    return None if ctx.attr.sha256 or ctx.attr.integrity else pinned(ctx, integrity = download.integrity)

def _http_archive(ctx):
    download = ctx.download_and_extract(
        output = ctx.attr.add_prefix,
        type = ctx.attr.type,
        strip_prefix = ctx.attr.strip_prefix,
        strip_components = ctx.attr.strip_components,
        **_source(ctx)
    )
    finish(ctx)
    return _pinned_to(ctx, download)

http_archive = repository_rule(
    _http_archive,
    attrs = _DOWNLOAD_ATTRS | FINISHING_ATTRS | {
        "add_prefix": attr.string(),
        "strip_components": attr.int(),
        "strip_prefix": attr.string(),
        "type": attr.string(),
    },
)

def _download_into_package(ctx, package, path, executable, rules):
    file = ctx.path(package + "/" + path)
    if not str(file).startswith(str(ctx.path(package)) + "/") or path in ("BUILD", "BUILD.bazel"):
        fail("'%s' cannot be the name of the downloaded file" % path)
    download = ctx.download(output = file, executable = executable, **_source(ctx))
    lines = ['package(default_visibility = ["//visibility:public"])'] + [rule % repr([path]) for rule in rules]
    ctx.file(package + "/BUILD", "\n".join(lines) + "\n", executable = False)
    return _pinned_to(ctx, download)

_FILEGROUP = 'filegroup(name = "file", srcs = %s)'

def _http_file(ctx):
    return _download_into_package(ctx, "file", ctx.attr.downloaded_file_path, ctx.attr.executable, [_FILEGROUP])

http_file = repository_rule(
    _http_file,
    attrs = _DOWNLOAD_ATTRS | {"downloaded_file_path": attr.string(default = "downloaded"), "executable": attr.bool()},
)

def _http_jar(ctx):
    return _download_into_package(ctx, "jar", ctx.attr.downloaded_file_name, False, [_FILEGROUP, 'java_import(name = "jar", jars = %s)'])

http_jar = repository_rule(
    _http_jar,
    attrs = _DOWNLOAD_ATTRS | {"downloaded_file_name": attr.string(default = "downloaded.jar")},
)
