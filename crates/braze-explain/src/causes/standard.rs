//! Compiles that fail for want of a standard header, or of a newer C++ standard.

use super::cases::both;
use super::{Advice, Cases, Cause, Rank, Role, advice, decisive, distinct, sign, specific};
use crate::finding::Fix;
use crate::line::regex;

/// Names that need no `std::`, and that other standard headers used to bring in by accident.
macro_rules! c_names {
    () => {
        concat!(
            r"(?P<it>(?-i:u?int(_fast|_least)?(8|16|32|64|ptr|max)_t|U?INT(8|16|32|64)_(MAX|MIN|C)|SIZE_MAX|size_t",
            r"|ptrdiff_t|(U?INT|U?LONG|CHAR)_(MAX|MIN|BIT)|mem(cpy|set|cmp|move)|str(len|cmp|ncmp|cpy|error|chr)",
            r"|assert|s?n?printf|fprintf|stderr|malloc|abort|errno))"
        )
    };
}

pub static MISSING_INCLUDE: Cause = Cause {
    id: "missing-std-include",
    role: Role::Code,
    signs: &[
        specific(concat!(
            r"error: `NAME` (is not a member of `std`(;|$| )|in namespace `std` does not name",
            r"|is not a member of `std::\w+`;)"
        )),
        specific(r"error: no (member|type|template) named `NAME` in namespace `std`(;|$| )"),
        specific(r"error.*namespace `std` has no member `NAME"),
        specific(r"error C2039: `NAME`: is not a member of `std`$"),
        specific(r"error: `std::(?P<it>\w+)` has not been declared"),
        specific(concat!(
            r"error: (implicit instantiation of undefined template",
            r"|(field \S+|variable|aggregate|invalid use of) .*?) `std::",
            r"(?P<it>array|vector|basic_\w+|\w+stream|atomic|function)\b.*(incomplete type|>`$)"
        )),
        specific(concat!(
            r"error: `",
            c_names!(),
            r"` (does not name a type|(was|has) not (been )?declared|undeclared)"
        )),
        specific(concat!(r"error: (unknown type name|use of undeclared identifier|identifier) `", c_names!(), r"\b")),
        sign(Rank::Summary, r"note: `(std::)?NAME` is defined in header `<[a-z_.]+>`").in_remarks(),
    ],
    advise: advise_on_standard_names,
};

/// A header, the standard that added its names, and the names.
const STANDARD_NAMES: [(&str, u8, &str); 32] = [
    ("limits", 11, "numeric_limits"),
    ("cstddef", 11, "size_t ptrdiff_t nullptr_t"),
    ("climits", 11, "INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX CHAR_BIT"),
    ("cstring", 11, "memcpy memset memcmp memmove strlen strcmp strncmp strcpy strerror strchr"),
    ("cstdio", 11, "printf sprintf snprintf fprintf stderr"),
    ("cstdlib", 11, "malloc free abort exit getenv"),
    ("cassert", 11, "assert"),
    ("cerrno", 11, "errno"),
    ("string", 11, "string to_string basic_string stoi"),
    ("stdexcept", 11, "runtime_error logic_error invalid_argument out_of_range"),
    ("algorithm", 11, "sort find find_if min max copy_n fill all_of any_of transform reverse remove_if max_element"),
    ("memory", 11, "unique_ptr shared_ptr make_shared"),
    ("functional", 11, "function bind"),
    ("utility", 11, "move pair swap exchange"),
    ("vector", 11, "vector"),
    ("array", 11, "array"),
    ("atomic", 11, "atomic"),
    ("mutex", 11, "mutex lock_guard unique_lock"),
    ("memory", 14, "make_unique"),
    ("utility", 14, "index_sequence make_index_sequence integer_sequence"),
    ("type_traits", 17, "void_t bool_constant conjunction disjunction invoke_result invoke_result_t"),
    ("utility", 17, "in_place in_place_t as_const"),
    ("functional", 17, "invoke"),
    ("algorithm", 17, "clamp"),
    ("any", 17, "any any_cast"),
    ("optional", 17, "optional nullopt"),
    ("string_view", 17, "string_view"),
    ("variant", 17, "variant monostate"),
    ("filesystem", 17, "filesystem"),
    ("span", 20, "span"),
    ("bit", 20, "bit_cast bit_width popcount countl_zero countr_zero"),
    ("type_traits", 20, "remove_cvref remove_cvref_t type_identity type_identity_t"),
];

/// The header that declares a name, and the standard that added it.
fn origin(name: &str) -> Option<(&'static str, u8)> {
    let listed = STANDARD_NAMES.iter().find(|(_, _, names)| names.split(' ').any(|it| it == name));
    if let Some((header, standard, _)) = listed {
        return Some((*header, *standard));
    }
    let alias = regex!("^(?:enable_if|conditional|decay|(?:add|remove|make)_[a-z_]+|(?:common|underlying)_type)_t$");
    if alias.is_match(name) {
        return Some(("type_traits", 14));
    }
    if regex!("^(?:is_[a-z_]+|conjunction|disjunction|negation)_v$").is_match(name) {
        return Some(("type_traits", 17));
    }
    regex!("^(?:u?int.*_t|U?INT[0-9].*|SIZE_MAX)$").is_match(name).then_some(("cstdint", 11))
}

fn advise_on_standard_names(cases: &Cases) -> Advice {
    let entries: Vec<_> = cases.subjects().iter().filter_map(|name| origin(name)).collect();
    let suggested = cases.find(regex!(r"is defined in header .?<([a-z_.]+)>"));
    let headers = distinct(entries.iter().map(|(header, _)| *header).chain(suggested));
    let is_c = cases.actions().any(|action| action.description.trim_end_matches(" [for tool]").ends_with(".c"));
    // A repository's C files get the same option, and cannot include a C++ header.
    let force = |header: &&str| match header.strip_prefix('c').filter(|name| is_c || name.starts_with("stdint")) {
        Some(name) if is_c => cases.flag("conlyopt", &format!("-include{name}.h")),
        Some(name) => cases.flag("cxxopt", &format!("-include{name}.h")),
        None => cases.flag("cxxopt", &format!("-include{header}")),
    };
    let mut fixes = Vec::new();
    let used = cases.find_in_command(regex!(r".*-std=(?:c|gnu)\+\+([12][0-9])\b"));
    let used: u8 = used.and_then(|year| year.parse().ok()).unwrap_or(11);
    let needed = entries.iter().map(|(_, standard)| *standard).max().filter(|standard| *standard > used);
    if let Some(standard) = needed {
        let text = format!("If the build uses a standard before C++{standard}, which added it, raise that.");
        fixes.push(Fix::flags(text, both("cxxopt", &format!("-std=c++{standard}"))));
    }
    if !headers.is_empty() {
        fixes.push(Fix::flags("Include the header in every compile.", headers.iter().flat_map(force)));
    }
    let include =
        headers.first().map_or_else(|| "the missing `#include`".to_owned(), |it| format!("`#include <{it}>`"));
    fixes.push(Fix::advice(format!("Add {include} to the file, or update {}.", cases.owner())));
    let names = cases.named("a standard name");
    if let Some(standard) = needed {
        return advice(format!("The code uses {names} without C++{standard}, or without its header."), fixes);
    }
    advice(format!("The code uses {names} without its header, which older compilers often included anyway."), fixes)
}

pub static TOO_OLD: Cause = Cause {
    id: "cxx-standard-too-old",
    role: Role::Code,
    signs: &[
        specific(concat!(
            r"(#error|C1189|static.assert\w*( failed)?",
            r"|\d: (fatal )?error: +`(this|you|[\w ]+ (requires?|needs?|only supports?))\b).*?\b",
            r"(C\+\+ ?|ISO C\+\+ 20|std=c\+\+)(?P<it>1[147]|2[03])\b"
        )),
        specific(concat!(
            r"error.*\bC\+\+ ?(versions? |standards? )?(less|older|lower|earlier|before|below|prior)",
            r"( than| to)? C\+\+(?P<it>\d\d)"
        )),
        specific(concat!(
            r"error.*\bC\+\+ ?(?P<it>1[147]|2[03])",
            r"( (or|and) (later|newer|higher|above|greater)|\+? (\w+ ){0,3}(is )?(required|needed))"
        )),
        specific(r"error: .*only available with `-std=(c|gnu)\+\+(?P<it>\w\w)"),
        decisive(r"note: .* is only available from C\+\+(?P<it>\d\d) onwards").in_remarks(),
        // Clang leaves out the word `#error`, but the column gives the directive away.
        specific(r#"(:2: error: |\d: error: ").*\bC\+\+ ?(?P<it>1[147]|2[03])\b"#),
        specific(concat!(
            r"(#error|:2: error: ).*(\b(newer|later|higher|more recent|too old|unsupported|minimum)\b.* C\+\+ ",
            r"(language )?(standard|version|dialect)",
            r"|C\+\+ (language )?(standard|version|dialect)\b.*\b(too old|too low|not supported|unsupported))"
        )),
    ],
    advise: |cases| {
        let year = |asked: &String| match asked.as_str() {
            "0x" => 11,
            "1y" => 14,
            "1z" => 17,
            "2a" => 20,
            digits => digits.parse().unwrap_or(17),
        };
        // A message may name the standard that it rejects as well.
        let named = regex!(r"[Cc]\+\+ ?(1[147]|2[03])").captures_iter(&cases.first().signal.evidence);
        let named = named.map(|found| found[1].to_owned()).chain(cases.subjects());
        let standard = named.map(|asked| year(&asked)).max().unwrap_or(17);
        let used = cases.find_in_command(regex!(r".*-std=((?:c|gnu)\+\+[0-9a-z]+)"));
        let used = used.map(|used| format!(", and is compiled with `-std={used}`")).unwrap_or_default();
        let fix = Fix::flags("Raise the standard, for tools too.", both("cxxopt", &format!("-std=c++{standard}")));
        advice(format!("The code needs C++{standard}{used}."), [fix])
    },
};
