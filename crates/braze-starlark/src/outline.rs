//! What the text of a .bzl file says of it: its docstring, and its globals with their doc comments.

use braze_core::{Name, Result};
use rustc_hash::FxHashMap;

use crate::FileKind;
use crate::syntax::{self, Lexer, Origin, Token};

const DOC_COMMENT: &str = "#:";

pub struct Outline {
    pub docstring: String,
    /// Those that the file assigns, in its order.
    pub globals: Vec<Global>,
}

pub struct Global {
    pub name: Name,
    /// From the `#:` lines above its assignment, or the one at its end.
    pub doc: Option<String>,
}

impl Outline {
    pub fn of(path: Name, source: &[u8]) -> Result<Self> {
        let text = crate::text::from_source(path, source)?;
        let program = syntax::parse(path, &text, FileKind::Bzl)?;
        let comments = doc_comments(path, &text)?;
        let mut globals = Vec::new();
        for global in program.globals.iter().filter(|global| global.origin == Origin::Assigned) {
            globals.push(Global { name: global.variable.name, doc: comments.get(&global.position.line).cloned() });
        }
        Ok(Self { docstring: program.top_level.docstring.to_string(), globals })
    }
}

/// By the first line of the statement that each belongs to.
fn doc_comments(path: Name, source: &str) -> Result<FxHashMap<u32, String>> {
    let mut comments = FxHashMap::default();
    let mut lexer = Lexer::new(path, source);
    let mut first_line = None;
    loop {
        let after_last_token = lexer.offset();
        let (token, position) = lexer.next()?;
        let passed = &source[after_last_token..lexer.offset()];
        match (token, first_line) {
            (Token::End, _) => return Ok(comments),
            (Token::Newline, Some(line)) => {
                comments.extend(text_of(passed).map(|text| (line, text.to_owned())));
                first_line = None;
            }
            (_, None) => {
                first_line = Some(position.line);
                let mut above: Vec<&str> = passed.split('\n').rev().skip(1).map_while(text_of).collect();
                above.reverse();
                if !above.is_empty() {
                    comments.insert(position.line, above.join("\n"));
                }
            }
            (_, Some(_)) => {}
        }
    }
}

fn text_of(line: &str) -> Option<&str> {
    let text = line.trim_start().strip_prefix(DOC_COMMENT)?;
    Some(text.strip_prefix(' ').unwrap_or(text))
}
