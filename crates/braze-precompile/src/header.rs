//! A shared header as the compiler will have it precompiled, and a quick stand-in for it.
//!
//! To see what a source comes to behind the header, its text need not be preprocessed again. A file that leaves the
//! preprocessor in the same state does as well, and the include guards that it defines skip all the rest.

use std::collections::BTreeMap;

use braze_core::{Name, NameSet};
use memchr::memmem;

use crate::compare::compare_orders;
use crate::inclusions::Part;
use crate::lexer::{Kind, Lexer};
use crate::{Catalogue, Compile, Difference, Reading, Unit};

/// A line that does nothing, and that `-dD` prints. It ends the header and its stand-in.
const FENCE: &str = "#undef BRAZE_END_OF_SHARED_HEADER";
/// Has the header end in the value of `__COUNTER__`.
pub const SCANNING: &str = "BRAZE_SCANNING";

/// The source of a plugin for GCC, and the line that ends a header which is precompiled with it.
pub const GCC_PLUGIN: &str = include_str!("instantiate.cc");
pub const INSTANTIATE: &str = "#pragma braze instantiate\n";

pub fn header_text(lines: &str) -> String {
    format!("{lines}{FENCE}\n#ifdef {SCANNING}\n__COUNTER__\n#endif\n")
}

pub struct SharedHeader {
    unit: Unit,
    /// Each macro that it defines or undefines, with the line that defines it at the end.
    macros: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
    counter: usize,
}

/// The name in a line of `#define` or `#undef`.
fn macro_name(line: &[u8]) -> Option<&[u8]> {
    let rest = line.strip_prefix(b"#define ").or(line.strip_prefix(b"#undef "))?;
    Lexer::new(rest).next().map(|name| name.text)
}

fn split_at_fence(preprocessed: &[u8]) -> Result<(&[u8], &[u8]), Difference> {
    let start = memmem::find(preprocessed, FENCE.as_bytes()).ok_or(Difference::SharedHeader)?;
    Ok(preprocessed.split_at(start))
}

impl SharedHeader {
    /// From the outputs of [`Compile::scan_header`] and [`Compile::list_macros`].
    pub fn read(preprocessed: &[u8], last_macros: &[u8], reading: Reading) -> Result<Self, Difference> {
        let (text, end) = split_at_fence(preprocessed)?;
        let mut macros = BTreeMap::new();
        let unit = Unit::read_with(text, reading, &mut |line| {
            macros.extend(macro_name(line).map(|name| (name.to_vec(), None)));
        });
        for line in last_macros.split(|&byte| byte == b'\n') {
            if let Some(definition) = macro_name(line).and_then(|name| macros.get_mut(name)) {
                *definition = Some(line.to_vec());
            }
        }
        let counter = Lexer::new(end).find(|token| token.kind == Kind::Literal);
        let counter = counter.and_then(|token| str::from_utf8(token.text).ok()?.parse().ok());
        match counter {
            Some(counter) if !unit.is_left_open => Ok(Self { unit, macros, counter }),
            _ => Err(Difference::SharedHeader),
        }
    }

    /// Then a warning of a compile behind it may not be one of the plain compile.
    pub fn changes_warnings(&self) -> bool {
        self.unit.changes_warnings
    }

    pub fn files(&self) -> impl Iterator<Item = Name> {
        self.unit.files()
    }

    /// Clang keeps a file's path in a precompiled header without its `./`. These flags put that back.
    pub fn respellings(&self) -> Vec<String> {
        let parts = self.unit.parts.iter().filter(|part| self.unit.asks_for_files && !part.name.starts_with('/'));
        let respelt = parts.filter(|part| part.written != part.name);
        respelt.map(|part| format!("-fmacro-prefix-map=/proc/self/cwd/{}={}", part.name, part.written)).collect()
    }

    /// `once_files` are those of its files that have `#pragma once`, as the stand-in can include them.
    pub fn stand_in(&self, once_files: &[String]) -> Vec<u8> {
        let mut macros = Vec::new();
        for (name, definition) in &self.macros {
            macros.extend([b"#undef ", &name[..], b"\n", definition.as_deref().unwrap_or_default(), b"\n"].concat());
        }
        let mut text =
            format!("#pragma GCC system_header\n{}", "#if __COUNTER__\n#endif\n".repeat(self.counter)).into_bytes();
        // Only reading such a file marks it, and that may change macros again.
        if !once_files.is_empty() {
            text.extend(&macros);
            for file in once_files {
                text.extend(format!("#include \"{file}\"\n").bytes());
            }
        }
        [&text, &macros, FENCE.as_bytes(), b"\n"].concat()
    }

    /// Reads the output of [`Compile::scan_behind`].
    pub fn read_rest(behind: &[u8], reading: Reading) -> Result<Unit, Difference> {
        Ok(Unit::read(split_at_fence(behind)?.1, reading))
    }

    pub fn compare(&self, plain: &Unit, rest: &Unit, catalogue: &Catalogue) -> Result<(), Difference> {
        if plain.asks_for_files {
            let spellings: NameSet = plain.parts.iter().map(|part| part.written).collect();
            let is_respelt = |part: &&Part| !part.name.starts_with('/') && !spellings.contains(&part.written);
            if let Some(part) = self.unit.parts.iter().find(is_respelt) {
                return Err(Difference::Text(part.name));
            }
        }
        let mut shared = self.unit.declarations();
        let header_length = shared.len();
        shared.extend(rest.declarations());
        compare_orders([&plain.declarations(), &shared], header_length, catalogue)
    }

    /// Whether `plain` has every file of the build that the compiler reads in the header and behind it.
    pub fn has_files_within(&self, plain: &Unit, rest: &Unit) -> bool {
        let known: NameSet = plain.files().collect();
        self.files().chain(rest.files()).all(|file| file.starts_with('/') || known.contains(&file))
    }

    /// A macro of the command line that the header lacked is defined after it, and would undo what it did to that one.
    pub fn check_defines(&self, compile: &Compile, header_defines: &[String]) -> Result<(), Difference> {
        if compile.macros_beyond(header_defines).any(|name| self.macros.contains_key(name)) {
            return Err(Difference::SharedHeader);
        }
        Ok(())
    }
}

/// Whether a header's text may have `#pragma once`.
pub fn is_read_once(text: &[u8]) -> bool {
    memmem::find_iter(text, "once").any(|start| text[..start].trim_ascii_end().ends_with(b"pragma"))
}
