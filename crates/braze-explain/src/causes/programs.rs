//! Compilers and other programs that a build cannot find or start.

use super::cases::both;
use super::{Cause, Place, Rank, Role, advice, code_list, decisive, general, sign, specific};
use crate::finding::Fix;
use crate::line::regex;
use crate::setup::Trait;

pub static TOOLCHAIN_NOT_FOUND: Cause = Cause {
    id: "toolchain-not-found",
    role: Role::Plain,
    signs: &[
        specific(r"Xcode version must be specified").cure(
            "Install Xcode and select it with `xcode-select -s`, then `clean --expunge`, so that it is detected.",
        ),
        specific(concat!(
            r"couldn't find a valid Visual C\+\+|Visual C\+\+ build tools (not|could not be) found",
            r"|vc_installation_error\S*\.bat failed"
        ))
        .cure("Install Visual Studio's C++ build tools, and set `BAZEL_VC` to their `VC` folder."),
        specific(concat!(
            r"Cannot find Java binary|Could not find (system )?javabase",
            r"|Auto-Configuration Error: \S+ (not )?find Java|no such (target|package) `@+local_jdk"
        ))
        .means("The build needs a JDK, and finds none.")
        .cure("Install one and set `JAVA_HOME`, or have the build download it.")
        .flags(&["--java_runtime_version=remotejdk_21"]),
        specific(concat!(
            r"(?P<it>ANDROID_(NDK_)?HOME) environment variable must be set|No Android SDK apis found",
            r"|(no_)?android_sdk_repository_error|androidsdk//:error_message"
        ))
        .means("The build needs the Android SDK or NDK.")
        .cure("Install it, with a platform and build tools, and set `ANDROID_HOME` and `ANDROID_NDK_HOME`."),
        specific(r"No matching toolchains found( for types?:? NAME)?"),
        specific(r"(does not contain a toolchain|No toolchain found|No default_toolchain found) for (cpu `NAME|.*cpu)"),
        specific(concat!(
            r"Cannot find gcc( or CC)?\b|Unable to find a CC toolchain|Error while selecting cc_toolchain",
            r"|Could not find a C\+\+ toolchain"
        )),
        specific(concat!(
            r"Auto-Configuration Error: (Cannot|Couldn't|Could not) find (\S+ tools|Visual)",
            r"|Could not find system compiler"
        )),
        specific(r"(there is no|cannot run the) C\+\+ compiler"),
        specific(concat!(
            r"(Cannot|Could not|Couldn\x27t|Unable to|Failed to) (find|locate|detect) (an? |the |any )?",
            r"(working |suitable |usable |host )*(`(clang|gcc|g\+\+)`[ ,.]|(C|C\+\+|C/C\+\+) (compiler|toolchain)",
            r"|compiler\b)"
        ))
        .only_in(Place::Fail),
        sign(Rank::Weak, r"^File .*, in (find_cc|_find_generic)$"),
        specific(concat!(
            r"UnsupportedClassVersionError|class file has wrong version|invalid (source|target) release",
            r"|release version \d+ not supported"
        ))
        .means("The build's JDK is older than its code needs.")
        .cure("Have the build download a newer one.")
        .flags(&["--java_runtime_version=remotejdk_21", "--tool_java_runtime_version=remotejdk_21"]),
        general(r"C(\+\+)? compiler cannot create executables|is not able to compile a simple test program")
            .means("The compiler does not work in a nested configure or CMake build.")
            .cure(
                "That build's `config.log` or `CMakeError.log` says why, often a flag or a linker that is missing. \
                 `--sandbox_debug` keeps it.",
            ),
        general(r"(Not a regular file|no such (target|package)).*local_config_(cc|xcode|apple_cc)\b").cure(
            "The compiler was not detected properly. Check that it is installed and works, then `clean \
             --expunge`.",
        ),
        general(r"(?P<it>\b(clang|gcc)(\+\+)?[-\d.]*)(`:)? \(?(No such file|not found|is not (found|installed))")
            .only_in(Place::Loading)
            .unless("command not found|sh: ")
            .cure("Install the compiler, and give its full path in `--repo_env=CC=COMPILER`."),
        specific(
            r"SDK \S+ cannot be located|xcode-locator.*(fail|exit)|requires Xcode, but active developer directory",
        )
        .cure(
            "Select an installed Xcode with `xcode-select -s`, then `clean --expunge`, so that it is detected \
             again.",
        ),
        specific(concat!(
            r"(Android NDK|Android SDK api level|Android build tools) .*",
            r"(could not be|not installed|not supported|or newer)|Unable to read the Android NDK"
        ))
        .means("The Android SDK or NDK is missing a part, or is of a version that this Bazel does not take.")
        .cure(
            "Install the versions that the project names, and point `ANDROID_HOME` and `ANDROID_NDK_HOME` at \
             them.",
        ),
        general(r"does not provide ToolchainInfo|depends on toolchain `NAME`, which cannot be found"),
        specific(r"Unable to find an execution platform|Cannot find compiler `NAME` in PATH"),
    ],
    advise: |cases| {
        let needed = cases.subject().or_else(|| cases.find(regex!(r"^(@[^ ]*//[^ ]+)$")));
        let install = Fix::advice(
            "Install the compiler, or name it with `--repo_env=CC=COMPILER`, and unset \
             `BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN`. Then `clean --expunge`, so that it is detected again.",
        );
        let register = Fix::flags(
            "Register a toolchain for this platform (`register_toolchains`, `--extra_toolchains`), or check \
             `--platforms` and `--cpu`. This shows why each one was rejected.",
            ["--toolchain_resolution_debug=.*"],
        );
        // A compiler for another processor is not detected, but registered.
        let is_cross = cases.mentions("for cpu") && !cases.mentions("'k8'");
        let is_compiler = !is_cross && needed.is_none_or(|needed| needed.contains("cpp") || !needed.contains("//"));
        let fixes = if is_compiler { vec![install, register] } else { vec![register] };
        advice(format!("There is no toolchain for {}.", code_list(needed, "this build's language and platform")), fixes)
    },
};

pub static TOOL_NOT_FOUND: Cause = Cause {
    id: "tool-not-found",
    role: Role::Survivable,
    signs: &[
        specific(r"NAME`: (command not found|bad interpreter|cannot execute: required file not found)"),
        specific(r"(sh|\.sh): ((line )?\d+: )?(exec: )?NAME: not found"),
        specific(r"(execvp|execv|execve|posix_spawnp?)\(`NAME`[,)].*No such file").unless(r"argv\[0\]"),
        specific(concat!(
            r"(error trying to exec|cannot execute|Cannot run program|cannot exec|failed to execute) `NAME`.*",
            r"(No such file|error=2)"
        )),
        specific(r"(\benv|\bmake(\[\d+\])?|xargs): `NAME`: No such file"),
        specific(concat!(
            r"(cannot find|unable to execute command: Executable|linker) `(?P<it>ld(\.\w+)?|lld|cc)`",
            r"($| doesn't exist| not found)"
        )),
        specific(r"invalid linker name in argument `-fuse-ld=(?P<it>[\w/][^'\s]*)"),
        specific(r"`NAME` is not recognized as an internal or external"),
        specific(r"(command not found:|fork/exec) NAME(: no such file|$)"),
        general(r"(sh|\.sh): (line \d+: )?(?P<it>\S*/bin/\S+|\./[\w-]+): No such file"),
        general(r#"exec: "NAME": executable file not found"#),
        // The reason comes last, in the system's language, and is often cut off.
        decisive(r#"process\.cc\(\d+\): CreateProcessW?\("(?P<it>[^"]+)" -c "#)
            .unless("too long|error: 206")
            .cure("That is not a shell. Install MSYS2, and set `BAZEL_SH` to the full path of its `bash.exe`."),
        specific(r#"CreateProcessW?\("?(?P<it>[^" ]+).*(cannot find the (file|path)|\(error: [23]\))"#),
        specific(r"sandbox\.c:\d+: execvp\(argv\[0\], argv\): No such file")
            .means("The action's program is not in its sandbox.")
            .cure("Run without the sandbox.")
            .flags(&["--spawn_strategy=standalone", "--genrule_strategy=standalone"]),
        specific(r"(execvp|execv|execve)\(`NAME`[,)].*Permission denied"),
        specific(r"Cannot run program `NAME`.*error=13"),
        general(r"(sh|\.sh): (line \d+: )?(exec: )?(?P<it>\S*(/bin/\S+|\.sh|\.py|configure)): Permission denied"),
        specific(r"xcrun: error: (unable to find utility|invalid active developer)")
            .cure("Install Apple's command line tools: `xcode-select --install`."),
        specific(r"Could not start dynamically linked executable: NAME")
            .cure("NixOS cannot start a downloaded program as it is. Patch it with `patchelf`, or enable `nix-ld`."),
        sign(Rank::Weak, r"^File .*, in _?get_(?P<it>bash)_bin$").cure("Install bash, and name it in `BAZEL_SH`."),
        specific(r"failed to run command `NAME`: No such file"),
        general(
            r"^(FileNotFound|OS)Error: \[Errno 2\] No such file or directory: \x27(?P<it>[a-z][\w+-]*)\x27(: \S+)?$",
        ),
        // Whatever needed the program then reports a failure of its own kind.
        decisive(
            r"(: |execvp\(|command `)(?P<it>patch|git)(`: (command not found|No such file)|, \.\.\.\)`: No such file)",
        ),
        general(concat!(
            r"(Cannot|Could not|Couldn\x27t|Unable to) (find|locate) (the )?`NAME`",
            r"( (program|binary|executable|command|tool))?( (in|on) (the |your )?\$?PATH|, either correct your path)"
        )),
        specific(r"NAME: program not found or is not executable").cure(
            "Run the plugin by hand. If it exists, it may lack a shared library: pass `LD_LIBRARY_PATH` with \
             `--host_action_env`.",
        ),
        general(r"(Program|command|executable|binary|tool) `NAME` (was |is )?not (found|installed|available)")
            .only_in(Place::Fail),
        general(concat!(
            r"NAME` (is not|was not found|not found) (in|on) (the |your )?\$?PATH",
            r"|configure: error: (no acceptable|cannot find) \S+ (found )?in \$PATH"
        )),
        general(r"unable to execute `NAME`: No such file|\[Errno 2\] No such file or directory: \S*/bin/"),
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
        } else if cases.mentions("^M") || cases.mentions(r"\r") {
            vec![Fix::advice("The script has Windows line ends. Check it out again with `core.autocrlf` off.")]
        } else if tool.contains('/') && cases.setup.has(Trait::Nix) {
            vec![Fix::advice(
                "Under Nix there is no `/bin/bash`, `/usr/bin/env` or usual ELF loader. Patch the script's `#!` line \
                 (`patchShebangs`) or the downloaded program (`patchelf`), or use the one from nixpkgs.",
            )]
        } else if tool.ends_with("/hipcc") {
            let text = "Install hipcc, and name the root that has `bin/hipcc`. ROCm no longer keeps it in `hip/bin`, \
                        where older projects look: link it there.";
            vec![Fix::flags(text, ["--repo_env=ROCM_PATH=DIR"])]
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

pub static COMPILER_WRAPPER: Cause = Cause {
    id: "compiler-wrapper-environment",
    role: Role::Plain,
    signs: &[
        specific(r"Spack compiler must be run from Spack|(?-i:SPACK_\w+)\W.*(not set|missing|unbound)").cure(
            "Give actions every `SPACK_*` variable, with `--action_env` and `--host_action_env`, and have the package \
             depend on `c` and `cxx`. Or set `CC` to the real compiler.",
        ),
        specific(r"(?P<it>DEVELOPER_DIR|SDKROOT)(: unbound variable| not set)")
            .cure("Select Xcode with `xcode-select -s`, then `clean --expunge`, so that it is detected again."),
        specific(r"The build tool has reset ENV|(ccache|sccache|distcc)\S*: (error: )?Could not find compiler"),
        specific(r"wrapper compiler was unable to find the specified compiler|cray compiler module is loaded"),
        specific(r"(?-i:(?P<it>(NIX|CRAY|PE|EB|HOMEBREW|CONDA)_\w+))(: unbound variable| (is )?not set)"),
    ],
    advise: |_| {
        let fixes = [
            Fix::flags("Use the real compiler in place of the wrapper.", ["--repo_env=CC=COMPILER"]),
            Fix::flags("Pass each variable that the wrapper reads.", both("action_env", "NAME")),
        ];
        advice("The compiler is a wrapper, and lacks its variables, as actions do not inherit them.", fixes)
    },
};

pub static LINE_ENDINGS: Cause = Cause {
    id: "line-endings",
    role: Role::Plain,
    signs: &[general(r"\\015|\$'[^']*\\r'|(sh|python[\d.]*)(\\r|\^M)")],
    advise: |_| {
        let fix =
            "Clone the project again with `git -c core.autocrlf=false clone`, or convert the file with `dos2unix`.";
        advice("A file has Windows line ends, which the tool that reads it does not take.", [Fix::advice(fix)])
    },
};
