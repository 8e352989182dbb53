"""Forwards to @braze."""

load(
    "@braze//runtime:directory_path.bzl",
    _DirectoryPathInfo = "DirectoryPathInfo",
    _directory_path = "directory_path",
    _make_directory_path = "make_directory_path",
    _make_directory_paths = "make_directory_paths",
)

DirectoryPathInfo = _DirectoryPathInfo
directory_path = _directory_path
make_directory_path = _make_directory_path
make_directory_paths = _make_directory_paths
