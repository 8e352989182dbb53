//! What the machine lacks: memory, disk, permissions and instructions.

use super::cases::both;
use super::{Cause, Rank, Role, advice, decisive, general, sign, specific};
use crate::finding::Fix;
use crate::line::regex;

pub static DISK_FULL: Cause = Cause {
    id: "disk-full",
    role: Role::Machine,
    signs: &[decisive(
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
        decisive(r"unable to create (new )?native thread|v?fork: (retry: )?Resource temporarily unavailable")
            .means("The machine allows no more threads or processes.")
            .cure("Run fewer actions at once, or raise `ulimit -u` or the container's limit on processes.")
            .flags(&["--jobs=4"]),
        decisive(
            r"Killed(: 9)? (signal terminated program|\(program)|(unable to execute command|compiler error): Killed",
        ),
        decisive(r"(terminated (with|by)|died due to|killed by) signal 9\b|\d+ Killed(: 9)?( |$)"),
        decisive(
            r"memory exhausted|out of memory|Cannot allocate memory|OutOfMemoryError|out of heap space|std::bad_alloc",
        )
        // Source code and symbols have such words too.
        .unless(concat!(
            r"\d: error: .*(static.assert|bad_alloc|OutOfMemory|')|undefined (reference|symbol)|multiple def",
            r"|duplicate symbol"
        )),
        decisive(r"insufficient memory for the Java|ran out of memory|OOM.?kill|^MemoryError|paging file is too small"),
        general(r"failed:? \((Killed|Exit 137)\)|^Killed$|exit(ed with)? (code|status):? 137\b"),
        general(r"Server terminated abruptly"),
        general(r"(fatal error|cc1\w*|clang\S*|gcc|g\+\+): Killed$|Not enough (storage|memory)|C1060|LNK1102"),
    ],
    advise: |cases| {
        if cases.mentions("OutOfMemoryError") || cases.mentions("ran out of memory") {
            let fix =
                "Give it more: put `--host_jvm_args=-Xmx8g`, or what the machine can spare, before the command's name.";
            return advice("Java ran out of heap.", [Fix::advice(fix)]);
        }
        let summary = if cases.mentions("abruptly") {
            "Bazel's server died without a word, most likely killed for lack of memory."
        } else if regex!("Killed|signal 9|137").is_match(&cases.first().signal.evidence) {
            "A process was killed, most likely by the kernel for lack of memory."
        } else {
            "The build ran out of memory."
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
        specific(r"I/O exception during sandboxed execution.*\(\?\?\?").cure(
            "Bazel cannot read the system's messages in this language. Set `LC_ALL=C.UTF-8` and restart its server.",
        ),
        specific(r"Read-only file system"),
        specific(concat!(
            r#"(linux|namespace)-sandbox[\w-]*\.cc?:\d+: "?(re)?"#,
            r#"(mount|clone|unshare|pivot_root|chroot|mkdir|chdir|open|fopen|set\w+|umount|link|socket|ioctl"#,
            r#"|CreateTarget)\b.*": \w"#
        )),
        specific(concat!(
            r"sandbox-exec: |sandbox_apply|I/O exception during sandboxed execution",
            r"|Sandboxed execution failed.*mount|Could not (copy inputs into|move output artifacts from) sandbox"
        )),
        specific(r"(ccache|sccache): (\w+: )?.*(Permission denied|Operation not permitted|Failed to create)"),
        specific(r"\S*sandbox\S* was requested for .* but no strategy with that identifier"),
        general(concat!(
            r"(mkdir|touch|cp|mv|ln|PermissionError|cannot create|unable to (create|open))\b.*",
            r"(Operation not permitted|Errno 1\])"
        )),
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

pub static ARGUMENT_LIST_TOO_LONG: Cause = Cause {
    id: "argument-list-too-long",
    role: Role::Plain,
    signs: &[
        specific(r"(cc1\w*|collect2|lto-wrapper|/as)\b.*Argument list too long").cure(
            "GCC passes all its flags on in one variable, which Linux limits to 128 KiB, so a parameter file does not \
             help. Use fewer include folders or defines (`implementation_deps`, `local_defines`), or Clang.",
        ),
        specific(r"Argument list too long|command line is too long|command is longer than CreateProcessW"),
    ],
    advise: |cases| {
        let mut fixes = vec![Fix::advice(
            "Have the rule pass its arguments in a file (`Args.use_param_file`), or give it fewer inputs. A shorter \
             output base and a smaller environment help a little.",
        )];
        if cases.actions().any(|action| action.description.starts_with("Compiling")) && !cases.mentions("cc1") {
            fixes.insert(0, Fix::flags("Pass the compiler's flags in a file.", ["--features=compiler_param_file"]));
        }
        advice("A command line is longer than the system allows.", fixes)
    },
};

pub static WRONG_ARCHITECTURE: Cause = Cause {
    id: "wrong-architecture",
    role: Role::Plain,
    signs: &[
        specific(r"(?P<it>\S+) is incompatible with (elf|aarch64|arm|\S+\.o\b)"),
        specific(concat!(
            r"NAME: (error adding symbols: file in wrong format|Relocations in generic ELF",
            r"|incompatible (target|file type))"
        )),
        specific(r"architecture of input file `NAME` is incompatible|unsupported ELF machine number|LNK1112"),
        // Apple's linker only warns, and then misses every symbol of the file.
        decisive(r"ignoring file `NAME.*(building for \S+ but attempting to link|found architecture|built for)")
            .in_remarks(),
        specific(r"NAME: wrong ELF class|incompatible architecture \(have|but wrong architecture"),
        specific(r"exec format error|cannot execute binary file|Bad CPU type in executable|qemu-\w+: Could not open")
            .means("A program that the build runs is made for another processor or system.")
            .cure(
                "Use a build of it for this machine. When cross-compiling, a program that runs during the build \
                 belongs in `tools`, with `cfg = \"exec\"`.",
            ),
    ],
    advise: |cases| {
        let fix = "If it is prebuilt, replace it with one for the target's processor, or choose it with `select()`. \
                   If the build made it, check that `--platforms` or `--cpu` and the toolchain agree.";
        advice(format!("{} is built for another processor.", cases.named("An input")), [Fix::advice(fix)])
    },
};

pub static ILLEGAL_INSTRUCTION: Cause = Cause {
    id: "illegal-instruction",
    role: Role::Loader,
    signs: &[
        specific(r"(\d |^)Illegal instruction( *\(core dumped\)|: 4| {2}|$)|\bSIGILL\b"),
        specific(r"compiled to use \S+ instructions, but these aren't available"),
        general(r"failed:? \((Illegal instruction|Exit 132)\)"),
    ],
    advise: |_| {
        let fix = "Use a program that is built for this processor. If the build made it, keep `-march` and `-m` flags \
                   that this machine lacks out of `--host_copt`, and out of `--copt` for what runs here. A shared \
                   cache may hold one that another machine built with `-march=native`.";
        advice("A program uses an instruction that this processor does not have.", [Fix::advice(fix)])
    },
};

pub static PERMISSION_DENIED: Cause = Cause {
    id: "permission-denied",
    role: Role::Survivable,
    signs: &[
        general(r"A required privilege is not held|createSymbolicLinkW failed")
            .cure("Turn on Windows' developer mode, which allows symbolic links."),
        sign(
            Rank::Weak,
            r"\((Permission denied|Operation not permitted|Access is denied)\)|(Errno 13\]|:) Permission denied",
        ),
    ],
    advise: |_| {
        let fix = "Check who owns that file: a build with `sudo` or in a container leaves files that you cannot \
                   change. If it is in the output base, put `--output_user_root=DIR`, a new folder on a local disk, \
                   before the command's name.";
        advice("The build may not read or write a file.", [Fix::advice(fix)])
    },
};

pub static RESOURCE_LIMIT: Cause = Cause {
    id: "resource-limit",
    role: Role::Machine,
    signs: &[
        decisive(r"Too many open files").cure("Raise `ulimit -n` and restart the build's server, or lower `--jobs`."),
        specific(r"File name too long|filename or extension is too long|Cannot open compiler generated file").cure(
            "Use a short output base on a file system that allows long names, unlike eCryptfs: put \
             `--output_user_root=DIR` before the command's name.",
        ),
    ],
    advise: |_| advice("The build has reached a limit of the system.", []),
};
