"""Older releases of rules_python load this aspect, which served to leave Python 2."""

find_requirements = aspect(lambda target, ctx: fail("find_requirements is not supported, and neither is Python 2"))
