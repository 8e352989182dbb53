"""Names that projects load on every system, and call only on Windows."""

def _not_on_linux(*_args, **_kwargs):
    fail("braze runs on Linux, where there is no Visual C++")

configure_windows_toolchain = _not_on_linux
find_llvm_path = _not_on_linux
find_llvm_tool = _not_on_linux
find_msvc_tool = _not_on_linux
find_vc_path = _not_on_linux
setup_vc_env_vars = _not_on_linux
