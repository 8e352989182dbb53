"""Questions for a compiler, asked in as few runs as possible.

`compiler` is always a list: the program, and any words that belong to it, as in CC="ccache gcc".
"""

_SOURCE = "probe.c"

def _run(repository_ctx, words):
    # The answers are read from messages, which must not be translated.
    return repository_ctx.execute(words, environment = {"CCACHE_DISABLE": "1", "LC_ALL": "C"})

def identify(repository_ctx, compiler):
    """Returns the compiler's family as select() knows it, and what it says about its version."""
    result = _run(repository_ctx, compiler + ["--version"])
    if result.return_code != 0:
        fail("cannot run the C++ compiler '{}': {}\nSet CC to a GCC or Clang that works.".format(" ".join(compiler), result.stderr.strip()))
    repository_ctx.file(_SOURCE, "int main(void) { return 0; }\n", executable = False)
    family = "compiler"
    if "clang" in result.stdout:
        family = "clang"
    elif result.stdout.startswith(("gcc ", "gcc-")):
        family = "gcc"
    return family, result.stdout.partition("\n")[0]

def accepted_compile_flags(repository_ctx, compiler, candidates):
    """The candidates that the compiler takes without a complaint."""

    # A run can stop before it has complained of them all.
    for _ in range(len(candidates)):
        complaints = _run(repository_ctx, compiler + candidates + ["-E", _SOURCE]).stderr
        refused = [flag for flag in candidates if "'{}'".format(flag) in complaints]
        if not refused:
            break
        candidates = [flag for flag in candidates if flag not in refused]
    return candidates

def search_directories(repository_ctx, command, language):
    """Where `#include <...>` looks, as the compiler spells it and with its links resolved."""

    # A plain -v would make Spack's wrapper leave out the folders that it adds.
    report = _run(repository_ctx, command + ["-E", "-Wp,-v", "-x", language, _SOURCE]).stderr
    listing = report.partition("search starts here:")[2].partition("End of search list.")[0]
    directories = []
    for line in listing.splitlines():
        if line.startswith(" /"):
            directories += [line.strip(), str(repository_ctx.path(line.strip())), _real_path(repository_ctx, line.strip())]
    return directories

def _real_path(repository_ctx, directory):
    # `..` after a link means the parent of the link's target, so the text cannot be tidied first.
    path = repository_ctx.path("/")
    for segment in directory.split("/"):
        if segment == "..":
            path = (path.realpath if path.exists else path).dirname or path
        elif segment not in ("", "."):
            path = path.get_child(segment)
    return str(path.realpath if path.exists else path)

def resource_directory(repository_ctx, clang):
    return _run(repository_ctx, clang + ["-print-resource-dir"]).stdout.strip()

def _link(repository_ctx, command):
    return _run(repository_ctx, command + [_SOURCE, "-o", "probe.out"])

def find_fast_linker(repository_ctx, command, is_clang, wishes):
    """Returns the value for -fuse-ld of a linker that reads --start-lib, if any, and whether it took `wishes` too."""
    for linker in ["lld", "gold"]:
        attempt = command + ["-v", "-fuse-ld=" + linker, "-Wl,--start-lib", "-Wl,--end-lib"]
        for extra in [wishes, []]:
            result = _link(repository_ctx, attempt + extra)
            if result.return_code == 0:
                # Clang is told the path, so that PATH does not matter when it links.
                program = result.stderr.splitlines()[-1].strip().partition(" ")[0].strip("\"")
                return program if is_clang and program.startswith("/") else linker, extra == wishes
            if "cannot find 'ld'" in result.stderr or "invalid linker name" in result.stderr:
                break
    return None, False

def accepted_link_flags(repository_ctx, command, candidates):
    if _link(repository_ctx, command + candidates).return_code == 0:
        return candidates
    return [flag for flag in candidates if _link(repository_ctx, command + [flag]).return_code == 0]

def remove_probes(repository_ctx):
    for file in [_SOURCE, "probe.out"]:
        repository_ctx.delete(file)
