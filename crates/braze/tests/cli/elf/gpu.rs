//! What `cuda_library` and `hip_library` make of a toolkit, here a mock. `.ci/gpu` uses real ones.

use insta::assert_snapshot;

use super::{assert_refused, build, prepared, shell};
use crate::harness::Workspace;

/// Each compiler records its options in the object file, as the string `options`.
fn workspace() -> Workspace {
    prepared(
        r##"
        -- BUILD --
        load("@braze//gpu:defs.bzl", "cuda_library", "hip_library")
        cc_library(name = "dep", hdrs = ["inc/dep.h"], includes = ["inc"], defines = ["DEP"])
        cuda_library(name = "cuda", srcs = ["k.cu"], deps = [":dep"], copts = ["-lineinfo"], local_defines = ["OWN"])
        hip_library(name = "hip", srcs = ["k.cu"])
        [cc_binary(name = name + "_app", srcs = ["app.c"], deps = [name]) for name in ["cuda", "hip"]]
        -- k.cu --
        -- inc/dep.h --
        -- app.c --
        #include <stdio.h>
        extern char options[];
        int main(void) { puts(options); }
        -- ../kit/bin/nvcc --
        #!/bin/bash
        kit=${0%/bin/*}
        case "$*" in
            --help) echo "Allowed values: 'compute_90','sm_100','sm_80','sm_90a'." ;;
            --version) echo 'Cuda compilation tools, release 12.9, V12.9.86' ;;
            *clang*) echo 'host_config.h:157:2: error: #error -- unsupported clang version! The nvcc flag x can' >&2; exit 1 ;;
            *--verbose*) echo "#\$ PATH=$kit/nvvm/bin:$kit/bin"; echo "#\$ INCLUDES=\"-I$kit/include\""; echo "#\$ LIBRARIES= \"-L$kit/lib/stubs\" \"-L$kit/lib\"" ;;
            *-###*) echo "\"$kit/bin/hipcc\" \"-cc1\" \"$kit/lib/oclc_isa_version_906.bc\"" ;;
            *--print-supported-cpus) printf '\tgfx%s\n' 906 90a 1100 ;;
            *) echo "char options[] = \"${*:1:$#-4}\";" | gcc -x c -c -fPIC - -o "${@: -1}" ;;
        esac
    "##,
        r#"
        cd ../kit && cp bin/nvcc bin/hipcc && mkdir -p include/hip && touch include/hip/hip_runtime.h
        library lib/libcudart.so.12 'int cuda;' && library lib/libamdhip64.so.6 'int hip;' && touch lib/oclc_isa_version_90{6,a}.bc
    "#,
    )
}

fn toolkits(workspace: &Workspace) -> String {
    format!("--repo_env=CUDA_PATH={0} --repo_env=ROCM_PATH={0}", workspace.path("../kit").display())
}

#[test]
fn the_flags_choose_the_architectures() {
    let workspace = workspace();
    let flags = "--@braze//gpu:cuda_archs=sm_80,compute_90,sm_80 --@braze//gpu:hip_archs=gfx90a:xnack+";
    build(
        &workspace,
        &format!(":all -c opt --cxxopt=-std=gnu++17 --copt=-DALL --copt=-Wall {flags} {}", toolkits(&workspace)),
    )
    .ok();
    let run = shell(
        &workspace,
        r#"for app in cuda hip; do bazel-bin/${app}_app | sed -E 's, (-I|-isystem )bazel-out\S*,,g'; done"#,
    );
    assert_snapshot!(run.stdout, @"
    --compiler-bindir /usr/bin/gcc -Wno-deprecated-gpu-targets -x cu -Xcompiler -fPIC --generate-code=arch=compute_80,code=sm_80 --generate-code=arch=compute_90,code=compute_90 -O2 -DNDEBUG -DALL -std=c++17 -DDEP -DOWN -I. -isystem inc -lineinfo
    -x hip -fPIC --offload-arch=gfx90a:xnack+ -O2 -DNDEBUG -DALL -std=c++17 -I.
    ");
}

#[test]
fn what_is_wrong_is_said_before_anything_compiles() {
    let workspace = workspace();
    let refused =
        |words: &str, texts| assert_refused(&workspace, &format!("-k {} {words}", toolkits(&workspace)), texts);
    refused(
        ":cuda_app :hip_app --@braze//gpu:cuda_archs=sm_91",
        &[
            "--@braze//gpu:cuda_archs names the unknown architecture 'sm_91'.\n\
         nvcc 12.9 ([TEMP]/kit/bin/nvcc) compiles for sm_80, sm_90a, sm_100, compute_90",
            "none is named.\nName them with --@braze//gpu:hip_archs=NAME",
        ],
    );
    refused(
        ":cuda_app :hip_app --repo_env=CUDAHOSTCXX=clang --@braze//gpu:hip_archs=gfx1100",
        &[
            "cannot work with the host compiler /usr/bin/clang: unsupported clang version.\nName another with",
            "unknown architecture 'gfx1100'.\n[TEMP]/kit/bin/hipcc compiles for gfx906, gfx90a",
        ],
    );
    refused(":cuda_app --repo_env=CUDA_PATH=/absent", &["CUDA_PATH is '/absent', which is not"]);
    assert!(!workspace.path("bazel-bin/_objs").exists());
}

#[test]
fn editors_get_commands_that_clang_can_read() {
    let workspace = workspace();
    let flags = "--@braze//gpu:cuda_archs=sm_80 --@braze//gpu:hip_archs=gfx90a";
    let entry_of = |target: &str| {
        workspace.braze(&format!("compile-commands {target} {flags} {}", toolkits(&workspace))).ok();
        let script =
            r#"python3 -c "import json; print(*json.load(open('compile_commands.json'))[0]['arguments'][:-2])""#;
        shell(&workspace, &format!(r"{script} | sed -E 's, (-I|-isystem )bazel-out\S*,,g'")).stdout
    };
    assert_snapshot!(entry_of(":cuda") + &entry_of(":hip"), @"
    [TEMP]/kit/bin/nvcc --cuda-path=[TEMP]/kit -x cuda -DDEP -DOWN -I. -isystem inc -c [WORKSPACE]/k.cu
    [TEMP]/kit/bin/hipcc -x hip -fPIC --offload-arch=gfx90a -I. -c [WORKSPACE]/k.cu
    ");
}

#[test]
fn implementation_deps_reach_the_compiler_and_no_dependent() {
    let workspace = workspace();
    workspace.add(
        r#"
        -- private/BUILD --
        load("@braze//gpu:defs.bzl", "cuda_library")
        cc_library(name = "inner", hdrs = ["inner.cuh"], defines = ["INNER"])
        cuda_library(name = "k", srcs = ["k.cu"], implementation_deps = [":inner"], additional_compiler_inputs = ["table.txt"])
        cc_binary(name = "app", srcs = ["app.c"], deps = [":k"])
        -- private/app.c --
        -- private/k.cu --
        -- private/inner.cuh --
        -- private/table.txt --
    "#,
    );
    let action = |mnemonic: &str| {
        workspace.braze(&format!("aquery 'mnemonic({mnemonic}, //private:all)' {}", toolkits(&workspace))).ok().stdout
    };
    let (kernel, user) = (action("CudaCompile"), action("CppCompile"));
    assert!(["private/inner.cuh", "-DINNER", "private/table.txt"].iter().all(|text| kernel.contains(text)), "{kernel}");
    assert!(user.contains("private/app.c") && !user.contains("-DINNER"), "{user}");
}

#[test]
fn the_stages_of_the_compiler_and_its_device_libraries_are_inputs() {
    let workspace = workspace();
    workspace.add("-- ../kit/nvvm/bin/cicc --\n-- ../kit/bin/ptxas --");
    let flags = format!("--@braze//gpu:hip_archs=gfx90a {}", toolkits(&workspace));
    let actions = workspace.braze(&format!("aquery //:all {flags}")).ok().stdout;
    for input in ["tools/cicc", "tools/ptxas", "tools/oclc_isa_version_90a.bc"] {
        assert!(actions.contains(input), "{input} is not in {actions}");
    }
}
