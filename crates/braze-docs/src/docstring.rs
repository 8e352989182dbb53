//! Reads docstrings, in the style that Bazel's guide prescribes.

/// The parts of a function's docstring.
#[derive(Debug, Default, PartialEq)]
pub struct Docstring {
    pub description: String,
    /// Each name, without its stars, and its text.
    pub parameters: Vec<(String, String)>,
    pub returns: String,
    pub deprecated: String,
}

impl Docstring {
    /// Whatever is in no known section counts as description, where Bazel would refuse some of it.
    pub fn parse(written: &str) -> Self {
        let text = dedent(written);
        let lines: Vec<&str> = text.lines().collect();
        let mut docstring = Self::default();
        let mut description = Vec::new();
        let mut rest = lines.as_slice();
        while let Some((line, below)) = rest.split_first() {
            let (section, after) = below.split_at(count_indented(below, 0));
            rest = after;
            match line.trim_end() {
                "Args:" | "Arguments:" => docstring.parameters.extend(parameters(section)),
                "Returns:" => docstring.returns = section_text(section),
                "Deprecated:" => docstring.deprecated = section_text(section),
                _ => {
                    description.push(*line);
                    description.extend(section);
                }
            }
        }
        // Bazel keeps the blank line before a section, unless only the summary is above it.
        if let [_summary, ""] = description[..] {
            description.pop();
        }
        docstring.description = description.join("\n");
        docstring
    }
}

/// Removes the margin that the lines below the first share, and the blank lines at both ends.
pub fn dedent(text: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let Some((first, below)) = lines.split_first() else { return String::new() };
    format!("{first}\n{}", without_margin(below, shared_margin(below))).trim().to_owned()
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn shared_margin(lines: &[&str]) -> usize {
    lines.iter().filter(|line| !is_blank(line)).map(|line| indentation(line)).min().unwrap_or(0)
}

fn without_margin(lines: &[&str], margin: usize) -> String {
    let lines: Vec<&str> = lines.iter().map(|line| &line[indentation(line).min(margin)..]).collect();
    lines.join("\n")
}

/// How many of the first lines are blank, or further in than `margin`.
fn count_indented(lines: &[&str], margin: usize) -> usize {
    lines.iter().take_while(|line| is_blank(line) || indentation(line) > margin).count()
}

fn section_text(lines: &[&str]) -> String {
    const SECTION_MARGIN: usize = 2;
    without_margin(lines, SECTION_MARGIN).trim().to_owned()
}

/// Each is `name: text` or `name (type): text`, and goes on in the lines that are further in.
fn parameters(mut lines: &[&str]) -> Vec<(String, String)> {
    let mut found = Vec::new();
    while let Some((line, below)) = lines.split_first() {
        lines = below;
        let Some((head, start)) = line.split_once(':') else { continue };
        let (continued, after) = below.split_at(count_indented(below, indentation(line)));
        lines = after;
        let (name, start) = match (head.split_once('('), line.split_once("):")) {
            (Some((name, _)), Some((_, after_type))) => (name, after_type),
            _ => (head, start),
        };
        let text = format!("{start}\n{}", without_margin(continued, shared_margin(continued)));
        found.push((name.trim().trim_start_matches('*').to_owned(), text.trim().to_owned()));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_docstring_that_bazel_would_refuse_loses_nothing() {
        let written = "Two lines\n  of summary.\n  Args:\n    a:\n      Below.\n    b (x: y): Typed: é.\n  Last.\n  ";
        let parameters = vec![("a".into(), "Below.".into()), ("b".into(), "Typed: é.".into())];
        let description = "Two lines\nof summary.\nLast.".into();
        assert_eq!(Docstring::parse(written), Docstring { description, parameters, ..Docstring::default() });
    }
}
