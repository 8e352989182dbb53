//! `cc_binary` and `cc_test`

use braze_analysis::providers::{VALIDATION, run_environment_info};
use braze_analysis::{PathStyle, RunfilesKind};
use braze_cc::files::FileKind;
use braze_cc::{
    Category, CcInfo, CompilationOutputs, LinkKind, LinkRequest, LinkerInput, Shared, merge_linking_contexts,
};
use braze_core::{Artifact, Depset, Result, name};
use braze_graph::Runfiles;
use braze_load::{Attr, RuleClass};
use braze_options::{DynamicMode, flag};
use braze_starlark::{ProviderDef, Struct, Value};

use super::dynamic_deps::DynamicDeps;
use super::library::PREREQUISITES;
use super::*;

pub static DEBUG_PACKAGE_INFO: ProviderDef = ProviderDef::record("DebugPackageInfo");

pub(super) fn classes() -> Vec<RuleClass> {
    let class = |kind, is_test: bool| {
        let library = |attribute| Attr::label(attribute).providers(&[CC_INFO.id()]);
        let outputs = [("stripped_binary", "%{name}.stripped"), ("dwp_file", "%{name}.dwp")];
        cc_rule(kind, analyse).outputs(&outputs).with(attributes::of_compiling_rules(&["objc_library"])).with([
            Attr::labels("dynamic_deps").providers(&[CC_SHARED_LIBRARY_INFO.id()]),
            files_attr("reexport_deps"),
            library("link_extra_lib").default(tool_label("link_extra_lib")),
            library("malloc").default(tool_label("malloc")),
            library("_default_malloc").late_bound("cpp", "custom_malloc"),
            Attr::bool("linkshared"),
            Attr::bool("linkstatic").default(!is_test),
            Attr::tristate("stamp").default(if is_test { 0 } else { -1 }),
        ])
    };
    vec![class("cc_binary", false).executable().providing(CC_INFO.id()), class("cc_test", true).test()]
}

struct Binary<'a> {
    rule: CcRule<'a>,
    kind: LinkKind,
    links_statically: bool,
    /// `deps`, and for a program the allocator and `link_extra_lib`.
    deps: Vec<Target>,
}

fn analyse(ctx: &RuleContext) -> Result<Providers> {
    let links_statically = match ctx.config.flags[flag::DYNAMIC_MODE] {
        DynamicMode::Default => ctx.attr("linkstatic").as_bool(),
        mode => mode == DynamicMode::Off,
    };
    let mode = if links_statically { name!("static_linking_mode") } else { name!("dynamic_linking_mode") };
    let kind = if ctx.attr("linkshared").as_bool() { LinkKind::SharedLibrary } else { LinkKind::Executable };
    let mut deps: Vec<Target> = ctx.deps("deps").collect();
    if kind == LinkKind::Executable {
        deps.extend(ctx.dep("link_extra_lib"));
        deps.extend(ctx.dep("_default_malloc").or_else(|| ctx.dep("malloc")));
    }
    Binary { rule: CcRule::new(ctx, &[mode])?, kind, links_statically, deps }.build()
}

impl Binary<'_> {
    fn build(&self) -> Result<Providers> {
        let (rule, ctx) = (&self.rule, self.rule.ctx);
        let expander = rule.expander(PathStyle::Exec);
        let deps: Vec<_> = self.deps.iter().copied().filter_map(cc_info).collect();
        let mut request = rule.compile_request(&expander)?;
        let prebuilt = rule.sort_sources(&mut request)?;
        request.deps = compilation_contexts(&deps);
        request.is_instrumented = rule.is_instrumented();
        let sources = request.sources.iter().map(|source| source.file).collect();
        let (context, mut outputs) = rule.builder().compile(request)?;
        outputs.append(&prebuilt.objects);

        let own = rule.linker_input(&expander, rule.prebuilt_separately(&prebuilt)?)?;
        let mut inputs = merge_linking_contexts(vec![own], linking_contexts(&deps)).to_vec();
        if ctx.dep("dynamic_deps").is_some() {
            let dynamic_deps = DynamicDeps::of(ctx)?;
            inputs = dynamic_deps.substitute(&dynamic_deps.split(&self.deps)?, &inputs, Shared::clone)?;
        }
        let output = self.output();
        let mut providers = Providers::with_files(Depset::single(output));
        let link_map = rule.features.is_enabled(name!("generate_linkmap")) && self.kind == LinkKind::Executable;
        let link_map =
            link_map.then(|| ctx.declare_under_root(&format!("{}.map", output.root_relative()), output.kind()));
        let request = LinkRequest {
            kind: self.kind,
            own: Some(&outputs),
            deps: &inputs,
            deps_statically: self.links_statically,
            additional_outputs: Vec::from_iter(link_map),
            stamp: rule.toolchain.options.stamps(ctx.attr("stamp").as_int().into()),
            is_test: ctx.rule().class.is_test,
            ..LinkRequest::default()
        };
        rule.builder().link(output, request)?;

        providers.default.executable = Some(output);
        providers.default.set_runfiles(self.runfiles(output, &inputs)?);
        providers.output_groups.add(name!("compilation_outputs"), rule.compilation_outputs(&outputs));
        providers.output_groups.add(name!(PREREQUISITES), Depset::union([context.headers.clone(), sources]));
        providers.output_groups.add(name!(VALIDATION), context.validations.clone());
        if let Some(link_map) = link_map {
            providers.output_groups.add(name!("linkmap"), Depset::single(link_map));
        }
        if self.kind == LinkKind::SharedLibrary {
            providers.output_groups.add(name!("interface_library"), Depset::single(output));
        }
        rule.add_instrumented_files(&mut providers)?;
        providers.add(self.debug_package(output, &outputs, &deps)?)?;
        providers.add(run_environment_info(rule.run_environment()?, ctx.strings("env_inherit").to_vec()))?;
        providers.with(CcInfoValue(CcInfo { compilation: Shared::new(context), ..CcInfo::default() }))
    }

    fn output(&self) -> Artifact {
        let (ctx, target) = (self.rule.ctx, self.rule.ctx.label.name);
        let category = match self.kind {
            LinkKind::Executable => Category::EXECUTABLE,
            _ if FileKind::of_name(&target) == FileKind::SharedLibrary => return ctx.declare_file(&target),
            _ => Category::DYNAMIC_LIBRARY,
        };
        ctx.declare_file(&self.rule.toolchain.output_name(category, &target))
    }

    fn runfiles(&self, output: Artifact, inputs: &[Shared<LinkerInput>]) -> Result<Runfiles> {
        let (rule, ctx) = (&self.rule, self.rule.ctx);
        let mut files = needed_at_runtime(inputs.iter().flat_map(|input| &input.libraries), self.links_statically);
        // A library in `data` is there to be opened at run time, and then needs its own dependencies.
        let as_data = linker_inputs(&cc_infos(ctx, "data"));
        files.extend(needed_at_runtime(as_data.iter().flat_map(|input| &input.libraries), false));
        if !self.links_statically {
            files.extend(rule.toolchain.runtime_libraries(&rule.features, false)?.to_vec());
        }
        files.push(output);
        let collected = ctx.collect_runfiles(RunfilesKind::Default);
        let others = ctx.deps("dynamic_deps").chain(self.deps.iter().copied()).map(|dep| RunfilesKind::Default.of(dep));
        Ok(Runfiles::merge([&collected].into_iter().chain(others.collect::<Vec<_>>()))
            .with_files(files.into_iter().collect()))
    }

    /// Makes `NAME.stripped` and `NAME.dwp`.
    fn debug_package(&self, output: Artifact, own: &CompilationOutputs, deps: &[&CcInfo]) -> Result<Struct> {
        let (rule, ctx) = (&self.rule, self.rule.ctx);
        let (stripped, package) = (ctx.outputs("stripped_binary")[0], ctx.outputs("dwp_file")[0]);
        rule.builder().strip(output, stripped)?;
        let linked_in = if self.links_statically { deps } else { &[] };
        let debug_files = CcInfo::debug_files_of(own, linked_in);
        rule.builder().pack_debug_files(&debug_files[rule.builder().uses_pic_for(self.kind)], package)?;
        let fields = [
            ("dwp_file", Value::from(rule.toolchain.splits_debug_info(&rule.features).then_some(package))),
            ("stripped_file", stripped.into()),
            ("target_label", ctx.label.into()),
            ("unstripped_file", output.into()),
        ];
        Ok(Struct::of(DEBUG_PACKAGE_INFO.id(), fields))
    }
}
