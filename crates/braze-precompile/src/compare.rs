//! Whether a source behind a shared header is still the same program.

use std::fmt;

use braze_core::Name;
use rustc_hash::FxHashMap;

use crate::Catalogue;
use crate::catalogue::Id;
use crate::instances::late_overload;
use crate::lookup::{Names, Placed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// The header leaves the compiler in a state that its precompiled form would not have.
    SharedHeader,
    /// The file's text depends on what comes before it.
    Text(Name),
    /// The name may mean something else, since its declaration now comes before its use, or no longer does.
    Lookup { name: Name, used_in: Name, declared_in: Name, is_found_now: bool },
    /// The shared headers' templates are instantiated before this file declares another meaning of the name.
    LateOverload(Name, Name),
    /// The objects of these files would be initialised the other way round.
    StartUp(Name, Name),
}

impl Difference {
    /// The file that a shared header had better leave out.
    pub fn culprit(self) -> Option<Name> {
        match self {
            Self::SharedHeader | Self::LateOverload(..) => None,
            Self::Lookup { used_in, declared_in, is_found_now, .. } => {
                Some(if is_found_now { declared_in } else { used_in })
            }
            Self::Text(file) | Self::StartUp(_, file) => Some(file),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SharedHeader => {
                write!(f, "the shared headers leave a pragma in force, or change a macro of its command")
            }
            Self::Text(file) => write!(f, "the text of {file} depends on what is included before it"),
            Self::Lookup { name, used_in, declared_in, .. } => {
                write!(f, "what '{name}' means in {used_in} may depend on whether {declared_in} comes first")
            }
            Self::LateOverload(name, file) => {
                write!(f, "a template of the shared headers may use the '{name}' that {file} declares after them")
            }
            Self::StartUp(one, another) => write!(f, "{one} and {another} would initialise objects in another order"),
        }
    }
}

/// How often a declaration stands in each order, and where first.
#[derive(Default)]
struct Occurrences {
    counts: [usize; 2],
    places: [usize; 2],
}

/// The first `header_length` of the second order are those of the shared header.
pub(crate) fn compare_orders(
    orders: [&[Id]; 2],
    header_length: usize,
    catalogue: &Catalogue,
) -> Result<(), Difference> {
    let mut occurrences: FxHashMap<Id, Occurrences> = FxHashMap::default();
    let mut ids = Vec::new();
    for (order, declarations) in orders.into_iter().enumerate() {
        for (place, &id) in declarations.iter().enumerate() {
            let known = occurrences.entry(id).or_insert_with(|| {
                ids.push(id);
                Occurrences::default()
            });
            if known.counts[order] == 0 {
                known.places[order] = place;
            }
            known.counts[order] += 1;
        }
    }
    let declarations = catalogue.get(&ids);
    let mut all = Vec::new();
    for (id, declaration) in ids.iter().zip(&declarations) {
        let Occurrences { counts, places } = occurrences[id];
        // The C library repeats a typedef or not by the order of its headers.
        if counts.contains(&0) || counts[0] != counts[1] && !declaration.is_standard {
            return Err(Difference::Text(declaration.place.file));
        }
        all.push(Placed { declaration, places });
    }
    let names = Names::new(&all);
    let mut last_started: Option<Placed> = None;
    for &placed in &all {
        let file = placed.declaration.place.file;
        if let Some(clash) = names.clash(placed) {
            return Err(Difference::Lookup {
                name: clash.name,
                used_in: file,
                declared_in: clash.file,
                is_found_now: clash.is_found_now,
            });
        }
        if names.runs_at_start(placed.declaration)
            && let Some(last) = last_started.replace(placed)
            && last.places[1] > placed.places[1]
        {
            return Err(Difference::StartUp(last.declaration.place.file, file));
        }
    }
    match late_overload(&names, &all, header_length) {
        Some((name, file)) => Err(Difference::LateOverload(name, file)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Compile, Reading, Unit};

    /// Whether `moved` may go before `passed`, when both follow `common`.
    fn may_move(common: &str, passed: &str, moved: &str) -> bool {
        let words = ["c++", "-c", "a.cc", "-o", "a.o", "-MF", "a.d"].map(str::to_owned);
        let compile = &Compile::parse(words.into(), "a.cc").unwrap();
        let catalogue = &Catalogue::default();
        let builtin_folders = &["/usr/include".into()];
        let read = |text: String| Unit::read(text.as_bytes(), Reading { compile, builtin_folders, catalogue });
        let plain = read(format!("{common}\n{passed}\n{moved}\n")).declarations();
        let shared = read(format!("{common}\n{moved}\n{passed}\n")).declarations();
        compare_orders([&plain, &shared], 0, catalogue).is_ok()
    }

    #[test]
    fn what_could_change_a_program_may_not_move() {
        for (common, passed, moved) in [
            ("int f(long);", "int g() { return f(0); }", "int f(int);"),
            ("int f(long);", "int g() { return f(0); }", "int (f)(int);"),
            ("int f(long);", "int g() { return f(0); }", "inline int *(f)(int) { return 0; }"),
            ("int f(long);", "struct S { int g(int x) { return x * f(0); } };", "int f(int);"),
            (
                "namespace a { int f(long); }",
                "int g() { return a::f(0); }",
                "namespace a { template <class T> int f(T); }",
            ),
            ("namespace a { struct S {}; } int f(...);", "int g(a::S s) { return f(s); }", "namespace a { int f(S); }"),
            ("int f(long); namespace a { int f(int); }", "int g() { return f(0); }", "using namespace a;"),
            ("int f(long); namespace a { int f(int); }", "int g() { return f(0); }", "using a::f;"),
            ("const int n = 1;", "namespace a { int g(int x) { return x * n; } }", "namespace a { enum { n = 2 }; }"),
            ("typedef int T;", "namespace a { T t(); }", "namespace a { typedef long T; }"),
            ("struct S { operator int(); };", "bool g(S s) { return s < s; }", "bool operator<(S, S);"),
            (
                "template <class T> struct S { enum { n }; };",
                "int g() { return S<int *>::n; }",
                "template <class T> struct S<T *> {};",
            ),
            (
                "struct S { operator int(); }; struct T { S get(); };",
                "int g(T t, S) { return 1 + t.get(); }",
                "int operator+(int, S);",
            ),
            ("struct S { operator int(); };", "int g(S s) { auto t = s; return (t) * 2; }", "int operator*(S, int);"),
            ("struct S { operator int(); int g(); };", "int S::g() { return *this - 1; }", "int operator-(S, int);"),
            ("struct S { operator int(); }; S a; S b;", "int g(S) { return a * b; }", "int operator*(S, S);"),
            ("struct S { operator int(); }; S a; S b;", "void g(S) { while (a > b); }", "bool operator>(S, S);"),
            ("struct S; int f(void *);", "int g(S *s) { return f(s); }", "int f(S *);"),
            ("typedef struct O *H; int f(void *);", "int g(H h) { return f(h); }", "int f(H);"),
            ("", "Missing *m;", "struct Missing;"),
            ("", "struct S { void g() { (*hook)(); } };", "extern void (*hook)();"),
            ("", "struct S { int a; S() : a((*hook)()) {} };", "extern int (*hook)();"),
            ("int f();", "static int a = f();", "static int b = f();"),
            ("struct R { R(const char *); }; const char *n;", "R a(\"a\");", "R b(n);"),
            ("struct R { R(); }; struct D : R {};", "D a;", "struct S { static inline R r; };"),
            ("int f(); struct R { R(); };", "namespace { R a; }", "__attribute__((constructor)) void b() { f(); }"),
            ("", "struct S { char a; int b; };", "#pragma pack(1)"),
        ] {
            assert!(!may_move(common, passed, moved), "{moved} passed {passed}");
        }
    }

    #[test]
    fn the_overloads_of_math_h_may_pass_only_calls_that_keep_their_function() {
        let standard = |text: &str| format!("# 1 \"/usr/include/math.h\" 1 3\n{text}\n# 1 \"a.cc\" 2");
        let common = standard(
            "double round(double); int abs(int); long lrint(double);
            namespace std { float round(float); double abs(double); long lrint(float); }",
        );
        let moved = standard("using std::round; using std::abs; using std::lrint;");
        for (user, is_same) in [
            ("double g(const double &x) { return ::round(x); }", true),
            ("double g(float x, double y) { return round(x - y); }", true),
            ("double g(float x) { return round(x * static_cast<double>(1 << (2))); }", true),
            ("double g(float x) { return round(x); }", false),
            ("double g(double x, long double y) { return round(x * y); }", false),
            ("struct S { double x; double g(float x) { return round(x); } };", false),
            ("double g(double x) { return round(narrow(x)); }", false),
            ("double g(double x) { return abs(x); }", false),
            ("struct S { long n; S(int v) {} S(const float v) : n(lrint(v)) {} };", true),
            ("long g(long double v) { { float v; } return lrint(v); }", false),
            ("long g(float v, long double w) { return lrint(v * w); }", false),
        ] {
            assert_eq!(may_move(&common, user, &moved), is_same, "{user}");
        }
    }

    #[test]
    fn what_is_only_alike_may_move() {
        for (common, passed, moved) in [
            ("int f(long);", "int g() { return f(0); }", "struct New {}; int f(New);"),
            ("int f(long);", "int g() { return f(0); }", "int f(int, int);"),
            ("int f(long);", "int g() { return f(0); }", "namespace a { int f(int); }"),
            ("", "int g(int *size) { return *size; }", "int size();"),
            ("", "struct S { int *size(); int g() { return *size(); } };", "int size();"),
            (
                "struct S { int size(); };",
                "int g(S s, int n) { return s.size() + n++; }",
                "S operator+(S, const char *);",
            ),
            ("typedef struct O *H; int f(void *);", "int g(int *p) { return f(p); }", "int f(H);"),
            (
                "template <class T> struct I;",
                "class S { friend struct I<S>; };",
                "template <class T> struct I<T *> {};",
            ),
            ("struct S;", "S *s();", "struct S {};"),
            ("", "struct S { void (*free)(void *); };", "void free(void *);"),
            ("", "struct S { union { int a; } value; };", "int value();"),
            ("", "char *g();", "extern __attribute__((weak)) char *(*hook)(int);"),
            ("", "double g();", "typedef double(F)(int);"),
            ("", "namespace a { struct S {}; bool (isnan)(S s) { return true; } }", "bool isnan(double);"),
            ("int get(long);", "struct S { template <int I> E<I> &get() { return *e; } };", "int get();"),
            (
                "typedef int I; struct E { E() {} }; int f();",
                "int a = f();",
                "const I b = int(1); const I c = static_cast<I>(b); static const E e; void g(I);",
            ),
            ("", "struct S { char a; int b; };", "#pragma pack(push, 1)\nstruct P {};\n#pragma pack(pop)"),
        ] {
            assert!(may_move(common, passed, moved), "{moved} did not pass {passed}");
        }
    }
}
