//! The targets of repositories that `--stub_repository` or `--system_library` replaces, and those of stubbed macros.

use braze_core::{Label, Location, Name, PackageId, Result, error, name};
use braze_starlark::Thread;

use super::PackageBuilder;
use crate::{AttrValue, Loader, Package, Rule, StandInRule, Target, Visibility};

impl PackageBuilder {
    /// A public rule that wildcards leave out, with one attribute that holds a label.
    fn add_plain_rule(&self, kind: &str, label: Label, (attr, value): (&str, Label), location: Location) -> Result<()> {
        let mut rule = Rule::new(label, location, self.loader.environments.rule(kind)?);
        rule.set_default("name", label.name.into());
        rule.set_default("tags", vec![name("manual")].into());
        rule.set_default(attr, AttrValue::Label(value));
        self.add_rule(rule, Some(Visibility::Public))
    }
}

/// What a call of a stubbed rule declares if `thread` runs a BUILD file: another name for a target of the stub.
pub fn declare_stubbed_target(thread: &Thread, target: Name, stub: Label) -> Result<()> {
    let Some(builder) = thread.context::<PackageBuilder>() else { return Ok(()) };
    builder.add_plain_rule("alias", builder.new_label(&target)?, ("actual", stub), builder.location(thread))
}

fn builder(loader: &'static Loader, id: PackageId) -> Result<(PackageBuilder, Location)> {
    let place = Location::whole_file(&loader.repo_files(id.repo)?.folder("BUILD"));
    Ok((PackageBuilder::new(loader, id.label("BUILD"), place)?, place))
}

pub(super) fn empty_package(loader: &'static Loader, id: PackageId) -> Result<&'static Package> {
    builder(loader, id)?.0.finish(Vec::new())
}

pub(crate) fn target(loader: &'static Loader, label: Label) -> Result<&'static Target> {
    let (builder, place) = builder(loader, label.package_id())?;
    let StandInRule { kind, attr, value } = loader.repos.stand_in_rule(label.repo);
    builder.add_plain_rule(kind, label, (attr, value), place)?;
    builder.finish(Vec::new())?.find(label.name).ok_or_else(|| error!("no such target '{label}'"))
}
