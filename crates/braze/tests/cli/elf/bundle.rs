//! `runtime_bundle`, and the rules for making a bundle by hand.

use insta::assert_snapshot;

use super::{assert_refused, build, prepared, shell};

/// A plugin that opens a solver by a name that no file has, and packages laid out as vendors do.
const PACKAGES: &str = r#"
    library vendor/usr/lib/libleaf.so.1 'int leaf() { return 40; }'
    library vendor/opt/lib/librocblas.so.4 'int blas() { return leaf(); }' vendor/usr/lib/libleaf.so.1 -Wl,-rpath,/opt/old
    library vendor/opt/lib/libsolver.so.0 'int answer() { return 2; }'
    library vendor/opt/lib/libunused.so.1 'int unused;'
    library vendor/a/stubs/libleaf.so.1 'int leaf() { return 0; }'
    library vendor/opt/lib/libcuda.so.1 'int driver;'
    library plugin.so '#include <dlfcn.h>
        int probe() { void *solver = dlopen("libsolver.so", RTLD_NOW); return solver ? blas() + ((int (*)())dlsym(solver, "answer"))() : -1; }' \
        vendor/opt/lib/librocblas.so.4
    program ../host '#include <dlfcn.h>
        int main(int n, char **words) { void *plugin = dlopen(words[1], RTLD_NOW); chdir("/");
            plugin ? printf("%d\n", ((int (*)())dlsym(plugin, "probe"))()) : puts(dlerror()); }'
    echo 'INPUT(libleaf.so.1)' > libscript.so
    mv vendor/usr/lib/libleaf.so.1{,.2.3}
    mkdir -p vendor/opt/lib/rocblas/4.4.1/library vendor/opt/amdgcn/bitcode && echo bits > vendor/opt/amdgcn/bitcode/ocml.bc
    cd vendor/opt/lib/rocblas/4.4.1/library
    touch Kernels.so-000-gfx{90a-xnack+,90a-xnack-,1201}.hsaco TensileLibrary_lazy_gfx{90a,1201}.dat Mapping.dat
"#;

#[test]
fn a_bundle_holds_the_closure_and_works_after_a_move() {
    let workspace = prepared(
        r#"
        -- BUILD --
        load("@braze//runtime:defs.bzl", "runtime_bundle")
        runtime_bundle(
            name = "bundle",
            roots = ["plugin.so"],
            packages = glob(["vendor/**"]),
            libraries = ["libsolver.so.0"],
            data = {"amdgcn/bitcode": "amdgcn/bitcode"},
            environment = {"OWN": "{bundle}/own"},
        )
    "#,
        PACKAGES,
    );
    build(&workspace, ":bundle --@braze//runtime:gfx=gfx90a").ok();
    let run = shell(
        &workspace,
        r#"
        cp -rL bazel-bin/bundle ../moved && chmod -R u+w ../moved && rm -r vendor && cd ..
        files moved; table moved/lib/librocblas.so.4
        library outside/libleaf.so.1 'int leaf() { return -9; }'
        BRAZE_SHIM_TRACE=1 LD_LIBRARY_PATH=outside ./host moved/lib/plugin.so 2>&1
        braze audit --load moved | tail -1
        readelf -V moved/lib/libbraze_shim* | grep -c GLIBC || true
        sed -n '/"environment"/,/}$/p' moved/braze-bundle.json | head -5
        grep -B3 $(sha256sum < moved/lib/libleaf.so.1 | cut -c-64) moved/braze-bundle.json | head -3
    "#,
    );
    assert_snapshot!(run.stdout, @r#"
    amdgcn/bitcode/ocml.bc
    braze-bundle.json
    lib/libbraze_shim_92c0b2cf.so
    lib/libleaf.so.1
    lib/librocblas.so.4
    lib/libsolver.so.0
    lib/plugin.so
    lib/rocblas/library/Kernels.so-000-gfx90a-xnack+.hsaco
    lib/rocblas/library/Kernels.so-000-gfx90a-xnack-.hsaco
    lib/rocblas/library/Mapping.dat
    lib/rocblas/library/TensileLibrary_lazy_gfx90a.dat
    NEEDED libleaf.so.1
    NEEDED libc.so.6
    SONAME librocblas.so.4
    RPATH $ORIGIN
    braze shim: libsolver.so -> [TEMP]/moved/lib/libsolver.so.0
    42
    The bundle is whole: 5 files, 0 errors, 0 warnings.
    0
      "environment": {
        "OWN": "{bundle}/own",
        "ROCBLAS_TENSILE_LIBPATH": "{bundle}/lib/rocblas/library",
        "ROCM_PATH": "{bundle}"
      },
          "path": "lib/libleaf.so.1",
          "source": "//:vendor/usr/lib/libleaf.so.1.2.3",
          "package": "//",
    "#);
}

#[test]
fn a_program_brings_the_libraries_that_it_was_linked_against() {
    let workspace = prepared(
        r#"
        -- BUILD --
        load("@braze//runtime:defs.bzl", "cc_import", "runtime_bundle")
        cc_import(name = "prebuilt", shared_library = "libold.so", soname = "libnew.so.1", rename_dynamic_symbols = {"old": "new"})
        cc_library(name = "own", srcs = ["own.c"])
        cc_binary(name = "app", srcs = ["app.c"], deps = [":own", ":prebuilt"], linkstatic = False)
        runtime_bundle(name = "bundle", roots = [":app"])
        -- own.c --
        int own(void) { return 2; }
        -- app.c --
        #include <stdio.h>
        int own(void), new(void);
        int main(void) { printf("%d\n", own() + new()); }
    "#,
        "library libold.so 'int old() { return 40; }'",
    );
    build(&workspace, ":bundle").ok();
    let run =
        shell(&workspace, "files bazel-bin/bundle; braze audit --load bazel-bin/bundle -- bin/app | grep -A1 running");
    assert_snapshot!(run.stdout, @"
    bin/app
    braze-bundle.json
    lib/liblibown.so
    lib/libnew.so.1
      running bin/app: ok
        42
    ");
}

#[test]
fn a_bundle_that_is_not_whole_fails_the_build() {
    let workspace = prepared(
        r#"
        -- BUILD --
        load("@braze//runtime:defs.bzl", "runtime_bundle")
        ALL = dict(roots = ["plugin.so"], packages = glob(["vendor/**"]), shim = False)
        runtime_bundle(name = "lacking", roots = ["plugin.so"], packages = glob(["vendor/opt/**"]))
        runtime_bundle(name = "kept", roots = ["plugin.so"], must_be_whole = False)
        runtime_bundle(name = "floor", max_versions = ["GLIBC_2.1"], **ALL)
        runtime_bundle(name = "typo", libraries = ["libsolver.so.1"], **ALL)
        runtime_bundle(name = "driver", libraries = ["libcuda.so.1"], **ALL)
        runtime_bundle(name = "no_data", data = {"gcn/bitcode": "x"}, **ALL)
        runtime_bundle(name = "escape", data = {"amdgcn": "../x"}, **ALL)
        runtime_bundle(name = "text", roots = ["MODULE.bazel"], shim = False)
    "#,
        PACKAGES,
    );
    assert_refused(
        &workspace,
        "-k :all",
        &[
            "lib/librocblas.so.4 (from //:vendor/opt/lib/librocblas.so.4): needs libleaf.so.1, which is neither",
            "but the limit is GLIBC_2.1 [version-too-new]",
            "libraries: no package has libsolver.so.1\nhint: did you mean 'libsolver.so.0'?",
            "libraries: libcuda.so.1 belongs to the base system",
            "data: no file of the packages has 'gcn/bitcode' in its path",
            "data: '../x' is no place for vendor/opt/amdgcn/bitcode/ocml.bc inside the bundle",
            "//:MODULE.bazel: not an ELF file",
        ],
    );
    assert!(workspace.path("bazel-bin/kept/lib/plugin.so").exists());
}

#[test]
fn a_bundle_can_be_made_by_hand() {
    let workspace = prepared(
        r#"
        -- BUILD --
        load("@braze//runtime:defs.bzl", "copy_to_directory", "dlopen_shim", "patchelf")
        LIBRARIES = glob(["vendor/opt/lib/*.so.*", "vendor/usr/lib/*"])
        dlopen_shim(name = "shim", srcs = LIBRARIES + ["libscript.so"], function = "my_dlopen", soname = "libmy.so.0")
        patchelf(
            name = "edited",
            shared_library = "plugin.so",
            add_needed = ["libmy.so.0", "libwrong.so", "libleaf.so.1"],
            replace_needed = {"libwrong.so": "libm.so.6"},
            rename_dynamic_symbols = {"dlopen": "my_dlopen"},
            set_rpath = "$ORIGIN",
        )
        copy_to_directory(
            name = "tree",
            srcs = [":edited", ":shim"] + LIBRARIES,
            replace_prefixes = {"{edited,shim,vendor/opt/lib}": "lib", "vendor/usr/lib/*": "lib/libleaf.so.1"},
        )
        genrule(name = "own_rule", srcs = ["plugin.so"], outs = ["own.so"], tools = ["@braze//:patchelf"],
                cmd = "$(location @braze//:patchelf) --set-soname own --output $@ $<")
    "#,
        PACKAGES,
    );
    build(&workspace, ":all").ok();
    let run = shell(
        &workspace,
        "table bazel-bin/edited/plugin.so; ../host bazel-bin/tree/lib/plugin.so; patchelf --print-soname bazel-bin/own.so",
    );
    assert_snapshot!(run.stdout, @"
    RUNPATH $ORIGIN
    NEEDED libleaf.so.1
    NEEDED libm.so.6
    NEEDED libmy.so.0
    NEEDED librocblas.so.4
    NEEDED libc.so.6
    SONAME plugin.so
    42
    own
    ");
}

#[test]
fn kernel_files_are_chosen_by_a_flag() {
    let workspace = prepared(
        r#"
        -- BUILD --
        load("@braze//runtime:defs.bzl", "gfx_filter", "gfx_flag")
        FLAGS = {"all": ["all"], "some": ["all", "none", "gfx90a", "gfx1201"], "mode": ["gfx90a:sramecc+:xnack+"], "none": ["gfx90a", "none"]}
        [gfx_flag(name = name + "_flag", build_setting_default = words) for name, words in FLAGS.items()]
        [gfx_filter(name = name + "_files", srcs = glob(["k/**"]), gfx = name + "_flag") for name in FLAGS]
        [genrule(name = name + "_list", srcs = [name + "_files"], outs = [name + ".txt"], cmd = "echo $(SRCS) > $@") for name in FLAGS]
        gfx_filter(name = "default", srcs = glob(["k/**"]))
    "#,
        "mkdir k && cd k && touch Mapping.dat K.so-000-gfx90a-xnack{+,-}.hsaco gfx90a68.db T_gfx1201.co T_fallback_gfx942.co U_gfx942_fallback.dat",
    );
    build(&workspace, ":all").ok();
    assert_snapshot!(shell(&workspace, "cd bazel-bin; grep . {all,some,mode,none}.txt | sed s,k/,,g").stdout, @"
    all.txt:K.so-000-gfx90a-xnack+.hsaco K.so-000-gfx90a-xnack-.hsaco Mapping.dat T_fallback_gfx942.co T_gfx1201.co U_gfx942_fallback.dat gfx90a68.db
    some.txt:K.so-000-gfx90a-xnack+.hsaco K.so-000-gfx90a-xnack-.hsaco Mapping.dat T_gfx1201.co U_gfx942_fallback.dat gfx90a68.db
    mode.txt:K.so-000-gfx90a-xnack+.hsaco Mapping.dat U_gfx942_fallback.dat gfx90a68.db
    none.txt:Mapping.dat U_gfx942_fallback.dat
    ");
    let complaint = "names 'gfx1100', but the files are for gfx1201, gfx90a, gfx942";
    assert_refused(&workspace, ":default --@braze//runtime:gfx=gfx942,gfx1100", &[complaint]);
}
