//! From a configuration's flags to what `braze-cc` needs of them.

use braze_cc::{DynamicMode, Options, PerFileOptions};
use braze_core::{Name, Result, error, name};

use crate::{Analyzer, Config};

pub(super) fn options(analyzer: &Analyzer, config: Config) -> Result<Options> {
    let flags = &config.flags;
    let words = |flag| flags.list(flag).iter().map(|word| name(word)).collect::<Vec<Name>>();
    let mut options = Options {
        dialect: flags.dialect(),
        compilation_mode: name(config.compilation_mode()),
        is_tool: config.is_tool,
        copts: words("copt"),
        site_c_flags: Vec::new(),
        site_cpp_flags: Vec::new(),
        conlyopts: words("conlyopt"),
        cxxopts: words("cxxopt"),
        linkopts: words("linkopt"),
        stripopts: words("stripopt"),
        per_file_copts: flags
            .list("per_file_copt")
            .iter()
            .map(|text| PerFileOptions::parse(text))
            .collect::<Result<_>>()?,
        dynamic_mode: dynamic_mode(config),
        force_pic: flags.bool("force_pic"),
        strip: strips(config),
        fission: uses_fission(config)?,
        start_end_lib: flags.bool("start_end_lib"),
        legacy_whole_archive: flags.bool("legacy_whole_archive")
            && !flags.bool("incompatible_remove_legacy_whole_archive"),
        process_headers_in_dependencies: flags.bool("process_headers_in_dependencies"),
        stamp: flags.bool("stamp"),
        allow_external_warnings: flags.text("external_warnings") == Some("allow"),
        site_include_directories: Vec::new(),
        shell_environment: config.shell_environment.clone(),
    };
    if flags.bool("site_toolchain") {
        super::site::apply(&mut options, &|variable| analyzer.loader.observer.variable(variable))?;
    }
    Ok(options)
}

pub(super) fn dynamic_mode(config: Config) -> DynamicMode {
    match config.flags.text("dynamic_mode") {
        Some("off") => DynamicMode::Off,
        Some("fully") => DynamicMode::Fully,
        _ => DynamicMode::Default,
    }
}

pub(super) fn strips(config: Config) -> bool {
    match config.flags.text("strip") {
        Some("sometimes") => config.compilation_mode() == "fastbuild",
        other => other == Some("always"),
    }
}

pub(super) fn uses_fission(config: Config) -> Result<bool> {
    let applies = |word: &String| match word.as_str() {
        "yes" | "no" | "fastbuild" | "dbg" | "opt" => Ok(word == "yes" || word == config.compilation_mode()),
        _ => Err(error!("--fission={word} is not understood").with_hint("pass yes, no, or modes such as dbg,opt")),
    };
    config.flags.list("fission").iter().try_fold(false, |on, word| Ok(applies(word)? || on))
}
