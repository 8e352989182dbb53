"""Repositories that are folders on this machine."""

load(":finishing.bzl", "FINISHING_ATTRS", "finish")

def _folder(ctx):
    folder = ctx.workspace_root.get_child(ctx.attr.path)
    if not folder.is_dir:
        fail('The repository\'s path is "%s" (absolute: "%s") but it does not exist or is not a directory.' % (ctx.attr.path, folder))
    return folder

def _local_repository(ctx):
    ctx.symlink(_folder(ctx), ".")

local_repository = repository_rule(_local_repository, attrs = {"path": attr.string(mandatory = True)})

def _new_local_repository(ctx):
    if (ctx.attr.build_file == None) == (ctx.attr.build_file_content == _UNSET):
        fail("exactly one of build_file and build_file_content must be specified")
    for entry in _folder(ctx).readdir():
        if entry.basename != "BUILD.bazel":
            ctx.symlink(entry, entry.basename)
    content = ctx.read(ctx.attr.build_file) if ctx.attr.build_file else ctx.attr.build_file_content
    ctx.file("BUILD.bazel", content, executable = False)

# An empty BUILD file is a choice too.
_UNSET = "unset"

new_local_repository = repository_rule(
    _new_local_repository,
    attrs = {
        "build_file": attr.label(),
        "build_file_content": attr.string(default = _UNSET),
        "path": attr.string(mandatory = True),
    },
)

def _given_sources(ctx):
    ctx._copy_given_source("")
    finish(ctx)

# A module that --repo_source gives while its registry is not at hand.
given_sources = repository_rule(_given_sources, attrs = FINISHING_ATTRS)
