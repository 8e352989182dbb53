"""Finds this machine's GCC or Clang and writes a toolchain for it, with the flags that Bazel would give it."""

load(
    ":compiler_probes.bzl",
    "accepted_compile_flags",
    "accepted_link_flags",
    "find_fast_linker",
    "identify",
    "remove_probes",
    "resource_directory",
    "search_directories",
)
load(":lib_cc_configure.bzl", "auto_configure_warning", "escape_string", "split_escaped", "which", "write_builtin_include_directory_paths")

# --site_toolchain sets it to a list: 1, then the names of the variables that steer a compiler wrapper.
_SITE = "BRAZE_SITE_TOOLCHAIN"

# Each attribute of the toolchain's configuration that is just a name, with the variable that overrides it.
_NAMES = {
    "abi_libc_version": "ABI_LIBC_VERSION",
    "abi_version": "ABI_VERSION",
    "compiler": "BAZEL_COMPILER",
    "cpu": "BAZEL_TARGET_CPU",
    "host_system_name": "BAZEL_HOST_SYSTEM",
    "target_libc": "BAZEL_TARGET_LIBC",
    "target_system_name": "BAZEL_TARGET_SYSTEM",
    "toolchain_identifier": "CC_TOOLCHAIN_NAME",
}

# Each tool with the variable that names it: always, or only for the site's toolchain.
_TOOLS = {"ar": "AR", "gcov": "GCOV", "llvm-cov": "BAZEL_LLVM_COV", "llvm-profdata": "BAZEL_LLVM_PROFDATA"}
_SITE_TOOLS = {"c++filt": "CXXFILT", "cpp": "", "dwp": "DWP", "ld": "", "nm": "NM", "objcopy": "OBJCOPY", "objdump": "OBJDUMP", "strip": "STRIP"}

VARIABLES = _NAMES.values() + _TOOLS.values() + [
    _SITE,
    "BAZEL_USE_LLVM_NATIVE_COVERAGE",
    "BAZEL_CONLYOPTS",
    "BAZEL_CXXOPTS",
    "BAZEL_IGNORE_SYSTEM_HEADERS_VERSIONS",
    "BAZEL_LINKLIBS",
    "BAZEL_LINKOPTS",
    "CC",
    "CPLUS_INCLUDE_PATH",
]

_WARNINGS = ["-Wthread-safety", "-Wself-assign", "-Wunused-but-set-parameter", "-Wno-free-nonheap-object", "-fcolor-diagnostics"]
_KEEP_PATHS = ["-fno-canonical-system-headers", "-no-canonical-prefixes"]
_ALWAYS_LINKED = ["-Wl,-no-as-needed", "-Wl,-z,relro,-z,now"]
_LINK_WISHES = _ALWAYS_LINKED + ["-Wl,--push-state", "-Wl,--gc-sections"]

_CCACHE_SETUP = """\
export CCACHE_DIR={}
export CCACHE_TEMPDIR="$CCACHE_DIR/tmp"
[ -w "$CCACHE_DIR" ] || export CCACHE_DISABLE=1
"""

def _major_version():
    return int(native.bazel_version.partition(".")[0])

def _site_variable(repository_ctx, variable):
    return repository_ctx.getenv(variable, "").strip() if variable and repository_ctx.os.environ.get(_SITE) else ""

def _site_words(repository_ctx, *variables):
    """The variables' words, split as a shell would, but with nothing expanded."""
    text = " ".join([_site_variable(repository_ctx, variable) for variable in variables]).strip()
    if not text:
        return []
    result = repository_ctx.execute(["/bin/sh", "-c", "printf %s \"$0\" | xargs printf '%s\\n'", text])
    if result.return_code != 0:
        fail("cannot split {} into words: {}".format(" or ".join(variables), result.stderr))
    return result.stdout.splitlines()

def _command(repository_ctx, variable, text):
    """The words of a variable such as CC, the first of them an absolute path."""
    words = [text] if text.startswith("/") and repository_ctx.path(text).exists else [word for word in text.split(" ") if word]
    program = words[0] if words[0].startswith("/") else which(repository_ctx, words[0])
    if not program:
        fail("there is no C++ compiler: '{}' is not in PATH. Install GCC or Clang, or set {} to one.".format(words[0], variable))

    # After a launcher such as ccache comes the compiler, which actions may not find in their own PATH.
    compiler = [which(repository_ctx, word, word) for word in words[1:2] if not word.startswith("-")]
    return [program] + compiler + words[1 + len(compiler):]

def _find_compiler(repository_ctx, overriden_tools):
    if "gcc" in overriden_tools:
        return [str(overriden_tools["gcc"])]
    default = "gcc" if repository_ctx.which("gcc") or not repository_ctx.which("clang") else "clang"
    return _command(repository_ctx, "CC", repository_ctx.os.environ.get("CC", "").strip() or default)

def find_cc(repository_ctx, overriden_tools):
    return _find_compiler(repository_ctx, overriden_tools)[0]

def _resolve_clang(repository_ctx, compiler):
    """Clang finds its headers from where it really is. A link to another program, such as ccache, must stay."""
    real = repository_ctx.path(compiler[0]).realpath
    return [str(real)] + compiler[1:] if real.basename.startswith("clang") else compiler

def _quote(words):
    return " ".join(["'{}'".format(word.replace("'", "'\\''")) for word in words])

def _ccache_setup(repository_ctx, program):
    """ccache fails where it cannot write, as in a sandbox, so there it is told to step aside."""
    real = repository_ctx.path(program).realpath
    if real.basename != "ccache":
        return ""
    cache = repository_ctx.getenv("CCACHE_DIR") or repository_ctx.execute([real, "--get-config", "cache_dir"]).stdout.strip()
    return _CCACHE_SETUP.format(_quote([cache]))

def _as_one_program(repository_ctx, command, script):
    setup = _ccache_setup(repository_ctx, command[0])
    if len(command) == 1 and not setup:
        return command[0]
    repository_ctx.file(script, "#!/bin/sh\n{}exec {} \"$@\"\n".format(setup, _quote(command)))
    return script

def _find_tool(repository_ctx, tool, named):
    if named.startswith("/"):
        return named
    found = which(repository_ctx, named or tool)
    if named and not found:
        auto_configure_warning("'{}' is not in PATH, so /usr/bin/{} is used in its place".format(named, tool))
    return found or "/usr/bin/" + tool

def _tool_paths(repository_ctx, overriden_tools):
    named = {tool: repository_ctx.os.environ.get(variable, "").strip() for tool, variable in _TOOLS.items()}
    named |= {tool: _site_variable(repository_ctx, variable) for tool, variable in _SITE_TOOLS.items()}
    return {tool: str(overriden_tools.get(tool) or _find_tool(repository_ctx, tool, path)) for tool, path in named.items()}

def _coverage_tools(repository_ctx, compiler, is_clang):
    """Those that belong to the compiler, as another version's cannot read its files. The variables still win."""
    path = repository_ctx.path(compiler).realpath
    if is_clang:
        beside = {"gcov": "llvm-cov", "llvm-cov": "llvm-cov", "llvm-profdata": "llvm-profdata"}
    else:
        beside = {"gcov": "gcov".join(path.basename.rsplit("gcc", 1))} if "gcc" in path.basename else {}
    found = {tool: path.dirname.get_child(file) for tool, file in beside.items() if not repository_ctx.os.environ.get(_TOOLS[tool])}
    return {tool: str(file) for tool, file in found.items() if file.exists}

def _options(repository_ctx, variable, default = []):
    text = repository_ctx.os.environ.get(variable)
    return default if text == None else split_escaped(text, ":")

def _linking(repository_ctx, compiler, is_clang, ld, driver_flags):
    """The attributes of the toolchain's configuration that say how to link."""
    command = compiler + _site_words(repository_ctx, "LDFLAGS")
    linker, takes_all = find_fast_linker(repository_ctx, command, is_clang, _LINK_WISHES)
    folders = {str(repository_ctx.path(program).dirname): None for program in compiler[:1] + ([] if linker else [ld])}
    choice = ["-fuse-ld=" + linker] if linker else []
    search = ["-B" + folder for folder in folders]
    accepted = _LINK_WISHES if takes_all else accepted_link_flags(repository_ctx, command + choice + search, _LINK_WISHES)
    always = [flag for flag in _ALWAYS_LINKED if flag in accepted]
    is_old = _major_version() < 7

    libraries = ["-lstdc++", "-lm"]
    if not is_old and "-Wl,-no-as-needed" in accepted and "-Wl,--push-state" in accepted:
        libraries = [word for library in libraries for word in ["-Wl,--push-state,-as-needed", library, "-Wl,--pop-state"]]
    return {
        "link_flags": choice + (always + search if is_old else search + always) + driver_flags + _options(repository_ctx, "BAZEL_LINKOPTS"),
        "link_libs": _options(repository_ctx, "BAZEL_LINKLIBS", libraries),
        "opt_link_flags": [flag for flag in ["-Wl,--gc-sections"] if flag in accepted],
        "supports_start_end_lib": linker != None,
    }

def _builtin_directories(repository_ctx, c, cxx, is_clang):
    """`c` and `cxx` are whole commands."""
    directories = search_directories(repository_ctx, c, "c") + search_directories(repository_ctx, cxx, "c++")
    if is_clang:
        directories += search_directories(repository_ctx, cxx + ["-stdlib=libc++"], "c++")
        directories.append(resource_directory(repository_ctx, c) + "/share")
    return {directory: None for directory in directories if ".." not in directory.split("/")}.keys()

def _write_module_map(repository_ctx, directories):
    """Under layering_check, every header must belong to some module."""
    found = repository_ctx.execute(["find", "-L"] + directories + ["-type", "f"]).stdout.splitlines()
    lines = ["  textual header {}\n".format(json.encode(header)) for header in sorted({path: None for path in found})]
    repository_ctx.file("module.modulemap", "module \"crosstool\" [system] {\n" + "".join(lines) + "}\n", executable = False)

def _write_module_scanner(repository_ctx, cxx, is_clang):
    """rules_cc runs it to learn which C++20 modules a source provides and imports."""
    if is_clang:
        scanner = str(repository_ctx.path(cxx[-1] if cxx[-1].startswith("/") else cxx[0]).dirname) + "/clang-scan-deps"
        command = _quote([scanner, "-format=p1689", "--"] + cxx) + ' "$@" >"$DEPS_SCANNER_OUTPUT_FILE"'
    else:
        # The command line has the same file as the place of the preprocessed source.
        command = _quote(cxx + ["-E", "-x", "c++", "-fmodules-ts", "-fdeps-format=p1689r5"])
        command += ' -fdeps-file="$DEPS_SCANNER_OUTPUT_FILE.scan" "$@" && mv "$DEPS_SCANNER_OUTPUT_FILE.scan" "$DEPS_SCANNER_OUTPUT_FILE"'
    repository_ctx.file("deps_scanner_wrapper.sh", "#!/bin/sh\n{}\n".format(command))
    return "deps_scanner_wrapper.sh"

def _escaped(value):
    return [escape_string(flag) for flag in value] if type(value) == "list" else value

def configure_unix_toolchain(repository_ctx, cpu_value, overriden_tools):
    """Fills the repository with a toolchain. `overriden_tools` gives paths that need no search."""
    for variable in repository_ctx.os.environ.get(_SITE, "").split(",")[1:]:
        _site_variable(repository_ctx, variable)
    c = _find_compiler(repository_ctx, overriden_tools)
    family, version = identify(repository_ctx, c)
    is_clang = family == "clang"
    if is_clang:
        c = _resolve_clang(repository_ctx, c)
    site_cxx = _site_variable(repository_ctx, "CXX")
    cxx = _command(repository_ctx, "CXX", site_cxx) if site_cxx else c
    tools = _tool_paths(repository_ctx, _coverage_tools(repository_ctx, c[0], is_clang) | overriden_tools) | {"gcc": _as_one_program(repository_ctx, c, "cc.sh")}
    if site_cxx:
        version += identify(repository_ctx, cxx)[1]
        tools["c++-driver"] = _as_one_program(repository_ctx, cxx, "cxx.sh")

    accepted = accepted_compile_flags(repository_ctx, c, _WARNINGS + _KEEP_PATHS + ["-pass-exit-codes"])
    keep_paths = [flag for flag in _KEEP_PATHS if flag in accepted][:1]
    c_flags = _options(repository_ctx, "BAZEL_CONLYOPTS")
    cxx_flags = _options(repository_ctx, "BAZEL_CXXOPTS", ["-std=c++17" if _major_version() >= 8 else "-std=c++14"])
    directories = _builtin_directories(
        repository_ctx,
        c + keep_paths + c_flags + _site_words(repository_ctx, "CPPFLAGS", "CFLAGS"),
        cxx + keep_paths + cxx_flags + _site_words(repository_ctx, "CPPFLAGS", "CXXFLAGS"),
        is_clang,
    )
    write_builtin_include_directory_paths(repository_ctx, version, directories)
    if is_clang:
        _write_module_map(repository_ctx, directories)

    if _major_version() >= 7:
        tools |= {"parse_headers": "cc_wrapper.sh", "validate_static_library": "validate_static_library.sh"}
        repository_ctx.template("cc_wrapper.sh", Label(":cc_wrapper.sh.tpl"), {"%{compiler}": _quote(cxx)})
        repository_ctx.template("validate_static_library.sh", Label(":validate_static_library.sh.tpl"), {
            "%{c++filt}": _quote([tools["c++filt"]]),
            "%{nm}": _quote([tools["nm"]]),
        })

    if _major_version() >= 9:
        tools["cpp-module-deps-scanner"] = _write_module_scanner(repository_ctx, cxx, is_clang)

    has_llvm_coverage = repository_ctx.os.environ.get("BAZEL_USE_LLVM_NATIVE_COVERAGE") == "1"
    defaults = {"compiler": family, "cpu": cpu_value}
    config = {name: repository_ctx.os.environ.get(variable, defaults.get(name, "local")) for name, variable in _NAMES.items()}
    config |= _linking(repository_ctx, cxx, is_clang, tools["ld"], [flag for flag in accepted if flag == "-pass-exit-codes"])
    config |= {
        "compile_flags": ["-fstack-protector", "-Wall"] + [flag for flag in accepted if flag in _WARNINGS] + ["-fno-omit-frame-pointer"],
        "conly_flags": c_flags,
        "coverage_compile_flags": ["-fprofile-instr-generate", "-fcoverage-mapping"] if has_llvm_coverage else ["--coverage"],
        "coverage_link_flags": ["-fprofile-instr-generate"] if has_llvm_coverage else ["--coverage"],
        "cxx_flags": cxx_flags + ["-I" + path for path in repository_ctx.os.environ.get("CPLUS_INCLUDE_PATH", "").split(":") if path],
        "dbg_compile_flags": ["-g"],
        "extra_flags_per_feature": {"use_module_maps": ["-Xclang", "-fno-cxx-modules"]} if is_clang and _major_version() >= 7 else {},
        "opt_compile_flags": ["-g0", "-O2", "-D_FORTIFY_SOURCE=1", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
        "unfiltered_compile_flags": keep_paths + ["-Wno-builtin-macro-redefined"] +
                                    ["-D__{}__=\"redacted\"".format(macro) for macro in ["DATE", "TIMESTAMP", "TIME"]],
    }
    config = {name: _escaped(value) for name, value in config.items()}
    config |= {"cxx_builtin_include_directories": directories, "name": config["toolchain_identifier"], "tool_paths": tools}
    remove_probes(repository_ctx)
    repository_ctx.template("BUILD", Label(":BUILD.tpl"), executable = False, substitutions = {
        "%{compiler}": config["compiler"],
        "%{cpu}": cpu_value,
        "%{identifier}": repr(config["name"]),
        "%{module_map}": repr("module.modulemap" if is_clang else None),
        "%{parses_headers}": repr("parse_headers" in tools),
        "%{config}": "".join(["    {} = {},\n".format(name, repr(config[name])) for name in sorted(config)]),
    })
