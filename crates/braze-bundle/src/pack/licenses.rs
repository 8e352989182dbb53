//! Finds the packages that a bundle's files come from, and the notices that must go with them.

use std::collections::{BTreeMap, BTreeSet};

use braze_core::{Result, paths, report};

use super::Source;
use super::contents::Contents;
use crate::package::{self, Description, Package, is_license, license_name, plain_name};

const LICENSES: &str = "licenses";

impl Contents {
    /// Adds the licences of the packages that have supplied files. `records` are the files of [`package::FOLDER`].
    pub(super) fn add_licenses(&mut self, offered: &[Source], records: &[Source]) -> Result<Vec<Package>> {
        let mut pending: Vec<_> = self.items.iter().map(|item| item.source.package().to_owned()).collect();
        let mut packages = BTreeMap::new();
        let mut directories = BTreeSet::new();
        pending.sort_unstable();
        pending.dedup();
        while let Some(label) = pending.pop() {
            if packages.contains_key(&label) {
                continue;
            }
            let own = |source: &&Source| source.package() == label;
            let described = format!("{}/{}", package::FOLDER, package::DESCRIPTION);
            let (description, notices): (Vec<_>, Vec<_>) =
                records.iter().filter(own).partition(|it| it.name.ends_with(&described));
            let (Description { mut package, uses }, notices) = match description.first() {
                Some(file) => (Description::read(&file.path)?, notices),
                None => {
                    (Description::default(), offered.iter().filter(own).filter(|it| is_license(&it.name)).collect())
                }
            };
            // The packages of one lock file are the packages of one repository.
            let repository = label.split("//").next().unwrap_or_default();
            let used: Vec<_> = uses.iter().map(|other| format!("{repository}//{other}")).collect();
            // A package may leave its licence to another, which helps only if that one is at hand.
            let has_used_records = records.iter().any(|record| used.iter().any(|other| record.package() == other));
            pending.extend(used);
            if description.is_empty() && notices.is_empty() {
                continue;
            }
            if notices.is_empty() && !has_used_records {
                report::warning(format_args!("{} has no licence file; see that you may pass it on", package.name));
            }
            if package.name.is_empty() {
                package.name =
                    Some(plain_name(&label)).filter(|name| !name.is_empty()).unwrap_or("workspace".to_owned());
            }
            let directory = paths::join(LICENSES, &license_name(&package.name, &mut directories));
            let mut taken = BTreeSet::new();
            for notice in notices {
                let path = paths::join(&directory, &license_name(&notice.name, &mut taken));
                self.add(path.clone(), notice.clone(), None)?;
                package.license_files.push(path);
            }
            packages.insert(label.clone(), Package { label, ..package });
        }
        Ok(packages.into_values().collect())
    }
}
