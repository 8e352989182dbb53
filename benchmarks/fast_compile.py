#!/usr/bin/env python3
"""Times a clean build with and without --fast_compile, in CPU seconds of everything, and prints a Markdown row.

The two builds run at once and share all cores, so that a core whose speed drifts slows both alike.
"""

import argparse
import hashlib
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import tools


@dataclass
class Build:
    seconds: float
    digests: dict[Path, str]
    """Of the objects and the generated sources."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Run it in the workspace.")
    parser.add_argument("name", help="what the row is called")
    parser.add_argument("--braze", default="braze", help="the program")
    parser.add_argument("--flags", default="", help="build flags, such as --repo_env=CC=clang")
    parser.add_argument("--targets", required=True, help="what is timed, with any flags of its own")
    parser.add_argument("--prepare", default="", help="targets that are built first and not timed, such as generators")
    parser.add_argument("--test", action="store_true", help="run the tests after each build, untimed, and compare them")
    return parser.parse_args()


@dataclass
class Side:
    """The builds with the flag, or those without."""

    program: str
    base: Path
    flags: list[str]

    def command(self, name: str, *arguments: str) -> list[str]:
        return [self.program, f"--output_base={self.base}", name, *self.flags, *arguments]

    def outputs(self) -> dict[Path, int]:
        """The objects and the generated sources, each with the time at which it was written."""
        files = [path for path in self.base.glob("execroot/*/bazel-out/**/*") if path.is_file() and not path.is_symlink()]
        return {path: path.stat().st_mtime_ns for path in files if path.suffix in (".o", ".h", ".inc", ".cc", ".cpp")}

    def measure(self, targets: list[str]) -> Build:
        """Prints braze's account of the sharing."""
        prepared = self.outputs()
        try:
            run = tools.run(self.command("build", *targets), Path.cwd(), {})
        except tools.ToolError as error:
            sys.exit(str(error))
        build = Build(run.cpu_seconds, {})
        print("".join(run.stderr.partition("INFO: --fast_compile")[1:]), end="", file=sys.stderr)
        for path, written in self.outputs().items():
            if path not in prepared:
                build.digests[path.relative_to(self.base)] = hashlib.sha256(path.read_bytes()).hexdigest()
            elif written != prepared[path]:
                sys.exit(f"{path} was prepared, and then made again and timed. Prepare it with the same flags.")
        return build

    def verdicts(self, targets: list[str]) -> set[tuple[str, str]]:
        run = subprocess.run(self.command("test", *targets), capture_output=True, errors="replace")
        return set(re.findall(r"^(\S*//\S+) +([A-Z]+)", run.stdout, re.MULTILINE))


def print_row(name: str, plain: Build, fast: Build) -> None:
    objects = {path for path in plain.digests if path.suffix == ".o"}
    changed = {path for path, digest in plain.digests.items() if digest != fast.digests.get(path)}
    times = f"{plain.seconds:.1f} s | {fast.seconds:.1f} s | {plain.seconds / fast.seconds:.2f}"
    print("| build | objects | the same bytes | plain | `--fast_compile` | ratio |")
    print("| --- | --: | --: | --: | --: | --: |")
    print(f"| {name} | {len(objects)} | {len(objects - changed)} | {times} |")
    print(f"\n{len(changed - objects)} of {len(plain.digests) - len(objects)} generated sources differ.")


def main() -> None:
    arguments = parse_arguments()
    targets = shlex.split(arguments.targets)
    flags = ["--symlink_prefix=/", "--earlier_results_size=0", *shlex.split(arguments.flags)]
    with tempfile.TemporaryDirectory(prefix="braze-benchmark-") as scratch:
        plain = Side(arguments.braze, Path(scratch, "plain"), flags)
        fast = Side(arguments.braze, Path(scratch, "fast"), [*flags, "--fast_compile"])
        for side in (plain, fast):
            if arguments.prepare:
                once_and_plainly = [f"--disk_cache={scratch}/prepared", "--nofast_compile"]
                subprocess.run(side.command("build", *once_and_plainly, *shlex.split(arguments.prepare)), check=True)
            subprocess.run(side.command("build", "--nobuild", *targets), check=True)
        with ThreadPoolExecutor(2) as pool:
            print_row(arguments.name, *pool.map(Side.measure, (plain, fast), (targets, targets)))
        if arguments.test:
            expected, found = plain.verdicts(targets), fast.verdicts(targets)
            passed = sum(verdict == "PASSED" for _, verdict in expected)
            print(f"{passed} of {len(expected)} tests pass plainly.")
            if found != expected:
                sys.exit(f"These verdicts differ: {sorted(found ^ expected)}")


if __name__ == "__main__":
    main()
