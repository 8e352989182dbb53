//! The licences of the grafted libraries, and a bill of them, from the records of this machine's packages.

use std::collections::BTreeMap;
use std::path::Path;

use braze_core::paths::file_name;
use braze_core::{Digest, Error, Result, report, text};
use braze_process::Command;

use super::Wheel;
use super::repair::Binary;
use crate::names::list;
use crate::package::Package;
use crate::sbom;

/// Adds each Debian package's copyright file to the wheel's licences, and warns of the libraries that have none.
pub(super) fn add(wheel: &mut Wheel, binaries: &[Binary]) -> Result<()> {
    let grafts: Vec<_> = binaries.iter().filter_map(|it| Some((it.place.as_str(), it.source.as_deref()?))).collect();
    if grafts.is_empty() {
        return Ok(());
    }
    let dist_info = wheel.dist_info()?;
    // By name, since dpkg may know /usr/lib as /lib.
    let owned_files = dpkg_query("--search", grafts.iter().map(|(_, source)| format!("*/{}", file_name(source))));
    let mut by_owner: BTreeMap<Option<&str>, Vec<(&str, String)>> = BTreeMap::new();
    for (place, source) in grafts {
        let path = wheel.path_of(place);
        let hash = Digest::of_file(&path).map_err(|cause| Error::io("read", &path, &cause))?;
        by_owner.entry(owner_of(source, &owned_files)).or_default().push((place, hash.to_string()));
    }
    let mut bill = Vec::new();
    let mut unlicensed = Vec::new();
    for (owner, files) in by_owner {
        match owner.and_then(installed_package) {
            Some((package, copyright)) => {
                wheel.put(&format!("{dist_info}/licenses/{}/copyright", package.name), copyright)?;
                bill.push((package, files));
            }
            None => {
                unlicensed.extend(files.iter().map(|(place, _)| *place));
                bill.push((Package { name: "libraries of no known package".to_owned(), ..Package::default() }, files));
            }
        }
    }
    if !unlicensed.is_empty() {
        report::warning(format_args!("no licence is known for {}; see that the wheel has it", list(&unlicensed)));
    }
    let bom = sbom::cyclonedx(&wheel.name.distribution, &bill);
    wheel.put(&format!("{dist_info}/sboms/braze.cdx.json"), bom)
}

/// What it prints, which is nothing on a machine without dpkg.
fn dpkg_query(action: &str, operands: impl IntoIterator<Item = String>) -> String {
    let output = Command::new("dpkg-query").args([action, "--"]).args(operands).env("LC_ALL", "C").output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

/// `owned_files` has lines such as `libz1:amd64: /lib/libz.so.1`.
fn owner_of<'a>(file: &Path, owned_files: &'a str) -> Option<&'a str> {
    let mut lines = owned_files.lines().filter_map(|line| line.split_once(": "));
    lines.find(|(_, path)| Path::new(path).canonicalize().is_ok_and(|path| path == file)).map(|(owner, _)| owner)
}

/// A package, and its copyright file.
fn installed_package(owner: &str) -> Option<(Package, String)> {
    let name = owner.split(':').next()?;
    let copyright = text::read_file(format!("/usr/share/doc/{name}/copyright").as_ref()).ok()?;
    Some((Package::of_deb(&dpkg_query("--status", [owner.to_owned()]), &copyright)?, copyright))
}
