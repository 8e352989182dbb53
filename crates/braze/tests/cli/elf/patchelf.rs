//! The command line, and what becomes of the file.

use insta::assert_snapshot;

use super::output_of;

#[test]
fn shows_what_it_has_set() {
    assert_snapshot!(output_of(r#"
        library libx.so 'int x;' -lm -Wl,--disable-new-dtags,-rpath,/old
        patchelf --set-soname libnew.so.1 --add-rpath /more --set-os-abi linux --set-execstack libx.so
        braze patchelf --print-soname --print-rpath --print-os-abi --print-execstack --print-needed libx.so
        table libx.so | grep PATH
        printf /from/a/file > value
        patchelf --force-rpath --set-rpath @value --no-default-lib --add-debug-tag --clear-execstack libx.so
        table libx.so | grep PATH
        readelf -d libx.so | grep -oE 'NODEFLIB|DEBUG'
        patchelf --remove-rpath libx.so
        code grep -cE '/old|/more|/from' libx.so
    "#), @"
    Linux
    libnew.so.1
    /old:/more
    execstack: X
    libm.so.6
    libc.so.6
    RUNPATH /old:/more
    RPATH /from/a/file
    NODEFLIB
    DEBUG
    0
    exit 1
    ");
}

#[test]
fn added_libraries_go_first_in_patchelfs_order() {
    assert_snapshot!(output_of(r#"
        library libx.so 'int x;'
        patchelf --add-needed b --add-needed c --add-needed a --output one libx.so
        patchelf --add-needed b --then --add-needed c --then --add-needed a --then --replace-needed c d --output then libx.so
        for name in b c a a; do patchelf --add-needed $name libx.so; done
        for file in one then libx.so; do echo $(patchelf --print-needed $file); done
    "#), @"
    a b c libc.so.6
    a d b libc.so.6
    a a c b libc.so.6
    ");
}

#[test]
fn shrinking_keeps_the_directories_that_supply_a_library() {
    assert_snapshot!(output_of(r#"
        library used/liby.so 'int y;'
        library libx.so 'int x;' used/liby.so -Wl,-rpath,"/absent:$PWD/used:\$ORIGIN"
        patchelf --shrink-rpath libx.so && patchelf --print-rpath libx.so
        patchelf --shrink-rpath --allowed-rpath-prefixes /usr libx.so && patchelf --print-rpath libx.so
    "#), @"
    [WORKSPACE]/used:$ORIGIN
    $ORIGIN
    ");
}

#[test]
fn an_edit_that_matches_nothing_warns() {
    assert_snapshot!(output_of(r#"
        library libx.so 'int x;' && cp libx.so before
        printf 'dlopen my_dlopen' > names
        patchelf --remove-needed liba.so --replace-needed libb.so libc.so --rename-dynamic-symbols names \
            --clear-symbol-version f --remove-rpath libx.so
        cmp before libx.so
    "#), @"
    patchelf: warning: libx.so: it has no search path to remove
    patchelf: warning: libx.so: there is no needed library 'liba.so' to remove; it needs libc.so.6
    patchelf: warning: libx.so: there is no needed library 'libb.so' to replace; it needs libc.so.6
    patchelf: warning: libx.so: there is no dynamic symbol 'dlopen' to rename
    patchelf: warning: libx.so: there is no dynamic symbol 'f' whose version could be cleared
    ");
}

#[test]
fn a_file_that_cannot_be_edited_is_left_as_it_was() {
    assert_snapshot!(output_of(r#"
        library libx.so 'int x;'
        program static 'int main() {}' -static
        head -c 100 libx.so > cut; : > empty; echo 'GROUP ( libx.so.1 )' > script; mkdir folder; mkfifo pipe
        sha256sum cut empty script static > sums
        code patchelf --set-rpath /new cut empty script static folder pipe absent libx.so
        sha256sum --quiet -c sums && patchelf --print-rpath libx.so && echo $(ls -A)
    "#), @"
    patchelf: cut: truncated: it has 100 bytes, but its program header table ends at byte 512
      hint: download, unpack or build the file again
    patchelf: empty: not an ELF file (it is empty)
    patchelf: script: not an ELF file (it is a linker script)
    patchelf: static: it has no dynamic table: it is statically linked, or not linked at all
    patchelf: folder: not an ELF file (it is a directory)
    patchelf: pipe: not an ELF file (it is a device or a pipe)
    patchelf: absent: No such file or directory (os error 2)
    exit 1
    /new
    MODULE.bazel cut empty folder libx.so pipe script static sums
    ");
}

#[test]
fn bad_usage_is_explained() {
    assert_snapshot!(output_of(r#"
        printf 'a b\r\n\nc\n' > names
        for words in '--set-rpth x f' '--set-rpath=x f' '--set-soname' '--print-needed' '--output o a b' \
            '--page-size 1000 f' '--rename-dynamic-symbols names f'; do code patchelf $words | grep -v hint; done
    "#), @"
    patchelf: unknown option --set-rpth; did you mean --set-rpath?
    exit 1
    patchelf: write '--set-rpath x', with a space instead of '='
    exit 1
    patchelf: --set-soname needs a value
    exit 1
    patchelf: no file is named
    exit 1
    patchelf: --output takes only one input file
    exit 1
    patchelf: --page-size takes a power of two from 4096 to 2^30, not '1000'
    exit 1
    patchelf: names:3: expected two names, the old one and the new one
    exit 1
    ");
}

#[test]
fn the_mode_stays_and_a_link_stays_a_link() {
    assert_snapshot!(output_of(r#"
        library libx.so.1 'int x;' && chmod 550 libx.so.1 && ln -s libx.so.1 libx.so && ln libx.so.1 cached
        patchelf --set-rpath /new libx.so && patchelf --set-rpath /only/tried --output /dev/null libx.so
        stat -c '%a %F' libx.so.1 libx.so
        for file in libx.so.1 cached; do echo "$file: $(patchelf --print-rpath $file)."; done
    "#), @"
    550 regular file
    777 symbolic link
    libx.so.1: /new.
    cached: .
    ");
}

#[test]
fn a_write_that_fails_loses_nothing() {
    assert_snapshot!(output_of(r#"
        library libx.so 'char big[100000] = {1};' && cp libx.so before
        (trap '' XFSZ; ulimit -f 50; code patchelf --set-rpath /new libx.so)
        cmp before libx.so && echo $(ls -A)
    "#), @"
    patchelf: libx.so: File too large (os error 27)
    exit 1
    MODULE.bazel before libx.so
    ");
}

#[test]
fn odd_files_that_a_loop_over_a_package_meets() {
    assert_snapshot!(output_of(r#"
        library libx.so 'int x;' -g -Wl,-z,max-page-size=0x10000 && objcopy --only-keep-debug libx.so libx.debug
        patchelf --set-rpath "/$(printf 'r%.0s' $(seq 200))" libx.so libx.debug && echo "[$(patchelf --print-rpath libx.debug)]"
        readelf -lW libx.so | awk '/LOAD/ { print $NF }' | uniq -c
        program app 'int main() {}' && strip --remove-section=.gnu.hash app && patchelf --set-interpreter /other app
        patchelf --print-interpreter app
    "#), @"
    []
          5 0x10000
    /other
    ");
}

#[test]
fn a_byte_order_mark_is_no_part_of_a_value() {
    assert_snapshot!(output_of(r#"
        library libx.so 'int x;'
        printf '\xef\xbb\xbfx renamed\r\n' > names && printf '\xef\xbb\xbf/new' > value
        patchelf --rename-dynamic-symbols names --set-rpath @value libx.so
        patchelf --print-rpath libx.so && nm -D libx.so | grep -o renamed
    "#), @"
    /new
    renamed
    ");
}
