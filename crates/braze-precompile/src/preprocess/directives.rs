//! One source's way through its files: conditionals, includes and pragmas, and the text that comes of it.

use std::sync::Arc;

use braze_core::{Name, NameMap, NameSet, name, paths};
use rustc_hash::{FxHashMap, FxHashSet};

use super::condition::evaluate;
use super::expand::Expansion;
use super::files::{Files, Identity, SourceFile};
use super::layering::Layering;
use super::macros::{Builtin, Definition};
use super::probe::{Setting, whether};
use super::source::{Directive, Kind, Meaning, Source, Token, spell};
use super::{Answers, GaveUp, Preprocessed, Result};
use crate::{Compile, Compiler};

/// That of GCC and Clang.
const DEEPEST_INCLUDE: usize = 199;

pub struct Run<'a> {
    files: &'a Files,
    pub setting: &'a Setting,
    answers: &'a Answers,
    pub compile: &'a Compile,
    layering: Option<&'a Layering>,
    /// Those without an answer, which have been taken as 0. Then the run is good for nothing else.
    pub questions: Vec<Name>,
    pub macros: NameMap<Definition>,
    pub expansion: Expansion,
    /// By `#pragma push_macro`.
    saved_macros: NameMap<Vec<Option<Definition>>>,
    /// The innermost is last.
    open: Vec<OpenFile>,
    /// By the index of the first folder to look in, and a header's name.
    found: FxHashMap<(usize, Name), Option<Found>>,
    read_once: FxHashSet<Identity>,
    entered: NameSet,
    listed: NameSet,
    result: Preprocessed,
}

#[derive(Clone)]
struct Found {
    file: Arc<SourceFile>,
    /// Where `#include_next` goes on.
    next_folder: usize,
}

struct OpenFile {
    found: Found,
    is_system: bool,
    /// The index of its next token.
    place: usize,
}

impl<'a> Run<'a> {
    pub fn new(
        files: &'a Files,
        setting: &'a Setting,
        answers: &'a Answers,
        compile: &'a Compile,
        layering: Option<&'a Layering>,
    ) -> Self {
        let mut run = Self {
            files,
            setting,
            answers,
            compile,
            layering,
            questions: Vec::new(),
            macros: setting.builtins.iter().map(|&(word, builtin)| (word, Definition::Builtin(builtin))).collect(),
            expansion: Expansion::default(),
            saved_macros: NameMap::default(),
            open: Vec::new(),
            found: FxHashMap::default(),
            read_once: FxHashSet::default(),
            entered: NameSet::default(),
            listed: NameSet::default(),
            result: Preprocessed { text: setting.prelude.clone(), files: Vec::new() },
        };
        for (word, definition) in &setting.macros {
            run.set_macro(*word, definition.clone().map(Definition::Text));
        }
        run
    }

    pub fn preprocess(&mut self, source: &str) -> Result<Preprocessed> {
        let file = self.files.read(source)?.ok_or(GaveUp("a missing source"))?;
        for &path in [file.path].iter().chain(&self.setting.files) {
            self.list(path);
        }
        if let Some(layering) = self.layering {
            // The compiler may then take its name, and so its `__FILE__`, from the map.
            if layering.allows(file.identity) && !self.compile.only_checks {
                return Err(GaveUp("a source that is also a header"));
            }
            self.macros.insert(name!("__MODULE__"), Definition::Builtin(Builtin::Unsupported));
            for &map in &layering.files {
                self.list(map);
            }
        }
        self.print_line(&["# 1 \"", source, "\""]);
        self.open.push(OpenFile { found: Found { file, next_folder: 0 }, is_system: false, place: 0 });
        while !self.open.is_empty() {
            if self.expansion.is_idle() {
                self.copy_plain_tokens();
            }
            let token = self.next_expanded()?;
            match token.kind {
                Kind::End => self.leave(),
                Kind::Word if token.text == name!("_Pragma") => self.pragma_operator()?,
                Kind::Hash | Kind::Paste => return Err(GaveUp("a stray #")),
                _ => self.result.print(token),
            }
        }
        Ok(std::mem::take(&mut self.result))
    }

    /// Up to the next that may need more than printing. Most tokens go this way.
    fn copy_plain_tokens(&mut self) {
        let Some(open) = self.open.last_mut() else { return };
        for token in &open.found.file.source.tokens[open.place..] {
            match token.kind {
                Kind::Directive | Kind::Hash | Kind::Paste => break,
                Kind::Word if self.macros.contains_key(&token.text) || token.text == name!("_Pragma") => break,
                _ => {}
            }
            self.result.print(*token);
            self.expansion.take_space();
            open.place += 1;
        }
    }

    fn current(&mut self) -> &mut OpenFile {
        self.open.last_mut().expect("the source is open until its last token is read")
    }

    pub fn current_path(&mut self) -> Name {
        self.current().found.file.path
    }

    /// It may be a directive.
    pub fn peek_in_file(&mut self) -> Option<Token> {
        let open = self.current();
        open.found.file.source.tokens.get(open.place).copied()
    }

    pub fn next_in_file(&mut self) -> Result<Token> {
        while let Some(token) = self.peek_in_file() {
            self.current().place += 1;
            if token.kind != Kind::Directive {
                return Ok(token);
            }
            let file = self.current().found.file.clone();
            self.follow(&file.source, &file.source.directives[token.line as usize])?;
        }
        Ok(Token::marker(Kind::End))
    }

    fn follow<'s>(&mut self, source: &'s Source, mut directive: &'s Directive) -> Result<()> {
        match (&directive.meaning, directive.name.as_str(), &*directive.operand) {
            (Meaning::If, ..) => {
                while !self.holds(directive)? {
                    directive = &source.directives[directive.next];
                }
                self.current().place = directive.place + 1;
            }
            (Meaning::Branch | Meaning::Endif, ..) => {
                while !matches!(directive.meaning, Meaning::Endif) {
                    directive = &source.directives[directive.next];
                }
                self.current().place = directive.place + 1;
            }
            (Meaning::Define(definition), ..) => {
                let earlier = self.macros.insert(definition.name, Definition::Text(definition.clone()));
                let is_same = |earlier| matches!(earlier, Definition::Text(it) if it.line == definition.line);
                if !earlier.is_none_or(is_same) && !self.current().is_system {
                    self.would_warn()?;
                }
                self.print_line(&[&definition.line]);
            }
            (_, "undef", [word]) => self.set_macro(word.text, None),
            (_, "include" | "include_next", operand) => self.include(directive.name, operand)?,
            (_, "pragma", operand) => self.pragma(operand)?,
            (_, "error", _) => self.would_complain()?,
            (_, "warning", _) => self.would_warn()?,
            _ => return Err(GaveUp("a rare directive")),
        }
        Ok(())
    }

    /// `question` is text that the compiler preprocesses to one number.
    pub fn ask(&mut self, question: &str) -> Name {
        let question = name(question);
        let answer = self.answers.read().get(&question).copied();
        if answer.is_none() && !self.questions.contains(&question) {
            self.questions.push(question);
        }
        answer.unwrap_or(name!("0"))
    }

    /// With questions open, this may be a place that the compiler never reaches, and more are to be found behind it.
    fn would_complain(&self) -> Result<()> {
        if self.questions.is_empty() { Err(GaveUp("a warning or an error")) } else { Ok(()) }
    }

    fn would_warn(&self) -> Result<()> {
        if self.compile.minds_warnings() { self.would_complain() } else { Ok(()) }
    }

    fn set_macro(&mut self, word: Name, definition: Option<Definition>) {
        match definition {
            Some(definition) => self.macros.insert(word, definition),
            None => self.macros.remove(&word),
        };
    }

    /// Whether what follows the directive is read.
    fn holds(&mut self, directive: &Directive) -> Result<bool> {
        match (directive.name.as_str(), &*directive.operand) {
            ("else" | "endif", _) => Ok(true),
            ("ifdef", [word, ..]) => Ok(self.macros.contains_key(&word.text)),
            ("ifndef", [word, ..]) => Ok(!self.macros.contains_key(&word.text)),
            ("if" | "elif", operand) => {
                let tokens = self.expand_condition(operand)?;
                // Whether a character is signed depends on the machine.
                if tokens.iter().any(|token| token.text.ends_with('\'')) && !tokens.iter().any(|token| token.is_word())
                {
                    let words: Vec<&str> = tokens.iter().map(|token| token.text.as_str()).collect();
                    return Ok(self.ask(&whether(&words.join(" "))) == "1");
                }
                let verdict = evaluate(&tokens)?;
                if verdict.has_undefined && !self.current().is_system && self.compile.warns_of_undefined() {
                    self.would_warn()?;
                }
                Ok(verdict.holds)
            }
            _ => Err(GaveUp("a rare conditional")),
        }
    }

    fn include(&mut self, directive: Name, operand: &[Token]) -> Result<()> {
        if self.expansion.is_in_arguments() || self.open.len() > DEEPEST_INCLUDE {
            return Err(GaveUp("an #include in a strange place"));
        }
        let header = self.header_name(operand)?;
        self.print_line(&["#", &directive, " ", &header]);
        let Some(found) = self.find(&header, directive == "include_next")? else { return self.would_complain() };
        let SourceFile { path, identity, source } = &*found.file;
        if let Some(layering) = self.layering
            && (self.open.len() == 1 || layering.is_own(self.current().found.file.identity))
            && !layering.allows(*identity)
        {
            self.would_complain()?;
        }
        let is_guarded = source.guard.is_some_and(|guard| self.macros.contains_key(&guard));
        if self.read_once.contains(identity) || !self.entered.insert(*path) && is_guarded {
            return Ok(());
        }
        let is_system = self.current().is_system || found.next_folder > self.setting.first_system;
        self.print_line(&["# 1 \"", path, if is_system { "\" 1 3" } else { "\" 1" }]);
        self.open.push(OpenFile { found, is_system, place: 0 });
        Ok(())
    }

    fn leave(&mut self) {
        self.open.pop();
        if let Some(path) = self.open.last().map(|includer| includer.found.file.path) {
            self.print_line(&["# 1 \"", &path, "\" 2"]);
        }
    }

    /// With its quotes or brackets.
    fn header_name(&mut self, operand: &[Token]) -> Result<String> {
        let is_whole = |text: &str| {
            let is_enclosed = matches!(text.as_bytes(), [b'"', _, .., b'"'] | [b'<', _, .., b'>']);
            is_enclosed && !text[1..text.len() - 1].contains(['"', '>', '\\'])
        };
        let mut text = spell(operand);
        if !is_whole(&text) {
            text = spell(&self.expand_all(operand)?);
        }
        if is_whole(&text) { Ok(text) } else { Err(GaveUp("a strange name of a header")) }
    }

    pub fn has_include(&mut self, builtin: Builtin, operand: &[Token]) -> Result<bool> {
        let header = self.header_name(operand)?;
        Ok(self.find(&header, builtin == Builtin::HasIncludeNext)?.is_some())
    }

    fn find(&mut self, header: &str, is_next: bool) -> Result<Option<Found>> {
        let path = name(&header[1..header.len() - 1]);
        let is_quoted = header.starts_with('"');
        let mut found = None;
        if path.starts_with('/') || is_quoted && !is_next {
            let folder = self.folder_of_includer(path);
            found = self.files.find(folder, path)?.map(|file| Found { file, next_folder: 0 });
        }
        if found.is_none() && !path.starts_with('/') {
            let first = match is_quoted {
                _ if is_next => self.current().found.next_folder,
                true => 0,
                false => self.setting.first_angled,
            };
            found = self.search_folders(first, path)?;
        }
        if let Some(found) = &found {
            self.list(found.file.path);
        }
        Ok(found)
    }

    /// Spelt as the compiler does, since `__FILE__` shows it.
    fn folder_of_includer(&mut self, header: Name) -> Name {
        let includer = self.current_path();
        match includer.strip_suffix(paths::basename(&includer)).unwrap_or_default() {
            _ if header.starts_with('/') => name!(""),
            "" if self.setting.compiler != Compiler::Gcc => name!("./"),
            folder => name(folder),
        }
    }

    fn search_folders(&mut self, first: usize, path: Name) -> Result<Option<Found>> {
        if let Some(known) = self.found.get(&(first, path)) {
            return Ok(known.clone());
        }
        let mut found = None;
        for (index, &folder) in self.setting.folders.iter().enumerate().skip(first) {
            if let Some(file) = self.files.find(folder, path)? {
                found = Some(Found { file, next_folder: index + 1 });
                break;
            }
        }
        self.found.insert((first, path), found.clone());
        Ok(found)
    }

    fn list(&mut self, path: Name) {
        if self.listed.insert(path) {
            self.result.files.push(path);
        }
    }

    fn pragma_operator(&mut self) -> Result<()> {
        let [open, literal, close] = [self.next_expanded()?, self.next_expanded()?, self.next_expanded()?];
        let text = literal.text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
        let (Kind::Open, Some(text), Kind::Close) = (open.kind, text, close.kind) else {
            return Err(GaveUp("a strange _Pragma"));
        };
        let pieces: Vec<String> = text.split("\\\\").map(|piece| piece.replace("\\\"", "\"")).collect();
        self.pragma(&Source::read(pieces.join("\\").as_bytes())?.tokens)
    }

    fn pragma(&mut self, operand: &[Token]) -> Result<()> {
        let words: Vec<&str> = operand.iter().map(|token| token.text.as_str()).collect();
        match words.as_slice() {
            ["once"] => {
                let identity = self.current().found.file.identity;
                self.read_once.insert(identity);
            }
            ["GCC" | "clang", "system_header"] => self.current().is_system = true,
            ["push_macro", "(", quoted, ")"] => {
                let word = name(quoted.trim_matches('"'));
                self.saved_macros.entry(word).or_default().push(self.macros.get(&word).cloned());
            }
            ["pop_macro", "(", quoted, ")"] => {
                let word = name(quoted.trim_matches('"'));
                if let Some(definition) = self.saved_macros.get_mut(&word).and_then(Vec::pop) {
                    self.set_macro(word, definition);
                }
            }
            ["GCC" | "clang", "warning" | "error" | "poison" | "dependency", ..] => self.would_complain()?,
            _ => self.print_line(&["#pragma ", &spell(operand)]),
        }
        Ok(())
    }

    fn print_line(&mut self, pieces: &[&str]) {
        self.result.text.push(b'\n');
        for piece in pieces {
            self.result.text.extend_from_slice(piece.as_bytes());
        }
        self.result.text.push(b'\n');
    }
}
