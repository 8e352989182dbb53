//! The query language: its expressions, and their parser.

mod lexer;

use braze_core::{Error, Result, bail, did_you_mean, error};

use self::lexer::Token;

/// Evaluation recurses as deeply as an expression nests.
const DEEPEST_NESTING: usize = 200;
const KEYWORDS: [&str; 6] = ["except", "in", "intersect", "let", "set", "union"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    /// Target patterns: one, or those of `set(...)`.
    Patterns(Vec<String>),
    Variable(String),
    Let {
        name: String,
        value: Box<Expr>,
        body: Box<Expr>,
    },
    /// All operators bind alike, from the left.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    Call(Call),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Union,
    Except,
    Intersect,
}

/// The arguments of each type are in the order written, and all that the function requires are there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub function: Function,
    pub words: Vec<String>,
    pub sets: Vec<Expr>,
    pub limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Parameter {
    Word,
    Set,
    /// An optional number.
    Limit,
    /// Any number of further words.
    MoreWords,
}

macro_rules! functions {
    ($($variant:ident $name:literal [$($parameter:ident),*] $usage:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function {
            $($variant,)*
        }

        impl Function {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            fn parameters(self) -> &'static [Parameter] {
                match self {
                    $(Self::$variant => &[$(Parameter::$parameter),*],)*
                }
            }

            fn usage(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!("write ", $name, "(", $usage, ")"),)*
                }
            }
        }
    };
}

functions! {
    AllPaths "allpaths" [Set, Set] "FROM, TO",
    AllRdeps "allrdeps" [Set, Limit] "TARGETS[, DEPTH]",
    Attr "attr" [Word, Word, Set] "NAME, REGEX, TARGETS",
    BuildFiles "buildfiles" [Set] "TARGETS",
    Config "config" [Set, Word] "TARGETS, CONFIGURATION",
    Deps "deps" [Set, Limit] "TARGETS[, DEPTH]",
    Executables "executables" [Set] "TARGETS",
    Filter "filter" [Word, Set] "REGEX, TARGETS",
    Inputs "inputs" [Word, Set] "REGEX, TARGETS",
    Kind "kind" [Word, Set] "REGEX, TARGETS",
    Labels "labels" [Word, Set] "ATTRIBUTE, TARGETS",
    LoadFiles "loadfiles" [Set] "TARGETS",
    Mnemonic "mnemonic" [Word, Set] "REGEX, TARGETS",
    Outputs "outputs" [Word, Set] "REGEX, TARGETS",
    RBuildFiles "rbuildfiles" [Word, MoreWords] "PATH, ...",
    Rdeps "rdeps" [Set, Set, Limit] "UNIVERSE, TARGETS[, DEPTH]",
    SamePackageRdeps "same_pkg_direct_rdeps" [Set] "TARGETS",
    Siblings "siblings" [Set] "TARGETS",
    Some "some" [Set, Limit] "TARGETS[, COUNT]",
    SomePath "somepath" [Set, Set] "FROM, TO",
    Tests "tests" [Set] "TARGETS",
    Visible "visible" [Set, Set] "VIEWERS, TARGETS",
}

impl Expr {
    pub fn parse(text: &str) -> Result<Self> {
        let parse = || {
            let mut parser = Parser { tokens: &lexer::tokens(text)?, variables: Vec::new(), depth: 0 };
            let expr = parser.expression()?;
            match parser.take() {
                Token::End => Ok(expr),
                extra => Err(expected("an operator", extra).with_hint("join targets with '+', or list them in set()")),
            }
        };
        const MOST_QUOTED: usize = 200;
        let shown = text.trim().char_indices().nth(MOST_QUOTED).map(|(end, _)| format!("{}...", &text.trim()[..end]));
        parse().map_err(|error| {
            error.context(format!("Error while parsing '{}'", shown.as_deref().unwrap_or(text.trim())))
        })
    }

    /// This expression and all inside it, from the left.
    pub fn parts(&self) -> Vec<&Self> {
        let inner: Vec<&Self> = match self {
            Self::Patterns(_) | Self::Variable(_) => Vec::new(),
            Self::Let { value, body, .. } => vec![value, body],
            Self::Chain(first, rest) => [&**first].into_iter().chain(rest.iter().map(|(_, operand)| operand)).collect(),
            Self::Call(call) => call.sets.iter().collect(),
        };
        [self].into_iter().chain(inner.into_iter().flat_map(Self::parts)).collect()
    }

    /// Whether its result is a path, whose order must be kept.
    pub fn is_path(&self) -> bool {
        matches!(self, Self::Call(call) if call.function == Function::SomePath)
    }

    pub fn patterns(&self) -> Vec<String> {
        let lists =
            self.parts().into_iter().filter_map(|part| if let Self::Patterns(all) = part { Some(all) } else { None });
        lists.flatten().cloned().collect()
    }

    pub fn functions(&self) -> impl Iterator<Item = Function> {
        self.parts().into_iter().filter_map(|part| if let Self::Call(call) = part { Some(call.function) } else { None })
    }
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
    /// Those of the `let`s around this place.
    variables: Vec<&'a str>,
    depth: usize,
}

fn expected(wanted: &str, found: Token) -> Error {
    error!("expected {wanted}, found {found}")
}

fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit()) && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens.first().copied().unwrap_or(Token::End)
    }

    fn take(&mut self) -> Token<'a> {
        self.tokens.split_off_first().copied().unwrap_or(Token::End)
    }

    fn take_if(&mut self, wanted: Token) -> bool {
        self.peek() == wanted && self.take() == wanted
    }

    fn expect(&mut self, wanted: Token) -> Result<()> {
        if self.take_if(wanted) { Ok(()) } else { Err(expected(&wanted.to_string(), self.peek())) }
    }

    fn word(&mut self, role: &str) -> Result<&'a str> {
        match self.take() {
            Token::Quoted(word) => Ok(word),
            Token::Bare(word) if !KEYWORDS.contains(&word) => Ok(word),
            other => Err(expected(role, other)),
        }
    }

    fn expression(&mut self) -> Result<Expr> {
        if self.depth == DEEPEST_NESTING {
            return Err(error!("it nests more than {DEEPEST_NESTING} deep").with_hint("list many targets in one set()"));
        }
        self.depth += 1;
        let first = self.operand()?;
        let mut rest = Vec::new();
        while let Some(operator) = self.operator() {
            rest.push((operator, self.operand()?));
        }
        self.depth -= 1;
        Ok(if rest.is_empty() { first } else { Expr::Chain(first.into(), rest) })
    }

    fn operator(&mut self) -> Option<Operator> {
        let operator = match self.peek() {
            Token::Mark('+') | Token::Bare("union") => Operator::Union,
            Token::Mark('-') | Token::Bare("except") => Operator::Except,
            Token::Mark('^') | Token::Bare("intersect") => Operator::Intersect,
            _ => return None,
        };
        self.take();
        Some(operator)
    }

    fn operand(&mut self) -> Result<Expr> {
        if self.take_if(Token::Mark('(')) {
            let inner = self.expression()?;
            self.expect(Token::Mark(')'))?;
            return Ok(inner);
        }
        if self.take_if(Token::Bare("let")) {
            return self.binding();
        }
        if self.take_if(Token::Bare("set")) {
            return self.set();
        }
        let word = self.word("a target pattern or a function")?;
        match word.strip_prefix('$').filter(|name| is_identifier(name)) {
            _ if self.take_if(Token::Mark('(')) => self.call(word),
            Some(name) if self.variables.contains(&name) => Ok(Expr::Variable(name.to_owned())),
            Some(name) => Err(error!("undefined variable '{name}'").with_hint(format!("let {name} = TARGETS in ..."))),
            None => Ok(Expr::Patterns(vec![word.to_owned()])),
        }
    }

    fn binding(&mut self) -> Result<Expr> {
        let name = self.word("a variable's name")?;
        if !is_identifier(name) {
            bail!("'{name}' is not a valid name for a variable");
        }
        self.expect(Token::Mark('='))?;
        let value = self.expression()?.into();
        self.expect(Token::Bare("in"))?;
        self.variables.push(name);
        let body = self.expression()?.into();
        self.variables.pop();
        Ok(Expr::Let { name: name.to_owned(), value, body })
    }

    fn set(&mut self) -> Result<Expr> {
        self.expect(Token::Mark('('))?;
        let mut patterns = Vec::new();
        while !self.take_if(Token::Mark(')')) {
            let pattern = self.word("a target pattern or ')'");
            let pattern = pattern.map_err(|error| error.with_hint("only spaces separate the patterns of set()"))?;
            patterns.push(pattern.to_owned());
        }
        Ok(Expr::Patterns(patterns))
    }

    fn call(&mut self, name: &str) -> Result<Expr> {
        let Some(function) = Function::ALL.iter().copied().find(|function| function.name() == name) else {
            let names = Function::ALL.iter().map(|function| function.name());
            return Err(error!("unknown function '{name}'").with_optional_hint(did_you_mean(name, names)));
        };
        let call = self.arguments(function);
        call.map(Expr::Call)
            .map_err(|error| if error.hint().is_some() { error } else { error.with_hint(function.usage()) })
    }

    fn arguments(&mut self, function: Function) -> Result<Call> {
        const COMMA: Token = Token::Mark(',');
        let mut call = Call { function, words: Vec::new(), sets: Vec::new(), limit: None };
        for (position, parameter) in function.parameters().iter().enumerate() {
            if position > 0 && matches!(parameter, Parameter::Word | Parameter::Set) {
                self.expect(COMMA)?;
            }
            match parameter {
                Parameter::Word => call.words.push(self.word("a word")?.to_owned()),
                Parameter::Set => call.sets.push(self.expression()?),
                Parameter::Limit if self.take_if(COMMA) => {
                    let word = self.word("a number")?;
                    call.limit = Some(word.parse().map_err(|_| expected("a number", Token::Bare(word)))?);
                }
                Parameter::Limit => {}
                Parameter::MoreWords => {
                    while self.take_if(COMMA) {
                        call.words.push(self.word("a word")?.to_owned());
                    }
                }
            }
        }
        self.expect(Token::Mark(')'))?;
        Ok(call)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_canonical_repository_name_may_hold_a_plus() {
        let patterns = |text| Expr::parse(text).unwrap().patterns();
        assert_eq!(patterns("//a:b-c+//d -//e"), ["//a:b-c", "//d", "//e"]);
        assert_eq!(patterns("@@dep+//a:b ^ set('//c:d+e' f/...)"), ["@@dep+//a:b", "//c:d+e", "f/..."]);
    }

    #[test]
    fn length_is_free_but_depth_is_not() {
        assert_eq!(Expr::parse(&["//a"; 20_000].join("+")).unwrap().patterns().len(), 20_000);
        assert!(Expr::parse(&"deps(".repeat(20_000)).unwrap_err().message().ends_with("nests more than 200 deep"));
    }
}
