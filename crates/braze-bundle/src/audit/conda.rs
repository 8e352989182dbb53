//! What a conda environment may expect of the machine, beyond the base system.

use super::bundle::{Bundle, Member};
use super::report::{Finding, Kind, Severity};
use crate::base::Base;

/// Some packages, such as Python's Tk, are built to take these from the system.
const DESKTOP_LIBRARIES: [&str; 6] =
    ["libGL.so.1", "libICE.so.6", "libSM.so.6", "libX11.so.6", "libXext.so.6", "libXrender.so.1"];

/// Those that the bundle leaves to the machine, if it is a conda environment.
pub(super) fn left_to_the_machine(bundle: &Bundle, declared: &Base) -> Vec<String> {
    if !bundle.is_directory || !bundle.root.join("conda-meta").is_dir() {
        return Vec::new();
    }
    let is_left = |name: &&str| !declared.contains(name) && !bundle.root.join("lib").join(name).exists();
    DESKTOP_LIBRARIES.into_iter().filter(is_left).map(str::to_owned).collect()
}

pub(super) fn findings(members: &[Member], left: &[String]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for member in members {
        for name in member.object.needed.iter().filter(|name| left.contains(name)) {
            let summary = format!("needs the machine's {name}, so it loads only where a desktop is installed");
            let fix = format!("install the package that has it, or accept this with --base={name}");
            findings.push(
                Finding::new(Severity::Warning, Kind::HostLibrary, &member.name, summary).about(&[name]).fix(fix),
            );
        }
    }
    findings
}
