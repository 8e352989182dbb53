//! `patchelf`, `audit` and the rules of `@braze`, on files that this machine's compilers make.

mod audit;
mod awkward;
mod patchelf;

use crate::harness::{BRAZE, Run, Workspace};

/// `library NAME SOURCE FLAGS...` and `program NAME SOURCE FLAGS...` compile one line of C.
const PRELUDE: &str = r#"
    set -eu
    mkdir -p ../tools && ln -sf "$0" ../tools/patchelf && ln -sf "$0" ../tools/braze && PATH=$PWD/../tools:$PATH
    program() { mkdir -p "$(dirname "$1")"; ${CC:-gcc} -w -x c - -x none -Wl,--no-as-needed "${@:3}" -o "$1" <<<"$2"; }
    library() { program "$1" "$2" -shared -fPIC "-Wl,-soname,${1##*/}" "${@:3}"; }
    table() { readelf -d "$1" | sed -nE 's/.*\((NEEDED|SONAME|RPATH|RUNPATH)\).*\[(.*)\]/\1 \2/p'; }
    loads() { readelf -lW "$1" | grep -c LOAD; }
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
