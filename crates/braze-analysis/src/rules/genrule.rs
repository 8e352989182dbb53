//! `genrule`

use braze_core::{Artifact, Depset, DepsetBuilder, Name, Result, bail, error, label, name, paths};
use braze_graph::{CommandLine, Runfiles, Spawn};
use braze_load::{Attr, RuleClass};

use super::native_rule;
use crate::providers::{Providers, field};
use crate::{PathStyle, RuleContext, Target};

pub(super) fn class() -> RuleClass {
    let tools = |attribute| Attr::labels(attribute).any_files().exec();
    let setup = label!("bazel_tools", "tools/genrule", "genrule-setup.sh");
    let mut class = native_rule("genrule", genrule)
        .with([Attr::labels("srcs").any_files(), tools("tools"), Attr::outputs("outs").mandatory().non_empty()])
        .with(["cmd", "cmd_bash", "cmd_bat", "cmd_ps", "message"].map(Attr::string))
        .with([
            tools("exec_tools"),
            Attr::bool("executable").nonconfigurable(),
            Attr::bool("heuristic_label_expansion"),
            Attr::bool("local"),
            Attr::strings("output_licenses"),
            Attr::bool("output_to_bindir").nonconfigurable(),
            Attr::tristate("stamp").default(0),
            Attr::label("_genrule_setup").any_files().default(setup),
        ]);
    class.output_to_genfiles = true;
    class
}

fn genrule(ctx: &RuleContext) -> Result<Providers> {
    let outputs = ctx.outputs("outs");
    if outputs.is_empty() {
        return Err(ctx.in_attribute("outs", error!("Genrules without outputs don't make sense")));
    }
    let tools: Vec<Target> =
        ["tools", "exec_tools", "toolchains"].into_iter().flat_map(|attribute| ctx.deps(attribute)).collect();
    let sources = ctx.file_set("srcs");
    let setup = ctx.file_set("_genrule_setup");
    let mut inputs = DepsetBuilder::default();
    inputs.add_set(&sources).add_set(&setup);
    for tool in tools.iter().copied().chain(ctx.toolchains()?.targets()) {
        inputs.add_set(&tool.providers.default.files_to_run().inputs);
        // A toolchain's files include the programs that its Make variables name, such as `$(CC)`.
        let info = tool.providers.get(crate::providers::TOOLCHAIN_INFO.id());
        inputs.add_set(&field::<Depset<Artifact>>(info, "all_files").unwrap_or_default());
    }
    if ctx.is_stamped() {
        let status = crate::workspace_status();
        inputs.add_all([status.stable, status.volatile]);
    }

    let attribute = if ctx.attr("cmd_bash").as_str().is_empty() { "cmd" } else { "cmd_bash" };
    if !ctx.rule().is_explicit(attribute) {
        return Err(error!("it has no command for this system").with_hint("set cmd or cmd_bash"));
    }
    let expander = ctx.expander(PathStyle::Exec).with_variables(|name| variable(ctx, name, &sources, &outputs));
    let expander = expander.with_programs(tools);
    let mut command = expander.expand(attribute, ctx.attr(attribute).as_str())?;
    if ctx.attr("heuristic_label_expansion").as_bool() {
        command = expander.bare_labels(&command).map_err(|error| ctx.in_attribute(attribute, error))?;
    }
    let setup: String = setup.to_vec().iter().map(|script| format!("source {script}; ")).collect();
    let (words, script) = ctx.shell_command(&(setup + &command), || format!("{}.genrule_script.sh", ctx.label.name));
    inputs.add_all(script);
    let spawn = Spawn {
        command: CommandLine::from_words(words),
        environment: ctx.config.shell_environment.clone(),
        requirements: ctx.own_requirements().into(),
        exec_properties: ctx.exec_properties(None)?,
        ..Spawn::default()
    };
    ctx.spawn(name!("Genrule"), progress(ctx), inputs.build(), outputs.clone(), spawn)?;

    let mut providers = Providers::with_files(outputs.iter().copied().collect());
    providers.default.data_runfiles = Runfiles::of(providers.default.files.clone());
    if ctx.attr("executable").as_bool() {
        let [only] = outputs[..] else {
            let error = error!("if genrules produce executables, they are allowed only one output");
            return Err(ctx.in_attribute("executable", error));
        };
        providers.default.executable = Some(only);
    }
    Ok(providers)
}

fn progress(ctx: &RuleContext) -> Name {
    match ctx.attr("message").as_str() {
        "" => name!("Executing genrule %{label}"),
        message => name(&format!("{message} %{{label}}")),
    }
}

fn variable(
    ctx: &RuleContext,
    variable: &str,
    sources: &Depset<Artifact>,
    outputs: &[Artifact],
) -> Result<Option<String>> {
    let joined = |files: &[Artifact]| files.iter().map(|file| file.path().as_str()).collect::<Vec<_>>().join(" ");
    let only = |files: &[Artifact], kind: &str| match files {
        [only] => Ok(only.to_string()),
        [] => bail!("variable '${variable}' : no {kind} file"),
        _ => bail!("variable '${variable}' : more than one {kind} file"),
    };
    Ok(Some(match (variable, outputs) {
        ("SRCS", _) => joined(&sources.to_vec()),
        ("OUTS", _) => joined(outputs),
        ("<", _) => only(&sources.to_vec(), "input")?,
        ("@", _) => only(outputs, "output")?,
        ("@D", [only]) => only.dirname().to_owned(),
        ("@D" | "RULEDIR", _) => paths::join(&ctx.output_root(), &ctx.label.package_id().output_path()),
        _ => return Ok(None),
    }))
}
