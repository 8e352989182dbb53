//! Tells from a log where a build gets its CUDA, Python and compiler, as each way reads other variables.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

#[derive(Clone, Copy, PartialEq)]
pub enum Trait {
    /// The build downloads its own CUDA, as TensorFlow, XLA and JAX have since 2024.
    HermeticCuda,
    /// Their earlier set-up, in which `configure` finds an installed one.
    LocalCuda,
    RulesCuda,
    HermeticPython,
    /// rules_ml_toolchain's Clang and sysroot, which see nothing of the machine.
    HermeticClang,
    Nix,
}

const MARKS: [(&str, Trait); 26] = [
    ("HERMETIC_CUD", Trait::HermeticCuda),
    ("LOCAL_CUDA_PATH", Trait::HermeticCuda),
    ("cuda/hermetic", Trait::HermeticCuda),
    ("cuda_redist", Trait::HermeticCuda),
    ("cuda_nvcc/", Trait::HermeticCuda),
    ("cuda_cudart/", Trait::HermeticCuda),
    ("rules_ml_toolchain/gpu", Trait::HermeticCuda),
    ("TF_CUDA_PATHS", Trait::LocalCuda),
    ("CUDA_TOOLKIT_PATH", Trait::LocalCuda),
    ("find_cuda_config", Trait::LocalCuda),
    ("gpus/cuda_configure.bzl", Trait::LocalCuda),
    ("rules_cuda", Trait::RulesCuda),
    ("HERMETIC_PYTHON", Trait::HermeticPython),
    ("hermetic Python", Trait::HermeticPython),
    ("python_version_repo", Trait::HermeticPython),
    ("python_x86_64-unknown-linux", Trait::HermeticPython),
    ("python_aarch64-unknown-linux", Trait::HermeticPython),
    ("external/python_3_", Trait::HermeticPython),
    ("python+python_3_", Trait::HermeticPython),
    ("python~python_3_", Trait::HermeticPython),
    ("rules_ml_toolchain/cc", Trait::HermeticClang),
    ("rules_ml_toolchain+/cc", Trait::HermeticClang),
    ("_linux_x86_64/bin/clang", Trait::HermeticClang),
    ("_linux_aarch64/bin/clang", Trait::HermeticClang),
    ("external/sysroot_linux_", Trait::HermeticClang),
    ("/nix/store/", Trait::Nix),
];

#[derive(Clone, Default)]
pub struct Setup(Vec<Trait>);

impl Setup {
    pub fn read(&mut self, line: &str) {
        static SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostFirst);
            builder.build(MARKS.map(|(mark, _)| mark)).expect("the marks are few and short")
        });
        for found in SEARCH.find_iter(line) {
            let (_, seen) = MARKS[found.pattern().as_usize()];
            if !self.has(seen) {
                self.0.push(seen);
            }
        }
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.0.contains(&wanted)
    }
}
