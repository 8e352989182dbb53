#!/usr/bin/env python3
"""Makes, lists and unpacks zip files whose bytes depend only on their contents.

Usage: zipper c[fC] ZIP [NAME=]FILE...     f drops folders from names, C compresses; @FILE lists the entries
       zipper x[f] ZIP [-d FOLDER] [NAME...]
       zipper v ZIP
"""

import shutil
import stat
import sys
import zipfile
from pathlib import Path, PurePosixPath

EPOCH = (2010, 1, 1, 0, 0, 0)


def create(archive: str, entries: list[str], flatten: bool, compress: bool) -> None:
    with zipfile.ZipFile(archive, "w") as output:
        for entry in entries:
            name, separator, file = entry.partition("=")
            # "NAME=" makes an empty file.
            source = Path(file if separator else name) if file or not separator else None
            is_folder = source is not None and source.is_dir()
            if flatten and is_folder:
                continue
            name = PurePosixPath(name).name if flatten else name.rstrip("/") + "/" * is_folder
            info = zipfile.ZipInfo(name, EPOCH)
            info.external_attr = (source.stat().st_mode if source else stat.S_IFREG | 0o666) << 16
            info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            output.writestr(info, source.read_bytes() if source and not is_folder else b"")


def extract(archive: zipfile.ZipFile, info: zipfile.ZipInfo, folder: Path, flatten: bool) -> None:
    name = PurePosixPath(info.filename)
    if name.is_absolute() or ".." in name.parts:
        sys.exit(f"zipper: the entry {info.filename} leaves its folder")
    if info.is_dir():
        (folder if flatten else folder / name).mkdir(parents=True, exist_ok=True)
        return
    path = folder / (name.name if flatten else name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(info) as contents, path.open("wb") as file:
        shutil.copyfileobj(contents, file)
    path.chmod(permissions(info))


def permissions(info: zipfile.ZipInfo) -> int:
    return info.external_attr >> 16 & 0o777 or 0o777


def main(mode: str = "", archive: str = "", *names: str) -> None:
    if not archive or set(mode) - set("cxvfC") or ("c" in mode) == ("x" in mode or mode == "v"):
        sys.exit(__doc__)
    folder, entries = (names[1], list(names[2:])) if names[:1] == ("-d",) and names[1:] else (".", list(names))
    if len(entries) == 1 and entries[0].startswith("@"):
        entries = [line for line in Path(entries[0][1:]).read_text().split("\n") if line]
    if "c" in mode:
        create(archive, entries, "f" in mode, "C" in mode)
        return
    with zipfile.ZipFile(archive) as contents:
        for info in contents.infolist():
            if entries and info.filename not in entries:
                continue
            if "v" in mode:
                print("d" if info.is_dir() else "f", f"{permissions(info):o}", info.filename)
            if "x" in mode:
                extract(contents, info, Path(folder), "f" in mode)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, zipfile.BadZipFile) as error:
        sys.exit(f"zipper: {error}")
