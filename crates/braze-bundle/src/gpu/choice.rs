//! The GPUs that a bundle is for, and which code each of them runs.

use std::collections::BTreeSet;

use braze_core::{Result, error};

use super::{Capability, Part, Reach, Target};
use crate::names::{gfx_in, list};

/// LLVM's targets that serve several GPUs, and how the names of those start.
const GENERIC_TARGETS: [(&str, &[&str]); 7] = [
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx94", "gfx95"]),
    ("gfx10-1-generic", &["gfx101"]),
    ("gfx10-3-generic", &["gfx103"]),
    ("gfx11-generic", &["gfx11"]),
    ("gfx12-generic", &["gfx120"]),
    ("gfx12-5-generic", &["gfx125"]),
];

/// For each vendor, the wanted architectures, or `None` for all.
#[derive(Clone, Debug, Default)]
pub struct Gpus {
    amd: Option<Vec<Target>>,
    nvidia: Option<Vec<Target>>,
}

impl Gpus {
    /// Each list is read from left to right: `all` and `none` start afresh, and a name adds itself.
    pub fn new(gfx: &[String], sm: &[String]) -> Result<Gpus> {
        Ok(Gpus { amd: fold(gfx, amd_target)?, nvidia: fold(sm, nvidia_target)? })
    }

    pub(crate) fn are_all(&self) -> bool {
        self.amd.is_none() && self.nvidia.is_none()
    }

    /// The parts of one container that are kept.
    pub(super) fn choose<'a>(&self, parts: &'a [Part]) -> Vec<&'a Part> {
        let present: Vec<_> = parts.iter().filter_map(|part| part.target.as_ref()).collect();
        let wanted = self.amd.iter().chain(&self.nvidia).flatten();
        let used: Vec<_> = wanted.flat_map(|wanted| used_by(wanted, &present)).collect();
        let is_kept = |target: &Target| {
            let choice = if is_amd(target) { &self.amd } else { &self.nvidia };
            choice.is_none() || used.contains(&target)
        };
        parts.iter().filter(|part| part.target.as_ref().is_none_or(is_kept)).collect()
    }

    /// Fails if the files have code for a vendor's GPUs, but none that a wanted one runs.
    /// Returns a warning for each single file that has none.
    pub(crate) fn check(&self, files: &[(&str, BTreeSet<Target>)]) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for wanted in self.amd.iter().chain(&self.nvidia).flatten() {
            let mut is_served = false;
            let mut offered = BTreeSet::new();
            for (file, targets) in files {
                let present: Vec<_> = targets.iter().filter(|target| is_amd(target) == is_amd(wanted)).collect();
                if !used_by(wanted, &present).is_empty() {
                    is_served = true;
                } else if !present.is_empty() {
                    warnings.push(format!("{file} has no code for {wanted}, only for {}", list(&names(&present))));
                    offered.extend(present);
                }
            }
            if !is_served && !offered.is_empty() {
                let offered = names(&Vec::from_iter(offered)).join(", ");
                return Err(error!("no library has code for {wanted}; they are for {offered}")
                    .with_hint("name one of those, or use packages that were built for that GPU"));
            }
        }
        Ok(warnings)
    }
}

fn names(targets: &[&Target]) -> Vec<String> {
    targets.iter().map(ToString::to_string).collect()
}

fn is_amd(target: &Target) -> bool {
    matches!(target, Target::Amd(_))
}

fn fold(words: &[String], parse: fn(&str) -> Result<Target>) -> Result<Option<Vec<Target>>> {
    let mut chosen = Some(Vec::new());
    for word in words {
        match word.as_str() {
            "all" => chosen = None,
            "none" => chosen = Some(Vec::new()),
            name => {
                let target = parse(name)?;
                if let Some(chosen) = &mut chosen {
                    chosen.push(target);
                }
            }
        }
    }
    Ok(chosen)
}

fn amd_target(word: &str) -> Result<Target> {
    // The names of kernel files have a dash in place of the colon.
    let name = word.replace("-xnack", ":xnack");
    let mut parts = name.split(':');
    let is_processor = parts.next().is_some_and(|processor| gfx_in(processor) == Some(processor));
    if !is_processor || !parts.all(|feature| ["xnack+", "xnack-", "sramecc+", "sramecc-"].contains(&feature)) {
        return Err(error!("'{word}' is no AMD architecture").with_hint("write one such as gfx1030 or gfx90a:xnack+"));
    }
    Ok(Target::Amd(name))
}

fn nvidia_target(word: &str) -> Result<Target> {
    // A GPU runs the code for `sm_90a` as well as that for `sm_90`, so both name the same one.
    let capability = |digits: &str| Some(Capability { number: digits.parse().ok()?, reach: Reach::Usual });
    let target = match word.strip_suffix(['a', 'f']).unwrap_or(word).split_once('_') {
        Some(("sm", digits)) => capability(digits).map(Target::Cubin),
        Some(("compute", digits)) => capability(digits).map(Target::Ptx),
        _ => None,
    };
    target.ok_or_else(|| {
        error!("'{word}' is no NVIDIA architecture").with_hint("write one such as sm_90, or compute_90 for PTX")
    })
}

/// Those of `present` that the runtime might choose on the `wanted` GPU.
fn used_by<'a>(wanted: &Target, present: &[&'a Target]) -> Vec<&'a Target> {
    let those = |test: &dyn Fn(&Target) -> bool| present.iter().copied().filter(|code| test(code)).collect::<Vec<_>>();
    let newest_ptx = |gpu: u64| {
        let usable = those(&|code| matches!(code, Target::Ptx(ptx) if ptx.ptx_runs_on(gpu)));
        let number = |code: &Target| if let Target::Ptx(ptx) = code { Some(ptx.number) } else { None };
        let newest = usable.iter().filter_map(|code| number(code)).max();
        usable.into_iter().filter(|code| number(code) == newest).collect()
    };
    match wanted {
        Target::Amd(gpu) => those(&|code| matches!(code, Target::Amd(code) if amd_runs_on(code, gpu))),
        Target::Ptx(gpu) => newest_ptx(gpu.number),
        Target::Cubin(gpu) => {
            let own = those(&|code| matches!(code, Target::Cubin(cubin) if cubin.number == gpu.number));
            // All of these stay, as the newest may be for an embedded GPU whose code no other runs.
            let older = those(&|code| matches!(code, Target::Cubin(cubin) if cubin.cubin_runs_on(gpu.number)));
            [own, older].into_iter().find(|cubins| !cubins.is_empty()).unwrap_or_else(|| newest_ptx(gpu.number))
        }
    }
}

impl Capability {
    fn cubin_runs_on(self, gpu: u64) -> bool {
        self.number / 10 == gpu / 10 && self.ptx_runs_on(gpu)
    }

    fn ptx_runs_on(self, gpu: u64) -> bool {
        match self.reach {
            Reach::Usual => self.number <= gpu,
            Reach::Family => self.number <= gpu && self.number / 10 == gpu / 10,
            Reach::Exact => self.number == gpu,
        }
    }
}

/// Code runs on its processor, unless it wants a feature one way and the GPU has it the other way.
fn amd_runs_on(code: &str, gpu: &str) -> bool {
    let (processor, features) = code.split_once(':').unwrap_or((code, ""));
    let (gpu_processor, gpu_features) = gpu.split_once(':').unwrap_or((gpu, ""));
    let is_served = match GENERIC_TARGETS.iter().find(|(generic, _)| *generic == processor) {
        Some((_, starts)) => starts.iter().any(|start| gpu_processor.starts_with(start)),
        // A generic target that is newer than the table is given the benefit of the doubt.
        None => processor == gpu_processor || processor.ends_with("-generic"),
    };
    let name = |feature: &str| feature.trim_end_matches(['+', '-']).to_owned();
    let conflicts = |own: &str| gpu_features.split(':').any(|other| other != own && name(other) == name(own));
    is_served && !features.split(':').any(conflicts)
}
