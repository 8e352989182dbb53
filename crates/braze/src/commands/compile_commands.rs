//! `compile-commands`: the compilation database that clangd and clang-tidy read.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use braze_analysis::Target;
use braze_core::{Artifact, Depset, Error, Result, files, paths, report};
use braze_exec::Layout;
use braze_graph::{Action, NoTrees};
use braze_options::{Invocation, flag};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::building::{self, Built, Finished};
use crate::exit::Outcome;

/// Options that only GCC knows, and that are an error to Clang's tools.
const ONLY_FOR_GCC: [&str; 4] =
    ["-fno-canonical-system-headers", "-fno-gnu-unique", "-fconserve-stack", "-pass-exit-codes"];

/// Options of nvcc that Clang does not know, and whether a value follows each.
const ONLY_FOR_NVCC: [(&str, bool); 14] = [
    ("--compiler-bindir", true),
    ("-ccbin", true),
    ("--compiler-options", true),
    ("-Xcompiler", true),
    ("-Xptxas", true),
    ("-Xcudafe", true),
    ("--generate-code", true),
    ("-gencode", true),
    ("--expt-relaxed-constexpr", false),
    ("--extended-lambda", false),
    ("--objdir-as-tempdir", false),
    ("--use_fast_math", false),
    ("-Wno-deprecated-gpu-targets", false),
    ("-lineinfo", false),
];

#[derive(Serialize)]
struct Entry<'a> {
    directory: &'a Path,
    file: PathBuf,
    arguments: Vec<String>,
    output: &'static str,
}

/// One compile for each source: its first, but one for the target rather than for a tool if there is both.
#[derive(Default)]
struct Compiles {
    by_source: BTreeMap<Artifact, &'static Action>,
    seen: FxHashSet<Target>,
}

impl Compiles {
    /// Returns all that the new compiles read.
    fn add_below(&mut self, root: Target) -> Depset<Artifact> {
        let (mut pending, mut inputs) = (vec![root], Vec::new());
        while let Some(target) = pending.pop() {
            pending.extend(target.dependencies().filter(|dep| dep.config.is_some() && self.seen.insert(dep)));
            for action in target.actions().iter() {
                let Some(source) = source_of(action) else { continue };
                if self.by_source.get(&source).is_none_or(|earlier| earlier.owner.is_tool && !action.owner.is_tool) {
                    self.by_source.insert(source, action);
                    inputs.push(action.inputs.clone());
                }
            }
        }
        Depset::union(inputs)
    }
}

fn source_of(action: &Action) -> Option<Artifact> {
    match action.mnemonic.as_str() {
        "CppCompile" => action.inputs.direct().first().copied().filter(|source| !source.is_tree()),
        "CudaCompile" | "HipCompile" => {
            let words = action.spawn()?.command.all_words(&NoTrees).ok()?;
            let is_source = |file: &Artifact| ["cu", "hip", "cc", "cpp", "cxx"].contains(&file.extension());
            action.inputs.to_vec().into_iter().find(|file| is_source(file) && words.iter().any(|it| file.path() == *it))
        }
        _ => None,
    }
}

/// An nvcc command as Clang's tools can read it.
fn without_nvcc_options(arguments: Vec<String>) -> Vec<String> {
    let mut words = arguments.into_iter();
    let mut kept = Vec::from_iter(words.next());
    let toolkit = kept.first().and_then(|nvcc| paths::dirname(nvcc).strip_suffix("/bin"));
    kept.extend(toolkit.map(|toolkit| format!("--cuda-path={toolkit}")));
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or_default();
        match ONLY_FOR_NVCC.iter().find(|(option, _)| *option == name) {
            Some((_, true)) if name == word => _ = words.next(),
            Some(_) => {}
            None if word == "cu" && kept.last().is_some_and(|last| last == "-x") => kept.push("cuda".to_owned()),
            None => kept.push(word),
        }
    }
    kept
}

/// TensorFlow, XLA and JAX compile for GPUs through a script, which takes some options of its own.
fn without_wrapper_options(arguments: Vec<String>) -> Vec<String> {
    let mut words = arguments.into_iter();
    let mut kept: Vec<String> = Vec::new();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-nvcc_options" => _ = words.next(),
            "rocm" if kept.last().is_some_and(|last| last == "-x") => kept.push("hip".to_owned()),
            option if option.starts_with("-nvcc_options=") => {}
            _ => kept.push(word),
        }
    }
    kept
}

pub fn run(invocation: &Invocation) -> Outcome {
    let mut invocation = invocation.clone();
    if invocation.targets.is_empty() {
        invocation.targets.push("//...".to_owned());
    }
    let mut compiles = Compiles::default();
    let Finished { exit, built } = building::build_instead(&invocation, |_, target, _| compiles.add_below(target))?;
    let Some(built) = built else { return Ok(exit) };
    // Even when a generator has failed, an editor is better off with the rest.
    let directory = lasting_root(&built)?;
    let entries = compiles.by_source.iter().map(|(source, action)| entry(*source, action, &directory, &built.layout));
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let path =
        invocation.path_flag(flag::DATABASE).unwrap_or_else(|| invocation.workspace_root.join("compile_commands.json"));
    write(&path, &entries).map_err(|cause| Error::io("write", &path, &cause))?;
    report::info(format_args!("Wrote {} to {}", building::counted(entries.len(), "command"), path.display()));
    Ok(exit)
}

/// A twin of the execution root, whose links the next build of other targets does not take away.
fn lasting_root(built: &Built) -> Result<PathBuf> {
    let Layout { workspace, output_base, execution_root, workspace_name } = &built.layout;
    let mut twin = Layout::new(workspace, output_base, *workspace_name);
    twin.execution_root = output_base.join("compile-commands");
    if braze_core::sibling_layout::is_on() {
        twin.execution_root.push(workspace_name);
    }
    twin.link_sources(&built.plan.repositories)?;
    let outputs = twin.execution_root.join("bazel-out");
    // If it cannot be removed, making the link says why.
    drop(fs::remove_file(&outputs).or_else(|_| fs::remove_dir(&outputs)));
    symlink(execution_root.join("bazel-out"), &outputs).map_err(|cause| Error::io("create", &outputs, &cause))?;
    Ok(twin.execution_root)
}

fn entry<'a>(source: Artifact, action: &Action, directory: &'a Path, layout: &Layout) -> Result<Entry<'a>> {
    // An editor asks for a file by the path that it opened, which for a source of the workspace is not the linked one.
    let file = match layout.location(source.path()) {
        in_workspace if !in_workspace.starts_with(&layout.execution_root) => in_workspace,
        _ => directory.join(source.path()).canonicalize().unwrap_or_else(|_| directory.join(source.path())),
    };
    let mut arguments = action.spawn().map(|spawn| spawn.command.all_words(&NoTrees)).transpose()?.unwrap_or_default();
    if action.mnemonic == "CudaCompile" {
        arguments = without_nvcc_options(arguments);
    }
    arguments = without_wrapper_options(arguments);
    arguments.retain(|word| !ONLY_FOR_GCC.contains(&word.as_str()));
    for word in arguments.iter_mut().filter(|word| source.path() == **word) {
        *word = file.to_string_lossy().into_owned();
    }
    Ok(Entry { directory, file, arguments, output: action.outputs[0].path().as_str() })
}

/// clangd watches the file, so it must never see half of it.
fn write(path: &Path, entries: &[Entry]) -> io::Result<()> {
    files::write_atomically(path, |file| {
        let mut out = BufWriter::new(file);
        serde_json::to_writer_pretty(&mut out, entries)?;
        writeln!(out)?;
        out.flush()
    })
}
