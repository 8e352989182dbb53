"""A JDK that is installed on the machine."""

load(":java_toolchain_alias.bzl", "RUNTIME_TYPE", "checked_runtime")

_BUILD = """\
load("@bazel_tools//tools/jdk:local_java_repository.bzl", "installed_jdk")

package(default_visibility = ["//visibility:public"])

installed_jdk(name = {name}, version = {version})
"""

# Those that Java runs with, or that programs compile against.
_FOLDERS = ["bin", "conf", "include", "jre", "lib"]

def _java_home(ctx):
    named = ctx.attr.java_home or ctx.getenv("JAVA_HOME")
    if named:
        return ctx.path(named)
    program = ctx.which("java")
    if not program:
        fail("no JDK was found: install one, or name its folder with --repo_env=JAVA_HOME=DIR")
    return program.realpath.dirname.dirname

def _version(ctx, home):
    """The feature release, such as 17; 0 if the JDK does not say."""
    release = home.get_child("release")
    for line in ctx.read(release, watch = "yes").splitlines() if release.exists else []:
        if line.startswith('JAVA_VERSION="'):
            number = line.split('"')[1].removeprefix("1.").replace("-", ".").split(".")[0]
            return int(number) if number.isdigit() else 0
    return 0

def _local_java_repository(ctx):
    home = _java_home(ctx)
    if not home.get_child("bin/java").exists:
        fail("%s is no JDK, as it has no bin/java: name another with --repo_env=JAVA_HOME=DIR" % home)
    for folder in _FOLDERS:
        if home.get_child(folder).exists:
            ctx.symlink(home.get_child(folder), folder)
    version = int(ctx.attr.version) if ctx.attr.version.isdigit() else _version(ctx, home)
    ctx.file("BUILD", _BUILD.format(name = repr(ctx.attr.runtime_name), version = version), executable = False)

_repository = repository_rule(
    _local_java_repository,
    attrs = {name: attr.string() for name in ("java_home", "runtime_name", "version")},
    configure = True,
    environ = ["JAVA_HOME", "PATH"],
)

def local_java_repository(name, java_home = "", version = "", build_file = None, build_file_content = None):
    if build_file or build_file_content:
        fail("braze's local_java_repository writes its own BUILD file: load the one of @rules_java to give it another")
    _repository(name = name, runtime_name = name, java_home = java_home, version = version)

def _spellings_of(name, version):
    """Declares a condition for each value of --java_runtime_version that names this JDK."""
    spellings = [name, str(version), "%s_%d" % (name, version), "remotejdk_%d" % version]
    for spelling in spellings:
        native.config_setting(name = "is_" + spelling, values = {"java_runtime_version": spelling})
    return [":is_" + spelling for spelling in spellings]

def installed_jdk(name, version):
    """The targets of the repository."""
    files = native.glob([folder + "/**" for folder in _FOLDERS], allow_empty = True)
    native.java_runtime(name = "runtime", srcs = files, java = "bin/java", version = version)
    conditions = _spellings_of(name, version)
    is_asked_for = select({condition: True for condition in conditions} | {"//conditions:default": False})
    checked_runtime(name = "jdk", runtime = ":runtime", is_asked_for = is_asked_for)
    native.alias(name = "jre", actual = ":jdk")
    native.alias(name = "is_asked_for", actual = select({it: it for it in conditions} | {"//conditions:default": conditions[0]}))
    native.toolchain(
        name = "runtime_toolchain_definition",
        target_settings = [":is_asked_for"],
        toolchain = ":jdk",
        toolchain_type = RUNTIME_TYPE,
    )
