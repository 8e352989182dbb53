//! CUDA and ROCm.

use super::{Cause, Place, Rank, Role, advice, sign, specific};
use crate::finding::Fix;
use crate::line::regex;

pub static HOST_COMPILER_MISMATCH: Cause = Cause {
    id: "cuda-host-compiler-mismatch",
    role: Role::Plain,
    signs: &[
        sign(
            Rank::Decisive,
            r"unsupported (?P<it>GNU|clang|Microsoft Visual Studio|ICC|XL C/C\+\+) (version|configuration)",
        ),
        sign(Rank::Decisive, r"host_config\.h\S* ?:? (fatal )?error.*(support|version|gcc|clang|compiler)"),
        specific(
            r"nvcc fatal *: (The version \S+ of the host compiler|Host compiler targets unsupported|.* version is not supported)",
        ),
    ],
    advise: |cases| {
        let limit =
            cases.find(regex!(r"((?:versions? (?:later|greater) than|version must be less than) [0-9.]*[0-9])"));
        let limit = limit.map(|limit| format!(" ({limit})")).unwrap_or_default();
        let (compiler, variable) = match cases.subject() {
            Some("clang") => ("Clang", "CLANG_CUDA_COMPILER_PATH"),
            Some("GNU") => ("GCC", "GCC_HOST_COMPILER_PATH"),
            _ => ("host compiler", "CC"),
        };
        let choose =
            format!("Install a {compiler} that it supports, and name it in `CC` or the project's `configure`.");
        let fixes = [
            Fix::flags(choose, [format!("--repo_env={variable}=COMPILER")]),
            Fix::advice(
                "Use a newer CUDA toolkit. nvcc's `-allow-unsupported-compiler` skips the check, at your risk.",
            ),
        ];
        advice(format!("This CUDA toolkit rejects this {compiler}{limit}."), fixes)
    },
};

macro_rules! architecture {
    () => {
        r"(?P<it>(sm|compute|lto)_\d+[a-z]?|gfx[\da-f]+)"
    };
}

pub static UNSUPPORTED_ARCH: Cause = Cause {
    id: "unsupported-gpu-arch",
    role: Role::Plain,
    signs: &[
        specific(concat!(
            r"(unsupported|unknown|invalid|unrecognized) (\w+ ){0,3}(arch\w*|target( ID| CPU)?|processor|gpu)\b\W+",
            architecture!()
        )),
        specific(concat!(
            architecture!(),
            r"` (is not (defined for option|a recognized processor|supported)|is supported by CUDA versions between)"
        )),
        specific(concat!(
            r"(cannot find ROCm device library for|does not support (\.target|GPU arch\w*)|(error|fatal) *:.*(requires|not supported on) \.target) `",
            architecture!()
        )),
        specific(
            r"(unsupported|invalid) (CUDA |HIP |AMD ?)?(gpu architecture|compute capability|GPU target)(:? `NAME)?",
        ),
        specific(r"ptxas.*(Unsupported \.version|Unknown target|Unsupported target)"),
    ],
    advise: |cases| {
        let variables: &[&str] = match cases.subject().is_some_and(|architecture| architecture.starts_with("gfx")) {
            true => &["TF_ROCM_AMDGPU_TARGETS"],
            false => &["TF_CUDA_COMPUTE_CAPABILITIES", "HERMETIC_CUDA_COMPUTE_CAPABILITIES"],
        };
        let remove = format!(
            "Take it off the list of architectures: `{}` in TensorFlow, XLA and JAX, `--@rules_cuda//cuda:archs` with \
             rules_cuda.",
            variables.join("` or `")
        );
        let change =
            "Use a toolkit that knows it: a newer one (and a newer Clang) for a new GPU, an older one for an old GPU.";
        let summary = format!("The GPU compiler cannot build for {}.", cases.named("a requested architecture"));
        advice(summary, [&remove, change].map(Fix::advice))
    },
};

/// A word that names a part of a GPU toolkit.
macro_rules! component {
    () => {
        r"(?P<it>([\w./-]*/)?(lib)?(cuda|cudnn|cublas|cufft|curand|cusolver|cusparse|cupti|nccl|nvcc|nvinfer|nvvm|nvtx|tensorrt|libdevice|ptxas|rocm|rocblas|rocfft|rocrand|rocsolver|roctracer|rccl|miopen|hip(cc|blas|fft|sparse|solver|rand|_|\b)|amdhip|hsa)[\w./-]*)"
    };
}

macro_rules! negation {
    () => {
        r"(\b(no|not|none|nothing|nowhere|neither|cannot|unable|missing|absent|lacks?|without|failed to)\b|n't\b)"
    };
}

pub static TOOLKIT_NOT_FOUND: Cause = Cause {
    id: "gpu-toolkit-not-found",
    role: Role::Plain,
    signs: &[
        specific(concat!(
            r"((can ?not|can't|could not|couldn't|unable to|failed to|did not) (find|locate|detect|determine)|found no|no library found under:|none of the libraries match their so\w+:) (\w+ ){0,3}?`",
            component!()
        )),
        specific(concat!(
            r"(^|[ '])",
            component!(),
            r#"`( [\w"'/.]+){0,3}? (not found|(could not|cannot) be found|does not exist|(is|was) (missing|not (installed|set|found|configured)))"#
        )),
        specific(concat!(
            r"\b(no|invalid path to) ",
            component!(),
            r" (\w+ )?(matching|found|toolkit|installation|install|library|headers?|file)\b"
        )),
        specific(r"(CUDA|ROCm|TensorRT|NCCL|cuDNN) Configuration Error: *\S"),
        specific(
            r"--config=(cuda|rocm)\b.* not configured|(not|n't) (been )?(configured|set up) (to build )?(with|for) (GPU|CUDA|ROCm)",
        ),
        specific(
            r"(configured|built) (without|with no) (GPU|CUDA|ROCm)|(GPU|CUDA|ROCm) (support )?(is|was) (not (enabled|configured)|disabled)",
        ),
        specific(r"(GPU|CUDA|ROCm)( support)? (\w+ ){0,3}requested,? but"),
        specific(r"(CUDA|cuDNN) (\w+ )?version .*(does not match|is not supported)|Inconsistent CUDA toolkit path"),
        sign(Rank::General, r"Error in fail: (.* )?(--config=)?(CUDA|ROCm|cuDNN|NCCL|TensorRT|GPU)\b"),
        sign(Rank::General, concat!(negation!(), r".*[ ']", component!())).only_in(Place::StarlarkFailure),
        sign(Rank::General, concat!(r"(^|[ '])", component!(), r".*", negation!())).only_in(Place::StarlarkFailure),
        specific(concat!(r"cannot stat `", component!(), r"`: No such file")),
    ],
    advise: |cases| {
        let is_rocm =
            cases.lines().take(1).any(|line| regex!(r"(?i-u)roc[mbfrst]|\bhip|miopen|rccl|hsa").is_match(line));
        let (toolkit, point) = match is_rocm {
            true => ("ROCm", Fix::flags("If it is installed, name its root.", ["--repo_env=ROCM_PATH=DIR"])),
            false => (
                "CUDA",
                Fix::advice(
                    "If it is installed, give the project's `configure` its root and exact version (`TF_CUDA_PATHS` and \
                     `TF_CUDA_VERSION`, or `CUDA_PATH`), then build again.",
                ),
            ),
        };
        let part = cases.subject().filter(|part| !part.eq_ignore_ascii_case(toolkit));
        let part =
            part.map_or_else(|| "a part that it needs".to_owned(), |part| format!("`{}`", part.trim_end_matches('.')));
        let install =
            Fix::advice(format!("Install that part of {toolkit} with its headers, in the version asked for."));
        advice(format!("The build's {toolkit} setup is incomplete: it does not find {part}."), [point, install])
    },
};
