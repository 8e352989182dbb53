//! Runs the snippets in conformance/language, and what cannot be asked of Bazel in a snippet.

use std::path::Path;
use std::sync::mpsc;

use braze_core::{Dialect, Label, RepoMapping, Result, name};
use braze_starlark::{FileKind, Globals, Module, Semantics, Thread, parse};

fn evaluate(thread: &mut Thread, path: &str, source: &[u8], kind: FileKind, library: &str) -> Result<Module> {
    let semantics = thread.semantics();
    let mut load = |_: &_| evaluate(&mut Thread::new(semantics), "lib.bzl", library.as_bytes(), FileKind::Bzl, "");
    let label = Label::new("", "case", path);
    parse(name(path), source, kind)?.evaluate(thread, label, RepoMapping::identity(), &Globals::new(), &mut load)
}

/// The last line that a file prints.
fn printed(semantics: Semantics, source: &[u8], kind: FileKind, library: &str) -> Result<String> {
    let (sender, lines) = mpsc::channel();
    let mut thread = Thread::new(semantics).with_print_handler(move |_, line| sender.send(line.to_owned()).unwrap());
    evaluate(&mut thread, "case.bzl", source, kind, library)?;
    Ok(lines.try_iter().last().unwrap_or_default())
}

fn outcome(kind: FileKind, source: impl AsRef<[u8]>, library: &str) -> String {
    printed(Semantics::default(), source.as_ref(), kind, library).unwrap_or_else(|error| error.to_string())
}

fn bzl(source: impl AsRef<[u8]>) -> String {
    outcome(FileKind::Bzl, source, "")
}

/// Says how braze departs from a recorded case, if it does.
fn check(case: &str, major: u32) -> Option<String> {
    let (code, recorded) = case.rsplit_once('\n').unwrap();
    let (code, own_answer) = code.split_once("\n# differs: ").map_or((code, None), |(code, own)| (code, Some(own)));
    let code = code.replace("\n... ", "\n");
    let (statements, expression) = code.rsplit_once('\n').unwrap_or(("", &code));
    let semantics = Semantics { dialect: Dialect::of_major(major), bzlmod: major >= 8 };
    let source = format!("{statements}\nprint(repr({expression}))\n");
    let answer = printed(semantics, source.as_bytes(), FileKind::Bzl, "");
    let answer = answer.unwrap_or_else(|error| format!("error: {}", error.message()));
    let agrees = answer == own_answer.unwrap_or(recorded) && own_answer != Some(recorded);
    (!agrees).then(|| format!(">>> {code}\nbazel: {recorded}\nbraze: {answer}\n"))
}

#[test]
fn snippets_give_bazels_answers() {
    let (mut count, mut failures) = (0, Vec::new());
    for version in Path::new(env!("CARGO_MANIFEST_DIR")).join("../../conformance/language").read_dir().unwrap() {
        let version = version.unwrap();
        let major = version.file_name().to_str().unwrap().parse().unwrap();
        for file in version.path().read_dir().unwrap() {
            let text = format!("\n{}", std::fs::read_to_string(file.unwrap().path()).unwrap());
            for case in text.trim_end_matches('\n').split("\n>>> ").skip(1) {
                count += 1;
                failures.extend(check(case, major));
            }
        }
    }
    assert!(count > 0 && failures.is_empty(), "{} of {count} differ:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn an_error_has_its_place_and_traceback() {
    let library = "def inner(x):\n    return x + 1\n\ndef outer():\n    return sorted(['a'], key = inner)\n";
    insta::assert_snapshot!(outcome(FileKind::Build, "load(':lib.bzl', 'outer')\n\nouter()\n", library), @r"
    lib.bzl:2:14: unsupported binary operation: string + int
        in inner at lib.bzl:2:14
        in outer at lib.bzl:5:18
        in <toplevel> at case.bzl:3:6
    ");
}

#[test]
fn everything_reachable_from_a_loaded_file_is_frozen() {
    let library = "def make():\n  seen = []\n  return lambda: seen.append(1)\nclosure = make()\n\
                   def default(x = {}):\n  x[1] = 2\nbound = [].append\nnested = struct(a = ([],))\n";
    for call in ["closure()", "default()", "bound(1)", "nested.a[0].append(1)"] {
        let source = format!("load(':lib.bzl', 'closure', 'default', 'bound', 'nested')\n{call}");
        assert!(outcome(FileKind::Bzl, source, library).contains("trying to mutate a frozen"), "{call}");
    }
}

#[test]
fn equal_structs_are_one_element_and_one_key_however_often_they_are_hashed() {
    let library = "s = struct(items = [])\ns.items.append(1)\nt = struct(items = [1])\n";
    let source = "load(':lib.bzl', 's', 't')\nprint(len(depset([s], transitive = [depset([t])]).to_list()), {s: 2}[t])";
    assert_eq!(outcome(FileKind::Bzl, source, library), "1 2");
}

#[test]
fn only_public_definitions_can_be_loaded() {
    let load = |symbol: &str| outcome(FileKind::Bzl, format!("load(':lib.bzl', {symbol})"), "value = 1\n_own = 2");
    insta::assert_snapshot!(load("'valeu'"), @"case.bzl:1:18: file ':lib.bzl' does not contain symbol 'valeu' (did you mean 'value'?)");
    insta::assert_snapshot!(load("x = '_own'"), @"case.bzl:1:18: symbol '_own' is private and cannot be imported");
}

#[test]
fn build_files_may_rebind_but_not_define_functions() {
    assert_eq!(outcome(FileKind::Build, "x = len('ab')\nlen = 5\nx += len\nprint(x)", ""), "7");
    insta::assert_snapshot!(outcome(FileKind::Build, "def f(): pass", ""), @r"
    case.bzl:1:1: functions may not be defined in BUILD files
    hint: move the function to a .bzl file
    ");
}

#[test]
fn files_of_other_editors_are_read() {
    assert_eq!(bzl("\u{feff}def f():\r\n  return\t[\r\n\t1]\r\n\r\nprint(f())"), "[1]");
    let plain = "# text\nprint(repr('''a\n\\\nb''' + \\\n r'''\\\n'''))\n";
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [plain.into(), plain.replace('\n', "\r\n").into(), plain.replace('\n', "\r").into(), utf16] {
        assert_eq!(bzl(saved), r#""a\nb\\\n""#);
    }
    assert_eq!(bzl(b"# caf\xe9\nprint(len('\xe9'), '\xe9' == '\\351')"), "1 True");
    assert_eq!(braze_starlark::text::to_bytes(&bzl(b"print('a\xe9' + '\xff')")), &b"a\xe9\xff"[..]);
}

#[test]
fn absurd_code_is_refused_and_long_code_is_not() {
    for opener in ["(", "[", "-", "not ", "lambda: ", "1 if 1 else ", "x[", "{1: "] {
        assert!(bzl(opener.repeat(100_000)).contains("nested more than 200 levels deep"), "{opener}");
    }
    assert!(bzl(format!("x{}", ".y".repeat(100_000))).contains("nested more than 200 levels deep"));
    assert_eq!(bzl(format!("print(0{})", " + 1".repeat(50_000))), "50000");
    assert_eq!(bzl(format!("print(len({}{}))", "[".repeat(190), "]".repeat(190))), "1");
    let calls = |depth: usize| {
        let chain: String = (0..depth).map(|i| format!("def f{i}(): return [[f{}()]][0][0]\n", i + 1)).collect();
        bzl(format!("{chain}def f{depth}(): return 'bottom'\nprint(f0())"))
    };
    assert_eq!(calls(1500), "bottom");
    assert!(calls(2500).contains("calls are nested more than 2000 deep"));
}

#[test]
fn absurd_values_are_refused_or_handled_without_overflowing_the_stack() {
    let nest = |wrap: &str, then: &str| {
        let make = format!("def make():\n  x = ()\n  for _ in range(30000):\n    x = {wrap}\n  return x\n");
        bzl(format!("{make}kept = make()\nprint({then})"))
    };
    for wrap in ["[x]", "(x,)", "{1: x}", "struct(a = x)", "select({'a': x})", "lambda x = x: x", "depset([(x,)])"] {
        assert_eq!(nest(wrap, "bool(repr(make()))"), "True", "{wrap}");
    }
    assert!(nest("[x]", "kept == make()").contains("nested more than 10000 deep"));
    assert!(nest("select({'a': x})", "kept == make()").contains("nested more than 10000 deep"));
    assert!(nest("[x]", "json.encode(kept)").contains("nesting depth limit exceeded"));
    assert!(nest("depset([_], transitive = [x or depset()])", "0").contains("exceeds limit (3500)"));
    for huge in ["'ab' * (1 << 40)", "[0] * (1 << 30)", "list(range(2000000000))"] {
        assert!(bzl(huge).contains("the limit is 134217728"), "{huge}");
    }
}

#[test]
fn no_prefix_of_a_program_panics() {
    let source = "load(':lib.bzl', v = 'value')\ndef f(a, *b, c = r'é\\'', **d):\n  for i in {1.5e3: 0x1f}:\n    \
                  a[1] += b[1:-1:2] + [x for x in b if not x] or '''\\303\n'''\nprint(v)\n";
    for end in 0..source.len() {
        let result = outcome(FileKind::Bzl, &source.as_bytes()[..end], "value = 1");
        assert!(["", "1"].contains(&result.as_str()) || result.starts_with("case.bzl:"), "{result}");
    }
}

#[test]
fn long_strings_are_indexed_by_their_bytes() {
    let source = "
def check():
    for round in range(3000):
        text = str(round % 10) + ('é'[0] if round % 2 else 'a') + 'é' * 300 + 'z'
        if (len(text), text[0], text[2:4], text[-1], text.find('z')) != (603, str(round % 10), 'é', 'z', 602):
            fail(round)
print(check())";
    assert_eq!(bzl(source), "None");
}

#[test]
fn damaged_programs_end_in_a_value_or_a_located_error() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../conformance/language");
    let files = ["7/bazel_values", "7/collections", "7/functions", "7/numbers", "7/strings", "8/dialect"];
    let text = files.map(|file| std::fs::read_to_string(folder.join(file).with_extension("txt")).unwrap()).concat();
    for case in text.split(">>> ").skip(1) {
        let code = case.replace("\n... ", "\n");
        let (code, _answer) = code.trim_end().rsplit_once('\n').unwrap();
        for seed in braze_fuzz::seeds(30) {
            let source = braze_fuzz::damaged(code.as_bytes(), seed + code.len() as u64 * 1000);
            assert_survives(&source);
        }
    }
}

#[test]
fn every_function_and_operator_takes_any_arguments() {
    let values = [
        "None",
        "True",
        "0",
        "-1",
        "2",
        "-(1 << 31)",
        "(1 << 63) - 1",
        "-(1 << 63)",
        "1 << 70",
        "-0.5",
        "float('nan')",
        "float('inf')",
        "''",
        "'a b'",
        "'é'",
        "'é'[0]",
        "'%s {} {0} %'",
        "'[1, {\"a\": 2}]'",
        "[]",
        "[1, 'a']",
        "own",
        "(1, 2)",
        "{}",
        "{'a': 1}",
        "set([1])",
        "range(3)",
        "range(-2147483648, 2147483647, 2147483647)",
        "len",
        "struct(a = 1)",
        "depset([1])",
        "Label('//a')",
        "select({'a': []})",
        "json",
        "proto",
    ];
    let functions = [
        "abs",
        "all",
        "any",
        "bool",
        "depset",
        "dict",
        "dir",
        "enumerate",
        "float",
        "getattr",
        "hasattr",
        "hash",
        "int",
        "Label",
        "len",
        "list",
        "max",
        "min",
        "provider",
        "range",
        "repr",
        "reversed",
        "select",
        "set",
        "sorted",
        "str",
        "struct",
        "tuple",
        "type",
        "zip",
    ];
    let operators = ["+", "-", "*", "/", "//", "%", "&", "|", "^", "<<", ">>", "<", "==", "in"];
    for seed in braze_fuzz::seeds(15_000) {
        let mut random = fastrand::Rng::with_seed(seed);
        let [a, b, c, d] = std::array::from_fn(|_| random.choice(values).unwrap());
        let arguments = [b, c, d][..random.usize(..=3)].join(", ");
        let expression = match random.u8(..8) {
            0 => format!("({a})[{b}]"),
            1 => format!("({a})[{b}:{c}:{d}][{c}::{d}]"),
            2 | 3 => format!("({a}) {} ({b})", random.choice(operators).unwrap()),
            4 => format!("{}({arguments})", random.choice(functions).unwrap()),
            _ => format!("getattr({a}, dir({a})[{} % len(dir({a}))])({arguments})", random.u16(..)),
        };
        assert_survives(format!("own = []\nown.append(own)\nprint({expression})").as_bytes());
    }
}

fn assert_survives(source: &[u8]) {
    let semantics = Semantics { dialect: Dialect::of_major(9), bzlmod: true };
    let shown = String::from_utf8_lossy(source);
    let outcome = std::panic::catch_unwind(|| printed(semantics, source, FileKind::Bzl, ""));
    if let Err(error) = outcome.unwrap_or_else(|_| panic!("this panics:\n{shown}")) {
        assert!(error.location().is_some_and(|place| place.line > 0), "'{error}' has no place in:\n{shown}");
    }
}
