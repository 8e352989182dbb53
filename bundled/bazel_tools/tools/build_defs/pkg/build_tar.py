#!/usr/bin/env python3
"""Packs files into a tar archive that has no owners and no times."""

import argparse
import os
import posixpath
import tarfile
from pathlib import Path


def add(archive: tarfile.TarFile, name: str, source: Path, known: set[str]) -> None:
    """Adds the folders above it first, and what is below it after."""
    if name in known:
        return
    known.add(name)
    if name != ".":
        add(archive, posixpath.dirname(name), Path(), known)
    entry = tarfile.TarInfo(name)
    entry.mode = 0o755 if os.access(source, os.X_OK) else 0o644
    if source.is_dir():
        entry.type = tarfile.DIRTYPE
        archive.addfile(entry)
        for child in sorted(source.iterdir()) if source != Path() else []:
            add(archive, f"{name}/{child.name}", child, known)
    else:
        entry.size = source.stat().st_size
        with source.open("rb") as contents:
            archive.addfile(entry, contents)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("--output", required=True)
    parser.add_argument("--directory", default="")
    for repeated in ("--name", "--file"):
        parser.add_argument(repeated, action="append", default=[])
    options = parser.parse_args()
    known: set[str] = set()
    with tarfile.open(options.output, "w") as archive:
        for index, name in enumerate(options.name):
            inside = posixpath.normpath(f"{options.directory}/{name}").lstrip("/")
            add(archive, f"./{inside}", Path(options.file[index]), known)


if __name__ == "__main__":
    main()
