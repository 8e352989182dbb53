#!/usr/bin/env python3
"""Runs the cases of conformance/rules with braze, and prints each whose answer is not the one recorded from Bazel.

Usage: conformance/check.py BRAZE [CASE_FILE...]

$RULES_CC_FLAGS may hold the flags that give braze the real rules_cc, and the modules that it needs.
"""

import os
import sys
import tempfile
from pathlib import Path

import errors
from workspaces import Case, Runner, Suite

RULES_CC_FLAGS = os.environ.get("RULES_CC_FLAGS", "")


def agrees(case: Case, answer: list[str]) -> bool:
    if len(answer) != len(case.answer):
        return False
    for recorded, own in zip(case.answer, answer):
        if recorded.startswith("error: ") and own.startswith("error: "):
            if not errors.is_same(case.remark("says") or recorded.removeprefix("error: "), own):
                return False
        elif recorded != own:
            return False
    return True


def on_one_line(error: str) -> str:
    return " ".join(error.removeprefix("ERROR: ").split())


def differences(braze: Path, file: Path) -> list[str]:
    suite = Suite(file)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".bazelrc").write_text(f"common --offline --noshow_progress {RULES_CC_FLAGS}\n")
        program = [str(braze), "--nosystem_rc", f"--output_base={folder}/base"]
        env = {"HOME": folder, "PATH": "/usr/local/bin:/usr/bin:/bin", "USER": "tester"}
        answers = Runner(Path(folder).resolve(), program, env, on_one_line).answers(suite)
    found = []
    for case, answer in zip(suite.cases, answers, strict=True):
        same = agrees(case, answer)
        if same == bool(case.remark("differs") or (not RULES_CC_FLAGS and case.remark("built in"))):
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
