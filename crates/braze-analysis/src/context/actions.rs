//! Declaring files, and the actions that make them: one factory for native and Starlark rules.

use std::collections::BTreeMap;
use std::sync::Arc;

use braze_core::{Artifact, ArtifactKind, Depset, Label, Name, Result, bail, name, paths};
use braze_graph::{Action, ActionKind, Content, LinkTarget, Owner, Pairs, Spawn};
use braze_options::flag;

use super::RuleContext;
use crate::toolchains::Platform;

/// Linux refuses a single argument past 128 KiB; longer shell commands go into a script well before that.
const LONGEST_SHELL_COMMAND: usize = 64_000;

/// Whether a tag, or a key of `execution_requirements`, means something to execution.
fn is_requirement(tag: &str) -> bool {
    ["block-", "requires-", "no-", "supports-", "disable-", "cpu:", "resources:"].iter().any(|p| tag.starts_with(p))
        || matches!(tag, "local" | "timeout" | "worker-key-mnemonic")
}

impl RuleContext {
    /// A file at `relative` in this package's output folder.
    pub fn declare_file(&self, relative: &str) -> Artifact {
        self.declare(relative, ArtifactKind::File)
    }

    pub fn declare(&self, relative: &str, kind: ArtifactKind) -> Artifact {
        let path = paths::join(&self.label.package_id().output_path(), relative);
        Artifact::generated(&self.output_root(), &path, kind, self.label)
    }

    pub fn output_root(&self) -> Name {
        let in_genfiles = self.rule().class.output_to_genfiles && !self.attr("output_to_bindir").as_bool();
        if in_genfiles && self.subject.aspect.is_none() { self.genfiles_dir() } else { self.bin_dir() }
    }

    /// The configuration's, or in the sibling layout that of the target's repository.
    pub fn bin_dir(&self) -> Name {
        self.label.package_id().output_root(self.config.bin_dir)
    }

    pub fn genfiles_dir(&self) -> Name {
        self.label.package_id().output_root(self.config.genfiles_dir)
    }

    /// A file anywhere under the configuration's `bin` folder, such as in `_solib_k8`.
    pub fn declare_under_root(&self, root_relative: &str, kind: ArtifactKind) -> Artifact {
        Artifact::generated(&self.bin_dir(), root_relative, kind, self.label)
    }

    /// Who the actions of this rule belong to.
    pub fn owner(&self) -> Arc<Owner> {
        let make = || {
            let platform = self.toolchains().ok().map(|toolchains| &toolchains.execution_platform);
            Arc::new(Owner {
                label: self.label,
                location: self.rule().location,
                rule_class: self.rule_class_name(),
                configuration: self.config.name,
                configuration_checksum: self.config.checksum,
                is_tool: self.config.is_tool,
                execution_platform: platform.map(|platform| platform.label),
                platform_has_properties: platform.is_some_and(|platform| !platform.exec_properties.is_empty()),
            })
        };
        self.owner.get_or_init(make).clone()
    }

    /// `progress` may use `%{label}`, `%{input}` and `%{output}`.
    pub fn register(
        &self,
        mnemonic: Name,
        progress: Name,
        inputs: Depset<Artifact>,
        outputs: Vec<Artifact>,
        kind: ActionKind,
    ) {
        let action = Action { owner: self.owner(), mnemonic, progress, inputs, outputs, kind };
        self.actions.lock().push(Arc::new(action));
    }

    /// Registers a command. The rule's tags, if they propagate, and `--modify_execution_info` are added here.
    pub fn spawn(
        &self,
        mnemonic: Name,
        progress: Name,
        inputs: Depset<Artifact>,
        outputs: Vec<Artifact>,
        mut spawn: Spawn,
    ) -> Result<()> {
        let tags_propagate = self.analyzer.invocation.flags[flag::INCOMPATIBLE_ALLOW_TAGS_PROPAGATION];
        let mut asked = if tags_propagate { self.tags_as_requirements() } else { Vec::new() };
        asked.extend(spawn.requirements.iter());
        spawn.requirements = self.requirements(mnemonic, asked)?;
        for language in self.analyzer.languages {
            language.complete_spawn(mnemonic, &mut spawn);
        }
        self.register(mnemonic, progress, inputs, outputs, ActionKind::Spawn(Box::new(spawn)));
        Ok(())
    }

    /// What the rule's tags and its `local` attribute ask for. Genrules and tests always heed them.
    pub(crate) fn own_requirements(&self) -> Vec<(Name, Name)> {
        let mut asked = self.tags_as_requirements();
        if self.attr("local").as_bool() {
            asked.push((name!("local"), name!("")));
        }
        asked
    }

    fn tags_as_requirements(&self) -> Vec<(Name, Name)> {
        self.rule().get("tags").as_strings().iter().map(|tag| (*tag, name!(""))).collect()
    }

    /// The execution requirements of an action that asks for `asked`, of which the last of a key wins.
    pub(super) fn requirements(&self, mnemonic: Name, asked: Vec<(Name, Name)>) -> Result<Pairs> {
        let mut all: BTreeMap<_, _> = asked.into_iter().filter(|(key, _)| is_requirement(key)).collect();
        self.config.modify_execution_info(mnemonic, &mut all)?;
        Ok(all.into_iter().collect())
    }

    /// The platform's and the rule's `exec_properties`, for the actions of one execution group.
    pub fn exec_properties(&self, group: Option<Name>) -> Result<Pairs> {
        Ok(self.properties_on(&self.exec.toolchains(group)?.execution_platform, group))
    }

    /// The same for the actions that run a toolchain's tools, which with automatic exec groups has its own platform.
    pub fn exec_properties_of_toolchain(&self, toolchain_type: Label) -> Result<Pairs> {
        let all = self.toolchains()?;
        let platform = all.find(toolchain_type).map_or(&all.execution_platform, |found| &found.execution_platform);
        Ok(self.properties_on(platform, None))
    }

    fn properties_on(&self, platform: &Platform, group: Option<Name>) -> Pairs {
        let mut all = BTreeMap::new();
        for source in [platform.exec_properties.clone(), self.string_dict("exec_properties")] {
            let (grouped, general): (Vec<_>, Vec<_>) = source.into_iter().partition(|(key, _)| key.contains('.'));
            all.extend(general);
            all.extend(
                grouped.into_iter().filter_map(|(key, value)| {
                    Some((name(key.strip_prefix(group?.as_str())?.strip_prefix('.')?), value))
                }),
            );
        }
        all.into_iter().collect()
    }

    pub fn write(&self, output: Artifact, content: impl Into<Vec<u8>>, executable: bool) {
        let kind = ActionKind::Write { content: Content::Bytes(content.into()), executable };
        self.register(name!("FileWrite"), name!("Writing file %{output}"), Depset::empty(), vec![output], kind);
    }

    pub fn symlink(&self, output: Artifact, target: Artifact, must_be_executable: bool) {
        let mnemonic = if must_be_executable { name!("ExecutableSymlink") } else { name!("Symlink") };
        let kind = ActionKind::Symlink(LinkTarget::Artifact { target, must_be_executable });
        self.register(mnemonic, name!("Creating symlink %{output}"), Depset::single(target), vec![output], kind);
    }

    /// The words that run `command` in the shell, and the script to add to the inputs if it needs one.
    pub fn shell_command(&self, command: &str, script_name: impl FnOnce() -> String) -> (Vec<Name>, Option<Artifact>) {
        let shell = self.analyzer.shell;
        if command.len() <= LONGEST_SHELL_COMMAND {
            return (vec![shell, name!("-c"), name(command)], None);
        }
        let script = self.declare_file(&script_name());
        self.write(script, braze_starlark::text::to_bytes(&format!("#!/bin/bash\n{command}")), true);
        (vec![shell, script.path()], Some(script))
    }

    /// Fails for a name that would leave the package's output folder.
    pub fn check_output_name(&self, relative: &str) -> Result<String> {
        let normalized = paths::normalize(relative);
        if normalized.is_empty() || paths::escapes(&normalized) {
            bail!(
                "the output artifact '{relative}' is not under package directory '{}' for target '{}'",
                self.label.package,
                self.label
            );
        }
        Ok(normalized)
    }
}
