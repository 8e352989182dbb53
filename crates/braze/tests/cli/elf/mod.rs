//! The commands for ELF files and wheels, and the rules of `@braze`, on files that this machine's compilers make.

mod audit;
mod awkward;
mod bundle;
mod copy;
mod gpu;
mod lock;
mod packages;
mod patchelf;
mod plugins;
mod slim;
mod stored;
mod wheels;

use std::process::Command;

use crate::harness::{BRAZE, Run, Workspace};

/// `library NAME SOURCE FLAGS...` and `program NAME SOURCE FLAGS...` compile one line of C.
const PRELUDE: &str = r#"
    set -eu
    mkdir -p ../tools && ln -sf "$0" ../tools/patchelf && ln -sf "$0" ../tools/braze && PATH=$PWD/../tools:$PATH
    program() { mkdir -p "$(dirname "$1")"; ${CC:-gcc} -w -x c - -x none -Wl,--no-as-needed "${@:3}" -o "$1" <<<"$2"; }
    library() { program "$1" "$2" -shared -fPIC "-Wl,-soname,${1##*/}" "${@:3}"; }
    table() { readelf -d "$1" | sed -nE 's/.*\((NEEDED|SONAME|RPATH|RUNPATH)\).*\[(.*)\]/\1 \2/p'; }
    loads() { readelf -lW "$1" | grep -c LOAD; }
    files() { (cd "$1" && find . -type f | cut -c3- | LC_ALL=C sort); }
    python_with_pip() { python3 -m venv --without-pip $1 && echo /usr/share/python-wheels/pip-*.whl > $(echo $1/lib/*/site-packages)/pip.pth; }
    code() { "$@" 2>&1 && echo "exit 0" || echo "exit $?"; }
"#;

/// Runs a script, which must succeed, with `braze` and `patchelf` on its path.
#[track_caller]
fn shell(workspace: &Workspace, script: &str) -> Run {
    workspace.run(workspace.program("bash").args(["-c", &format!("{PRELUDE}{script}"), BRAZE])).ok()
}

/// What a script prints in a new workspace.
#[track_caller]
fn output_of(script: &str) -> String {
    let run = shell(&Workspace::new(""), script);
    run.stdout + &run.stderr
}

/// Makes the workspace of `fixture`, and runs `script` in it to make the binary files.
#[track_caller]
fn prepared(fixture: &str, script: &str) -> Workspace {
    let workspace = Workspace::new(fixture);
    shell(&workspace, script);
    workspace
}

/// Builds with braze or, to show that the rules are plain Starlark, with the Bazel that `BRAZE_TEST_BAZEL` names.
fn build(workspace: &Workspace, words: &str) -> Run {
    let Some(bazel) = std::env::var_os("BRAZE_TEST_BAZEL") else { return workspace.braze(&format!("build {words}")) };
    let rules = workspace.path("../braze");
    if !rules.exists() {
        let lines = workspace.braze(&format!("runtime export {}", rules.display())).ok().stderr;
        let lines = lines.lines().skip(1).map(|line| line.trim().replace("[TEMP]", "..") + "\n");
        workspace.write("MODULE.bazel", lines.collect::<String>() + &workspace.read("MODULE.bazel"));
        std::fs::remove_file(workspace.path("../home/.bazelrc")).unwrap();
    }
    let mut command = Command::new(bazel);
    command.current_dir(workspace.path("")).args(["--batch", "build"]);
    workspace.run(command.args(braze_core::shell::split(words).unwrap()))
}

/// Holds that a build fails, and says each of `texts`.
#[track_caller]
fn assert_refused(workspace: &Workspace, words: &str, texts: &[&str]) {
    let run = build(workspace, words);
    assert_eq!(run.code, 1, "{run}");
    texts.iter().for_each(|text| assert!(run.stderr.contains(text), "'{text}' is not in {run}"));
}
