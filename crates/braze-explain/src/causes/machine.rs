//! What the machine lacks: programs, memory, disk and permissions.

use super::cases::both;
use super::{Cause, Place, Rank, Role, advice, sign, specific};
use crate::finding::Fix;
use crate::line::regex;

pub static DISK_FULL: Cause = Cause {
    id: "disk-full",
    role: Role::Machine,
    signs: &[sign(
        Rank::Decisive,
        r"No space left on device|Dis[ck] quota exceeded|not enough space on the disk|\bENOSPC\b|Disk full\?",
    )],
    advise: |cases| {
        let place = cases.find(regex!(r"(/[^ :'()]+)[:' ]+\(?(?:No space|Dis[ck] quota)"));
        let fixes = [
            Fix::advice("Free some space. `df -h` and `df -i` show which disk is full; `clean` removes old outputs."),
            Fix::advice("Build on a larger disk: put `--output_user_root=DIR` before the command's name."),
            Fix::flags("If `/tmp` is what filled up, set `TMPDIR` and pass it on.", both("action_env", "TMPDIR")),
        ];
        let place = place.map(|path| format!(" while writing `{path}`")).unwrap_or_default();
        advice(format!("The disk or its quota ran out{place}."), fixes)
    },
};

pub static OUT_OF_MEMORY: Cause = Cause {
    id: "out-of-memory",
    role: Role::Machine,
    signs: &[
        sign(
            Rank::Decisive,
            r"Killed(: 9)? (signal terminated program|\(program)|(unable to execute command|compiler error): Killed",
        ),
        sign(Rank::Decisive, r"(terminated (with|by)|died due to|killed by) signal 9\b|\d+ Killed(: 9)?( |$)"),
        sign(
            Rank::Decisive,
            r"memory exhausted|out of memory|Cannot allocate memory|OutOfMemoryError|out of heap space|std::bad_alloc",
        )
        // Source code and symbols have such words too.
        .unless(r"\d: error: .*(static.assert|bad_alloc|OutOfMemory|')|undefined (reference|symbol)|multiple def|duplicate symbol"),
        sign(
            Rank::Decisive,
            r"insufficient memory for the Java|ran out of memory|OOM.?kill|^MemoryError|paging file is too small",
        ),
        sign(Rank::General, r"failed:? \((Killed|Exit 137)\)|^Killed$|exit(ed with)? (code|status):? 137\b"),
        sign(Rank::General, r"Server terminated abruptly"),
    ],
    advise: |cases| {
        if cases.mentions("OutOfMemoryError") || cases.mentions("ran out of memory") {
            let fix =
                "Give it more: put `--host_jvm_args=-Xmx8g`, or what the machine can spare, before the command's name.";
            return advice("Java ran out of heap.", [Fix::advice(fix)]);
        }
        let summary = match cases.first().signal.rank {
            _ if cases.mentions("abruptly") => {
                "Bazel's server died without a word, most likely killed for lack of memory."
            }
            _ if regex!("Killed|signal 9|137").is_match(&cases.first().signal.evidence) => {
                "A process was killed, most likely by the kernel for lack of memory."
            }
            _ => "The build ran out of memory.",
        };
        let fixes = [
            Fix::flags("Run fewer actions at once. A large C++ compile takes 2 GB or more.", ["--jobs=2"]),
            Fix::advice("Add memory or swap, or raise the container's limit. `dmesg` shows what the kernel killed."),
        ];
        advice(summary, fixes)
    },
};

pub static SANDBOX_RESTRICTION: Cause = Cause {
    id: "sandbox-restriction",
    role: Role::Plain,
    signs: &[
        specific(r"Read-only file system"),
        specific(
            r#"(linux|namespace)-sandbox[\w-]*\.cc?:\d+: "?(re)?(mount|clone|unshare|pivot_root|chroot|mkdir|chdir|open|fopen|set\w+|umount|link|socket|ioctl|CreateTarget)\b.*": \w"#,
        ),
        specific(
            r"sandbox-exec: |sandbox_apply|I/O exception during sandboxed execution|Sandboxed execution failed.*mount|Could not (copy inputs into|move output artifacts from) sandbox",
        ),
        specific(r"(ccache|sccache): (\w+: )?.*(Permission denied|Operation not permitted|Failed to create)"),
        specific(r"\S*sandbox\S* was requested for .* but no strategy with that identifier"),
        sign(
            Rank::General,
            r"(mkdir|touch|cp|mv|ln|PermissionError|cannot create|unable to (create|open))\b.*(Operation not permitted|Errno 1\])",
        ),
    ],
    advise: |cases| {
        let local = Fix::flags("Build without the sandbox.", ["--spawn_strategy=local"]);
        let is_a_write = ["Read-only", "ccache"].iter().any(|word| cases.mentions(word));
        if !is_a_write && cases.first().signal.rank > Rank::General {
            let weaker = ["--spawn_strategy=processwrapper-sandbox"];
            let weaker = Fix::flags("Use the sandbox that needs no namespaces or mounts.", weaker);
            return advice("The sandbox cannot be set up on this machine.", [weaker, local]);
        }
        let path = cases
            .find(regex!(r"[ '‘](/[^ :'’]+)/[^/ :'’]*[:'’ ]+\(?(?:Read-only|Perm|Oper)|system: '(/[^']+)/[^/']*'"));
        let folder = path.unwrap_or("DIR");
        let mut fixes =
            vec![Fix::flags("Let actions write there.", [format!("--sandbox_writable_path={folder}")]), local];
        if cases.mentions("ccache") {
            let text =
                "Bypass ccache, as the build has a cache of its own. Pointing `CC` at the real compiler does too.";
            fixes.insert(0, Fix::flags(text, both("action_env", "CCACHE_DISABLE=1")));
        }
        let place = path.map(|folder| format!(", in `{folder}`")).unwrap_or_default();
        advice(format!("An action tried to write outside its sandbox{place}."), fixes)
    },
};

pub static TOOLCHAIN_NOT_FOUND: Cause = Cause {
    id: "toolchain-not-found",
    role: Role::Plain,
    signs: &[
        specific(r"No matching toolchains found( for types?:? NAME)?"),
        specific(r"(does not contain a toolchain|No toolchain found|No default_toolchain found) for (cpu `NAME|.*cpu)"),
        specific(
            r"Cannot find gcc( or CC)?\b|Unable to find a CC toolchain|Error while selecting cc_toolchain|Could not find a C\+\+ toolchain",
        ),
        specific(
            r"(couldn't find a valid Visual C\+\+|Visual C\+\+ build tools (not|could not be) found|Xcode version must be specified|vc_installation_error\S*\.bat failed)",
        ),
        specific(
            r"Auto-Configuration Error: (Cannot|Couldn't|Could not) find (Java|\S+ tools|Visual)|Cannot find Java binary",
        ),
        specific(r"(Cannot|Could not|Couldn\x27t|Unable to|Failed to) (find|locate|detect) (an? |the |any )?(working |suitable |usable |host )*(`(clang|gcc|g\+\+)`[ ,.]|(C|C\+\+|C/C\+\+) (compiler|toolchain)|compiler\b)").only_in(Place::StarlarkFailure),
        specific(r"ANDROID_(NDK_)?HOME environment variable must be set|Could not find (system )?javabase"),
    ],
    advise: |cases| {
        let needed = cases.subject().or_else(|| cases.find(regex!(r"^(@[^ ]*//[^ ]+)$")));
        let install = Fix::advice(
            "Install the compiler, or name it with `--repo_env=CC=COMPILER`. Then `clean --expunge`, so that it is \
             detected again.",
        );
        let register = Fix::flags(
            "Register a toolchain for this platform (`register_toolchains`, `--extra_toolchains`), or check `--platforms` \
             and `--cpu`. This shows why each one was rejected.",
            ["--toolchain_resolution_debug=.*"],
        );
        let is_compiler = needed.is_none_or(|needed| needed.contains("cpp") || !needed.contains("//"));
        let what = needed.map_or_else(|| "this build's language and platform".to_owned(), |it| format!("`{it}`"));
        advice(
            format!("There is no toolchain for {what}."),
            if is_compiler { vec![install, register] } else { vec![register] },
        )
    },
};

macro_rules! python {
    () => {
        r#"(?P<it>([^'"\s(]*[/\\])?python[\d.]*(\.exe)?)"#
    };
}

pub static PYTHON_NOT_FOUND: Cause = Cause {
    id: "python-not-found",
    role: Role::Plain,
    signs: &[
        specific(concat!(
            r#"(^|[\s'"(])"#,
            python!(),
            r"`(: (No such file|(command )?not found|bad interpreter)|, \.\.\.\)`: No such file| is not recognized as)"
        )),
        specific(concat!(
            r"(No such file or directory:|command not found:|Cannot run program|can't execute|which: no) `",
            python!(),
            r#"(['"\s]|$)"#
        )),
        specific(
            r"(Cannot|Can't|Could not|Couldn't|Unable to|Failed to) (find|locate) (an? |the |any )?`python[\d.]*`( (in|on|binary|interpreter|executable)\b|[.,:]|$)",
        ),
        specific(
            r"python[\d.]*`( (interpreter|binary|executable))?( \S+)? (was )?not found|No python interpreter|Neither `python\d?` nor `python\d?` were found",
        ),
        specific(
            r"PYTHON_BIN_PATH\S* (environment variable )?(is not|does not|not) (set|executable|exist|a valid|found)",
        ),
    ],
    advise: |cases| {
        let provide = "Make that name exist on the actions' `PATH`: install `python-is-python3` or link it to an \
                       interpreter. If it lives outside `/bin` and `/usr/bin`, pass your own `PATH`.";
        let reconfigure = "Run the project's `configure` again, or set `PYTHON_BIN_PATH`, so that it records an \
                           interpreter that exists.";
        let mut fixes = [Fix::flags(provide, both("action_env", "PATH")), Fix::advice(reconfigure)];
        if cases.subject().is_none_or(|name| name.contains('/')) {
            fixes.reverse();
        }
        advice(format!("The build cannot find {}.", cases.named("a Python interpreter")), fixes)
    },
};

pub static PYTHON_MODULE_MISSING: Cause = Cause {
    id: "python-module-missing",
    role: Role::Survivable,
    signs: &[
        specific(r"No module named `NAME"),
        specific(r"cannot import name \S+ from `(?P<it>distutils)"),
        specific(r"(No package metadata was found for|DistributionNotFound: The) `NAME"),
    ],
    advise: |cases| {
        let package = match cases.subject().and_then(|module| module.split('.').next()).unwrap_or("PACKAGE") {
            "distutils" | "pkg_resources" => "setuptools",
            "yaml" => "pyyaml",
            "google" => "protobuf",
            "absl" => "absl-py",
            "builtins" => "future",
            module => module,
        };
        let fixes = [
            Fix::advice(format!(
                "Install it for the interpreter that the build uses, which may not be your shell's (the package is \
                 probably `{package}`). If it is part of the project, add it to the target's `deps`."
            )),
            Fix::flags("If it is found through `PYTHONPATH`, pass that on.", both("action_env", "PYTHONPATH")),
        ];
        advice(format!("A Python step of the build cannot import {}.", cases.named("a module")), fixes)
    },
};

pub static TOOL_NOT_FOUND: Cause = Cause {
    id: "tool-not-found",
    role: Role::Survivable,
    signs: &[
        specific(r"NAME`: (command not found|bad interpreter|cannot execute: required file not found)"),
        specific(r"(sh|\.sh): ((line )?\d+: )?(exec: )?NAME: not found"),
        specific(r"(execvp|execv|execve|posix_spawnp?)\(`NAME`[,)].*No such file"),
        specific(
            r"(error trying to exec|cannot execute|Cannot run program|cannot exec|failed to execute) `NAME`.*(No such file|error=2)",
        ),
        specific(r"(\benv|\bmake(\[\d+\])?|xargs): `NAME`: No such file"),
        specific(
            r"(cannot find|unable to execute command: Executable|linker) `(?P<it>ld(\.\w+)?|lld|cc)`($| doesn't exist| not found)",
        ),
        specific(r"invalid linker name in argument `-fuse-ld=(?P<it>[\w/][^'\s]*)"),
        specific(
            r"`NAME` is not recognized as an internal or external|xcrun: error: (unable to find utility|invalid active developer)",
        ),
        specific(r"(command not found:|fork/exec) NAME(: no such file|$)"),
        sign(Rank::General, r"(sh|\.sh): (line \d+: )?(?P<it>\S*/bin/\S+|\./[\w-]+): No such file"),
        sign(
            Rank::General,
            r#"exec: "NAME": executable file not found|CreateProcessW?\(.*cannot find the (file|path)"#,
        ),
        specific(
            r"(execvp|execv|execve)\(`NAME`[,)].*(Permission denied|Exec format error)|cannot execute binary file",
        ),
        specific(r"failed to run command `NAME`: No such file"),
        sign(
            Rank::General,
            r"^(FileNotFound|OS)Error: \[Errno 2\] No such file or directory: \x27(?P<it>[a-z][\w+-]*)\x27(: \S+)?$",
        ),
        // Whatever needed the program then reports a failure of its own kind.
        sign(
            Rank::Decisive,
            r"(: |execvp\(|command `)(?P<it>patch|git)(`: (command not found|No such file)|, \.\.\.\)`: No such file)",
        ),
        sign(
            Rank::General,
            r"(Cannot|Could not|Couldn\x27t|Unable to) (find|locate) (the )?`NAME`( (program|binary|executable|command|tool))?( (in|on) (the |your )?\$?PATH|, either correct your path)",
        ),
    ],
    advise: |cases| {
        let tool = cases.subject().unwrap_or_default();
        let fixes = if regex!(r"^(?:ld(?:\.[a-z]+)?|lld|gold|mold)$").is_match(tool) {
            vec![
                Fix::advice("Install the linker that `-fuse-ld=` names in the link command: gold, lld or mold."),
                Fix::flags("Pass your `PATH`, if it is there.", both("action_env", "PATH")),
                Fix::advice(
                    "If it was removed after the toolchain was detected, `clean --expunge` detects that again.",
                ),
            ]
        } else if tool.starts_with("cc1") {
            vec![Fix::advice("Install the C++ half of this very GCC: the `g++` of the same version as `gcc`.")]
        } else if cases.mentions("Permission denied") {
            vec![Fix::advice("Make it executable (`chmod +x`), and check that its disk is not mounted `noexec`.")]
        } else if cases.mentions("format error") || cases.mentions("binary file") {
            vec![Fix::advice(
                "It is a program for another processor or system. Use one that was built for this machine.",
            )]
        } else if tool.contains('/') {
            vec![Fix::advice(
                "If the file exists, what is missing is the interpreter on its `#!` line (often `python`) or its ELF \
                 loader. If not, install it, or run the project's `configure` again to record its new place.",
            )]
        } else {
            let text = "Install it. If you have it, pass your `PATH`, which actions may not inherit.";
            vec![Fix::flags(text, both("action_env", "PATH"))]
        };
        advice(format!("The build cannot start {}.", cases.named("a program")), fixes)
    },
};
