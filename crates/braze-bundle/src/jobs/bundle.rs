//! The jobs of `runtime_bundle` and `dlopen_shim`.

use std::fs;
use std::path::{Path, PathBuf};

use braze_core::{Error, Result, error};
use serde::Deserialize;

use crate::audit::Severity;
use crate::pack::{Recipe, Shim, Source};

#[derive(Deserialize)]
pub struct Bundle {
    recipe: Recipe,
    compiled_shim: Option<Source>,
    must_be_whole: bool,
    output: PathBuf,
}

impl Bundle {
    pub fn run(self) -> Result<()> {
        let report = self.recipe.pack(self.compiled_shim.as_ref(), &self.output)?;
        eprint!("{}{}", report.text_of(Severity::Warning), report.text_of(Severity::Error));
        if report.whole || !self.must_be_whole {
            return Ok(());
        }
        let hint = "add what is lacking to `packages`, or to `base` if every machine has it; \
                    `must_be_whole = False` keeps the bundle for a closer look with 'braze audit'";
        Err(error!("the bundle would not work on a machine that has only the base system").with_hint(hint))
    }
}

#[derive(Deserialize)]
pub struct BundleShimSource {
    recipe: Recipe,
    output: PathBuf,
}

impl BundleShimSource {
    pub fn run(self) -> Result<()> {
        write_source(&self.recipe.shim()?, &self.output)
    }
}

#[derive(Deserialize)]
pub struct ShimSource {
    shim: Shim,
    libraries: Vec<PathBuf>,
    output: PathBuf,
}

impl ShimSource {
    pub fn run(mut self) -> Result<()> {
        self.shim.add_libraries(&self.libraries)?;
        write_source(&self.shim, &self.output)
    }
}

#[derive(Deserialize)]
pub struct FinishShim {
    shim: Shim,
    compiled: PathBuf,
    output: PathBuf,
}

impl FinishShim {
    pub fn run(self) -> Result<()> {
        self.shim.finish(&self.compiled, &self.output)
    }
}

fn write_source(shim: &Shim, output: &Path) -> Result<()> {
    fs::write(output, shim.c_source()?).map_err(|cause| Error::io("write", output, &cause))
}
