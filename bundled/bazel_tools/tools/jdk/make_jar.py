#!/usr/bin/env python3
"""Packs files, and the contents of other jars, into a jar whose bytes depend on nothing else."""

import argparse
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

EPOCH = (2010, 1, 1, 0, 0, 0)
MANIFEST = "META-INF/MANIFEST.MF"
# A signature covers the jar that it came in, and would make the JVM reject this one.
SIGNATURE = re.compile(r"META-INF/[^/]*\.(SF|RSA|DSA|EC)")
LONGEST_MANIFEST_LINE = 72


def manifest(lines: list[str]) -> bytes:
    folded = []
    for line in ["Manifest-Version: 1.0", *lines]:
        rest = line.encode()
        while len(rest) > LONGEST_MANIFEST_LINE:
            folded.append(rest[:LONGEST_MANIFEST_LINE])
            rest = b" " + rest[LONGEST_MANIFEST_LINE:]
        folded.append(rest)
    return b"\r\n".join([*folded, b"", b""])


def entries(options: argparse.Namespace) -> Iterator[tuple[str, bytes]]:
    yield "META-INF/", b""
    yield MANIFEST, manifest(options.manifest + ["Multi-Release: true"] * bool(options.jar))
    for name, file in zip(options.name, map(Path, options.file)):  # noqa: B905 (Python 3.9 has no strict)
        below = sorted(path for path in file.rglob("*") if path.is_file()) if file.is_dir() else [file]
        for path in below:
            yield Path(name, path.relative_to(file)).as_posix(), path.read_bytes()
    for jar in options.jar:
        with zipfile.ZipFile(jar) as archive:
            for entry in archive.infolist():
                if not SIGNATURE.fullmatch(entry.filename):
                    yield entry.filename, archive.read(entry)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("--output", required=True)
    for repeated in ("--manifest", "--name", "--file", "--jar"):
        parser.add_argument(repeated, action="append", default=[])
    options = parser.parse_args()
    written = set()
    services: dict[str, list[bytes]] = {}
    with zipfile.ZipFile(options.output, "w") as jar:
        for name, contents in entries(options):
            # As on a class path, the first of a name wins. But the lists of services add up.
            if name.startswith("META-INF/services/") and not name.endswith("/"):
                services.setdefault(name, []).append(contents.removesuffix(b"\n") + b"\n")
            elif name not in written:
                written.add(name)
                jar.writestr(zipfile.ZipInfo(name, EPOCH), contents, zipfile.ZIP_DEFLATED)
        for name, lists in services.items():
            jar.writestr(zipfile.ZipInfo(name, EPOCH), b"".join(lists), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
