//! Profile-guided optimisation, and the other flags that only the Starlark of rules_cc carries out.

use braze_core::{Result, error};
use braze_options::{ConfigFlags, Flag, flag};

fn only_for_rules_cc() -> [&'static Flag; 21] {
    [
        flag::BUILD_TEST_DWP.definition(),
        flag::CS_FDO_ABSOLUTE_PATH.definition(),
        flag::CS_FDO_INSTRUMENT.definition(),
        flag::CS_FDO_PROFILE.definition(),
        flag::EXPERIMENTAL_CPP_MODULES.definition(),
        flag::EXPERIMENTAL_SAVE_FEATURE_STATE.definition(),
        flag::FDO_INSTRUMENT.definition(),
        flag::FDO_OPTIMIZE.definition(),
        flag::FDO_PREFETCH_HINTS.definition(),
        flag::FDO_PROFILE.definition(),
        flag::GRTE_TOP.definition(),
        flag::INCOMPATIBLE_DONT_ENABLE_HOST_NONHOST_CROSSTOOL_FEATURES.definition(),
        flag::LTOBACKENDOPT.definition(),
        flag::LTOINDEXOPT.definition(),
        flag::MEMPROF_PROFILE.definition(),
        flag::PER_FILE_LTOBACKENDOPT.definition(),
        flag::PROPELLER_OPTIMIZE.definition(),
        flag::PROPELLER_OPTIMIZE_ABSOLUTE_CC_PROFILE.definition(),
        flag::PROPELLER_OPTIMIZE_ABSOLUTE_LD_PROFILE.definition(),
        flag::SAVE_TEMPS.definition(),
        flag::XBINARY_FDO.definition(),
    ]
}

/// A build by the built-in rules must not pass over any of them.
pub(crate) fn refuse(flags: &ConfigFlags) -> Result<()> {
    let known = only_for_rules_cc();
    match flags.changed().find(|(changed, _)| known.iter().any(|flag| flag.name == *changed)) {
        Some((changed, _)) => Err(error!("braze's built-in C++ rules do not support --{changed}")
            .with_hint("leave it out, or build in the Bazel 9 dialect with a bazel_dep() on rules_cc")),
        None => Ok(()),
    }
}

pub(crate) fn adapt_for_tools(flags: &mut ConfigFlags) {
    flags.reset(flag::BUILD_TEST_DWP);
    flags.reset(flag::CS_FDO_ABSOLUTE_PATH);
    flags.reset(flag::CS_FDO_INSTRUMENT);
    flags.reset(flag::CS_FDO_PROFILE);
    flags.reset(flag::FDO_INSTRUMENT);
    flags.reset(flag::FDO_OPTIMIZE);
    flags.reset(flag::FDO_PREFETCH_HINTS);
    flags.reset(flag::FDO_PROFILE);
    flags.reset(flag::LTOBACKENDOPT);
    flags.reset(flag::LTOINDEXOPT);
    flags.reset(flag::MEMPROF_PROFILE);
    flags.reset(flag::PER_FILE_LTOBACKENDOPT);
    flags.reset(flag::PROPELLER_OPTIMIZE);
    flags.reset(flag::PROPELLER_OPTIMIZE_ABSOLUTE_CC_PROFILE);
    flags.reset(flag::PROPELLER_OPTIMIZE_ABSOLUTE_LD_PROFILE);
    flags.reset(flag::PROTO_PROFILE_PATH);
    flags.reset(flag::SAVE_TEMPS);
    flags.reset(flag::XBINARY_FDO);
    flags.copy(flag::HOST_GRTE_TOP, flag::GRTE_TOP);
}

/// The value of `--fdo_optimize`, unless that is a label.
pub(crate) fn fdo_path(flags: &ConfigFlags) -> Option<&str> {
    flags[flag::FDO_OPTIMIZE].as_deref().filter(|profile| !profile.starts_with("//") && !profile.starts_with('@'))
}

pub(crate) fn is_instrumenting(flags: &ConfigFlags) -> bool {
    flags[flag::FDO_INSTRUMENT].is_some() || flags[flag::CS_FDO_INSTRUMENT].is_some()
}

/// Whether there is a profile of a kind that may come in a zip file.
pub(crate) fn may_be_zipped(flags: &ConfigFlags) -> bool {
    [flag::FDO_OPTIMIZE, flag::FDO_PROFILE, flag::MEMPROF_PROFILE].into_iter().any(|profile| flags[profile].is_some())
}
