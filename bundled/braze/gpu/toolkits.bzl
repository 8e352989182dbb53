"""The repositories `@braze_cuda` and `@braze_rocm`, which describe the toolkits of this machine.

Neither fails: a target that needs a toolkit reports what is wrong with it, and the others build.
"""

_BUILD = """\
load({rules}, "toolkit")

package(default_visibility = ["//visibility:public"])

HEADERS = glob(["include/**"], allow_empty = True)

toolkit(name = "toolkit", files = glob(["tools/*"], allow_empty = True) + HEADERS, {toolkit})

cc_import(name = "import", shared_library = {library})

cc_library(name = "runtime", hdrs = HEADERS, includes = ["include"], deps = [":import"], {runtime})
"""

_SYSTEM_LIBRARIES = ["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"]

def _write_build(rctx, language, library = None, runtime = {}, **toolkit):
    arguments = lambda values: ", ".join(["{} = {}".format(key, repr(value)) for key, value in values.items()])
    toolkit.update(language = language, flag = str(Label(":{}_archs".format(language))))
    rules = repr(str(Label(":toolkit.bzl")))
    text = _BUILD.format(rules = rules, toolkit = arguments(toolkit), library = repr(library), runtime = arguments(runtime))
    rctx.file("BUILD", text, executable = False)

def _variable(rctx, names):
    """The name and the value of the first of these variables that is set."""
    found = [(name, rctx.os.environ[name]) for name in names if rctx.os.environ.get(name)]
    return found[0] if found else (None, None)

def _find_compiler(rctx, name, variables, usual_root):
    """Returns the compiler's path, or else why there is none."""
    variable, root = _variable(rctx, variables)
    advice = "Install the toolkit, and name its directory with --repo_env={}=DIR".format(variables[0])
    if variable:
        path = rctx.path(root + "/bin/" + name)
        if root.startswith("/") and path.exists:
            return path, None
        return None, "{} is '{}', which is not the absolute path of a directory that has bin/{}.\n{}".format(variable, root, name, advice)
    path = rctx.which(name) or rctx.path(usual_root + "/bin/" + name)
    if path.exists:
        return path.realpath, None
    return None, "cannot find {}: {} is not set, and it is neither on PATH nor in {}.\n{}".format(name, variables[0], usual_root, advice)

def _environment(programs):
    return {"PATH": ":".join(depset([str(program.dirname) for program in programs] + ["/usr/bin", "/bin"]).to_list())}

def _run(rctx, env, arguments):
    """Runs a command with no other variables than an action will have."""
    result = rctx.execute(["/usr/bin/env", "-i"] + ["{}={}".format(*pair) for pair in env.items()] + arguments)
    return struct(failed = result.return_code != 0, text = result.stdout + result.stderr)

def _complaint(text):
    """The first sentences of the line that says what is wrong."""
    lines = [line.strip() for line in text.splitlines() if line.strip()] or ["it printed nothing"]
    line = ([line for line in lines if "error" in line or "fatal" in line] or lines[-1:])[0]
    return line.split("#error")[-1].split("The nvcc flag")[0].strip(" -.!")

def _find_library(rctx, directories, name):
    """The file that bears the SONAME, which is the shortest name with a version."""
    for directory in [rctx.path(path) for path in directories + _SYSTEM_LIBRARIES]:
        files = [file for file in (directory.readdir() if directory.exists else []) if file.basename.startswith(name + ".")]
        if files:
            return sorted(files, key = lambda file: len(file.basename))[0]
    return None

def _find_cuda(rctx):
    nvcc, problem = _find_compiler(rctx, "nvcc", _CUDA_ROOTS, "/usr/local/cuda")
    if problem:
        return {"problem": problem}
    advice = "Name another with --repo_env=CUDAHOSTCXX=PROGRAM, or use a newer toolkit"
    variable, host_name = _variable(rctx, _HOST_COMPILERS)
    host = rctx.path(host_name) if variable and host_name.startswith("/") else rctx.which((host_name or "gcc").split("/")[-1])
    if not host or not host.exists:
        return {"problem": "cannot find '{}', the host compiler for nvcc.\n{}".format(host_name or "gcc", advice)}
    env = _environment([nvcc, host])
    usage = _run(rctx, env, [nvcc, "--help"])
    if usage.failed:
        return {"problem": "{} does not run: {}".format(nvcc, _complaint(usage.text))}
    title = "nvcc {} ({})".format(_run(rctx, env, [nvcc, "--version"]).text.partition("release ")[2].split(",")[0], nvcc)
    flags = ["--compiler-bindir", str(host), "-Wno-deprecated-gpu-targets", "-x", "cu", "-Xcompiler", "-fPIC"]

    rctx.file("probe.cu", "", executable = False)
    probe = _run(rctx, env, [nvcc] + flags + ["--verbose", "-E", "probe.cu", "-o", "probe.ii"])
    if probe.failed:
        return {"problem": "{} cannot work with the host compiler {}: {}.\n{}".format(title, host, _complaint(probe.text), advice)}
    words = " ".join([line for line in probe.text.splitlines() if line[3:].startswith(("INCLUDES=", "LIBRARIES="))]).split('"')
    directories = [word[2:] for word in words if word.startswith("-L") and not word.endswith("/stubs")]
    library = _find_library(rctx, directories + [str(nvcc.dirname.dirname) + "/lib"], "libcudart.so")
    if not library:
        return {"problem": "{} has no libcudart.so beside it.\nInstall the toolkit's runtime package".format(title)}

    for directory in [word[2:] for word in words if word.startswith("-I")][:1]:
        rctx.symlink(rctx.path(directory).realpath, "include")
    rctx.symlink(nvcc, "tools/nvcc")
    rctx.symlink(host, "tools/host")
    rctx.symlink(library, "lib/" + library.basename)
    names = [word for word in usage.text.split("'") if word.startswith(("sm_", "compute_")) and word.split("_")[1][:2].isdigit()]
    return {
        "title": title,
        "compiler": str(nvcc),
        # Otherwise the names of temporary files, which hold a process ID, end up in the object.
        "flags": flags + (["--objdir-as-tempdir"] if "--objdir-as-tempdir" in usage.text else []),
        "env": env,
        "architectures": sorted(depset(names).to_list(), key = lambda name: (not name.startswith("sm_"), int(name.split("_")[1].rstrip("af")), name)),
        "library": "lib/" + library.basename,
    }

def _find_rocm(rctx):
    hipcc, problem = _find_compiler(rctx, "hipcc", _ROCM_ROOTS, "/opt/rocm")
    if problem:
        return {"problem": problem}
    root, title = hipcc.dirname.dirname, str(hipcc)
    env = _environment([hipcc]) | {"HIP_PLATFORM": "amd"}
    env.update({name: rctx.os.environ[name] for name in _ROCM_SETTINGS if rctx.os.environ.get(name)})

    # The commands that the driver would run name the real compiler and the device libraries.
    rctx.file("probe.hip", "", executable = False)
    probe = _run(rctx, env, [hipcc, "-x", "hip", "--offload-arch=gfx906", "-c", "probe.hip", "-###"])
    words = probe.text.split('"')
    device_libraries = [word for word in words if word.endswith("/oclc_isa_version_906.bc")]
    if probe.failed or not device_libraries or "-cc1" not in words:
        return {"problem": "{} cannot compile for AMD GPUs: {}.\nInstall ROCm's device libraries".format(title, _complaint(probe.text))}
    clang = words[words.index("-cc1") - 2]
    listed = _run(rctx, env, [clang, "--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"])
    directory = rctx.path(device_libraries[0]).dirname
    has_library = lambda name: directory.get_child("oclc_isa_version_{}.bc".format(name[3:])).exists
    names = [line.strip() for line in listed.text.splitlines() if line.strip().startswith("gfx")]
    library = _find_library(rctx, [str(root) + "/lib", str(root) + "/lib64"], "libamdhip64.so")
    headers = root.get_child("include").get_child("hip")
    if not library or not headers.exists:
        return {"problem": "{} has no libamdhip64.so or no include/hip beside it.\nInstall HIP's development package".format(title)}

    rctx.symlink(headers, "include/hip")
    rctx.symlink(hipcc, "tools/hipcc")
    rctx.symlink(clang, "tools/clang")
    return {
        "title": title,
        "compiler": str(hipcc),
        "flags": ["-x", "hip", "-fPIC"],
        "env": env,
        "architectures": [name for name in names if has_library(name)],
        # The runtime finds its own libraries from where it lies, so it is not linked into the build's tree.
        "runtime": {
            "defines": ["__HIP_PLATFORM_AMD__"],
            "linkopts": [str(library)] + ([] if str(library.dirname) in _SYSTEM_LIBRARIES else ["-Wl,-rpath," + str(library.dirname)]),
        },
    }

_CUDA_ROOTS = ["CUDA_PATH", "CUDA_HOME"]
_HOST_COMPILERS = ["CUDAHOSTCXX", "NVCC_CCBIN", "CC"]
_ROCM_ROOTS = ["ROCM_PATH", "HIP_PATH"]
_ROCM_SETTINGS = _ROCM_ROOTS + ["HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH"]

def _cuda_impl(rctx):
    _write_build(rctx, "cuda", **_find_cuda(rctx))

def _rocm_impl(rctx):
    _write_build(rctx, "hip", **_find_rocm(rctx))

_cuda = repository_rule(_cuda_impl, environ = _CUDA_ROOTS + _HOST_COMPILERS + ["PATH"], configure = True, local = True)
_rocm = repository_rule(_rocm_impl, environ = _ROCM_SETTINGS + ["PATH"], configure = True, local = True)

def gpu_toolkits():
    """Declares both repositories. Only a WORKSPACE file that Bazel reads needs to call this."""
    _cuda(name = "braze_cuda")
    _rocm(name = "braze_rocm")

def _toolkits_impl(_mctx):
    gpu_toolkits()

toolkits = module_extension(_toolkits_impl)
