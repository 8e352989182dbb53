//! Links that fail, in the words of ld, gold, lld, mold, Apple's ld and Microsoft's link.

use super::cases::both;
use super::{
    Advice, Cases, Cause, Place, Rank, Role, Scope, advice, code_list, distinct, general, gpu, list, sign, source_name,
    specific,
};
use crate::finding::Fix;
use crate::line::{capture, regex};
use crate::setup::Trait;

macro_rules! overflow {
    () => {
        r"(relocation (overflow|truncated to fit)|relocation .*out of range|overflow in relocation)"
    };
}

pub static DEBUG_OVERFLOW: Cause = Cause {
    id: "debug-relocation-overflow",
    role: Role::Plain,
    signs: &[
        specific(concat!(r"[(:]\.z?debug_\w+.*", overflow!())),
        specific(concat!(overflow!(), r".*['( ]\.z?debug_\w+|relocation \S+ against \.debug_\w+.* out of range")),
    ],
    advise: |cases| {
        let folders = cases.lines().filter_map(|line| capture(regex!(r"external/([^/ ]+)/"), line));
        let folders = distinct(folders.map(Scope::repository_files));
        let for_tool = cases.first().scope().for_tool;
        // The objects named are those placed last, not the largest, so the log cannot tell how many must go.
        let mut fixes = debug_overflow_fixes(for_tool);
        let strip = |files: String| Scope { files, for_tool }.per_file_copt("-g0");
        if !folders.is_empty() {
            let text = "Leave out the debug information of the repositories that the linker names, if they are large.";
            fixes.push(Fix::flags(text, folders.into_iter().map(strip)));
        }
        fixes.push(Fix::flags("Leave it out of all dependencies.", [strip("external/.*".to_owned())]));
        let old_gcc = regex!(r"(?:devtoolset-|gcc[-/]|GCCcore-)((?:[4-9]|10)\b)");
        if cases.find_in_command(old_gcc).is_some() {
            fixes.rotate_left(1);
        }
        advice("The debug information passed 4 GiB, which is all that 32-bit DWARF offsets can reach.", fixes)
    },
};

/// The cures that keep all debug information.
pub fn debug_overflow_fixes(for_tool: bool) -> Vec<Fix> {
    let wide = if for_tool { "--host_copt=-gdwarf64" } else { "--copt=-gdwarf64" };
    vec![
        Fix::flags("Use 64-bit offsets (GCC 11, Clang 12 or later).", [wide]),
        Fix::flags("Keep most debug information out of the link, in `.dwo` files.", ["--fission=yes"]),
    ]
}

pub static CODE_MODEL_OVERFLOW: Cause = Cause {
    id: "code-model-overflow",
    role: Role::Plain,
    signs: &[
        specific(overflow!()),
        specific(r"failed to convert GOTPCREL relocation|offset overflow in (GOT )?PLT|PC offset is too large"),
        specific(concat!(
            r"\.eh_frame_hdr entry overflow|(ARM64 branch|RIP.relative reference|b\(l\) ARM64 branch) out of range",
            r"|LNK1248"
        )),
        sign(Rank::Summary, r"additional relocation overflows omitted"),
    ],
    advise: |cases| {
        let mut fixes = Vec::new();
        if cases.mentions("AARCH64") {
            fixes
                .push(Fix::flags("Link with lld, which bridges long branches.", cases.flag("linkopt", "-fuse-ld=lld")));
        }
        fixes.push(Fix::advice("Make it smaller: fewer GPU architectures, no sanitizers or coverage, or `-c opt`."));
        fixes.push(Fix::flags("Link the libraries as shared ones.", ["--dynamic_mode=fully"]));
        if !cases.mentions("AARCH64") {
            fixes.push(Fix::flags("Use a code model that allows more data.", cases.flag("copt", "-mcmodel=medium")));
        }
        let relocation = cases.find(regex!(r"(R_[A-Z0-9_]+)")).map(|kind| format!(" (`{kind}`)")).unwrap_or_default();
        advice(format!("The binary is too large for the distances that its code model can span{relocation}."), fixes)
    },
};

pub static UNDEFINED_SYMBOL: Cause = Cause {
    id: "link-undefined-symbol",
    role: Role::Code,
    signs: &[
        specific(r"undefined (reference to|symbol:) `(?P<it>main)`$")
            .cure("The program has no `main`. Add one, or a library that has it, such as `gtest_main`."),
        specific(r"undefined (reference to|symbol:) `(?P<it>__(asan|ubsan|tsan|msan)_\w+)")
            .cure("The objects are compiled with a sanitizer. Pass the same `-fsanitize=` in `--linkopt`."),
        specific(r"undefined (reference to|symbol:) `(?P<it>[^']*@+(GLIBC|GLIBCXX|CXXABI)_[\d.]+|__isoc23_\w+)")
            .unless("to symbol")
            .cure(
                "A library in the link was built for a newer C or C++ library than the linker finds. Use the same \
                 compiler and sysroot for all of it, or a build of that library for this system.",
            ),
        specific(r"backward reference detected: NAME")
            .means("The archive that defines `{it}` comes before the one that uses it.")
            .cure("Make the user depend on the definer. If they need each other, put both in one library."),
        specific(r"undefined reference( to( symbol)?|( due to \S+)?:) `(?P<it>[^']+)"),
        specific(r"(error|fatal): undefined (hidden |protected |internal )?symbol: (?P<it>.+)"),
        specific(r"version script assignment of \S+ to symbol `NAME` failed"),
        specific(r"(LNK2019|LNK2001): unresolved external symbol (?P<it>.+?)( referenced in function|$)"),
        specific(
            r#"^"(?P<it>.+)", referenced from:|(hidden|protected) symbol \S+ (isn't defined|is not defined locally)"#,
        ),
        specific(r"Undefined symbols?( for architecture|:$)|symbol \S+ has undefined version|undefined version: "),
        sign(Rank::Summary, r"symbol\(s\) not found for architecture|LNK1120|DSO missing from command line"),
        specific(r"version node not found for symbol NAME"),
    ],
    advise: advise_on_undefined_symbols,
};

/// System libraries, by how their symbols start.
const SYMBOL_LIBRARIES: [(&str, &str); 11] = [
    ("pthread_ sem_", "-lpthread"),
    ("dlopen dlsym dlclose dlerror dladdr", "-ldl"),
    ("clock_gettime shm_open shm_unlink timer_create", "-lrt"),
    ("__atomic_", "-latomic"),
    ("deflate inflate gzopen compress2 compressBound", "-lz"),
    ("ZSTD_", "-lzstd"),
    ("setupterm set_curterm del_curterm tigetnum", "-ltinfo"),
    ("GOMP_ omp_get_", "-fopenmp"),
    ("std::filesystem::", "-lstdc++fs"),
    ("std::__throw_ std::ios_base std::__once __cxa_ __gxx_personality operator", "-lstdc++"),
    ("sqrt pow ceil floor log10 log2 fmod", "-lm"),
];

fn advise_on_undefined_symbols(cases: &Cases) -> Advice {
    let symbols = cases.symbols();
    let mut fixes = Vec::new();
    if cases.mentions("version script assignment") {
        let text = "Let the version script name symbols that do not exist, as linkers before lld 16 did.";
        fixes.push(Fix::flags(text, cases.flag("linkopt", "-Wl,--undefined-version")));
    }
    let defines = |starts: &str| starts.split(' ').any(|start| symbols.first().is_some_and(|it| it.starts_with(start)));
    if let Some((_, library)) = SYMBOL_LIBRARIES.iter().find(|(starts, _)| defines(starts)) {
        fixes.push(Fix::flags("Link the system library that has this name.", cases.flag("linkopt", library)));
    }
    fixes.push(Fix::advice("Add the target that defines it to `deps`, or its source to `srcs`."));
    if cases.mentions(".a(") {
        let order = "If an archive in the link has it, that must come after the one that uses it. Archives that need \
                     each other go between `-Wl,--start-group` and `-Wl,--end-group`.";
        fixes.push(Fix::advice(order));
    }
    fixes.push(Fix::advice(mismatch_advice(&symbols)));
    let mut advice = advice(format!("Nothing in the link defines {}.", symbol_list(&symbols)), fixes);
    // lld names the user below its message. The others start with it, and gold goes on to the calling function.
    let user = regex!(r"referenced by ([^ ]+)|^(?:[^ ]*ld[^ /]*: )?([^ :]+?)(?:\([^ ]*\))?:.*undefined ref");
    advice.details.extend(cases.find(user).map(|user| format!("It is used in {}.", source_name(user))));
    advice
}

pub(super) fn mismatch_advice(symbols: &[String]) -> &'static str {
    if symbols.iter().any(|symbol| symbol.contains("cxx11") || symbol.contains("std::string")) {
        return "If a prebuilt library should have it, check that both sides agree on its version and on \
                `_GLIBCXX_USE_CXX11_ABI`.";
    }
    "If a prebuilt library should have it, check that it is the version that the headers came from."
}

/// The first symbol, as they can be long, and how many more there are.
pub(super) fn symbol_list(symbols: &[String]) -> String {
    match symbols {
        [] => "a symbol".to_owned(),
        [only] => format!("`{only}`"),
        [first, _] => format!("`{first}` and one other symbol"),
        [first, rest @ ..] => format!("`{first}` and at least {} other symbols", rest.len()),
    }
}

const CORRECT_LINKOPTS: &str = "That word of the command is taken for a file. If it is a flag for another system, \
                                leave it out. A file of the workspace needs `$(location ...)` and \
                                `additional_linker_inputs`.";
const INSTALL_PREREQUISITES: &str =
    "Install its development package. The project's instructions or its setup script list what it needs.";

pub static LIBRARY_NOT_FOUND: Cause = Cause {
    id: "link-library-not-found",
    role: Role::Plain,
    signs: &[
        specific(r"(cannot find|unable to find library|library not found for) (?P<it>-l[^'\s]*[^'\s:])"),
        specific(r"warning: NAME, needed by .*not found").in_remarks(),
        specific(r"(ld|mold: \w+): (library not found:|library|framework not found|framework) `NAME`( not found|$)"),
        specific(r"(\bld(\.\w+)?|gold|mold): (\w+: )?cannot (find|open) (?P<it>\S+\.(a|so[.\d]*|o))\b"),
        specific(concat!(
            r"(LNK1104|LNK1181): cannot open (input )?file `(?P<it>[^']+\.lib)",
            r"|lld-link: error: could not open `\S+\.lib"
        )),
        specific(concat!(
            r"(clang|gcc|[gc]\+\+)\S*: (fatal )?error: ",
            r"(no such file or directory: `(?P<it>[^\s\x27]+\.(a|so[.\d]*))`$|\S+\.(a|so[.\d]*): No such file)"
        )),
        specific(r"attempted static link of dynamic object"),
        general(concat!(
            r"Package `NAME`,? (was not found in the pkg-config|required by .* not found|not found)",
            r"|No package `\S+ found"
        ))
        .means("pkg-config does not know a library that the build takes from the system.")
        .cure(INSTALL_PREREQUISITES),
        general(r"pkg-config")
            .only_in(Place::Fail)
            .means("A library that the build takes from the system is missing.")
            .cure(INSTALL_PREREQUISITES),
        general(r"(?-i:Could NOT find) NAME|Could not find a package configuration file provided by")
            .means("CMake does not find a library that the build takes from the system.")
            .cure(INSTALL_PREREQUISITES),
        general(concat!(
            r"(\bld(\.\w+)?|gold|lld|mold): (error: )?cannot (find|open)",
            r"( linker script file| version script)? NAME: No such file"
        ))
        .cure(CORRECT_LINKOPTS),
        general(r"(clang|gcc|[gc]\+\+)\S*: error: (no such file or directory: \S+$|\S+ No such file)")
            .unless(r"\.(c|cc|cpp|cu)\b")
            .cure(CORRECT_LINKOPTS),
    ],
    advise: |cases| {
        let fixes = if cases.mentions("needed by") {
            [
                Fix::flags("Tell the linker its folder.", both("linkopt", "-Wl,-rpath-link,DIR")),
                Fix::flags("Pass your own search path to the links.", both("action_env", "LD_LIBRARY_PATH")),
            ]
        } else {
            let package = match cases.subject().map(|library| library.trim_start_matches("-l")) {
                Some("stdc++") => "the C++ library of the newest GCC present (`libstdc++-N-dev`)",
                Some(file) if file.contains("crt") => "the C library's development package",
                Some(":libstdc++.a") => "the static C++ library (`libstdc++-static`)",
                _ => "its development package, or the static one for a static link",
            };
            let search = Fix::flags("If it is installed elsewhere, pass its folder.", cases.flag("linkopt", "-LDIR"));
            let sysroot = "The build's own Clang has a sysroot, and sees no installed library.";
            if cases.setup.has(Trait::HermeticClang) {
                [gpu::use_local_compiler(sysroot), search]
            } else {
                [Fix::advice(format!("Install {package}.")), search]
            }
        };
        advice(format!("The linker cannot find {}.", cases.named("a library")), fixes)
    },
};

pub static DUPLICATE_SYMBOL: Cause = Cause {
    id: "link-duplicate-symbol",
    role: Role::Code,
    signs: &[
        specific(r"multiple definition of `(?P<it>[^';]+)"),
        specific(r"duplicate symbol:? (\S+\.o\)?: \S+\.o\)?: )?`(?P<it>[^']+?)`( in:)?$"),
        specific(r"LNK2005: (?P<it>.+) already defined"),
        sign(Rank::Summary, r"\d+ duplicate symbols?|LNK1169"),
    ],
    advise: |cases| {
        let symbols = cases.symbols();
        let folders = cases.lines().flat_map(|line| regex!(r"external/([^/ ]+)/").captures_iter(line));
        let repositories = distinct(folders.map(|found| format!("`@{}`", &found[1])));
        let mut fixes = vec![Fix::advice(match repositories.len() {
            0 | 1 => {
                "Keep one definition: look for a source listed in two targets, or a definition in a header.".into()
            }
            _ => format!("If {} are copies of one library, make all targets use one of them.", list(&repositories)),
        })];
        if cases.mentions("(.bss") || cases.mentions("(COMMON") {
            let text = "If it is a C variable declared in a header, merge the copies as GCC did before version 10.";
            fixes.push(Fix::flags(text, cases.flag("conlyopt", "-fcommon")));
        }
        advice(format!("The link has two definitions of {}.", symbol_list(&symbols)), fixes)
    },
};

pub static MISSING_PIC: Cause = Cause {
    id: "missing-pic",
    role: Role::Plain,
    signs: &[
        specific(r"\.pic\.o\b.* against (undefined \w+ )?`(?P<it>_ZN\w+E)`( |;).*recompile with -fPIC")
            .means("An object is position-independent already, but refers to `{it}` as if it were defined nearby.")
            .cure(
                "Define that static member in a source file, or compile as C++17, in which `static constexpr` is \
                 inline.",
            ),
        specific(r"recompile (object files )?with -fPI[CE]"),
        general(
            r"relocation .* can ?not be used (when making a|with -shared)|read-only segment has dynamic relocations",
        ),
    ],
    advise: |cases| {
        let object = cases.find(regex!(r"([^ :(]+\.(?:a|lo|o))\b"));
        let rebuild = "Assembly must reach symbols through the GOT or make them hidden. A prebuilt archive must be \
                       built again with `-fPIC`, or replaced by its shared library.";
        let mut fixes = vec![Fix::advice(rebuild)];
        // Flags cannot help an object that is prebuilt, or that was already compiled as position-independent.
        if object.is_none_or(|object| !object.starts_with('/') && !object.contains(".pic.")) {
            let flags = cases.flag("copt", "-fPIC").into_iter().chain(["--force_pic".to_owned()]);
            fixes.insert(0, Fix::flags("Compile everything as position-independent code.", flags));
        }
        advice(format!("{} is not position-independent, as this link needs.", code_list(object, "An object")), fixes)
    },
};
