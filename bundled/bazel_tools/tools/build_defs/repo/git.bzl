"""Repositories that are checked out with git."""

load(":finishing.bzl", "FINISHING_ATTRS", "finish")

# Set when braze runs inside a git hook, where they would make git work on the user's repository.
_FOREIGN_VARIABLES = {
    "GIT_" + name: None
    for name in "ALTERNATE_OBJECT_DIRECTORIES COMMON_DIR DIR INDEX_FILE OBJECT_DIRECTORY PREFIX WORK_TREE".split(" ")
}

_CHECKOUT = ".checkout"

def _try_git(ctx, *arguments):
    return ctx.execute(
        ("git", "-c", "core.fsmonitor=false") + arguments,
        environment = _FOREIGN_VARIABLES | {"GIT_TERMINAL_PROMPT": "0"},
        quiet = not ctx.attr.verbose,
        timeout = 3600,
        working_directory = _CHECKOUT,
    )

def _git(ctx, *arguments):
    result = _try_git(ctx, *arguments)
    if result.return_code:
        fail("error running 'git %s' for %s:\n%s" % (" ".join(arguments), ctx.attr.remote, result.stderr.strip()))

def _check_out(ctx, reference):
    _git(ctx, "init", "--quiet")
    _git(ctx, "remote", "add", "--", "origin", ctx.attr.remote)
    patterns = ctx.attr.sparse_checkout_patterns
    if patterns or ctx.attr.sparse_checkout_file:
        _git(ctx, "config", "core.sparseCheckout", "true")
        ctx.file(_CHECKOUT + "/.git/info/sparse-checkout", "\n".join(patterns) or ctx.read(ctx.attr.sparse_checkout_file))

    # Not every server sends a single commit, and none an abbreviated one.
    if _try_git(ctx, "fetch", "--depth=1", "--", "origin", reference).return_code == 0:
        _git(ctx, "reset", "--hard", "FETCH_HEAD", "--")
    elif ctx.attr.commit:
        _git(ctx, "fetch", "--tags", "origin")
        _git(ctx, "reset", "--hard", reference, "--")
    else:
        _git(ctx, "fetch", "--", "origin", reference)
        _git(ctx, "reset", "--hard", "FETCH_HEAD", "--")
    if ctx.attr.init_submodules or ctx.attr.recursive_init_submodules:
        recursive = ["--recursive"] if ctx.attr.recursive_init_submodules else []
        _git(ctx, "-c", "protocol.file.allow=always", "submodule", "update", "--init", "--checkout", *recursive)
    ctx.delete(_CHECKOUT + "/.git")

def _obtain(ctx, reference):
    """A checkout from another machine counts as a download, which can be vendored."""
    remote = ctx.attr.remote
    if ":" not in remote or remote.startswith(("/", "file:")):
        _check_out(ctx, reference)
        return
    sparse = ctx.attr.sparse_checkout_patterns + ([ctx.read(ctx.attr.sparse_checkout_file)] if ctx.attr.sparse_checkout_file else [])
    variant = ["submodules"] if ctx.attr.init_submodules else []
    variant += ["all-submodules"] if ctx.attr.recursive_init_submodules else []
    variant += ["sparse=%d" % hash("\n".join(sparse))] if sparse else []
    url = "git+%s#%s" % (remote, "&".join([reference] + variant))
    if not ctx._restore_checkout(_CHECKOUT, url):
        _check_out(ctx, reference)
        ctx._keep_checkout(_CHECKOUT, url)

def _git_repository(ctx):
    forms = (("", ctx.attr.commit), ("refs/tags/", ctx.attr.tag), ("refs/heads/", ctx.attr.branch))
    references = [prefix + name for prefix, name in forms if name]
    if len(references) != 1 or references[0].startswith("-"):
        fail("Exactly one of commit, tag, or branch must be provided")
    if not ctx._copy_given_source(_CHECKOUT):
        _obtain(ctx, references[0])
    top = ctx.path(_CHECKOUT + "/" + ctx.attr.strip_prefix)
    if not top.is_dir:
        fail("strip_prefix at %s does not exist in repo" % ctx.attr.strip_prefix)
    for entry in top.readdir():
        ctx.rename(entry, entry.basename)
    ctx.delete(_CHECKOUT)
    finish(ctx)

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
