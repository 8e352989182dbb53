"""Finds a program's data files: `runfiles.Create().Rlocation("my_workspace/path/to/file")`."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping


class Runfiles:
    """A runfiles tree, or a manifest that says where each file of one is."""

    def __init__(self, directory: str = "", manifest: str = "") -> None:
        self._directory = directory or manifest.removesuffix("/MANIFEST").removesuffix("_manifest")
        self._manifest = manifest
        self._paths = dict(map(_manifest_entry, _lines(manifest))) if manifest else None
        mapping = self._find("_repo_mapping")
        rows = [line.split(",") for line in _lines(mapping)] if mapping and os.path.exists(mapping) else []
        self._repositories = {(source, apparent): canonical for source, apparent, canonical in rows}

    def Rlocation(self, path: str, source_repo: str | None = None) -> str | None:
        """The path starts with a repository's name, as `source_repo` (by default the caller's) knows it."""
        if os.path.isabs(path):
            return path
        if {"", ".", ".."} & set(path.rstrip("/").split("/")):
            raise ValueError(f"not a normalized path: {path!r}")
        if source_repo is None and self._repositories:
            source_repo = self.CurrentRepository(frame=2)
        apparent, slash, rest = path.partition("/")
        return self._find(self._repositories.get((source_repo or "", apparent), apparent) + slash + rest)

    def EnvVars(self) -> dict[str, str]:
        """What a subprocess needs to find the same files."""
        manifest = {"RUNFILES_MANIFEST_FILE": self._manifest} if self._manifest else {}
        return {"RUNFILES_DIR": self._directory, "JAVA_RUNFILES": self._directory, **manifest}

    def CurrentRepository(self, frame: int = 1) -> str:
        """The canonical name of the repository that holds the calling code; empty for the main one."""
        caller = sys._getframe(frame).f_code.co_filename
        repository = caller.rpartition(".runfiles/")[2].partition("/")[0]
        return "" if repository == "_main" else repository

    def _find(self, path: str) -> str | None:
        if self._paths is None:
            return os.path.join(self._directory, path)
        # The manifest lists a folder that an action made, but not the files in it.
        listed = path
        while listed and not self._paths.get(listed):
            listed = os.path.dirname(listed)
        return self._paths[listed] + path[len(listed) :] if listed else None


def _lines(path: str) -> list[str]:
    with open(path, encoding="utf-8", newline="\n") as file:
        return [line.rstrip("\n") for line in file if line.strip()]


def _manifest_entry(line: str) -> tuple[str, str]:
    """A leading space marks a line with escapes."""
    link, _, target = line.removeprefix(" ").partition(" ")
    if line.startswith(" "):
        link, target = (p.replace(r"\s", " ").replace(r"\n", "\n").replace(r"\b", "\\") for p in (link, target))
    return link, target


def CreateManifestBased(manifest_path: str) -> Runfiles:
    return Runfiles(manifest=manifest_path)


def CreateDirectoryBased(runfiles_dir_path: str) -> Runfiles:
    return Runfiles(directory=runfiles_dir_path)


def Create(env: Mapping[str, str] | None = None) -> Runfiles | None:
    """The runfiles that the environment names, if it names any."""
    env = os.environ if env is None else env
    if manifest := env.get("RUNFILES_MANIFEST_FILE"):
        return CreateManifestBased(manifest)
    directory = env.get("RUNFILES_DIR")
    return CreateDirectoryBased(directory) if directory else None
