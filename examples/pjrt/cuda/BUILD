load("@braze//runtime:defs.bzl", "runtime_bundle")

# No library here is a stand-in. The plugin opens cuBLAS, cuDNN and the like only when a computation needs them:
# to have those, put their wheels in the lock file and their SONAMEs in `libraries`.
runtime_bundle(
    name = "bundle",
    data = {
        "bin/ptxas": "bin/ptxas",
        "nvvm/libdevice": "nvvm/libdevice",
    },
    libraries = ["libcudart.so.12"],
    packages = ["@cuda//:files"],
    roots = [
        "//:probe",
        "@cuda//jax-cuda12-pjrt:jax_plugins/xla_cuda12/xla_cuda_plugin.so",
    ],
)
