//! The forms of `aquery` that people read.

use std::collections::BTreeMap;
use std::io::{self, Write};

use base64::Engine;
use braze_core::{Artifact, Name, shell};
use braze_options::{FlagValues, flag};

use super::{Details, Listed, parameters};
use crate::spelling::{Spelling, canonical};

pub fn write(actions: &[Listed], spelling: &Spelling, flags: &FlagValues, out: &mut dyn Write) -> io::Result<()> {
    for Listed { action, aspect, .. } in actions {
        let (owner, details) = (&action.owner, Details::of(action, flags)?);
        writeln!(out, "action '{}{}'", action.describe(), if owner.is_tool { " [for tool]" } else { "" })?;
        writeln!(out, "  Mnemonic: {}\n  Target: {}", action.mnemonic, spelling.label(owner.label))?;
        writeln!(out, "  Configuration: {}", owner.configuration)?;
        if let Some(platform) = owner.execution_platform {
            writeln!(out, "  Execution platform: {}", spelling.label(platform))?;
        }
        if let Some(aspect) = aspect {
            let parameters: Vec<_> = parameters(aspect).map(|(name, value)| format!("{name}='{value}'")).collect();
            writeln!(out, "  AspectDescriptors: [{}({})]", aspect.class, parameters.join(", "))?;
        }
        writeln!(out, "  ActionKey: {}", details.key)?;
        if flags[flag::INCLUDE_ARTIFACTS] {
            writeln!(out, "  Inputs: [{}]", paths(action.inputs.to_vec(), ""))?;
            writeln!(out, "  Outputs: [{}]", paths(action.outputs.clone(), " (TreeArtifact)"))?;
        }
        if !details.environment.is_empty() {
            writeln!(out, "  Environment: [{}]", pairs(details.environment, "="))?;
        }
        if !details.arguments.is_empty() {
            let words: Vec<_> = details.arguments.iter().map(|word| shell::quote(word)).collect();
            writeln!(out, "  Command Line: (exec {})", words.join(" \\\n    "))?;
            writeln!(out, "# Configuration: {}", owner.configuration_checksum)?;
            if let Some(platform) = owner.execution_platform {
                writeln!(out, "# Execution platform: {}", canonical(platform, flags.dialect()))?;
            }
        }
        write_details(&details, out)?;
        writeln!(out)?;
    }
    Ok(())
}

fn write_details(details: &Details, out: &mut dyn Write) -> io::Result<()> {
    for (path, lines) in &details.param_files {
        writeln!(out, "  Params File Content ({path}):\n    {}", lines.join(" \\\n    "))?;
    }
    if !details.requirements.is_empty() {
        writeln!(out, "  ExecutionInfo: {{{}}}", pairs(&details.requirements, ": "))?;
    }
    if let Some(substitutions) = details.substitutions {
        writeln!(out, "  Substitutions: [")?;
        for (from, to) in substitutions {
            writeln!(out, "    {{{from}: {to}}}")?;
        }
        writeln!(out, "  ]")?;
    }
    if let Some(is_executable) = details.is_executable {
        writeln!(out, "  IsExecutable: {is_executable}")?;
    }
    if let Some(contents) = &details.contents {
        writeln!(out, "  FileWriteContents: [{}]", base64::prelude::BASE64_STANDARD.encode(contents))?;
    }
    details.link_text.map_or(Ok(()), |text| writeln!(out, "  UnresolvedSymlinkTarget: {text}"))
}

fn paths(mut files: Vec<Artifact>, tree_mark: &str) -> String {
    files.sort_unstable();
    let marked = |file: &Artifact| format!("{file}{}", if file.is_tree() { tree_mark } else { "" });
    files.iter().map(marked).collect::<Vec<_>>().join(", ")
}

fn pairs(pairs: &[(Name, Name)], between: &str) -> String {
    let pair = |(name, value): &(Name, Name)| format!("{}{between}{}", shell::quote(name), shell::quote(value));
    pairs.iter().map(pair).collect::<Vec<_>>().join(", ")
}

pub fn write_commands(actions: &[Listed], flags: &FlagValues, out: &mut dyn Write) -> io::Result<()> {
    for listed in actions.iter().filter(|listed| listed.action.spawn().is_some()) {
        writeln!(out, "{}", shell::join(&Details::of(listed.action, flags)?.arguments))?;
    }
    Ok(())
}

pub fn write_summary(actions: &[Listed], flags: &FlagValues, out: &mut dyn Write) -> io::Result<()> {
    match actions.len() {
        0 => return writeln!(out, "No actions matched."),
        1 => writeln!(out, "1 total action.")?,
        count => writeln!(out, "{count} total actions.")?,
    }
    let mut section = |heading: &str, key: &dyn Fn(&Listed) -> Option<String>| {
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for key in actions.iter().filter_map(key) {
            *counts.entry(key).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|(_, count)| *count);
        if !counts.is_empty() {
            writeln!(out, "\n{heading}:")?;
        }
        counts.iter().try_for_each(|(key, count)| writeln!(out, "  {key}: {count}"))
    };
    section("Mnemonics", &|listed| Some(listed.action.mnemonic.to_string()))?;
    section("Configurations", &|listed| Some(listed.action.owner.configuration.to_string()))?;
    section("Execution Platforms", &|listed| {
        Some(canonical(listed.action.owner.execution_platform?, flags.dialect()))
    })?;
    section("Aspects", &|listed| Some(listed.aspect?.class.to_string()))
}
