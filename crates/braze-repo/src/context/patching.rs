//! Applying a rule's patches, as changed by `--skip_patch` and `--repo_patch`.

use std::path::Path;

use braze_core::{Error, Result, error, paths, report};
use braze_fetch::patch::{self, Failure};
use braze_starlark::{Args, Thread, Value};

use super::Work;
use crate::record::Input;

/// What has become of the rule's patches so far.
#[derive(Default)]
pub struct Patches {
    skipped: Vec<String>,
    /// Those that do not fit the supplied source. The rule goes on, so that all are named at once.
    misfits: Vec<Misfit>,
}

struct Misfit {
    name: String,
    reason: String,
}

impl Work {
    pub fn patch(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let file = self.input_file(&mut args, "patch_file", "watch_patch")?;
        let strip: u32 = args.or("strip", 0)?;
        let directory = self.locate_inside(&args.named_or("directory", Value::from(""))?)?;
        args.finish()?;
        if self.skips(&file) {
            return Ok(());
        }
        match self.apply_patch(&file, &directory, strip as usize) {
            Err(Failure::Misfit(error)) if self.uses_source() => {
                self.note_misfit(&file, error.message());
                Ok(())
            }
            outcome => outcome.map_err(|failure| patch_error(&file, failure)),
        }
    }

    /// For the rules of `@bazel_tools`, which may download a patch or hand it to a program.
    pub fn skips_patch(&self, _: &mut Thread, args: Args) -> Result<bool> {
        Ok(self.skips(&self.locate(&args.single("file")?)?))
    }

    /// For the same rules, when that program has failed.
    pub fn patch_failed(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let file = self.locate(&args.required("file")?)?;
        let output: String = args.required("output")?;
        args.finish()?;
        if !self.uses_source() {
            return Err(error!("Error applying patch {}:\n{output}", file.display()));
        }
        self.note_misfit(&file, output.lines().rfind(|line| !line.is_empty()).unwrap_or_default());
        self.check_patches()
    }

    fn apply_patch(&self, file: &Path, directory: &Path, strip: usize) -> Result<(), Failure> {
        if !directory.is_dir() {
            self.complete_copy()?;
        }
        for touched in patch::touched_files(file, strip)? {
            let touched = paths::normalize(&touched);
            if !paths::escapes(&touched) {
                self.copy_early(&directory.join(touched))?;
            }
        }
        if self.uses_source() {
            return patch::apply_to_other_version(file, directory, strip);
        }
        patch::apply(file, directory, strip)
    }

    /// A patch is named by its file, with as many of the folders above it as the user likes.
    fn skips(&self, file: &Path) -> bool {
        if self.supply.is_hollow {
            return true;
        }
        let Some(given) = self.supply.skipped_patches.iter().find(|given| file.ends_with(given)) else { return false };
        self.patches.lock().skipped.push(given.clone());
        true
    }

    fn note_misfit(&self, file: &Path, reason: &str) {
        self.patches.lock().misfits.push(Misfit { name: paths::file_name(file), reason: reason.to_owned() });
    }

    /// Fails if a patch has not fitted.
    pub(super) fn check_patches(&self) -> Result<()> {
        let patches = self.patches.lock();
        let mut message = match patches.misfits.len() {
            0 => return Ok(()),
            1 => "a patch does not fit the supplied source:".to_owned(),
            count => format!("{count} patches do not fit the supplied source:"),
        };
        let mut flags = Vec::new();
        for Misfit { name, reason } in &patches.misfits {
            message.push_str(&format!("\n  {name}: {reason}"));
            flags.push(format!("--skip_patch={}={}", self.owner, braze_core::shell::quote(name)));
        }
        let hint = format!("if this version has no need of the change, add {}", flags.join(" "));
        Err(Error::new(message).with_hint(hint))
    }

    pub fn has_misfits(&self) -> bool {
        !self.patches.lock().misfits.is_empty()
    }

    /// When the rule has ended: applies the user's own patches.
    pub(super) fn finish_patches(&self) -> Result<()> {
        self.check_patches()?;
        for unused in &self.supply.skipped_patches {
            if !self.patches.lock().skipped.contains(unused) {
                report::warning(format_args!("--skip_patch names {unused}, which @{} does not apply", self.owner));
            }
        }
        for file in &self.supply.added_patches {
            if self.folder.is_symlink() {
                return Err(error!("--repo_patch would change the folder that this repository links to")
                    .with_hint("patch that folder yourself"));
            }
            self.depend_on(Input::Contents(file.clone()));
            self.apply_patch(file, &self.folder, 1).map_err(|failure| patch_error(file, failure))?;
        }
        Ok(())
    }
}

fn patch_error(file: &Path, failure: Failure) -> Error {
    Error::from(failure).context(format_args!("error applying patch {}", file.display()))
}
