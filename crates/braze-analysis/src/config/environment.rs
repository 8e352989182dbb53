//! What a configuration says about the environment and the requirements of actions.

use std::collections::{BTreeMap, BTreeSet};

use braze_core::{Name, Result, error, name};
use braze_graph::Environment;
use braze_options::FlagValues;
use regex::Regex;

use super::Configuration;

const STRICT_PATH: &str = "/bin:/usr/bin:/usr/local/bin";

pub(super) fn shell_environment(flags: &FlagValues) -> Environment {
    let mut variables: BTreeMap<&str, Option<&str>> = match flags.bool("incompatible_strict_action_env") {
        true => [("PATH", Some(STRICT_PATH))].into(),
        false => [("PATH", None), ("LD_LIBRARY_PATH", None)].into(),
    };
    if flags.bool("site_toolchain") {
        variables.extend(crate::cc::SITE_VARIABLES.map(|variable| (variable, None)));
    }
    for entry in flags.list("action_env") {
        match entry.split_once('=') {
            Some(("", unset)) => variables.remove(unset),
            Some((key, value)) => variables.insert(key, Some(value)),
            None => variables.insert(entry, None),
        };
    }
    Environment {
        fixed: variables.iter().filter_map(|(key, value)| Some((name(key), name((*value)?)))).collect(),
        inherited: variables.iter().filter(|(_, value)| value.is_none()).map(|(key, _)| name(key)).collect(),
    }
}

/// `base` with these variables fixed, whatever it said about them.
pub fn with_variables(base: &Environment, variables: impl IntoIterator<Item = (Name, Name)>) -> Environment {
    let added: BTreeMap<Name, Name> = variables.into_iter().collect();
    if added.is_empty() {
        return base.clone();
    }
    let inherited: BTreeSet<Name> = base.inherited.iter().copied().filter(|key| !added.contains_key(key)).collect();
    let fixed: BTreeMap<Name, Name> = base.fixed.iter().copied().chain(added).collect();
    Environment { fixed: fixed.into_iter().collect(), inherited: inherited.into_iter().collect() }
}

/// One part of `--modify_execution_info`.
pub(super) struct RequirementEdit {
    mnemonics: Regex,
    key: Name,
    adds: bool,
}

impl RequirementEdit {
    pub fn parse_all(flags: &FlagValues) -> Result<Vec<Self>> {
        let uses = flags.list("modify_execution_info");
        let skipped =
            if flags.bool("incompatible_modify_execution_info_additive") { 0 } else { uses.len().saturating_sub(1) };
        uses[skipped..].iter().flat_map(|text| text.split_terminator(',')).map(Self::parse).collect()
    }

    fn parse(text: &str) -> Result<Self> {
        let parsed = text.rsplit_once('=').and_then(|(pattern, change)| {
            let key = name(change.strip_prefix(['+', '-'])?);
            Some(Self { mnemonics: Regex::new(&format!("^(?:{pattern})$")).ok()?, key, adds: change.starts_with('+') })
        });
        parsed.ok_or_else(|| {
            error!("malformed expression '{text}' in --modify_execution_info")
                .with_hint("write REGEX=+KEY or REGEX=-KEY")
        })
    }
}

impl Configuration {
    pub fn modify_execution_info(&self, mnemonic: Name, requirements: &mut BTreeMap<Name, Name>) -> Result<()> {
        let edits = self.requirement_edits.as_ref().map_err(Clone::clone)?;
        for edit in edits.iter().filter(|edit| edit.mnemonics.is_match(&mnemonic)) {
            if edit.adds {
                requirements.insert(edit.key, name!(""))
            } else {
                requirements.remove(&edit.key)
            };
        }
        Ok(())
    }
}
