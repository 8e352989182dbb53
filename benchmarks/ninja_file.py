"""Makes a folder in which ninja runs the commands of a finished build.

usage: ninja_file.py EXECUTION_ROOT FOLDER AQUERY_COMMAND...
"""

import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

#: A set of inputs with more files than this, or with sets inside it, may become a phony target that many share.
MOST_INLINED = 16


def escape(path: str) -> str:
    return path.replace("$", "$$").replace(" ", "$ ").replace(":", "$:")


def shell_command(action: dict[str, Any]) -> str:
    """One line, since ninja's files cannot hold a line break in a command."""
    variables = [f"{pair['key']}={shlex.quote(pair['value'])}" for pair in action.get("environmentVariables", [])]
    command = " ".join([*variables, "exec", shlex.join(action["arguments"])])
    if "\n" in command:
        one_line = command.replace("\\", "\\\\").replace("\n", "\\n")
        command = f'eval "$(printf %b {shlex.quote(one_line)})"'
    return command.replace("$", "$$")


def convert(graph: dict[str, Any], root: Path) -> tuple[list[str], set[str]]:
    """The lines of build.ninja, and the files that its commands make."""
    fragments = {fragment["id"]: fragment for fragment in graph.get("pathFragments", [])}
    depsets = {depset["id"]: depset for depset in graph.get("depSetOfFiles", [])}
    lines = ["rule run", "  command = $line", "  description = $out"]

    @functools.cache
    def path(fragment_id: int) -> str:
        fragment = fragments[fragment_id]
        return (path(fragment["parentId"]) + "/" if "parentId" in fragment else "") + str(fragment["label"])

    files = {artifact["id"]: path(artifact["pathFragmentId"]) for artifact in graph.get("artifacts", [])}

    @functools.cache
    def inputs(depset_id: int) -> list[str]:
        depset = depsets[depset_id]
        names = [escape(files[file]) for file in depset.get("directArtifactIds", [])]
        names += [name for child in depset.get("transitiveDepSetIds", []) for name in inputs(child)]
        if len(names) <= MOST_INLINED:
            return names
        lines.append(f"build inputs-{depset_id}: phony {' '.join(names)}")
        return [f"inputs-{depset_id}"]

    made: set[str] = set()
    for action in graph.get("actions", []):
        outputs = [files[file] for file in action["outputIds"]]
        # The query also lists actions that the build did not need.
        if outputs[0] in made or not os.path.lexists(root / outputs[0]):
            continue
        needs = " ".join(name for depset in action.get("inputDepSetIds", []) for name in inputs(depset))
        rule = "run" if "arguments" in action else "phony"
        lines.append(f"build {' '.join(map(escape, outputs))}: {rule} {needs}")
        if rule == "run":
            lines.append(f"  line = {shell_command(action)}")
            made.update(outputs)
    return lines, made


def main() -> None:
    root, folder = map(Path, sys.argv[1:3])
    sys.setrecursionlimit(1_000_000)
    lines, made = convert(json.loads(subprocess.run(sys.argv[3:], check=True, stdout=subprocess.PIPE).stdout), root)

    def made_by_ninja(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if os.path.relpath(Path(parent, name), root) in made]

    # Links, written files and runfiles trees are no commands, so ninja finds them ready.
    shutil.copytree(root, folder, symlinks=True, ignore=made_by_ninja)
    (folder / "build.ninja").unlink(missing_ok=True)
    (folder / "build.ninja").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
