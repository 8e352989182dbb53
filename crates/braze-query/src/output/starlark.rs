//! `cquery --output=starlark`: a line for each target, from the user's function.

use braze_analysis::Target;
use braze_analysis::providers::DefaultInfoValue;
use braze_analysis::starlark::TargetValue;
use braze_core::{Error, Label, Result, bail, error, name, report};
use braze_options::{Flag, FlagValue, flag};
use braze_starlark::{Args, FileKind, Globals, Namespace, Thread, Value};

use crate::node::Node;
use crate::universe::Universe;

pub fn lines(universe: &Universe, nodes: &[Node]) -> Result<Vec<String>> {
    let mut thread = universe.analyzer.loader.thread();
    let format = format_function(universe, &mut thread)?;
    let mut lines = Vec::new();
    for target in nodes.iter().filter_map(|node| node.configured) {
        match thread.call(&format, [Value::object(TargetValue(target))], Vec::new()) {
            Ok(value) => lines.push(thread.str(&value)),
            // As in Bazel, the command still succeeds: an expression often fits only some of the targets.
            Err(error) => report::error(error.context(format_args!("while formatting {target}"))),
        }
    }
    Ok(lines)
}

fn format_function(universe: &Universe, thread: &mut Thread) -> Result<Value> {
    let Universe { analyzer, invocation, .. } = universe;
    let expr = invocation.flags[flag::STARLARK_EXPR].as_deref();
    let (path, source) = match (invocation.workspace_path_flag(flag::STARLARK_FILE), expr) {
        (Some(_), Some(_)) => bail!("--starlark:file and --starlark:expr cannot be given together"),
        (Some(file), None) => {
            let contents = std::fs::read(&file).map_err(|cause| Error::io("read --starlark:file", &file, &cause))?;
            (name(&file.to_string_lossy()), contents)
        }
        (None, expr) => {
            let function = format!("def format(target): return (\n{}\n)\n", expr.unwrap_or("str(target.label)"));
            (name!("--starlark:expr"), function.into_bytes())
        }
    };
    let mut globals = Globals::new();
    globals.function("providers", providers).function("build_options", build_options);
    let mapping = analyzer.loader.repos.mapping(name!(""))?.clone();
    let program = braze_starlark::parse(path, &source, FileKind::Bzl)?;
    let mut refuse_load = |_: &_| bail!("a file that formats targets cannot load others");
    let module = program.evaluate(thread, Label::new("", "", path), mapping, &globals, &mut refuse_load)?;
    let missing = || error!("{path} defines no function 'format'").with_hint("def format(target): return target.label");
    match module.get(name!("format")).ok_or_else(missing)? {
        Value::Function(function) if function.parameter_names().len() != 1 => {
            Err(error!("invalid --starlark:file: 'format' must take exactly 1 argument").at(function.location()))
        }
        format => Ok(format.clone()),
    }
}

fn target_argument(args: Args) -> Result<Target> {
    let value: Value = args.single("target")?;
    let Some(target) = value.downcast::<TargetValue>() else { bail!("expected a Target, got {}", value.type_name()) };
    Ok(target.0)
}

fn providers(_: &mut Thread, args: Args) -> Result<Value> {
    let providers = &target_argument(args)?.providers;
    let default = &providers.default;
    let mut files = Globals::new();
    files.set("files_to_build", default.files.clone());
    let mut all: Vec<(String, Value)> = vec![
        ("DefaultInfo".into(), DefaultInfoValue::from(default).into()),
        ("FileProvider".into(), Value::object(Namespace::new("file_provider", files))),
        ("FilesToRunProvider".into(), default.files_to_run().into()),
        ("OutputGroupInfo".into(), providers.output_groups.clone().into()),
    ];
    all.extend(providers.declared().map(|(provider, instance)| {
        let file = provider.file().map_or(String::new(), |file| format!("{file}%"));
        (file + provider.name(), instance.clone())
    }));
    Ok(Value::dict(all))
}

fn build_options(_: &mut Thread, args: Args) -> Result<Value> {
    let Some(configuration) = target_argument(args)?.config else { return Ok(Value::None) };
    let native = Flag::all().iter().filter(|flag| flag.in_configuration()).map(|flag| {
        let value = match configuration.flags.value_of(flag) {
            FlagValue::Unset => Value::None,
            FlagValue::Bool(truth) => Value::Bool(*truth),
            FlagValue::Int(number) => Value::from(*number),
            FlagValue::Text(text) => Value::from(text.as_str()),
            FlagValue::List(items) => Value::list(items.iter().map(String::as_str)),
        };
        (format!("//command_line_option:{}", flag.name), value)
    });
    let settings = configuration.settings.iter().map(|(label, value)| (label.to_string(), value.to_value()));
    Ok(Value::dict(native.chain(settings)))
}
