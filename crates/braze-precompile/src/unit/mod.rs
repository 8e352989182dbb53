//! A translation unit, read from the output of `-E -dD -dI` and cut into the declarations of its namespaces.

mod passages;
#[cfg(test)]
mod tests;

use std::ops::Range;

use braze_core::{Digest, Hasher, Name, paths};
use memchr::memmem;

pub use self::passages::Passage;
use self::passages::Sighting;
use crate::catalogue::{Catalogue, Id};
use crate::declaration::{Declaration, Place, Symbol, symbol};
use crate::head::Head;
use crate::inclusions::{Inclusions, Part};
use crate::lexer::{Kind, Lexer, Token};
use crate::pragmas::{Pragmas, spell_pragma};
use crate::{Compile, Compiler};

/// What it takes to read the output of a compile's preprocessor.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub compile: &'a Compile,
    /// These hold the toolchain's own headers.
    pub builtin_folders: &'a [Name],
    pub catalogue: &'a Catalogue,
}

#[derive(Default)]
pub struct Unit {
    /// `None` for one that only passes for GCC or Clang.
    pub compiler: Option<Compiler>,
    /// Of all its declarations, in their order.
    pub digest: Digest,
    /// Whether it leaves a pragma in force or a brace open, which a precompiled header would forget.
    pub(crate) is_left_open: bool,
    /// Whether it leaves a warning turned on or off.
    pub(crate) changes_warnings: bool,
    /// Whether a default argument may give the file of its call, which no token shows.
    pub(crate) asks_for_files: bool,
    /// In runs, since a header's declarations mostly have consecutive ids.
    declarations: Vec<Range<Id>>,
    pub(crate) parts: Box<[Part]>,
}

/// A pair of braces around declarations.
#[derive(Clone)]
struct Scope {
    head: Vec<u8>,
    is_linkage: bool,
    /// What it adds to a qualified name: nothing if it is inline or anonymous.
    names: Vec<Symbol>,
}

struct Reader<'a> {
    catalogue: &'a Catalogue,
    unit: Unit,
    inclusions: Inclusions,
    /// Whether the lines are the compiler's own macros, or those of its command line.
    is_predefining: bool,
    whole: Hasher,
    on_macro: &'a mut dyn FnMut(&[u8]),
    scopes: Vec<Scope>,
    pragmas: Pragmas<'a>,
    /// Since the start of the passage.
    sightings: Vec<Sighting>,
    // The declaration that is being read.
    tokens: Vec<Token<'a>>,
    head: Head,
    spelling: Vec<u8>,
}

impl Unit {
    pub fn read(text: &[u8], reading: Reading) -> Self {
        Self::read_with(text, reading, &mut |_| {})
    }

    /// `on_macro` gets each `#define` and `#undef` of its files.
    pub(crate) fn read_with(text: &[u8], reading: Reading, on_macro: &mut dyn FnMut(&[u8])) -> Self {
        let Reading { compile, builtin_folders, catalogue } = reading;
        let folders = builtin_folders.iter().map(|folder| &**folder).chain(compile.standard_folders());
        let asks_for_files = ["__builtin_FILE", "__builtin_source_location"]
            .iter()
            .any(|word| memmem::find(text, word.as_bytes()).is_some());
        let mut reader = Reader {
            catalogue,
            unit: Self { compiler: Compiler::that_wrote(text), asks_for_files, ..Self::default() },
            inclusions: Inclusions::new(&compile.source, folders),
            is_predefining: false,
            whole: Hasher::default(),
            on_macro,
            scopes: Vec::new(),
            pragmas: Pragmas::new(compile.errors()),
            sightings: Vec::new(),
            tokens: Vec::new(),
            head: Head::default(),
            spelling: Vec::new(),
        };
        if asks_for_files {
            reader.inclusions.mind_spellings();
        }
        let mut lexer = Lexer::new(text);
        while let Some(directive) = reader.passage(&mut lexer) {
            reader.directive(directive);
        }
        reader.end_declaration();
        reader.unit.is_left_open = !reader.is_at_top() || reader.pragmas.bear_on_result();
        reader.unit.changes_warnings = !reader.pragmas.is_empty();
        Self { digest: reader.whole.finish(), parts: reader.inclusions.finish(), ..reader.unit }
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = Name> {
        self.parts.iter().map(|part| part.name).filter(|name| !name.starts_with(['#', '<']))
    }

    pub(crate) fn declarations(&self) -> Vec<Id> {
        self.declarations.iter().cloned().flatten().collect()
    }
}

impl<'a> Reader<'a> {
    /// What looked like a function's body may have been a member's initialiser, or a `try` block.
    fn ends_function(&self, next: Token) -> bool {
        let is_past_body = self.head.is_function() && self.tokens.last().is_some_and(|last| last.is("}"));
        self.head.depth == 0 && is_past_body && !next.is_any(&[",", "{", ".", "catch"])
    }

    fn token(&mut self, token: Token<'a>) {
        if self.head.depth == 0 {
            if token.is_any(&["}", ";"]) || self.ends_function(token) {
                self.end_declaration();
            }
            if token.is("}") {
                self.scopes.pop();
            }
            if token.is_any(&["}", ";"]) || token.is("{") && self.open_scope() {
                return;
            }
        }
        self.tokens.push(token);
        self.head.take_last(&self.tokens);
    }

    fn open_scope(&mut self) -> bool {
        let (is_linkage, path) = match self.tokens.as_slice() {
            [first, language] if first.is("extern") && language.kind == Kind::Literal => (true, &[][..]),
            [first, second, ..] if first.is("inline") && second.is("namespace") => (false, &[][..]),
            [first, path @ ..] if first.is("namespace") => (false, path),
            _ => return false,
        };
        let path = path.iter().take_while(|token| !token.is_any(&["__attribute__", "inline"]));
        let names = path.filter(|token| token.kind == Kind::Word).map(|token| symbol(token.text)).collect();
        let head = self.tokens.drain(..).map(|token| token.text).collect::<Vec<_>>().join(&b' ');
        self.scopes.push(Scope { head, is_linkage, names });
        self.head = Head::default();
        true
    }

    fn end_declaration(&mut self) {
        if self.tokens.is_empty() {
            return;
        }
        self.spell_declaration();
        let digest = Digest::of(&self.spelling);
        let id = self.catalogue.add(digest, || {
            let file = &self.inclusions.file;
            let namespace = self.scopes.iter().flat_map(|scope| scope.names.iter().copied()).collect();
            Declaration::of(&self.tokens, &self.head, Place { file: file.path, is_builtin: file.is_builtin, namespace })
        });
        // Other code instantiates templates, which takes longer than reading them.
        let is_light = self.inclusions.file.is_builtin || self.tokens[0].is("template");
        let sighting = Sighting { id, digest, size: self.spelling.len() * if is_light { 1 } else { 3 } };
        self.add(sighting);
        self.sightings.push(sighting);
        self.tokens.clear();
        self.head = Head::default();
    }

    fn add(&mut self, Sighting { id, digest, size }: Sighting) {
        match self.unit.declarations.last_mut() {
            Some(run) if run.end == id => run.end += 1,
            _ => self.unit.declarations.push(id..id + 1),
        }
        self.whole.digest(&digest);
        self.inclusions.add_declaration(&digest, size);
    }

    /// All around a declaration that bears on its meaning or its warnings.
    fn spell_surroundings(&mut self) {
        let file = &self.inclusions.file;
        let text = &mut self.spelling;
        text.clear();
        text.push(if file.is_builtin { 2 } else { file.is_system.into() });
        // So the file that is blamed for a difference does not depend on which source was read first.
        if !file.is_builtin && self.inclusions.is_in_header() {
            text.extend(paths::basename(&file.path).as_bytes());
        }
        // The toolchain's headers are included from inside `extern "C"` and outside, and set their own linkage.
        for scope in self.scopes.iter().filter(|scope| !(scope.is_linkage && file.is_builtin)) {
            text.extend(&scope.head);
            text.push(b'{');
        }
        self.pragmas.spell(file.is_builtin, text);
    }

    fn spell_declaration(&mut self) {
        self.spell_surroundings();
        let text = &mut self.spelling;
        let mut last = Token::NONE;
        let tokens = if self.inclusions.file.is_builtin { without_order_of_glibc(&self.tokens) } else { &self.tokens };
        for (index, &token) in tokens.iter().enumerate() {
            let is_completing = token.completes_operator(last);
            if !is_completing {
                text.push(b' ');
            }
            if token.kind == Kind::Directive {
                spell_pragma(token.text, text);
            } else {
                text.extend(token.text);
            }
            // `>>>` is `>>` and `>`, with or without a space. Only a shift can grow further, by `=`.
            let grows = || token.is_any(&["<", ">"]) && tokens.get(index + 1).is_some_and(|next| next.is("="));
            last = if is_completing && !grows() { Token::NONE } else { token };
        }
    }

    fn directive(&mut self, token: Token<'a>) {
        let line = token.text.trim_ascii_end();
        if line.starts_with(b"# ") {
            self.line_marker(&String::from_utf8_lossy(line));
        } else if line.starts_with(b"#include") {
            self.inclusions.include(&String::from_utf8_lossy(line));
        } else if line.starts_with(b"#define ") || line.starts_with(b"#undef ") {
            if !self.is_predefining {
                (self.on_macro)(line);
                self.inclusions.define(line);
            }
        } else if self.pragmas.take(line, self.head.depth > 0, self.inclusions.file.is_builtin) {
            self.tokens.push(token);
        }
    }

    /// `# LINE "FILE" FLAGS`, where 1 enters the file, 2 returns to it, and 3 makes it a system header.
    fn line_marker(&mut self, line: &str) {
        let Some((path, flags)) = line.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"')) else { return };
        self.is_predefining = path.starts_with('<');
        if flags.contains(['1', '2']) && self.head.depth == 0 {
            self.end_declaration();
        }
        if flags.contains('1') {
            self.inclusions.enter(path, flags.contains('3'), self.is_at_top());
        } else if flags.contains('2') {
            self.inclusions.leave();
        }
    }

    fn is_at_top(&self) -> bool {
        self.tokens.is_empty() && self.scopes.is_empty()
    }
}

/// glibc names a function's deallocator only if that has been declared, and `realpath` looks at the size of its buffer
/// only if `PATH_MAX` is known. Both depend on the order of its headers, and decide only a warning.
fn without_order_of_glibc<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    // <stdint.h> and <unistd.h> spell the same type in two ways.
    if tokens[0].is("typedef") && tokens[tokens.len() - 1].is("intptr_t") {
        return &tokens[tokens.len() - 1..];
    }
    let is_prototype = tokens.last().is_some_and(|last| last.is(")"));
    let is_cut = |token: &Token| if is_prototype { token.is("__malloc__") } else { token.is("__realpath_alias") };
    &tokens[..tokens.iter().position(is_cut).unwrap_or(tokens.len())]
}
