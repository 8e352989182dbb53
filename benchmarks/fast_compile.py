#!/usr/bin/env python3
"""Times a clean build with and without --fast_compile, in CPU seconds of everything, and prints a Markdown row."""

import argparse
import hashlib
import re
import resource
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Build:
    seconds: float
    digests: dict[Path, str]
    """Of the objects and the generated sources."""
    verdicts: set[tuple[str, str]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Run it in the workspace.")
    parser.add_argument("name", help="what the row is called")
    parser.add_argument("--braze", default="braze", help="the program")
    parser.add_argument("--flags", default="", help="build flags, such as --repo_env=CC=clang")
    parser.add_argument("--targets", required=True, help="what is timed, with any flags of its own")
    parser.add_argument("--prepare", default="", help="targets that are built first and not timed, such as generators")
    parser.add_argument("--output-base", type=Path, help="keeps what was prepared; it must hold none of the targets")
    parser.add_argument("--test", action="store_true", help="run the tests after each build, untimed, and compare them")
    return parser.parse_args()


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def outputs(base: Path) -> set[Path]:
    return {path for path in base.glob("execroot/*/bazel-out/**/*") if path.is_file() and not path.is_symlink()}


def measure(start: list[str], arguments: list[str], base: Path, runs_tests: bool) -> Build:
    """Prints braze's account of the sharing, and takes the outputs away again."""
    prepared = outputs(base)
    objects = {path: path.stat().st_mtime_ns for path in prepared if path.suffix == ".o"}
    before = cpu_seconds()
    run = subprocess.run([*start, "build", *arguments], capture_output=True, text=True, errors="replace")
    build = Build(cpu_seconds() - before, {}, set())
    if run.returncode != 0:
        sys.exit(run.stderr)
    if any(path.stat().st_mtime_ns != written for path, written in objects.items()):
        sys.exit("What was prepared has been compiled again, and timed. Prepare it with the same flags and PATH.")
    print("".join(run.stderr.partition("INFO: --fast_compile")[1:]), f"{build.seconds:.0f} s", file=sys.stderr)
    if runs_tests:
        tests = subprocess.run([*start, "test", *arguments], capture_output=True, text=True, errors="replace")
        build.verdicts = set(re.findall(r"^(\S*//\S+) +([A-Z]+)", tests.stdout, re.MULTILINE))
    for path in outputs(base) - prepared:
        if path.suffix in (".o", ".h", ".inc", ".cc", ".cpp"):
            build.digests[path] = hashlib.sha256(path.read_bytes()).hexdigest()
        path.unlink()
    return build


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="braze-benchmark-") as scratch:
        base = arguments.output_base or Path(scratch)
        start = [arguments.braze, f"--output_base={base}"]
        flags = ["--symlink_prefix=/", "--earlier_results_size=0", *shlex.split(arguments.flags)]
        timed = [*flags, *shlex.split(arguments.targets)]
        if arguments.prepare:
            subprocess.run([*start, "build", *flags, *shlex.split(arguments.prepare)], check=True)
        subprocess.run([*start, "build", "--nobuild", *timed], check=True)
        fast = measure(start, ["--fast_compile", *timed], base, arguments.test)
        plain = measure(start, timed, base, arguments.test)
    objects = {path for path in plain.digests if path.suffix == ".o"}
    changed = {path for path, digest in plain.digests.items() if digest != fast.digests.get(path)}
    times = f"{plain.seconds:.0f} s | {fast.seconds:.0f} s | {plain.seconds / fast.seconds:.2f}"
    print("| build | objects | the same bytes | plain | `--fast_compile` | ratio |")
    print("| --- | --: | --: | --: | --: | --: |")
    print(f"| {arguments.name} | {len(objects)} | {len(objects - changed)} | {times} |")
    print(f"\n{len(changed - objects)} of {len(plain.digests) - len(objects)} generated sources differ.")
    if arguments.test:
        passed = sum(verdict == "PASSED" for _, verdict in plain.verdicts)
        print(f"{passed} of {len(plain.verdicts)} tests pass plainly.")
        if fast.verdicts != plain.verdicts:
            sys.exit(f"These verdicts differ: {sorted(fast.verdicts ^ plain.verdicts)}")


if __name__ == "__main__":
    main()
