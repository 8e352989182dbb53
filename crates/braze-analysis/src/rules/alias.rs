//! Rules that stand for another target: `alias`, `bind`, `label_flag` and `label_setting`.

use braze_core::{Result, error};
use braze_load::{Attr, AttrKind, BuildSetting, RuleClass};

use crate::attributes::Dependency;
use crate::providers::Providers;
use crate::{ConfiguredTarget, Role, RuleContext};

/// Marks such a rule's class, in the place of an implementation.
pub struct Alias;

pub(super) fn classes() -> Vec<RuleClass> {
    let setting = |kind: &str, is_flag| {
        let mut class = RuleClass::native(kind, Alias).with([
            Attr::label("build_setting_default").mandatory().nonconfigurable().no_dep(),
            Attr::label("_actual").any_files().late_bound("build_setting", "value"),
            Attr::string("help").nonconfigurable(),
            Attr::string("scope").nonconfigurable(),
        ]);
        class.build_setting = Some(BuildSetting::plain(AttrKind::Label, is_flag));
        class
    };
    vec![
        RuleClass::native("alias", Alias)
            .with([Attr::label("actual").any_files().mandatory()])
            .without(&["licenses", "distribs"]),
        setting("label_flag", true),
        setting("label_setting", false),
    ]
}

pub(crate) fn forward(ctx: &RuleContext, hidden_deps: Vec<Dependency>) -> Result<ConfiguredTarget> {
    let next = ctx.dep("actual").or_else(|| ctx.dep("_actual")).ok_or_else(|| error!("it stands for no target"))?;
    let own = ctx.finish(Providers::default(), Role::Alias { actual: next.actual() }, hidden_deps)?;
    Ok(ConfiguredTarget {
        label: next.label,
        providers: next.providers.clone(),
        validations: next.validations.clone(),
        ..own
    })
}
