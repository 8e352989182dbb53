#!/usr/bin/env python3
"""Records what real Bazel answers to the conformance cases.

Usage: conformance/record.py [CASE_FILE...]

$BAZEL is the command that runs Bazel (default: bazelisk). USE_BAZEL_VERSION tells it which version to be.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
RELEASES = {6: "6.5.0", 7: "7.7.1", 8: "8.7.0"}


class Bazel:
    """One Bazel server, in a scratch workspace."""

    def __init__(self, root: Path, major: int) -> None:
        self.root = root
        self.major = major
        self.flags = ["--noenable_bzlmod"] if major < 8 else []
        self.write("WORKSPACE" if major < 8 else "MODULE.bazel", "")

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def run(self, command: str, *args: str) -> subprocess.CompletedProcess[str]:
        argv = [*shlex.split(os.environ.get("BAZEL", "bazelisk")), command, *self.flags, *args]
        env = {**os.environ, "USE_BAZEL_VERSION": RELEASES[self.major]}
        return subprocess.run(argv, cwd=self.root, env=env, capture_output=True, text=True, errors="replace")


@contextmanager
def bazel(major: int) -> Iterator[Bazel]:
    with tempfile.TemporaryDirectory() as root:
        server = Bazel(Path(root), major)
        try:
            yield server
        finally:
            server.run("shutdown")


def snippets(file: Path) -> list[list[str]]:
    """The cases of a language file, each as its lines with their prompts."""
    cases: list[list[str]] = []
    for line in file.read_text().splitlines():
        if line.startswith(">>> "):
            cases.append([line])
        elif line.startswith(("... ", "# differs")):
            cases[-1].append(line)
    return cases


def snippet_answer(log: str, package: str) -> str:
    if printed := re.search(rf"^DEBUG: \S*/{package}/case.bzl:\d+:\d+: (.*)", log, re.M):
        return printed[1]
    static = re.search(rf"^ERROR: \S*/{package}/case.bzl:\d+:\d+: (.*)", log, re.M)
    dynamic = re.search(rf'/{package}/case.bzl", line.*\n(?:\t.*\n)*Error(?: in \S+)?: (.*)', log)
    if failure := static or dynamic:
        return f"error: {failure[1]}"
    sys.exit(f"Bazel said nothing about {package}:\n{log}")


def record_language(server: Bazel, file: Path) -> None:
    cases = {f"{file.stem}/{index}": case for index, case in enumerate(snippets(file))}
    for package, case in cases.items():
        *statements, expression = [line[4:] for line in case if not line.startswith("#")]
        server.write(f"{package}/case.bzl", "\n".join([*statements, f"print(repr({expression}))", "done = 1\n"]))
        server.write(f"{package}/BUILD", 'load(":case.bzl", "done")\n')
    log = server.run("query", "--keep_going", "--loading_phase_threads=1", f"//{file.stem}/...").stderr
    file.write_text("".join("\n".join([*case, snippet_answer(log, package), ""]) for package, case in cases.items()))


def main() -> None:
    files = [Path(name).resolve() for name in sys.argv[1:]] or sorted(HERE.glob("*/*/*.txt"))
    by_version = defaultdict(list)
    for file in files:
        by_version[int(file.parent.name)].append(file)
    for major, group in by_version.items():
        with bazel(major) as server:
            for file in group:
                record_language(server, file)


if __name__ == "__main__":
    main()
