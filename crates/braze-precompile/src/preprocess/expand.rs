//! The expansion of macros.

use braze_core::{Name, name, paths};

use super::directives::Run;
use super::macros::{Builtin, Definition, Macro, escape, stringified};
use super::source::{Kind, Token, spell};
use super::{GaveUp, Result};
use crate::Compiler;

const MISUSED: GaveUp = GaveUp("a misused macro");
/// Of arguments within arguments. It bounds the stack.
const DEEPEST: usize = 200;
/// That all the macros of one source may come to. It bounds the time and the memory.
const MOST_TOKENS: usize = 50_000_000;

#[derive(Default)]
pub struct Expansion {
    /// What comes before the rest of the file. The next token is last.
    pending: Vec<Token>,
    /// The macros that are being expanded.
    active: Vec<Name>,
    /// Whether something that came to nothing had a space before it.
    owes_space: bool,
    /// How many lists of arguments are being read or expanded.
    depth: usize,
    tokens: usize,
    counter: usize,
}

impl Expansion {
    pub fn is_in_arguments(&self) -> bool {
        self.depth > 0
    }

    /// Whether the next token is the file's.
    pub fn is_idle(&mut self) -> bool {
        self.peek().is_none()
    }

    /// Whether the token that is read now gets a space from before it.
    pub fn take_space(&mut self) -> bool {
        std::mem::take(&mut self.owes_space)
    }

    fn push(&mut self, tokens: &[Token], end: Token) {
        self.pending.push(end);
        self.pending.extend(tokens.iter().rev());
    }

    /// Passes the markers before the next token, and leaves that.
    fn peek(&mut self) -> Option<Token> {
        while let Some(&token) = self.pending.last() {
            match token.kind {
                Kind::EndOfMacro => _ = self.active.pop(),
                Kind::Nothing => self.owes_space |= token.is_spaced,
                _ => return Some(token),
            }
            self.pending.pop();
        }
        None
    }
}

#[derive(Default)]
struct Arguments {
    written: Vec<Vec<Token>>,
    /// Each when it is first needed.
    expanded: Vec<Option<Vec<Token>>>,
    /// Whether `, ## __VA_ARGS__` loses its comma.
    lacks_rest: bool,
}

impl Run<'_> {
    fn next_unexpanded(&mut self) -> Result<Token> {
        let mut token = match self.expansion.peek() {
            Some(token) => {
                self.expansion.pending.pop();
                token
            }
            None => self.next_in_file()?,
        };
        token.is_spaced |= self.expansion.take_space();
        if token.kind == Kind::Word && self.expansion.active.contains(&token.text) {
            token.kind = Kind::SpentWord;
        }
        Ok(token)
    }

    pub fn next_expanded(&mut self) -> Result<Token> {
        loop {
            let token = self.next_unexpanded()?;
            if token.kind != Kind::Word {
                return Ok(token);
            }
            match self.macros.get(&token.text).cloned() {
                Some(Definition::Builtin(builtin)) => return self.expand_builtin(builtin, token),
                Some(Definition::Text(definition)) if definition.parameters.is_none() || self.is_called() => {
                    self.expand_macro(&definition, token)?;
                }
                _ => return Ok(token),
            }
        }
    }

    fn is_called(&mut self) -> bool {
        self.expansion.peek().or_else(|| self.peek_in_file()).is_some_and(|next| next.kind == Kind::Open)
    }

    pub fn expand_all(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        self.expand_with(tokens, |_, token| Ok(token))
    }

    pub fn expand_condition(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        self.expand_with(tokens, |run, token| {
            if token.text != name!("defined") {
                return Ok(token);
            }
            let operand = if run.is_called() { run.read_parentheses()?.0 } else { vec![run.next_unexpanded()?] };
            match operand.as_slice() {
                [word] if word.is_word() => Ok(truth(run.macros.contains_key(&word.text))),
                _ => Err(MISUSED),
            }
        })
    }

    fn expand_with(&mut self, tokens: &[Token], finish: fn(&mut Self, Token) -> Result<Token>) -> Result<Vec<Token>> {
        if self.expansion.depth >= DEEPEST {
            return Err(GaveUp("macros nested too deeply"));
        }
        self.expansion.depth += 1;
        self.expansion.push(tokens, Token::marker(Kind::End));
        let mut expanded = Vec::with_capacity(tokens.len());
        loop {
            let token = self.next_expanded()?;
            if token.kind == Kind::End {
                self.expansion.depth -= 1;
                return Ok(expanded);
            }
            expanded.push(finish(self, token)?);
        }
    }

    /// Gives what is between the `(` that comes next and its `)`, and the line of that.
    fn read_parentheses(&mut self) -> Result<(Vec<Token>, u32)> {
        if self.next_unexpanded()?.kind != Kind::Open {
            return Err(MISUSED);
        }
        self.expansion.depth += 1;
        let mut inside = Vec::new();
        let mut open = 0;
        loop {
            let token = self.next_unexpanded()?;
            match token.kind {
                Kind::End => return Err(MISUSED),
                Kind::Close if open == 0 => {
                    self.expansion.depth -= 1;
                    return Ok((inside, token.line));
                }
                Kind::Close => open -= 1,
                Kind::Open => open += 1,
                _ => {}
            }
            inside.push(token);
        }
    }

    fn expand_macro(&mut self, definition: &Macro, word: Token) -> Result<()> {
        let mut arguments = Arguments::default();
        let mut line = word.line;
        if let Some(parameters) = &definition.parameters {
            let (inside, last_line) = self.read_parentheses()?;
            arguments = self.split_arguments(&inside, parameters.len(), definition.is_variadic)?;
            // GCC's `__LINE__` is where a call starts, and Clang's where it ends.
            if self.setting.compiler != Compiler::Gcc {
                line = last_line;
            }
        }
        let mut replacement = self.substitute(definition, &definition.body, &mut arguments)?;
        for token in &mut replacement {
            token.line = line;
        }
        if let Some(first) = replacement.first_mut() {
            first.is_spaced = false;
        }
        let expansion = &mut self.expansion;
        expansion.owes_space = word.is_spaced;
        expansion.active.push(word.text);
        expansion.push(&replacement, Token { kind: Kind::EndOfMacro, ..word });
        expansion.tokens += replacement.len() + 1;
        if expansion.tokens > MOST_TOKENS { Err(GaveUp("macros that grow without end")) } else { Ok(()) }
    }

    fn split_arguments(&self, inside: &[Token], count: usize, is_variadic: bool) -> Result<Arguments> {
        let mut open = 0;
        let is_separator = |token: &Token| {
            open += i32::from(token.kind == Kind::Open) - i32::from(token.kind == Kind::Close);
            token.kind == Kind::Comma && open == 0
        };
        let most = if is_variadic { count } else { usize::MAX };
        let mut written: Vec<Vec<Token>> = inside.splitn(most, is_separator).map(<[Token]>::to_vec).collect();
        let is_omitted = is_variadic && written.len() + 1 == count;
        if is_omitted {
            written.push(Vec::new());
        }
        if written.len() != count && !(count == 0 && inside.is_empty()) {
            return Err(MISUSED);
        }
        let is_strict = self.setting.compiler == Compiler::Gcc && self.macros.contains_key(&name!("__STRICT_ANSI__"));
        let lacks_rest = is_omitted || inside.is_empty() && !is_strict;
        Ok(Arguments { written, expanded: vec![None; count], lacks_rest })
    }

    fn substitute(&mut self, definition: &Macro, mut body: &[Token], arguments: &mut Arguments) -> Result<Vec<Token>> {
        let mut result: Vec<Token> = Vec::with_capacity(body.len());
        let mut is_pasted = false;
        while let Some(&token) = body.split_off_first() {
            if token.kind == Kind::Paste {
                is_pasted = true;
                continue;
            }
            let start = result.len();
            let parameter = definition.parameter(token);
            if let Some(index) = parameter {
                let stays_written = is_pasted || body.first().is_some_and(|next| next.kind == Kind::Paste);
                result.extend(if stays_written { &arguments.written[index] } else { self.expanded(arguments, index)? });
            } else if token.kind == Kind::Hash && definition.parameters.is_some() {
                let index = body.split_off_first().and_then(|&word| definition.parameter(word)).ok_or(MISUSED)?;
                result.push(stringified(&arguments.written[index]));
            } else if definition.is_variadic && token.text == name!("__VA_OPT__") {
                let optional = split_off_parentheses(&mut body).ok_or(MISUSED)?;
                if !self.expanded(arguments, arguments.written.len() - 1)?.is_empty() {
                    result.extend(self.substitute(definition, optional, arguments)?);
                }
            } else {
                result.push(token);
            }
            if result.len() == start {
                result.push(Token::marker(Kind::Nothing));
            }
            let is_rest = definition.is_variadic && parameter == Some(arguments.written.len() - 1);
            if !std::mem::take(&mut is_pasted) || start == 0 {
                result[start].is_spaced = token.is_spaced;
            } else if !is_rest || result[start - 1].kind != Kind::Comma {
                let right = result.remove(start);
                result[start - 1] = pasted(result[start - 1], right)?;
            } else if arguments.lacks_rest {
                result.remove(start - 1);
            }
        }
        Ok(result)
    }

    fn expanded<'a>(&mut self, arguments: &'a mut Arguments, index: usize) -> Result<&'a Vec<Token>> {
        match &mut arguments.expanded[index] {
            Some(tokens) => Ok(tokens),
            place => Ok(place.insert(self.expand_all(&arguments.written[index])?)),
        }
    }

    fn expand_builtin(&mut self, builtin: Builtin, word: Token) -> Result<Token> {
        let quoted = |path: &str| name(&format!("\"{}\"", escape(path)));
        let text = match builtin {
            // It acts when it reaches the output.
            Builtin::Pragma => return Ok(word),
            Builtin::Unsupported => return Err(GaveUp("a rare macro")),
            Builtin::File => quoted(&self.current_path()),
            Builtin::FileName => quoted(paths::basename(&self.current_path())),
            Builtin::BaseFile => quoted(&self.compile.source),
            Builtin::Line => name(&word.line.to_string()),
            Builtin::Counter => {
                self.expansion.counter += 1;
                name(&(self.expansion.counter - 1).to_string())
            }
            Builtin::HasInclude | Builtin::HasIncludeNext => {
                let (operand, _) = self.read_parentheses()?;
                truth(self.has_include(builtin, &operand)?).text
            }
            Builtin::Question => self.answer(word.text)?,
        };
        Ok(Token { text, kind: Kind::Literal, ..word })
    }

    fn answer(&mut self, builtin: Name) -> Result<Name> {
        let (operand, _) = self.read_parentheses()?;
        // Compilers differ in whether they expand it.
        if operand.iter().any(|token| self.macros.contains_key(&token.text)) {
            return Err(GaveUp("a question about a macro"));
        }
        Ok(self.ask(&format!("{builtin}({})", spell(&operand))))
    }
}

fn truth(holds: bool) -> Token {
    Token { text: if holds { name!("1") } else { name!("0") }, ..Token::marker(Kind::Literal) }
}

fn pasted(left: Token, right: Token) -> Result<Token> {
    let token = match (left.kind, right.kind) {
        (Kind::Nothing, _) => right,
        (_, Kind::Nothing) => left,
        _ => Token::of(&format!("{}{}", left.text, right.text)).ok_or(MISUSED)?,
    };
    Ok(Token { is_spaced: left.is_spaced, ..token })
}

fn split_off_parentheses<'a>(tokens: &mut &'a [Token]) -> Option<&'a [Token]> {
    let mut open = 0;
    let last = tokens.iter().position(|token| {
        open += i32::from(token.kind == Kind::Open) - i32::from(token.kind == Kind::Close);
        open == 0
    })?;
    tokens.split_off(..=last)?.get(1..last)
}
