//! A link action, read as the linker reads its command line.

use braze_core::Artifact;
use braze_graph::Action;
use rustc_hash::FxHashMap;

pub struct Link<'a> {
    pub action: &'a Action,
    /// The command's words, with those inside `-Wl,` on their own.
    words: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Inclusion {
    Always,
    /// An object between `--start-lib` and `--end-lib`.
    IfNeeded,
    /// An archive, whose members are taken as they are needed.
    Partly,
}

pub fn is_object(file: Artifact) -> bool {
    file.extension() == "o"
}

pub fn is_archive(file: Artifact) -> bool {
    matches!(file.extension(), "a" | "lo")
}

fn is_shared_library(file: Artifact) -> bool {
    file.extension() == "so" || file.basename().contains(".so.")
}

impl<'a> Link<'a> {
    pub fn of(action: &'a Action) -> Option<Self> {
        // Older versions of Bazel give archiving the same mnemonic.
        if action.mnemonic != "CppLink" || is_archive(action.outputs[0]) {
            return None;
        }
        let split = |word: &String| match word.strip_prefix("-Wl,") {
            Some(inner) => inner.split(',').map(str::to_owned).collect(),
            None => vec![word.clone()],
        };
        Some(Self { action, words: crate::words(action)?.iter().flat_map(split).collect() })
    }

    pub fn output(&self) -> Artifact {
        self.action.outputs[0]
    }

    /// `options` are without their dashes and values. The linker takes long options with one dash or two.
    pub fn has_option(&self, options: &[&str]) -> bool {
        let is_given = |word: &String| {
            let name = word.trim_start_matches('-').split('=').next().unwrap_or_default();
            word.starts_with('-') && options.contains(&name)
        };
        self.words.iter().any(is_given)
    }

    pub fn strips_debug_info(&self) -> bool {
        self.has_option(&["S", "s", "strip-debug", "strip-all"])
    }

    /// What the last `-fuse-ld=` names.
    pub fn linker(&self) -> Option<&str> {
        self.words.iter().rev().find_map(|word| word.strip_prefix("-fuse-ld="))
    }

    pub fn shared_libraries(&self) -> Vec<Artifact> {
        self.action.inputs.to_vec().into_iter().filter(|file| is_shared_library(*file)).collect()
    }

    /// The objects and archives, in the linker's order.
    pub fn static_inputs(&self) -> Vec<(Artifact, Inclusion)> {
        let inputs = self.action.inputs.to_vec();
        let mut unseen: FxHashMap<&str, Artifact> = inputs.iter().map(|file| (file.path().as_str(), *file)).collect();
        let (mut in_library, mut is_whole) = (false, false);
        let mut found = Vec::new();
        for word in &self.words {
            match word.trim_start_matches('-') {
                "start-lib" => in_library = true,
                "end-lib" => in_library = false,
                "whole-archive" => is_whole = true,
                "no-whole-archive" => is_whole = false,
                _ => {}
            }
            let Some(file) = unseen.remove(word.as_str()) else { continue };
            if is_object(file) {
                found.push((file, if in_library && !is_whole { Inclusion::IfNeeded } else { Inclusion::Always }));
            } else if is_archive(file) {
                found.push((file, if is_whole { Inclusion::Always } else { Inclusion::Partly }));
            }
        }
        found
    }
}
