//! Compiles that fail because of what the source says.

use super::cases::both;
use super::{Advice, Cases, Cause, Place, Rank, Role, advice, distinct, sign, specific};
use crate::finding::Fix;
use crate::line::regex;

pub static MISSING_HEADER: Cause = Cause {
    id: "missing-header",
    role: Role::Plain,
    signs: &[
        specific(r"fatal error: NAME: No such file|\d: error: \S+: No such file"),
        specific(r"error: `NAME` file not found"),
        specific(r"(Cannot open include file:|error: cannot open source file|could not open source file) `NAME"),
        // GCC in any language.
        sign(Rank::Summary, r":\d+: [^:]+: (?P<it>[^\s:']+\.(h|hh|hpp|inc|cuh)) ?: \D"),
        specific(r"no include path in which to search for NAME"),
    ],
    advise: |cases| {
        let header = cases.subject().unwrap_or_default();
        let known = HEADER_SOURCES.iter().find(|(start, _)| header.split('/').any(|part| part.starts_with(start)));
        let is_standard = !header.is_empty() && !header.contains(['.', '/']) || header.starts_with("bits/");
        let install = match known {
            Some((_, source)) => format!("Install {source}, or tell the build where it is."),
            None if is_standard => {
                "Install the C++ library that this compiler looks for (for Clang, that of the newest \
                                    GCC present: `clang -v` names it), or use a newer compiler."
                    .to_owned()
            }
            None => "If it belongs to a system library, install the development package, or correct the include path \
                     in the BUILD file that wraps it."
                .to_owned(),
        };
        let declare = "If it is in the workspace or a dependency, add its target to `deps`, or the file to `hdrs`.";
        advice(format!("The compiler cannot find {}.", cases.named("a header")), [&install, declare].map(Fix::advice))
    },
};

const HEADER_SOURCES: [(&str, &str); 14] = [
    ("Python.h", "Python's headers (`python3-dev`)"),
    ("numpy", "NumPy for the Python that the build uses"),
    ("cudnn", "cuDNN's headers"),
    ("nccl", "NCCL's headers"),
    ("cuda", "the CUDA toolkit"),
    ("cublas", "the CUDA toolkit with cuBLAS"),
    ("hip", "ROCm's development packages"),
    ("roc", "ROCm's development packages"),
    ("opencv", "OpenCV's headers (`libopencv-dev`; version 4 keeps them under `include/opencv4`)"),
    ("openssl", "OpenSSL's headers (`libssl-dev`)"),
    ("zlib.h", "zlib's headers (`zlib1g-dev`)"),
    ("jni.h", "a full JDK"),
    ("EGL", "the EGL headers (`libegl1-mesa-dev`)"),
    ("omp.h", "the compiler's OpenMP runtime (`libomp-dev`)"),
];

/// Names that need no `std::`, and that other standard headers used to bring in by accident.
macro_rules! c_names {
    () => {
        r"(?P<it>(?-i:u?int(_fast|_least)?(8|16|32|64|ptr|max)_t|U?INT(8|16|32|64)_(MAX|MIN|C)|SIZE_MAX|size_t|ptrdiff_t|(U?INT|U?LONG|CHAR)_(MAX|MIN|BIT)|mem(cpy|set|cmp|move)|str(len|cmp|ncmp|cpy|error|chr)|assert|s?n?printf|fprintf|stderr|malloc|abort|errno))"
    };
}

pub static MISSING_STD_INCLUDE: Cause = Cause {
    id: "missing-std-include",
    role: Role::Code,
    signs: &[
        specific(
            r"error: `NAME` (is not a member of `std`(;|$| )|in namespace `std` does not name|is not a member of `std::\w+`;)",
        ),
        specific(r"error: no (member|type|template) named `NAME` in namespace `std`(;|$| )"),
        specific(r"error.*namespace `std` has no member `NAME"),
        specific(r"error C2039: `NAME`: is not a member of `std`$"),
        specific(r"error: `std::(?P<it>\w+)` has not been declared"),
        specific(
            r"error: (implicit instantiation of undefined template|(field \S+|variable|aggregate|invalid use of) .*?) `std::(?P<it>array|vector|basic_\w+|\w+stream|atomic|function)\b.*(incomplete type|>`$)",
        ),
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
const STANDARD_NAMES: [(&str, u8, &str); 24] = [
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
    ("optional", 17, "optional nullopt"),
    ("string_view", 17, "string_view"),
    ("variant", 17, "variant monostate"),
    ("filesystem", 17, "filesystem"),
    ("span", 20, "span"),
];

fn advise_on_standard_names(cases: &Cases) -> Advice {
    let entry = |name: &str| match STANDARD_NAMES.iter().find(|(_, _, names)| names.split(' ').any(|it| it == name)) {
        Some((header, standard, _)) => Some((*header, *standard)),
        None => regex!("^(?:u?int.*_t|U?INT[0-9].*|SIZE_MAX)$").is_match(name).then_some(("cstdint", 11)),
    };
    let entries: Vec<_> = cases.subjects().iter().filter_map(|name| entry(name)).collect();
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
    if let Some(standard) = entries.iter().map(|(_, standard)| *standard).max().filter(|standard| *standard > 11) {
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
    advice(format!("The code uses {names} without its header, which older compilers often included anyway."), fixes)
}

pub static STANDARD_TOO_OLD: Cause = Cause {
    id: "cxx-standard-too-old",
    role: Role::Code,
    signs: &[
        specific(
            r"(#error|C1189|static.assert\w*( failed)?|\d: (fatal )?error: +`(this|you|[\w ]+ (requires?|needs?|only supports?))\b).*?\b(C\+\+ ?|ISO C\+\+ 20|std=c\+\+)(?P<it>1[147]|2[03])\b",
        ),
        specific(
            r"error.*\bC\+\+ ?(versions? |standards? )?(less|older|lower|earlier|before|below|prior)( than| to)? C\+\+(?P<it>\d\d)",
        ),
        specific(
            r"error.*\bC\+\+ ?(?P<it>1[147]|2[03])( (or|and) (later|newer|higher|above|greater)|\+? (\w+ ){0,3}(is )?(required|needed))",
        ),
        specific(r"error: .*only available with `-std=(c|gnu)\+\+(?P<it>\w\w)"),
        sign(Rank::Decisive, r"note: .* is only available from C\+\+(?P<it>\d\d) onwards").in_remarks(),
        // Clang leaves out the word `#error`, but the column gives the directive away.
        specific(r#"(:2: error: |\d: error: ").*\bC\+\+ ?(?P<it>1[147]|2[03])\b"#),
        specific(
            r"(#error|:2: error: ).*(\b(newer|later|higher|more recent|too old|unsupported|minimum)\b.* C\+\+ (language )?(standard|version|dialect)|C\+\+ (language )?(standard|version|dialect)\b.*\b(too old|too low|not supported|unsupported))",
        ),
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

pub static PROTOBUF_MISMATCH: Cause = Cause {
    id: "protobuf-version-mismatch",
    role: Role::Plain,
    signs: &[
        specific(r"generated by an? (?P<it>newer|older) version of protoc"),
        specific(r"Protobuf C\+\+ gencode is built with an incompatible version|incompatible Protobuf Gencode/Runtime"),
        specific(r"(requires|was compiled against) version \S+ of the Protocol Buffer runtime"),
        specific(
            r"\.pb\.h:[\d:]+ error: (#error )?`(incompatible with your Protocol Buffer|(your )?headers|regenerate this file)",
        ),
        specific(
            r"(#error|\.pb\.h:[\d:]+ error:) .*\b(newer|older|incompatible|different|version)\b.*\b(protoc|protobuf|Protocol Buffers?)\b",
        ),
        specific(
            r"Descriptors cannot (not )?be created directly|must be regenerated with protoc|Detected (mismatched|incompatible) Protobuf",
        ),
    ],
    advise: |cases| {
        let age = cases.subject().map_or("another".to_owned(), |age| format!("a {age}").replace("a o", "an o"));
        let fixes = [
            "Take protoc and the headers from one protobuf release. A copy in `/usr/include`, `/usr/local/include`, a \
             conda environment or `CPATH` may be found before the build's own: take it off the include path.",
            "If the generated files are checked in, generate them again with the build's protoc.",
        ];
        advice(format!("Generated code comes from {age} protobuf than the headers it meets."), fixes.map(Fix::advice))
    },
};

pub static COMPILE_ERROR: Cause = Cause {
    id: "compile-error",
    role: Role::Code,
    signs: &[
        sign(
            Rank::General,
            r"(\S:\d+(:\d+)?|<command.line>|\(\d+(,\d+)?\)) ?: (fatal |catastrophic )?error( [A-Z#]+[\d-]+D?)? ?: *(?P<it>.*)",
        ),
        // No header brings back what a newer standard removed.
        sign(
            Rank::Decisive,
            r"error: (?P<it>(no \w+ named )?`(result_of(_t)?|(un|bin)ary_function|auto_ptr|random_shuffle|bind(1st|2nd)|ptr_fun|tr1)` (is not a member of|in namespace) `std.*)",
        ),
        sign(Rank::General, r"^error\[E\d+\]: (?P<it>.*)"),
        sign(Rank::General, r"\.(go|proto):\d+:\d+: (?P<it>.*)"),
        sign(
            Rank::General,
            r"(\.bzl|BUILD|\.bazel|WORKSPACE):\d+:\d+: (?P<it>(syntax error|name \S+ is not defined|invalid character|indentation error|unclosed string).*)",
        ),
        sign(Rank::Wrapped, r"^(fatal )?(?-i:error): (?P<it>.*)").only_in(Place::Compile),
    ],
    advise: |cases| {
        let file = cases.find(regex!(r"^(?:ERROR: )?([^ :]+)(?::[0-9]+|\([0-9])"));
        let file = file.map_or_else(|| "The source".to_owned(), |file| format!("`{file}`"));
        let mut fixes = Vec::new();
        if let Some(warning) = cases.find(regex!(r"error: .*\[-W([a-z0-9+-]+)\]$")) {
            let text = "This compiler rejects what older ones only warned about. Make it a warning again.";
            fixes.push(Fix::flags(text, cases.per_file_copt(&format!("-Wno-error={warning}"))));
        } else if cases.first().signal.evidence.ends_with("[-fpermissive]") {
            fixes.push(Fix::flags("Let GCC accept it with a warning.", cases.per_file_copt("-fpermissive")));
        }
        fixes.push(Fix::advice(match &cases.first().repository {
            Some(name) => format!("Update or patch `@{name}`, or use a compiler and SDK that this version supports."),
            None => "Correct the source there. If it builds elsewhere, use the same compiler and SDK.".to_owned(),
        }));
        let message = cases.subject().unwrap_or_default();
        let mut advice = advice(format!("{file} has an error: {message}"), fixes);
        let others = cases.0.iter().skip(1).map(|case| &case.signal);
        let others = others.filter(|signal| signal.evidence != cases.first().signal.evidence).take(5);
        advice.details = others.map(|signal| format!("Also, line {}: {}", signal.line, signal.evidence)).collect();
        advice
    },
};
