//! Actions as the `ActionGraphContainer` of Bazel's `analysis_v2.proto`.

use std::io;

use braze_analysis::Aspect;
use braze_core::{Artifact, Depset, Label, Name, paths};
use braze_options::{FlagValues, flag};

use super::{Details, Listed, parameters};
use crate::output::Configurations;
use crate::output::message::{Container, Message, Table};
use crate::spelling::{Spelling, canonical};

/// What actions refer to by number.
#[derive(Default)]
struct Tables<'a> {
    artifacts: Table<Artifact>,
    depsets: Table<&'a Depset<Artifact>>,
    described_sets: Vec<Message>,
    targets: Table<(Label, Name)>,
    aspects: Table<&'static Aspect>,
    configurations: Configurations,
}

pub fn write(actions: &[Listed], spelling: &Spelling, flags: &FlagValues, mut out: Container) -> io::Result<()> {
    let mut tables = Tables::default();
    for listed in actions {
        out.add(2, "actions", tables.action(listed, flags)?)?;
    }
    let Tables { mut artifacts, described_sets, mut targets, mut aspects, configurations, .. } = tables;
    for set in described_sets {
        out.add(4, "dep_set_of_files", set)?;
    }
    let mut fragments = Table::default();
    while let Some((file, message)) = artifacts.next_entry() {
        let message = message.with(2, "path_fragment_id", fragments.id(file.path().as_str()));
        out.add(1, "artifacts", message.with_set(3, "is_tree_artifact", file.is_tree()))?;
    }
    while let Some((path, message)) = fragments.next_entry() {
        let parent = path.rsplit_once('/').map(|(folder, _)| fragments.id(folder));
        let message = message.with(2, "label", paths::basename(path)).with_some(3, "parent_id", parent);
        out.add(8, "path_fragments", message)?;
    }
    let mut classes = Table::default();
    while let Some(((label, class), message)) = targets.next_entry() {
        let message = message.with(2, "label", spelling.label(label)).with(3, "rule_class_id", classes.id(class));
        out.add(3, "targets", message)?;
    }
    while let Some((class, message)) = classes.next_entry() {
        out.add(7, "rule_classes", message.with(2, "name", class.as_str()))?;
    }
    while let Some((aspect, message)) = aspects.next_entry() {
        let pairs = parameters(aspect).map(|(key, value)| Message::new().with(1, "key", key).with(2, "value", value));
        let message = message.with(2, "name", aspect.class.to_string()).with_all(3, "parameters", pairs);
        out.add(6, "aspect_descriptors", message)?;
    }
    configurations.write(5, "configuration", &mut out)?;
    out.finish()
}

impl<'a> Tables<'a> {
    /// Also numbers the files in it, so that inputs come before outputs, as in Bazel.
    fn set_id(&mut self, files: &'a Depset<Artifact>) -> u32 {
        let Self { artifacts, depsets, described_sets, .. } = self;
        let id = depsets.id(files);
        while let Some((set, message)) = depsets.next_entry() {
            let children = set.children().iter().map(|child| depsets.id(child));
            let direct = set.direct().iter().map(|file| artifacts.id(*file));
            let message = message.with_all(2, "transitive_dep_set_ids", children);
            described_sets.push(message.with_all(3, "direct_artifact_ids", direct));
        }
        id
    }

    fn action(&mut self, listed: &'a Listed, flags: &FlagValues) -> io::Result<Message> {
        let action = listed.action;
        let (owner, details) = (&action.owner, Details::of(action, flags)?);
        let pair =
            |(key, value): &(Name, Name)| Message::new().with(1, "key", key.as_str()).with(2, "value", value.as_str());
        let param_file = |(path, lines): (String, Vec<String>)| {
            Message::new().with(1, "exec_path", path).with_all(2, "arguments", lines)
        };
        let platform = owner.execution_platform.map(|label| canonical(label, flags.dialect()));
        let message = Message::new()
            .with(1, "target_id", self.targets.id((owner.label, owner.rule_class)))
            .with_all(2, "aspect_descriptor_ids", listed.aspect.map(|aspect| self.aspects.id(aspect)))
            .with(3, "action_key", details.key)
            .with(4, "mnemonic", action.mnemonic.as_str())
            .with_some(5, "configuration_id", self.configurations.id(listed.node))
            .with_all(6, "arguments", details.arguments)
            .with_all(7, "environment_variables", details.environment.iter().map(pair))
            .with_set(10, "discovers_inputs", action.spawn().is_some_and(|spawn| spawn.header_scan.is_some()))
            .with_all(11, "execution_info", details.requirements.iter().map(pair))
            .with_all(12, "param_files", details.param_files.into_iter().map(param_file))
            .with_some(14, "execution_platform", platform)
            .with_all(16, "substitutions", details.substitutions.unwrap_or_default().iter().map(pair))
            .with_some(17, "file_contents", details.contents.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
            .with_some(18, "unresolved_symlink_target", details.link_text)
            .with_set(19, "is_executable", details.is_executable == Some(true));
        if !flags[flag::INCLUDE_ARTIFACTS] {
            return Ok(message);
        }
        Ok(message
            .with_all(8, "input_dep_set_ids", (!action.inputs.is_empty()).then(|| self.set_id(&action.inputs)))
            .with_all(9, "output_ids", action.outputs.iter().map(|file| self.artifacts.id(*file)))
            .with(13, "primary_output_id", self.artifacts.id(action.outputs[0])))
    }
}
