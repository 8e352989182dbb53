//! What a `#define` says, and the macros that the compiler has by itself.

use std::sync::Arc;

use braze_core::{Name, name};

use super::source::{Kind, Token, spell};

pub struct Macro {
    pub name: Name,
    /// `None` for a macro like an object.
    pub parameters: Option<Vec<Name>>,
    /// Whether the last parameter takes all further arguments.
    pub is_variadic: bool,
    pub body: Box<[Token]>,
    /// As `-dD` prints it.
    pub line: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    File,
    FileName,
    BaseFile,
    Line,
    Counter,
    Pragma,
    HasInclude,
    HasIncludeNext,
    /// Only the compiler knows the answer.
    Question,
    Unsupported,
}

/// Which of these a compiler has depends on its version.
pub const BUILTINS: [(Builtin, &[&str]); 10] = [
    (Builtin::File, &["__FILE__"]),
    (Builtin::FileName, &["__FILE_NAME__"]),
    (Builtin::BaseFile, &["__BASE_FILE__"]),
    (Builtin::Line, &["__LINE__"]),
    (Builtin::Counter, &["__COUNTER__"]),
    (Builtin::Pragma, &["_Pragma"]),
    (Builtin::HasInclude, &["__has_include"]),
    (Builtin::HasIncludeNext, &["__has_include_next"]),
    (
        Builtin::Question,
        &[
            "__building_module",
            "__has_attribute",
            "__has_builtin",
            "__has_c_attribute",
            "__has_constexpr_builtin",
            "__has_cpp_attribute",
            "__has_declspec_attribute",
            "__has_extension",
            "__has_feature",
            "__has_warning",
            "__is_identifier",
            "__is_target_arch",
            "__is_target_environment",
            "__is_target_os",
            "__is_target_vendor",
        ],
    ),
    (Builtin::Unsupported, &["__DATE__", "__INCLUDE_LEVEL__", "__TIME__", "__TIMESTAMP__", "__has_embed"]),
];

#[derive(Clone)]
pub enum Definition {
    Text(Arc<Macro>),
    Builtin(Builtin),
}

impl Macro {
    /// From what follows `#define`.
    pub fn parse(tokens: &[Token]) -> Option<Self> {
        let (word, mut body) = tokens.split_first().filter(|(word, _)| word.is_word())?;
        let mut parameters = None;
        let mut is_variadic = false;
        let mut line = format!("#define {}", word.text);
        if body.first().is_some_and(|first| first.kind == Kind::Open && !first.is_spaced) {
            let list;
            (list, body) = body.split_at(body.iter().position(|token| token.kind == Kind::Close)? + 1);
            let mut names: Vec<Name> = list.iter().filter(|token| token.is_word()).map(|token| token.text).collect();
            if let [.., before, dots, _] = list
                && dots.text == "..."
            {
                is_variadic = true;
                names.extend((!before.is_word()).then(|| name!("__VA_ARGS__")));
            }
            parameters = Some(names);
            line.extend(list.iter().map(|token| token.text.as_str()));
        }
        if [body.first(), body.last()].iter().flatten().any(|token| token.kind == Kind::Paste) {
            return None;
        }
        line.extend([" ", &spell(body)]);
        Some(Self { name: word.text, parameters, is_variadic, body: body.into(), line })
    }

    pub fn parameter(&self, token: Token) -> Option<usize> {
        self.parameters.as_ref()?.iter().position(|&parameter| parameter == token.text)
    }
}

/// The literal that `#` makes.
pub fn stringified(tokens: &[Token]) -> Token {
    let escaped = |&token: &Token| match token.kind {
        Kind::Literal => Token { text: name(&escape(&token.text)), ..token },
        _ => token,
    };
    let text = spell(&tokens.iter().map(escaped).collect::<Vec<_>>());
    Token { text: name(&format!("\"{text}\"")), ..Token::marker(Kind::Literal) }
}

pub fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}
