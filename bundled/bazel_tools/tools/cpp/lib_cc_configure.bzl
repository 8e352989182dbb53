"""Helpers that projects' own repository rules use to describe a toolchain."""

_CPUS = {
    "aarch64": "aarch64",
    "amd64": "k8",
    "arm": "arm",
    "armv7l": "arm",
    "mips64": "mips64",
    "ppc64": "ppc",
    "ppc64le": "ppc",
    "riscv64": "riscv64",
    "s390x": "s390x",
    "x86_64": "k8",
}

def get_cpu_value(repository_ctx):
    """This machine's value of --cpu."""
    return _CPUS.get(repository_ctx.os.arch, "piii")

def auto_configure_fail(msg):
    fail("cannot configure the C++ toolchain: {}".format(msg))

def auto_configure_warning(msg):
    print("while configuring the C++ toolchain: {}".format(msg))  # buildifier: disable=print

def is_cc_configure_debug(repository_ctx):
    return repository_ctx.os.environ.get("CC_CONFIGURE_DEBUG") == "1"

def auto_configure_warning_maybe(repository_ctx, msg):
    if is_cc_configure_debug(repository_ctx):
        auto_configure_warning(msg)

def escape_string(arg):
    """Doubles each `%`, which in a toolchain's flags would start a variable."""
    return None if arg == None else str(arg).replace("%", "%%")

def split_escaped(string, delimiter):
    """Splits at `delimiter`, except after a `%`. `%%` stands for one `%`."""
    if not delimiter or "%" in delimiter:
        fail("the delimiter must be some text without '%'")
    if not string:
        return []
    protected = string.replace("%%", "\001").replace("%" + delimiter, "\002")
    return [part.replace("\001", "%").replace("\002", delimiter) for part in protected.split(delimiter)]

def get_starlark_list(values):
    """The inside of a list of strings, for a template."""
    return ",\n    ".join(["\"{}\"".format(value) for value in values or []])

def resolve_labels(repository_ctx, labels):
    return {label: repository_ctx.path(Label(label)) for label in labels}

def get_env_var(repository_ctx, name, default = None, enable_warning = True):
    """The variable's value. Without a default it must be set."""
    if name in repository_ctx.os.environ:
        return repository_ctx.os.environ[name]
    if default == None:
        auto_configure_fail("set the environment variable {}".format(name))
    if enable_warning:
        auto_configure_warning("{} is not set, so '{}' is used".format(name, default))
    return default

def which(repository_ctx, cmd, default = None):
    found = repository_ctx.which(cmd)
    return str(found) if found else default

def which_cmd(repository_ctx, cmd, default = None):
    """The program's path. Without a default it must be in PATH."""
    return which(repository_ctx, cmd, default) or auto_configure_fail("{} is not in PATH".format(cmd))

def execute(repository_ctx, command, environment = None, expect_failure = False, expect_empty_output = False):
    """Runs a command that must end as expected, and returns its output without the surrounding space."""
    result = repository_ctx.execute(command, environment = environment or {})
    output = result.stdout.strip()
    if expect_failure != (result.return_code != 0) or expect_empty_output == bool(output):
        auto_configure_fail("{} exited with {} and printed:\n{}{}".format(command, result.return_code, result.stdout, result.stderr))
    return output

def write_builtin_include_directory_paths(repository_ctx, cc, directories, file_suffix = ""):
    """Writes a file that, as an input of every action, makes them rerun when the compiler moves."""
    is_ignored = repository_ctx.os.environ.get("BAZEL_IGNORE_SYSTEM_HEADERS_VERSIONS") == "1"
    lines = [] if is_ignored else [str(cc)] + directories
    repository_ctx.file("builtin_include_directory_paths" + file_suffix, "".join([line + "\n" for line in lines]))
