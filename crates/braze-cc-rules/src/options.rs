//! From a configuration's flags to what `braze-cc` needs of them.

use braze_analysis::{Analyzer, Config};
use braze_cc::Options;
use braze_core::{Name, Result, name};
use braze_options::{CompilationMode, ConfigFlags, ExternalWarnings, Fission, Strip, flag};

pub(super) fn options(analyzer: &Analyzer, config: Config) -> Result<Options> {
    let flags = &config.flags;
    let words = |given: &[String]| given.iter().map(|word| name(word)).collect::<Vec<Name>>();
    let mut options = Options {
        dialect: flags.dialect(),
        compilation_mode: name(config.compilation_mode()),
        is_tool: config.is_tool,
        copts: words(&flags[flag::COPT]),
        conlyopts: words(&flags[flag::CONLYOPT]),
        cxxopts: words(&flags[flag::CXXOPT]),
        linkopts: words(&flags[flag::LINKOPT]),
        stripopts: words(&flags[flag::STRIPOPT]),
        per_file_copts: flags[flag::PER_FILE_COPT].clone(),
        force_pic: flags[flag::FORCE_PIC],
        strip: strips(flags),
        fission: uses_fission(flags),
        start_end_lib: flags[flag::START_END_LIB],
        legacy_whole_archive: flags[flag::LEGACY_WHOLE_ARCHIVE],
        remove_legacy_whole_archive: flags[flag::INCOMPATIBLE_REMOVE_LEGACY_WHOLE_ARCHIVE],
        process_headers_in_dependencies: flags[flag::PROCESS_HEADERS_IN_DEPENDENCIES],
        stamp: flags[flag::STAMP],
        coverage_features: coverage_features(flags),
        allow_external_warnings: flags[flag::EXTERNAL_WARNINGS] == ExternalWarnings::Allow,
        shell_environment: config.shell_environment.clone(),
        ..Options::default()
    };
    if crate::profiles::is_instrumenting(flags) {
        options.copts.push(name("-Wno-error"));
    }
    if flags[flag::SITE_TOOLCHAIN] {
        super::site::apply(&mut options, &|variable| analyzer.loader.observer.variable(variable))?;
    }
    Ok(options)
}

fn coverage_features(flags: &ConfigFlags) -> Vec<Name> {
    if !flags[flag::COLLECT_CODE_COVERAGE] {
        return Vec::new();
    }
    let format =
        if flags[flag::EXPERIMENTAL_USE_LLVM_COVMAP] { "llvm_coverage_map_format" } else { "gcc_coverage_map_format" };
    vec![name!("coverage"), name(format)]
}

pub(super) fn adapt_for_tools(flags: &mut ConfigFlags) {
    // These concern only what the user asked for.
    flags.reset(flag::CC_OUTPUT_DIRECTORY_TAG);
    flags.reset(flag::CUSTOM_MALLOC);
    flags.reset(flag::DYNAMIC_MODE);
    flags.reset(flag::FISSION);
    flags.reset(flag::FORCE_PIC);
    flags.reset(flag::STRIPOPT);
    crate::profiles::adapt_for_tools(flags);

    flags.copy(flag::HOST_COMPILER, flag::COMPILER);
    flags.copy(flag::HOST_CONLYOPT, flag::CONLYOPT);
    flags.copy(flag::HOST_LINKOPT, flag::LINKOPT);
    flags.copy(flag::HOST_PER_FILE_COPT, flag::PER_FILE_COPT);
    if flags[flag::HOST_CROSSTOOL_TOP].is_some() {
        flags.copy(flag::HOST_CROSSTOOL_TOP, flag::CROSSTOOL_TOP);
    }

    let without_debug_info = |options: &[String]| [&["-g0".to_owned()], options].concat();
    flags.set(flag::COPT, without_debug_info(&flags[flag::HOST_COPT]));
    flags.set(flag::CXXOPT, without_debug_info(&flags[flag::HOST_CXXOPT]));
    flags.set(flag::STRIP, Strip::Always);
}

pub(super) fn strips(flags: &ConfigFlags) -> bool {
    match flags[flag::STRIP] {
        Strip::Sometimes => flags[flag::COMPILATION_MODE] == CompilationMode::Fastbuild,
        Strip::Always => true,
        Strip::Never => false,
    }
}

pub(super) fn uses_fission(flags: &ConfigFlags) -> bool {
    let current = flags[flag::COMPILATION_MODE].word();
    flags[flag::FISSION].iter().any(|mode| *mode == Fission::Yes || mode.word() == current)
}
