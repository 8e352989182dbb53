//! `cc_toolchain`, and the rules that pick one.

use std::sync::Arc;

use braze_analysis::Attributes;
use braze_analysis::providers::template_variable_info;
use braze_cc::{Toolchain, ToolchainFiles, solib_escape, solib_link};
use braze_core::{Artifact, Depset, Dialect, Name, Result, bail, error, label, name};
use braze_load::{Attr, AttrKind, RuleClass};
use braze_options::flag;
use braze_starlark::{Struct, Value};

use super::*;
use crate::common::{CC_TOOLCHAIN_CONFIG_INFO, ToolchainConfigValue};
use crate::values::CC_TOOLCHAIN_INFO;

const TOOL_FILES: [&str; 10] = [
    "all_files",
    "ar_files",
    "as_files",
    "compiler_files",
    "compiler_files_without_includes",
    "coverage_files",
    "dwp_files",
    "linker_files",
    "objcopy_files",
    "strip_files",
];

const EXEC_SWITCH: &str = "exec_transition_for_inputs";

/// Whether the attribute has a `cc_toolchain`'s files, and they are built for the target, as a sysroot should be.
pub(crate) fn is_file_for_target(attr: &Attr, attributes: &Attributes, dialect: Dialect) -> bool {
    let switch = attributes.get(EXEC_SWITCH);
    if switch.is_none() || !TOOL_FILES.contains(&attr.name.as_str()) {
        return false;
    }
    match dialect.major {
        ..=6 => !switch.as_bool() && attributes.rule.is_some_and(|rule| rule.is_explicit(EXEC_SWITCH)),
        7 => !switch.as_bool(),
        _ => true,
    }
}

pub(super) fn classes() -> Vec<RuleClass> {
    let files = |attribute| Attr::label(attribute).any_files();
    let own = [
        Attr::label("toolchain_config").mandatory().providers(&[CC_TOOLCHAIN_CONFIG_INFO.id()]),
        files("dynamic_runtime_lib"),
        files("static_runtime_lib"),
        files("module_map"),
        Attr::label("libc_top"),
        Attr::label("_build_info").default(label!("bazel_tools", "tools/build_defs/build_info", "cc_build_info")),
        Attr::bool(EXEC_SWITCH),
        Attr::bool("supports_header_parsing"),
        Attr::bool("supports_param_files").default(true),
        Attr::string("toolchain_identifier"),
        Attr::strings("output_licenses"),
    ];
    let from_flag = Attr::label("_cc_toolchain").late_bound("cpp", "cc_toolchain").providers(&[CC_TOOLCHAIN_INFO.id()]);
    vec![
        native_rule("cc_toolchain", toolchain).with(TOOL_FILES.map(|attribute| files(attribute).exec())).with(own),
        native_rule("cc_toolchain_suite", suite)
            .with([Attr::new("toolchains", AttrKind::StringKeyedLabelDict).mandatory().nonconfigurable()]),
        cc_rule("cc_toolchain_alias", alias).with([from_flag, Attr::bool("mandatory").default(true)]),
        // It stands for --grte_top, which these rules refuse, and so is always empty.
        native_rule("cc_libc_top_alias", |_| Ok(Providers::default())),
    ]
}

fn provide(info: &ToolchainValue) -> Result<Providers> {
    let (toolchain, value) = (&info.toolchain, Value::object(info.clone()));
    Providers::with_files(toolchain.files.all.clone())
        .with(Struct::of(TOOLCHAIN_INFO.id(), [("cc", value.clone()), ("cc_provider_in_toolchain", true.into())]))?
        .with(template_variable_info(toolchain.make_variables()))?
        .with(value)
}

fn toolchain(ctx: &RuleContext) -> Result<Providers> {
    crate::profiles::refuse(&ctx.config.flags)?;
    let described = ctx.dep("toolchain_config").and_then(|dep| dep.providers.native::<ToolchainConfigValue>());
    let Some(ToolchainConfigValue(config)) = described else {
        bail!("toolchain_config gives no CcToolchainConfigInfo")
    };
    let mut config = config.clone();
    config.add_legacy_features();
    for directory in &mut config.builtin_include_directories {
        *directory = with_package_resolved(ctx, *directory)?;
    }
    let libc = ctx.dep("libc_top");
    config.sysroot = libc.map(|top| name(&top.label.package_id().exec_path())).or(config.sysroot);
    let with_libc = |attribute| Depset::union([ctx.file_set(attribute), ctx.file_set("libc_top")]);
    let is_given = |attribute| ctx.dep(attribute).is_some();
    let files = ToolchainFiles {
        all: with_libc("all_files"),
        compiler: with_libc("compiler_files"),
        assembler: ctx.file_set("as_files"),
        archiver: ctx.file_set(if is_given("ar_files") { "ar_files" } else { "linker_files" }),
        linker: with_libc("linker_files"),
        dwp: ctx.file_set("dwp_files"),
        strip: ctx.file_set("strip_files"),
        coverage: ctx.file_set("coverage_files"),
        static_runtime: is_given("static_runtime_lib").then(|| ctx.file_set("static_runtime_lib")),
        dynamic_runtime: if is_given("dynamic_runtime_lib") { Some(link_dynamic_runtime(ctx)?) } else { None },
        build_info: ctx.dep("_build_info").map(build_info::headers).unwrap_or_default(),
        module_map: ctx.file_set("module_map").only_element(),
        supports_param_files: ctx.attr("supports_param_files").as_bool(),
        supports_header_parsing: ctx.attr("supports_header_parsing").as_bool(),
    };
    let options = crate::options::options(ctx.analyzer, ctx.config)?;
    let toolchain = Arc::new(Toolchain::new(ctx.label, ctx.label.package_id().exec_path(), config, files, options)?);
    provide(&ToolchainValue { details: toolchain_details::of(ctx, &toolchain, &runtime_folder(ctx)), toolchain })
}

/// Turns `%package(@repo//folder)%/rest` into a path from the execution root.
fn with_package_resolved(ctx: &RuleContext, directory: Name) -> Result<Name> {
    let Some((package, rest)) = directory.strip_prefix("%package(").and_then(|rest| rest.split_once(")%")) else {
        return Ok(directory);
    };
    Ok(name(&format!("%workspace%/{}{rest}", ctx.parse_label(&format!("{package}:all"))?.package_id().exec_path())))
}

/// Under the output root, it holds the links to the toolchain's own shared libraries.
fn runtime_folder(ctx: &RuleContext) -> String {
    format!("_solib__{}", solib_escape(&format!("{}:{}", ctx.label.package_id().exec_path(), ctx.label.name)))
}

fn link_dynamic_runtime(ctx: &RuleContext) -> Result<Depset<Artifact>> {
    let folder = runtime_folder(ctx);
    let link = |library: Artifact| solib_link(&RuleActions(ctx), library, &format!("{folder}/{}", library.basename()));
    ctx.files("dynamic_runtime_lib").into_iter().map(link).collect()
}

fn suite(ctx: &RuleContext) -> Result<Providers> {
    if crate::resolves_by_platform(ctx.config) {
        return Ok(Providers::default());
    }
    let wanted = match ctx.config.flags[flag::COMPILER].as_deref() {
        Some(compiler) => format!("{}|{compiler}", ctx.config.cpu()),
        None => ctx.config.cpu().to_owned(),
    };
    let entries = ctx.attr("toolchains").as_dict();
    let label = entries.iter().find(|(key, _)| key.as_str() == wanted).and_then(|(_, label)| label.as_label());
    let Some(chosen) = ctx.deps("toolchains").find(|dep| Some(dep.requested_label()) == label) else {
        let known: Vec<_> = entries.iter().map(|(key, _)| key.as_str()).collect();
        return Err(error!("it has no toolchain for '{wanted}'")
            .with_hint(format!("pass a --cpu, and a --compiler after the '|', from among: {}", known.join(", "))));
    };
    provide(chosen.providers.native::<ToolchainValue>().ok_or_else(|| error!("{chosen} is not a cc_toolchain"))?)
}

fn alias(ctx: &RuleContext) -> Result<Providers> {
    match find_toolchain(ctx)? {
        Some(toolchain) => provide(&toolchain),
        None if ctx.attr("mandatory").as_bool() => Err(no_toolchain(ctx)),
        None => Ok(Providers::default()),
    }
}
