//! What only the compiler knows. It is asked by preprocessing a small file with the compile's own flags.

use std::sync::Arc;

use braze_core::{Name, name, paths};
use memchr::memmem;

use super::macros::{BUILTINS, Builtin, Macro};
use super::source::{Kind, Meaning, Source};
use super::{GaveUp, Result};
use crate::lexer::{self, Lexer};
use crate::{Compiler, Reading};

/// The answers follow this word.
const FENCE: &str = "braze_asks";
const UNREADABLE: GaveUp = GaveUp("a compiler whose answers cannot be read");

/// What the command of [`crate::Compile::probe`] has given.
pub struct Probed {
    pub output: Vec<u8>,
    pub printed: Vec<u8>,
}

/// How the compiler stands before the first line of a source.
pub struct Setting {
    pub compiler: Compiler,
    /// What it prints until then.
    pub prelude: Vec<u8>,
    pub builtins: Vec<(Name, Builtin)>,
    /// In order; `None` undefines.
    pub macros: Vec<(Name, Option<Arc<Macro>>)>,
    /// Those that it has read unasked, such as `stdc-predef.h`.
    pub files: Vec<Name>,
    /// Each ends in a slash.
    pub folders: Vec<Name>,
    /// The index of the first folder for `#include <...>`.
    pub first_angled: usize,
    pub first_system: usize,
}

fn builtins() -> impl Iterator<Item = (Name, Builtin)> {
    BUILTINS.iter().flat_map(|&(builtin, words)| words.iter().map(move |word| (name(word), builtin)))
}

pub fn whether(condition: &str) -> String {
    format!("#if {condition}\n1\n#else\n0\n#endif")
}

pub fn for_setting() -> String {
    let questions: Vec<Name> = builtins().map(|(word, _)| name(&whether(&format!("defined {word}")))).collect();
    for_questions(&questions)
}

pub fn for_questions(questions: &[Name]) -> String {
    questions.iter().fold(format!("{FENCE}\n"), |text, question| text + question + "\n")
}

fn split_at_fence(probed: &Probed) -> Result<(&[u8], &[u8])> {
    let start = memmem::rfind(&probed.output, FENCE.as_bytes()).ok_or(UNREADABLE)?;
    Ok((&probed.output[..start], &probed.output[start + FENCE.len()..]))
}

pub fn answers(probed: &Probed, count: usize) -> Result<Vec<Name>> {
    let tokens = Lexer::new(split_at_fence(probed)?.1).filter(|token| token.kind != lexer::Kind::Directive);
    let answers: Vec<Name> = tokens.map(|token| name(&String::from_utf8_lossy(token.text))).collect();
    if answers.len() == count { Ok(answers) } else { Err(UNREADABLE) }
}

impl Setting {
    pub fn read(probed: &Probed, reading: Reading) -> Result<Self> {
        let prelude = split_at_fence(probed)?.0;
        let present = builtins().zip(answers(probed, builtins().count())?).filter(|(_, answer)| *answer == "1");
        let mut setting = Self {
            compiler: Compiler::that_wrote(prelude).ok_or(GaveUp("another compiler"))?,
            prelude: prelude.to_vec(),
            builtins: present.map(|(builtin, _)| builtin).collect(),
            macros: Vec::new(),
            files: Vec::new(),
            folders: Vec::new(),
            first_angled: 0,
            first_system: 0,
        };
        setting.read_prelude(Source::read(prelude)?)?;
        setting.read_folders(&String::from_utf8_lossy(&probed.printed), reading).ok_or(UNREADABLE)?;
        Ok(setting)
    }

    fn read_prelude(&mut self, prelude: Source) -> Result<()> {
        if prelude.tokens.iter().any(|token| token.kind != Kind::Directive) {
            return Err(GaveUp("a header that a wrapper adds"));
        }
        for directive in prelude.directives {
            let is_line_marker = directive.name.starts_with(|first: char| first.is_ascii_digit());
            match (directive.meaning, &*directive.operand) {
                (Meaning::Define(definition), _) => self.macros.push((definition.name, Some(definition))),
                (_, [word]) if directive.name == "undef" => self.macros.push((word.text, None)),
                (_, [path, flag, ..]) if is_line_marker && flag.text == "1" && !path.text.starts_with("\"<") => {
                    self.files.push(name(path.text.trim_matches('"')));
                }
                _ if is_line_marker => {}
                _ => return Err(UNREADABLE),
            }
        }
        Ok(())
    }

    /// `-v` lists them without those that are missing or named twice.
    fn read_folders(&mut self, printed: &str, reading: Reading) -> Option<()> {
        let (_, rest) = printed.split_once("#include \"...\" search starts here:\n")?;
        let (quoted, rest) = rest.split_once("#include <...> search starts here:\n")?;
        let (angled, _) = rest.split_once("End of search list.")?;
        for line in quoted.lines().chain(angled.lines()) {
            // Clang marks frameworks and header maps in parentheses.
            let folder = line.strip_prefix(' ').filter(|folder| !folder.ends_with(')'))?;
            self.folders.push(name(&format!("{}/", folder.trim_end_matches('/'))));
        }
        self.first_angled = quoted.lines().count();
        let named = reading.compile.system_folders().chain(reading.builtin_folders.iter().map(|folder| &**folder));
        let system: Vec<String> = named.map(paths::normalize).collect();
        let is_own = |folder: &&Name| !system.contains(&paths::normalize(folder));
        self.first_system = self.first_angled + self.folders[self.first_angled..].iter().take_while(is_own).count();
        Some(())
    }
}
