#!/usr/bin/env python3
"""Holds `braze audit` against `auditwheel show` on the same wheels: the tag that each finds, and its CPU time.

Both unzip the wheel as part of the run. They take turns, and the table holds the medians. The exit code is 1 if they
disagree on any tag.
"""

import argparse
import re
import resource
import statistics
import subprocess
import sys
from pathlib import Path


def measure(command: list[str | Path], tag_pattern: str) -> tuple[float, str]:
    """CPU seconds, and the tag that the command prints."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    found = re.search(tag_pattern, " ".join(result.stdout.split()))
    if found is None:
        sys.exit(f"{command[0]} printed no tag:\n{result.stdout}{result.stderr}")
    return used() - before, found[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", type=Path, nargs="+", help="pip download --no-deps numpy scipy ...")
    parser.add_argument("--braze", type=Path, required=True, help="an optimised build")
    parser.add_argument("--auditwheel", type=Path, required=True, help="pip install auditwheel")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    print("| wheel | braze's tag | auditwheel's | braze, CPU s | auditwheel, CPU s | ratio |")
    print("| --- | --- | --- | --: | --: | --: |")
    all_agree = True
    totals = [0.0, 0.0]
    for wheel in arguments.wheels:
        ours, theirs = [], []
        for _ in range(arguments.runs):
            ours.append(measure([arguments.braze, "audit", wheel], r"The best tag is (\w+)"))
            theirs.append(measure([arguments.auditwheel, "show", wheel], r'platform tag: "(\w+)"'))
        seconds = [statistics.median(time for time, _ in runs) for runs in (ours, theirs)]
        totals = [total + time for total, time in zip(totals, seconds)]
        our_tag, their_tag = ours[0][1], theirs[0][1]
        all_agree &= our_tag == their_tag
        name = " ".join(wheel.name.split("-")[:2])
        print(f"| {name} | {our_tag} | {their_tag} | {times(seconds)} |", flush=True)
    print(f"| all | | | {times(totals)} |")
    sys.exit(0 if all_agree else 1)


def times(seconds: list[float]) -> str:
    ours, theirs = seconds
    return f"{ours:.2f} | {theirs:.2f} | {ours / theirs:.3f}"


if __name__ == "__main__":
    main()
