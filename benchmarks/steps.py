"""What is measured, and how each measurement is set up."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tools import BazelLike, Run, Tool

#: In the order in which they run.
STEPS = {
    "cold": "cold analysis",
    "cpu": "CPU time of cold analysis",
    "memory": "peak memory of cold analysis",
    "warm": "analysis again",
    "edit-build": "analysis, one BUILD file edited",
    "clean": "clean build",
    "noop": "no-op build",
    "edit-source": "build, one source edited",
}

Measured = Iterator[tuple[str, list[float]]]


@dataclass
class Patience:
    runs: int
    seconds: float

    def repeat(self, once: Callable[[], Run]) -> list[Run]:
        deadline = time.monotonic() + self.seconds
        runs = [once()]
        while len(runs) < self.runs and time.monotonic() < deadline:
            runs.append(once())
        return runs

    def times(self, once: Callable[[], Run]) -> list[float]:
        return [run.seconds for run in self.repeat(once)]

    def times_after_edit(self, path: Path, line: str, once: Callable[[], Run]) -> list[float]:
        """Each run finds a new line at the end of the file: `line`, with a number in its braces."""
        original = path.read_bytes()

        def edit_and_run() -> Run:
            path.write_bytes(original + f"\n{line.format(time.time_ns())}\n".encode())
            return once()

        try:
            return self.times(edit_and_run)
        finally:
            path.write_bytes(original)


def measure(tool: Tool, steps: list[str], patience: Patience) -> Measured:
    """Each of the steps that the tool and its workspace allow, with its samples."""
    if not steps:
        return
    try:
        if isinstance(tool, BazelLike) and tool.workspace.analyse:
            yield from measure_analysis(tool, steps, patience)
        if tool.workspace.build:
            yield from measure_building(tool, steps, patience)
    finally:
        tool.stop()


def measure_analysis(tool: BazelLike, steps: list[str], patience: Patience) -> Measured:
    if not {"cold", "cpu", "memory", "warm", "edit-build"} & set(steps):
        return
    # Fetches the repositories and fills the file system's cache.
    tool.analyse()
    if {"cold", "cpu", "memory"} & set(steps):
        runs = patience.repeat(tool.analyse_cold)
        samples = {
            "cold": [run.seconds for run in runs],
            "cpu": [run.cpu_seconds for run in runs],
            "memory": [run.peak_mib for run in runs],
        }
        yield from (entry for entry in samples.items() if entry[0] in steps)
    if "warm" in steps:
        tool.analyse()
        yield "warm", patience.times(tool.analyse)
    if "edit-build" in steps and (edited := tool.workspace.build_file):
        rule = 'filegroup(name = "edit_{}")'
        yield "edit-build", patience.times_after_edit(tool.workspace.path / edited, rule, tool.analyse)


def measure_building(tool: Tool, steps: list[str], patience: Patience) -> Measured:
    def build_from_nothing() -> Run:
        tool.clean()
        return tool.build()

    if "clean" in steps:
        if isinstance(tool, BazelLike):
            tool.call("build", "--nobuild", "--", *tool.workspace.build)
        yield "clean", patience.times(build_from_nothing)
    if "noop" in steps or "edit-source" in steps:
        tool.build()
        tool.build()
    if "noop" in steps:
        yield "noop", patience.times(tool.build)
    if "edit-source" in steps and (edited := tool.workspace.source_file):
        yield "edit-source", patience.times_after_edit(tool.workspace.path / edited, "int edit_{};", tool.build)
