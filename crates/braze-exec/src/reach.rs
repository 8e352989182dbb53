//! What a source or a header may make the compiler look at, beyond the files that the `.d` file lists.

use braze_core::{Name, name, paths};
use memchr::memmem;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// Whether the assembler may read any file.
    pub embeds_files: bool,
    /// The base names of the files that `__has_include` looks for.
    pub probes: Vec<Name>,
    /// Whether it may look for a file or a folder of any name.
    pub probes_anything: bool,
}

impl Reach {
    pub const UNKNOWN: Self = Self { embeds_files: true, probes: Vec::new(), probes_anything: true };

    pub fn of(text: &[u8]) -> Self {
        // `#include "sub/../a.h"` needs the folder `sub`.
        let passes_through_folder = memmem::find_iter(text, "/../").any(|at| text[..at].last() != Some(&b'.'));
        let mut reach =
            Self { embeds_files: embeds_files(text), probes: Vec::new(), probes_anything: passes_through_folder };
        for probe in ["__has_include", "__has_embed"] {
            for start in memmem::find_iter(text, probe) {
                let rest = &text[start + probe.len()..];
                let rest = rest.strip_prefix(b"_next").unwrap_or(rest).trim_ascii_start();
                let is_defined_here = text[..start].trim_ascii_end().ends_with(b"define");
                if let Some(operand) = rest.strip_prefix(b"(").filter(|_| !is_defined_here) {
                    reach.add_probe(operand.trim_ascii_start());
                }
            }
        }
        reach
    }

    fn add_probe(&mut self, operand: &[u8]) {
        let [b'"' | b'<', rest @ ..] = operand else {
            self.probes_anything = true;
            return;
        };
        let path = rest.split(|byte| b"\">\n".contains(byte)).next().unwrap_or_default();
        self.probes.push(name(paths::basename(&String::from_utf8_lossy(path))));
    }
}

/// Whether `text` may hold the assembler's `.incbin` or `.include`, in a string of C or by itself.
fn embeds_files(text: &[u8]) -> bool {
    const INCLUDE: &str = ".include";
    let names_file = |start: usize| matches!(text[start + INCLUDE.len()..].trim_ascii_start(), [b'"' | b'\\', ..]);
    memmem::find(text, b"incbin").is_some()
        || memmem::find(text, b"INCBIN").is_some()
        || memmem::find_iter(text, INCLUDE).any(names_file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_assemblers_ways_to_read_a_file_are_seen() {
        for text in [r#"asm(".incbin \"a\"");"#, r#"asm(".include \"a\"");"#, ".include\t\"a\"", "INCBIN(a, \"a\");"] {
            assert!(embeds_files(text.as_bytes()), "{text}");
        }
        assert!(!embeds_files(b"#include \"a\"\nfilter.include(a); filter.includes"));
    }

    #[test]
    fn a_probe_is_for_one_name_unless_a_macro_gives_it() {
        let text = b"#ifndef __has_include\n#define __has_include(x) 0\n#endif\n#if __has_include_next ( <sub/a.h>)";
        assert_eq!(Reach::of(text), Reach { probes: vec![name("a.h")], ..Reach::default() });
        assert!(Reach::of(b"#define HAS(x) __has_include(x)").probes_anything);
    }
}
