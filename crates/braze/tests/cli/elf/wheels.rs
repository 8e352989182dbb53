//! `audit` and `repair` on wheels.

use insta::assert_snapshot;

use super::output_of;

/// `wheel PLATFORM` packs the folder `w`. `module FLAGS...` puts there an extension whose `answer()` calls `outer()`.
/// `needing VERSION` puts there a library that needs that version of a system's library.
const TOOLS: &str = r#"
    wheel() {
        mkdir -p w/demo-1.dist-info && rm -f demo-*.whl
        printf 'Metadata-Version: 2.1\nName: demo\nVersion: 1\n' > w/demo-1.dist-info/METADATA
        printf 'Wheel-Version: 1.0\r\nRoot-Is-Purelib: true\r\nTag: py3-none-any\r\n\r\n' > w/demo-1.dist-info/WHEEL
        echo stale > w/demo-1.dist-info/RECORD
        (cd w && python3 -m zipfile -c ../demo-1-py3-none-$1.whl *)
    }
    module() {
        library w/demo/native.so '
            void *PyLong_FromLong(long), *PyModule_Create2(void *, int);
            static void *answer() { return PyLong_FromLong(outer()); }
            static struct { char *name; void *function; int flags; char *doc; } methods[2] = {{"answer", answer, 4}};
            static struct { long head[5]; char *name, *doc; long size; void *methods, *rest[4]; } module = {{1}, "native", 0, -1, methods};
            void *PyInit_native() { return PyModule_Create2(&module, 3); }' "$@"
        touch w/demo/__init__.py
    }
    needing() {
        echo "$2 { global: *; };" > versions && library system/$1 'int new;' -nostdlib -Wl,--version-script=versions
        rm -rf w && library w/demo/libx.so 'extern int new __attribute__((weak)); int *x = &new;' -nostdlib system/$1
    }
    host_libraries() {
        library host/libinner.so.1 'int inner() { return 40; }' && mv host/libinner.so.1{,.2} && ln -s libinner.so.1.2 host/libinner.so.1
        library host/libouter.so.3 'int outer() { return inner() + 2; }' host/libinner.so.1 -l:libz.so.1 -l:libbz2.so.1.0 -Wl,-rpath,$PWD/host
    }
    verdict() { code braze audit "$@" | grep -E '^(WARNING|ERROR|hint|The best|exit)'; }
    without_hashes() { sed -E 's/-[0-9a-f]{8}\.so[0-9.]*/-HASH/g; s/manylinux\S*\.whl/TAG.whl/'; }
"#;

#[track_caller]
fn with_tools(script: &str) -> String {
    output_of(&format!("{TOOLS}{script}"))
}

#[test]
fn the_best_tag_is_the_oldest_policy_that_has_all_that_is_needed() {
    assert_snapshot!(with_tools(r#"
        for pair in libc.so.6:GLIBC_{2.2.5,2.14,2.25,2.29,2.99,ABI_DT_RELR,PRIVATE} libstdc++.so.6:{GLIBCXX_3.4.23,CXXABI_1.3.15,GLIBCXX_3.4.99} \
                libz.so.1:ZLIB_1.2.9 libmvec.so.1:GLIBC_2.2.5 libssl.so.99:SSL_1; do
            needing ${pair/:/ } && wheel linux_x86_64 && echo "$pair: $(verdict demo-*.whl | grep -o '[a-z]*linux_.*')"
        done
        needing libc.so.6 GLIBC_2.28 && wheel manylinux2014_x86_64.manylinux_2_17_x86_64.manylinux_2_28_x86_64 && verdict demo-*.whl
        wheel manylinux_2_28_aarch64 && verdict demo-*.whl
        library w/demo/libx.so 'int x;' -nostdlib -Wl,-z,x86-64-v3 && wheel manylinux1_x86_64
        verdict demo-*.whl; verdict demo-*.whl --max-version=x86-64-v3
    "#), @"
    libc.so.6:GLIBC_2.2.5: manylinux_2_5_x86_64.
    libc.so.6:GLIBC_2.14: manylinux_2_17_x86_64.
    libc.so.6:GLIBC_2.25: manylinux_2_26_x86_64.
    libc.so.6:GLIBC_2.29: manylinux_2_31_x86_64.
    libc.so.6:GLIBC_2.99: manylinux_2_99_x86_64.
    libc.so.6:GLIBC_ABI_DT_RELR: manylinux_2_36_x86_64.
    libc.so.6:GLIBC_PRIVATE: linux_x86_64.
    libstdc++.so.6:GLIBCXX_3.4.23: manylinux_2_27_x86_64.
    libstdc++.so.6:CXXABI_1.3.15: manylinux_2_39_x86_64.
    libstdc++.so.6:GLIBCXX_3.4.99: linux_x86_64.
    libz.so.1:ZLIB_1.2.9: manylinux_2_27_x86_64.
    libmvec.so.1:GLIBC_2.2.5: manylinux_2_24_x86_64.
    libssl.so.99:SSL_1: linux_x86_64.
    ERROR: demo/libx.so: needs GLIBC_2.28, which not every manylinux_2_17_x86_64 system has [wrong-tag]
    The best tag is manylinux_2_28_x86_64.
    exit 1
    ERROR: demo/libx.so: is for x86_64, but the wheel is tagged manylinux_2_28_aarch64 [wrong-tag]
    The best tag is manylinux_2_28_x86_64.
    exit 1
    WARNING: demo/libx.so: needs a processor of level x86-64-v3 [cpu-level]
    ERROR: demo/libx.so: needs x86-64-v3, which no manylinux policy allows [wrong-tag]
    The best tag is linux_x86_64.
    exit 1
    The best tag is manylinux_2_5_x86_64.
    exit 0
    ");
}

#[test]
fn a_repaired_wheel_installs_with_pip_and_imports_without_the_machines_libraries() {
    assert_snapshot!(with_tools(r#"
        host_libraries && library libpython3.99.so.1.0 'int python;'
        module host/libouter.so.3 libpython3.99.so.1.0 -Wl,-rpath,$PWD/host && echo data > 'w/demo/a,"b".txt'
        program w/demo-1.data/scripts/tool 'int main() { printf("%d\n", outer()); }' host/libouter.so.3 -Wl,-rpath,$PWD/host
        mkdir -p w/demo-1.data/platlib && mv w/demo w/demo-1.data/platlib && wheel linux_x86_64
        verdict demo-*.whl --exclude='libpython*' | grep -c host-library
        braze repair demo-*.whl 2>&1 | without_hashes
        find w -exec touch -d 2001-01-01 {} + && wheel linux_x86_64 && braze repair -w again demo-*.whl &> /dev/null && cmp wheelhouse/* again/*
        rm -r host && verdict wheelhouse/* --load | grep -v 'best tag'

        python_with_pip venv && venv/bin/python -m pip install --quiet --no-index --no-compile wheelhouse/* && venv/bin/tool
        python3 - wheelhouse/* <<'END' | without_hashes
import base64, csv, hashlib, sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
rows = list(csv.reader(wheel.read('demo-1.dist-info/RECORD').decode().splitlines()))
assert [row[0] for row in rows] == wheel.namelist()
for name, digest, size in rows[:-1]:
    data = wheel.read(name)
    assert (digest, int(size)) == ('sha256=' + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('='), len(data))
    print(name)
tags = [line.split('-')[-1] for line in wheel.read('demo-1.dist-info/WHEEL').decode().splitlines() if line.startswith('Tag')]
assert sys.argv[1].endswith('-' + '.'.join(tags) + '.whl')
END
        python=$(realpath /usr/bin/python3) && files="$python /usr/lib/${python##*/} $(ldd $python | grep -o '/\S*')"
        bwrap $(for file in $files; do echo --ro-bind $file $file; done) --ro-bind venv/lib/*/site-packages /site --chdir /site \
            $python -c 'from demo import native; print(native.answer())'
    "#), @r#"
    4
    WARNING: demo/native.so no longer needs libpython3.99.so.1.0, which a wheel must not link against
    WARNING: no licence is known for demo.libs/libinner-HASH and demo.libs/libouter-HASH; see that the wheel has it
    wheelhouse/demo-1-py3-none-TAG.whl
    exit 0
    42
    demo-1.data/platlib/demo/__init__.py
    demo-1.data/platlib/demo/a,"b".txt
    demo-1.data/platlib/demo/native.so
    demo-1.data/scripts/tool
    demo.libs/libbz2-HASH
    demo.libs/libinner-HASH
    demo.libs/libouter-HASH
    demo.scripts/tool
    demo-1.dist-info/METADATA
    demo-1.dist-info/WHEEL
    demo-1.dist-info/licenses/libbz2-1.0/copyright
    demo-1.dist-info/sboms/braze.cdx.json
    42
    "#);
}

#[test]
fn repair_looks_where_it_is_told_and_leaves_out_what_is_excluded() {
    assert_snapshot!(with_tools(r#"
        host_libraries && library driver/libcuda.so.1 'int driver;' && library w/demo/far/libown.so 'int own;'
        module host/libouter.so.3 driver/libcuda.so.1 w/demo/far/libown.so -Wl,-rpath,'$ORIGIN/kept:$ORIGIN/../../../_solib' && wheel linux_x86_64
        code braze repair demo-*.whl
        braze repair demo-*.whl --library-path=host -w all 2> /dev/null | without_hashes
        LD_LIBRARY_PATH=host braze repair demo-*.whl --exclude='libinner*,libbz2*' --plat=manylinux_2_28_x86_64 --strip 2> /dev/null
        python3 -m zipfile -e wheelhouse/* out && for file in out/demo/native.so out/demo.libs/*; do table $file | without_hashes; done
        needing libc.so.6 GLIBC_2.28 && wheel linux_x86_64 && code braze repair demo-*.whl --plat=manylinux2014_x86_64
    "#), @"
    ERROR: demo-1-py3-none-linux_x86_64.whl cannot be repaired:
      demo/native.so: needs libouter.so.3, which is neither in the bundle nor in the base system [missing-library]
    hint: say where it is with --library-path, or pass --exclude if the user or another wheel supplies it
    exit 1
    all/demo-1-py3-none-TAG.whl
    wheelhouse/demo-1-py3-none-manylinux_2_28_x86_64.whl
    NEEDED libouter-HASH
    NEEDED libcuda.so.1
    NEEDED libown.so
    NEEDED libc.so.6
    SONAME native.so
    RPATH $ORIGIN/kept:$ORIGIN/../demo.libs:$ORIGIN/far
    NEEDED libinner.so.1
    NEEDED libz.so.1
    NEEDED libbz2.so.1.0
    NEEDED libc.so.6
    SONAME libouter-HASH
    ERROR: demo-1-py3-none-linux_x86_64.whl cannot be repaired:
      demo/libx.so: needs GLIBC_2.28, which not every manylinux_2_17_x86_64 system has [wrong-tag]
    hint: build it for older systems, or give it another tag with 'braze repair --plat'
    exit 1
    ");
}

#[test]
fn a_damaged_or_escaping_wheel_is_refused_by_name() {
    assert_snapshot!(with_tools(r#"
        library w/demo/libx.so 'int x;' && wheel linux_x86_64 && mv demo-*.whl good
        with_entry() { cp good $1-1-py3-none-any.whl; python3 -c "import zipfile; zipfile.ZipFile('$1-1-py3-none-any.whl', 'a').writestr('$2', 'some text')"; }
        with_entry above ../escaped && with_entry absolute $PWD/escaped && with_entry twice demo-1.data/purelib/demo/libx.so
        with_entry flipped demo/data && sed -i 's/some text/same text/' flipped-*
        head -c 900 good > cut-1-py3-none-any.whl && cp good unnamed.whl && cp good musl-1-py3-none-musllinux_1_2_x86_64.whl
        python3 -m zipfile -c pure-1-py3-none-any.whl MODULE.bazel
        for file in *.whl; do verdict $file | grep -v hint; [ "$(code braze repair $file | tail -1)" = 'exit 1' ]; done
        [ ! -e wheelhouse ] && [ -z "$(find .. -name escaped)" ]
    "#), @"
    ERROR: above-1-py3-none-any.whl: the entry '../escaped' leaves the folder that it is installed in
    exit 2
    ERROR: absolute-1-py3-none-any.whl: the entry '[WORKSPACE]/escaped' leaves the folder that it is installed in
    exit 2
    ERROR: cut-1-py3-none-any.whl: damaged wheel: invalid Zip archive: Could not find EOCD
    exit 2
    ERROR: flipped-1-py3-none-any.whl: damaged wheel: the entry 'demo/data': Invalid checksum
    exit 2
    ERROR: musl-1-py3-none-musllinux_1_2_x86_64.whl: it is for musllinux_1_2_x86_64, and only wheels for Linux with glibc are understood
    exit 2
    ERROR: pure-1-py3-none-any.whl: it holds no program and no shared library
    exit 2
    ERROR: twice-1-py3-none-any.whl: the entries 'demo/libx.so' and 'demo-1.data/purelib/demo/libx.so' are installed as one file
    exit 2
    ERROR: unnamed.whl: a wheel is called NAME-VERSION-PYTHON-ABI-PLATFORM.whl
    exit 2
    ");
}

#[test]
fn the_library_path_is_of_this_machine_whatever_the_root() {
    assert_snapshot!(output_of(r#"
        library host/libdep.so.1 'int dep;' && library ext.so 'extern int dep; int f() { return dep; }' host/libdep.so.1
        mkdir -p root/lib demo-1.dist-info && cp $(gcc -print-file-name=libc.so.6) root/lib
        echo 'Wheel-Version: 1.0' > demo-1.dist-info/WHEEL
        python3 -m zipfile -c demo-1-py3-none-any.whl ext.so demo-1.dist-info
        braze repair demo-*.whl --root=root --library-path=host > /dev/null 2>&1
        python3 -m zipfile -l wheelhouse/*.whl | grep -o 'demo.libs/libdep'
    "#), @"demo.libs/libdep");
}
