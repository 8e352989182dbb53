//! Logs in, findings out. `logs/` is what real Bazel printed for `broken/`; `record.sh` makes it again.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use braze_explain::{Report, explain};
use flate2::Compression;
use flate2::write::GzEncoder;
use insta::assert_snapshot;

fn report(log: impl AsRef<[u8]>) -> Report {
    explain(log.as_ref()).unwrap()
}

fn causes(log: impl AsRef<[u8]>) -> Vec<String> {
    report(log).findings.into_iter().map(|finding| finding.cause).collect()
}

fn first_flags(log: &str) -> Vec<String> {
    report(log).findings[0].fixes[0].flags.clone()
}

fn expected(cause: &str) -> Vec<&str> {
    if cause == "none" { vec![] } else { vec![cause] }
}

/// Each recorded log, after its cause.
fn recorded() -> Vec<(String, String)> {
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/logs")).unwrap();
    let files =
        folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap()).map(|file| file.unwrap().path());
    let cause = |file: &Path| file.parent().unwrap().file_name().unwrap().to_str().unwrap().to_owned();
    files.map(|file| (cause(&file), fs::read_to_string(&file).unwrap())).collect()
}

fn failed(action: &str, output: &str) -> String {
    format!("ERROR: {action} failed: (Exit 1): gcc failed: error executing command /usr/bin/gcc\n\n{output}\n")
}

const WERROR: &str = "a.c:5:1: error: unused variable 'n' [-Werror=unused-variable]";
const GAVE_UP: &str = "INFO: Elapsed time: 1.0s\nFAILED: Build did NOT complete successfully\n";

#[test]
fn each_message_has_its_cause() {
    let mut cause = "";
    let mut wrong = Vec::new();
    for line in include_str!("messages.txt").lines().skip(1).filter(|line| !line.is_empty()) {
        match line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            Some(heading) => cause = heading,
            None if causes(line) != expected(cause) && causes(failed("Compiling a.c", line)) != [cause] => {
                wrong.push(format!("{line}\n    is {:?}, not {cause}", causes(line)));
            }
            None => {}
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn real_logs_give_exactly_their_cause() {
    let logs = recorded();
    assert!(logs.len() > 80);
    for (cause, log) in logs {
        assert_eq!(causes(&log), expected(&cause), "{log}");
        for finding in report(&log).findings.iter().filter(|_| !log.contains('\x1b')) {
            assert!(log.lines().nth(finding.line as usize - 1).unwrap().contains(&finding.evidence), "{log}");
        }
    }
}

#[test]
fn a_loop_of_links_that_was_skipped_hides_no_later_error() {
    let skipped = "ERROR: infinite symlink expansion detected\n\
                   ERROR: Infinite symlink expansion, for a/up, skipping: Infinite symlink expansion\n";
    assert_eq!(causes(skipped), ["dependency-cycle"]);
    assert_eq!(causes(format!("{skipped}ERROR: The repository '@z' could not be resolved")), ["unknown-repository"]);
}

#[test]
fn the_end_of_a_wrapped_command_is_not_its_output() {
    let log = failed("Compiling a.c", "deep/sandbox.sb ... (remaining 40 argument(s) skipped).");
    assert_eq!(first_flags(&log), ["--verbose_failures"]);
}

#[test]
fn wrappers_change_nothing() {
    let wrappers = [
        ("2024-03-22T14:35:35.6412345Z ", "\r"),
        ("build\tRun bazel\t2024-03-22T14:35:35.6412345Z ", ""),
        ("2025/05/31 00:01:41 WARN ", ""),
        ("[exec] ", ""),
        ("  | ", ""),
        (" │ │ ", ""),
        ("Mar 22 14:35:35 host build[123]: ", ""),
        ("\x1b_bk;t=1711445717165\x07", ""),
        ("#12 606.1 ", ""),
        ("       > ", ""),
        ("python3.11-jaxlib> ", ""),
        ("  >> 1041    ", ""),
        ("[5:41:09 AM]  (11:52:07) ", ""),
        ("Step #1 - \"build\": ", "   "),
        ("\x1b[1A\x1b[K\x1b[32m", "\x1b[0m"),
    ];
    for (index, (_, log)) in recorded().iter().enumerate() {
        for (before, after) in wrappers.iter().cycle().skip(index).take(3) {
            let wrapped: String = log.lines().map(|line| format!("{before}{line}{after}\n")).collect();
            assert_eq!(report(&wrapped), report(log), "{wrapped}");
        }
    }
}

#[test]
fn encodings_change_nothing() {
    let log = include_str!("logs/warning-as-error/gcc.log").replace("INFO: Found", "INFO: 🦀 Found");
    let utf16 = |text: &str, to_bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>();
    let gzip = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let packed = gzip(log.as_bytes());
    let forms = [
        format!("\u{feff}{log}").into_bytes(),
        utf16(&format!("\u{feff}{log}"), u16::to_le_bytes),
        gzip(&utf16(&format!("\u{feff}{log}"), u16::to_be_bytes)),
        packed[..packed.len() - 6].to_vec(),
        packed,
        log.replace('\n', "\r").into_bytes(),
        [b"\xff\xc3 \0", log.as_bytes()].concat(),
        format!("{}{log}", "x".repeat(1_200_000) + "\r").into_bytes(),
    ];
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(report(form), report(&log), "form {index}");
    }
}

#[test]
fn other_archives_are_refused_with_a_way_out() {
    let error = explain(&b"\xfd7zXZ\0\0"[..]).unwrap_err();
    assert_snapshot!(error, @"it is compressed, and not with gzip; try `xzcat LOG | braze explain -`");
}

#[test]
fn a_failure_deep_in_a_long_log_keeps_its_line_number() {
    let filler = format!("{}\n", "x".repeat(999)).repeat(1500);
    let log = include_str!("logs/undeclared-inclusion/gcc.log");
    let mut shifted = report(log);
    shifted.findings[0].line += 1500;
    assert_eq!(explain(filler.as_bytes().chain(log.as_bytes())).unwrap(), shifted);
}

#[test]
fn a_message_at_the_end_of_a_huge_line_is_found() {
    let line = io::repeat(b'x').take(300_000).chain(&b" gcc: fatal error: Killed signal terminated program cc1"[..]);
    let finding = &explain(line).unwrap().findings[0];
    assert_eq!((finding.cause.as_str(), finding.line), ("out-of-memory", 1));
    assert!(finding.evidence.ends_with("program cc1") && finding.evidence.len() < 5000);
}

#[test]
fn damaged_logs_never_panic_or_leak_control_characters() {
    let mut state = 7_u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    let debris = ["\x1b]0;title\x07", "\x1b", "\u{9b}2J", "\x08", "é", "‘", "\n", "\r", "`", "\u{202e}", " failed"];
    for (_, log) in recorded() {
        let mut log = log.into_bytes();
        for _ in 0..12 {
            let at = random(log.len());
            log.splice(at..at + random(2), debris[random(debris.len())].bytes());
        }
        let report = report(log);
        let shown = report.to_text() + &report.to_markdown() + &report.to_json();
        assert!(shown.chars().all(|character| character == '\n' || !character.is_control() && character != '\u{202e}'));
    }
}

#[test]
fn the_failed_action_is_rebuilt() {
    let action = report(include_str!("logs/warning-as-error/gcc.log")).findings.remove(0).action.unwrap();
    assert_eq!(action.description, "Compiling strict.c");
    assert_eq!(action.target.unwrap(), "@@dep//:strict");
    assert_eq!(action.configuration.unwrap(), "k8-fastbuild");
    assert_eq!(action.tool.unwrap(), "gcc");
    assert_eq!(action.environment["PWD"], "/proc/self/cwd");
    assert!(action.command.unwrap().ends_with("strict.pic.o"));
}

#[test]
fn fixes_name_the_repository_and_reach_tools() {
    let tool = failed("/out/external/zlib+/BUILD:1:1: Compiling a.c [for tool]", WERROR);
    assert_eq!(first_flags(&tool), [r"--host_per_file_copt=external/zlib\+/.*@-Wno-error=unused-variable"]);
    let own = failed("/src/lib/BUILD:1:1: Compiling lib/a.c", WERROR);
    assert_eq!(first_flags(&own), [r"--per_file_copt=lib/a\.c$@-Wno-error=unused-variable"]);
}

#[test]
fn repeats_fold_and_distinct_causes_do_not() {
    let log = [
        failed("/out/external/a/BUILD:1:1: Compiling a.c", WERROR),
        failed("/src/BUILD:2:1: Linking app", "a.o:(.text+0x5): undefined reference to `_ZN6shapes4AreaEi'"),
        failed("/out/external/b/BUILD:1:1: Compiling b.c", "b.c:1:1: error: x [-Werror,-Wshadow]\n1 error generated."),
    ];
    assert_snapshot!(report(log.concat() + GAVE_UP).to_text(), @r"
    Cause: `-Werror` makes `-Wunused-variable` and `-Wshadow` fatal in `@a` and `@b`. [warning-as-error]
      in: Compiling a.c
      line 3: a.c:5:1: error: unused variable 'n' [-Werror=unused-variable]
      Failed for the same reason: Compiling b.c.
    Fix: Let it stay a warning there. Nothing else is rebuilt.
           '--per_file_copt=external/a/.*@-Wno-error=unused-variable' '--per_file_copt=external/b/.*@-Wno-error=shadow'
     Or: With braze, let warnings stay warnings in all external repositories.
           --external_warnings=allow
     Or: Update `@a` and `@b` to a version that knows this compiler.

    Cause: Nothing in the link defines `shapes::Area(int)`. [link-undefined-symbol]
      in: Linking app
      line 6: a.o:(.text+0x5): undefined reference to `_ZN6shapes4AreaEi'
      It is used in `a.o`.
    Fix: Add the target that defines it to `deps`, or its source to `srcs`.
     Or: If a prebuilt library should have it, check that it is the version that the headers came from.
    ");
}

#[test]
fn consequences_and_noise_are_left_out() {
    let noise = "configure: line 3: lsb_release: command not found\nINFO: Analyzed target //:a\n\
                 INFO: From Executing genrule //:b:\nModuleNotFoundError: No module named 'optional'\n";
    assert_eq!(causes(noise.to_owned() + &failed("/src/BUILD:1:1: Compiling a.c", WERROR)), ["warning-as-error"]);
    assert!(causes(noise.to_owned() + "INFO: Build completed successfully, 3 total actions\n").is_empty());
    let silent = format!("{noise}INFO: From Linking b:\n{}{GAVE_UP}", failed("/src/BUILD:1:1: Linking a", ""));
    let quoted = "a.cc:1:9: error: no matching function for call to 'Log'\n  Log(\"out of memory\");\n  ^";
    assert_eq!(causes(failed("/src/BUILD:1:1: Compiling a.cc", quoted)), ["compile-error"]);
    assert!(causes("fatal: not a git repository\nINFO: Build completed successfully, 3 total actions\n").is_empty());
    assert!(causes("sh: 1: lsb_release: not found\nTarget //:a up-to-date:\n").is_empty());
    assert_eq!(causes(silent), ["cause-not-in-log"]);
    let broken_package = "ERROR: /src/a/BUILD:3:5: syntax error at 'srcs': expected ,\n\
                          ERROR: /src/BUILD:1:1: no such target '//a:a': target 'a' not declared in package 'a'\n";
    assert_eq!(causes(broken_package), ["starlark-error"]);
    let refused =
        "ERROR: Traceback (most recent call last):\nError in fail: not today\nERROR: no such target '//a:a'\n";
    assert_snapshot!(report(refused).findings[0].summary, @"Starlark code fails: not today");
}

#[test]
fn a_cut_log_names_the_action_and_the_way_to_the_rest() {
    let log = "error: builder for '/nix/store/0abc-app.drv' failed with exit code 1;\n  last 10 log lines:\n\
        > ERROR: /src/BUILD:9:1: Linking app failed: (Exit 1): gcc failed: error executing command gcc @app.params\n\
        > collect2: error: ld returned 1 exit status\n> Target //:app failed to build\n";
    assert_snapshot!(report(log).to_text(), @r"
    Cause: `Linking app` failed (Exit 1), and the log does not say why. [cause-not-in-log]
      in: Linking app
      line 3: ERROR: /src/BUILD:9:1: Linking app failed: (Exit 1): gcc failed: error executing command gcc @app.params
    Fix: Get the whole log: `nix log /nix/store/0abc-app.drv | braze explain -`.
     Or: Build again and keep all that it prints, unfiltered (`2>&1 | tee build.log`). The cause is usually just below the first `ERROR:` line.
           --verbose_failures
    ");
}

#[test]
fn a_scripts_own_error_line_stays_with_its_action() {
    let finding =
        report(failed("/src/BUILD:1:1: Executing genrule //:a", "ERROR: No module named six")).findings.remove(0);
    assert_eq!((finding.cause.as_str(), finding.target.as_deref()), ("python-module-missing", Some("//:a")));
}

#[test]
fn old_bazel_prints_the_cause_above_the_error() {
    let log = "INFO: From Compiling a.cu.cc:\nnvcc fatal   : Unsupported gpu architecture 'compute_21'\n\
               ERROR: /src/BUILD:5:1: output 'a.cu.o' was not created.\n\
               ERROR: /src/BUILD:5:1: not all outputs were created.\n";
    assert_eq!(causes(log), ["unsupported-gpu-arch"]);
}

#[test]
fn a_program_may_fail_after_its_build_succeeded() {
    let built = "INFO: Build completed successfully, 3 total actions\n";
    assert_eq!(causes(format!("{built}ImportError: core.so: undefined symbol: area")), ["runtime-undefined-symbol"]);
    assert!(causes(format!("{built}install.sh: line 2: ldconfig: command not found")).is_empty());
}

#[test]
fn a_message_broken_by_the_terminal_is_joined() {
    let output =
        "bazel-out/k8-opt/bin/tools/generator: /usr/lib64/libstdc++.so.6: version `GLIBC\nXX_3.4.29' not found";
    assert_eq!(causes(failed("/src/BUILD:1:1: Executing genrule //:a", output)), ["glibcxx-version"]);
}

#[test]
fn markdown_masks_homes_and_secrets() {
    let log = "ERROR: /home/ada/src/BUILD:1:1: Executing genrule //:a failed: (Exit 127): bash failed: error executing command\n\
        (cd /home/ada/.cache/bazel/_bazel_ada/0123456789abcdef/execroot/a && \\\n  exec env - \\\n\
        API_TOKEN=hunter2 \\\n  HTTPS_PROXY=http://ada:hunter2@proxy:3128 \\\n  PATH=/home/ada/bin:/bin \\\n\
        /bin/bash -c 'fetch --password hunter2 -H \"Authorization: Bearer hunter2\" ```')\n\
        /home/ada/.cache/bazel/_bazel_ada/0123456789abcdef/run.sh: line 1: fetch: command not found\n";
    assert_snapshot!(report(log).to_markdown(), @r#"
    ### Build failure: `tool-not-found`

    The build cannot start `fetch`.

    In: Executing genrule //:a

    Line 8 of the log:

    ```text
    ~/.cache/bazel/_bazel_USER/0123456789abcdef/run.sh: line 1: fetch: command not found
    ```

    What may fix it:

    1. Install it. If you have it, pass your `PATH`, which actions may not inherit.

       ```text
       --action_env=PATH --host_action_env=PATH
       ```

    <details><summary>Command</summary>

    ````text
    API_TOKEN=*** \
    HTTPS_PROXY=http://***@proxy:3128 \
    PATH=~/bin:/bin \
    /bin/bash -c 'fetch --password *** -H "Authorization: Bearer ***" ```'
    ````

    </details>
    "#);
}

#[test]
fn what_a_script_survived_is_not_the_cause() {
    let genrule = |output: &str| causes(failed("/src/BUILD:1:1: Executing genrule //:a", output));
    let (tool, code) = ("configure: line 9: makeinfo: command not found", "a.c:1:1: error: expected ';'");
    assert_eq!(genrule(&format!("{tool}\n{code}")), ["compile-error"]);
    assert_eq!(genrule(&format!("{code}\n{tool}")), ["tool-not-found"]);
    let afterthoughts = "cc1: error: unrecognized command line option '-Wno-x' [-Werror]\na.c:9: confused by earlier errors, bailing out";
    assert_eq!(genrule(&format!("{code}\n{afterthoughts}")), ["compile-error"]);
}

#[test]
fn a_failed_test_is_explained_only_if_it_could_not_start() {
    let log = |output: &str| {
        format!(
            "FAIL: //:t (see /out/test.log)\nINFO: From Testing //:t:\n{output}\nTarget //:t up-to-date:\n\
             INFO: Build completed, 1 test FAILED, 2 total actions\n"
        )
    };
    assert_eq!(causes(log("t: error while loading shared libraries: libx.so")), ["shared-library-not-found"]);
    let asserted = report(log("t.cc:3: error: expected 'out of memory'")).to_text();
    assert_eq!(asserted, "The build succeeded, but tests failed: their `test.log` files say why.\n");
}

#[test]
fn a_reporters_guesses_around_a_pasted_log_are_no_evidence() {
    let guesses = "Is it out of memory, or No space left on device?\n";
    for log in [include_str!("logs/missing-header/gcc.log"), include_str!("logs/visibility/visibility.log"), WERROR] {
        assert_eq!(causes(format!("{guesses}```shell\n{log}\n```\n{guesses}")), causes(log));
    }
}

#[test]
fn what_a_wrapper_missed_before_the_build_is_not_its_cause() {
    let errors = "ERROR: /src/BUILD:1:1: target '//b' is not visible from target '//a'\nERROR: Analysis failed\n";
    assert_eq!(causes(format!("configure: line 3: lsb_release: command not found\n{errors}")), ["visibility"]);
}

#[test]
fn output_inside_a_string_of_python_or_json_is_read() {
    let log = include_str!("logs/missing-std-include/gcc.log");
    let in_json = |line: &str| format!("{}\n", serde_json::json!({ "log": format!("{line}\n"), "stream": "stderr" }));
    assert_eq!(report(log.lines().map(in_json).collect::<String>()), report(log));
    let in_python = report(format!("CalledProcessError: b'{}'", log.as_bytes().escape_ascii()));
    assert_eq!(in_python.findings[0].evidence, report(log).findings[0].evidence);
}

#[test]
fn an_unknown_failure_is_quoted_at_its_first_real_error() {
    let output = "Generating tables\nTraceback (most recent call last):\n  File \"gen.py\", line 9, in main\n    \
                  size = int(text)\nValueError: invalid literal for int()\nmake: *** [all] Error 1";
    assert_snapshot!(report(failed("/src/BUILD:1:1: Executing genrule //:a", output)).to_text(), @r"
    Cause: `Executing genrule //:a` failed (Exit 1): ValueError: invalid literal for int() [cause-not-in-log]
      in: Executing genrule //:a
      line 7: ValueError: invalid literal for int()
      Raised at `gen.py:9`, in `main`.
    Fix: That is the command's own message: correct what it names. If the command works by hand, it lacks a variable (`--action_env`) or an input that the rule must declare.
    ");
    for (error, closing) in [
        ("cc1plus: fatal error: a.gch: not a precompiled header", "compilation terminated."),
        ("/usr/bin/ld:script.lds:3: syntax error", "collect2: error: ld returned 1 exit status"),
    ] {
        let finding = report(failed("/src/BUILD:1:1: Linking a", &format!("{error}\n{closing}"))).findings.remove(0);
        assert_eq!(finding.evidence, error);
        assert!(finding.fixes.iter().all(|fix| fix.flags.is_empty()), "{finding:?}");
    }
}

#[test]
fn what_a_message_asks_for_is_the_first_fix() {
    let cases = [
        ("Error in fail: Do not pass --config=cuda here. Use `--config=stubs`.", "--config=stubs"),
        ("Error in fail: This needs a choice.\nPlease build with --define gpu=off, or ask us.", "--define=gpu=off"),
        ("Error in fail: Set SHAPES_HOME to your copy.", "--repo_env=SHAPES_HOME=VALUE"),
        ("ERROR: /src/BUILD:1:1: that rule is guarded. Use --experimental_shapes to allow it", "--experimental_shapes"),
        (
            "Error in fail: The supported CUDA versions are [\"12.1.1\", \"12.4.0\", \"12.4.1\", \"13.0.0\"]. Please provide \
             a supported version in HERMETIC_CUDA_VERSION environment variable or add JSON URL for CUDA version=12.4.",
            "--repo_env=HERMETIC_CUDA_VERSION=12.4.1",
        ),
        (
            "Error in fail:\nCould not find requirements_lock.txt file matching specified Python version.\n\
             Specified python version: 3.8\nPython versions with available requirement_lock.txt files: 3.11, 3.12",
            "--repo_env=HERMETIC_PYTHON_VERSION=3.12",
        ),
    ];
    for (log, flag) in cases {
        assert_eq!(first_flags(log), [flag], "{log}");
    }
}

#[test]
fn fixes_name_the_variables_that_this_build_reads() {
    let (hermetic, local) = ("--repo_env=HERMETIC_CUDA_VERSION=12.8.0", "--action_env=CUDA_TOOLKIT_PATH=/opt/cuda");
    let clang = "--sysroot=external/sysroot_linux_x86_64";
    let cases = [
        (hermetic, "clang: error: cannot find libdevice for sm_80", "HERMETIC_CUDA_VERSION", "TF_CUDA_PATHS"),
        (local, "clang: error: cannot find libdevice for sm_80", "TF_CUDA_PATHS", "HERMETIC"),
        (hermetic, "nvcc fatal : Unsupported gpu architecture 'compute_35'", "HERMETIC_CUDA_COMPUTE", "TF_CUDA"),
        (local, "nvcc fatal : Unsupported gpu architecture 'compute_35'", "TF_CUDA_COMPUTE", "HERMETIC"),
        ("--repo_env=HERMETIC_PYTHON_VERSION=3.12", "ModuleNotFoundError: No module named 'six'", "lock", "PYTHONPATH"),
        (clang, "clang: error: unknown argument: '-fshapes'", "--config=clang_local", "CC=COMPILER"),
    ];
    for (option, error, read, unread) in cases {
        let log = format!("  'build' options: {option}\n{}", failed("/src/BUILD:1:1: Compiling a.cc", error));
        let fixes = format!("{:?}", report(&log).findings[0].fixes);
        assert!(fixes.contains(read) && !fixes.contains(unread), "{log}{fixes}");
    }
}

#[test]
fn places_are_those_that_a_person_can_open() {
    let gold = "a.o:a.cc:function shapes::Sum(Square const&): error: undefined reference to 'shapes::Area(int)'";
    assert_eq!(report(gold).findings[0].details, ["It is used in `a.o`."]);
    let linked = "bazel-out/k8-opt/bin/external/dep/lib/_virtual_includes/shapes/dep/area.h:3:1: error: expected ';'";
    assert_snapshot!(report(linked).findings[0].summary, @"`dep/area.h` of `@dep//lib:shapes` has an error: expected ';'");
}

#[test]
fn a_name_of_a_newer_standard_raises_the_standard_and_never_lowers_it() {
    let missing = |name: &str| format!("a.h:5:1: error: '{name}' is not a member of 'std'");
    for (name, year) in [("enable_if_t", 14), ("is_same_v", 17), ("void_t", 17), ("remove_cvref_t", 20)] {
        let flags = first_flags(&failed("/src/BUILD:1:1: Compiling a.cc", &missing(name)));
        assert_eq!(flags[0], format!("--cxxopt=-std=c++{year}"), "{name}");
    }
    let log = failed("/src/BUILD:1:1: Compiling a.cc", &missing("make_unique")).replace("/gcc", "/gcc -std=c++17");
    assert_eq!(first_flags(&log), ["--cxxopt=-includememory"]);
}

fn assert_first_fixes(cases: &[(&str, &str)]) {
    for (message, wanted) in cases {
        let fix = format!("{:?}", report(failed("/src/BUILD:1:1: Compiling a.cc", message)).findings[0].fixes[0]);
        assert!(fix.contains(wanted), "{message}\n{fix}");
    }
}

#[test]
fn a_fault_of_the_gpu_toolkit_is_not_blamed_on_the_source() {
    assert_first_fixes(&[
        ("__clang_cuda_texture_intrinsics.h:9:13: error: no template named 'texture'", "older CUDA"),
        ("__clang_cuda_runtime_wrapper.h:9:10: fatal error: 'cmath' file not found", "C++ library"),
        ("/usr/include/stdlib.h(9): error: identifier \"_Float64\" is undefined", "newer CUDA"),
        ("hip_runtime.h:9:2: error: (\"Must define exactly one of __HIP_PLATFORM_AMD__\");", "--copt=-D__HIP"),
        ("sh: line 1: /opt/rocm/hip/bin/hipcc: No such file or directory", "ROCM_PATH"),
        ("clang: error: cannot find ROCm device library; provide its path", "rocm-device-libs"),
        ("clang: error: unknown argument: '-nvcc_options=ftz=true'", "wrapper around nvcc"),
        ("gen: error while loading shared libraries: libcuda.so.1: cannot open shared object file", "driver"),
    ]);
}

#[test]
fn what_builds_of_llvm_and_with_clang_miss_is_named() {
    assert_first_fixes(&[
        ("ops.td:4:9: error: Could not find include file 'mlir/IR/OpBase.td'", "td_library"),
        ("/usr/include/stdio.h:9:10: fatal error: 'stddef.h' file not found", "real compiler"),
        ("ld.lld: error: undefined symbol: setupterm", "--linkopt=-ltinfo"),
        ("ld.lld: error: undefined symbol: ZSTD_decompress", "--linkopt=-lzstd"),
    ]);
}
