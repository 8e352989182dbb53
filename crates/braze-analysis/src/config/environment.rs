//! What a configuration says about the environment and the requirements of actions.

use std::collections::BTreeMap;

use braze_core::{Name, Result, name};
use braze_graph::Environment;
use braze_options::{ConfigFlags, Variable, flag};

use super::Configuration;
use crate::Languages;

const STRICT_PATH: &str = "/bin:/usr/bin:/usr/local/bin";

pub(super) fn shell_environment(flags: &ConfigFlags, languages: Languages) -> Environment {
    let mut variables: BTreeMap<&str, Option<&str>> = if flags[flag::INCOMPATIBLE_STRICT_ACTION_ENV] {
        [("PATH", Some(STRICT_PATH))].into()
    } else {
        [("PATH", None), ("LD_LIBRARY_PATH", None)].into()
    };
    for language in languages {
        variables.extend(language.inherited_variables(flags).into_iter().map(|variable| (variable, None)));
    }
    for entry in &flags[flag::ACTION_ENV] {
        match entry {
            Variable::Unset(key) => variables.remove(key.as_str()),
            Variable::Set(key, value) => variables.insert(key, Some(value)),
            Variable::Inherited(key) => variables.insert(key, None),
        };
    }
    Environment {
        fixed: variables.iter().filter_map(|(key, value)| Some((name(key), name((*value)?)))).collect(),
        inherited: variables.iter().filter(|(_, value)| value.is_none()).map(|(key, _)| name(key)).collect(),
    }
}

impl Configuration {
    pub fn modify_execution_info(&self, mnemonic: Name, requirements: &mut BTreeMap<Name, Name>) -> Result<()> {
        let uses = &self.flags[flag::MODIFY_EXECUTION_INFO];
        let is_additive = self.flags[flag::INCOMPATIBLE_MODIFY_EXECUTION_INFO_ADDITIVE];
        let first_counted = if is_additive { 0 } else { uses.len().saturating_sub(1) };
        for edit in uses[first_counted..].iter().flat_map(|edits| &edits.0) {
            if !edit.mnemonics.matches(&mnemonic)? {
                continue;
            }
            if edit.adds {
                requirements.insert(edit.key, name!(""));
            } else {
                requirements.remove(&edit.key);
            }
        }
        Ok(())
    }
}
