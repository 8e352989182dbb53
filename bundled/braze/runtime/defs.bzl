"""Rules that pack programs and libraries so that they run on a machine that has only a driver."""

load(":bundle.bzl", _runtime_bundle = "runtime_bundle")
load(":copy_to_directory.bzl", _copy_to_directory = "copy_to_directory")
load(":directory_path.bzl", _DirectoryPathInfo = "DirectoryPathInfo", _directory_path = "directory_path")
load(":gfx.bzl", _gfx_filter = "gfx_filter", _gfx_flag = "gfx_flag")
load(
    ":packages.bzl",
    _conda_archive = "conda_archive",
    _deb_archive = "deb_archive",
    _locked_packages = "locked_packages",
    _whl_archive = "whl_archive",
)
load(":patchelf.bzl", _cc_import = "cc_import", _patchelf = "patchelf")
load(":shim.bzl", _dlopen_shim = "dlopen_shim")

DirectoryPathInfo = _DirectoryPathInfo
cc_import = _cc_import
conda_archive = _conda_archive
copy_to_directory = _copy_to_directory
deb_archive = _deb_archive
directory_path = _directory_path
dlopen_shim = _dlopen_shim
gfx_filter = _gfx_filter
gfx_flag = _gfx_flag
locked_packages = _locked_packages
patchelf = _patchelf
runtime_bundle = _runtime_bundle
whl_archive = _whl_archive
