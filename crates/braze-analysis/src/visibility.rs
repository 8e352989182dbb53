//! The error for a target that its user may not see.

use braze_core::{Result, error};
use braze_load::{Loader, Rule, TargetKind};

pub fn check_visible(loader: &'static Loader, target: &braze_load::Target, consumer: &Rule) -> Result<()> {
    if loader.is_visible(target, consumer)? {
        return Ok(());
    }
    let (label, package) = (target.label, consumer.label.package_id());
    let way_in = match target.kind {
        TargetKind::SourceFile => {
            format!("export it: exports_files([\"{}\"]) in {}", label.name, target.location.file)
        }
        _ => format!("add \"{package}:__pkg__\" to its visibility at {}", target.location),
    };
    Err(error!("target '{label}' is not visible from target '{}'", consumer.label)
        .with_hint(format!("{way_in}, or pass --nocheck_visibility")))
}
