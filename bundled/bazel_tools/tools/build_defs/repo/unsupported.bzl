"""Repositories that a workspace may declare, and that braze cannot make."""

def _unsupported(ctx):
    fail("braze does not support %s: it builds C, C++ and their tools for Linux" % ctx.attr.kind)

unsupported = repository_rule(_unsupported, attrs = {"kind": attr.string()})

def declare(kind):
    """A function that declares such a repository, whatever its arguments."""
    return lambda name, **_ignored: unsupported(name = name, kind = kind)
