//! The file that `--downloader_config` names: which hosts are allowed, and mirrors for URLs.

use braze_core::{Location, Pattern, Result, error, report};

use crate::url::{self, Url};

#[derive(Default)]
pub struct Rewriter {
    allowed: Vec<String>,
    blocked: Vec<String>,
    rewrites: Vec<(Pattern, String)>,
    pub(crate) all_blocked_message: Option<String>,
}

impl Rewriter {
    /// Adds the directives in `text`, the contents of `file`.
    pub fn read(&mut self, file: Location, text: &str) -> Result<()> {
        (1..)
            .zip(text.lines())
            .try_for_each(|(line, text)| self.read_line(text).map_err(|e| e.at(Location { line, ..file })))
    }

    fn read_line(&mut self, line: &str) -> Result<()> {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [comment, ..] if comment.starts_with('#') => {}
            ["allow", host] => self.allowed.push(host.to_owned()),
            ["block", host] => self.blocked.push(host.to_owned()),
            ["all_blocked_message", ref words @ ..] => self.all_blocked_message = Some(words.join(" ")),
            ["rewrite", pattern, replacement] => self.rewrites.push((Pattern::whole(pattern)?, replacement.to_owned())),
            _ => {
                let hint =
                    "write 'allow HOST', 'block HOST', 'rewrite PATTERN REPLACEMENT' or 'all_blocked_message TEXT'";
                return Err(error!("cannot understand '{}'", line.trim()).with_hint(hint));
            }
        }
        Ok(())
    }

    /// The URLs to try in place of `original`; none if it is blocked.
    pub(crate) fn rewrite(&self, original: &str) -> Vec<String> {
        let Some((scheme @ ("http" | "https"), rest)) = original.split_once("://") else {
            return vec![original.to_owned()];
        };
        let has_scheme = |url: &str| ["http://", "https://", "file://"].iter().any(|scheme| url.starts_with(scheme));
        let mut urls = Vec::new();
        for (pattern, replacement) in &self.rewrites {
            match pattern.expand(rest, replacement) {
                Ok(Some(new)) if has_scheme(&new) => urls.push(new),
                Ok(Some(new)) => urls.push(format!("{scheme}://{new}")),
                Ok(None) => {}
                Err(error) => report::warning(error),
            }
        }
        if urls.is_empty() {
            urls.push(original.to_owned());
        }
        urls.retain(|url| self.permits(url));
        urls
    }

    fn permits(&self, url: &str) -> bool {
        // What is no URL reaches no server, and is reported when it is tried.
        let Ok(url) = Url::parse(url) else { return true };
        let is_in = |domains: &[String]| domains.iter().any(|domain| url::is_in_domain(&url, domain));
        url.scheme() == "file" || is_in(&self.allowed) || !is_in(&self.blocked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_rewritten_and_then_filtered() {
        let mut rewriter = Rewriter::default();
        let config =
            "# mirrors\nrewrite a.test/(?!own/)(.*) m.test/$1_a\nrewrite a.test/(.*) a.test/$1\nallow m.test\nblock *";
        rewriter.read(Location::default(), config).unwrap();
        assert_eq!(rewriter.rewrite("https://a.test/x"), ["https://m.test/x_a"]);
        assert!(rewriter.rewrite("https://a.test/own/x").is_empty());
        assert!(rewriter.rewrite("https://b.test/x").is_empty());
        assert_eq!(rewriter.read(Location::default(), "\nblok x").unwrap_err().location().unwrap().line, 2);
    }
}
