"""Helpers for repository rules."""

load(
    ":netrc.bzl",
    _get_auth = "get_auth",
    _parse_netrc = "parse_netrc",
    _read_netrc = "read_netrc",
    _read_user_netrc = "read_user_netrc",
    _use_netrc = "use_netrc",
)

get_auth = _get_auth
parse_netrc = _parse_netrc
read_netrc = _read_netrc
read_user_netrc = _read_user_netrc
use_netrc = _use_netrc

def maybe(repo_rule, name, **kwargs):
    """Declares a repository unless one of that name is declared already."""
    if not native.existing_rule(name):
        repo_rule(name = name, **kwargs)

def update_attrs(orig, keys, override):
    """The attributes named by `keys`, and `name`, with `override` on top."""
    return {key: getattr(orig, key) for key in list(keys) + ["name"] if getattr(orig, key) != None} | override

def workspace_and_buildfile(ctx):
    """Writes the files that `build_file`, `workspace_file` and their `_content` forms give."""
    for kind, output in (("build_file", "BUILD.bazel"), ("workspace_file", "WORKSPACE")):
        file, content = getattr(ctx.attr, kind, None), getattr(ctx.attr, kind + "_content", "")
        if file and content:
            fail("Only one of %s and %s_content can be provided." % (kind, kind))
        if file or content:
            ctx.file(output, ctx.read(file) if file else content, executable = False)
        elif kind == "workspace_file" and int(native.bazel_version.partition(".")[0]) < 8:
            ctx.file(output, "workspace(name = \"%s\")\n" % ctx.name, executable = False)

def download_remote_files(ctx, auth = None):
    """Lays the files of `remote_file_urls` over the repository."""
    downloads = [
        ctx.download(
            urls,
            path,
            auth = get_auth(ctx, urls) if auth == None else auth,
            block = False,
            # A registry keeps no modes, and overlays hold scripts.
            executable = True,
            integrity = ctx.attr.remote_file_integrity.get(path, ""),
        )
        for path, urls in ctx.attr.remote_file_urls.items()
    ]
    for download in downloads:
        download.wait()

def symlink_files(ctx):
    """Lays the files of `files` over the repository."""
    for path, label in ctx.attr.files.items():
        if not ctx.path(label).exists:
            fail("the file %s does not exist" % label)
        ctx.delete(path)
        ctx.symlink(label, path)

def _strip_level(patch_args):
    """The number in the last -pN; None if there are other arguments, which only the real program knows."""
    if not all([argument.startswith("-p") and argument[2:].isdigit() for argument in patch_args]):
        return None
    return int(patch_args[-1][2:]) if patch_args else 0

def patch(ctx, patches = None, patch_cmds = None, patch_cmds_win = None, patch_tool = None, patch_args = None, auth = None):
    """Applies `remote_patches`, `patches` and `patch_cmds`. Each argument defaults to the attribute of its name."""

    def given(value, attribute, default):
        return getattr(ctx.attr, attribute, default) if value == None else value

    for url, integrity in given(None, "remote_patches", {}).items():
        file = ".remote_patch/" + url.split("/")[-1]
        if ctx._skips_patch(file):
            continue
        ctx.download(url, file, integrity = integrity, auth = get_auth(ctx, [url]) if auth == None else auth)
        ctx.patch(file, given(None, "remote_patch_strip", 0))
        ctx.delete(".remote_patch")

    # The registry's file is the one that counts, and the user's patches may change it.
    if given(None, "remote_module_file_urls", []):
        urls = ctx.attr.remote_module_file_urls
        ctx.download(urls, "MODULE.bazel", integrity = ctx.attr.remote_module_file_integrity, auth = get_auth(ctx, urls))

    tool, arguments = given(patch_tool, "patch_tool", ""), given(patch_args, "patch_args", [])
    if given(None, "patch_strip", 0):
        arguments = ["-p%d" % ctx.attr.patch_strip] + arguments
    strip = None if tool else _strip_level(arguments)
    shell = ctx.os.environ.get("BAZEL_SH", "bash")
    for file in given(patches, "patches", []):
        if strip != None:
            ctx.patch(file, strip)
        elif not ctx._skips_patch(file):
            script = 'file=$1; shift; exec %s "$@" <"$file"' % (tool or "patch")
            result = ctx.execute([shell, "-c", script, "patch", ctx.path(file)] + arguments)
            if result.return_code:
                ctx._patch_failed(file, result.stdout + result.stderr)
    for command in given(patch_cmds, "patch_cmds", []):
        result = ctx.execute([shell, "-c", command])
        if result.return_code:
            fail("Error applying patch command %s:\n%s%s" % (command, result.stdout, result.stderr))
