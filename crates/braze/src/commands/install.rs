//! `install`: builds targets and copies them under a prefix.

use std::path::{Path, PathBuf};

use braze_core::{Result, bail, error, name, paths, report};
use braze_options::{Invocation, flag};

use crate::exit::{Exit, Failure, Outcome};
use crate::install::{Manifest, Product};
use crate::{building, stdout};

pub fn run(invocation: &Invocation) -> Outcome {
    let (prefix, libdir) = folders(invocation).map_err(Failure::usage)?;
    let (mut products, mut version) = (Vec::new(), None);
    let built = building::build_instead(invocation, |analyzer, target, is_explicit| {
        version = analyzer.loader.repos.module(name!("")).map(|(_, version)| version.to_string());
        let product = Product::of(target, is_explicit);
        let needs = product.as_ref().map(Product::needs).unwrap_or_default();
        products.extend(product);
        needs
    })?;
    let built = match built {
        Ok(built) if built.exit == Exit::Success => built,
        failed => return Ok(failed.map_or_else(|exit| exit, |built| built.exit)),
    };
    if products.is_empty() {
        let hint = "a wildcard takes only programs and libraries that are not for tests; name other targets one by one";
        return Err(error!("there is nothing to install").with_hint(hint).into());
    }
    let mut manifest = Manifest::new(libdir, version.filter(|version| !version.is_empty()).unwrap_or("0".to_owned()));
    products.iter().try_for_each(|product| product.add_to(&mut manifest, &products, &built.layout))?;
    let root = match std::env::var_os("DESTDIR").filter(|staging| !staging.is_empty()) {
        Some(staging) => invocation.working_directory.join(staging).join(prefix.strip_prefix("/").unwrap_or(&prefix)),
        None => prefix,
    };
    let written = manifest.write(&root, &[&invocation.output_base, &invocation.workspace_root])?;
    report::info(format_args!("Installed {} in {}", building::counted(written.len(), "file"), root.display()));
    stdout::write(|out| written.iter().try_for_each(|path| writeln!(out, "{}", path.display())))
}

/// The prefix, and the folder for libraries relative to it.
fn folders(invocation: &Invocation) -> Result<(PathBuf, String)> {
    let Some(prefix) = invocation.path_flag(flag::PREFIX).filter(|_| !invocation.targets.is_empty()) else {
        return Err(error!("install needs a prefix and targets").with_hint("braze install --prefix=DIR //pkg:name"));
    };
    if !invocation.flags[flag::BUILD] {
        bail!("--nobuild leaves nothing to install");
    }
    let written = &invocation.flags[flag::LIBDIR];
    let libdir =
        paths::normalize(&Path::new(written).strip_prefix(&prefix).map_or(written.into(), Path::to_string_lossy));
    if libdir.is_empty() || paths::escapes(&libdir) {
        return Err(error!("--libdir={written} is not below the prefix").with_hint("write one such as lib64"));
    }
    Ok((prefix, libdir))
}
