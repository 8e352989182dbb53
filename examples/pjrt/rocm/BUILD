load("@braze//runtime:defs.bzl", "runtime_bundle")

# STAND-INS: conda-forge has no build of these for ROCm 6.3. They let the plugin load and do no work, so this bundle
# cannot compute. For one that can, put AMD's packages in the lock file and delete them.
STAND_INS = [
    "libMIOpen.so.1",
    "libhipfft.so.0",
    "libhipsolver.so.0",
    "librccl.so.1",
    "librocprofiler-register.so.0",
    "librocsolver.so.0",
]

[
    cc_binary(
        name = name,
        srcs = ["stand_in.c"],
        linkopts = ["-Wl,-soname," + name],
        linkshared = True,
        local_defines = ["RCCL"] if "rccl" in name else [],
    )
    for name in STAND_INS
]

runtime_bundle(
    name = "bundle",
    packages = ["@rocm//:files"] + STAND_INS,
    roots = [
        "//:probe",
        "@rocm//jax-rocm60-pjrt:jax_plugins/xla_rocm60/xla_rocm_plugin.so",
    ],
)
