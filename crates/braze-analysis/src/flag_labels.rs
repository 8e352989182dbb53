//! Labels in flags, which are read as the main repository's root package would read them.

use braze_core::{Label, PackageId, Result, name};
use braze_load::{LabelContext, Loader};
use braze_options::{Flag, FlagValue};

use crate::Config;

pub fn context(loader: &Loader) -> Result<LabelContext<'static>> {
    Ok(LabelContext { package: PackageId::new("", ""), mapping: loader.repos.mapping(name!(""))? })
}

pub fn parse(loader: &Loader, text: &str) -> Result<Label> {
    context(loader)?.parse(text)
}

/// All the labels that a flag's value names.
pub(crate) fn parse_all(loader: &Loader, value: &FlagValue) -> Result<Vec<Label>> {
    value.to_string().split_terminator(',').map(|text| parse(loader, text)).collect()
}

/// The value of a flag that names a target.
pub fn value_of(loader: &Loader, config: Config, flag: &Flag) -> Result<Option<Label>> {
    match config.flags.value_of(flag).items() {
        [] => Ok(None),
        [text, ..] => parse(loader, text).map(Some),
    }
}

/// A label as text that no repository mapping changes.
pub(crate) fn canonical(label: Label) -> String {
    format!("@@{}//{}:{}", label.repo, label.package, label.name)
}
