"""Helpers for the rules of this folder."""

def join_paths(*parts):
    return "/".join([part for part in parts if part and part != "."])

def normalize(path):
    """Removes `.`, `..` and doubled slashes from a relative path. A `..` that cannot be resolved stays."""
    parts = []
    for part in path.split("/"):
        if part == ".." and parts and parts[-1] != "..":
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)

def short_label(label):
    """The label as a user would type it."""
    return "{}//{}:{}".format(label.workspace_name and "@" + label.workspace_name, label.package, label.name)
