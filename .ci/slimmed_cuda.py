#!/usr/bin/env python3
"""Slims the CUDA libraries and JAX plugin of this Python, and computes with them. It needs an NVIDIA GPU.

Usage: pip install 'jax[cuda13]' nvidia-curand; .ci/slimmed_cuda.py BRAZE SM

SM is the GPU's architecture, such as sm_90. The installed files are left alone.
"""

import ctypes
import hashlib
import importlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

SITE = Path(sysconfig.get_path("platlib"))
PACKAGES = ["nvidia", "jax_plugins", "jax_cuda*_plugin"]
PARTS = ["curand", "cublas", "jax"]
TO_HOST, TO_DEVICE = 2, 1


def load(top: Path, name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(next(top.glob(f"nvidia/*/lib/lib{name}.so.*"))), ctypes.RTLD_GLOBAL)


def succeed(status: int) -> None:
    if status != 0:
        sys.exit(f"a call returned the status {status}")


def on_device(runtime: ctypes.CDLL, array: Any) -> ctypes.c_void_p:
    pointer, size = ctypes.c_void_p(), ctypes.c_size_t(array.nbytes)
    succeed(runtime.cudaMalloc(ctypes.byref(pointer), size))
    succeed(runtime.cudaMemcpy(pointer, ctypes.c_void_p(array.ctypes.data), size, TO_DEVICE))
    return pointer


def read_back(runtime: ctypes.CDLL, pointer: ctypes.c_void_p, array: Any) -> None:
    succeed(runtime.cudaMemcpy(ctypes.c_void_p(array.ctypes.data), pointer, ctypes.c_size_t(array.nbytes), TO_HOST))


def compute(top: Path, part: str) -> list[Any]:
    """Results from the libraries under `top`, each held against what the processor computes."""
    numpy = importlib.import_module("numpy")
    size = 512
    a, b = numpy.random.default_rng(1).normal(size=(2, size, size))
    handle = ctypes.c_void_p()
    if part == "jax":
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)

        def work(library: Any, a: Any, b: Any) -> list[Any]:
            singular = library.linalg.svd(a, compute_uv=False)
            return [a @ b, library.sort(a.ravel()), library.fft.fft2(a), library.linalg.solve(a, b), singular]

        results = work(jax.numpy, *jax.device_put([a, b], jax.devices("gpu")[0]))
        for result, expected in zip(results, work(numpy, a, b)):
            numpy.testing.assert_allclose(result, expected, atol=1e-7)
        return [numpy.asarray(result) for result in results]
    runtime, result = load(top, "cudart"), numpy.zeros((size, size))
    out = on_device(runtime, result)
    if part == "cublas":
        load(top, "cublasLt")
        blas = load(top, "cublas")
        succeed(blas.cublasCreate_v2(ctypes.byref(handle)))
        one, zero = ctypes.byref(ctypes.c_double(1)), ctypes.byref(ctypes.c_double(0))
        # Its matrices are stored by columns, so the factors change places.
        factors = on_device(runtime, b), size, on_device(runtime, a), size
        succeed(blas.cublasDgemm_v2(handle, 0, 0, size, size, size, one, *factors, zero, out, size))
        read_back(runtime, out, result)
        numpy.testing.assert_allclose(result, a @ b, atol=1e-9)
        return [result]
    rand, expected, on_host = load(top, "curand"), numpy.zeros((size, size)), ctypes.c_void_p()
    xorwow, count = 101, ctypes.c_size_t(result.size)
    succeed(rand.curandCreateGenerator(ctypes.byref(handle), xorwow))
    succeed(rand.curandGenerateUniformDouble(handle, out, count))
    read_back(runtime, out, result)
    succeed(rand.curandCreateGeneratorHost(ctypes.byref(on_host), xorwow))
    succeed(rand.curandGenerateUniformDouble(on_host, ctypes.c_void_p(expected.ctypes.data), count))
    numpy.testing.assert_allclose(result, expected, atol=1e-12)
    return [result]


def print_digest(top: Path, part: str) -> None:
    results = compute(top, part)
    mapped = {Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines() if ".so" in line}
    if top != SITE and (strays := mapped & {library.resolve() for library in libraries(SITE)}):
        sys.exit(f"the installed copies were loaded: {strays}")
    print(hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest())


def libraries(top: Path) -> list[Path]:
    found = [path for package in PACKAGES for path in top.glob(f"{package}/**/*.so*")]
    return [path for path in found if path.is_file() and not path.is_symlink()]


def digest(top: Path, part: str) -> str | None:
    """Of the results of a fresh process, unless that fails."""
    folders = ":".join(str(folder) for folder in top.glob("nvidia/*/lib"))
    env = {**os.environ, "PYTHONPATH": str(top), "LD_LIBRARY_PATH": f"{folders}:{os.getenv('LD_LIBRARY_PATH', '')}"}
    run = subprocess.run([sys.executable, __file__, "--compute", top, part], env=env, stdout=subprocess.PIPE, text=True)
    return run.stdout if run.returncode == 0 else None


def main(braze: str, sm: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder)
        for package in [path for pattern in PACKAGES for path in SITE.glob(pattern)]:
            shutil.copytree(package, top / package.name, symlinks=True)
        subprocess.run([braze, "slim", f"--sm={sm}", *libraries(top)], check=True)
        is_right = True
        for part in PARTS:
            whole = digest(SITE, part)
            is_same = whole is not None and digest(top, part) == whole
            print(f"{part}: {'right, and the same bits as before' if is_same else 'WRONG'}", flush=True)
            is_right &= is_same
        # Otherwise the results above might not have come from the code that was edited.
        subprocess.run([braze, "slim", "--sm=none", *libraries(top)], check=True, stdout=subprocess.DEVNULL)
        for part in PARTS:
            fails = digest(top, part) is None
            print(f"{part} with no GPU code left: {'fails, as it must' if fails else 'STILL RUNS'}", flush=True)
            is_right &= fails
    sys.exit(not is_right)


if __name__ == "__main__":
    if len(sys.argv) == 4 and sys.argv[1] == "--compute":
        print_digest(Path(sys.argv[2]), sys.argv[3])
    elif len(sys.argv) == 3:
        main(*sys.argv[1:])
    else:
        sys.exit(__doc__)
