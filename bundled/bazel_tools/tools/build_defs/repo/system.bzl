"""What --system_library makes: one cc_library from pkg-config, for which every other label of the repository stands."""

_BUILD = """\
cc_library(
    name = "system_library",
    hdrs = glob(["include/**"], allow_empty = True),
    defines = {defines},
    includes = {includes},
    linkopts = {linkopts},
    visibility = ["//visibility:public"],
)
"""

def _words(text):
    """pkg-config puts a backslash before each character that a shell would take amiss."""
    words, word, is_escaped = [], "", False
    for character in (text + " ").elems():
        if is_escaped or character not in " \t\n\\":
            word += character
        elif character != "\\" and word:
            words.append(word)
            word = ""
        is_escaped = character == "\\" and not is_escaped
    return words

def _quoted(word):
    """For attributes that are expanded, and then split into words."""
    return "'%s'" % word.replace("$", "$$").replace("'", "'\\''")

def _system_library(ctx):
    packages = [package for package in ctx.attr.packages.replace(",", " ").split(" ") if package]

    def ask(question, about = packages):
        result = ctx.execute([ctx.getenv("PKG_CONFIG", "pkg-config"), "--print-errors", question, "--"] + about)
        if result.return_code:
            fail("pkg-config does not know %s:\n%s" % (ctx.attr.packages, result.stderr.strip()))
        return result.stdout

    # So that a stored graph does not outlive an upgrade.
    for package in packages:
        if package[0].isalpha():
            ctx.watch("%s/%s.pc" % (" ".join(_words(ask("--variable=pcfiledir", [package]))), package))

    includes, defines = [], []
    for flag in _words(ask("--cflags").replace("-isystem ", "-I").replace("-I ", "-I")):
        if flag.startswith("-I"):
            includes.append("include/%d" % len(includes))
            ctx.symlink(flag[2:], includes[-1])
        elif flag.startswith("-D"):
            defines.append(flag[2:])
        elif flag != "-pthread" and not flag.startswith("-W"):
            print("%s asks for %s, which a library cannot pass on: add it with --copt" % (ctx.attr.packages, flag))

    # Tools that the build runs must find the libraries too.
    linkopts = _words(ask("--libs"))
    linkopts += ["-Wl,-rpath," + flag[2:] for flag in linkopts if flag.startswith("-L")]
    lists = dict(defines = [_quoted(word) for word in defines], linkopts = [_quoted(word) for word in linkopts])
    ctx.file("BUILD", _BUILD.format(includes = includes, **lists), executable = False)

system_library = repository_rule(
    _system_library,
    attrs = {"packages": attr.string()},
    configure = True,
    environ = ["PKG_CONFIG_LIBDIR", "PKG_CONFIG_PATH", "PKG_CONFIG_SYSROOT_DIR"],
    local = True,
)
