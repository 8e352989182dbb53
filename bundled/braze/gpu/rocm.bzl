"""Finds AMD's toolkit."""

load(":probe.bzl", "SYSTEM_LIBRARIES", "complaint", "environment", "find_compiler", "find_library", "problem", "run")

_ROOTS = ["ROCM_PATH", "HIP_PATH"]
ROCM_VARIABLES = _ROOTS + ["HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH"]

def _architectures(rctx, env, clang, device_libraries):
    """Those that the compiler knows and that have a device library."""
    listing = run(rctx, env, [clang, "--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"])
    names = [line.strip() for line in listing.text.splitlines() if line.strip().startswith("gfx")]
    return [name for name in names if device_libraries.get_child("oclc_isa_version_{}.bc".format(name[3:])).exists]

def find_rocm(rctx):
    """Links the toolkit's files into the repository, and describes it."""
    hipcc, absent = find_compiler(rctx, "hipcc", _ROOTS, "/opt/rocm")
    if absent:
        return absent
    root, title = str(hipcc.dirname.dirname), str(hipcc)
    env = environment([hipcc]) | {"HIP_PLATFORM": "amd"}
    env.update({name: rctx.os.environ[name] for name in ROCM_VARIABLES if rctx.os.environ.get(name)})

    # The commands that the driver would run name the real compiler and the device libraries.
    rctx.file("probe.hip", "", executable = False)
    probe = run(rctx, env, [hipcc, "-x", "hip", "--offload-arch=gfx906", "-c", "probe.hip", "-###"])
    words = probe.text.split('"')
    bitcode = [word for word in words if word.endswith("/oclc_isa_version_906.bc")]
    if probe.failed or not bitcode or "-cc1" not in words:
        what = "{} cannot compile for AMD GPUs: {}".format(title, complaint(probe.text))
        return problem(what, "Install ROCm's device libraries, or name them with --repo_env=HIP_DEVICE_LIB_PATH=DIR")
    clang = words[words.index("-cc1") - 2]
    library = find_library(rctx, [root + "/lib", root + "/lib64"], "libamdhip64.so")
    headers = rctx.path(root + "/include/hip")
    if not library or not headers.exists:
        return problem(title + " has no libamdhip64.so or no include/hip beside it", "Install HIP's development files")

    rctx.symlink(headers, "include/hip")
    rctx.symlink(hipcc, "tools/hipcc")
    rctx.symlink(clang, "tools/clang")
    device_libraries = rctx.path(bitcode[0]).dirname
    for file in device_libraries.readdir():
        if file.basename.endswith(".bc"):
            rctx.symlink(file, "tools/" + file.basename)

    # The runtime finds its own libraries from where it lies, so it is not linked into the build's tree.
    directory = str(library.dirname)
    linkopts = [str(library)] + ([] if directory in SYSTEM_LIBRARIES else ["-Wl,-rpath," + directory])
    return {
        "title": title,
        "compiler": str(hipcc),
        "flags": ["-x", "hip", "-fPIC"],
        "env": env,
        "architectures": _architectures(rctx, env, clang, device_libraries),
        "runtime": {"defines": ["__HIP_PLATFORM_AMD__"], "linkopts": linkopts},
    }
