//! The actions that braze does itself: files of known text, links and runfiles trees.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

use braze_core::{Artifact, ArtifactKind, Error, Hasher, Name, Result, bail, error, name};
use braze_graph::{Action, ActionKind, Content as Text, LinkTarget, RunfilesTree};

use crate::ContentKind;
use crate::build::Build;
use crate::key::{Key, SetKey};
use crate::outputs::{self, OUTPUT_MODE};
use crate::tree::{Node, Tree};

/// Gives the paths whose stamps must stay as they are, beside the outputs' contents.
pub fn perform(build: &Build, action: &Action) -> Result<Vec<Name>> {
    let output = action.outputs[0];
    match &action.kind {
        ActionKind::Write { content: Text::Bytes(bytes), .. } => write(build, output, bytes)?,
        ActionKind::Write { content: Text::Arguments(words, format), .. } => {
            write(build, output, format.render(&words.all_words(build)?).as_bytes())?;
        }
        ActionKind::Template { substitutions, .. } => {
            let template = action.inputs.any_element().ok_or_else(|| error!("the template is missing"))?;
            let path = build.layout.location(template.path());
            let text = fs::read(&path).map_err(|cause| Error::io("read the template", &path, &cause))?;
            write(build, output, &substitutions.iter().fold(text, |text, (key, value)| replace(&text, key, value)))?;
        }
        ActionKind::Symlink(target) => link(build, output, target)?,
        ActionKind::Runfiles(tree) => return runfiles(build, action, tree),
        ActionKind::Spawn(_) | ActionKind::WorkspaceStatus | ActionKind::Fail(_) => {}
    }
    Ok(Vec::new())
}

pub fn write(build: &Build, output: Artifact, bytes: &[u8]) -> Result<()> {
    let root = &build.layout.execution_root;
    build.folders.clear(&[output])?;
    let path = root.join(output.path());
    let created = File::options().write(true).create_new(true).mode(OUTPUT_MODE).open(&path);
    created.and_then(|mut file| file.write_all(bytes)).map_err(|cause| Error::io("write", &path, &cause))?;
    outputs::adopt(root, &build.files, output)
}

/// On bytes, since a template need not be UTF-8.
fn replace(text: &[u8], key: &str, value: &str) -> Vec<u8> {
    let (mut replaced, mut copied) = (Vec::with_capacity(text.len()), 0);
    for start in memchr::memmem::find_iter(text, key).filter(|_| !key.is_empty()) {
        replaced.extend([&text[copied..start], value.as_bytes()].concat());
        copied = start + key.len();
    }
    replaced.extend(&text[copied..]);
    replaced
}

fn link(build: &Build, output: Artifact, target: &LinkTarget) -> Result<()> {
    let Build { files, folders, .. } = build;
    let text = match *target {
        LinkTarget::Path(text) => text.as_str().into(),
        LinkTarget::Artifact { target, must_be_executable } => {
            if must_be_executable && files.content(target.path()).is_ok_and(|content| content.kind == ContentKind::File)
            {
                let hint = format!("chmod +x {}", braze_core::shell::quote(&target.path()));
                return Err(error!("file '{target}' is not executable").with_hint(hint));
            }
            build.layout.location(target.path())
        }
    };
    let path = build.layout.execution_root.join(output.path());
    let made =
        folders.make_parent(output).and_then(|()| crate::tree::remove(&path)).and_then(|()| symlink(text, &path));
    made.map_err(|cause| Error::io("create the link", &path, &cause))?;
    match target {
        LinkTarget::Artifact { target, .. }
            if output.kind() == ArtifactKind::File && files.alias(output.path(), target.path()) =>
        {
            Ok(())
        }
        _ => outputs::adopt(&build.layout.execution_root, files, output),
    }
}

fn runfiles_directory(action: &Action) -> Option<Artifact> {
    action.outputs.iter().copied().find(|output| output.kind() == ArtifactKind::Runfiles)
}

/// For those that read it, a tree is its layout together with all that it links to.
pub fn define_runfiles(build: &Build, action: &Action, key: &Key, inputs: SetKey) {
    let mut hasher = Hasher::default();
    [key.recipe, inputs.names, inputs.contents].iter().for_each(|part| _ = hasher.raw(&part.to_le_bytes()));
    if let Some(directory) = runfiles_directory(action) {
        build.files.define(directory.path(), ContentKind::Executable, hasher.finish());
    }
}

fn runfiles(build: &Build, action: &Action, layout: &RunfilesTree) -> Result<Vec<Name>> {
    let Some(directory) = runfiles_directory(action) else { bail!("a runfiles action has no directory") };
    let (mut tree, mut manifest, mut watched) = (Tree::default(), String::new(), Vec::new());
    tree.directory(&layout.workspace_name);
    for (path, target) in layout.entries() {
        let location = target.map(|target| link_text(build, target)).transpose();
        let location = location.map_err(|cause| Error::io("read the link for", Path::new(&path), &cause))?;
        add_manifest_line(&mut manifest, &path, &location.as_deref().unwrap_or(Path::new("")).to_string_lossy());
        watched.extend(location.is_none().then(|| format!("{directory}/{path}")));
        tree.add(&path, location.map_or(Node::File(Vec::new()), Node::Link));
    }
    for &output in
        action.outputs.iter().filter(|output| **output != directory && output.dirname() != directory.path().as_str())
    {
        write(build, output, manifest.as_bytes())?;
    }
    tree.add("MANIFEST", Node::File(manifest.into_bytes()));
    let path = build.layout.execution_root.join(directory.path());
    let written = build.folders.make_parent(directory).and_then(|()| tree.write(&path));
    written.map_err(|cause| Error::io("write the runfiles tree", &path, &cause))?;
    // No link can change without its folder's stamp changing.
    watched.extend(tree.directories(&directory.path()).into_iter().chain([format!("{directory}/MANIFEST")]));
    Ok(watched.iter().map(|path| name(path)).collect())
}

fn link_text(build: &Build, target: Artifact) -> io::Result<std::path::PathBuf> {
    let location = build.layout.location(target.path());
    if target.kind() == ArtifactKind::Symlink { fs::read_link(location) } else { Ok(location) }
}

/// A line whose path has a space, or either side a newline, starts with a space and uses escapes.
fn add_manifest_line(manifest: &mut String, path: &str, target: &str) {
    let escape = |text: &str| text.replace('\\', r"\b").replace('\n', r"\n");
    if path.contains([' ', '\n']) || target.contains('\n') {
        manifest.extend([" ", &escape(path).replace(' ', r"\s"), " ", &escape(target), "\n"]);
    } else {
        manifest.extend([path, " ", target, "\n"]);
    }
}
