"""The repositories `@braze_cuda` and `@braze_rocm`, which describe the toolkits of this machine.

Neither fails: a target that needs a toolkit reports what is wrong with it, and the others build.
"""

load(":cuda.bzl", "CUDA_VARIABLES", "find_cuda")
load(":rocm.bzl", "ROCM_VARIABLES", "find_rocm")

_BUILD = """\
load({rules}, "toolkit")

package(default_visibility = ["//visibility:public"])

HEADERS = glob(["include/**"], allow_empty = True)

toolkit(name = "toolkit", files = glob(["tools/*"], allow_empty = True) + HEADERS, {toolkit})

cc_import(name = "import", shared_library = {library})

cc_library(name = "runtime", hdrs = HEADERS, includes = ["include"], deps = [":import"], {runtime})
"""

def _arguments(values):
    return ", ".join(["{} = {}".format(key, repr(value)) for key, value in values.items()])

def _write_build(rctx, language, library = None, runtime = {}, **toolkit):
    toolkit.update(language = language, flag = str(Label(":{}_archs".format(language))))
    text = _BUILD.format(
        rules = repr(str(Label(":toolkit.bzl"))),
        toolkit = _arguments(toolkit),
        library = repr(library),
        runtime = _arguments(runtime),
    )
    rctx.file("BUILD", text, executable = False)

def _cuda_impl(rctx):
    _write_build(rctx, "cuda", **find_cuda(rctx))

def _rocm_impl(rctx):
    _write_build(rctx, "hip", **find_rocm(rctx))

_cuda = repository_rule(_cuda_impl, environ = CUDA_VARIABLES + ["PATH"], configure = True, local = True)
_rocm = repository_rule(_rocm_impl, environ = ROCM_VARIABLES + ["PATH"], configure = True, local = True)

def gpu_toolkits():
    """Declares both repositories. Only a WORKSPACE file that Bazel reads needs to call this."""
    _cuda(name = "braze_cuda")
    _rocm(name = "braze_rocm")

def _toolkits_impl(_mctx):
    gpu_toolkits()

toolkits = module_extension(_toolkits_impl)
