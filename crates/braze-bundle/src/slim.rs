//! Makes programs and libraries smaller: without the code for other GPUs, and without symbols.

use braze_core::{Result, report};
use braze_elf::Fault;
use braze_elf::edit::Editor;
use braze_elf::loader::Object;

use crate::gpu::{self, Gpus};

#[derive(Clone, Debug, Default)]
pub struct Slimming {
    pub gpus: Gpus,
    pub strip: bool,
}

impl Slimming {
    pub(crate) fn is_idle(&self) -> bool {
        self.gpus.are_all() && !self.strip
    }

    /// Holds that the named files have code for the wanted GPUs.
    pub(crate) fn check<'a>(&self, files: impl IntoIterator<Item = (&'a str, &'a Object)>) -> Result<()> {
        if self.gpus.are_all() {
            return Ok(());
        }
        let files: Vec<_> = files.into_iter().map(|(name, object)| (name, gpu::targets(object.elf()))).collect();
        for warning in self.gpus.check(&files)? {
            report::warning(warning);
        }
        Ok(())
    }

    pub(crate) fn apply(&self, editor: &mut Editor) -> Result<(), Fault> {
        if !self.gpus.are_all() {
            self.gpus.slim(editor)?;
        }
        if self.strip {
            editor.strip()?;
        }
        Ok(())
    }
}
