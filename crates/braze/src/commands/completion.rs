//! `completion`: a few lines for each shell, which ask braze itself what may come next.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use braze_core::error;
use braze_options::{Command, Commands, Environment, Flag, Kind, command_position};
use regex::Regex;

use super::COMMANDS;
use super::help::flags_of;
use crate::exit::{Failure, Outcome};
use crate::stdout;

const USAGE: &str = "\
Usage: braze completion bash|zsh|fish

Prints a script that completes commands, flags, configs and targets. To use it:
  bash   source <(braze completion bash)
  zsh    source <(braze completion zsh)
  fish   braze completion fish | source
";

// bash splits words at ':' and '=', so it gets the line whole and keeps only the end of each candidate.
const BASH: &str = r#"_braze() {
  local line=${COMP_LINE:0:COMP_POINT} words
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  local typed=${words[-1]}
  local kept=${typed%"${typed##*[:=]}"}
  mapfile -t COMPREPLY < <("$1" completion --after "${words[@]:1}" 2>/dev/null)
  COMPREPLY=("${COMPREPLY[@]#"$kept"}")
  [[ ${COMPREPLY[0]} == *[=/:] ]] && compopt -o nospace 2>/dev/null
  return 0
}
complete -o default -F _braze braze
"#;

// This works both when it is sourced and as the file `_braze` on `fpath`.
const ZSH: &str = r#"#compdef braze
_braze() {
  local -a found=(${(f)"$("$words[1]" completion --after "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  (($#found)) || { _files; return }
  compadd -S '' -- ${(M)found:#*[=/:]}
  compadd -- ${found:#*[=/:]}
}
if [[ $funcstack[1] == _braze ]]; then _braze "$@"; else compdef _braze braze; fi
"#;

const FISH: &str = r#"function __braze_complete
  set -l words (commandline -opc)
  set -l typed (commandline -ct)
  $words[1] completion --after $words[2..] "$typed" 2>/dev/null
end
complete -c braze -a '(__braze_complete)'
complete -c braze -f -n 'not __fish_seen_subcommand_from audit explain patchelf runtime'
"#;

pub fn run(arguments: &[OsString]) -> Outcome {
    let words: Vec<String> = arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["bash"] => stdout::print(BASH),
        ["zsh"] => stdout::print(ZSH),
        ["fish"] => stdout::print(FISH),
        ["--help"] => stdout::print(USAGE),
        ["--after", before @ .., typed] => {
            let mut found = candidates(before, typed);
            found.retain(|candidate| candidate.starts_with(typed));
            found.sort();
            stdout::print(&found.iter().flat_map(|candidate| [candidate, "\n"]).collect::<String>())
        }
        _ => Err(Failure::usage(error!("name a shell").with_hint("braze completion bash|zsh|fish"))),
    }
}

fn candidates(before: &[&str], typed: &str) -> Vec<String> {
    let commands = || COMMANDS.iter().map(|entry| entry.name().to_owned()).collect();
    let flags = |place| flags_of(place).flat_map(|flag| spellings(flag, typed)).collect();
    let here = Environment::of_process().unwrap_or_default();
    match command_position(before).map(|position| Command::named(before[position])) {
        None if typed.starts_with('-') => flags(Commands::STARTUP),
        Some(Some(_)) if typed.starts_with("--config=") => {
            here.config_names().iter().map(|config| format!("--config={config}")).collect()
        }
        Some(Some(command)) if typed.starts_with('-') => flags(Commands::of(&[command])),
        None | Some(Some(Command::Help)) => commands(),
        Some(Some(Command::Info)) => super::info::keys().map(str::to_owned).collect(),
        Some(Some(command)) if command.has_result() => targets(typed, &here).unwrap_or_default(),
        Some(_) => Vec::new(),
    }
}

/// Completion must be instant and must never fetch, so this only looks for `name = "..."` in the BUILD file's text.
fn targets(typed: &str, here: &Environment) -> Option<Vec<String>> {
    let base = if typed.starts_with("//") { here.workspace_root().ok()? } else { &here.working_directory };
    let folder = |written: &str| base.join(written.trim_start_matches('/'));
    let build_file =
        |folder: PathBuf| ["BUILD.bazel", "BUILD"].iter().map(|name| folder.join(name)).find(|file| file.is_file());
    if let Some((package, _)) = typed.split_once(':') {
        let text = braze_core::text::read_file(&build_file(folder(package))?).ok()?;
        let declaration = Regex::new(r#"(?m)^[^#\n]*?\bname\s*=\s*["']([^"'\n]+)["']"#).ok()?;
        let names = declaration.captures_iter(&text).map(|found| found.extract::<1>().1[0]);
        return Some(names.chain(["all"]).map(|name| format!("{package}:{name}")).collect());
    }
    let parent = &typed[..typed.rfind('/').map_or(0, |slash| slash + 1)];
    let mut found = vec![format!("{parent}...")];
    for entry in fs::read_dir(folder(parent)).ok()?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type().is_ok_and(|file_type| file_type.is_dir()) && !name.starts_with('.') {
            let has_folders =
                fs::read_dir(entry.path()).into_iter().flatten().flatten().any(|inner| inner.path().is_dir());
            found.extend(has_folders.then(|| format!("{parent}{name}/")));
            found.extend(build_file(entry.path()).map(|_| format!("{parent}{name}:")));
        }
    }
    Some(found)
}

fn spellings(flag: &Flag, typed: &str) -> Vec<String> {
    let name = flag.name;
    match flag.kind {
        Kind::Choice(words) | Kind::Switch(words) if typed.contains('=') => {
            words.iter().map(|word| format!("--{name}={word}")).collect()
        }
        Kind::Switch(_) => vec![format!("--{name}"), format!("--no{name}")],
        Kind::Expansion(_) => vec![format!("--{name}")],
        _ => vec![format!("--{name}=")],
    }
}
