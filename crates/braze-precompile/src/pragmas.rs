//! The pragmas that are in force at a point of a translation unit.

use memchr::memmem;

use crate::lexer::Lexer;

/// These hold until they are popped, wherever they stand.
const LASTING: [&str; 6] = ["attribute", "diagnostic", "options", "pack", "visibility", "warning"];
/// These act at once, or on the next statement.
const PASSING: [&str; 9] =
    ["endregion", "mark", "message", "omp", "once", "pop_macro", "push_macro", "region", "system_header"];
/// Parts of the names of warnings that GCC or Clang makes errors unasked.
const ERRORS_BY_DEFAULT: [&str; 5] =
    ["enum-constexpr-conversion", "narrowing", "non-pod-varargs", "register", "reserved-user-defined-literal"];

pub struct Pragmas<'a> {
    in_force: Vec<Pragma<'a>>,
    /// Parts of the names of the warnings that are errors. An empty one stands for all.
    errors: Vec<&'a str>,
}

struct Pragma<'a> {
    line: &'a [u8],
    subject: &'a [u8],
    is_push: bool,
    is_builtin: bool,
    /// Whether it turns only such a warning on or off as is no error.
    is_harmless: bool,
}

impl<'a> Pragmas<'a> {
    pub fn new(mut errors: Vec<&'a str>) -> Self {
        errors.extend(ERRORS_BY_DEFAULT);
        Self { in_force: Vec::new(), errors }
    }

    /// Says whether the line is also a part of the declaration at hand.
    pub fn take(&mut self, line: &'a [u8], is_in_declaration: bool, is_builtin: bool) -> bool {
        let mut words: Vec<&[u8]> = Lexer::new(&line[1..]).map(|word| word.text).skip(1).collect();
        words.retain(|word| !matches!(*word, b"GCC" | b"clang"));
        let subject: &[u8] = match words.first().copied().unwrap_or_default() {
            b"push_options" | b"pop_options" | b"target" | b"optimize" => b"options",
            first => first,
        };
        let is_among = |subjects: &[&str]| subjects.iter().any(|known| known.as_bytes() == subject);
        if is_among(&PASSING) || is_in_declaration && !is_among(&LASTING) {
            return is_in_declaration || subject == b"omp";
        }
        let says = |verb: &[u8]| words.iter().take(3).any(|word| word.starts_with(verb));
        if says(b"pop") {
            while let Some(index) = self.in_force.iter().rposition(|earlier| earlier.subject == subject) {
                if self.in_force.remove(index).is_push {
                    break;
                }
            }
        } else if subject == b"pack"
            && words.len() == 3
            && !self.in_force.iter().any(|it| it.subject == subject && it.is_push)
        {
            // `#pragma pack()` goes back to the default.
            self.in_force.retain(|earlier| earlier.subject != subject);
        } else {
            let is_push = says(b"push");
            let is_error = |error: &&str| memmem::find(line, error.as_bytes()).is_some();
            let is_harmless =
                subject == b"diagnostic" && (is_push || !says(b"error") && !self.errors.iter().any(is_error));
            self.in_force.push(Pragma { line, subject, is_push, is_builtin, is_harmless });
        }
        is_in_declaration
    }

    pub fn is_empty(&self) -> bool {
        self.in_force.is_empty()
    }

    pub fn bear_on_result(&self) -> bool {
        self.in_force.iter().any(|pragma| !pragma.is_harmless)
    }

    /// The toolchain's headers include each other under pragmas of their own, in any order and to the same effect.
    pub fn spell(&self, for_builtin: bool, text: &mut Vec<u8>) {
        for pragma in &self.in_force {
            let is_idle = pragma.is_builtin || matches!(pragma.subject, b"diagnostic" | b"warning");
            if !(pragma.is_harmless || for_builtin && is_idle) {
                spell_pragma(pragma.line, text);
            }
        }
    }
}

/// Without its spaces, which each preprocessor prints in its own way.
pub fn spell_pragma(line: &[u8], text: &mut Vec<u8>) {
    text.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
}
