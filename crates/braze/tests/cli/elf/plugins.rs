//! Libraries that are opened at run time: what they get from their opener, and what `dlopen` refuses.

use insta::assert_snapshot;

use super::audit::judged;
use super::{assert_refused, build, output_of, prepared, shell};

#[test]
fn a_plugin_may_use_what_its_opener_has_loaded() {
    assert_snapshot!(judged(r#"
        library b/libcore.so.1 'int core() { return 40; }' && library b/kernel.so 'int kernel() { return core() + callback(); }'
        program b/app 'void *dlopen(); int callback() { return 2; } int main() { dlopen("libcore.so.1", 0x102); return !dlopen("kernel.so", 2); }' -rdynamic $RPATH
        findings b; loader b -- app
        library b/stranger.so 'int stranger() { return core() + absent(); }' && findings b | grep ERROR; rm b/stranger.so
        rm b/libcore.so.1 && findings b | grep ERROR; loader b
    "#), @"
    exit 0
    the loader succeeds
    ERROR: stranger.so: fails under RTLD_NOW, or else at the first call: nothing defines absent [undefined-symbol]
    ERROR: stranger.so: fails under RTLD_NOW, or else at the first call: nothing defines core [undefined-symbol]
    ERROR: kernel.so: fails under RTLD_NOW, or else at the first call: nothing defines core [undefined-symbol]
    the loader fails
    ");
}

#[test]
fn python_supplies_its_own_symbols_and_libm_unless_another_program_is_named() {
    assert_snapshot!(judged(r#"
        library b/m.so 'double cos(); void *PyInit_m(double x) { _Py_Dealloc(cos(x)); return PyModule_Create2(); }' -fno-builtin
        findings b; loader b
        program other 'void PyModule_Create2() {} int main() {}' -rdynamic -lm && findings b --loaded-by other | grep ERROR; loader b --loaded-by other
        library libown.so 'void _Py_Dealloc() {}' && program python 'void PyModule_Create2() {} int main() {}' -rdynamic -lm libown.so $RPATH
        findings b --loaded-by python; loader b --loaded-by python
        library b/m.so 'void *PyInit_m() { return Pyramid(); }' && findings b | grep ERROR
    "#), @"
    exit 0
    the loader succeeds
    ERROR: m.so: fails under RTLD_NOW, or else at the first call: nothing defines _Py_Dealloc [undefined-symbol]
    the loader fails
    exit 0
    the loader succeeds
    ERROR: m.so: fails under RTLD_NOW, or else at the first call: nothing defines Pyramid [undefined-symbol]
    ");
}

#[test]
fn what_dlopen_refuses() {
    assert_snapshot!(judged(r#"
        tls() { library $1 "__thread char t[$2] __attribute__((tls_model(\"initial-exec\"))); char *f() { return t; }" "${@:3}"; }
        tls b/libone.so.1 1200 && findings b; loader b
        tls b/plugin.so 1200 b/libone.so.1 $RPATH && sed -i 's/\x00t\x00/\x00u\x00/' b/plugin.so && findings b
        rm b/* && tls b/libbig.so.1 65536 && findings b | grep -v fix; loader b
        program b/app 'int main() {}' b/libbig.so.1 $RPATH && findings b; loader b
        rm b/* && library b/stack.so 'int x;' -Wl,-z,execstack && findings b | sed -E 's/^(WARNING|ERROR)//; /^exit/d'; apply_fixes b; findings b
    "#), @"
    exit 0
    the loader succeeds
    ERROR: plugin.so: cannot be opened with dlopen: the static TLS of plugin.so and libone.so.1 takes 2400 bytes, and glibc has 1664 to spare [static-tls]
      fix: compile with -ftls-model=global-dynamic, or link the program against it
    exit 1
    WARNING: libbig.so.1: cannot be opened with dlopen: the static TLS of libbig.so.1 takes 65536 bytes, and glibc has 1664 to spare [static-tls]
    exit 0
    the loader fails
    exit 0
    the loader succeeds
    : stack.so: asks for an executable stack, which dlopen refuses from glibc 2.41 on [executable-stack]
      fix: unless it runs code there: braze patchelf --clear-execstack stack.so
    exit 0
    ");
}

#[test]
fn a_level_of_x86_64_is_a_floor() {
    assert_snapshot!(judged(r#"
        library b/libx.so 'int x;' -nostdlib -Wl,-z,x86-64-v2 && library b/glibc-hwcaps/x86-64-v4/libx.so 'int x;' -nostdlib -Wl,-z,x86-64-v4
        braze audit b | grep -A1 Floors; findings b; findings b --max-version=x86-64-v1; findings b --max-version=x86-64-v2
    "#), @"
    Floors
      x86-64-v2       libx.so
    WARNING: libx.so: needs a processor of level x86-64-v2 [cpu-level]
      fix: build it with a lower -march; if all machines have that, pass --max-version=x86-64-v2
    exit 0
    ERROR: libx.so: needs a processor of level x86-64-v2, but the limit is x86-64-v1 [cpu-level]
      fix: build it with a lower -march; if all machines have that, pass --max-version=x86-64-v2
    exit 1
    exit 0
    ");
}

#[test]
fn a_library_that_the_records_list_is_missed() {
    assert_snapshot!(judged(r#"
        library b/lib/libggml.so.0 'int x;' && library b/bin/libggml-cpu-haswell.so 'int y;' && mkdir b/conda-meta
        echo '{"name": "llama.cpp", "files": ["lib/libggml.so.0", "bin/libggml-cpu-haswell.so", "pruned.h"]}' > b/conda-meta/llama.json
        findings b; rm b/bin/*; findings b
    "#), @"
    exit 0
    ERROR: conda-meta/llama.json: lists bin/libggml-cpu-haswell.so, which the bundle no longer has [missing-library]
      fix: install llama.cpp again
    exit 1
    ");
}

#[test]
fn a_conda_environment_may_leave_the_desktops_libraries_to_the_machine() {
    assert_snapshot!(output_of(r#"
        library host/libX11.so.6 'int x;' && library b/lib/libtk.so 'int y;' host/libX11.so.6
        braze audit b > /dev/null || mkdir b/conda-meta
        code braze audit b | grep -E 'host-library|^exit'
        braze audit b --base=libX11.so.6 | code grep -c host-library
    "#), @"
    WARNING: lib/libtk.so: needs the machine's libX11.so.6, so it loads only where a desktop is installed [host-library]
    exit 0
    0
    exit 1
    ");
}

#[test]
fn a_bundle_takes_what_its_libraries_are_known_to_open_and_warns_of_the_rest() {
    let workspace = prepared(
        r#"
        -- BUILD --
        load("@braze//runtime:defs.bzl", "runtime_bundle")
        ALL = glob(["p/**"])
        runtime_bundle(name = "hip", packages = ALL, libraries = ["libamdhip64.so.6"])
        runtime_bundle(name = "mkl", packages = ALL, roots = ["app"], shim = False)
        runtime_bundle(name = "waived", packages = ALL, libraries = ["libamdhip64.so.6"], waive = {"unproven:libtracer.so": "no tracing"})
        runtime_bundle(name = "lacking", packages = glob(["p/**"], exclude = ["p/*.3"]), libraries = ["libamdhip64.so.6"])
    "#,
        r#"
        library p/libamdhip64.so.6 'void f() { dlopen("libamd_comgr.so.3", 2); dlopen("libtracer.so", 2); }'
        for name in libamd_comgr.so.{2,3} libtracer.so libmkl_{def,avx2,avx512,vml_{def,avx2,avx512},intel_lp64,blacs}.so.2; do library p/$name 'int x;'; done
        library p/libomp.so 'int threads() { return 42; }' && ln -s libomp.so p/libiomp5.so
        library p/glibc-hwcaps/x86-64-v4/libomp.so 'int threads() { return 4; }'
        library p/libmkl_core.so.2 'void *core(char *name) { return dlopen(name, 2); }'
        library p/libmkl_intel_thread.so.2 'int work(double x) { core(0); return threads() + cbrt(x); }' -fno-builtin
        library p/libmkl_rt.so.2 'void *dlopen(), *dlsym(); int start() { dlopen("libiomp5.so", 0x101); dlopen("libmkl_core.so.2", 0x101);
            return ((int (*)(double))dlsym(dlopen("libmkl_intel_thread.so.2", 1), "work"))(0); }'
        program app 'int main() { printf("%d\n", start()); }' p/libmkl_rt.so.2 -lm
    "#,
    );
    let run = build(&workspace, ":hip").ok();
    assert!(run.stderr.contains("may open libtracer.so at run time, which the packages have"), "{run}");
    assert!(!build(&workspace, ":mkl :waived").ok().stderr.contains("[unproven]"));
    let script = "cd bazel-bin; echo $(ls hip/lib | grep -v shim); echo $(ls mkl/lib); braze audit --load mkl -- bin/app | tail -4";
    assert_snapshot!(shell(&workspace, script).stdout, @"
    libamd_comgr.so.3 libamdhip64.so.6
    libiomp5.so libmkl_avx2.so.2 libmkl_avx512.so.2 libmkl_core.so.2 libmkl_def.so.2 libmkl_intel_lp64.so.2 libmkl_intel_thread.so.2 libmkl_rt.so.2 libmkl_vml_avx2.so.2 libmkl_vml_avx512.so.2 libmkl_vml_def.so.2 libomp.so
      running bin/app: ok
        42

    The bundle is whole: 12 files, 0 errors, 0 warnings.
    ");
    assert_refused(&workspace, ":lacking", &["opens libamd_comgr.so.3 at run time, without which it finds no GPU"]);
}
