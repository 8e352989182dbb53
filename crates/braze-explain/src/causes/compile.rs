//! Compiles that fail because of the compiler, its flags or its setup.

use super::{Advice, Case, Cases, Cause, Rank, Role, advice, distinct, list, sign, specific};
use crate::finding::Fix;
use crate::line::{capture, regex};

/// GCC mentions a `-Wno-` option that it does not know only once it has had something else to say.
const UNKNOWN_SILENCER: &str = r"option .-Wno-\S+ \[-Werror\]";

pub static WARNING_AS_ERROR: Cause = Cause {
    id: "warning-as-error",
    role: Role::Code,
    signs: &[
        specific(r"\[-Werror(=|, ?-W)(?P<it>[\w+#-]+)(=\d*)?(\]|$)"),
        specific(r"error.*\[-Werror\]").unless(UNKNOWN_SILENCER),
        sign(Rank::Wrapped, r"option `-Wno-\S+ \[-Werror\]|some warnings being treated as errors"),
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
    let warnings: Vec<String> = cases.subjects().iter().map(|name| format!("`-W{name}`")).collect();
    let warnings = if warnings.is_empty() { "a warning".to_owned() } else { list(&warnings) };
    let owner = cases.owner();
    let summary = format!("`-Werror` makes {warnings} fatal in {owner}.");
    if cases.mentions("C2220") {
        return advice(summary, [Fix::flags("Let warnings be warnings there.", cases.per_file_copt("/WX-"))]);
    }
    if cases.mentions("-Werror specified") {
        return advice(summary, [Fix::flags("Let javac's warnings be warnings.", cases.flag("javacopt", "-nowarn"))]);
    }
    let narrow = distinct(cases.0.iter().map(|case| case.scope().per_file_copt(&relaxed(case).join(","))));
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
        specific(r"undeclared inclusion\(s\)( in rule `NAME)?|absolute path inclusion\(s\) found"),
        sign(
            Rank::Summary,
            r"missing dependency declarations for the following|includes the following non-builtin files",
        ),
    ],
    advise: |cases| {
        let headers = cases.lines().filter_map(|line| capture(regex!(r"^'([^']+)'$"), line));
        let headers: Vec<String> = headers.map(|header| format!("`{header}`")).collect();
        let is_absolute = headers.first().is_some_and(|header| regex!(r"^`(?:/|[A-Za-z]:)").is_match(header));
        let declare = Fix::advice("Add each header to the target's `hdrs` or `srcs`, or its library to `deps`.");
        let redetect = Fix::advice(
            "The toolchain's list of built-in include directories does not fit this compiler. Detect it again: run the \
             project's `configure` if it has one, then `clean --expunge`. Point `CC` at the real compiler, not at a \
             link or a wrapper.",
        );
        let extend = Fix::advice("With a toolchain of your own, add the folder to `cxx_builtin_include_directories`.");
        let (what, fixes) = match (headers.is_empty(), is_absolute) {
            (true, _) => ("headers".to_owned(), vec![declare, redetect]),
            (false, true) => (list(&headers), vec![redetect, extend]),
            (false, false) => (list(&headers), vec![declare]),
        };
        advice(format!("{} includes {what}, which nothing declares.", cases.named("A target")), fixes)
    },
};

pub static ASSEMBLER_TOO_OLD: Cause = Cause {
    id: "assembler-too-old",
    role: Role::Plain,
    signs: &[
        specific(r"Error: (no such instruction:|unsupported instruction|unknown mnemonic|bad instruction) `NAME"),
        specific(r"Error: (selected processor does not support( \w+ mode)?|unrecognized opcode:?) `NAME"),
        specific(r"Error: (unknown (architectural extension|architecture|cpu|pseudo-op:)|bad register name) `NAME"),
        specific(
            r"Error: (operand (type|size) mismatch|(suffix or )?operands invalid|number of operands mismatch) for `NAME",
        ),
        specific(
            r"Error: (invalid (instruction suffix|operands?|register operand)|unsupported (syntax|masking|broadcast)) for `NAME",
        ),
        specific(
            r"(?-i:Error): (invalid operands|junk |unknown \.loc sub-directive|file number less than one|invalid character .* in mnemonic)",
        ),
        specific(r"error: (invalid|unrecognized) instruction mnemonic( `NAME)?"),
        specific(r"(^|[/ -])as: unrecognized option `NAME"),
        sign(Rank::Hint, r"Assembler messages:"),
        sign(Rank::Summary, r"(\.s|\{standard input\}):\d+: (?-i:Error): "),
    ],
    advise: |cases| {
        let upgrade = "Install newer binutils, and check that the compiler finds them: `gcc -print-prog-name=as` names \
                       the assembler, and `-B DIR` changes it.";
        let switches = [
            ("avxvnniint8", "avxvnniint8"),
            ("avxvnni", "avxvnni"),
            ("avx512fp16", "avx512fp16"),
            ("amx", "avx512amx"),
            ("i8mm", "arm_i8mm"),
            ("bf16", "arm_bf16"),
            ("dot", "arm_dotprod"),
        ];
        let action = cases.actions().find(|action| action.repository.as_ref().is_some_and(|it| it.contains("XNNPACK")));
        let switch = action.and_then(|action| switches.iter().find(|(kernel, _)| action.description.contains(kernel)));
        let disable = match switch {
            Some((_, name)) => Fix::flags("Leave those kernels out.", [format!("--define=xnn_enable_{name}=false")]),
            None => Fix::advice("Turn off the kernels that use these instructions, or lower `-march`."),
        };
        let summary = format!("The assembler does not know {}.", cases.named("what the compiler gave it"));
        advice(summary, [Fix::advice(upgrade), disable])
    },
};

pub static UNSUPPORTED_FLAG: Cause = Cause {
    id: "unsupported-compiler-flag",
    role: Role::Plain,
    signs: &[
        specific(r"unrecognized command[- ]line option `NAME").unless(UNKNOWN_SILENCER),
        specific(
            r"error: (unknown argument:?|unsupported option|invalid argument|the clang compiler does not support) `(?P<it>-[^'\s;]+)",
        ),
        specific(
            r"error: (bad value|unknown value|invalid (feature modifier|arch name)) .*?(?P<it>-m[a-z-]+(=[^'\s]+)?)",
        ),
        specific(
            r"error: (invalid (integral )?value|unsupported argument|unrecognized argument)\b.* `(?P<it>-[^'\s]+)",
        ),
        specific(r"invalid linker name in argument `(?P<it>-fuse-ld=\W[^'\s]*)"),
        specific(r"error: (unknown target (CPU|triple|ABI)|unrecognized debug output level) `NAME"),
        specific(
            r"error: `(?P<it>-W[^'\s:]+)`: no option|error: `-[fm]\S+ is (not supported|unsupported|no longer supported|not valid)",
        ),
        specific(r"(nvcc|ptxas) fatal *: (Unknown option|Value \S+ is not defined for option) `NAME"),
        specific(
            r"(\bld(\.\w+)?|lld|gold|mold|gcc|g\+\+|cc1\w*): (\w+: )?(unrecognized option|unknown (command line )?options?):? `(?P<it>-[^'\s]+)",
        ),
        specific(r"(\bld(\.\w+)?|gold): (?P<it>-\S+): unknown option|Command line error D80\d\d"),
    ],
    advise: |cases| {
        let tool = cases.actions().find_map(|action| action.tool.as_ref());
        let tool = tool.map_or_else(|| "The compiler".to_owned(), |tool| format!("`{tool}`"));
        let choose = "Use the compiler that the flags were written for, often a newer one or Clang instead of GCC: set \
                      `CC`, or pass `--repo_env=CC=COMPILER`. After changing compilers, `clean --expunge` makes Bazel \
                      detect the toolchain again.";
        let remove = "Remove the flag, or turn off the feature or `--config` that adds it. `--announce_rc` shows the \
                      flags that come from `.bazelrc` files.";
        advice(
            format!("{tool} does not accept {}.", cases.named("one of its flags")),
            [choose, remove].map(Fix::advice),
        )
    },
};

pub static COMPILER_CRASH: Cause = Cause {
    id: "compiler-crash",
    role: Role::Plain,
    signs: &[
        specific(r"internal compiler error|fatal error C1001|error in backend:|LLVM ERROR:"),
        specific(r"unable to execute command: (Segmentation|Abort|Bus error|Illegal|Trace|Floating)"),
        specific(r"(Segmentation fault|Aborted|Bus error|Illegal instruction) signal terminated program"),
        specific(r"nvcc error *: `\S+ died (due to signal|with status)|ld terminated with signal (11|6|7|4)\b"),
        specific(r"(frontend|assembler|linker) command failed (due to signal|with exit code (70|13[2-69]))"),
        sign(Rank::Summary, r"PLEASE submit a (full )?bug report.*(crash|preprocessed)"),
        sign(Rank::Wrapped, r"confused by earlier errors, bailing out"),
        sign(Rank::Wrapped, r"(Compiling|compilation of rule) .* failed:? \((Segmentation fault|Aborted|Bus error)\)"),
        specific(
            r"(gold|\bld(\.\w+)?): (BFD .*)?(internal error|assertion fail)|\(\d+\): internal error|(ptxas|nvcc) fatal *: (Internal error)",
        ),
    ],
    advise: |cases| {
        let fixes = [
            Fix::advice(
                "Build again. A crash that moves from file to file is the machine's: memory, heat or a full disk.",
            ),
            Fix::flags("Optimise less where it crashes.", cases.per_file_copt("-O1")),
            Fix::advice("Use another version of the compiler."),
        ];
        advice("The compiler or the linker itself crashed.", fixes)
    },
};
