//! The libraries that a file opens at run time: those that its strings name, and those that it is known to open.

use std::collections::BTreeSet;

use braze_core::paths;
use braze_elf::loader::Object;

use crate::names::library_stem;
use crate::strings::strings_with;

/// A library that opens others. Names are given without `.so`, and a `*` at the end stands for anything.
pub(crate) struct Opener {
    stem: &'static str,
    /// It does not work without one library for each of these.
    pub required: &'static [&'static str],
    /// What a bundle takes too if a package has it.
    optional: &'static [&'static str],
    /// Ends the sentence "without which it ...".
    pub consequence: &'static str,
}

const fn optional(stem: &'static str, optional: &'static [&'static str]) -> Opener {
    Opener { stem, required: &[], optional, consequence: "" }
}

const OPENERS: &[Opener] = &[
    Opener { stem: "libamdhip64", required: &["libamd_comgr"], optional: &[], consequence: "finds no GPU" },
    Opener { stem: "libamdocl64", required: &["libamd_comgr"], optional: &[], consequence: "finds no GPU" },
    Opener {
        stem: "libhiprtc",
        required: &["libamd_comgr"],
        optional: &["libhiprtc-builtins"],
        consequence: "compiles nothing",
    },
    optional("libhsa-runtime64", &["libhsa-amd-aqlprofile64", "libdrm_amdgpu"]),
    optional("librccl", &["librocm_smi64"]),
    Opener { stem: "libnvrtc", required: &["libnvrtc-builtins"], optional: &[], consequence: "compiles nothing" },
    Opener { stem: "libcudnn", required: &["libcudnn_*"], optional: &[], consequence: "fails at the first call" },
    optional("libcudnn_engines_runtime_compiled", &["libnvrtc"]),
    optional("libcufft", &["libnvJitLink", "libnvrtc"]),
    optional("libcupti", &["libnvperf_host", "libnvperf_target"]),
    optional("libnvinfer", &["libnvinfer_builder_resource*"]),
    Opener {
        stem: "libmkl_rt",
        required: &["libmkl_core", "libmkl_intel_lp64", "libmkl_intel_thread", "libiomp5"],
        optional: &["libmkl_intel_ilp64", "libmkl_gf_*", "libmkl_sequential", "libmkl_gnu_thread"],
        consequence: "fails at the first call",
    },
    Opener {
        stem: "libmkl_core",
        required: &[
            "libmkl_def",
            "libmkl_avx2",
            "libmkl_avx512",
            "libmkl_vml_def",
            "libmkl_vml_avx2",
            "libmkl_vml_avx512",
        ],
        optional: &["libmkl_mc*", "libmkl_avx*", "libmkl_vml_*"],
        consequence: "fails on some processors",
    },
    optional("libgomp", &["libgomp-plugin-*"]),
    optional("libomptarget", &["libomptarget.rtl.*"]),
    optional("libtbb", &["libtbbmalloc"]),
];

impl Opener {
    /// What is known of a file that is called `name`.
    pub fn of(name: &str, object: &Object) -> Option<&'static Opener> {
        let stem = without_hash(library_stem(object.soname.as_deref().unwrap_or(name))?);
        OPENERS.iter().find(|opener| opener.stem == stem && calls_dlopen(object))
    }

    pub fn patterns(&self) -> impl Iterator<Item = &'static str> {
        self.required.iter().chain(self.optional).copied()
    }
}

/// A library that was grafted into a wheel has eight digits of its hash in its name.
fn without_hash(stem: &str) -> &str {
    match stem.rsplit_once('-') {
        Some((original, hash)) if hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) => original,
        _ => stem,
    }
}

pub(crate) fn has_pattern(name: &str, pattern: &str) -> bool {
    let Some(stem) = library_stem(name) else { return false };
    pattern.strip_suffix('*').map_or(stem == pattern, |start| stem.starts_with(start))
}

/// Whether the file `name` is the library of `pattern` for an opener whose strings have the names `named`.
/// It is not if the opener asks for another version.
pub(crate) fn serves(name: &str, pattern: &str, named: &BTreeSet<String>) -> bool {
    let is_other_version = |other: &String| library_stem(other) == library_stem(name) && !other.ends_with(".so");
    has_pattern(name, pattern) && (named.contains(name) || !named.iter().any(is_other_version))
}

/// The strings of a file that could be the paths of libraries.
pub(crate) fn library_paths(object: &Object) -> impl Iterator<Item = &str> {
    strings_with(object, ".so").into_iter().filter(|text| library_stem(paths::basename(text)).is_some())
}

/// The file names of [`library_paths`].
pub(crate) fn library_names(object: &Object) -> BTreeSet<String> {
    library_paths(object).map(|path| paths::basename(path).to_owned()).collect()
}

pub(crate) fn calls_dlopen(object: &Object) -> bool {
    object.imports("dlopen") || calls_shim(object)
}

pub(crate) fn calls_shim(object: &Object) -> bool {
    object.wanted_symbols.iter().any(|symbol| is_shim_function(&symbol.name))
}

/// Whether a symbol is a shim's replacement for `dlopen`.
pub(crate) fn is_shim_function(name: &str) -> bool {
    name.ends_with("_dlopen") && !name.starts_with('_')
}
