//! What a command line and its rc files come to.

use std::fs;

use braze_core::{Result, shell};
use braze_options::{Command, CompilationMode, Environment, Invocation, Subcommands, command_position, flag};

/// Reads `line` in `workspace/sub` of a folder that holds `files`, with `home` as the home folder.
fn read(files: &[(&str, &[u8])], line: &str) -> Result<Invocation> {
    let top = tempfile::tempdir().unwrap();
    for folder in ["workspace/sub", "home"] {
        fs::create_dir_all(top.path().join(folder)).unwrap();
    }
    for (path, contents) in files.iter().chain(&[("workspace/WORKSPACE", &b""[..])]) {
        fs::write(top.path().join(path), contents).unwrap();
    }
    let variables = [("HOME".into(), top.path().join("home").into())].into();
    let environment = Environment { working_directory: top.path().join("workspace/sub"), variables };
    let words = shell::split(&format!("--nosystem_rc {line}")).unwrap();
    let (startup, rest) = words.split_at(command_position(&words).unwrap());
    Invocation::parse(startup, Command::named(&rest[0]).unwrap(), &rest[1..], &environment)
}

fn with_rc(rc: &str, line: &str) -> Result<Invocation> {
    read(&[("workspace/.bazelrc", rc.as_bytes())], line)
}

fn copts(invocation: Result<Invocation>) -> String {
    invocation.unwrap().flags[flag::COPT].join(" ")
}

fn refusal(rc: &str, line: &str) -> String {
    with_rc(rc, line).unwrap_err().message().to_owned()
}

#[test]
fn general_sections_come_before_particular_ones_whatever_their_place() {
    let rc = "test --copt=test\nbuild --copt=build\nrun --copt=run\ncommon --copt=common\nalways --copt=always";
    assert_eq!(copts(with_rc(rc, "test --copt=typed")), "always common build test typed");
    assert_eq!(copts(with_rc(rc, "run")), "always common build run");
    assert_eq!(copts(with_rc(rc, "cquery")), "always common build test");
}

#[test]
fn only_common_may_hold_flags_of_other_commands() {
    assert_eq!(copts(with_rc("common --copt=x --expunge", "query")), "");
    assert_eq!(refusal("always --copt=x", "query"), "Unrecognized option: --copt=x");
}

#[test]
fn files_are_read_from_the_workspace_then_home_then_the_flags() {
    let files: &[(&str, &[u8])] = &[
        ("workspace/.bazelrc", b"build --copt=1\nimport %workspace%/a.rc\ntry-import absent.rc\nbuild --copt=3"),
        ("workspace/a.rc", b"build --copt=2"),
        ("home/.bazelrc", b"build --copt=4"),
        ("workspace/sub/b.rc", b"build --copt=5"),
    ];
    assert_eq!(copts(read(files, "--bazelrc=b.rc build")), "1 2 3 4 5");
    assert_eq!(copts(read(files, "--noworkspace_rc --bazelrc /dev/null --bazelrc=b.rc build")), "4");
    assert_eq!(copts(read(files, "--nohome_rc build")), "1 2 3");
    assert_eq!(copts(read(files, "--ignore_all_rc_files --bazelrc=b.rc build")), "");
}

#[test]
fn a_config_expands_where_it_stands() {
    let rc = "build:outer --copt=2 --config=inner --copt=5\ntest:inner --copt=4\nbuild:inner --copt=3";
    assert_eq!(copts(with_rc(rc, "test --copt=1 --config outer --copt=6")), "1 2 3 4 5 6");
    assert_eq!(copts(with_rc(rc, "build --config=inner --config=inner")), "3 3");
}

#[test]
fn the_platforms_config_takes_the_place_of_its_switch() {
    let rc = "build:linux --copt=linux\nbuild:macos --copt=mac\nbuild --enable_platform_specific_config --copt=after";
    assert_eq!(copts(with_rc(rc, "build")), "linux after");
    assert_eq!(copts(with_rc(rc, "build --noenable_platform_specific_config")), "after");
}

#[test]
fn configs_cannot_expand_without_end() {
    let cycle = "build:a --config=b\nbuild:b --config=a";
    assert_eq!(refusal(cycle, "build --config=a"), "Config expansion has a cycle: a -> b -> a");
    let doubling: String = (0..40).map(|n| format!("build:c{n} --config=c{0} --config=c{0}\n", n + 1)).collect();
    assert_eq!(refusal(&(doubling + "build:c40 -k"), "build --config=c0"), "--config expands more than 1000 times");
}

#[test]
fn an_rc_file_reads_the_same_however_it_was_saved() {
    let text = "# größer\r\nbuild\t--copt='-DA=é b' \\\r\n --copt=c\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let with_mark = format!("\u{feff}{text}").into_bytes();
    let old_mac = text.replace("\r\n", "\r").into_bytes();
    for saved in [text.as_bytes().to_vec(), with_mark, old_mac, utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(copts(read(&[("workspace/.bazelrc", &saved)], "build")), "-DA=é b c");
    }
}

#[test]
fn flags_have_all_of_bazels_spellings() {
    let flags = with_rc("build -k -s", "build -c opt -j8 -k- --nostamp --subcommands=0 --copt -O1").unwrap().flags;
    assert_eq!(flags[flag::COMPILATION_MODE], CompilationMode::Opt);
    assert_eq!(flags[flag::JOBS].0.on(braze_options::Host { cpus: 2.0, ram_mib: 0.0 }, 2.0), 8.0);
    assert!(!flags[flag::KEEP_GOING] && !flags[flag::STAMP]);
    assert_eq!(flags[flag::SUBCOMMANDS], Subcommands::Off);
    assert_eq!(flags[flag::COPT], ["-O1"]);
}

#[test]
fn build_settings_go_by_label_or_alias() {
    let invocation = with_rc("build --flag_alias=gpu=//f:gpu", "build --gpu=rocm --no//f:x --@dep//:y").unwrap();
    let settings: Vec<_> = invocation.starlark_flags.iter().map(|flag| (&*flag.label, flag.value.as_deref())).collect();
    assert_eq!(settings, [("//f:gpu", Some("rocm")), ("//f:x", Some("false")), ("@dep//:y", None)]);
}

#[test]
fn words_become_targets_and_a_programs_arguments() {
    assert_eq!(with_rc("build -- -//slow/...", "build a -k -- b -c").unwrap().targets, ["a", "b", "-c", "-//slow/..."]);
    let run = with_rc("", "run :tool first -- --second").unwrap();
    assert_eq!((run.targets.join(" "), run.residue.join(" ")), (":tool".into(), "first --second".into()));
    let listed = read(&[("workspace/sub/list", b"//a # why\r\n\r\n-//a:b\r\n")], "build --target_pattern_file=list");
    assert_eq!(listed.unwrap().targets, ["//a", "-//a:b"]);
}

#[test]
fn a_flag_that_braze_lacks_is_refused_only_if_it_would_change_the_result() {
    let rc = "build --fdo_instrument=x --host_jvm_args=y";
    assert_eq!(refusal(rc, "build"), "Unrecognized option: --host_jvm_args=y");
    let rc = "startup --host_jvm_args=-Xmx2g\nbuild --experimental_omitfp --java_runtime_version=11 --worker_quit_after_build";
    assert_eq!(refusal(rc, "build"), "--experimental_omitfp would change the result, and braze does not implement it");
    assert!(with_rc(rc, "build --noexperimental_omitfp").is_ok() && with_rc(rc, "clean").is_ok());
}

#[test]
fn an_output_base_from_an_rc_file_is_not_shared_with_bazel() {
    assert!(with_rc("startup --output_base=~/base", "build").unwrap().output_base.ends_with("home/base/braze"));
    assert!(with_rc("", "--output_base=../base build").unwrap().output_base.ends_with("workspace/base"));
}

#[test]
fn only_flags_that_analysis_reads_call_for_a_new_one() {
    let invocation = with_rc("", "build //a").unwrap();
    let digest_with = |flags: &str| {
        let mut same_place = invocation.clone();
        same_place.flags = with_rc("", &format!("build {flags}")).unwrap().flags;
        same_place.for_analysis().digest()
    };
    assert_eq!(digest_with("--jobs=1 --test_filter=x --keep_going"), digest_with(""));
    assert_ne!(digest_with("--copt=x"), digest_with(""));
}

#[test]
fn a_bad_value_is_blamed_on_its_own_line() {
    let rc = "build --per_file_copt=a@-O1\nbuild --per_file_copt=(@-O2\nbuild --per_file_copt=c@-O3";
    let error = with_rc(rc, "build").unwrap_err();
    assert!(error.message().starts_with("While parsing option --per_file_copt=(@-O2: invalid regular expression"));
    assert_eq!(error.location().unwrap().line, 2);
    assert!(with_rc("build --jobs=many", "build --jobs=2").is_ok());
}

#[test]
fn a_damaged_rc_file_is_read_or_refused_with_its_line() {
    let sound = "# é\nimport %workspace%/more\ntry-import ~/absent\nstartup --output_base=/a\n\
        common --jobs=HOST_CPUS*.5 --config=a --repo_env=A=b --override_repository=r=%workspace%/r\n\
        build:a -c opt --copt '-DX=\"1 2\"' \\\n  --per_file_copt=(a|b).*,-c@-O1 --config=b # why\n\
        build:b --nokeep_going --//a:b=1 --@r//c --flag_alias=d=//d --d=1 --local_resources=memory=HOST_RAM-1\n\
        test --test_timeout=1,2,3,4 --runs_per_test=a@2 --flaky_test_attempts=3 --remote_timeout=10m\n\
        build --experimental_disk_cache_gc_max_size=9G --http_timeout_scaling=1.5 --enable_platform_specific_config";
    let more = ("workspace/more", &b"build:linux --define=a=b"[..]);
    read(&[("workspace/.bazelrc", sound.as_bytes()), more], "test").unwrap();
    for seed in braze_fuzz::seeds(1000) {
        let rc = braze_fuzz::damaged(sound.as_bytes(), seed);
        let outcome = std::panic::catch_unwind(|| read(&[("workspace/.bazelrc", &rc), more], "test").map(drop));
        let shown = String::from_utf8_lossy(&rc);
        if let Err(error) = outcome.unwrap_or_else(|_| panic!("seed {seed} panics:\n{shown}")) {
            assert!(error.location().is_some_and(|place| place.line > 0), "'{error}' has no line in:\n{shown}");
        }
    }
}
