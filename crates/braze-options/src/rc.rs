//! rc files, read into lines of words with their imports in place.

use std::cmp::Ordering;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use braze_core::{Dialect, Error, Location, Result, bail, did_you_mean, error, report, text};

use crate::Command;

/// Sections that are valid, though no [`Command`] has their name.
const OTHER_SECTIONS: &[&str] =
    &["always", "analyze-profile", "common", "license", "mobile-install", "print_action", "startup"];

/// Files that import each other twice over multiply; no real workspace comes near this.
const MOST_FILES: usize = 1000;

/// `section:config words...`
#[derive(Debug)]
pub struct RcLine {
    pub section: String,
    pub config: Option<String>,
    pub words: Vec<String>,
    pub location: Location,
}

pub struct RcReader<'a> {
    root: &'a Path,
    working_directory: &'a Path,
    dialect: Dialect,
    /// The real paths of the files being read, the outermost first.
    importers: Vec<PathBuf>,
    seen: Vec<PathBuf>,
    pub lines: Vec<RcLine>,
}

impl<'a> RcReader<'a> {
    pub fn new(root: &'a Path, working_directory: &'a Path, dialect: Dialect) -> Self {
        Self { root, working_directory, dialect, importers: Vec::new(), seen: Vec::new(), lines: Vec::new() }
    }

    /// Reads a file with all that it imports. One that is not `required` may be missing.
    pub fn read(&mut self, path: &Path, required: bool) -> Result<()> {
        let path = self.working_directory.join(path);
        let text = match text::read_file(&path) {
            Ok(text) => text,
            Err(cause) if required => return Err(Error::io("read the rc file", &path, &cause)),
            Err(cause) => {
                if !matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
                    report::warning(Error::io("read the rc file", &path, &cause));
                }
                return Ok(());
            }
        };
        let real_path = path.canonicalize().unwrap_or_else(|_| path.clone());
        if self.importers.contains(&real_path) {
            let chain: Vec<_> = self.importers.iter().chain([&real_path]).map(|path| path.to_string_lossy()).collect();
            return Err(error!("rc files import each other: {}", chain.join(" -> ")).with_hint("remove one import"));
        }
        // A workspace at the home folder has one file in both roles.
        if self.importers.is_empty() && self.seen.contains(&real_path) {
            return Ok(());
        }
        if self.seen.len() == MOST_FILES {
            bail!("rc files import more than {MOST_FILES} files");
        }
        self.seen.push(real_path.clone());
        self.importers.push(real_path);
        for (line, words) in logical_lines(&text) {
            let location = Location { line, ..Location::whole_file(&path) };
            self.add_line(words, location).map_err(|error| error.at(location))?;
        }
        self.importers.pop();
        Ok(())
    }

    fn add_line(&mut self, mut words: Vec<String>, location: Location) -> Result<()> {
        let head = words.remove(0);
        match (head.as_str(), words.as_slice()) {
            ("import", [path]) => self.import(path, true),
            ("try-import", [path]) => self.import(path, false),
            ("try-import-if-bazel-version", [condition, path]) => {
                if version_matches(condition, self.dialect)? {
                    self.import(path, false)
                } else {
                    Ok(())
                }
            }
            ("import" | "try-import" | "try-import-if-bazel-version", _) => {
                Err(error!("invalid '{head}' line").with_hint("name one file, in quotes if its path has spaces"))
            }
            _ => {
                let (section, config) = head.split_once(':').map_or((&*head, None), |(a, b)| (a, Some(b.to_owned())));
                warn_of_unknown_section(section, location);
                self.lines.push(RcLine { section: section.to_owned(), config, words, location });
                Ok(())
            }
        }
    }

    fn import(&mut self, written: &str, required: bool) -> Result<()> {
        let Dialect { version, major, minor } = self.dialect;
        let path = written
            .replace("%bazel.version.major.minor%", &format!("{major}.{minor}"))
            .replace("%bazel.version.major%", &major.to_string())
            .replace("%bazel.version%", &version);
        let path = path.strip_prefix("%workspace%/").map_or_else(|| PathBuf::from(&path), |rest| self.root.join(rest));
        if required && !self.working_directory.join(&path).exists() {
            return Err(error!("the imported file {} does not exist", path.display())
                .with_hint("create it (a project's configure script often does), or write try-import"));
        }
        self.read(&path, required)
    }
}

fn warn_of_unknown_section(section: &str, location: Location) {
    let sections = || Command::ALL.iter().map(|command| command.name()).chain(OTHER_SECTIONS.iter().copied());
    if !sections().any(|known| known == section) {
        let hint = did_you_mean(section, sections().chain(["import", "try-import"]));
        report::warning(
            error!("'{section}' is no command, so this line is ignored").at(location).with_optional_hint(hint),
        );
    }
}

/// Whether the dialect meets a condition such as `>=8.1.0`, or `~8.1` for any `8.1.x`.
fn version_matches(condition: &str, dialect: Dialect) -> Result<bool> {
    let invalid = || error!("'{condition}' is not a version condition").with_hint("write one such as >=8.1.0 or ~8");
    let (operator, wanted) = condition.split_at(condition.find(|c: char| c.is_ascii_digit()).ok_or_else(invalid)?);
    let numbers = |version: &str| -> Vec<u32> {
        version.split(|c: char| !c.is_ascii_digit()).map_while(|number| number.parse().ok()).take(3).collect()
    };
    let padded = |numbers: &[u32]| [0, 1, 2].map(|position| numbers.get(position).copied().unwrap_or(0));
    let (ours, wanted) = (padded(&numbers(&dialect.version)), numbers(wanted));
    let order = ours.cmp(&padded(&wanted));
    Ok(match operator {
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "~" => order != Ordering::Less && ours.starts_with(&wanted[..wanted.len().min(2)]),
        _ => return Err(invalid()),
    })
}

/// The words of each line that has some, with the number of the line where it starts.
fn logical_lines(text: &str) -> Vec<(u32, Vec<String>)> {
    let mut found = Vec::new();
    let mut lines = text.lines().zip(1..);
    while let Some((first, number)) = lines.next() {
        let mut line = first.to_owned();
        while line.ends_with('\\') {
            line.pop();
            line.push_str(lines.next().map_or("", |(next, _)| next));
        }
        found.push((number, words(&line)));
    }
    found.retain(|(_, words)| !words.is_empty());
    found
}

/// Unlike in a shell, a backslash escapes inside any quotes, `#` starts a comment even within a word,
/// a quote may stay open, and an empty word is dropped.
fn words(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut open_quote = None;
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match (open_quote, c) {
            (_, '\\') => word.extend(chars.next()),
            (Some(quote), _) if c == quote => open_quote = None,
            (None, '#') => break,
            (None, '\'' | '"') => open_quote = Some(c),
            (None, _) if c.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_follow_bazels_quoting() {
        let line = concat!("build\t", r##"--copt="a b" '-DX=\"#\"' "" c#d e"##);
        assert_eq!(words(line), ["build", "--copt=a b", "-DX=\"#\"", "c"]);
    }

    #[test]
    fn a_final_backslash_joins_lines() {
        let lines = logical_lines("# note\r\n\r\nbuild -k \\\r\n  -s\r\ntest -t\\");
        assert_eq!(format!("{lines:?}"), r#"[(3, ["build", "-k", "-s"]), (5, ["test", "-t"])]"#);
    }

    #[test]
    fn version_conditions_compare_numbers() {
        let holds = |condition| version_matches(condition, Dialect::parse("8.10.1").unwrap()).ok();
        assert_eq!([">8.9.0", "~8", "~8.10.0", "!=8.10.0"].map(holds), [Some(true); 4]);
        assert_eq!(["<8", "~8.9", "~8.10.2"].map(holds), [Some(false); 3]);
        assert_eq!(holds("=>8"), None);
    }
}
