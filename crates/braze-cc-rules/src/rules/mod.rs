//! The native C++ rules, and what they all start with: a toolchain and a choice of its features.

mod attributes;
mod binary;
mod build_info;
mod coverage;
mod dynamic_deps;
mod import;
mod library;
mod shared_library;
mod sources;
mod static_library;
mod toolchain;
mod toolchain_details;

use std::sync::Arc;

use braze_analysis::providers::{Providers, TOOLCHAIN_INFO, field};
use braze_analysis::{RuleContext, Target, native_rule};
use braze_cc::features::FeatureConfiguration;
use braze_cc::{Builder, CcInfo, CompilationContext, Library, LinkerInput, LinkingContext, Shared, Toolchain};
use braze_core::{Artifact, Label, Name, Result, error, label};
use braze_load::{Attr, RuleClass};
use braze_options::flag;

pub(super) use self::binary::DEBUG_PACKAGE_INFO;
pub(super) use self::dynamic_deps::{CC_SHARED_LIBRARY_HINT_INFO, CC_SHARED_LIBRARY_INFO};
pub(super) use self::toolchain::is_file_for_target;
use super::values::{CC_INFO, CcInfoValue, ToolchainValue};
use crate::actions::RuleActions;

pub(crate) fn all() -> Vec<RuleClass> {
    let single =
        vec![build_info::class(), library::class(), import::class(), shared_library::class(), static_library::class()];
    [single, binary::classes(), toolchain::classes()].into_iter().flatten().collect()
}

pub(crate) fn toolchain_type() -> Label {
    label!("bazel_tools", "tools/cpp", "toolchain_type")
}

fn tool_label(target: &str) -> Label {
    Label::new("bazel_tools", "tools/cpp", target)
}

/// A rule that needs the C++ toolchain, however that is chosen.
fn cc_rule(kind: &str, implementation: fn(&RuleContext) -> Result<Providers>) -> RuleClass {
    let legacy = Attr::label("_cc_toolchain").default(tool_label("current_cc_toolchain"));
    let class = native_rule(kind, implementation).toolchain(toolchain_type(), false).with([legacy]);
    RuleClass { fragments: vec![Name::from("cpp")], ..class }
}

/// `None` if toolchains are resolved by platform and none fits.
fn find_toolchain(ctx: &RuleContext) -> Result<Option<ToolchainValue>> {
    let Some(resolved) = ctx.toolchains()?.get(toolchain_type()) else {
        if super::resolves_by_platform(ctx.config) {
            return Ok(None);
        }
        let legacy = ctx.dep("_cc_toolchain");
        return Ok(legacy.and_then(|dep| dep.providers.native::<ToolchainValue>()).cloned());
    };
    if let Some(found) = resolved.providers.native::<ToolchainValue>() {
        return Ok(Some(found.clone()));
    }
    let wrapped: Option<Arc<ToolchainValue>> = field(resolved.providers.get(TOOLCHAIN_INFO.id()), "cc")?;
    wrapped.map(|found| Some((*found).clone())).ok_or_else(|| error!("the toolchain {resolved} is not a cc_toolchain"))
}

fn no_toolchain(ctx: &RuleContext) -> braze_core::Error {
    let platform = ctx.config.flags[flag::PLATFORMS].join(",");
    error!(
        "Unable to find a CC toolchain using toolchain resolution for the platform {}",
        platform.trim_start_matches('@')
    )
    .with_hint("register a C++ toolchain for that platform, or pass one with --extra_toolchains")
}

struct CcRule<'a> {
    ctx: &'a RuleContext,
    actions: RuleActions<&'a RuleContext>,
    toolchain: Arc<Toolchain>,
    features: Arc<FeatureConfiguration>,
}

impl<'a> CcRule<'a> {
    /// `own_features` are those that the kind of rule asks for.
    fn new(ctx: &'a RuleContext, own_features: &[Name]) -> Result<Self> {
        let toolchain = find_toolchain(ctx)?.ok_or_else(|| no_toolchain(ctx))?.toolchain;
        let (requested, refused) = ctx.features();
        let requested = requested.iter().chain(own_features).copied().collect();
        let features = toolchain.configure(requested, refused.into_iter().collect())?;
        Ok(Self { ctx, actions: RuleActions(ctx), toolchain, features })
    }

    fn builder(&self) -> Builder<'_> {
        Builder { actions: &self.actions, toolchain: &self.toolchain, features: &self.features }
    }

    fn has_feature(&self, feature: Name) -> bool {
        self.features.is_enabled(feature) || self.features.is_requested(feature)
    }
}

fn cc_info(target: Target) -> Option<&'static CcInfo> {
    target.providers.native::<CcInfoValue>().map(|info| &info.0)
}

fn cc_infos(ctx: &RuleContext, attribute: &str) -> Vec<&'static CcInfo> {
    ctx.deps(attribute).filter_map(cc_info).collect()
}

fn compilation_contexts(infos: &[&'static CcInfo]) -> Vec<&'static CompilationContext> {
    infos.iter().map(|info| &*info.compilation).collect()
}

fn linking_contexts(infos: &[&'static CcInfo]) -> impl Iterator<Item = LinkingContext> {
    infos.iter().map(|info| info.linking.clone())
}

/// All that these libraries add to a link, in link order.
fn linker_inputs(infos: &[&'static CcInfo]) -> Vec<Shared<LinkerInput>> {
    braze_cc::merge_linking_contexts(Vec::new(), linking_contexts(infos)).to_vec()
}

fn needed_at_runtime<'a>(libraries: impl IntoIterator<Item = &'a Shared<Library>>, statically: bool) -> Vec<Artifact> {
    libraries.into_iter().filter_map(|library| library.needed_at_runtime(statically)).collect()
}

/// A list of libraries.
fn libraries_attr(attribute: &str) -> Attr {
    Attr::labels(attribute).providers(&[CC_INFO.id()])
}

fn files_attr(attribute: &str) -> Attr {
    Attr::labels(attribute).any_files()
}
