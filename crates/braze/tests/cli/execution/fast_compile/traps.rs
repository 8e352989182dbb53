//! Sources whose meaning a shared header would change. Each must do, print and fail as it does without the flag.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::{account, bulk};
use crate::harness::{Run, Workspace};

/// Headers that every source of a program includes, in some order.
const HEADERS: [(&str, &str); 13] = [
    ("mode", "#ifndef MODE\n#define MODE 1\n#endif\nstatic int mode() { return MODE; }"),
    ("gives", "#define GIVEN 5"),
    ("asks", "#ifdef GIVEN\nstatic int asked() { return GIVEN; }\n#else\nstatic int asked() { return 0; }\n#endif"),
    ("wide", "static int pick(long) { return 1; }"),
    ("narrow", "static int pick(int) { return 2; }"),
    ("picks", "#include \"wide.h\"\nstatic int picked() { return pick(0); }"),
    ("hides", "namespace inner { const int level = 2; }"),
    ("looks", "const int level = 1;\nnamespace inner { static int seen() { return level; } }"),
    ("first", "static int first = printf(\"first\\n\");"),
    ("second", "struct Second { Second() { printf(\"second\\n\"); } };\nstatic Second second;"),
    ("counts", "static int counted() { return __COUNTER__; }"),
    ("packed", "struct Packed { char a; int b; };"),
    ("compares", "struct Cost { operator int() const { return 1; } };\nstatic int cheap() { return Cost() < Cost(); }"),
];
const REPORT: &str = r#"printf("%d %d %d %d %d %d %d %d\n", mode(), asked(), picked(), inner::seen(), counted(), __COUNTER__, (int)sizeof(Packed), cheap());"#;

/// Lines that a source may have among its includes.
const TRAPS: [&str; 13] = [
    "#define MODE 7",
    "#pragma pack(1)",
    "enum { early = __COUNTER__ };",
    "static int own = printf(\"own\\n\");",
    "#ifdef NARROW_H\nstatic int guard = printf(\"guard\\n\");\n#endif",
    "#include \"unguarded.h\"",
    "#include \"base.h\"",
    "static int pick(short) { return 3; }",
    "namespace other { static int pick(int) { return 4; } }\nusing namespace other;\n#define NARROW_H",
    "#define GIVEN 5",
    "#include \"operator.h\"",
    "#pragma GCC diagnostic ignored \"-Wunused-variable\"",
    "static void warns() { int unused; }",
];

fn workspace() -> Workspace {
    let workspace = Workspace::new(
        r#"
        -- .bazelrc --
        build --copt=-Wno-unused-function
        -- unguarded.h --
        #ifdef AGAIN
        static int again = printf("again\n");
        #endif
        #define AGAIN
        -- base.h --
        static int base = printf("%s\n", __BASE_FILE__);
        -- operator.h --
        #pragma once
        struct Cost;
        bool operator<(const Cost &, const Cost &);
        -- main.cc --
        #include "compares.h"
        bool operator<(const Cost &, const Cost &) { return true; }
        int main() {}
        "#,
    );
    workspace.write("bulk.h", bulk());
    for (name, text) in HEADERS {
        let guard = format!("{}_H", name.to_uppercase());
        workspace.write(
            &format!("{name}.h"),
            format!("#ifndef {guard}\n#define {guard}\n#include \"bulk.h\"\n{text}\n#endif\n"),
        );
    }
    workspace
}

fn includes() -> Vec<String> {
    HEADERS.iter().map(|(name, _)| format!("#include \"{name}.h\"")).collect()
}

/// Makes `:main` of sources with these lines, each of which reports what it sees as the program starts.
fn write_program(workspace: &Workspace, sources: &[Vec<String>]) {
    for (index, lines) in sources.iter().enumerate() {
        let text = format!("#include \"bulk.h\"\n{}\nstatic int report = {REPORT}\n", lines.join("\n"));
        workspace.write(&format!("s{index:02}.cc"), text);
    }
    workspace.write("BUILD", "cc_binary(name = 'main', srcs = glob(['*.cc', '*.h']))");
}

/// What the compilers said, in no order.
fn diagnostics(run: &Run) -> BTreeSet<&str> {
    let is_own = |line: &&str| ["INFO:", "  s", "  main.cc", "  --report"].iter().any(|start| line.starts_with(start));
    run.stderr.lines().filter(|line| !is_own(line)).collect()
}

/// Gives the closing lines of the build with the flag.
#[track_caller]
fn assert_same(workspace: &Workspace, line: &str) -> String {
    let [fast, plain] = ["--fast_compile", ""].map(|flag| {
        workspace.braze("clean").ok();
        workspace.braze(&format!("{line} {flag}"))
    });
    assert_eq!((fast.code, &fast.stdout, diagnostics(&fast)), (plain.code, &plain.stdout, diagnostics(&plain)));
    assert_eq!(fast.code, 0, "{fast}");
    account(&fast)
}

#[test]
fn every_trap_leaves_the_program_as_it_is() {
    let workspace = workspace();
    let mut sources = vec![includes(); 5];
    for trap in TRAPS {
        sources.push([vec![trap.to_owned()], includes()].concat());
    }
    for (one, another) in [(1, 2), (4, 5), (6, 7), (8, 9)] {
        let mut swapped = includes();
        swapped.swap(one, another);
        sources.push(swapped);
    }
    sources.push([includes(), vec![TRAPS[5].to_owned(); 2]].concat());
    write_program(&workspace, &sources);
    for compiler in ["gcc", "clang"] {
        let account = assert_same(&workspace, &format!("run --repo_env=CC={compiler} :main"));
        assert!(account.contains(" shared "), "{account}");
    }
}

#[test]
fn random_sources_full_of_traps_give_the_same_program() {
    let rounds = std::env::var("BRAZE_TEST_STEPS").map_or(4, |steps| steps.parse().unwrap());
    let mut rounds_with_sharing = 0;
    for seed in 0..rounds {
        let mut random = Rng::with_seed(seed);
        let mut usual = includes();
        random.shuffle(&mut usual);
        let mut sources = vec![usual; 12];
        for lines in &mut sources {
            if random.u8(0..3) == 0 {
                let moved = lines.remove(random.usize(..lines.len()));
                lines.insert(random.usize(..=lines.len()), moved);
            }
            if random.u8(0..3) == 0 {
                // It must come before the header that it stands in for.
                let trap = random.choice(TRAPS).unwrap();
                let place = if trap.starts_with("#define MODE") || trap.contains("other") {
                    0
                } else {
                    random.usize(..=lines.len())
                };
                lines.insert(place, trap.to_owned());
            }
        }
        let workspace = workspace();
        write_program(&workspace, &sources);
        let compiler = if seed % 2 == 0 { "gcc" } else { "clang" };
        let account = assert_same(&workspace, &format!("run --repo_env=CC={compiler} :main"));
        rounds_with_sharing += u64::from(account.contains(" shared "));
    }
    assert!(rounds_with_sharing * 2 >= rounds);
}

#[test]
fn what_fails_without_the_flag_fails_with_it() {
    let workspace = workspace();
    workspace.add(
        r#"
        -- late.h --
        static int early() { return picked(); }
        -- typed.h --
        static Packed *nothing;
        -- secret/hidden.h --
        "#,
    );
    let with = |first: &str, last: &str| [vec![first.to_owned()], includes(), vec![last.to_owned()]].concat();
    let mut sources = vec![includes(); 5];
    sources.extend([
        with("#include \"late.h\"", ""),
        with("#include \"typed.h\"", ""),
        with("", "#include \"secret/hidden.h\""),
        with("", "int broken = pick(\"text\");"),
        includes()[1..].to_vec(),
    ]);
    write_program(&workspace, &sources);
    for compiler in ["gcc", "clang"] {
        let line = format!("build -k --repo_env=CC={compiler} :main");
        let [fast, plain] = ["--fast_compile", ""].map(|flag| {
            workspace.braze("clean").ok();
            workspace.braze(&format!("{line} {flag}"))
        });
        let errors = |run: &Run| -> BTreeSet<String> {
            let compiler_lines = run.stderr.lines().take_while(|line| !line.starts_with("Target //:main"));
            compiler_lines.filter(|line| !line.starts_with("INFO")).map(str::to_owned).collect()
        };
        assert_eq!(errors(&fast), errors(&plain));
        assert_eq!(fast.stderr.matches("ERROR: [WORKSPACE]/BUILD").count(), 5, "{fast}");
        assert!(account(&fast).contains(" shared "), "{fast}");
    }
}

#[test]
fn one_include_may_reach_other_files_and_macros_for_each_target() {
    let workspace = workspace();
    workspace.add(
        r#"
        -- BUILD --
        cc_library(name = "common", hdrs = glob(["*.h", "a/*.h", "b/*.h"]))
        PARTS = [("a", 1)] * 4 + [("b", 1), ("a", 2)]
        [
            cc_library(name = "part%d" % n, srcs = ["part.cc"], copts = ["-I" + folder], local_defines = ["MODE=%d" % mode], deps = [":common"], alwayslink = True)
            for n, (folder, mode) in enumerate(PARTS)
        ]
        cc_library(name = "unused", srcs = ["part.cc"], copts = ["-Ia"], local_defines = ["MODE=1"], deps = [":common"])
        cc_binary(name = "main", srcs = ["main.cc"], deps = [":unused"] + [":part%d" % n for n in range(6)])
        -- a/config.h --
        static const char *config() { return "a"; }
        -- b/config.h --
        static const char *config() { return "b"; }
        -- part.cc --
        #include "mode.h"
        #include "config.h"
        static int report = printf("%s %d\n", config(), mode());
        "#,
    );
    for compiler in ["gcc", "clang"] {
        let account = assert_same(&workspace, &format!("run --repo_env=CC={compiler} :main"));
        assert!(account.contains(" shared "), "{account}");
    }
}

/// Five sources that include `common.h`, and then have these lines.
fn write_users_of(workspace: &Workspace, common: &str, lines: [&str; 5]) {
    workspace.write("BUILD", "cc_binary(name = 'main', srcs = glob(['*.cc', '*.h']))");
    workspace.write("main.cc", "int main() {}\n");
    workspace.write("common.h", format!("#pragma once\n#include \"bulk.h\"\n{common}\n"));
    for (index, line) in lines.iter().enumerate() {
        workspace.write(&format!("s{index}.cc"), format!("#include \"common.h\"\n{line}\n"));
    }
}

#[test]
fn a_template_of_the_shared_headers_finds_an_overload_that_comes_after_them() {
    let workspace = workspace();
    let common = "namespace n { struct S {}; }\nstatic int which(...) { return 1; }\n\
                  template <class T> static int choose(T t) { return which(t); }\n\
                  static int report = printf(\"%d\\n\", choose(n::S()));";
    let overload = "namespace n { static int which(S) { return 2; } }";
    write_users_of(&workspace, common, [overload; 5]);
    for compiler in ["gcc", "clang"] {
        let account = assert_same(&workspace, &format!("run --repo_env=CC={compiler} :main"));
        assert!(account.contains(" 5 shared "), "{account}");
    }
    // No call has two arguments.
    write_users_of(&workspace, common, ["", "", "", "", "namespace n { static int which(S, S) { return 2; } }"]);
    assert!(assert_same(&workspace, "run :main").contains(" 5 shared "));
    // One source is not worth leaving the instances to all.
    write_users_of(&workspace, common, ["", "", "", "", overload]);
    for compiler in ["gcc", "clang"] {
        let account = assert_same(&workspace, &format!("run --repo_env=CC={compiler} :main"));
        assert!(account.contains(" 4 shared ") && account.contains("may use the 'which' that s4.cc"), "{account}");
    }
}

#[test]
fn templates_that_cannot_be_instantiated_in_the_header_wait_for_the_sources() {
    let workspace = workspace();
    let incomplete = "struct Late;\ntemplate <class T> int size() { return sizeof(T); }\n\
                      static int report = printf(\"%d\\n\", size<Late>());";
    let initialised = "template <class T> struct Once { static int said; };\n\
                       template <class T> int Once<T>::said = printf(\"template\\n\");\n\
                       inline int said() { return Once<int>::said; }";
    let own = "struct Late { char bytes[7]; };\nstatic int own = printf(\"own\\n\");";
    let used = "static int own = printf(\"own\\n\");\nstatic int used = said();";
    for (common, line) in [(incomplete, own), (initialised, used)] {
        write_users_of(&workspace, common, [line; 5]);
        for compiler in ["gcc", "clang"] {
            let account = assert_same(&workspace, &format!("run --repo_env=CC={compiler} :main"));
            assert!(account.contains(" 5 shared "), "{account}");
        }
    }
}

#[test]
fn a_call_in_a_shared_header_names_its_file_as_ever() {
    let workspace = workspace();
    let common = "inline int say(const char *file = __builtin_FILE()) { return printf(\"%s\\n\", file); }\n\
                  template <class T> int call(T) { return say(); }";
    write_users_of(&workspace, common, ["static int said = call(1);"; 5]);
    // These find the header by another path than the five beside it.
    for index in 0..6 {
        workspace.write(&format!("sub/s{index}.cc"), workspace.read("s0.cc"));
    }
    workspace.write("BUILD", "cc_binary(name = 'main', srcs = glob(['*.cc', '*.h', 'sub/*']))");
    for compiler in ["gcc", "clang", "clang-19"] {
        let account = assert_same(&workspace, &format!("run --repo_env=CC={compiler} :main"));
        assert!(account.contains(" shared "), "{account}");
    }
}

/// Five sources that include `early.h` and `common.h`, and one for each of `lines`, which has it between the two.
fn assert_same_between(early: &str, common: &str, lines: &[&str]) {
    let workspace = workspace();
    write_users_of(&workspace, &format!("#include \"early.h\"\n{common}"), [""; 5]);
    workspace.write("early.h", format!("#pragma once\n#include \"bulk.h\"\n{early}\n"));
    for (index, line) in lines.iter().enumerate() {
        workspace.write(&format!("s5_{index}.cc"), format!("#include \"early.h\"\n{line}\n#include \"common.h\"\n"));
    }
    let account = assert_same(&workspace, "run --cxxopt=-std=c++17 --copt=-w :main");
    assert!(account.contains(" shared "), "{account}");
}

#[test]
fn initialisers_of_any_usual_shape_keep_their_order() {
    let early = r#"
        inline int say() { return printf("own\n"); }
        template <class T> bool enrol() { return say(); }
        enum class Kind { one };
        struct Label { Label(const char *) {} };
        struct R { R() { say(); } R(Kind) { say(); } R(Label) { say(); } R(int) { say(); } };
        struct M { int m = say(); };
        template <class T> struct Once { static int said; };
        const int base = 1;
        static int counter;"#;
    let lines = [
        "static const bool r = enrol<int>();",
        "static R r(Kind::one);",
        "static R r(Label(\"x\"));",
        "static R r(!base);",
        "static R p, q;",
        "static R p(1), q(2);",
        "static M m;",
        "template <> int Once<int>::said = say();",
        "struct H { static const inline int h = say(); };",
        "static const int copy = counter;\n#include \"common.h\"\nstatic int shown = printf(\"%d\\n\", copy);",
    ];
    assert_same_between(early, "static int first = printf(\"first %d\\n\", ++counter);", &lines);
}

#[test]
fn a_name_is_followed_through_aliases_qualified_definitions_and_products() {
    let early = "template <class T> static int which(T) { return 1; }\n\
                 namespace a { static int pick(long) { return 1; } struct S { int g(); }; }\n\
                 const int base = 1;\nconst int level = 1;";
    let common = "template <class T> static int which(T *) { return 2; }\n\
                  namespace a { static int pick(int) { return 2; } const int level = 2; }";
    let lines = [
        "static int own = printf(\"%d\\n\", which((char *)0));",
        "int a::S::g() { return pick(0); }\nstatic int own = printf(\"%d\\n\", a::S().g());",
        "namespace b = a;\nstatic int own = printf(\"%d\\n\", b::pick(0));",
        "namespace a { static int h() { return base * level; } }\nstatic int own = printf(\"%d\\n\", a::h());",
    ];
    assert_same_between(early, common, &lines);
}

#[test]
fn a_shared_header_turns_off_no_error_that_comes_before_it() {
    let workspace = workspace();
    write_users_of(&workspace, "#pragma GCC diagnostic ignored \"-Wnarrowing\"", [""; 5]);
    workspace.write("s5.cc", "char narrow(int wide) { return char{wide}; }\n#include \"common.h\"\n");
    let run = workspace.braze("build --fast_compile --repo_env=CC=clang :main");
    assert!(run.code == 1 && run.stderr.contains("cannot be narrowed"), "{run}");
}

/// The first source's header changes it and four more, suits six others, and must outlive its second.
#[test]
fn a_source_may_lead_another_group_than_the_one_that_it_began() {
    let workspace = workspace();
    workspace.write("main.cc", "int main() {}\n");
    let mut sources = vec![includes(); 11];
    for lines in &mut sources[..5] {
        lines.insert(10, TRAPS[3].to_owned());
        lines.swap(9, 10);
    }
    write_program(&workspace, &sources);
    for compiler in ["gcc", "clang"] {
        let account = assert_same(&workspace, &format!("run --repo_env=CC={compiler} :main"));
        assert!(account.contains(" 11 shared 2 precompiled headers"), "{account}");
    }
}

#[test]
fn an_include_through_a_folder_that_the_sandbox_lacks_fails_as_ever() {
    let workspace = workspace();
    workspace.add(
        r#"
        -- BUILD --
        cc_library(name = "common", hdrs = ["common.h", "bulk.h"])
        [cc_library(name = "s%d" % n, srcs = ["s.cc"] + (["sub/some.h"] if n < 5 else []), deps = [":common"]) for n in range(6)]
        -- common.h --
        #pragma once
        #include "sub/../bulk.h"
        -- sub/some.h --
        -- s.cc --
        #include "common.h"
        "#,
    );
    let run = workspace.braze("build -k --fast_compile :all");
    assert!(run.code == 1 && run.stderr.contains("sub/../bulk.h: No such file"), "{run}");
    assert!(account(&run).contains(" 5 shared "), "{run}");
}

#[test]
fn a_header_that_does_not_compile_on_its_own_fails_its_check_as_ever() {
    let workspace = workspace();
    let library =
        "cc_library(name = 'lib', hdrs = ['h%d.h' % n for n in range(8)], textual_hdrs = ['bulk.h', 'packed.h'])";
    workspace.write("BUILD", library);
    for index in 0..6 {
        workspace.write(&format!("h{index}.h"), "#include \"packed.h\"\nextern Packed packed;\n");
    }
    workspace.write("h6.h", "extern Packed packed;\n#include \"packed.h\"\n");
    workspace.write("h7.h", "#include \"packed.h\"\nextern Missing missing;\n");
    for compiler in ["gcc", "clang"] {
        let flags = "--features=parse_headers --process_headers_in_dependencies --fast_compile=verify";
        let run = workspace.braze(&format!("build -k --repo_env=CC={compiler} {flags} :lib"));
        assert!(account(&run).contains(" 6 shared 1 precompiled header, 2 ran plainly"), "{run}");
        assert!(run.stderr.contains("Compiling h6.h failed") && run.stderr.contains("Compiling h7.h failed"), "{run}");
        assert!(workspace.path("bazel-bin/_objs/lib/h0.h.processed").exists());
    }
}

#[test]
fn layering_is_checked_as_ever() {
    let workspace = workspace();
    workspace.add(
        r#"
        -- BUILD --
        package(features = ["layering_check"])
        cc_library(name = "far", hdrs = ["far.h"])
        cc_library(name = "near", hdrs = ["near.h", "bulk.h"], srcs = ["private.h"], deps = [":far"])
        [cc_library(name = "good%d" % n, srcs = ["good.cc"], deps = [":near"]) for n in range(5)]
        cc_library(name = "indirect", srcs = ["indirect.cc"], deps = [":near"])
        cc_library(name = "private", srcs = ["private.cc"], deps = [":near"])
        cc_library(name = "through", srcs = ["through.cc", "own.h"], deps = [":near"])
        -- far.h --
        #pragma once
        -- private.h --
        #pragma once
        -- near.h --
        #pragma once
        #include <stddef.h>
        #include "bulk.h"
        #include "far.h"
        #include "private.h"
        -- own.h --
        #include "far.h"
        -- good.cc --
        #include "near.h"
        #include <stddef.h>
        -- indirect.cc --
        #include "near.h"
        #include "far.h"
        -- private.cc --
        #include "near.h"
        #include "private.h"
        -- through.cc --
        #include "near.h"
        #include "own.h"
        "#,
    );
    for compiler in ["clang", "clang-19"] {
        let [fast, plain] = ["--fast_compile --profile=../profile.json", ""].map(|flags| {
            workspace.braze("clean").ok();
            workspace.braze(&format!("build -k --repo_env=CC={compiler} {flags} :all"))
        });
        let errors = |run: &Run| -> BTreeSet<String> {
            run.stderr
                .lines()
                .filter(|line| line.contains("error: ") && !line.starts_with(' '))
                .map(str::to_owned)
                .collect()
        };
        assert!(errors(&plain).len() >= 2 && account(&fast).contains(" shared "), "{fast}");
        assert_eq!(errors(&fast), errors(&plain));
        assert!(!workspace.read("../profile.json").contains("Scanning good.cc\""));
    }
}
