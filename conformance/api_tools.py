"""The public targets of @bazel_tools, and the public symbols of its .bzl files."""

import ast
import re
from pathlib import Path

from api_probes import Prober
from workspaces import write

PREFIX = "@bazel_tools"
# Below these is what Bazel's own build needs, and what only Android's does.
NOT_FOR_USERS = re.compile(r"//(third_party|src/(main|tools|java_tools)|tools/(android|j2objc))\b")
# These gather Bazel's own sources.
BOOKKEEPING = re.compile(r".*:(BUILD.*|srcs|embedded_tools.*)")


def visible_targets(prober: Prober) -> set[str]:
    write(prober.root / "MODULE.bazel", "")
    write(prober.root / "viewer/BUILD", 'filegroup(name = "viewer")\n')
    listed = prober.bazel("query", "--keep_going", f"visible(//viewer, {PREFIX}//...:*)").stdout.decode().split()
    labels = {label.partition("bazel_tools")[2] for label in listed}
    return {PREFIX + label for label in labels if not NOT_FOR_USERS.match(label) and not BOOKKEEPING.fullmatch(label)}


def public_symbols(repository: Path) -> set[str]:
    """Each as LABEL%NAME. Starlark's syntax is Python's."""
    symbols = set()
    for file in repository.rglob("*.bzl"):
        package = file.parent
        while package != repository and not (package / "BUILD").exists():
            package = package.parent
        label = f"//{package.relative_to(repository)}:{file.relative_to(package)}".replace("//.:", "//:")
        names = []
        for statement in ast.parse(file.read_text()).body:
            if isinstance(statement, ast.FunctionDef):
                names.append(statement.name)
            elif isinstance(statement, ast.Assign):
                names += [node.id for node in ast.walk(statement.targets[0]) if isinstance(node, ast.Name)]
        if not NOT_FOR_USERS.match(label):
            symbols |= {f"{PREFIX}{label}%{name}" for name in names if not name.startswith("_")}
    return symbols


def contents(prober: Prober) -> set[str]:
    targets = visible_targets(prober)
    output_base = Path(prober.bazel("info", "output_base").stdout.decode().strip())
    return targets | public_symbols((output_base / "external/bazel_tools").resolve())
