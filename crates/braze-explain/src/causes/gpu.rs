//! CUDA and ROCm.

use super::{Advice, Cases, Cause, Place, Rank, Role, advice, code_list, decisive, general, sign, specific};
use crate::finding::Fix;
use crate::line::regex;
use crate::setup::Trait;

pub fn use_hermetic_cuda() -> Fix {
    let text = "The build downloads its own CUDA, and ignores an installed one. Turn it on, with a version that this \
                compiler knows, written in full.";
    Fix::flags(text, ["--config=cuda", "--repo_env=HERMETIC_CUDA_VERSION=VERSION"])
}

/// The way out of rules_ml_toolchain's Clang, in TensorFlow, XLA and JAX.
pub fn use_local_compiler(reason: &str) -> Fix {
    Fix::flags(format!("{reason} Use the machine's compiler instead."), ["--config=clang_local"])
}

pub static HOST_COMPILER_MISMATCH: Cause = Cause {
    id: "cuda-host-compiler-mismatch",
    role: Role::Plain,
    signs: &[
        decisive(r"unsupported (?P<it>GNU|clang|Microsoft Visual Studio|ICC|XL C/C\+\+) (version|configuration)"),
        decisive(r"host_config\.h\S* ?:? (fatal )?error.*(support|version|gcc|clang|compiler)"),
        specific(concat!(
            r"nvcc fatal *: (The version \S+ of the host compiler|Host compiler targets unsupported",
            r"|.* version is not supported)"
        )),
        specific(r"__clang_cuda_\w+\.h:[\d:]+ (error: |fatal error: `texture_fetch_functions\.h)")
            .unless("namespace")
            .means("Clang's own CUDA headers do not fit this CUDA toolkit.")
            .cure("Use a Clang that was released after this CUDA, or an older CUDA."),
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
        let choose = Fix::flags(choose, [format!("--repo_env={variable}=COMPILER")]);
        let fixes = if cases.setup.has(Trait::HermeticCuda) {
            [Fix::flags("Have the build download a newer CUDA.", ["--repo_env=HERMETIC_CUDA_VERSION=VERSION"]), choose]
        } else {
            let newer = "Use a newer CUDA toolkit. nvcc's `-allow-unsupported-compiler` skips the check, at your risk.";
            [choose, Fix::advice(newer)]
        };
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
            r"(cannot find ROCm device library for|does not support (\.target|GPU arch\w*)",
            r"|(error|fatal) *:.*(requires|not supported on) \.target) `",
            architecture!()
        )),
        specific(
            r"(unsupported|invalid) (CUDA |HIP |AMD ?)?(gpu architecture|compute capability|GPU target)(:? `NAME)?",
        ),
        specific(r"Invalid (compute capability|AMDGPU target): NAME"),
        specific(r"ptxas.*(Unsupported \.version|Unknown target|Unsupported target)"),
    ],
    advise: |cases| {
        let list = |variable: &str| {
            let text = "List only the architectures that it knows and you need.";
            Fix::flags(text, [format!("--repo_env={variable}=LIST")])
        };
        let remove = if cases.subject().is_some_and(|architecture| architecture.starts_with("gfx")) {
            list("TF_ROCM_AMDGPU_TARGETS")
        } else if cases.setup.has(Trait::HermeticCuda) {
            list("HERMETIC_CUDA_COMPUTE_CAPABILITIES")
        } else if cases.setup.has(Trait::LocalCuda) {
            list("TF_CUDA_COMPUTE_CAPABILITIES")
        } else {
            Fix::advice(
                "Take it off the list of architectures: `HERMETIC_CUDA_COMPUTE_CAPABILITIES` in TensorFlow, XLA and \
                 JAX (`TF_CUDA_COMPUTE_CAPABILITIES` before mid-2024), `--@rules_cuda//cuda:archs` with rules_cuda.",
            )
        };
        let change =
            "Use a toolkit that knows it: a newer one (and a newer Clang) for a new GPU, an older one for an old GPU.";
        let summary = format!("The GPU compiler cannot build for {}.", cases.named("a requested architecture"));
        advice(summary, [remove, Fix::advice(change)])
    },
};

/// A word that names a part of a GPU toolkit.
macro_rules! component {
    () => {
        concat!(
            r"(?P<it>([\w./-]*/)?(lib)?(cuda|cudnn|cublas|cufft|curand|cusolver|cusparse|cupti|nccl|nvcc|nvinfer",
            r"|nvvm|nvtx|tensorrt|libdevice|ptxas|rocm|rocblas|rocfft|rocrand|rocsolver|roctracer|rccl|miopen",
            r"|hip(cc|blas|fft|sparse|solver|rand|_|\b)|amdhip|hsa)[\w./-]*)"
        )
    };
}

macro_rules! negation {
    () => {
        r"(\b(no|not|none|nothing|nowhere|neither|cannot|unable|missing|absent|lacks?|without|failed to)\b|n't\b)"
    };
}

/// A project may forbid something, or Starlark may lack a name, in words that only sound like a missing toolkit.
const NOTHING_IS_MISSING: &str = concat!(
    r"(must|should|may|do)( not|n't)|not (allowed|supported|compatible|defined)",
    r"|cannot be (used|combined|built)|\bboth\b",
    r"|has no (field|attr)|no such (attr|target|package)|does not contain symbol|unexpected keyword|mandatory",
);

pub static TOOLKIT_NOT_FOUND: Cause = Cause {
    id: "gpu-toolkit-not-found",
    role: Role::Plain,
    signs: &[
        specific(r"cannot find ROCm device library;")
            .means("Clang does not find ROCm's device libraries.")
            .cure("Install them (`rocm-device-libs`). If you have them, name their `amdgcn/bitcode` folder.")
            .flags(&["--{host}action_env=HIP_DEVICE_LIB_PATH=DIR"]),
        specific(concat!(
            r"((can ?not|can't|could not|couldn't|unable to|failed to|did not) (find|locate|detect|determine)",
            r"|found no|no library found under:|none of the libraries match their so\w+:) (\w+ ){0,3}?`",
            component!()
        )),
        specific(concat!(
            r"(^|[ '])",
            component!(),
            r#"`( [\w"'/.]+){0,3}? (not found|(could not|cannot) be found|does not exist"#,
            r#"|(is|was) (missing|not (installed|set|found|configured)))"#
        )),
        specific(concat!(
            r"\b(no|invalid path to) ",
            component!(),
            r" (\w+ )?(matching|found|toolkit|installation|install|library|headers?|file)\b"
        )),
        specific(r"(CUDA|ROCm|TensorRT|NCCL|cuDNN) Configuration Error: *\S"),
        specific(concat!(
            r"--config=(cuda|rocm)\b.* not configured",
            r"|(not|n't) (been )?(configured|set up) (to build )?(with|for) (GPU|CUDA|ROCm)"
        )),
        specific(concat!(
            r"(configured|built) (without|with no) (GPU|CUDA|ROCm)",
            r"|(GPU|CUDA|ROCm) (support )?(is|was) (not (enabled|configured)|disabled)"
        )),
        specific(r"(GPU|CUDA|ROCm)( support)? (\w+ ){0,3}requested,? but"),
        specific(r"(CUDA|cuDNN) (\w+ )?version .*(does not match|is not supported)|Inconsistent CUDA toolkit path"),
        general(concat!(negation!(), r".*[ ']", component!())).only_in(Place::Fail).unless(NOTHING_IS_MISSING),
        general(concat!(r"(^|[ '])", component!(), r".*", negation!())).only_in(Place::Fail).unless(NOTHING_IS_MISSING),
        sign(Rank::Weak, r"^File .*, in _?(find|get)_(?P<it>cuda|rocm)_config$"),
        specific(concat!(r"cannot stat `", component!(), r"`: No such file")),
    ],
    advise: advise_on_toolkit,
};

fn advise_on_toolkit(cases: &Cases) -> Advice {
    let is_rocm = regex!(r"(?i-u)roc[mbfrst]|\bhip|miopen|rccl|hsa").is_match(&cases.first().signal.evidence);
    let toolkit = if is_rocm { "ROCm" } else { "CUDA" };
    let part = cases.subject().filter(|part| !part.eq_ignore_ascii_case(toolkit));
    let part = code_list(part.map(|part| part.trim_end_matches('.')), "a part that it needs");
    let install = |root: &str| {
        format!("Install {part} of {toolkit} with its headers, in the version asked for. If you have it, {root}")
    };
    let local = Fix::flags(
        install("give the project's `configure` its exact version, and every root that holds a part of it."),
        ["--repo_env=TF_CUDA_PATHS=DIR,DIR"],
    );
    let mut fixes = if is_rocm {
        vec![Fix::flags(install("name its root."), ["--repo_env=ROCM_PATH=DIR"])]
    } else if cases.setup.has(Trait::HermeticCuda) {
        let own = "Name a copy of your own, laid out as NVIDIA's archives are.";
        vec![use_hermetic_cuda(), Fix::flags(own, ["--repo_env=LOCAL_CUDA_PATH=DIR"])]
    } else if cases.setup.has(Trait::RulesCuda) {
        vec![Fix::flags(install("name its root."), ["--repo_env=CUDA_PATH=DIR"])]
    } else if cases.setup.has(Trait::LocalCuda) {
        vec![local]
    } else {
        let hermetic = "TensorFlow, XLA and JAX have downloaded their own CUDA since mid-2024: there, pass \
                        `--config=cuda` and set `HERMETIC_CUDA_VERSION`.";
        vec![Fix::advice(install("give the project's `configure` its root and exact version.")), Fix::advice(hermetic)]
    };
    let is_unconfigured = regex!(r"(?i-u)configured|set up|not enabled|disabled|requested");
    if is_unconfigured.is_match(&cases.first().signal.evidence) && !cases.setup.has(Trait::HermeticCuda) {
        let text =
            format!("Run the project's `configure` again with {toolkit} on, or leave out the `--config` for it.");
        fixes.insert(0, Fix::advice(text));
        return advice(format!("The build asks for {toolkit}, but was not configured for it."), fixes);
    }
    if let Some(requested) = cases.requested_variable() {
        fixes.insert(0, requested);
    }
    advice(format!("The build's {toolkit} setup is incomplete: it does not find {part}."), fixes)
}
