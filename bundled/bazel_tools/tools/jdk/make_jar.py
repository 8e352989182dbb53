#!/usr/bin/env python3
"""Packs files, and the contents of other jars, into a jar whose bytes depend on nothing else."""

import argparse
import re
import stat
import zipfile
from collections.abc import Iterator
from pathlib import Path

EPOCH = (2010, 1, 1, 0, 0, 0)
MANIFEST = "META-INF/MANIFEST.MF"
# A signature covers the jar that it came in, and would make the JVM reject this one.
SIGNATURE = re.compile(r"META-INF/[^/]*\.(SF|RSA|DSA|EC)")
# Lists to which every jar adds its own lines.
REGISTRY = re.compile(r"META-INF/(services/.*[^/]|spring\.handlers|spring\.schemas)")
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


def add(jar: zipfile.ZipFile, name: str, contents: bytes) -> None:
    entry = zipfile.ZipInfo(name, EPOCH)
    entry.external_attr = (stat.S_IFDIR | 0o755 if entry.is_dir() else stat.S_IFREG | 0o644) << 16
    jar.writestr(entry, contents, zipfile.ZIP_DEFLATED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("--output", required=True)
    for repeated in ("--manifest", "--name", "--file", "--jar"):
        parser.add_argument(repeated, action="append", default=[])
    options = parser.parse_args()
    written = set()
    registries: dict[str, list[bytes]] = {}
    with zipfile.ZipFile(options.output, "w") as jar:
        for name, contents in entries(options):
            if REGISTRY.fullmatch(name):
                registries.setdefault(name, []).append(contents.removesuffix(b"\n") + b"\n")
            elif name not in written:
                # As on a class path, the first of a name wins.
                written.add(name)
                add(jar, name, contents)
        for name, lists in registries.items():
            add(jar, name, b"".join(lists))


if __name__ == "__main__":
    main()
