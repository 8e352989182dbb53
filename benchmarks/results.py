"""The samples of each row, kept in a file and printed as tables."""

import itertools
import json
from pathlib import Path
from statistics import median

from steps import STEPS
from workspaces import kind_and_size

FORMAT_VERSION = 1
TOOLS = ("braze", "Bazel", "ninja")

#: For each workspace and step, the samples of each tool: MiB for memory, otherwise seconds.
Table = dict[tuple[str, str], dict[str, list[float]]]


def load(path: Path | None) -> Table:
    if path is None or not path.exists():
        return {}
    stored = json.loads(path.read_text())
    if not isinstance(stored, dict) or stored.get("version") != FORMAT_VERSION:
        raise ValueError(f"{path} does not hold results of version {FORMAT_VERSION}; name another file")
    return {(row["workspace"], row["step"]): row["samples"] for row in stored["rows"]}


def save(table: Table, path: Path | None) -> None:
    rows = [{"workspace": workspace, "step": step, "samples": samples} for (workspace, step), samples in table.items()]
    if path is not None:
        path.write_text(json.dumps({"version": FORMAT_VERSION, "rows": rows}, indent=1) + "\n")


def in_order(table: Table) -> list[tuple[str, str]]:
    return sorted(table, key=lambda row: list(STEPS).index(row[1]))


def rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def duration(seconds: float) -> str:
    return f"{rounded(seconds * 1000)} ms" if seconds < 1 else f"{rounded(seconds)} s"


def cell(step: str, samples: list[float]) -> str:
    value = f"{rounded(median(samples))} MiB" if step == "memory" else duration(median(samples))
    return f"{value} ({len(samples)})"


def ratio(above: list[float] | None, below: list[float] | None) -> str:
    return f"{median(above) / median(below):.2f}" if above and below else ""


def markdown_table(headings: list[str], rows: list[list[str]]) -> str:
    """The first two columns are names, and the others numbers."""
    alignment = ["---", "---", *["--:"] * (len(headings) - 2)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, alignment, *rows])


def growth(table: Table) -> list[list[str]]:
    """How much more each step takes in the next larger generated workspace of a kind."""
    rows = []
    for step, title in STEPS.items():
        sizes = sorted(filter(None, (kind_and_size(workspace) for workspace, other in table if other == step)))
        for (kind, small), (next_kind, large) in itertools.pairwise(sizes):
            if kind == next_kind:
                before, after = table[f"{kind}-{small}", step], table[f"{kind}-{large}", step]
                rows.append(
                    [title, f"{kind}, {small:,} to {large:,}", *(ratio(after.get(t), before.get(t)) for t in TOOLS)]
                )
    return rows


def markdown(table: Table) -> str:
    rows = []
    for workspace, step in in_order(table):
        samples = table[workspace, step]
        braze, bazel, ninja = map(samples.get, TOOLS)
        medians = [cell(step, samples[tool]) if tool in samples else "" for tool in TOOLS]
        rows.append([STEPS[step], workspace, *medians, ratio(bazel, braze), ratio(braze, ninja)])
    parts = ["Medians, with the number of runs in brackets."]
    parts.append(markdown_table(["step", "workspace", *TOOLS, "Bazel / braze", "braze / ninja"], rows))
    if grown := growth(table):
        parts += ["The factor by which each grows with the workspace.", markdown_table(["step", "size", *TOOLS], grown)]
    return "\n\n".join(parts)
