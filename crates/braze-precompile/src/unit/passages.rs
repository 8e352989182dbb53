//! The text between two directives. Most is the same in every unit, so only the first has to read it.

use braze_core::{Digest, Hasher};
use memchr::memchr_iter;

use super::{Reader, Scope};
use crate::catalogue::Id;
use crate::lexer::{Kind, Lexer, Token};

/// In bytes. A shorter one is read as quickly as it is looked up.
const SHORTEST_PASSAGE: usize = 256;

/// What one has come to.
pub struct Passage {
    declarations: Vec<Sighting>,
    /// Those that are open at its end.
    scopes: Vec<Scope>,
    /// In bytes, without a last declaration that may go on.
    length: usize,
}

#[derive(Clone, Copy)]
pub struct Sighting {
    pub id: Id,
    pub digest: Digest,
    /// In bytes, weighted by the time that they take.
    pub size: usize,
}

impl<'a> Reader<'a> {
    /// Reads up to the next directive, and gives that.
    pub(super) fn passage(&mut self, lexer: &mut Lexer<'a>) -> Option<Token<'a>> {
        // A declaration that began before the last directive is read to its end first.
        while !self.tokens.is_empty() {
            let before = lexer.clone();
            let token = lexer.next()?;
            if token.kind == Kind::Directive {
                return Some(token);
            } else if self.ends_function(token) {
                self.end_declaration();
                *lexer = before;
            } else {
                self.token(token);
            }
        }
        let rest = lexer.rest();
        let text = &rest[..memchr_iter(b'#', rest).find(|&at| at == 0 || rest[at - 1] == b'\n').unwrap_or(rest.len())];
        if text.len() < SHORTEST_PASSAGE {
            return self.tokens_before_directive(lexer);
        }
        let key = self.passage_key(text);
        if let Some(known) = self.catalogue.passage(&key) {
            for &sighting in &known.declarations {
                self.add(sighting);
            }
            self.scopes.clone_from(&known.scopes);
            lexer.pass(known.length);
            return self.tokens_before_directive(lexer);
        }
        self.sightings.clear();
        let directive = self.tokens_before_directive(lexer)?;
        let offset = |token: &Token| token.text.as_ptr().addr() - text.as_ptr().addr();
        // Not so if that `#` is inside a raw string.
        if offset(&directive) == text.len() {
            let length = self.tokens.first().map_or(text.len(), offset);
            let passage = Passage { declarations: self.sightings.clone(), scopes: self.scopes.clone(), length };
            self.catalogue.add_passage(key, passage);
        }
        Some(directive)
    }

    fn passage_key(&mut self, text: &[u8]) -> Digest {
        self.spell_surroundings();
        let mut hasher = Hasher::default();
        hasher.field(&self.spelling);
        for scope in &self.scopes {
            hasher.field(&scope.head);
        }
        hasher.field(text);
        hasher.finish()
    }

    fn tokens_before_directive(&mut self, lexer: &mut Lexer<'a>) -> Option<Token<'a>> {
        for token in lexer {
            if token.kind == Kind::Directive {
                return Some(token);
            }
            self.token(token);
        }
        None
    }
}
