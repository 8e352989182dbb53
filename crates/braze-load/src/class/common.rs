//! The attributes that rules have without declaring them.

use std::sync::LazyLock;

use super::Attrs;
use crate::{Attr, AttrKind, AttrValue, Cfg, Rule};

fn shared(attrs: impl IntoIterator<Item = Attr>) -> Attrs {
    attrs.into_iter().map(|attr| &*Box::leak(Box::new(Attr { is_common: true, ..attr }))).collect()
}

/// Labels of targets that only describe the rule, and are the same in every configuration.
fn metadata(name: &str) -> Attr {
    Attr::labels(name).nonconfigurable().cfg(Cfg::NoConfig)
}

pub(crate) static COMMON_ATTRS: LazyLock<Attrs> = LazyLock::new(|| {
    shared([
        Attr::string("name").mandatory().nonconfigurable(),
        Attr::labels("visibility").nonconfigurable().no_dep(),
        Attr::labels("transitive_configs").nonconfigurable().no_dep(),
        Attr::string("deprecation").nonconfigurable().default(AttrValue::None),
        Attr::strings("tags").nonconfigurable(),
        Attr::string("generator_name").nonconfigurable(),
        Attr::string("generator_function").nonconfigurable(),
        Attr::string("generator_location").nonconfigurable(),
        Attr::bool("testonly").nonconfigurable(),
        Attr::strings("features"),
        metadata("compatible_with"),
        metadata("restricted_to"),
        metadata("applicable_licenses").any_files(),
        Attr::labels("aspect_hints"),
        Attr::string("expect_failure"),
        Attr::labels("toolchains"),
        Attr::string_dict("exec_properties"),
        Attr::labels("exec_compatible_with").nonconfigurable(),
        Attr::new("exec_group_compatible_with", AttrKind::LabelListDict).nonconfigurable(),
        Attr::labels("target_compatible_with"),
    ])
});

pub(super) static NATIVE_ATTRS: LazyLock<Attrs> = LazyLock::new(|| {
    shared([Attr::strings("licenses").nonconfigurable(), Attr::strings("distribs").nonconfigurable()])
});

pub(super) static EXECUTABLE_ATTRS: LazyLock<Attrs> =
    LazyLock::new(|| shared([Attr::strings("args"), Attr::strings("output_licenses")]));

pub(super) static TEST_ATTRS: LazyLock<Attrs> = LazyLock::new(|| {
    let timeouts = ["short", "moderate", "long", "eternal"];
    shared([
        Attr::bool("testonly").nonconfigurable().default(true),
        Attr::string("size").nonconfigurable().default("medium").values(&["small", "medium", "large", "enormous"]),
        Attr::string("timeout").nonconfigurable().derived(timeout_for_size).values(&timeouts),
        Attr::bool("flaky").nonconfigurable(),
        Attr::int("shard_count").default(-1),
        Attr::bool("local").nonconfigurable(),
        Attr::strings("args"),
    ])
});

fn timeout_for_size(rule: &Rule) -> AttrValue {
    AttrValue::from(match rule.get("size").as_str() {
        "small" => "short",
        "large" => "long",
        "enormous" => "eternal",
        _ => "moderate",
    })
}
