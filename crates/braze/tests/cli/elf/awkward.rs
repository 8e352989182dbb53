//! The kinds of file that ELF editors are known to break. Each is built, edited and run.

use insta::assert_snapshot;

use super::output_of;

/// `edit FILE` outgrows every table, and makes the file need `extra/libextra.so`, which prints a line when it loads.
/// `check PROGRAM FILE` then runs the program, before and after `strip` has rewritten the file.
const EDIT: &str = r#"
    library extra/libextra.so '__attribute__((constructor)) void hello() { write(1, "extra\n", 6); }'
    edit() {
        local before=$(loads $1) long=/$(printf 'long%.0s' {1..200})
        patchelf --set-rpath "$long:$PWD/extra:$PWD" $(printf -- '--add-needed libextra.so --then %.0s' {1..12}) "${@:2}" $1
        test $(loads $1) = $((before + 1))
        test -z "$(readelf -aW $1 2>&1 >/dev/null)"
    }
    check() {
        ./$1 > edited
        test -z "$(strip ${2:-$1} 2>&1)"
        ./$1 | cmp - edited
        echo $(cat edited)
    }
    HELLO='int main() { puts("main"); }'
    CALLER='int main() { printf("%d\n", f()); }'
"#;

#[track_caller]
fn edited(script: &str) -> String {
    output_of(&format!("{EDIT}{script}"))
}

#[test]
fn programs_and_libraries_of_every_linker() {
    let output = edited(
        r#"
        cp "$(patchelf --print-interpreter /bin/sh)" loader
        for linker in bfd gold lld; do
            for kind in -pie -no-pie; do
                program app "$HELLO" -fuse-ld=$linker $kind
                edit app --set-interpreter "$PWD/loader" && check app
            done
            library libf.so 'int f() { return 42; }' -fuse-ld=$linker
            program app "$CALLER" libf.so -Wl,-rpath,$PWD
            edit libf.so && check app libf.so
        done
    "#,
    );
    assert_eq!(output, "extra main\nextra main\nextra 42\n".repeat(3));
}

#[test]
fn code_that_reads_the_dynamic_table() {
    assert_snapshot!(edited(r#"
        library libf.so '#include <link.h>
            int f() { int n = 0; for (ElfW(Dyn) *d = _DYNAMIC; d->d_tag; d++) n += d->d_tag == DT_SYMTAB; return n; }'
        program app "$CALLER" libf.so -Wl,-rpath,$PWD
        edit libf.so && check app libf.so
    "#), @"extra 1");
}

#[test]
fn version_definitions_from_lld() {
    assert_snapshot!(edited(r#"
        echo 'V1 { global: f; local: *; };' > versions
        library libf.so 'int f() { return 42; }' -fuse-ld=lld -Wl,--version-script=versions,--build-id=none
        program app "$CALLER" libf.so -Wl,-rpath,$PWD
        edit libf.so && check app libf.so
        readelf -V libf.so | grep -o 'Name: V1'
    "#), @"
    extra 42
    Name: V1
    ");
}

#[test]
fn removing_or_replacing_a_library_that_has_versions() {
    assert_snapshot!(edited(r#"
        echo 'V1 { global: f; };' > versions
        library libold.so 'int f() { return 1; }' -Wl,--version-script=versions
        library libnew.so 'int f() { return 2; }' -Wl,--version-script=versions
        library libplain.so 'int f() { return 3; }'
        program app "$CALLER" libold.so -Wl,-rpath,$PWD && cp app other && rm libold.so
        edit app --replace-needed libold.so libnew.so && check app
        edit other --remove-needed libold.so --add-needed libplain.so && check other
    "#), @"
    extra 2
    extra 3
    ");
}

#[test]
fn no_section_headers() {
    assert_snapshot!(edited(r#"
        program app "$HELLO"
        truncate -s $(($(readelf -lW app | awk '/LOAD/ { end = $2 "+" $5 } END { print end }'))) app
        head -c 8 /dev/zero | dd of=app bs=1 seek=40 conv=notrunc status=none
        head -c 4 /dev/zero | dd of=app bs=1 seek=60 conv=notrunc status=none
        edit app && echo $(./app)
    "#), @"extra main");
}

#[test]
fn a_payload_stays_at_the_end() {
    assert_snapshot!(edited(r#"
        program app '#include <stdio.h>
            int main() { char end[8]; FILE *self = fopen("/proc/self/exe", "r"); fseek(self, -7, SEEK_END); puts(fgets(end, 8, self)); }'
        printf payload >> app
        edit app 2> warning && echo $(./app) && grep -o '7 bytes appended to it are still at its end' warning
    "#), @"
    extra payload
    7 bytes appended to it are still at its end
    ");
}

/// The program headers cannot grow where they are, so they move, and the next edit meets them far from the start.
#[test]
fn code_right_after_the_program_headers() {
    assert_snapshot!(edited(r#"
        echo 'SECTIONS { . = SIZEOF_HEADERS; .init : { KEEP(*(.init)) } .dynsym : {} .data : ALIGN(4096) { *(.data*) } }' > layout
        library libf.so 'static int n; __attribute__((constructor)) void set() { n = 42; } int f() { return n; }' \
            -fuse-ld=lld -Wl,-T,layout,-z,norelro,--no-rosegment,--build-id=none
        program app "$CALLER" libf.so -Wl,-rpath,$PWD
        edit libf.so && echo $(./app)
        test $(readelf -h libf.so | awk '/Start of program/ { print $5 }') -gt 4000
        patchelf --add-needed libm.so.6 --set-soname $(printf 'x%.0s' {1..900}) libf.so && check app libf.so
    "#), @"
    extra 42
    extra 42
    ");
}

#[test]
fn segments_aligned_beyond_a_page() {
    assert_snapshot!(edited(r#"
        program app '_Alignas(0x200000) char big[9] = "aligned"; int main() { puts((long)&big % 0x200000 ? "no" : big); }' \
            -no-pie -Wl,-z,max-page-size=0x200000
        edit app && check app
        readelf -lW app | awk '/LOAD/ { print $2, $3, $NF }' | while read offset address align; do
            test $(((address - offset) % align)) = 0
        done
    "#), @"extra aligned");
}

#[test]
fn notes_of_mixed_alignment() {
    assert_snapshot!(edited(r#"
        NOTE='asm(".section .note.own,\"a\",@note; .balign 8; .long 4, 8, 77; .asciz \"own\"; .quad 5; .text");'
        for linker in bfd gold; do
            program app "$NOTE $HELLO" -fuse-ld=$linker -Wl,--build-id
            readelf -n app > before
            edit app && readelf -n app | cmp - before && echo $(./app)
        done
    "#), @"
    extra main
    extra main
    ");
}

#[test]
fn a_symbol_that_shares_the_tail_of_the_search_path() {
    assert_snapshot!(edited(r#"
        library libf.so 'int tail() { return 42; }' -Wl,-rpath,/some/tail
        test $(grep -ao tail <(readelf -p .dynstr libf.so) | wc -l) = 1
        program app 'int main() { printf("%d\n", tail()); }' libf.so -Wl,-rpath,$PWD
        patchelf --set-rpath /x libf.so && ./app
        patchelf --remove-rpath libf.so && check app libf.so
    "#), @"
    42
    42
    ");
}

#[test]
fn renaming_defined_symbols() {
    let output = edited(
        r#"
        echo 'V1 { global: *; };' > versions
        for style in gnu sysv both; do
            library libf.so "$(for n in {1..60}; do echo "int f$n() { return $n; }"; done)
                int (*pointer)() = f7; int sum() { return f1() + pointer(); }" -Wl,--hash-style=$style,--version-script=versions
            program app 'int main() { printf("%d %d %d\n", f1(), f7(), sum()); }' libf.so -Wl,-rpath,$PWD
            printf 'f1 f7\nf7 f1\nsum a_much_longer_name' > names && echo 'sum a_much_longer_name' > import
            patchelf --rename-dynamic-symbols names libf.so && patchelf --rename-dynamic-symbols import app
            check app libf.so
        done
    "#,
    );
    assert_eq!(output, "7 1 8\n".repeat(3));
}

#[test]
fn repeated_edits_reuse_one_segment() {
    assert_snapshot!(edited(r#"
        program app "$HELLO" && edit app
        segments=$(loads app) size=$(stat -c %s app)
        for round in {1..10}; do patchelf --add-needed libm.so.6 --set-rpath "/round$round:$PWD/extra" app; done
        test $(loads app) = $segments && test $(stat -c %s app) -lt $((size + 512))
        strip app && patchelf --set-rpath "/$(printf 'y%.0s' {1..2000}):$PWD/extra" app && test $(loads app) = $segments
        check app
    "#), @"extra main");
}

#[test]
fn a_large_file_takes_little_memory() {
    assert_snapshot!(edited(r#"
        library libf.so 'const char big[48 << 20] = {42}; int f() { return big[0]; }'
        program app "$CALLER" libf.so -Wl,-rpath,$PWD
        /usr/bin/time -f %M -o small patchelf --set-rpath /x --output copy app
        /usr/bin/time -f %M -o large patchelf --add-needed libextra.so --set-rpath $PWD/extra libf.so
        test $(cat large) -lt $(($(cat small) + 8000)) && echo $(./app)
    "#), @"extra 42");
}

/// These cannot run here, so the linker is the judge: it must find the renamed symbols.
#[test]
fn both_word_sizes_and_byte_orders() {
    let output = edited(
        r#"
        for target in i386 armv7a aarch64 aarch64_be powerpc powerpc64 mips mips64el riscv64; do
            CC="clang --target=$target-linux-gnu -fuse-ld=lld -nostdlib -mno-relax -Qunused-arguments"
            library libf.so 'int g(); int f() { return g(); } int (*pointer)() = f;'
            printf 'f defined_anew\ng wanted_anew' > names
            edit libf.so --set-soname libnew.so --rename-dynamic-symbols names
            library libuser.so 'int wanted_anew() { return defined_anew(); }' libf.so -Wl,-z,defs,--no-allow-shlib-undefined
            echo $(table libuser.so | grep NEEDED) $(table libf.so | grep -c libextra) \
                $(readelf -W --use-dynamic --syms libf.so | grep -oE '\w+_anew' | sort -u)
        done
    "#,
    );
    assert_eq!(output, "NEEDED libnew.so 12 defined_anew wanted_anew\n".repeat(9), "{output}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_program_of_32_bits() {
    assert_snapshot!(edited(r#"
        CC='gcc -m32 -nostdlib -fno-stack-protector'
        library extra/libextra.so 'int f() { return 42; }'
        library libgone.so 'int f() { return 1; }'
        program app 'void _start() { printf("%d\n", f()); exit(0); }' libgone.so /usr/lib32/libc.so.6 -mstackrealign
        edit app --remove-needed libgone.so && check app
    "#), @"42");
}
