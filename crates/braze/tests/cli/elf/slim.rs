//! Slimming, judged by what a loaded library hands to the GPU runtime, and by LLVM's own bundler.

use insta::assert_snapshot;

use super::{assert_refused, build, output_of, prepared, shell};

/// `embed KIND FILE...` writes the assembly that a GPU compiler would: each container, and a wrapper that leads to it.
/// `offload FILE FLAGS...` makes a bundle for four GPUs, and `fatbin FILE PART...` one of NVIDIA's.
/// `dump.c` writes the container of each wrapper to a file, as the process sees it.
const TOOLS: &str = r#"
    embed() {
        local section=.nv_fatbin wrappers=.nvFatBinSegment align=8
        [ $1 = cuda ] || section=.hip_fatbin wrappers=.hipFatBinSegment align=4096
        echo ".section .note.GNU-stack,\"\",@progbits; .section $wrappers,\"aw\"; .globl wrappers; wrappers:"
        for file in "${@:2}"; do
            echo ".section $section,\"a\"; .balign $align; $file: .incbin \"$file\""
            echo ".section $wrappers; .quad 1, $file, 0"
        done
        echo '.quad 0, 0, 0; .section .after,"a"; .globl after; after: .asciz "what follows is in place"'
    }
    GPUS='gfx803 gfx90a:xnack+ gfx90a:xnack- gfx1030'
    bundler() { clang-offload-bundler-19 --type=o "$@"; }
    offload() {
        local flags=(--targets=host-x86_64-unknown-linux-- --input=/dev/null)
        for gpu in $GPUS; do
            python3 -c "import random, sys; sys.stdout.buffer.write(random.Random('$1$gpu').randbytes(100000))" > $1.$gpu
            flags+=(--targets=hipv4-amdgcn-amd-amdhsa--$gpu --input=$1.$gpu)
        done
        bundler --bundle-align=4096 "${flags[@]}" --output=$1 "${@:2}"
    }
    fatbin() {
        python3 - "$@" <<'END'
import struct, sys
def part(name):
    kind, number = name.split('_')
    flags = {'a': 1 << 20, 'f': 1 << 21}.get(number[-1], 0)
    header = struct.pack('<HHIQ12xI8xQ16x', {'compute': 1, 'sm': 2, 'new': 64}[kind], 0x101, 64, 8192, int(number.rstrip('af')), flags)
    return header + f'<{name}>'.encode().ljust(8192, b'.')
body = b''.join(map(part, sys.argv[2:]))
open(sys.argv[1], 'wb').write(struct.pack('<IHHQ', 0xba55ed50, 1, 16, len(body)) + body)
END
    }
    cat > dump.c <<'END'
#include <stdio.h>
extern struct { long magic; char *container; long unused; } wrappers[];
extern char after[];
int dump(void) {
    for (int index = 0; wrappers[index].magic; index++) {
        char name[16], *bytes = wrappers[index].container, *entry = bytes + 32;
        long size = *bytes == 'C' ? *(int *)(bytes + 8) : *bytes == 'P' ? 16 + *(long *)(bytes + 8) : 0;
        for (long count = *bytes == '_' ? *(long *)(bytes + 24) : 0; count > 0; count--, entry += 24 + ((long *)entry)[2])
            size = ((long *)entry)[0] + ((long *)entry)[1];
        sprintf(name, "seen%d", index);
        FILE *file = fopen(name, "w");
        fwrite(bytes, 1, size, file);
        fclose(file);
    }
    return puts(after) < 0;
}
END
    gpu_library() { gcc -shared -fPIC dump.c code.s -o "$@"; }
    dump() { python3 -c "import ctypes; ctypes.CDLL('$PWD/$1').dump()"; }
    tenths() { echo $((10 * $(stat -c %s $1) / $(stat -c %s $2))) tenths; }
"#;

#[track_caller]
fn with_tools(script: &str) -> String {
    output_of(&format!("{TOOLS}{script}"))
}

#[test]
fn hip_code_for_other_gpus_leaves_the_file_whichever_linker_made_it() {
    assert_snapshot!(with_tools(r#"
        offload plain && offload packed --compress && offload last && embed hip plain packed last > code.s
        check() {
            for pair in plain:seen0 packed:seen1 last:seen2; do
                bundler --unbundle --targets=hipv4-amdgcn-amd-amdhsa--gfx1030 --input=${pair#*:} --output=part
                cmp part ${pair%:*}.gfx1030 && [ $(bundler --list --input=${pair#*:} | wc -l) = 2 ]
                rm ${pair#*:}
            done
        }
        for flags in -fuse-ld=bfd -fuse-ld=gold -fuse-ld=lld -Wl,-z,pack-relative-relocs -Wl,-z,max-page-size=65536; do
            gpu_library whole.so $flags && braze slim --gfx=gfx1030 --output=slim.so whole.so > /dev/null
            readelf -a slim.so > /dev/null && echo "$flags: $(tenths slim.so whole.so)"
            dump slim.so > /dev/null && check
            patchelf --set-rpath /a/path --add-needed libm.so.6 slim.so && strip slim.so && dump slim.so && check
        done
        for flags in -pie -no-pie -static; do
            program whole 'int main() { return dump(); }' dump.c code.s $flags
            braze slim --gfx=gfx1030 --strip --output=slim whole > /dev/null && ./slim && check
        done
    "#), @"
    -fuse-ld=bfd: 2 tenths
    what follows is in place
    -fuse-ld=gold: 2 tenths
    what follows is in place
    -fuse-ld=lld: 2 tenths
    what follows is in place
    -Wl,-z,pack-relative-relocs: 2 tenths
    what follows is in place
    -Wl,-z,max-page-size=65536: 3 tenths
    what follows is in place
    what follows is in place
    what follows is in place
    what follows is in place
    ");
}

#[test]
fn a_recompressed_bundle_has_the_hash_that_llvm_expects() {
    assert_snapshot!(with_tools(r#"
        offload packed --compress && embed hip packed > code.s && gpu_library lib.so
        braze slim --gfx=gfx90a:xnack-,gfx803 lib.so > /dev/null && dump lib.so
        bundler --list --verbose --input=seen0 2>&1 | grep -E 'match|gfx' | sort
    "#), @"
    what follows is in place
    Hashes match: Yes
    hipv4-amdgcn-amd-amdhsa--gfx803
    hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-
    ");
}

#[test]
fn an_nvidia_gpu_keeps_the_code_that_it_would_run() {
    assert_snapshot!(with_tools(r#"
        fatbin usual sm_75 sm_80 sm_86 sm_90 sm_90a compute_80 compute_90 && fatbin old sm_70 compute_60 compute_70
        fatbin new sm_100a sm_100f sm_101 compute_100a && fatbin odd sm_80 new_80
        embed cuda usual old new odd > code.s && gpu_library whole.so
        for gpus in sm_80 sm_89 sm_90 sm_90,compute_90 sm_103 sm_120 sm_80,none; do
            braze slim --sm=$gpus --output=slim.so whole.so > /dev/null && dump slim.so > /dev/null
            echo "$gpus:" $(for seen in seen?; do grep -aoE '<\w+>' $seen | tr -d '<>' || true; echo '|'; done)
        done
    "#), @"
    sm_80: sm_80 | compute_70 | | sm_80 new_80 |
    sm_89: sm_80 sm_86 | compute_70 | | sm_80 new_80 |
    sm_90: sm_90 sm_90a | compute_70 | | sm_80 new_80 |
    sm_90,compute_90: sm_90 sm_90a compute_90 | compute_70 | | sm_80 new_80 |
    sm_103: compute_90 | compute_70 | sm_100f sm_101 | sm_80 new_80 |
    sm_120: compute_90 | compute_70 | | sm_80 new_80 |
    sm_80,none: | | | sm_80 new_80 |
    ");
}

#[test]
fn a_container_that_others_lead_to_stays_where_it_is() {
    assert_snapshot!(with_tools(r#"
        for name in first exported entered unwrapped; do fatbin $name sm_80 sm_90; done
        { embed cuda first exported entered; echo '.globl exported, inside; .type exported, @object; .type inside, @object; .data; inside: .quad entered + 8336'
          echo '.section .nv_fatbin; unwrapped: .incbin "unwrapped"; .text; .globl address; .type address, @function; address: lea unwrapped(%rip), %rax; ret'
        } > code.s
        gpu_library lib.so && braze slim --sm=sm_90 lib.so > /dev/null
        program app 'extern char exported[], *inside, *address(); int main() { printf("%.7s %.7s %.7s\n", exported + 80, inside, address() + 80); }' -fPIC ./lib.so
        ./app && dump lib.so && echo $(grep -aoE '<\w+>' seen?)
    "#), @"
    <sm_90> <sm_90> <sm_90>
    what follows is in place
    seen0:<sm_90> seen1:<sm_90> seen2:<sm_80> seen2:<sm_90>
    ");
}

#[test]
fn stripping_leaves_what_the_loader_reads() {
    assert_snapshot!(output_of(r#"
        source="$(for n in $(seq 500); do echo "static int hidden$n(void) { return $n; }"; done) int f() { return hidden42(); }"
        library libf.so "$source" -g -Wl,--emit-relocs && program app 'int main() { printf("%d\n", f()); }' ./libf.so -Wl,-rpath,.
        cp libf.so edited.so && patchelf --set-rpath /a/path/that/needs/a/segment edited.so && strip -o gnu.so libf.so
        for file in libf.so edited.so; do
            braze slim --strip $file > /dev/null && [ $(stat -c %s $file) -lt $(($(stat -c %s gnu.so) + 40000)) ]
            readelf -a $file > /dev/null && code grep -cE 'hidden42' $file
            cp $file next && mv next libf.so && ./app
        done
    "#), @"
    0
    exit 1
    42
    0
    exit 1
    42
    ");
}

#[test]
fn what_cannot_be_slimmed_is_refused_and_left_as_it_was() {
    assert_snapshot!(with_tools(r#"
        offload packed --compress && embed hip packed > code.s && gpu_library lib.so
        python3 -c "b = bytearray(open('packed', 'rb').read()); b[8:12] = (250000).to_bytes(4, 'little'); open('packed', 'wb').write(b[:250000])"
        gpu_library cut.so && sha256sum *.so > sums
        for words in '--gfx=gfx942 lib.so' '--gfx=1030 lib.so' '--sm=90 lib.so' lib.so '--strip code.s' '--gfx=gfx1030 cut.so'; do
            code braze slim $words | sed -E 's/byte [0-9]+/byte N/'
        done
        sha256sum --quiet -c sums
    "#), @"
    ERROR: no library has code for gfx942; they are for gfx1030, gfx803, gfx90a:xnack+, gfx90a:xnack-
    hint: name one of those, or use packages that were built for that GPU
    exit 1
    ERROR: '1030' is no AMD architecture
    hint: write one such as gfx1030 or gfx90a:xnack+
    exit 2
    ERROR: '90' is no NVIDIA architecture
    hint: write one such as sm_90, or compute_90 for PTX
    exit 2
    ERROR: name a file, and what to leave out with --gfx, --sm or --strip
    hint: 'braze slim --help' lists the options
    exit 2
    ERROR: code.s: not an ELF file (it does not start with the ELF signature)
    exit 1
    ERROR: cut.so: cannot repack the GPU code at byte N: incomplete frame
    exit 1
    ");
}

#[test]
fn the_flags_slim_a_bundle() {
    let workspace = prepared(
        r#"
        -- BUILD --
        load("@braze//runtime:defs.bzl", "runtime_bundle")
        runtime_bundle(name = "bundle", roots = glob(["lib*.so"]), strip = True)
    "#,
        &format!(
            "{TOOLS}
            offload a && embed hip a > code.s && gpu_library libhip.so
            GPUS=gfx803 offload b && embed hip b > code.s && gpu_library libold.so
            fatbin c sm_80 sm_90 && embed cuda c > code.s && gpu_library libcuda_user.so"
        ),
    );
    let run = build(&workspace, ":bundle --@braze//runtime:gfx=gfx90a:xnack+ --@braze//runtime:sm=sm_90").ok();
    assert!(run.stderr.contains("WARNING: lib/libold.so has no code for gfx90a:xnack+, only for gfx803"), "{run}");
    let script = "braze audit --load bazel-bin/bundle | sed -n '/GPU code/,$p'; code nm bazel-bin/bundle/lib/libhip.so";
    assert_snapshot!(shell(&workspace, script).stdout, @"
    GPU code
      lib/libcuda_user.so: sm_90 9 kB
      lib/libhip.so: gfx90a:xnack+ 100 kB

    In an empty root
      lib/libcuda_user.so: ok
      lib/libhip.so: ok
      lib/libold.so: ok

    The bundle is whole: 3 files, 0 errors, 0 warnings.
    nm: bazel-bin/bundle/lib/libhip.so: no symbols
    exit 0
    ");
    assert_refused(
        &workspace,
        ":bundle --@braze//runtime:sm=sm_75",
        &["no library has code for sm_75; they are for sm_80, sm_90"],
    );
    assert_refused(&workspace, ":bundle --@braze//runtime:gfx=gfx942", &["no library has code for gfx942"]);
}
