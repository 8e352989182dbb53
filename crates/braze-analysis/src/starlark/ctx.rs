//! `ctx`

use std::sync::{Arc, OnceLock};

use braze_core::{Artifact, Depset, Label, Name, NameMap, Order, Result, bail, error, name};
use braze_graph::Runfiles;
use braze_load::AttrKind;
use braze_starlark::{Args, Object, Printer, Root, Thread, Value};
use parking_lot::Mutex;

use super::aspect_rule::RuleValue;
use super::attribute_views::{AttributeView, View};
use super::fragments::Fragments;
use super::toolchains::{ExecGroups, ToolchainsValue, Whose};
use super::{ActionsValue, ConfigurationValue, Field, field_names, introspection, read_field};
use crate::context::AspectView;
use crate::providers::runfiles::{RunfilesValue, symlinks_from};
use crate::toolchains::ConstraintValue;
use crate::{RuleContext, RunfilesKind};

const FIELDS: &[Field<CtxValue>] = &[
    ("actions", |this| Ok(ActionsValue(this.ctx.clone()).into())),
    ("aspect_ids", |this| Ok(Value::list(this.aspect_view("aspect_ids")?.path.iter().map(ToString::to_string)))),
    ("attr", |this| Ok(this.attributes(View::Attr))),
    ("bin_dir", |this| Ok(Root(this.ctx.bin_dir()).into())),
    ("build_file_path", |this| Ok(this.ctx.package.build_file.path_in_repo().into())),
    ("build_setting_value", CtxValue::build_setting_value),
    ("configuration", |this| Ok(ConfigurationValue { analyzer: this.ctx.analyzer, config: this.ctx.config }.into())),
    ("disabled_features", |this| Ok(Value::list(this.ctx.features().1))),
    ("exec_groups", |this| Ok(ExecGroups(this.ctx.clone(), Whose::Own).into())),
    ("executable", |this| Ok(this.attributes(View::Executable))),
    ("features", |this| Ok(Value::list(this.ctx.features().0))),
    ("file", |this| Ok(this.attributes(View::File))),
    ("files", |this| Ok(this.attributes(View::Files))),
    ("fragments", |this| Ok(Fragments(this.ctx.clone()).into())),
    ("genfiles_dir", |this| Ok(Root(this.ctx.genfiles_dir()).into())),
    ("host_configuration", CtxValue::host_configuration),
    ("host_fragments", |this| Ok(Fragments(this.ctx.clone()).into())),
    ("info_file", |_| Ok(crate::workspace_status().stable.into())),
    ("label", |this| Ok(this.ctx.label.into())),
    ("outputs", CtxValue::outputs),
    ("rule", |this| Ok(RuleValue::new(this.ctx.clone(), this.aspect_view("rule")?.base).into())),
    ("split_attr", |this| Ok(this.attributes(View::SplitAttr))),
    ("toolchains", |this| Ok(ToolchainsValue::new(&this.ctx, Whose::Own, None)?.into())),
    ("var", |this| Ok(Value::dict(this.ctx.make_variables()?))),
    ("version_file", |_| Ok(crate::workspace_status().volatile.into())),
    ("workspace_name", |this| Ok(this.ctx.analyzer.workspace_name().into())),
];

/// Each read gives a new list, which its reader may change.
const FRESH_FIELDS: [&str; 2] = ["disabled_features", "features"];

pub struct CtxValue {
    pub ctx: Arc<RuleContext>,
    made: Mutex<NameMap<Value>>,
    /// `ctx.outputs.executable`, which is declared by reading it.
    pub(super) default_executable: Arc<OnceLock<Artifact>>,
}

impl CtxValue {
    pub fn new(ctx: Arc<RuleContext>) -> Self {
        Self { ctx, made: Mutex::default(), default_executable: Arc::default() }
    }

    fn attributes(&self, view: View) -> Value {
        AttributeView::new(self.ctx.attributes.clone(), view).into()
    }

    fn aspect_view(&self, field: &str) -> Result<&AspectView> {
        self.ctx.aspect_view.as_ref().ok_or_else(|| error!("'{field}' is only available in aspect implementations"))
    }

    fn build_setting_value(&self) -> Result<Value> {
        if self.ctx.rule().class.build_setting.is_none() {
            bail!("attempting to access 'build_setting_value' of non-build setting {}", self.ctx.label);
        }
        Ok(self.ctx.config.setting_value(self.ctx.rule()))
    }

    fn host_configuration(&self) -> Result<Value> {
        let analyzer = self.ctx.analyzer;
        let config = analyzer.configurations.for_tools(self.ctx.config, &self.ctx.toolchains()?.execution_platform)?;
        Ok(ConfigurationValue { analyzer, config }.into())
    }

    fn outputs(&self) -> Result<Value> {
        if self.ctx.aspect_view.is_some() {
            bail!("'outputs' is not defined in an aspect");
        }
        Ok(Outputs { ctx: self.ctx.clone(), default_executable: self.default_executable.clone() }.into())
    }

    fn runfiles(&self, _: &mut Thread, mut args: Args) -> Result<RunfilesValue> {
        let files: Vec<Artifact> = args.or_default("files")?;
        let transitive: Depset<Artifact> = args.or_default("transitive_files")?;
        let kinds = [
            (args.or("collect_data", false)?, RunfilesKind::Data),
            (args.or("collect_default", false)?, RunfilesKind::Default),
        ];
        if !transitive.order().mixes_with(Order::Postorder) {
            bail!("order '{}' is invalid for transitive_files", transitive.order().name());
        }
        let own = Runfiles {
            files: Depset::new(Order::Default, files, vec![transitive]),
            symlinks: symlinks_from(args.optional("symlinks")?, "symlinks")?,
            root_symlinks: symlinks_from(args.optional("root_symlinks")?, "root_symlinks")?,
            python_init_files: false,
        };
        args.ignore(&["skip_conflict_checking"]);
        args.finish()?;
        let collected: Vec<_> =
            kinds.into_iter().filter(|(wanted, _)| *wanted).map(|(_, kind)| self.ctx.collect_runfiles(kind)).collect();
        Ok(RunfilesValue(Runfiles::merge(collected.iter().chain([&own]))))
    }

    fn coverage_instrumented(&self, _: &mut Thread, mut args: Args) -> Result<bool> {
        let target = args.or_default::<Option<Arc<super::TargetValue>>>("target")?;
        args.finish().map(|()| self.ctx.is_instrumented(target.map(|target| target.0)))
    }

    fn created_actions(&self, _: &mut Thread, args: Args) -> Result<Option<Value>> {
        args.finish()?;
        Ok(self.ctx.rule().class.is_testable.then(|| introspection::actions_info(&self.ctx.registered_actions())))
    }

    fn package_relative_label(&self, _: &mut Thread, args: Args) -> Result<Label> {
        self.ctx.package.label_context().label(&args.single("input")?)
    }

    fn target_platform_has_constraint(&self, _: &mut Thread, args: Args) -> Result<bool> {
        let value: Arc<ConstraintValue> = args.single("constraintValue")?;
        Ok(self.ctx.analyzer.graph.target_platform(self.ctx.config)?.has(&value))
    }

    /// Runs the implementation of the rule that this one extends.
    fn call_parent(self: &Arc<Self>, thread: &mut Thread, args: Args) -> Result<Value> {
        args.finish()?;
        let depth = self.made.lock().get(&name!("$super")).and_then(Value::as_int).unwrap_or(0);
        let mut ancestors = std::iter::successors(self.ctx.rule().class.parent, |class| class.parent);
        let Some(braze_load::Implementation::Starlark(function)) =
            ancestors.nth(depth as usize).map(|class| &class.implementation)
        else {
            bail!("Can't use 'super' call, the rule has no parent that is written in Starlark");
        };
        self.made.lock().insert(name!("$super"), (depth + 1).into());
        let result = thread.call(function, [self.clone().into()], Vec::new());
        self.made.lock().insert(name!("$super"), depth.into());
        result
    }
}

impl Object for CtxValue {
    fn type_name(&self) -> &'static str {
        "ctx"
    }

    fn get_attr(&self, name: Name) -> Result<Option<Value>> {
        self.ctx.check_is_running()?;
        if let Some(known) = self.made.lock().get(&name) {
            return Ok(Some(known.clone()));
        }
        let value = read_field(FIELDS, self, name)?;
        if !FRESH_FIELDS.contains(&name.as_str()) {
            self.made.lock().extend(value.clone().map(|value| (name, value.frozen())));
        }
        Ok(value)
    }

    fn attr_names(&self) -> Vec<Name> {
        field_names(FIELDS)
    }

    fn method_names(&self) -> &'static [&'static str] {
        &METHODS
    }

    fn call_method(self: Arc<Self>, name: Name, thread: &mut Thread, args: Args) -> Result<Value> {
        use super::commands;
        self.ctx.check_is_running()?;
        Ok(match name.as_str() {
            "runfiles" => self.runfiles(thread, args)?.into(),
            "coverage_instrumented" => self.coverage_instrumented(thread, args)?.into(),
            "created_actions" => self.created_actions(thread, args)?.into(),
            "package_relative_label" => self.package_relative_label(thread, args)?.into(),
            "target_platform_has_constraint" => self.target_platform_has_constraint(thread, args)?.into(),
            "super" => self.call_parent(thread, args)?,
            "check_placeholders" => commands::check_placeholders(args)?.into(),
            "expand_location" => commands::expand_location(&self.ctx, args)?.into(),
            "expand_make_variables" => commands::expand_make_variables(&self.ctx, args)?.into(),
            "resolve_command" => commands::resolve_command(&self.ctx, args)?,
            "resolve_tools" => commands::resolve_tools(args)?,
            "tokenize" => braze_core::shell::split(&args.single::<String>("option")?)?.into(),
            _ => bail!("'ctx' value has no method '{name}'"),
        })
    }

    fn write_repr(&self, out: &mut Printer) {
        let kind = if self.ctx.aspect_view.is_some() { "aspect" } else { "rule" };
        out.format(format_args!("<{kind} context for {}>", self.ctx.label));
    }
}

const METHODS: [&str; 12] = [
    "check_placeholders",
    "coverage_instrumented",
    "created_actions",
    "expand_location",
    "expand_make_variables",
    "package_relative_label",
    "resolve_command",
    "resolve_tools",
    "runfiles",
    "super",
    "target_platform_has_constraint",
    "tokenize",
];

/// `ctx.outputs`
struct Outputs {
    ctx: Arc<RuleContext>,
    default_executable: Arc<OnceLock<Artifact>>,
}

impl Object for Outputs {
    fn type_name(&self) -> &'static str {
        "Outputs"
    }

    fn get_attr(&self, name: Name) -> Result<Option<Value>> {
        let (ctx, class) = (&self.ctx, self.ctx.rule().class);
        let files = ctx.outputs(&name);
        Ok(match class.attrs.find(&name).map(|attr| attr.kind) {
            Some(AttrKind::OutputList) => Some(Value::list(files).frozen()),
            Some(AttrKind::Output) => Some(files.first().copied().into()),
            _ if files.is_empty() && name == "executable" && class.is_executable => {
                Some((*self.default_executable.get_or_init(|| ctx.declare_file(&ctx.label.name))).into())
            }
            _ => files.first().copied().map(Value::from),
        })
    }

    fn attr_names(&self) -> Vec<Name> {
        let rule = self.ctx.rule();
        let listed = rule.class.attrs.iter().filter(|attr| attr.kind.is_output()).map(|attr| attr.name);
        let implicit = rule.outputs.iter().filter(|output| output.is_implicit).map(|output| output.key);
        listed.chain(implicit).chain(rule.class.is_executable.then_some(name!("executable"))).collect()
    }

    fn missing_attr_message(&self, name: Name) -> Option<String> {
        Some(format!("No attribute '{name}' in outputs. Make sure you declared a rule output with this name."))
    }
}
