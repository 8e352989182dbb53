//! The job of `runtime_bundle`.

use std::path::PathBuf;

use braze_core::{Result, error};
use serde::Deserialize;

use crate::audit::Severity;
use crate::pack::{Recipe, Source};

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
