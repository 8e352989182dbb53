//! `aquery`: the actions of the targets in a result.

mod filter;
mod message;
mod text;

use std::io::{self, Write};

use braze_analysis::{Aspect, Role};
use braze_core::{Hasher, Name, Result};
use braze_graph::{Action, ActionKind, Content, LinkTarget, NoTrees, Part};
use braze_options::{FlagValues, flag};

pub use self::filter::Filter;
use crate::evaluate::{Evaluator, Set};
use crate::node::Node;
use crate::output::ActionFormat;
use crate::output::message::Container;
use crate::universe::Universe;

/// An action, with the target or aspect that declared it.
pub struct Listed {
    node: Node,
    aspect: Option<&'static Aspect>,
    action: &'static Action,
}

pub fn list(nodes: &Set, universe: &Universe, filters: &mut [Filter]) -> Result<Vec<Listed>> {
    let with_aspects = universe.invocation.flags[flag::INCLUDE_ASPECTS];
    let mut listed = Vec::new();
    for node in nodes.iter().copied() {
        let aspects = if with_aspects { universe.aspects_of(node) } else { &[] };
        for owner in node.configured.into_iter().chain(aspects.iter().copied()) {
            let aspect = if let Role::Aspect { aspect, .. } = owner.role { Some(aspect) } else { None };
            listed.extend(owner.actions().iter().map(|action| Listed { node, aspect, action }));
        }
        let test_runs = node.configured.map(braze_analysis::test_actions).unwrap_or_default();
        listed.extend(test_runs.leak().iter().map(|action| Listed { node, aspect: None, action }));
    }
    for filter in filters {
        let accepted = |one: Listed| filter.accepts(one.action).map(|accepts| accepts.then_some(one)).transpose();
        listed = listed.into_iter().filter_map(accepted).collect::<Result<_>>()?;
    }
    Ok(listed)
}

/// The names and values of an aspect's parameters.
fn parameters(aspect: &Aspect) -> impl Iterator<Item = (&'static str, String)> {
    aspect.parameters.iter().map(|(index, value)| {
        let shown = value.to_value().to_string();
        (aspect.class.attrs[*index].name.as_str(), shown.trim_matches('"').to_owned())
    })
}

pub fn write(actions: &[Listed], format: ActionFormat, evaluator: &Evaluator, out: &mut dyn Write) -> io::Result<()> {
    let spelling = &evaluator.spelling;
    let flags = &evaluator.universe.invocation.flags;
    match format {
        ActionFormat::Text => text::write(actions, spelling, flags, out),
        ActionFormat::Summary => text::write_summary(actions, flags, out),
        ActionFormat::Commands => text::write_commands(actions, flags, out),
        ActionFormat::Messages(encoding) => message::write(actions, spelling, flags, Container::new(encoding, out)),
    }
}

/// What a dump says of an action beyond its owner and files, as far as the `--include_*` flags ask for it.
#[derive(Default)]
struct Details<'a> {
    /// A digest of what it does, leaving its inputs' contents aside.
    key: String,
    arguments: Vec<String>,
    environment: &'a [(Name, Name)],
    /// With its execution properties.
    requirements: Vec<(Name, Name)>,
    substitutions: Option<&'a [(Name, Name)]>,
    /// For an action that writes a file, whether that is executable.
    is_executable: Option<bool>,
    contents: Option<Vec<u8>>,
    link_text: Option<&'static str>,
    /// Paths, with the lines of each.
    param_files: Vec<(String, Vec<String>)>,
}

impl<'a> Details<'a> {
    fn of(action: &'a Action, flags: &FlagValues) -> io::Result<Self> {
        let mut details = Self::complete(action).map_err(|error| io::Error::other(error.at(action.owner.location)))?;
        details.key = details.digest(action);
        if !flags[flag::INCLUDE_PARAM_FILES] {
            details.param_files.clear();
            if !flags[flag::INCLUDE_COMMANDLINE] {
                details.arguments.clear();
            }
        }
        details.contents.take_if(|_| !flags[flag::INCLUDE_FILE_WRITE_CONTENTS]);
        Ok(details)
    }

    fn complete(action: &'a Action) -> Result<Self> {
        let none = Self::default();
        Ok(match &action.kind {
            ActionKind::Spawn(spawn) => {
                let has_param_files = spawn.command.parts.iter().any(|part| matches!(part, Part::ParamFile(_)));
                let expanded =
                    has_param_files.then(|| spawn.command.expand(&NoTrees, action.outputs[0])).transpose()?;
                let lines = |(path, text): (String, String)| (path, text.lines().map(str::to_owned).collect());
                Self {
                    arguments: spawn.command.all_words(&NoTrees)?,
                    environment: &spawn.environment.fixed,
                    requirements: [&spawn.requirements[..], &spawn.exec_properties].concat(),
                    param_files: expanded.into_iter().flat_map(|command| command.param_files).map(lines).collect(),
                    ..none
                }
            }
            ActionKind::Write { content, executable } => {
                let contents = match content {
                    Content::Bytes(bytes) => bytes.clone(),
                    Content::Arguments(words, format) => format.render(&words.all_words(&NoTrees)?).into_bytes(),
                };
                Self { contents: Some(contents), is_executable: Some(*executable), ..none }
            }
            ActionKind::Template { substitutions, .. } => Self { substitutions: Some(substitutions), ..none },
            ActionKind::Symlink(LinkTarget::Path(text)) => Self { link_text: Some(text.as_str()), ..none },
            _ => none,
        })
    }

    fn digest(&self, action: &Action) -> String {
        let mut hasher = Hasher::default();
        hasher.field(action.mnemonic.as_str()).number(self.arguments.len() as u64);
        for word in &self.arguments {
            hasher.field(word);
        }
        for pairs in [self.environment, &self.requirements, self.substitutions.unwrap_or_default()] {
            hasher.number(pairs.len() as u64);
            for (name, value) in pairs.iter() {
                hasher.field(name.as_str()).field(value.as_str());
            }
        }
        hasher.field(self.contents.as_deref().unwrap_or_default()).field(self.link_text.unwrap_or_default());
        hasher.number(self.is_executable.unwrap_or_default().into()).finish().to_string()
    }
}
