//! Damaged files get an error or a result, never a panic. `BRAZE_FUZZ_ROUNDS` sets the number of files.

use std::ffi::OsString;
use std::fs;
use std::io::sink;
use std::path::Path;
use std::process::Command;

use braze_bundle::{audit, commands};
use braze_elf::patchelf;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

const SOURCE: &str = r#"
    void *dlopen(const char *, int);
    int needed(void);
    const char *path = "/usr/share/x";
    void *f(void) { return dlopen("libother.so.1", needed()); }
    __asm__(".section .hip_fatbin,\"a\"; .ascii \"__CLANG_OFFLOAD_BUNDLE__\"; .quad 1, 62, 2, 6; .ascii \"gfx90a..CCOB\"");
    __asm__(".section .nv_fatbin,\"a\"; .long 0xba55ed50, 0x100001, 32, 0, 2, 32, 0, 0, 0, 0, 0, 90; .text");
#ifdef __x86_64__
    __asm__(".section .nvFatBinSegment,\"aw\"; .quad 1, .nv_fatbin, 0, 1, .hip_fatbin, 0; .text");
#endif
"#;

/// Small files with every table, of both word sizes and byte orders.
fn seeds(folder: &Path) -> Vec<Vec<u8>> {
    fs::write(folder.join("seed.c"), SOURCE).unwrap();
    fs::write(folder.join("needed.c"), "int needed(void) { return 1; }").unwrap();
    fs::write(folder.join("versions"), "V1 { global: *; };").unwrap();
    let link = |target: &str, arguments: &str| {
        let mut clang = Command::new("clang");
        clang.arg(format!("--target={target}-linux-gnu")).args(["-fuse-ld=lld", "-nostdlib", "-fPIC", "-s"]);
        clang.arg("-Wl,--version-script=versions,--build-id,-z,max-page-size=16,-rpath,$ORIGIN");
        assert!(clang.args(arguments.split(' ')).current_dir(folder).output().unwrap().status.success());
    };
    let kinds = [
        ("x86_64", "-shared -Wl,--hash-style=both,-soname,libseed.so"),
        ("x86_64", "-pie -rdynamic -Wl,--unresolved-symbols=ignore-all,-e,f"),
        ("powerpc", "-shared -Wl,--hash-style=gnu"),
        ("mips64el", "-shared"),
    ];
    let seed = |(target, flags)| {
        link(target, "-shared needed.c -o libneeded.so");
        link(target, &format!("seed.c libneeded.so {flags} -o seed"));
        fs::read(folder.join("seed")).unwrap()
    };
    kinds.map(seed).into()
}

/// Writes a number that is likely to upset a size or an offset over an aligned field, in either byte order.
fn damage() -> impl Strategy<Value = (Index, usize, u64, bool)> {
    let extremes = select(vec![0, 1, 0x7fff_ffff, 0xffff_fff0, 1 << 32, 1 << 62, 1 << 63, u64::MAX - 15, u64::MAX]);
    (any::<Index>(), select(vec![1, 2, 4, 8]), prop_oneof![0..64u64, 0..4096u64, extremes, any::<u64>()], any::<bool>())
}

#[test]
fn damaged_files_never_panic() {
    let folder = tempfile::tempdir().unwrap();
    let seeds = seeds(folder.path());
    let [input, output, names] = ["input", "output", "names"].map(|name| folder.path().join(name));
    fs::write(&names, "f a_longer_name\ndlopen my_dlopen").unwrap();
    let edits = [
        "--print-needed --print-rpath --print-soname --print-execstack".to_owned(),
        format!(
            "--set-rpath /a/longer/path --add-needed a --add-needed b --rename-dynamic-symbols {}",
            names.display()
        ),
        "--remove-needed libneeded.so --remove-rpath --clear-symbol-version f --no-default-lib".to_owned(),
        "--set-interpreter /a/much/longer/path/to/a/loader/than/before --set-execstack".to_owned(),
    ];
    let cases = std::env::var("BRAZE_FUZZ_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let inputs = (any::<Index>(), prop::collection::vec(damage(), 1..6), prop::option::weighted(0.05, any::<Index>()));
    let outcome = TestRunner::new(config).run(&inputs, |(seed, damages, cut)| {
        let mut bytes = seed.get(&seeds).clone();
        for (place, width, value, is_big_endian) in damages {
            let field = bytes.chunks_exact_mut(width).nth(place.index(seed.get(&seeds).len() / width)).unwrap();
            field.copy_from_slice(&value.to_le_bytes()[..width]);
            if is_big_endian {
                field.reverse();
            }
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        fs::write(&input, &bytes).unwrap();

        drop((braze_elf::symbols(&input), braze_elf::debug_info(&input)));
        drop(
            audit::audit(&input, &audit::Options { root: Some(folder.path().to_owned()), ..Default::default() })
                .map(|report| report.to_string()),
        );
        let slim = ["--gfx=none", "--sm=none", "--strip", "--output"].map(OsString::from);
        drop(commands::slim(&[&slim[..], &[output.clone().into(), input.clone().into()]].concat()));
        for edit in &edits {
            let mut words: Vec<OsString> = edit.split(' ').map(Into::into).collect();
            words.extend(["--output".into(), output.clone().into(), input.clone().into()]);
            prop_assert!(patchelf::main(&words, &mut sink(), &mut sink()).unwrap() <= 1);
        }
        prop_assert_eq!(fs::read(&input).unwrap(), bytes);
        Ok(())
    });
    outcome.unwrap();
}
