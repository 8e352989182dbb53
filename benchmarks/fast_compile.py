#!/usr/bin/env python3
"""Times a clean build with and without --fast_compile, in CPU seconds of everything, and prints a Markdown row."""

import argparse
import hashlib
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Run it in the workspace.")
    parser.add_argument("name", help="what the row is called")
    parser.add_argument("--braze", default="braze", help="the program")
    parser.add_argument("--flags", default="", help="build flags, such as --repo_env=CC=clang")
    parser.add_argument("--targets", required=True, help="what is timed, with any flags of its own")
    parser.add_argument("--prepare", default="", help="targets that are built first and not timed, such as generators")
    parser.add_argument("--output-base", type=Path, help="keeps what was prepared; it must hold none of the targets")
    return parser.parse_args()


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def outputs(base: Path) -> set[Path]:
    return {path for path in base.glob("execroot/*/bazel-out/**/*") if path.is_file() and not path.is_symlink()}


def measure(build: list[str], base: Path) -> tuple[float, dict[Path, str], str]:
    """Gives the time, the digest of each object, and braze's account. Takes the outputs away again."""
    prepared = outputs(base)
    start = cpu_seconds()
    run = subprocess.run(build, capture_output=True, text=True, errors="replace")
    seconds = cpu_seconds() - start
    if run.returncode != 0:
        sys.exit(run.stderr)
    objects = {}
    for path in outputs(base) - prepared:
        if path.suffix == ".o":
            objects[path] = hashlib.sha256(path.read_bytes()).hexdigest()
        path.unlink()
    return seconds, objects, "".join(run.stderr.partition("INFO: --fast_compile")[1:])


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="braze-benchmark-") as scratch:
        base = arguments.output_base or Path(scratch)
        build = [arguments.braze, f"--output_base={base}", "build", "--symlink_prefix=/", "--earlier_results_size=0"]
        build += shlex.split(arguments.flags)
        targets = shlex.split(arguments.targets)
        if arguments.prepare:
            subprocess.run([*build, *shlex.split(arguments.prepare)], check=True)
        subprocess.run([*build, "--nobuild", *targets], check=True)
        fast, fast_objects, account = measure([*build, "--fast_compile", *targets], base)
        print(account, file=sys.stderr, flush=True)
        plain, plain_objects, _ = measure([*build, *targets], base)
    same = sum(digest == fast_objects.get(path) for path, digest in plain_objects.items())
    print("| build | objects | the same bytes | plain | `--fast_compile` | ratio |")
    print("| --- | --: | --: | --: | --: | --: |")
    print(f"| {arguments.name} | {len(plain_objects)} | {same} | {plain:.0f} s | {fast:.0f} s | {plain / fast:.2f} |")


if __name__ == "__main__":
    main()
