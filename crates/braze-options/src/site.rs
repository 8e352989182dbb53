//! The variables that steer a site's compiler wrappers.

use std::collections::BTreeSet;

use crate::Environment;

const SPACK_AND_NIX: [&str; 2] = ["SPACK_*", "NIX_*"];
/// Cray's `cc` and `CC` take the compiler and its libraries from the loaded modules, through pkg-config.
const CRAY: [&str; 9] =
    ["PE_*", "CRAY*", "PKG_CONFIG*", "AOCC_*", "GCC_*", "GNU_VERSION", "INTEL_*", "NVIDIA_*", "ROCM_PATH"];
/// These differ between builds of one package, and no wrapper reads them.
const UNSTEADY: [&str; 3] = ["NIX_BUILD_CORES", "NIX_LOG_FD", "NIX_ATTRS_*"];

/// The names in the environment that `--site_variables` or a known wrapper asks for.
///
/// They take the flag's place, so that a variable which appears or vanishes changes the key of a stored plan.
pub(crate) fn variable_names(asked: &[String], environment: &Environment) -> Vec<String> {
    let mut patterns: Vec<&str> = asked.iter().map(String::as_str).chain(SPACK_AND_NIX).collect();
    if environment.variable("PE_ENV").is_some() {
        patterns.extend(CRAY);
    }
    let all = environment.variables.keys().filter_map(|name| name.to_str());
    let names: BTreeSet<&str> = all.filter(|name| is_among(name, &patterns) && !is_among(name, &UNSTEADY)).collect();
    names.into_iter().map(str::to_owned).collect()
}

fn is_among(name: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| pattern.strip_suffix('*').map_or(name == *pattern, |prefix| name.starts_with(prefix)))
}
