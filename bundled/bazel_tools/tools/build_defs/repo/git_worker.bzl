"""Checking out one commit with git, for `git_repository` and for rules of its kind."""

# Set when braze runs inside a git hook, where they would make git work on the user's repository.
_FOREIGN_VARIABLES = {
    "GIT_" + name: None
    for name in "ALTERNATE_OBJECT_DIRECTORIES COMMON_DIR DIR INDEX_FILE OBJECT_DIRECTORY PREFIX WORK_TREE".split(" ")
}

def _attr(ctx, name, default = ""):
    """The calling rule need not have every attribute of `git_repository`."""
    return getattr(ctx.attr, name, None) or default

def _try_git(ctx, directory, *arguments):
    return ctx.execute(
        ("git", "-c", "core.fsmonitor=false") + arguments,
        environment = _FOREIGN_VARIABLES | {"GIT_TERMINAL_PROMPT": "0"},
        quiet = not _attr(ctx, "verbose"),
        timeout = 3600,
        working_directory = directory,
    )

def _git(ctx, directory, *arguments):
    result = _try_git(ctx, directory, *arguments)
    if result.return_code:
        fail("error running 'git %s' for %s:\n%s" % (" ".join(arguments), ctx.attr.remote, result.stderr.strip()))
    return result.stdout.strip()

def _reference(ctx):
    forms = (("", _attr(ctx, "commit")), ("refs/tags/", _attr(ctx, "tag")), ("refs/heads/", _attr(ctx, "branch")))
    references = [prefix + name for prefix, name in forms if name] or ["HEAD"]
    if len(references) > 1:
        fail("At most one of commit, tag, or branch may be provided")
    if references[0].startswith("-"):
        fail("'%s' is not a commit" % references[0])
    return references[0]

def _sparse_patterns(ctx):
    file = _attr(ctx, "sparse_checkout_file")
    return _attr(ctx, "sparse_checkout_patterns", []) + ([ctx.read(file)] if file else [])

def _check_out(ctx, directory, reference):
    _git(ctx, directory, "init", "--quiet")
    _git(ctx, directory, "remote", "add", "--", "origin", ctx.attr.remote)
    patterns = _sparse_patterns(ctx)
    if patterns:
        _git(ctx, directory, "config", "core.sparseCheckout", "true")
        ctx.file(directory + "/.git/info/sparse-checkout", "\n".join(patterns))

    # Not every server sends a single commit, and none an abbreviated one.
    if _try_git(ctx, directory, "fetch", "--depth=1", "--", "origin", reference).return_code == 0:
        _git(ctx, directory, "reset", "--hard", "FETCH_HEAD", "--")
    elif _attr(ctx, "commit"):
        _git(ctx, directory, "fetch", "--tags", "origin")
        _git(ctx, directory, "reset", "--hard", reference, "--")
    else:
        # As in Bazel, `branch` may name any reference, such as a tag or refs/pull/1/head.
        _git(ctx, directory, "fetch", "--", "origin", _attr(ctx, "branch") or reference)
        _git(ctx, directory, "reset", "--hard", "FETCH_HEAD", "--")
    recursive = ["--recursive"] if _attr(ctx, "recursive_init_submodules") else []
    if recursive or _attr(ctx, "init_submodules"):
        update = ["submodule", "update", "--init", "--checkout"] + recursive
        _git(ctx, directory, "-c", "protocol.file.allow=always", *update)
    return struct(
        commit = _git(ctx, directory, "log", "-n", "1", "--pretty=format:%H"),
        shallow_since = _git(ctx, directory, "log", "-n", "1", "--pretty=format:%cd", "--date=raw"),
    )

def _download_url(ctx, reference):
    """The name under which a checkout is listed and vendored; None for one from this machine."""
    remote = ctx.attr.remote
    if ":" not in remote or remote.startswith(("/", "file:")):
        return None
    parts = [reference]
    if _attr(ctx, "init_submodules"):
        parts.append("submodules")
    if _attr(ctx, "recursive_init_submodules"):
        parts.append("all-submodules")
    patterns = _sparse_patterns(ctx)
    if patterns:
        parts.append("sparse=%d" % hash("\n".join(patterns)))
    return "git+%s#%s" % (remote, "&".join(parts))

def git_repo(ctx, directory):
    """Checks out what the rule's `remote` and its `commit`, `tag` or `branch` name.

    Args:
      ctx: the context of the repository rule.
      directory: where the files go. A checkout that was supplied or vendored has no `.git`.

    Returns:
      A struct with the `commit` and its date, `shallow_since`.
    """
    directory = str(ctx.path(directory))
    reference = _reference(ctx)
    url = _download_url(ctx, reference)
    if ctx._copy_given_source(directory) or (url and ctx._restore_checkout(directory, url)):
        return struct(commit = _attr(ctx, "commit"), shallow_since = _attr(ctx, "shallow_since"))
    head = _check_out(ctx, directory, reference)
    if url:
        ctx._keep_checkout(directory, url)
    return head
