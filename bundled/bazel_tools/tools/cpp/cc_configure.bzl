"""The repositories that describe this machine's C++ compiler.

@local_config_cc_toolchains only names the toolchain, so that a build without C++ never looks for a compiler.
"""

load(":lib_cc_configure.bzl", "get_cpu_value")
load(":unix_cc_configure.bzl", "VARIABLES", "configure_unix_toolchain")

MSVC_ENVVARS = []

_DISABLING_VARIABLE = "BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN"

_TOOLCHAINS = """\
load("@local_config_platform//:constraints.bzl", "HOST_CONSTRAINTS")

toolchain(
    name = "cc-toolchain-{cpu}",
    exec_compatible_with = HOST_CONSTRAINTS,
    target_compatible_with = HOST_CONSTRAINTS,
    toolchain = "@local_config_cc//:cc-compiler-{cpu}",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
"""

def _is_disabled(repository_ctx):
    return repository_ctx.os.environ.get(_DISABLING_VARIABLE) == "1"

def cc_autoconf_toolchains_impl(repository_ctx):
    text = "" if _is_disabled(repository_ctx) else _TOOLCHAINS.format(cpu = get_cpu_value(repository_ctx))
    repository_ctx.file("BUILD", text, executable = False)

def cc_autoconf_impl(repository_ctx, overriden_tools = {}):
    if _is_disabled(repository_ctx):
        repository_ctx.file("BUILD", "cc_toolchain_suite(name = 'toolchain', toolchains = {}, visibility = ['//visibility:public'])\n")
    else:
        configure_unix_toolchain(repository_ctx, get_cpu_value(repository_ctx), overriden_tools)

cc_autoconf_toolchains = repository_rule(cc_autoconf_toolchains_impl, configure = True, environ = [_DISABLING_VARIABLE])

cc_autoconf = repository_rule(cc_autoconf_impl, configure = True, environ = [_DISABLING_VARIABLE] + VARIABLES)

def _declare_repositories(_module_ctx = None):
    cc_autoconf_toolchains(name = "local_config_cc_toolchains")
    cc_autoconf(name = "local_config_cc")

def cc_configure():
    """For WORKSPACE files."""
    _declare_repositories()
    native.bind(name = "cc_toolchain", actual = "@local_config_cc//:toolchain")
    native.register_toolchains("@local_config_cc_toolchains//:all")

cc_configure_extension = module_extension(_declare_repositories)
