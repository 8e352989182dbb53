//! `ctx.fragments.cpp`

use braze_analysis::{Analyzer, Config};
use braze_core::Result;
use braze_options::flag;
use braze_starlark::{Args, Object, Thread, Value, methods};

use super::options;
use super::values::fields;

pub(crate) struct CppFragment {
    pub analyzer: &'static Analyzer,
    pub config: Config,
}

impl CppFragment {
    /// With `--site_toolchain`, rules that make their own command lines get the site's flags too.
    fn options(&self) -> Result<braze_cc::Options> {
        options::options(self.analyzer, self.config)
    }

    fn compilation_mode(&self, _: &mut Thread, args: Args) -> Result<&str> {
        args.finish().map(|()| self.config.compilation_mode())
    }

    fn dynamic_mode(&self, _: &mut Thread, args: Args) -> Result<String> {
        args.finish().map(|()| self.config.flags[flag::DYNAMIC_MODE].word().to_uppercase())
    }

    fn force_pic(&self, _: &mut Thread, args: Args) -> Result<bool> {
        args.finish().map(|()| self.config.flags[flag::FORCE_PIC])
    }

    fn minimum_os_version(&self, _: &mut Thread, args: Args) -> Result<Option<&str>> {
        args.finish().map(|()| self.config.flags[flag::MINIMUM_OS_VERSION].as_deref())
    }

    fn uses_fission(&self, _: &mut Thread, args: Args) -> Result<bool> {
        args.finish().map(|()| options::uses_fission(self.config))
    }

    fn should_strip_binaries(&self, _: &mut Thread, args: Args) -> Result<bool> {
        args.finish().map(|()| options::strips(self.config))
    }

    fn strip_opts(&self, _: &mut Thread, args: Args) -> Result<Value> {
        args.finish().map(|()| self.config.flags[flag::STRIPOPT].as_slice().into())
    }
}

impl Object for CppFragment {
    fn type_name(&self) -> &'static str {
        "cpp"
    }

    fields! { this;
        apple_generate_dsym => false,
        conlyopts => this.options().map(|options| [options.site_c_flags, options.conlyopts].concat())?,
        copts => this.options()?.copts,
        custom_malloc => braze_analysis::flag_labels::value_of(this.analyzer.loader, this.config, flag::CUSTOM_MALLOC.definition())?,
        cxxopts => this.options().map(|options| [options.site_cpp_flags, options.cxxopts].concat())?,
        do_not_use_macos_set_install_name => false,
        linkopts => this.options()?.linkopts,
        objc_generate_linkmap => false,
        objc_should_strip_binary => false,
        objccopts => &this.config.flags[flag::OBJCCOPT][..],
    }

    methods!(
        compilation_mode,
        dynamic_mode,
        fission_active_for_current_compilation_mode = uses_fission,
        force_pic,
        minimum_os_version,
        should_strip_binaries,
        strip_opts,
    );
}
