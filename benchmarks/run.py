#!/usr/bin/env python3
"""Times braze, Bazel and ninja on the same work, and prints medians and ratios as Markdown."""

import argparse
import fnmatch
import shlex
import sys
import tempfile
from pathlib import Path

import chart
import results
import workspaces
from steps import STEPS, Patience, measure
from tools import Bazel, Braze, Ninja, Tool, ToolError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="docs/performance.md describes the steps.")
    parser.add_argument(
        "workspaces",
        nargs="*",
        metavar="WORKSPACE",
        help=f"a folder, a TOML file that lists several, or one to generate: {{{'|'.join(workspaces.GENERATORS)}}}-SIZE",
    )
    parser.add_argument("--braze", default="braze", help="the command that runs braze")
    parser.add_argument("--bazel", help="the command that runs Bazel, which is left out without it")
    parser.add_argument("--ninja", help="the command that runs ninja, which is left out without it")
    parser.add_argument("--targets", default="//...", help="the targets of a workspace that is given as a folder")
    parser.add_argument("--flags", default="", help="build flags for braze and Bazel alike")
    parser.add_argument("--braze-flags", default="", help="build flags for braze alone")
    parser.add_argument("--rows", default="*", help=f"WORKSPACE/STEP patterns, with commas; steps: {', '.join(STEPS)}")
    parser.add_argument("--runs", type=int, default=5, help="how often each row is measured (default: 5)")
    parser.add_argument("--seconds", type=float, default=60, help="stop repeating a row after this long (default: 60)")
    parser.add_argument("--results", type=Path, help="a JSON file that keeps rows; measured ones replace their own")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the times in")
    return parser.parse_args()


def tools_for(workspace: workspaces.Workspace, arguments: argparse.Namespace, scratch: Path) -> list[Tool]:
    def command(text: str) -> list[str]:
        program, *rest = shlex.split(text)
        return [str(Path(program).absolute()) if "/" in program else program, *rest]

    flags = shlex.split(arguments.flags)
    braze = Braze(command(arguments.braze), workspace, scratch / "braze", flags + shlex.split(arguments.braze_flags))
    tools: list[Tool] = [braze]
    if arguments.ninja:
        tools.append(Ninja(command(arguments.ninja), braze, scratch / "ninja"))
    if arguments.bazel:
        tools.append(Bazel(command(arguments.bazel), workspace, scratch / "bazel", flags))
    return tools


def main() -> int:
    arguments = parse_arguments()
    patience = Patience(max(arguments.runs, 1), arguments.seconds)
    patterns = arguments.rows.split(",")
    failed = False
    with tempfile.TemporaryDirectory(prefix="braze-benchmark-") as scratch:
        try:
            table = results.load(arguments.results)
            targets = shlex.split(arguments.targets)
            chosen = [found for text in arguments.workspaces for found in workspaces.find(text, targets, Path(scratch))]
        except (OSError, ValueError) as error:
            sys.exit(f"error: {error}")
        for number, workspace in enumerate(chosen):
            steps = [step for step in STEPS if any(fnmatch.fnmatch(f"{workspace.name}/{step}", p) for p in patterns)]
            for tool in tools_for(workspace, arguments, Path(scratch, str(number))):
                try:
                    for step, samples in measure(tool, steps, patience):
                        table.setdefault((workspace.name, step), {})[tool.name] = samples
                        print(f"{workspace.name}/{step}, {tool.name}: {results.cell(step, samples)}", file=sys.stderr)
                        results.save(table, arguments.results)
                except ToolError as error:
                    print(f"error: {error}", file=sys.stderr)
                    failed = True
    if not table:
        sys.exit("error: nothing was measured; name a workspace, and check --rows")
    print(results.markdown(table))
    if arguments.chart:
        arguments.chart.write_text(chart.draw(table))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
