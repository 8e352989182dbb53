#!/usr/bin/env python3
"""Runs the cases of conformance/rules with braze, and prints each whose answer is not the one recorded from Bazel.

Usage: conformance/check.py BRAZE [CASE_FILE...]
"""

import re
import sys
import tempfile
from pathlib import Path

from workspaces import Runner, Suite

# braze words errors in its own way, but a part of the API that it lacks must not pass for the expected error.
LACKING = re.compile(r"is not defined|has no field or method|unexpected keyword|no such attribute|internal error")


def agrees(recorded: str, own: str) -> bool:
    if recorded.startswith("error: ") and own.startswith("error: "):
        return all(phrase in recorded for phrase in LACKING.findall(own))
    return recorded == own


def differences(braze: Path, file: Path) -> list[str]:
    suite = Suite(file)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".bazelrc").write_text("common --offline\n")
        program = [str(braze), "--nosystem_rc", f"--output_base={folder}/base"]
        env = {"HOME": folder, "PATH": "/usr/local/bin:/usr/bin:/bin", "USER": "tester"}
        answers = Runner(Path(folder).resolve(), program, env).answers(suite)
    found = []
    for case, answer in zip(suite.cases, answers, strict=True):
        same = len(answer) == len(case.answer) and all(map(agrees, case.answer, answer))
        if same == any(comment.startswith("# differs: ") for comment in case.comments):
            common = set(case.answer) & set(answer) if sorted(answer) != sorted(case.answer) else set()
            theirs = [f"  bazel: {line}" for line in case.answer if line not in common]
            ours = [f"  braze: {line}" for line in answer if line not in common]
            found.append("\n".join([*case.question, *(["  no longer differs"] if same else theirs + ours)]))
    return found


def main() -> None:
    braze = Path(sys.argv[1]).resolve()
    files = [Path(name) for name in sys.argv[2:]] or sorted(Path(__file__).parent.glob("rules/*/*.txt"))
    failed = False
    for file in files:
        if found := differences(braze, file):
            print(f"== {file}: {len(found)} differ", *found, sep="\n", flush=True)
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
