//! `completion`: a few lines for each shell, which ask braze itself what may come next.

use std::ffi::OsString;

use braze_core::error;
use braze_options::{Command, Commands, Flag, Kind, command_position};

use super::Entry;
use super::help::flags_of;
use crate::exit::{Failure, Outcome};
use crate::stdout;

const USAGE: &str = "\
Usage: braze completion bash|zsh|fish

Prints a script that completes commands, flags and their values. To use it:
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

const ZSH: &str = r#"_braze() {
  local -a found=(${(f)"$("$words[1]" completion --after "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  (($#found)) || { _files; return }
  compadd -S '' -- ${(M)found:#*[=/:]}
  compadd -- ${found:#*[=/:]}
}
compdef _braze braze
"#;

const FISH: &str = r#"function __braze_complete
  set -l words (commandline -opc)
  set -l typed (commandline -ct)
  $words[1] completion --after $words[2..] "$typed" 2>/dev/null
end
complete -c braze -a '(__braze_complete)'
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
    let commands = || Entry::listed().map(|entry| entry.name().to_owned()).collect();
    let place = match command_position(before).map(|position| Command::named(before[position])) {
        None | Some(Some(Command::Help)) if !typed.starts_with('-') => return commands(),
        None => Commands::STARTUP,
        Some(Some(command)) => Commands::of(&[command]),
        Some(None) => return Vec::new(),
    };
    if typed.starts_with('-') { flags_of(place).flat_map(|flag| spellings(flag, typed)).collect() } else { Vec::new() }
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
