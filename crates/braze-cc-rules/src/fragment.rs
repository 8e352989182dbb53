//! `ctx.fragments.cpp`, and the labels that `configuration_field("cpp", ...)` stands for.

use std::sync::{LazyLock, OnceLock};

use braze_analysis::starlark::{Field, field_names, read_field};
use braze_analysis::{Analyzer, Config, flag_labels};
use braze_cc::Options;
use braze_core::{Label, Name, Result, bail, label};
use braze_options::{ConfigFlags, Flag, flag};
use braze_starlark::{Args, Object, Thread, Value};

use crate::{options, profiles};

pub(crate) struct CppFragment {
    analyzer: &'static Analyzer,
    pub config: Config,
    options: OnceLock<Result<Options>>,
}

const FIELDS: &[Field<CppFragment>] = &[
    ("_dont_enable_host_nonhost", |this| {
        Ok(this.config.flags[flag::INCOMPATIBLE_DONT_ENABLE_HOST_NONHOST_CROSSTOOL_FEATURES].into())
    }),
    ("_fdo_prefetch_hints_label", |this| this.label("fdo_prefetch_hints")),
    ("conlyopts", |this| Ok([&this.options()?.site_c_flags[..], &this.options()?.conlyopts].concat().into())),
    ("copts", |this| Ok(this.options()?.copts.as_slice().into())),
    ("custom_malloc", |this| this.label("custom_malloc")),
    ("cxxopts", |this| Ok([&this.options()?.site_cpp_flags[..], &this.options()?.cxxopts].concat().into())),
    ("linkopts", |this| Ok(this.options()?.linkopts.as_slice().into())),
    ("lto_backend_options", |this| Ok(Value::list(&this.config.flags[flag::LTOBACKENDOPT]))),
    ("objccopts", |this| Ok(Value::list(&this.config.flags[flag::OBJCCOPT]))),
    // These concern Apple's platforms.
    ("apple_generate_dsym", |_| Ok(false.into())),
    ("do_not_use_macos_set_install_name", |_| Ok(false.into())),
    ("objc_generate_linkmap", |_| Ok(false.into())),
    ("objc_should_strip_binary", |_| Ok(false.into())),
];

/// A method without parameters: its name, and how its result follows from the flags.
type Method = (&'static str, fn(&ConfigFlags) -> Value);

/// All but `grte_top`, whose label needs the loader.
const METHODS: &[Method] = &[
    ("build_test_dwp", |flags| flags[flag::BUILD_TEST_DWP].into()),
    ("compilation_mode", |flags| flags[flag::COMPILATION_MODE].word().into()),
    ("cs_fdo_instrument", |flags| flags[flag::CS_FDO_INSTRUMENT].as_deref().into()),
    ("cs_fdo_path", |flags| flags[flag::CS_FDO_ABSOLUTE_PATH].as_deref().into()),
    ("dynamic_mode", |flags| flags[flag::DYNAMIC_MODE].word().to_uppercase().into()),
    ("enable_cc_toolchain_resolution", |flags| flags[flag::INCOMPATIBLE_ENABLE_CC_TOOLCHAIN_RESOLUTION].into()),
    ("experimental_cpp_modules", |flags| flags[flag::EXPERIMENTAL_CPP_MODULES].into()),
    ("experimental_link_static_libraries_once", |flags| flags[flag::EXPERIMENTAL_LINK_STATIC_LIBRARIES_ONCE].into()),
    ("fdo_instrument", |flags| flags[flag::FDO_INSTRUMENT].as_deref().into()),
    ("fdo_path", |flags| profiles::fdo_path(flags).into()),
    ("fission_active_for_current_compilation_mode", |flags| options::uses_fission(flags).into()),
    ("force_pic", |flags| flags[flag::FORCE_PIC].into()),
    ("generate_llvm_lcov", |flags| flags[flag::EXPERIMENTAL_GENERATE_LLVM_LCOV].into()),
    ("incompatible_remove_legacy_whole_archive", |flags| flags[flag::INCOMPATIBLE_REMOVE_LEGACY_WHOLE_ARCHIVE].into()),
    ("interface_shared_objects", |flags| flags[flag::INTERFACE_SHARED_OBJECTS].into()),
    ("legacy_whole_archive", |flags| flags[flag::LEGACY_WHOLE_ARCHIVE].into()),
    ("lto_index_options", |flags| Value::list(&flags[flag::LTOINDEXOPT])),
    ("minimum_os_version", |flags| flags[flag::MINIMUM_OS_VERSION].as_deref().into()),
    ("process_headers_in_dependencies", |flags| flags[flag::PROCESS_HEADERS_IN_DEPENDENCIES].into()),
    ("propeller_optimize_absolute_cc_profile", |flags| {
        flags[flag::PROPELLER_OPTIMIZE_ABSOLUTE_CC_PROFILE].as_deref().into()
    }),
    ("propeller_optimize_absolute_ld_profile", |flags| {
        flags[flag::PROPELLER_OPTIMIZE_ABSOLUTE_LD_PROFILE].as_deref().into()
    }),
    ("proto_profile", |flags| flags[flag::PROTO_PROFILE].into()),
    ("save_feature_state", |flags| flags[flag::EXPERIMENTAL_SAVE_FEATURE_STATE].into()),
    ("save_temps", |flags| flags[flag::SAVE_TEMPS].into()),
    ("should_strip_binaries", |flags| options::strips(flags).into()),
    ("start_end_lib", |flags| flags[flag::START_END_LIB].into()),
    ("strip_opts", |flags| Value::list(&flags[flag::STRIPOPT])),
    ("use_llvm_coverage_map_format", |flags| flags[flag::EXPERIMENTAL_USE_LLVM_COVMAP].into()),
    // braze has each of these flags only at its default.
    ("disable_nocopts", |_| true.into()),
    ("experimental_cc_implementation_deps", |_| true.into()),
    ("experimental_platform_cc_test", |_| false.into()),
    ("include_scanning", |_| false.into()),
    ("incompatible_enable_cc_test_feature", |_| false.into()),
    ("incompatible_use_specific_tool_files", |_| true.into()),
    ("objc_enable_binary_stripping", |_| false.into()),
    ("objc_should_generate_dotd_files", |_| true.into()),
    ("share_native_deps", |_| true.into()),
    ("should_generate_dotd_files", |_| true.into()),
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
}

impl Object for CppFragment {
    fn type_name(&self) -> &'static str {
        "cpp"
    }

    fn get_attr(&self, field: Name) -> Result<Option<Value>> {
        read_field(FIELDS, self, field)
    }

    fn attr_names(&self) -> Vec<Name> {
        field_names(FIELDS)
    }

    fn method_names(&self) -> &'static [&'static str] {
        static NAMES: LazyLock<Vec<&str>> =
            LazyLock::new(|| METHODS.iter().map(|(method, _)| *method).chain(["grte_top"]).collect());
        NAMES.as_slice()
    }

    fn call_method(self: std::sync::Arc<Self>, method: Name, _: &mut Thread, args: Args) -> Result<Value> {
        args.finish()?;
        match METHODS.iter().find(|(known, _)| *known == method.as_str()) {
            Some((_, answer)) => Ok(answer(&self.config.flags)),
            None if method == "grte_top" => self.label("libc_top"),
            None => bail!("'cpp' value has no method '{method}'"),
        }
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
