//! The words and symbols of the language.

use super::BinaryOp;
use crate::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Identifier(&'a str),
    Literal(Value),
    Operator(BinaryOp),
    /// `+=` and its like.
    Update(BinaryOp),
    /// A bracket, or one of `, . : ; = ~`.
    Mark(char),
    StarStar,
    Newline,
    Indent,
    Outdent,
    End,
    // The keywords.
    Break,
    Continue,
    Def,
    Elif,
    Else,
    For,
    If,
    Lambda,
    Load,
    Not,
    Pass,
    Return,
}

impl<'a> Token<'a> {
    /// Fails with the reason for a word of Python that Starlark reserves.
    pub fn from_word(word: &'a str) -> Result<Self, String> {
        let instead = |advice: &str| Err(format!("'{word}' not supported, {advice}"));
        Ok(match word {
            "and" => Token::Operator(BinaryOp::And),
            "or" => Token::Operator(BinaryOp::Or),
            "in" => Token::Operator(BinaryOp::In),
            "break" => Token::Break,
            "continue" => Token::Continue,
            "def" => Token::Def,
            "elif" => Token::Elif,
            "else" => Token::Else,
            "for" => Token::For,
            "if" => Token::If,
            "lambda" => Token::Lambda,
            "load" => Token::Load,
            "not" => Token::Not,
            "pass" => Token::Pass,
            "return" => Token::Return,
            "assert" | "raise" => return instead("use 'fail' instead"),
            "del" => return instead("use '.pop()' to delete an item from a dictionary or a list"),
            "import" => return instead("use 'load' instead"),
            "is" => return instead("use '==' instead"),
            "try" => return instead("all exceptions are fatal"),
            "while" => return instead("use 'for' instead"),
            "as" | "class" | "except" | "finally" | "from" | "global" | "nonlocal" | "with" | "yield" => {
                return Err(format!("keyword '{word}' not supported"));
            }
            _ => Token::Identifier(word),
        })
    }

    /// The symbol at the start of `text`, and its length.
    pub fn from_symbol(text: &[u8]) -> Option<(Self, usize)> {
        let comparison = |op, length| Some((Token::Operator(op), length));
        let (op, length) = match text {
            [b'=', b'=', ..] => return comparison(BinaryOp::Equal, 2),
            [mark @ (b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b'.' | b':' | b';' | b'=' | b'~'), ..] => {
                return Some((Token::Mark(char::from(*mark)), 1));
            }
            [b'*', b'*', ..] => return Some((Token::StarStar, 2)),
            [b'<', b'<', ..] => (BinaryOp::ShiftLeft, 2),
            [b'>', b'>', ..] => (BinaryOp::ShiftRight, 2),
            [b'/', b'/', ..] => (BinaryOp::FloorDivide, 2),
            [b'!', b'=', ..] => return comparison(BinaryOp::NotEqual, 2),
            [b'<', b'=', ..] => return comparison(BinaryOp::LessEqual, 2),
            [b'>', b'=', ..] => return comparison(BinaryOp::GreaterEqual, 2),
            [b'<', ..] => return comparison(BinaryOp::Less, 1),
            [b'>', ..] => return comparison(BinaryOp::Greater, 1),
            [b'+', ..] => (BinaryOp::Add, 1),
            [b'-', ..] => (BinaryOp::Subtract, 1),
            [b'*', ..] => (BinaryOp::Multiply, 1),
            [b'/', ..] => (BinaryOp::Divide, 1),
            [b'%', ..] => (BinaryOp::Remainder, 1),
            [b'|', ..] => (BinaryOp::BitOr, 1),
            [b'&', ..] => (BinaryOp::BitAnd, 1),
            [b'^', ..] => (BinaryOp::BitXor, 1),
            _ => return None,
        };
        Some(if text.get(length) == Some(&b'=') {
            (Token::Update(op), length + 1)
        } else {
            (Token::Operator(op), length)
        })
    }

    /// How a syntax error names the token.
    pub fn describe(&self) -> String {
        match self {
            Token::Identifier(word) => (*word).to_owned(),
            Token::Literal(value) => value.to_string(),
            Token::Operator(op) => op.symbol().to_owned(),
            Token::Update(op) => format!("{}=", op.symbol()),
            Token::Mark(mark) => mark.to_string(),
            Token::StarStar => "**".to_owned(),
            Token::End => "EOF".to_owned(),
            keyword_or_layout => format!("{keyword_or_layout:?}").to_lowercase(),
        }
    }
}
