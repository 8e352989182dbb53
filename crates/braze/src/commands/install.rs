//! `install`: builds targets and copies them under a prefix.

use std::path::{Path, PathBuf};

use braze_core::{Result, bail, error, name, paths, report};
use braze_options::{Invocation, flag};

use crate::building::{self, Finished};
use crate::exit::{Exit, Failure, Outcome};
use crate::install::{Folders, Manifest, Product};
use crate::stdout;

pub fn run(invocation: &Invocation) -> Outcome {
    let (prefix, folders) = folders(invocation).map_err(Failure::usage)?;
    let (mut products, mut version) = (Vec::new(), None);
    let mut unreadable = None;
    let finished = building::build_instead(invocation, |analyzer, target, is_explicit| {
        version = analyzer.loader.repos.module(name!("")).map(|(_, version)| version.to_string());
        let product = Product::of(target, is_explicit).unwrap_or_else(|error| {
            unreadable = Some(error.context(target.label));
            None
        });
        let needs = product.as_ref().map(Product::needs).unwrap_or_default();
        products.extend(product);
        needs
    })?;
    if let Some(error) = unreadable {
        return Err(error.into());
    }
    let Finished { exit: Exit::Success, built: Some(built) } = finished else { return Ok(finished.exit) };
    if products.is_empty() {
        let hint = "a wildcard takes only programs and libraries that are not for tests; name other targets one by one";
        return Err(error!("there is nothing to install").with_hint(hint).into());
    }
    let mut manifest = Manifest::new(folders, version.filter(|version| !version.is_empty()).unwrap_or("0".to_owned()));
    products.iter().try_for_each(|product| product.add_to(&mut manifest, &products, &built.layout))?;
    let root = match std::env::var_os("DESTDIR").filter(|staging| !staging.is_empty()) {
        Some(staging) => invocation.working_directory.join(staging).join(prefix.strip_prefix("/").unwrap_or(&prefix)),
        None => prefix,
    };
    let build_folders = [invocation.output_base.as_path(), &invocation.workspace_root];
    let written = manifest.write(&root, &build_folders, invocation.flags[flag::RPATH])?;
    report::info(format_args!("Installed {} in {}", building::counted(written.len(), "file"), root.display()));
    stdout::write(|out| written.iter().try_for_each(|path| writeln!(out, "{}", path.display())))
}

/// The prefix, and the folders below it.
fn folders(invocation: &Invocation) -> Result<(PathBuf, Folders)> {
    let Some(prefix) = invocation.path_flag(flag::PREFIX).filter(|_| !invocation.targets.is_empty()) else {
        return Err(error!("install needs a prefix and targets").with_hint("braze install --prefix=DIR //pkg:name"));
    };
    if !invocation.flags[flag::BUILD] {
        bail!("--nobuild leaves nothing to install");
    }
    let below_prefix = |name: &str, written: &str, example: &str| {
        let folder = Path::new(written).strip_prefix(&prefix).map_or(written.into(), Path::to_string_lossy);
        let folder = paths::normalize(&folder);
        if folder.is_empty() || paths::escapes(&folder) {
            return Err(
                error!("--{name}={written} is not below the prefix").with_hint(format!("write one such as {example}"))
            );
        }
        Ok(folder)
    };
    let folders = Folders {
        bin: below_prefix("bindir", &invocation.flags[flag::BINDIR], "sbin")?,
        include: below_prefix("includedir", &invocation.flags[flag::INCLUDEDIR], "include/NAME")?,
        lib: below_prefix("libdir", &invocation.flags[flag::LIBDIR], "lib64")?,
    };
    Ok((prefix, folders))
}
