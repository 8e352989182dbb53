//! `ctx.fragments.cpp`, and the labels that `configuration_field("cpp", ...)` stands for.

use std::sync::OnceLock;

use braze_analysis::{Analyzer, Config, flag_labels};
use braze_cc::Options;
use braze_core::{Label, Name, Result, bail, label, name};
use braze_options::{Flag, flag};
use braze_starlark::{Args, Object, Thread, Value};

use crate::{options, profiles};

pub(crate) struct CppFragment {
    analyzer: &'static Analyzer,
    pub config: Config,
    options: OnceLock<Result<Options>>,
}

const FIELDS: [&str; 13] = [
    "_dont_enable_host_nonhost",
    "_fdo_prefetch_hints_label",
    "apple_generate_dsym",
    "conlyopts",
    "copts",
    "custom_malloc",
    "cxxopts",
    "do_not_use_macos_set_install_name",
    "linkopts",
    "lto_backend_options",
    "objc_generate_linkmap",
    "objc_should_strip_binary",
    "objccopts",
];

const METHODS: [&str; 39] = [
    "build_test_dwp",
    "compilation_mode",
    "cs_fdo_instrument",
    "cs_fdo_path",
    "disable_nocopts",
    "dynamic_mode",
    "enable_cc_toolchain_resolution",
    "experimental_cc_implementation_deps",
    "experimental_cpp_modules",
    "experimental_link_static_libraries_once",
    "experimental_platform_cc_test",
    "fdo_instrument",
    "fdo_path",
    "fission_active_for_current_compilation_mode",
    "force_pic",
    "generate_llvm_lcov",
    "grte_top",
    "include_scanning",
    "incompatible_enable_cc_test_feature",
    "incompatible_remove_legacy_whole_archive",
    "incompatible_use_specific_tool_files",
    "interface_shared_objects",
    "legacy_whole_archive",
    "lto_index_options",
    "minimum_os_version",
    "objc_enable_binary_stripping",
    "objc_should_generate_dotd_files",
    "process_headers_in_dependencies",
    "propeller_optimize_absolute_cc_profile",
    "propeller_optimize_absolute_ld_profile",
    "proto_profile",
    "save_feature_state",
    "save_temps",
    "share_native_deps",
    "should_generate_dotd_files",
    "should_strip_binaries",
    "start_end_lib",
    "strip_opts",
    "use_llvm_coverage_map_format",
];

impl CppFragment {
    pub fn new(analyzer: &'static Analyzer, config: Config) -> Self {
        Self { analyzer, config, options: OnceLock::new() }
    }

    /// With `--site_toolchain`, rules that make their own command lines get the site's flags too.
    pub fn options(&self) -> Result<&Options> {
        self.options.get_or_init(|| options::options(self.analyzer, self.config)).as_ref().map_err(Clone::clone)
    }

    fn label(&self, field: &str) -> Result<Value> {
        Ok(configuration_field(self.analyzer, self.config, field)?.into())
    }

    /// Each list is the caller's own, to change as it likes.
    fn field(&self, field: &str) -> Result<Option<Value>> {
        let flags = &self.config.flags;
        Ok(Some(match field {
            "_dont_enable_host_nonhost" => flags[flag::INCOMPATIBLE_DONT_ENABLE_HOST_NONHOST_CROSSTOOL_FEATURES].into(),
            "_fdo_prefetch_hints_label" => self.label("fdo_prefetch_hints")?,
            "conlyopts" => Value::list(self.options()?.site_c_flags.iter().chain(&self.options()?.conlyopts).copied()),
            "copts" => self.options()?.copts.as_slice().into(),
            "custom_malloc" => self.label(field)?,
            "cxxopts" => Value::list(self.options()?.site_cpp_flags.iter().chain(&self.options()?.cxxopts).copied()),
            "linkopts" => self.options()?.linkopts.as_slice().into(),
            "lto_backend_options" => Value::list(&flags[flag::LTOBACKENDOPT]),
            "objccopts" => Value::list(&flags[flag::OBJCCOPT]),
            // What remains concerns Apple's platforms.
            _ if FIELDS.contains(&field) => false.into(),
            _ => return Ok(None),
        }))
    }

    fn answer(&self, method: &str) -> Result<Value> {
        let (config, flags) = (self.config, &self.config.flags);
        Ok(match method {
            "build_test_dwp" => flags[flag::BUILD_TEST_DWP].into(),
            "compilation_mode" => config.compilation_mode().into(),
            "cs_fdo_instrument" => flags[flag::CS_FDO_INSTRUMENT].as_deref().into(),
            "cs_fdo_path" => flags[flag::CS_FDO_ABSOLUTE_PATH].as_deref().into(),
            "dynamic_mode" => flags[flag::DYNAMIC_MODE].word().to_uppercase().into(),
            "enable_cc_toolchain_resolution" => crate::resolves_by_platform(config).into(),
            "experimental_cpp_modules" => flags[flag::EXPERIMENTAL_CPP_MODULES].into(),
            "experimental_link_static_libraries_once" => flags[flag::EXPERIMENTAL_LINK_STATIC_LIBRARIES_ONCE].into(),
            "fdo_instrument" => flags[flag::FDO_INSTRUMENT].as_deref().into(),
            "fdo_path" => profiles::fdo_path(flags).into(),
            "fission_active_for_current_compilation_mode" => options::uses_fission(config).into(),
            "force_pic" => flags[flag::FORCE_PIC].into(),
            "generate_llvm_lcov" => flags[flag::EXPERIMENTAL_GENERATE_LLVM_LCOV].into(),
            "grte_top" => self.label("libc_top")?,
            "incompatible_remove_legacy_whole_archive" => flags[flag::INCOMPATIBLE_REMOVE_LEGACY_WHOLE_ARCHIVE].into(),
            "interface_shared_objects" => flags[flag::INTERFACE_SHARED_OBJECTS].into(),
            "legacy_whole_archive" => flags[flag::LEGACY_WHOLE_ARCHIVE].into(),
            "lto_index_options" => Value::list(&flags[flag::LTOINDEXOPT]),
            "minimum_os_version" => flags[flag::MINIMUM_OS_VERSION].as_deref().into(),
            "process_headers_in_dependencies" => flags[flag::PROCESS_HEADERS_IN_DEPENDENCIES].into(),
            "propeller_optimize_absolute_cc_profile" => {
                flags[flag::PROPELLER_OPTIMIZE_ABSOLUTE_CC_PROFILE].as_deref().into()
            }
            "propeller_optimize_absolute_ld_profile" => {
                flags[flag::PROPELLER_OPTIMIZE_ABSOLUTE_LD_PROFILE].as_deref().into()
            }
            "proto_profile" => flags[flag::PROTO_PROFILE].into(),
            "save_feature_state" => flags[flag::EXPERIMENTAL_SAVE_FEATURE_STATE].into(),
            "save_temps" => flags[flag::SAVE_TEMPS].into(),
            "should_strip_binaries" => options::strips(config).into(),
            "start_end_lib" => flags[flag::START_END_LIB].into(),
            "strip_opts" => Value::list(&flags[flag::STRIPOPT]),
            "use_llvm_coverage_map_format" => flags[flag::EXPERIMENTAL_USE_LLVM_COVMAP].into(),
            // braze has each of these flags only at its default.
            "disable_nocopts"
            | "experimental_cc_implementation_deps"
            | "incompatible_use_specific_tool_files"
            | "objc_should_generate_dotd_files"
            | "share_native_deps"
            | "should_generate_dotd_files" => true.into(),
            "experimental_platform_cc_test"
            | "include_scanning"
            | "incompatible_enable_cc_test_feature"
            | "objc_enable_binary_stripping" => false.into(),
            _ => bail!("'cpp' value has no method '{method}'"),
        })
    }
}

impl Object for CppFragment {
    fn type_name(&self) -> &'static str {
        "cpp"
    }

    fn get_attr(&self, field: Name) -> Result<Option<Value>> {
        self.field(&field)
    }

    fn attr_names(&self) -> Vec<Name> {
        FIELDS.map(name).into()
    }

    fn method_names(&self) -> &'static [&'static str] {
        &METHODS
    }

    fn call_method(self: std::sync::Arc<Self>, method: Name, _: &mut Thread, args: Args) -> Result<Value> {
        args.finish()?;
        self.answer(&method)
    }
}

pub(crate) fn configuration_field(analyzer: &Analyzer, config: Config, field: &str) -> Result<Option<Label>> {
    let flags = &config.flags;
    let label_in = |flag| flag_labels::value_of(analyzer.loader, config, flag);
    match field {
        "cc_toolchain" if crate::resolves_by_platform(config) => Ok(None),
        "cc_toolchain" => label_in(flag::CROSSTOOL_TOP.definition()),
        "fdo_optimize" if profiles::fdo_path(flags).is_some() => Ok(None),
        "fdo_optimize" => label_in(flag::FDO_OPTIMIZE.definition()),
        "libc_top" => match flags[flag::GRTE_TOP].as_deref() {
            None | Some("default") => Ok(None),
            // The command line names a package. A transition's label stays as it is.
            Some(package) if package.starts_with("//") => {
                Ok(Some(flag_labels::parse(analyzer.loader, package)?.sibling("everything")))
            }
            Some(_) => label_in(flag::GRTE_TOP.definition()),
        },
        "zipper" if profiles::may_be_zipped(flags) => Ok(Some(label!("bazel_tools", "tools/zip", "zipper.py"))),
        _ => Flag::find(field).filter(|flag| flag.is_label()).map_or(Ok(None), label_in),
    }
}
