//! Flags that pick targets, files or actions by regular expressions.

use braze_core::{Name, Pattern, Result, error, name};

use super::quantities::repeats;
use super::{FlagType, split_at_commas};

/// Matches any part of a text.
impl FlagType for Pattern {
    fn from_text(text: &str) -> Result<Self> {
        Self::anywhere(text)
    }
}

/// Matches only a whole text.
#[derive(Clone, Debug)]
pub struct WholePattern(pub Pattern);

impl FlagType for WholePattern {
    fn from_text(text: &str) -> Result<Self> {
        Pattern::whole(text).map(Self)
    }
}

/// `REGEX,+REGEX,-REGEX`: takes what matches no excluded pattern and, if there are any, an included one.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl Filter {
    pub fn takes(&self, text: &str) -> bool {
        let is_found = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches_or_warn(text));
        !is_found(&self.excluded) && (self.included.is_empty() || is_found(&self.included))
    }
}

impl FlagType for Filter {
    fn from_text(text: &str) -> Result<Self> {
        let mut filter = Self::default();
        for piece in split_at_commas(text) {
            match piece.strip_prefix('-') {
                Some(pattern) => filter.excluded.push(Pattern::anywhere(pattern)?),
                None => filter.included.push(Pattern::anywhere(piece.strip_prefix('+').unwrap_or(&piece))?),
            }
        }
        Ok(filter)
    }
}

/// `FILTER@OPTION,OPTION`: compiler options for the sources whose label or path the filter takes.
#[derive(Clone, Debug)]
pub struct PerFileOptions {
    pub filter: Filter,
    pub options: Vec<Name>,
}

impl FlagType for PerFileOptions {
    fn from_text(text: &str) -> Result<Self> {
        let (filter, options) = text.split_once('@').unwrap_or((text, ""));
        let hint = "write patterns, an @ and options, as in external/zlib/.*,-.*_test@-O2,-w";
        Ok(Self {
            filter: Filter::from_text(filter).map_err(|error| error.with_hint(hint))?,
            options: split_at_commas(options).iter().map(|option| name(option.trim())).collect(),
        })
    }
}

/// `FILTER=LABEL,LABEL`: labels for the targets that the filter takes.
#[derive(Clone, Debug)]
pub struct PerTargetLabels {
    pub filter: Filter,
    pub labels: Vec<String>,
}

impl FlagType for PerTargetLabels {
    fn from_text(text: &str) -> Result<Self> {
        let missing =
            || error!("'{text}' has no '='").with_hint("write patterns, = and labels, as in //gpu/.*=//hosts:big");
        let (filter, labels) = text.split_once('=').ok_or_else(missing)?;
        Ok(Self { filter: Filter::from_text(filter)?, labels: labels.split(',').map(str::to_owned).collect() })
    }
}

/// `COUNT` or `FILTER@COUNT`: a number for the tests whose labels the filter takes.
#[derive(Clone, Debug)]
pub struct PerTest {
    pub filter: Filter,
    /// `None` stands for the flag's default.
    pub count: Option<u32>,
}

impl FlagType for PerTest {
    fn from_text(text: &str) -> Result<Self> {
        let (filter, count) = text.rsplit_once('@').unwrap_or(("", text));
        let count = if count == "default" { None } else { Some(repeats(count)?) };
        Ok(Self { filter: Filter::from_text(filter)?, count })
    }
}

/// `REGEX=STRATEGY,...`: the strategies of the actions whose description matches.
#[derive(Clone, Debug)]
pub struct StrategyByPattern {
    pub description: Pattern,
    pub strategies: String,
}

impl FlagType for StrategyByPattern {
    fn from_text(text: &str) -> Result<Self> {
        let Some((pattern, strategies)) = text.rsplit_once('=') else {
            return Err(error!("it names no strategy").with_hint("write PATTERN=STRATEGY"));
        };
        Ok(Self { description: Pattern::anywhere(pattern)?, strategies: strategies.to_owned() })
    }
}

/// One use of `--modify_execution_info`: `REGEX=+KEY,REGEX=-KEY`.
#[derive(Clone, Debug)]
pub struct RequirementEdits(pub Vec<RequirementEdit>);

#[derive(Clone, Debug)]
pub struct RequirementEdit {
    pub mnemonics: Pattern,
    pub key: Name,
    pub adds: bool,
}

impl FlagType for RequirementEdits {
    fn from_text(text: &str) -> Result<Self> {
        let mut edits = Vec::new();
        for edit in text.split_terminator(',') {
            let (pattern, change) = edit.rsplit_once('=').unwrap_or_default();
            let Some(key) = change.strip_prefix(['+', '-']) else {
                return Err(error!("malformed expression '{edit}'").with_hint("write REGEX=+KEY or REGEX=-KEY"));
            };
            let adds = change.starts_with('+');
            edits.push(RequirementEdit { mnemonics: Pattern::whole(pattern)?, key: name(key), adds });
        }
        Ok(Self(edits))
    }
}
