#!/usr/bin/env python3
"""Records what real Bazel answers to the conformance cases.

Usage: conformance/record.py [CASE_FILE...]

$BAZEL is the command that runs Bazel (default: bazelisk). USE_BAZEL_VERSION tells it which version to be.
"""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from workspaces import Runner, Suite, write

HERE = Path(__file__).resolve().parent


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


def short_error(message: str) -> str:
    """The innermost place in the workspace, as `FILE:LINE`, if there is one; then the start of the text."""
    below_traceback = re.search(r"^Error(?: in [^:\n]+)?: (.*)", message, re.M)
    text = below_traceback[1] if below_traceback else re.sub(r"^ERROR: (\S+:\d+:\d+: )?", "", message)
    places = re.findall(r'(?:^ERROR: |File ")\S*/workspace/([^\s:"]+)(?::|", line )(\d+)', message)
    place = "{}:{}: ".format(*places[-1]) if places else ""
    return place + " ".join(text.split("\n")[:2])[:240]


def record_language(bazel: Runner, major: int, file: Path) -> None:
    bazel.lay_out(major, {})
    cases = {f"{file.stem}/{index}": case for index, case in enumerate(snippets(file))}
    for package, case in cases.items():
        *statements, expression = [line[4:] for line in case if not line.startswith("#")]
        write(bazel.root / package / "case.bzl", "\n".join([*statements, f"print(repr({expression}))", "done = 1\n"]))
        write(bazel.root / package / "BUILD", 'load(":case.bzl", "done")\n')
    log = "\n".join(bazel.shell(major, f"bazel query --keep_going --loading_phase_threads=1 //{file.stem}/...")[1])
    file.write_text("".join("\n".join([*case, snippet_answer(log, package), ""]) for package, case in cases.items()))


def record_rules(bazel: Runner, file: Path) -> None:
    suite = Suite(file)
    for case, answer in zip(suite.cases, bazel.answers(suite), strict=True):
        case.answer = answer
    file.write_text(suite.text())


def start_afresh(bazel: Runner, major: int) -> None:
    """Empties the workspace and the outputs, but keeps the server, which is slow to start."""
    bazel.shell(major, "bazel clean")
    for entry in bazel.root.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def main() -> None:
    files = [Path(name).resolve() for name in sys.argv[1:]] or sorted(HERE.glob("*/*/*.txt"))
    by_version = defaultdict(list)
    for file in files:
        by_version[int(file.parent.name)].append(file)
    for major, group in by_version.items():
        with tempfile.TemporaryDirectory() as folder:
            program = shlex.split(os.environ.get("BAZEL", "bazelisk"))
            bazel = Runner(Path(folder), program, dict(os.environ), short_error)
            try:
                for file in group:
                    start_afresh(bazel, major)
                    if file.parent.parent.name == "language":
                        record_language(bazel, major, file)
                    else:
                        record_rules(bazel, file)
            finally:
                bazel.shell(major, "bazel shutdown")


if __name__ == "__main__":
    main()
