//! Holds the preprocessor against GCC and Clang.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use braze_core::name;
use fastrand::Rng;

use super::{GaveUp, Preprocessor, Probed, Surroundings};
use crate::{Catalogue, Compile, Reading, Unit};

const COMPILERS: [&str; 2] = ["gcc", "clang"];

fn run(folder: &Path, words: Vec<String>) -> Output {
    Command::new(&words[0]).args(&words[1..]).current_dir(folder).output().unwrap()
}

/// Preprocesses the first of `files` both ways. Where braze does not give up, the compiler must agree and be silent.
#[track_caller]
fn compare(compiler: &str, flags: &str, files: &[(&str, &str)]) -> Result<(), GaveUp> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    for (path, text) in files {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), text).unwrap();
    }
    let source = files[0].0;
    let line = format!("{compiler} -std=c++20 {flags} -MD -MF a.d -c {source} -o a.o");
    let compile = &Compile::parse(line.split_whitespace().map(str::to_owned).collect(), source).unwrap();
    let probe = |text: &str| {
        fs::write(root.join("probe.cc"), text).unwrap();
        let printed = run(root, compile.probe("probe.cc", "probe.ii")).stderr;
        Some(Probed { output: fs::read(root.join("probe.ii")).ok()?, printed })
    };
    let reading = Reading { compile, builtin_folders: &[name("/usr")], catalogue: &Catalogue::default() };
    let surroundings = Surroundings { target: name(""), environment: 0 };
    let ours = Preprocessor::new(root).preprocess(reading, surroundings, &probe)?;
    let said = run(root, compile.scan("a.ii", "a.d")).stderr;
    assert!(said.is_empty(), "{compiler} on {files:?}: {}", String::from_utf8_lossy(&said));
    let theirs = fs::read(root.join("a.ii")).unwrap();
    let end = |text: &[u8]| String::from_utf8_lossy(&text[text.len().saturating_sub(1500)..]).into_owned();
    let is_same = Unit::read(&ours.text, reading).digest == Unit::read(&theirs, reading).digest;
    assert!(is_same, "{compiler} on {files:?}:\n{}\nbut braze:\n{}", end(&theirs), end(&ours.text));
    let real = |path: &str| root.join(path).canonicalize().unwrap();
    let listed: Vec<_> = ours.files.iter().map(|path| real(path)).collect();
    for path in fs::read_to_string(root.join("a.d")).unwrap().split_whitespace().skip(1).filter(|word| *word != "\\") {
        assert!(listed.contains(&real(path)), "{compiler} has read {path}");
    }
    Ok(())
}

#[test]
fn macros_and_conditions_come_to_what_the_compilers_make_of_them() {
    let text = r#"
#define self self + other
#define other self(1)
#define text(...) #__VA_ARGS__
#define show(...) text(__VA_ARGS__)
#define join(a, b) a ## b
#define call(f, ...) f(0, ## __VA_ARGS__)
#define named(rest...) [rest]
#define maybe(a, ...) a __VA_OPT__(, __VA_ARGS__ end)
#define empty
#define later() join
#define here() __LINE__
self; show(self other); text( a  "b\n" '\\'  ,c ); show(a empty+empty b(empty));
join(se, lf) join(, x) join(x,) join(1, e) join(<, <=) join(L, "wide"); later()(a, b) later() empty (c, d);
call(f) call(f, 1, 2) call(f,) named(1, (2, 3)); maybe(1) maybe(1, empty) maybe(1, 2);
here(
) __LINE__ __FILE__ __COUNTER__ join(n, __COUNTER__) show(__COUNTER__);
lo\
ng /* a
comment */ __LINE__ // goes \
on
R"x(
#raw )" )x" u8"a" 1'000 .5e+3 x-->y a>>>b a<<=b;
named(
#ifdef self
  inside
#endif
);
#define HAS defined(self) && !defined other2
#if HAS && -1 > 0u && (1 ? -1 : 0u) > 0 && 0x10 >> 2 == 4 && 010 % 3 == 2 && (0 && 1 / 0 || not unknown) && true
yes;
#elif 1 / 0
#endif
#if L'\0' - 1 > 0 || '\377' < 0
signs;
#endif
#if __has_builtin(__builtin_expect) && __has_cpp_attribute(nodiscard) > 201600 && !__has_attribute(nothing)
#if __has_builtin(__builtin_trap)
features;
#endif
#else
#error don't
#endif
#pragma push_macro("empty")
#undef empty
empty;
#pragma pop_macro("empty")
#define packed _Pragma("pack(push, 1)") struct P {}; _Pragma(text(pack(pop)))
packed empty struct Q {};
"#;
    for compiler in COMPILERS {
        assert_eq!(compare(compiler, "-w", &[("a.cc", text)]), Ok(()));
        let as_saved_elsewhere = format!("\u{feff}{}", text.replace("\n#raw", "").replace('\n', "\r\n"));
        assert_eq!(compare(compiler, "-w", &[("a.cc", &as_saved_elsewhere)]), Ok(()));
    }
}

#[test]
fn includes_reach_the_files_that_the_compilers_reach() {
    let source = "#include \"near.h\"\n#include <near.h>\n#include \"chain.h\"\n#define NAME(x) <x.h>\n#include NAME(once)\n\
                  #include \"../i/once.h\"\n#include <again.h>\n#include <again.h>\n\
                  #if __has_include(<sub/deep.h>) && !__has_include(\"none.h\")\n#include <sub/deep.h>\n#endif\n";
    let files = [
        ("src/a.cc", source),
        ("src/near.h", "beside __FILE__;"),
        ("i/near.h", "angled __FILE__;"),
        ("q/chain.h", "quoted;\n#include_next <chain.h>\n"),
        ("i/chain.h", "second;\n#if __has_include_next(<chain.h>)\n#include_next <chain.h>\n#endif\n"),
        ("s/chain.h", "last;"),
        ("i/once.h", "#pragma once\nonce;"),
        ("i/again.h", "#ifndef AGAIN\n#define AGAIN\nfirst;\n#else\nagain;\n#endif"),
        ("s/sub/deep.h", "#include \"beside.h\""),
        ("s/sub/beside.h", "system;"),
    ];
    for compiler in COMPILERS {
        assert_eq!(compare(compiler, "-w -iquote q -Is -I i -Imissing -isystem s", &files), Ok(()));
    }
}

#[test]
fn the_standard_library_is_read_as_the_compilers_read_it() {
    let text = "#include <bits/stdc++.h>\n#include <immintrin.h>\n#include <sys/socket.h>\n#include <unistd.h>\n";
    let text = if cfg!(target_arch = "x86_64") { text } else { &text.replace("#include <immintrin.h>\n", "") };
    for compiler in COMPILERS {
        assert_eq!(compare(compiler, "-O2 -DNDEBUG -D_FORTIFY_SOURCE=1", &[("a.cc", text)]), Ok(()));
    }
}

#[test]
fn what_the_compiler_would_complain_of_is_left_to_it() {
    let doubling: String = (0..40).map(|n| format!("#define m{} m{n} m{n}\n", n + 1)).collect();
    for text in [
        "#include \"missing.h\"",
        "#include \"a.cc\"",
        "#warning old",
        "#define A 1\n#define A 2",
        "#if UNDEFINED\n#endif",
        "#if 1",
        "#if 1 / 0\n#endif",
        "#define f(a) a\nf(1, 2)",
        "#define f(a) a\nf(",
        "#define f(a) a ## +\nf(x)",
        "/* endless",
        "#line 7",
        &format!("#define m0\n{doubling}m40"),
        &format!("#define f(a) a\n{}{}", "f(".repeat(5000), ")".repeat(5000)),
        &format!("#if {}1\n#endif", "(".repeat(50_000)),
    ] {
        assert!(compare("gcc", "-Wundef", &[("a.cc", text)]).is_err(), "{text}");
    }
}

#[test]
fn a_warning_that_is_turned_off_is_no_reason_to_give_up() {
    let text = "#define A 1\nint a = A;\n#define A 2\n#warning old\nint b = A;\n";
    for compiler in COMPILERS {
        assert_eq!(compare(compiler, "-w -Werror", &[("a.cc", text)]), Ok(()));
    }
}

#[test]
fn random_macros_expand_as_the_compilers_expand_them() {
    let mut compared = 0;
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let mut text = String::new();
        for head in ["A", "B", "F(a)", "G(a, b)", "H(a, ...)"] {
            let words = ["A", "B", "F", "G", "H", "a", "b", "x ## y", "+", "F(a)", "G(a, B)", "H(b)", "(a)"];
            let mut words = words.to_vec();
            if head.contains('a') {
                words.extend(["x ## a", "G(, a)"]);
            }
            if head.contains("...") {
                words.extend(["H(__VA_ARGS__)", "(x, ## __VA_ARGS__)", "__VA_OPT__(F(a))"]);
            }
            let body: Vec<&str> = (0..random.usize(..4)).filter_map(|_| random.choice(&words).copied()).collect();
            text += &format!("#define {head} {}\n", body.join(" "));
        }
        for _ in 0..6 {
            let uses = ["A", "B", "F(A)", "F(F)(B)", "G(F, B)", "G(A,)", "H(A)", "H(B, F(A), A)", "F(G(A, H(x)))"];
            text += &format!("{};\n", random.choice(uses).unwrap());
        }
        compared += u32::from(compare(COMPILERS[seed as usize % 2], "-w", &[("a.cc", &text)]).is_ok());
    }
    assert!(compared >= 30, "{compared}");
}
