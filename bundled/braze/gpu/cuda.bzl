"""Finds NVIDIA's toolkit."""

load(":probe.bzl", "complaint", "environment", "find_compiler", "find_library", "first_variable", "problem", "run")

_ROOTS = ["CUDA_PATH", "CUDA_HOME"]
_HOST_COMPILERS = ["CUDAHOSTCXX", "NVCC_CCBIN", "CC"]
CUDA_VARIABLES = _ROOTS + _HOST_COMPILERS

_HOST_ADVICE = "Name another with --repo_env=CUDAHOSTCXX=PROGRAM, or use a newer toolkit"

def _architectures(usage):
    """Those that `nvcc --help` quotes, as its `--list-gpu-code` leaves out the likes of `sm_90a`."""
    numbers = {}
    for word in usage.split("'"):
        kind, _, rest = word.partition("_")
        if kind in ["sm", "compute"] and rest.rstrip("af").isdigit():
            numbers[word] = (kind != "sm", int(rest.rstrip("af")), word)
    return sorted(numbers, key = numbers.get)

def _directories(log, variable, option):
    """The directories in a variable of nvcc's profile, which `--verbose` prints."""
    words = "".join([line for line in log.splitlines() if line.startswith("#$ {}=".format(variable))]).split('"')
    return [word.removeprefix(option) for word in words if word.startswith(option) and not word.endswith("/stubs")]

def _link_stages(rctx, log):
    """Links what nvcc compiles with. These come in packages of their own, so they can change while nvcc does not."""
    directories = []
    for variable in ["CICC_PATH", "NVVMIR_LIBRARY_DIR", "PATH"]:
        for line in log.splitlines():
            if line.startswith("#$ {}=".format(variable)):
                directories += [path for path in line.partition("=")[2].strip().split(":") if path.startswith("/")]
    for name in ["cicc", "cudafe++", "fatbinary", "libdevice.10.bc", "ptxas"]:
        for directory in directories:
            file = rctx.path(directory + "/" + name)
            if file.exists:
                rctx.symlink(file, "tools/" + name)
                break

def find_cuda(rctx):
    """Links the toolkit's files into the repository, and describes it."""
    nvcc, absent = find_compiler(rctx, "nvcc", _ROOTS, "/usr/local/cuda")
    if absent:
        return absent
    host_name = first_variable(rctx, _HOST_COMPILERS)[1] or "gcc"
    host = rctx.path(host_name) if "/" in host_name else rctx.which(host_name)
    if not host or not host.exists:
        return problem("cannot find '{}', the host compiler for nvcc".format(host_name), _HOST_ADVICE)
    env = environment([nvcc, host])
    usage = run(rctx, env, [nvcc, "--help"])
    if usage.failed:
        return problem("{} does not run: {}".format(nvcc, complaint(usage.text)), "Install the toolkit again")
    version = run(rctx, env, [nvcc, "--version"]).text.partition("release ")[2].split(",")[0]
    title = "nvcc {} ({})".format(version, nvcc)
    flags = ["--compiler-bindir", str(host), "-Wno-deprecated-gpu-targets", "-x", "cu", "-Xcompiler", "-fPIC"]

    rctx.file("probe.cu", "", executable = False)
    probe = run(rctx, env, [nvcc] + flags + ["--verbose", "-E", "probe.cu", "-o", "probe.ii"])
    if probe.failed:
        what = "{} cannot work with the host compiler {}: {}".format(title, host, complaint(probe.text))
        return problem(what, _HOST_ADVICE)
    directories = _directories(probe.text, "LIBRARIES", "-L") + [str(nvcc.dirname.dirname) + "/lib"]
    library = find_library(rctx, directories, "libcudart.so")
    if not library:
        return problem(title + " has no libcudart.so beside it", "Install the toolkit's runtime package")

    for directory in _directories(probe.text, "INCLUDES", "-I")[:1]:
        rctx.symlink(rctx.path(directory).realpath, "include")
    rctx.symlink(nvcc, "tools/nvcc")
    rctx.symlink(host, "tools/host")
    _link_stages(rctx, probe.text)
    rctx.symlink(library, "lib/" + library.basename)
    return {
        "title": title,
        "compiler": str(nvcc),
        # Otherwise the names of temporary files, which hold a process ID, end up in the object.
        "flags": flags + (["--objdir-as-tempdir"] if "--objdir-as-tempdir" in usage.text else []),
        "env": env,
        "architectures": _architectures(usage.text),
        "library": "lib/" + library.basename,
    }
