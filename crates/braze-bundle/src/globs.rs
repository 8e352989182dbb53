//! Lists of patterns in which `*` stays within a part of a path, and `**` spans any number of parts, or none.

use braze_core::{Error, Result, error};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs {
    set: GlobSet,
    /// For each glob of the set, the position and the length of its pattern.
    patterns: Vec<(usize, usize)>,
}

impl TryFrom<Vec<String>> for Globs {
    type Error = Error;

    fn try_from(patterns: Vec<String>) -> Result<Globs> {
        let (mut set, mut positions) = (GlobSetBuilder::new(), Vec::new());
        for (position, pattern) in patterns.iter().enumerate() {
            for text in std::iter::once(pattern.as_str()).chain(pattern.strip_suffix("/**")) {
                let glob = GlobBuilder::new(text).literal_separator(true).empty_alternates(true).build();
                set.add(glob.map_err(|cause| error!("the pattern '{pattern}' is invalid: {}", cause.kind()))?);
                positions.push((position, pattern.len()));
            }
        }
        Ok(Globs { set: set.build().map_err(|cause| error!("{cause}"))?, patterns: positions })
    }
}

impl Globs {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.set.is_match(text)
    }

    /// The position of the pattern that matches the longest start of `text`, and what follows that start.
    /// Of several, the longest pattern wins, and then the first.
    pub fn longest_start<'a>(&self, text: &'a str) -> Option<(usize, &'a str)> {
        let mut ends = (1..=text.len()).rev().filter(|&end| !self.is_empty() && text.is_char_boundary(end));
        ends.find_map(|end| {
            let matching = self.set.matches(&text[..end]).into_iter().map(|index| self.patterns[index]);
            let (position, _) = matching.min_by_key(|&(position, length)| (std::cmp::Reverse(length), position))?;
            Some((position, &text[end..]))
        })
    }
}
