"""What is done to sources after they arrive, however they do."""

load(":utils.bzl", "download_remote_files", "patch", "symlink_files", "workspace_and_buildfile")

FINISHING_ATTRS = {
    "build_file": attr.label(allow_single_file = True),
    "build_file_content": attr.string(),
    "files": attr.string_keyed_label_dict(allow_files = True),
    "patch_args": attr.string_list(),
    "patch_cmds": attr.string_list(),
    "patch_cmds_win": attr.string_list(),
    "patch_strip": attr.int(),
    "patch_tool": attr.string(),
    "patches": attr.label_list(),
    "remote_file_integrity": attr.string_dict(),
    "remote_file_urls": attr.string_list_dict(),
    "remote_module_file_integrity": attr.string(),
    "remote_module_file_urls": attr.string_list(),
    "remote_patch_strip": attr.int(),
    "remote_patches": attr.string_dict(),
    "workspace_file": attr.label(),
    "workspace_file_content": attr.string(),
}

def finish(ctx):
    workspace_and_buildfile(ctx)
    download_remote_files(ctx)
    patch(ctx)
    symlink_files(ctx)

def pinned(ctx, **changes):
    """The attributes that would fetch the same files again. Empty ones are left out."""
    given = {key: getattr(ctx.attr, key) for key in dir(ctx.attr) if key not in ("to_json", "to_proto")}
    return {key: value for key, value in (given | changes).items() if value}
