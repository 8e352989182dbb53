//! The job that leads links from one package of a lock file into another, as installing both would.
//! It prints, as JSON, the files that each package has gained.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use braze_core::{Error, Result, paths};
use serde::Deserialize;
use walkdir::WalkDir;

use super::list::can_be_label;
use crate::package::Description;

#[derive(Deserialize)]
pub struct JoinPackages {
    /// Directories in the current one.
    packages: Vec<String>,
}

/// A link that leads nowhere in its own package.
struct Link<'a> {
    package: &'a str,
    /// From the root of the package, as is `target`.
    name: String,
    target: String,
}

impl Link<'_> {
    fn path(&self) -> String {
        paths::join(self.package, &self.name)
    }
}

impl JoinPackages {
    pub fn run(self) -> Result<()> {
        let links: Vec<_> = self.packages.iter().flat_map(|package| dangling_links(package)).collect();
        // A target may itself be a link that is mended later in the round.
        let mut has_mended = true;
        while has_mended {
            has_mended = false;
            for link in links.iter().filter(|link| !Path::new(&link.path()).exists()) {
                has_mended |= self.mend(link)?;
            }
        }
        let mut gained: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for link in &links {
            if Path::new(&link.path()).is_file() && can_be_label(&link.name) {
                gained.entry(link.package).or_default().push(&link.name);
            }
        }
        println!("{}", serde_json::json!(gained));
        Ok(())
    }

    /// Returns whether another package has the target.
    fn mend(&self, link: &Link) -> Result<bool> {
        // On Debian, /lib is /usr/lib.
        let merged = link.target.strip_prefix("usr/").map_or(format!("usr/{}", link.target), str::to_owned);
        let mut candidates = [&link.target, &merged]
            .into_iter()
            .flat_map(|target| self.packages.iter().map(move |other| (other, paths::join(other, target))));
        let Some((owner, file)) = candidates.find(|(_, file)| Path::new(file).is_file()) else { return Ok(false) };
        let path = link.path();
        let target = paths::relative_to(&file, paths::dirname(&path));
        fs::remove_file(&path)
            .and_then(|()| symlink(target, &path))
            .map_err(|cause| Error::io("link", path.as_ref(), &cause))?;
        let mut description = Description::read(&Description::path_in(link.package.as_ref()))?;
        description.uses.insert(owner.clone());
        description.write(link.package.as_ref())?;
        Ok(true)
    }
}

fn dangling_links(package: &str) -> Vec<Link<'_>> {
    // Unpacking has made each absolute link start with this.
    let root = Path::new(package).canonicalize().unwrap_or_default();
    let mut links = Vec::new();
    for entry in WalkDir::new(package).sort_by_file_name().into_iter().flatten() {
        let path = entry.path();
        if !entry.path_is_symlink() || path.exists() {
            continue;
        }
        let (Ok(name), Ok(target)) = (path.strip_prefix(package), fs::read_link(path)) else { continue };
        let target = target.strip_prefix(&root).map_or(name.with_file_name(&target), Path::to_owned);
        let [name, target] = [name, &target].map(|path| paths::normalize(&path.to_string_lossy()));
        if !paths::escapes(&target) {
            links.push(Link { package, name, target });
        }
    }
    links
}
