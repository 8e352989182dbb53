//! Each way in which a bundle breaks, with the real loader as a second judge.

use insta::assert_snapshot;

use super::output_of;

/// `findings` prints the findings and the verdict. `loader` says whether `--load` could load every entry.
/// `apply_fixes` runs the commands that the audit gives.
const JUDGES: &str = r#"
    findings() { code braze audit "$@" | grep -E '^(NOTE|WARNING|ERROR|  fix|exit)'; }
    loader() { braze audit --load "$@" | grep -q ': FAILED$' && echo 'the loader fails' || echo 'the loader succeeds'; }
    apply_fixes() { braze audit $1 | grep -o 'braze patchelf.*' > fixes; (cd $1 && . ../fixes); }
    RUNPATH='-Wl,--enable-new-dtags,-rpath,$ORIGIN' RPATH='-Wl,--disable-new-dtags,-rpath,$ORIGIN'
"#;

#[track_caller]
pub fn judged(script: &str) -> String {
    output_of(&format!("{JUDGES}{script}"))
}

#[test]
fn a_whole_bundle_is_drawn_as_a_tree_and_runs_in_an_empty_root() {
    assert_snapshot!(judged(r#"
        library b/lib/libleaf.so.1 'int leaf() { return 42; }' -nostdlib
        library b/lib/libmid.so.2 'int mid() { return leaf(); }' -nostdlib b/lib/libleaf.so.1 $RPATH
        program b/bin/app 'int main() { printf("%d %d\n", mid(), access("/bin/sh", 0)); }' b/lib/libmid.so.2 $RPATH/../lib
        code braze audit --load b -- bin/app | sed -E 's/GLIBC_[0-9.]+ +/GLIBC_N /'
    "#), @"
    bin/app
    ├── lib/libmid.so.2 [rpath]
    │   └── lib/libleaf.so.1 [rpath]
    └── libc.so.6 [base]

    Floors
      GLIBC_N bin/app

    In an empty root
      bin/app: ok
      running bin/app: ok
        42 -1

    The bundle is whole: 3 files, 0 errors, 0 warnings.
    exit 0
    ");
}

#[test]
fn json_names_the_file_the_symbols_and_the_fix() {
    let output =
        judged("library b/libx.so 'int x() { return absent(); }' -nostdlib; braze audit --format=json b || true");
    let report: serde_json::Value = serde_json::from_str(&output).unwrap();
    assert_eq!((&report["version"], &report["whole"]), (&1.into(), &false.into()));
    assert_snapshot!(serde_json::to_string_pretty(&report["findings"]).unwrap(), @r#"
    [
      {
        "severity": "error",
        "kind": "undefined-symbol",
        "file": "libx.so",
        "source": null,
        "summary": "fails under RTLD_NOW, or else at the first call: nothing defines absent",
        "names": [
          "absent"
        ],
        "fix": "add the library that defines it; if the loading program does, name that with --loaded-by"
      }
    ]
    "#);
}

#[test]
fn runpath_serves_only_direct_dependencies() {
    assert_snapshot!(judged(r#"
        library b/libleaf.so.1 'int leaf;'
        library b/libmid.so.1 'int mid;' b/libleaf.so.1
        library b/plugin.so 'int plugin;' b/libmid.so.1 $RUNPATH
        findings b; loader b; apply_fixes b; findings b; loader b
    "#), @"
    WARNING: plugin.so: LD_LIBRARY_PATH can replace libmid.so.1, since it beats RUNPATH [replaceable]
      fix: use RPATH, which beats it: braze patchelf --force-rpath --set-rpath '$ORIGIN' plugin.so
    ERROR: libmid.so.1: does not find the bundle's libleaf.so.1: it has no search path, and the RUNPATH of plugin.so serves only that file [unreachable-library]
      fix: braze patchelf --force-rpath --set-rpath '$ORIGIN' libmid.so.1
    exit 1
    the loader fails
    exit 0
    the loader succeeds
    ");
}

#[test]
fn a_library_that_is_loaded_already_satisfies_a_later_need() {
    assert_snapshot!(judged(r#"
        library b/libleaf.so.1 'int leaf;'
        library b/libmid.so.1 'int mid;' b/libleaf.so.1
        library b/plugin.so 'int plugin;' b/libmid.so.1 b/libleaf.so.1 $RUNPATH
        findings b | grep -E 'NOTE|exit'; loader b
        findings b --entry libmid.so.1 | grep -E 'ERROR|exit'; loader b --entry libmid.so.1
    "#), @"
    NOTE: libmid.so.1: gets libleaf.so.1 only because another file asked first [load-order]
    exit 0
    the loader succeeds
    ERROR: libmid.so.1: does not find the bundle's libleaf.so.1: it has no search path [unreachable-library]
    exit 1
    the loader fails
    ");
}

#[test]
fn the_environment_beats_runpath_but_not_rpath() {
    assert_snapshot!(judged(r#"
        library b/libf.so 'int f() { return 1; }' && library outside/libf.so 'int f() { return 2; }'
        program b/app 'int main() { printf("%d\n", f()); }' b/libf.so $RUNPATH
        findings b; LD_LIBRARY_PATH=outside b/app; apply_fixes b; findings b; LD_LIBRARY_PATH=outside b/app
    "#), @"
    WARNING: app: LD_LIBRARY_PATH can replace libf.so, since it beats RUNPATH [replaceable]
      fix: use RPATH, which beats it: braze patchelf --force-rpath --set-rpath '$ORIGIN' app
    exit 0
    2
    exit 0
    1
    ");
}

#[test]
fn a_file_must_bear_the_needed_name() {
    assert_snapshot!(judged(r#"
        library b/libfoo.so.1 'int foo;' && library b/plugin.so 'int plugin;' b/libfoo.so.1 $RPATH
        mv b/libfoo.so.1 b/libfoo.so.1.2 && findings b; loader b
        patchelf --set-soname libfoo.so.2 b/libfoo.so.1.2 && findings b
    "#), @"
    ERROR: plugin.so: needs libfoo.so.1, but the file with that SONAME is called libfoo.so.1.2 [misnamed-library]
      fix: rename it to libfoo.so.1: the loader goes by the file's name, not by its SONAME
    exit 1
    the loader fails
    ERROR: plugin.so: needs libfoo.so.1, which is neither in the bundle nor in the base system; the bundle has libfoo.so.2, another version [missing-library]
      fix: add libfoo.so.1 to the bundle; if every machine has it, declare it with --base=libfoo.so.1
    exit 1
    ");
}

#[test]
fn the_right_soname_with_too_few_symbols_or_versions() {
    assert_snapshot!(judged(r#"
        echo 'V1 { global: comm*; }; V2 { global: later; };' > new && echo 'V1 { global: comm*; };' > old
        library b/libcomm.so.1 'void commInit() {} void commSplit() {} void later() {}' -Wl,--version-script=new
        library b/plugin.so 'void f() { commInit(); commSplit(); later(); }' b/libcomm.so.1 $RPATH -Wl,-z,now
        library b/libcomm.so.1 'void commInit() {}' -Wl,--version-script=old
        findings b; loader b
    "#), @"
    ERROR: plugin.so: needs V2, which the bundle's libcomm.so.1 lacks [missing-version]
      fix: bundle a newer libcomm.so.1
    ERROR: plugin.so: cannot be loaded: nothing defines commSplit@V1 [undefined-symbol]
      fix: libcomm.so.1 seems to be older than the one that it was built against; use a newer one
    exit 1
    the loader fails
    ");
}

#[test]
fn a_renamed_import_keeps_a_version_that_the_shim_lacks() {
    assert_snapshot!(judged(r#"
        echo 'SHIM { global: *; };' > versions && echo 'dlopen my_dlopen' > names
        library b/libshim.so 'void *my_dlopen(char *name, int flags) { return dlopen(name, flags); }' -Wl,--version-script=versions
        library b/plugin.so 'void f(char *name) { dlopen(name, 2); }' b/libshim.so $RPATH
        findings b
        patchelf --rename-dynamic-symbols names b/plugin.so
        findings b | sed -E 's/GLIBC_[0-9.]+/GLIBC_N/'; loader b; apply_fixes b; findings b; loader b
    "#), @"
    WARNING: plugin.so: needs the shim libshim.so, but still calls dlopen and not my_dlopen [idle-edit]
      fix: put 'dlopen my_dlopen' in a file NAMES; braze patchelf --rename-dynamic-symbols NAMES plugin.so
    exit 0
    ERROR: plugin.so: fails under RTLD_NOW, or else at the first call: nothing defines my_dlopen@GLIBC_N [undefined-symbol]
      fix: libshim.so has it under another version: braze patchelf --clear-symbol-version my_dlopen plugin.so
    exit 1
    the loader fails
    exit 0
    the loader succeeds
    ");
}

#[test]
fn two_majors_load_without_a_message_and_call_the_wrong_one() {
    assert_snapshot!(judged(r#"
        library b/libhip.so.5 'int hip() { return 5; }' && library b/libhip.so.6 'int hip() { return 6; }'
        library b/libcomm.so.1 'int comm() { return hip(); }' b/libhip.so.5 $RPATH
        program b/app 'int main() { printf("%d\n", comm()); }' b/libhip.so.6 b/libcomm.so.1 $RPATH 2> /dev/null
        findings b; b/app
    "#), @"
    ERROR: libcomm.so.1: was built against libhip.so.5, but gets hip from libhip.so.6 [two-majors]
      fix: use a build of it that was made for libhip.so.6
    exit 1
    6
    ");
}

#[test]
fn floors_are_held_against_a_limit_or_another_root() {
    assert_snapshot!(judged(r#"
        base() { echo "$2" > versions; library $1/lib/libstdc++.so.6 "$3" -nostdlib -Wl,--version-script=versions; }
        base old 'CXXABI_1.3.9 { global: a; };' 'int a;'
        base new 'CXXABI_1.3.9 { global: a; }; CXXABI_1.3.99 { global: b; };' 'int a, b;'
        library b/liba.so 'extern int a; int *x = &a;' -nostdlib new/lib/libstdc++.so.6 $RPATH
        library b/libb.so 'extern int b; int *y = &b;' -nostdlib new/lib/libstdc++.so.6 $RPATH
        braze audit --root new b | grep -A1 Floors
        findings --root old b; findings --root new --max-version CXXABI_1.3.13 b
        cp new/lib/libstdc++.so.6 b && findings --root old b
    "#), @"
    Floors
      CXXABI_1.3.99   libb.so
    ERROR: libb.so: needs CXXABI_1.3.99, which the base system's libstdc++.so.6 lacks [missing-version]
      fix: bundle a newer libstdc++.so.6, or use packages built for an older system
    exit 1
    ERROR: libb.so: needs CXXABI_1.3.99, but the limit is CXXABI_1.3.13 [version-too-new]
      fix: use a build of it that was made for an older system, or raise the limit
    exit 1
    WARNING: libstdc++.so.6: is ignored by a program that has the system's libstdc++.so.6 loaded, which lacks the CXXABI_1.3.99 that libb.so needs [shadowed-base]
      fix: link the program against this copy, or start it with LD_PRELOAD=BUNDLE/libstdc++.so.6
    exit 0
    ");
}

#[test]
fn names_and_paths_that_are_only_strings() {
    assert_snapshot!(judged(r#"
        library b/libcomgr.so.2 'int comgr;' && library b/libblas.so.4 'int blas;'
        library b/libhip.so.6 'void f() { dlopen("libcomgr.so.3", 2); dlopen("libblas.so", 2); dlopen("libprofile64.so", 2);
            dlopen("libcuda.so.1", 2); fopen("/usr/share/libdrm/amdgpu.ids", "r"); }' $RPATH
        findings b
    "#), @"
    NOTE: libhip.so.6: may read /usr/share/libdrm/amdgpu.ids, outside the bundle [embedded-path]
      fix: if it needs that data, bundle it and point to it with the library's own variable or option
    NOTE: libhip.so.6: may open libprofile64.so at run time [unproven]
      fix: add those that your use needs, and try it with --load -- COMMAND
    WARNING: libhip.so.6: may open libblas.so at run time, but the bundle's file is libblas.so.4 [unproven]
      fix: redirect its dlopen with a dlopen_shim
    WARNING: libhip.so.6: may open libcomgr.so.3 at run time, but the bundle has libcomgr.so.2 [unproven]
      fix: add libcomgr.so.3 too, if that code is used
    exit 0
    ");
}

#[test]
fn only_a_path_is_taken_for_a_build_prefix_of_conda() {
    assert_snapshot!(judged(r#"
        library b/libwords.so 'const char *key = "prefix_placeholder", *tail = "_placehold";'
        library b/libssl.so 'const char *certificates = "/work/_h_env_placehold_placehold_pl/ssl/certs";'
        findings b
    "#), @"
    NOTE: libssl.so: may read PREFIX/ssl/certs, where PREFIX is the directory that conda built it in [embedded-path]
      fix: if it needs that data, bundle it and point to it with the library's own variable or option
    exit 0
    ");
}

#[test]
fn kernel_files_that_are_absent_misplaced_or_filtered_away() {
    assert_snapshot!(judged(r#"
        library b/lib/librocblas.so.4 'int blas;' && findings b
        mkdir -p b/lib/rocblas/4.4.1/library && echo data > b/lib/rocblas/4.4.1/library/TensileLibrary_lazy_gfx90a.dat
        findings b; braze audit b | grep -A1 'GPU code'
    "#), @"
    WARNING: lib/librocblas.so.4: the bundle lacks its Tensile kernels [missing-data]
      fix: put them in rocblas/library, from the library's directory
    exit 0
    WARNING: lib/librocblas.so.4: its Tensile kernels are in lib/rocblas/4.4.1/library, where it may not look [missing-data]
      fix: set ROCBLAS_TENSILE_LIBPATH=BUNDLE/lib/rocblas/4.4.1/library before loading
    WARNING: lib/librocblas.so.4: lib/rocblas/4.4.1/library has no Kernels.so-000 file for gfx90a [missing-data]
      fix: select the files with gfx_filter, which keeps those
    exit 0
    GPU code
      data files: gfx90a 1 kB
    ");
}

#[test]
fn escapes_to_the_machine_that_made_it() {
    assert_snapshot!(judged(r#"
        library outside/libhost.so.1 'int host;' && library outside/liblinked.so.1 'int linked;'
        library b/libinside.so.1 'int inside;' && ln -s ../outside/liblinked.so.1 b
        library b/plugin.so 'int plugin;' outside/libhost.so.1 b/libinside.so.1 -Wl,--disable-new-dtags,-rpath,$PWD/outside:$PWD/b
        findings b; loader b
    "#), @"
    WARNING: plugin.so: searches '[WORKSPACE]/outside' and '[WORKSPACE]/b', outside the bundle [outside-search-path]
      fix: set a search path that stays inside, such as '$ORIGIN'
    ERROR: liblinked.so.1: is a link that dangles, or will once the bundle is moved [outside-link]
      fix: copy the files instead (cp -L), or use relative links inside the bundle
    ERROR: plugin.so: takes libhost.so.1 from this machine ([WORKSPACE]/outside/libhost.so.1), where others may lack it [host-library]
      fix: add libhost.so.1 to the bundle; if every machine has it, declare it with --base=libhost.so.1
    ERROR: plugin.so: finds libinside.so.1 by an absolute path, which breaks when the bundle is moved [fixed-path]
      fix: braze patchelf --force-rpath --set-rpath '$ORIGIN' plugin.so
    exit 1
    the loader fails
    ");
}

#[test]
fn the_base_can_be_widened_and_the_loading_program_named() {
    assert_snapshot!(judged(r#"
        library libsite.so.1 'int site;'
        program host 'void callback() {} int main() {}' -rdynamic
        library b/plugin.so 'void f() { callback(); }' libsite.so.1
        findings b
        mkdir -p root/lib && cp libsite.so.1 root/lib
        findings b --root root --base libsite.so.1 | grep -vE 'unchecked|audit on'
        findings b --root root --base libsite.so.1 --loaded-by host | tail -1
    "#), @"
    ERROR: plugin.so: needs libsite.so.1, which is neither in the bundle nor in the base system [missing-library]
      fix: add libsite.so.1 to the bundle; if every machine has it, declare it with --base=libsite.so.1
    exit 1
    ERROR: plugin.so: fails under RTLD_NOW, or else at the first call: nothing defines callback [undefined-symbol]
      fix: add the library that defines it; if the loading program does, name that with --loaded-by
    exit 1
    exit 0
    ");
}

#[test]
fn bad_input_is_refused() {
    assert_snapshot!(judged(r#"
        mkdir empty && echo text > text && library b/libx.so 'int x;'
        for words in '' absent empty text '--format=xml b' '--entry ../text b' 'b -- true' '--bass=x b'; do findings $words; done
        head -c 100 b/libx.so > b/libcut.so && findings b
        echo '{"version": 9}' > b/braze-bundle.json && findings b
    "#), @"
    ERROR: name one directory or file to audit
    exit 2
    ERROR: absent: No such file or directory (os error 2)
    exit 2
    ERROR: empty: it holds no program and no shared library
    exit 2
    ERROR: text: not an ELF file (it does not start with the ELF signature)
    exit 2
    ERROR: --format takes tree or json, not 'xml'
    exit 2
    ERROR: [WORKSPACE]/b/../text: not an ELF file (it does not start with the ELF signature)
    exit 2
    ERROR: a command after '--' is run only with --load
    exit 2
    ERROR: unknown option --bass
    exit 2
    ERROR: libcut.so: cannot be loaded: truncated: it has 100 bytes, but its program header table ends at byte 512 [damaged-file]
      fix: put the real, whole file in its place
    exit 1
    ERROR: b/braze-bundle.json: not a usable manifest: its version is 9, and this braze reads version 1
    exit 2
    ");
}

#[test]
fn one_run_names_all_that_comes_from_the_machine_and_nothing_that_only_follows_from_it() {
    assert_snapshot!(judged(r#"
        library host/libgone.so.1 'int gone;' && library host/libinner.so.1 'int inner;' host/libgone.so.1
        library host/libouter.so.1 'int outer;' host/libinner.so.1 -Wl,-rpath,$PWD/host && rm host/libgone.so.1
        library b/libshared.so 'extern int gone; int *p = &gone;' host/libouter.so.1 -Wl,--disable-new-dtags,-rpath,$PWD/host
        for name in one two; do library b/$name.so 'int x;' b/libshared.so $RPATH; done
        code braze audit b | grep -vE 'base\]|fix:|GLIBC|Floors|^$'
    "#), @"
    one.so
    └── libshared.so [rpath]
        └── [WORKSPACE]/host/libouter.so.1 [FROM THIS MACHINE]
            └── [WORKSPACE]/host/libinner.so.1 [FROM THIS MACHINE]
                └── libgone.so.1 [MISSING]
    two.so
    └── libshared.so [rpath]
        └── [WORKSPACE]/host/libouter.so.1 [FROM THIS MACHINE]
            └── [WORKSPACE]/host/libinner.so.1 [FROM THIS MACHINE]
                └── libgone.so.1 [MISSING]
    WARNING: libshared.so: searches '[WORKSPACE]/host', outside the bundle [outside-search-path]
    ERROR: [WORKSPACE]/host/libinner.so.1: needs libgone.so.1, which is neither in the bundle nor in the base system [missing-library]
    ERROR: [WORKSPACE]/host/libouter.so.1: takes libinner.so.1 from this machine ([WORKSPACE]/host/libinner.so.1), where others may lack it [host-library]
    ERROR: libshared.so: takes libouter.so.1 from this machine ([WORKSPACE]/host/libouter.so.1), where others may lack it [host-library]
    The bundle is BROKEN: 3 files, 3 errors, 1 warning.
    exit 1
    ");
}

#[test]
fn a_finding_can_be_waived_with_a_reason() {
    assert_snapshot!(judged(r#"
        library libopt.so.1 'int opt;' && library b/a.so 'int a;' libopt.so.1 && library b/b.so 'int b() { return one() + two(); }'
        findings b --waive='missing-library:libopt.so.1=only for tracing' --waive=undefined-symbol:one=unused | grep -v fix
        braze audit b --waive='missing-library:a.so=only for tracing' --waive=undefined-symbol:{one,two}=unused --waive=static-tls:a.so=old | tail -7
        for waiver in missing-library:a.so missing:a.so=why missing-library=why; do findings b --waive=$waiver; done
    "#), @"
    NOTE: a.so: needs libopt.so.1, which is neither in the bundle nor in the base system [missing-library]
    ERROR: b.so: fails under RTLD_NOW, or else at the first call: nothing defines one and two [undefined-symbol]
    exit 1
    NOTE: a.so: needs libopt.so.1, which is neither in the bundle nor in the base system [missing-library]
      waived: only for tracing
    NOTE: b.so: fails under RTLD_NOW, or else at the first call: nothing defines one and two [undefined-symbol]
      waived: unused
    WARNING: a.so: has a waiver for static-tls, but no such finding [idle-waiver]
      fix: remove the waiver
    The bundle is whole: 2 files, 0 errors, 1 warning.
    ERROR: the waiver 'missing-library:a.so' gives no reason
    exit 2
    ERROR: the waiver 'missing:a.so' starts with 'missing', which is no kind of finding
    exit 2
    ERROR: the waiver 'missing-library' names no file, library or symbol
    exit 2
    ");
}

#[test]
fn a_long_version_keeps_its_distance_from_the_file() {
    let script = "library b/libf.so 'int g, *p[] = {&g, &g}; void f() { puts(0); }' -Wl,-z,pack-relative-relocs; braze audit b | grep RELR";
    assert_eq!(judged(script), "  GLIBC_ABI_DT_RELR libf.so\n");
}

#[test]
fn a_limit_that_would_match_no_version_is_refused() {
    assert_snapshot!(output_of(r#"
        program b/app 'int main() {}'
        for limit in glibc_2.17 GLIBC_2_17 manylinux_2_17 x86-64-v2,GLIBC_2.17; do code braze audit b --max-version=$limit | sed -n 1p; done
        for limit in GLIBC_2.1 ZLIB_1.2.9; do code braze audit b --max-version=$limit | tail -1; done
    "#), @"
    ERROR: --max-version takes a version such as GLIBC_2.28, not 'glibc_2.17'
    ERROR: --max-version takes a version such as GLIBC_2.28, not 'GLIBC_2_17'
    ERROR: --max-version takes a version such as GLIBC_2.28, not 'manylinux_2_17'
    ERROR: --max-version takes a version such as GLIBC_2.28, not 'x86-64-v2,GLIBC_2.17'
    exit 1
    exit 0
    ");
}
