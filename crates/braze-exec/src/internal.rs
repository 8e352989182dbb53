//! The actions that braze does itself: files of known text, links and runfiles trees.

use std::fs;
use std::path::Path;

use braze_core::{Artifact, ArtifactKind, Error, Name, error, name, shell};
use braze_graph::{Action, ActionKind, Content as Text, LinkTarget, RunfilesTree};

use crate::outputs::Outputs;
use crate::runfiles::Links;
use crate::state::{ContentKind, Files};
use crate::{Layout, Reason};

pub struct Internal<'a> {
    pub layout: &'a Layout,
    pub files: &'a Files<'a>,
    pub outputs: &'a Outputs<'a>,
    pub links_runfiles: bool,
}

impl Internal<'_> {
    /// Gives the paths whose stamps must stay as they are, beside the outputs' contents.
    pub fn perform(&self, action: &Action) -> Result<Vec<Name>, Reason> {
        let output = action.outputs[0];
        match &action.kind {
            ActionKind::Write { content: Text::Bytes(bytes), .. } => self.outputs.write(output, bytes)?,
            ActionKind::Write { content: Text::Arguments(words, format), .. } => {
                self.outputs.write(output, format.render(&words.all_words(self.files)?).as_bytes())?;
            }
            ActionKind::Template { substitutions, .. } => {
                let template = action.inputs.any_element().ok_or_else(|| error!("the template is missing"))?;
                let path = self.layout.location(template.path());
                let mut text = fs::read(&path).map_err(|cause| Error::io("read the template", &path, &cause))?;
                for (key, value) in substitutions {
                    text = replace(&text, key, value);
                }
                self.outputs.write(output, &text)?;
            }
            ActionKind::Symlink(LinkTarget::Path(text)) => {
                self.outputs.link(output, Path::new(text.as_str()))?;
                self.outputs.adopt(output)?;
            }
            ActionKind::Symlink(LinkTarget::Artifact { target, must_be_executable }) => {
                self.link(output, *target, *must_be_executable)?;
            }
            ActionKind::Runfiles(tree) => return self.runfiles(action, tree),
            ActionKind::Spawn(_) | ActionKind::WorkspaceStatus | ActionKind::Fail(_) => {}
        }
        Ok(Vec::new())
    }

    fn link(&self, output: Artifact, target: Artifact, must_be_executable: bool) -> Result<(), Reason> {
        if must_be_executable && self.files.content(target.path()).is_ok_and(|it| it.kind == ContentKind::File) {
            let hint = format!("chmod +x {}", shell::quote(&target.path()));
            return Err(error!("file '{target}' is not executable").with_hint(hint).into());
        }
        self.outputs.link(output, &self.layout.location(target.path()))?;
        if output.kind() == ArtifactKind::File && self.files.alias(output.path(), target.path()) {
            return Ok(());
        }
        self.outputs.adopt(output)
    }

    fn runfiles(&self, action: &Action, tree: &RunfilesTree) -> Result<Vec<Name>, Reason> {
        let directory = action.runfiles_directory().ok_or_else(|| error!("a runfiles action has no directory"))?;
        let path = self.outputs.place(directory);
        let failed = |cause| Error::io("write the runfiles tree", &path, &cause);
        let links = Links::of(tree, self.layout).map_err(failed)?;
        let manifest = links.manifest();
        for &output in action.outputs.iter().filter(|output| **output != directory) {
            self.outputs.write(output, manifest.as_bytes())?;
        }
        if !self.links_runfiles {
            return Ok(Vec::new());
        }
        let tree = links.tree();
        self.outputs.make_parent(directory).and_then(|()| tree.write(&path)).map_err(failed)?;
        // No link can change without its folder's stamp changing.
        let mut watched = tree.directories(&directory.path());
        watched.extend(links.empty_files().map(|file| format!("{directory}/{file}")));
        Ok(watched.iter().map(|path| name(path)).collect())
    }
}

/// On bytes, since a template need not be UTF-8.
fn replace(text: &[u8], key: &str, value: &str) -> Vec<u8> {
    if key.is_empty() {
        return text.to_vec();
    }
    let mut replaced = Vec::with_capacity(text.len());
    let mut copied = 0;
    for start in memchr::memmem::find_iter(text, key) {
        replaced.extend(&text[copied..start]);
        replaced.extend(value.as_bytes());
        copied = start + key.len();
    }
    replaced.extend(&text[copied..]);
    replaced
}
