//! Compiles that fail because of the compiler, its flags or its setup.

use super::{Advice, Case, Cases, Cause, Rank, Role, advice, code_list, decisive, distinct, gpu, sign, specific};
use crate::finding::Fix;
use crate::line::{capture, regex};
use crate::setup::Trait;

/// GCC mentions a `-Wno-` option that it does not know only once it has had something else to say.
const UNKNOWN_SILENCER: &str = r"option .-Wno-\S+ \[-Werror\]";

pub static WARNING_AS_ERROR: Cause = Cause {
    id: "warning-as-error",
    role: Role::Code,
    signs: &[
        specific(r"\[-Werror(=|, ?-W)(?P<it>[\w+#-]+)(=\d*)?(\]|$)"),
        specific(r"error.*\[-Werror\]").unless(UNKNOWN_SILENCER),
        sign(Rank::Weak, r"option `-Wno-\S+ \[-Werror\]|some warnings being treated as errors"),
        specific(r"error C2220|error: warnings found and -Werror specified"),
        sign(Rank::Summary, r"warnings being treated as errors").unless("some warnings"),
    ],
    advise: advise_on_warnings,
};

fn advise_on_warnings(cases: &Cases) -> Advice {
    let relaxed = |case: &Case| {
        let options: Vec<String> = case.signal.subjects.iter().map(|name| format!("-Wno-error={name}")).collect();
        if options.is_empty() { vec!["-Wno-error".to_owned()] } else { options }
    };
    let warnings = code_list(cases.subjects().iter().map(|name| format!("-W{name}")), "a warning");
    let owner = cases.owner();
    let summary = format!("`-Werror` makes {warnings} fatal in {owner}.");
    if cases.mentions("C2220") {
        return advice(summary, [Fix::flags("Let warnings be warnings there.", cases.per_file_copt("/WX-"))]);
    }
    if cases.mentions("-Werror specified") {
        return advice(summary, [Fix::flags("Let javac's warnings be warnings.", cases.flag("javacopt", "-nowarn"))]);
    }
    let narrow = distinct(cases.all.iter().map(|case| case.scope().per_file_copt(&relaxed(case).join(","))));
    let mut fixes = vec![Fix::flags("Let it stay a warning there. Nothing else is rebuilt.", narrow)];
    if cases.first().repository.is_some() {
        let text = "With braze, let warnings stay warnings in all external repositories.";
        fixes.push(Fix::flags(text, ["--external_warnings=allow"]));
        fixes.push(Fix::advice(format!("Update {owner} to a version that knows this compiler.")));
    } else {
        fixes.push(Fix::advice("Change the code so that the compiler has no reason to warn."));
    }
    advice(summary, fixes)
}

pub static UNDECLARED_INCLUSION: Cause = Cause {
    id: "undeclared-inclusion",
    role: Role::Plain,
    signs: &[
        specific(r"module `NAME` does not depend on a module exporting|use of private header from outside its module"),
        specific(r"undeclared inclusion\(s\)( in rule `NAME)?|absolute path inclusion\(s\) found"),
        sign(
            Rank::Summary,
            r"missing dependency declarations for the following|includes the following non-builtin files",
        ),
        specific(r"The include path `NAME` references a path outside of the execution root")
            .means("`{it}` is outside the workspace, and the toolchain does not declare it.")
            .cure(
                "Wrap the folder in a `new_local_repository` with a `cc_library`, or add it to \
                 `cxx_builtin_include_directories`.",
            ),
        specific(r"missing strict dependencies|\[strict\] Using type \S+ from an indirect dependency")
            .means("A source imports a library that is not among its target's direct dependencies.")
            .cure("Add each library that the message names to the target's `deps`."),
    ],
    advise: |cases| {
        if let Some(header) = cases.find(regex!(r"(?:module exporting|outside its module:) '([^']+)")) {
            return advise_on_layering(cases, header);
        }
        let headers: Vec<&str> = cases.lines().filter_map(|line| capture(regex!(r"^'([^']+)'$"), line)).collect();
        let is_absolute = headers.first().is_some_and(|header| regex!(r"^(?:/|[A-Za-z]:)").is_match(header));
        let declare = Fix::advice("Add each header to the target's `hdrs` or `srcs`, or its library to `deps`.");
        let redetect = Fix::advice(
            "The toolchain's list of built-in include directories does not fit this compiler. Detect it again: run the \
             project's `configure` if it has one, then `clean --expunge`. Point `CC` at the real compiler, not at a \
             link or a wrapper.",
        );
        let extend = Fix::advice("With a toolchain of your own, add the folder to `cxx_builtin_include_directories`.");
        let fixes = match (headers.is_empty(), is_absolute) {
            (true, _) => vec![declare, redetect],
            (false, true) => vec![redetect, extend],
            (false, false) => vec![declare],
        };
        let what = code_list(headers, "headers");
        advice(format!("{} includes {what}, which nothing declares.", cases.named("A target")), fixes)
    },
};

fn advise_on_layering(cases: &Cases, header: &str) -> Advice {
    let user = cases.named("A target");
    let declare: &str = if cases.mentions("private header") {
        &format!("Move `{header}` from its library's `srcs` to `hdrs`, or include a public header instead.")
    } else if !header.contains('.') {
        "The toolchain's module map lacks this standard header. If the C++ library was installed or changed after the \
         first build, `clean --expunge` detects it again."
    } else {
        &format!("Add the library that has `{header}` in its `hdrs` to the `deps` of {user}.")
    };
    let fixes = [Fix::advice(declare), Fix::flags("Turn the check off.", cases.flag("features", "-layering_check"))];
    advice(format!("A layering violation: {user} includes `{header}`, which no direct dependency exports."), fixes)
}

pub static ASSEMBLER_TOO_OLD: Cause = Cause {
    id: "assembler-too-old",
    role: Role::Plain,
    signs: &[
        specific(r"Error: (no such instruction:|unsupported instruction|unknown mnemonic|bad instruction) `NAME"),
        specific(r"Error: (selected processor does not support( \w+ mode)?|unrecognized opcode:?) `NAME"),
        specific(r"Error: (unknown (architectural extension|architecture|cpu|pseudo-op:)|bad register name) `NAME"),
        // Vector instructions gain new forms. In any other, wrong operands are the source's fault.
        specific(r"Error: [a-z ]*(mismatch|invalid|unsupported)[a-z ]* for `(?P<it>v\w+)"),
        specific(r"(?-i:Error): (unknown \.loc sub-directive|file number less than one)"),
        specific(r"error: (invalid|unrecognized) instruction mnemonic( `NAME)?")
            .cure("Use a newer Clang, whose assembler is built in, or turn off the code that uses the instruction."),
        specific(r"(^|[/ -])as: unrecognized option `NAME"),
        specific(r"is compressed with ELFCOMPRESS_ZSTD, but")
            .means("The linker cannot read debug information that is compressed with zstd.")
            .cure("Use a linker that is built with zstd, such as the one that came with the compiler."),
        // What the compiler wrote itself.
        sign(Rank::Summary, r"(/cc\w+\.s|\{standard input\}):\d+: (?-i:Error): "),
        decisive(concat!(
            r"unrecognized relocation \(0x|unsupported reloc 4[23]|unknown type \[0x13\] section",
            r"|unable to initialize decompress status"
        ))
        .means("The linker is older than the assembler or the libraries that it reads.")
        .cure("Install newer binutils, and put their folder first in `PATH` or pass it with `--linkopt=-BDIR`."),
    ],
    advise: |cases| {
        let upgrade = "Install newer binutils, and check that the compiler finds them: `gcc -print-prog-name=as` names \
                       the assembler, and `-B DIR` changes it.";
        let lower = "Turn off the kernels that use these instructions, or lower `-march`.";
        let fixes = without_xnnpack_kernels(cases).into_iter().chain([upgrade, lower].map(Fix::advice));
        advice(format!("The assembler does not know {}.", cases.named("what the compiler gave it")), fixes)
    },
};

/// XNNPACK compiles kernels for every processor that it knows, and has a switch for each of the newer ones.
fn without_xnnpack_kernels(cases: &Cases) -> Option<Fix> {
    const SWITCHES: [(&str, &str); 9] = [
        ("avxvnniint8", "avxvnniint8"),
        ("avxvnni", "avxvnni"),
        ("avx512fp16", "avx512fp16"),
        ("avx512bf16", "avx512bf16"),
        ("amx", "avx512amx"),
        ("i8mm", "arm_i8mm"),
        ("sme", "arm_sme"),
        ("bf16", "arm_bf16"),
        ("dot", "arm_dotprod"),
    ];
    let mut flags = Vec::new();
    for case in &cases.all {
        let source = case.action.as_ref().map_or("", |action| &action.description);
        let text = format!("{source} {} {}", case.signal.evidence, case.repository.as_deref().unwrap_or_default());
        // Nothing else passes this flag.
        if text.contains("XNNPACK") || text.contains("-mavxvnniint8") {
            let switch = SWITCHES.iter().find(|(kernel, _)| text.contains(kernel));
            flags.extend(switch.map(|(_, name)| format!("--define=xnn_enable_{name}=false")));
        }
    }
    if flags.is_empty() { None } else { Some(Fix::flags("Leave those kernels of XNNPACK out.", distinct(flags))) }
}

pub static UNSUPPORTED_FLAG: Cause = Cause {
    id: "unsupported-compiler-flag",
    role: Role::Plain,
    signs: &[
        specific(r"(unrecognized|unknown) option:? `(?P<it>--start-lib)")
            .cure("This linker is not the gold or lld that was detected. Give it archives instead.")
            .flags(&["--{host}features=-supports_start_end_lib"]),
        specific(r"(unknown argument:|unrecognized command[- ]line option) `(?P<it>-nvcc_options)").cure(
            "That flag is for the project's wrapper around nvcc, which this build does not use. Run the project's \
             `configure` again, and do not mix the `--config` for nvcc with the one for Clang.",
        ),
        specific(r"unrecognized command[- ]line option `NAME").unless(UNKNOWN_SILENCER),
        specific(concat!(
            r"error: (unknown argument:?|unsupported option|invalid argument|the clang compiler does not support) `",
            r"(?P<it>-[^'\s;]+)"
        )),
        specific(
            r"error: (bad value|unknown value|invalid (feature modifier|arch name)) .*?(?P<it>-m[a-z-]+(=[^'\s]+)?)",
        ),
        specific(
            r"error: (invalid (integral )?value|unsupported argument|unrecognized argument)\b.* `(?P<it>-[^'\s]+)",
        ),
        specific(r"invalid linker name in argument `(?P<it>-fuse-ld=\W[^'\s]*)"),
        specific(r"error: (unknown target (CPU|triple|ABI)|unrecognized debug output level) `NAME"),
        specific(concat!(
            r"error: `(?P<it>-W[^'\s:]+)`: no option",
            r"|error: `-[fm]\S+ is (not supported|unsupported|no longer supported|not valid)"
        )),
        specific(r"(nvcc|ptxas) fatal *: (Unknown option|Value \S+ is not defined for option) `NAME"),
        specific(concat!(
            r"(\bld(\.\w+)?|lld|gold|mold|gcc|g\+\+|cc1\w*): (\w+: )?",
            r"(unrecognized option|unknown (command line )?options?):? `(?P<it>-[^'\s]+)"
        )),
        specific(r"(\bld(\.\w+)?|gold): (?P<it>-\S+): unknown option|Command line error D80\d\d"),
    ],
    advise: |cases| {
        let tool = code_list(cases.actions().find_map(|action| action.tool.as_ref()), "The compiler");
        let flag = cases.subject().unwrap_or_default();
        let clang_only = regex!(
            r"^-(?:Qunused|-cuda|-no-cuda|-target|fcolor-diag|fobjc|stdlib=|Xclang|fmodule|fno-cuda|Wthread-safety",
            r"|Wself-assign|W.*(?:gnu-|unused-command-line|c23-ext))",
        );
        let compiler = if clang_only.is_match(flag) {
            "The flags are Clang's. Use it: pass `--repo_env=CC=clang`, or choose it in the project's `configure`."
        } else if flag == "-fno-canonical-system-headers" {
            "The toolchain was detected for GCC, and now runs Clang. Point `CC` at the compiler that you mean."
        } else {
            "Use the compiler that the flags were written for, often a newer one or Clang instead of GCC: set `CC`, or \
             pass `--repo_env=CC=COMPILER`."
        };
        let choose = Fix::advice(format!("{compiler} After a change, `clean --expunge` detects the toolchain again."));
        let remove = Fix::advice(
            "Remove the flag, or turn off the feature or `--config` that adds it. `--announce_rc` shows the flags that \
             come from `.bazelrc` files.",
        );
        let mut fixes = Vec::from_iter(without_xnnpack_kernels(cases));
        if cases.setup.has(Trait::HermeticClang) {
            fixes.extend([remove, gpu::use_local_compiler("The build has a Clang of its own, and ignores `CC`.")]);
        } else {
            fixes.extend([choose, remove]);
        }
        advice(format!("{tool} does not accept {}.", cases.named("one of its flags")), fixes)
    },
};

pub static COMPILER_CRASH: Cause = Cause {
    id: "compiler-crash",
    role: Role::Plain,
    signs: &[
        specific(r"lto1: (internal compiler|fatal) error")
            .cure("Turn off link-time optimisation, or use another GCC, the same for all objects.")
            .flags(&["--{host}copt=-fno-lto", "--{host}linkopt=-fno-lto"]),
        specific(r"gold: (fatal )?(error: )?internal error")
            .cure("Use another linker.")
            .flags(&["--{host}linkopt=-fuse-ld=lld"]),
        specific(r"internal compiler error|fatal error C1001|error in backend:|LLVM ERROR:"),
        specific(r"unable to execute command: (Segmentation|Abort|Bus error|Illegal|Trace|Floating)"),
        specific(r"(Segmentation fault|Aborted|Bus error|Illegal instruction) signal terminated program"),
        specific(r"nvcc error *: `\S+ died (due to signal|with status)|ld terminated with signal (11|6|7|4)\b"),
        specific(r"(frontend|assembler|linker) command failed (due to signal|with exit code (70|13[2-69]))"),
        sign(Rank::Summary, r"PLEASE submit a (full )?bug report.*(crash|preprocessed)"),
        sign(Rank::Weak, r"confused by earlier errors, bailing out"),
        sign(Rank::Weak, r"(Compiling|compilation of rule) .* failed:? \((Segmentation fault|Aborted|Bus error)\)"),
        specific(concat!(
            r"(gold|\bld(\.\w+)?): (BFD .*)?(internal error|assertion fail)|\(\d+\): internal error",
            r"|(ptxas|nvcc) fatal *: (Internal error)"
        )),
    ],
    advise: |cases| {
        let fixes = [
            Fix::advice(
                "Use another version of the compiler. But build again first: a crash that moves from file to file is \
                 the machine's, from memory, heat or a full disk.",
            ),
            Fix::flags("Optimise less where it crashes.", cases.per_file_copt("-O1")),
        ];
        advice("The compiler or the linker itself crashed.", fixes)
    },
};
