"""Repositories that are checked out with git."""

load(":finishing.bzl", "FINISHING_ATTRS", "finish", "pinned")
load(":git_worker.bzl", "git_repo")

# Bazel's name for it.
_CHECKOUT = ".tmp_git_root"

def _git_repository(ctx):
    prefix = ctx.attr.strip_prefix
    head = git_repo(ctx, _CHECKOUT if prefix else "")
    if prefix:
        top = ctx.path(_CHECKOUT).get_child(prefix)
        if not top.is_dir:
            fail("strip_prefix at %s does not exist in repo" % prefix)

        # The rest of the checkout stays, since links may lead there.
        ctx.delete(_CHECKOUT + "/.git")
        for entry in top.readdir():
            ctx.symlink(entry, entry.basename)
    finish(ctx)
    ctx.delete(".git")
    return pinned(ctx, commit = head.commit, branch = "", tag = "") if head.commit else None

git_repository = repository_rule(
    _git_repository,
    attrs = FINISHING_ATTRS | {
        "branch": attr.string(),
        "commit": attr.string(),
        "init_submodules": attr.bool(),
        "recursive_init_submodules": attr.bool(),
        "remote": attr.string(mandatory = True),
        # Only the one commit is fetched anyway.
        "shallow_since": attr.string(),
        "sparse_checkout_file": attr.label(),
        "sparse_checkout_patterns": attr.string_list(),
        "strip_prefix": attr.string(),
        "tag": attr.string(),
        "verbose": attr.bool(),
    },
)

new_git_repository = git_repository
