#!/usr/bin/env python3
"""Times the edit that a ROCm bundle makes to its plugin, beside `cp` and NixOS's patchelf.

The edit adds three needed libraries, renames `dlopen` and sets the search path. The methods take turns, and the
table holds the medians.
"""

import argparse
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

EDITS = [
    "--add-needed libzmlxrocm.so.0",
    "--add-needed librocblas.so.4",
    "--add-needed libMIOpen.so.1",
    "--set-rpath '$ORIGIN'",
    "--rename-dynamic-symbols names",
]


def methods(library: str, braze: str, patchelf: str) -> dict[str, str]:
    """Shell commands that each write the file `output`."""

    def one_run_each(program: str) -> str:
        return " && ".join([f"cp {library} output"] + [f"{program} {edit} output" for edit in EDITS])

    return {
        "`cp`": f"cp {library} output",
        "braze's `patchelf` rule": f"{braze} patchelf {' --then '.join(EDITS)} --output output {library}",
        "`braze patchelf`, `cp` and a run for each edit": one_run_each(f"{braze} patchelf"),
        "patchelf, one run": f"{patchelf} {' '.join(EDITS)} --output output {library}",
        "patchelf, `cp` and a run for each edit": one_run_each(patchelf),
    }


def measure(command: str, folder: Path) -> tuple[float, float, int]:
    """CPU seconds, peak memory in MiB, and the size of the output."""
    subprocess.run(["time", "--format=%U %S %M", "--output=usage", "sh", "-c", command], cwd=folder, check=True)
    user, system, kibibytes = map(float, (folder / "usage").read_text().split())
    size = (folder / "output").stat().st_size
    (folder / "output").unlink()
    return user + system, kibibytes / 1024, size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="xla_rocm_plugin.so from the wheel jax-rocm60-pjrt 0.5.0")
    parser.add_argument("--braze", type=Path, required=True, help="an optimised build")
    parser.add_argument("--patchelf", type=Path, required=True, help="0.18 or later: pip install patchelf")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    library = arguments.library.resolve()
    commands = methods(*(shlex.quote(str(path.resolve())) for path in [library, arguments.braze, arguments.patchelf]))

    with tempfile.TemporaryDirectory(dir=library.parent) as name:
        folder = Path(name)
        (folder / "names").write_text("dlopen zmlxrocm_dlopen\n")
        rounds = [[measure(command, folder) for command in commands.values()] for _ in range(arguments.runs)]

    medians = [[statistics.median(column) for column in zip(*runs)] for runs in zip(*rounds)]
    copy_seconds, _, copy_size = medians[0]
    print("| Method | CPU s | Times `cp` | Peak MiB | Bytes added |\n| --- | --: | --: | --: | --: |")
    for title, (seconds, memory, size) in zip(commands, medians):
        ratio = seconds / max(copy_seconds, 0.01)
        print(f"| {title} | {seconds:.2f} | {ratio:.1f} | {memory:,.0f} | {size - copy_size:,.0f} |")


if __name__ == "__main__":
    main()
