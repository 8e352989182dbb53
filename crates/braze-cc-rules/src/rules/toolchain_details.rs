//! The fields of a `CcToolchainInfo`. rules_rust and other published rule sets read the private ones too.

use std::sync::Arc;

use braze_analysis::RuleContext;
use braze_cc::{CcInfo, Toolchain};
use braze_core::{Artifact, Depset};
use braze_options::flag;
use braze_starlark::{Struct, Value};

use crate::fragment::CppFragment;
use crate::internal::ToolchainFeatures;
use crate::values::{CcInfoValue, VariablesValue};

/// The private fields have the names that they have from Bazel 8 on.
pub(super) fn of(ctx: &RuleContext, toolchain: &Arc<Toolchain>, runtime_folder: &str) -> Struct {
    let (config, files) = (&toolchain.config, &toolchain.files);
    let tool_paths = config.tool_paths.iter().map(|(tool, _)| (*tool, toolchain.tool_path(tool)));
    let set_of = |headers: &[Artifact]| Value::from(headers.iter().copied().collect::<Depset<_>>());
    let build_info = Struct::new([
        ("non_redacted_build_info_files", set_of(&files.build_info.stamped)),
        ("redacted_build_info_files", set_of(&files.build_info.redacted)),
    ]);
    let coverage_files = if ctx.dep("coverage_files").is_some() { "coverage_files" } else { "all_files" };
    let mut builtin_includes = ctx.files("libc_top");
    builtin_includes.retain(|file| file.path().ends_with("include/stdc-predef.h"));
    let executable = |tool: &str| Value::from(toolchain.tool_path(tool).unwrap_or_default());
    let fields: Vec<(&str, Value)> = vec![
        ("_abi", config.abi_version.into()),
        ("_abi_glibc_version", config.abi_libc_version.into()),
        ("_additional_make_variables", Value::dict(toolchain.additional_make_variables())),
        ("_all_files_including_libc", files.all.clone().into()),
        ("_ar_files", files.archiver.clone().into()),
        ("_as_files", files.assembler.clone().into()),
        ("_build_info_files", build_info.into()),
        ("_build_variables", VariablesValue::from((*toolchain.variables).clone()).into()),
        ("_build_variables_dict", Value::dict(config.sysroot.map(|sysroot| ("sysroot", sysroot)))),
        ("_builtin_include_files", builtin_includes.into()),
        ("_cc_info", CcInfoValue(CcInfo::default()).into()),
        ("_compiler_files", files.compiler.clone().into()),
        ("_compiler_files_without_includes", ctx.file_set("compiler_files_without_includes").into()),
        ("_coverage_files", ctx.file_set(coverage_files).into()),
        ("_cpp_configuration", CppFragment::new(ctx.analyzer, ctx.config).into()),
        ("_crosstool_top_path", toolchain.folder.as_str().into()),
        ("_default_sysroot", config.sysroot.into()),
        ("_dwp_files", files.dwp.clone().into()),
        ("_dynamic_runtime_lib_depset", files.dynamic_runtime.clone().into()),
        ("_fdo_context", Struct::new(Vec::<(&str, Value)>::new()).into()),
        ("_is_sibling_repository_layout", braze_core::sibling_layout::is_on().into()),
        ("_is_tool_configuration", ctx.config.is_tool.into()),
        ("_legacy_cc_flags_make_variable", toolchain.legacy_cc_flags().into()),
        ("_linker_files", files.linker.clone().into()),
        ("_objcopy_files", ctx.file_set("objcopy_files").into()),
        ("_runtime_sysroot", config.sysroot.into()),
        ("_solib_dir", toolchain.solib_directory.as_str().into()),
        ("_stamp_binaries", ctx.config.flags[flag::STAMP].into()),
        ("_static_runtime_lib_depset", files.static_runtime.clone().into()),
        ("_strip_files", ctx.file_set("strip_files").into()),
        ("_supports_header_parsing", files.supports_header_parsing.into()),
        ("_supports_param_files", files.supports_param_files.into()),
        ("_tool_paths", Value::dict(tool_paths)),
        ("_toolchain_features", ToolchainFeatures::new(toolchain.clone()).into()),
        ("_toolchain_label", ctx.label.into()),
        ("all_files", files.all.clone().into()),
        ("ar_executable", executable("ar")),
        ("compiler", config.compiler.into()),
        ("compiler_executable", executable("gcc")),
        ("cpu", config.target_cpu.into()),
        ("dynamic_runtime_solib_dir", format!("{}/{runtime_folder}", ctx.bin_dir()).into()),
        ("gcov_executable", executable("gcov")),
        ("ld_executable", executable("ld")),
        ("libc", config.target_libc.into()),
        ("nm_executable", executable("nm")),
        ("objcopy_executable", executable("objcopy")),
        ("objdump_executable", executable("objdump")),
        ("preprocessor_executable", executable("cpp")),
        ("strip_executable", executable("strip")),
        ("sysroot", config.sysroot.into()),
        ("target_gnu_system_name", config.target_system_name.into()),
        ("toolchain_id", config.identifier.into()),
    ];
    // The built-in rules run none of these tools, and check no list of packages.
    let unused = [
        "_aggregate_ddi",
        "_allowlist_for_layering_check",
        "_generate_modmap",
        "_grep_includes",
        "_if_so_builder",
        "_link_dynamic_library_tool",
    ];
    Struct::new(fields.into_iter().chain(unused.map(|field| (field, Value::None))))
}
