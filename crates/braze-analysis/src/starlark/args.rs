//! `ctx.actions.args()`: a command line under construction.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use braze_core::{Artifact, Depset, Name, Result, bail, name};
use braze_graph::{CommandLine, Expand, NoTrees, ParamFile, ParamFormat, Part, Trees};
use braze_starlark::{Args, Callable, Object, Printer, Thread, Value, methods};
use parking_lot::{Mutex, MutexGuard};

use super::args_vector::{Joining, Template, Vector, stringify};

#[derive(Default)]
pub struct ArgsValue {
    state: Mutex<State>,
    frozen: AtomicBool,
}

#[derive(Default)]
struct State {
    /// What each call added.
    groups: Vec<Vec<Part>>,
    /// The word that names the params file, and whether to use it even for a short command.
    param_file: Option<(Name, bool)>,
    format: Option<ParamFormat>,
    vectors: Vec<Arc<Vector>>,
    /// For a piece of a registered command: inputs of its action, among which are the directories that it lists.
    inputs: Depset<Artifact>,
}

impl ArgsValue {
    /// A finished piece of a command, for a rule to pass on.
    pub fn of_parts(parts: &[Part]) -> Self {
        let state = match parts {
            [Part::ParamFile(file)] => State {
                groups: file.words.parts.iter().map(|part| vec![part.clone()]).collect(),
                param_file: Some((file.flag, file.inline_up_to.is_none())),
                format: Some(file.format),
                ..State::default()
            },
            _ => State { groups: vec![parts.to_vec()], ..State::default() },
        };
        Self { state: Mutex::new(state), frozen: AtomicBool::new(true) }
    }

    /// The same for a piece of the command of an action with these inputs.
    pub(super) fn of_action(parts: &[Part], inputs: &Depset<Artifact>) -> Self {
        let mut args = Self::of_parts(parts);
        if args.words().reads_trees() {
            args.state.get_mut().inputs = inputs.clone();
        }
        args
    }

    pub fn format(&self) -> ParamFormat {
        self.state.lock().format.unwrap_or(ParamFormat::Shell)
    }

    /// The words added so far.
    pub fn words(&self) -> CommandLine {
        let state = self.state.lock();
        let parts = if state.format == Some(ParamFormat::FlagPerLine) {
            let joined = |parts: &Vec<Part>| Part::Deferred(Arc::new(FlagLine(CommandLine { parts: parts.clone() })));
            state.groups.iter().map(joined).collect()
        } else {
            state.groups.concat()
        };
        CommandLine { parts }
    }

    /// The generated directories that must be built before the words are known.
    pub fn directories(&self) -> Depset<Artifact> {
        let state = self.state.lock();
        let of_action = state.inputs.to_vec().into_iter().filter(|input| input.is_tree());
        state.vectors.iter().flat_map(|vector| vector.directories()).chain(of_action).collect()
    }

    /// What stands for these arguments in an action's command line.
    pub fn parts(&self, longest_command: usize) -> Vec<Part> {
        let (words, format) = (self.words(), self.format());
        match self.state.lock().param_file {
            Some((flag, always)) => {
                let inline_up_to = if always { None } else { Some(longest_command) };
                vec![Part::ParamFile(Box::new(ParamFile { words, format, flag, inline_up_to }))]
            }
            None => words.parts,
        }
    }

    fn edit(&self) -> Result<MutexGuard<'_, State>> {
        if self.frozen.load(Ordering::Relaxed) {
            bail!("trying to mutate a frozen Args value");
        }
        Ok(self.state.lock())
    }

    fn add(self: &Arc<Self>, thread: &mut Thread, mut args: Args) -> Result<Arc<Self>> {
        let (flag, value) = flag_and_value(&mut args, "arg_name_or_value", "value")?;
        let template = Template::named(&mut args, "format")?;
        args.finish()?;
        match &value {
            Value::List(_) | Value::Tuple(_) | Value::Depset(_) => {
                bail!("Args.add() doesn't accept vectorized arguments: use Args.add_all() or Args.add_joined()")
            }
            Value::File(file) if file.is_tree() => bail!(
                "Cannot add directories to Args#add since they may expand to multiple values: \
                 use Args.add_all() for its files, or directory.path"
            ),
            _ => {}
        }
        let word = Template::apply(template.as_ref(), stringify(&value, thread.semantics()));
        self.edit()?.groups.push(flag.into_iter().chain([name(&word)]).map(Part::Word).collect());
        Ok(self.clone())
    }

    fn add_all(self: &Arc<Self>, thread: &mut Thread, mut args: Args) -> Result<Arc<Self>> {
        let joining = Joining::Apart { before_each: args.named("before_each")?, last: args.named("terminate_with")? };
        self.add_vector(thread, args, joining)
    }

    fn add_joined(self: &Arc<Self>, thread: &mut Thread, mut args: Args) -> Result<Arc<Self>> {
        let separator = args.named_required("join_with")?;
        let joining = Joining::Joined { separator, template: Template::named(&mut args, "format_joined")? };
        self.add_vector(thread, args, joining)
    }

    fn add_vector(self: &Arc<Self>, thread: &Thread, mut args: Args, joining: Joining) -> Result<Arc<Self>> {
        let (flag, values) = flag_and_value(&mut args, "arg_name_or_values", "values")?;
        let values = match values {
            Value::Depset(depset) => depset.into(),
            // A copy, since the caller may go on changing its list.
            other => Value::tuple(other.unpack::<Vec<Value>>("values")?),
        };
        let vector = Vector {
            flag,
            values,
            map_each: args.named::<Callable>("map_each")?.map(|function| function.0),
            template: Template::named(&mut args, "format_each")?,
            joining,
            omit_if_empty: args.named_or("omit_if_empty", true)?,
            uniquify: args.named_or("uniquify", false)?,
            expand_directories: args.named_or("expand_directories", true)?,
            semantics: thread.semantics(),
            location: thread.location(),
        };
        args.ignore(&["allow_closure"]);
        args.finish()?;
        let (vector, mut state) = (Arc::new(vector), self.edit()?);
        state.vectors.push(vector.clone());
        state.groups.push(vec![Part::Deferred(vector)]);
        Ok(self.clone())
    }

    fn use_param_file(self: &Arc<Self>, _: &mut Thread, mut args: Args) -> Result<Arc<Self>> {
        let template = Template::parse(args.required("param_file_arg")?, "param_file_arg")?;
        let always = args.named_or("use_always", false)?;
        args.finish()?;
        self.edit()?.param_file = Some((name(&Template::apply(Some(&template), "%s".to_owned())), always));
        Ok(self.clone())
    }

    fn set_param_file_format(self: &Arc<Self>, _: &mut Thread, args: Args) -> Result<Arc<Self>> {
        let format = match args.single::<Name>("format")?.as_str() {
            "shell" => ParamFormat::Shell,
            "multiline" => ParamFormat::Multiline,
            "flag_per_line" => ParamFormat::FlagPerLine,
            other => bail!("invalid params file format '{other}': expected 'shell', 'multiline' or 'flag_per_line'"),
        };
        if self.edit()?.format.replace(format).is_some() {
            bail!("set_param_file_format() may only be called once");
        }
        Ok(self.clone())
    }
}

/// The two leading parameters, of which the first is a flag's name only when the second is given.
fn flag_and_value(args: &mut Args, first: &'static str, second: &'static str) -> Result<(Option<Name>, Value)> {
    let leading: Value = args.required(first)?;
    Ok(match args.raw(second)? {
        Some(value) => (Some(leading.unpack("arg name")?), value),
        None => (None, leading),
    })
}

impl Object for ArgsValue {
    fn type_name(&self) -> &'static str {
        "Args"
    }

    methods!(add, add_all, add_joined, use_param_file, set_param_file_format);

    fn is_immutable(&self) -> bool {
        self.frozen.load(Ordering::Relaxed)
    }

    fn freeze(&self, _: &mut Vec<Value>) {
        self.frozen.store(true, Ordering::Relaxed);
    }

    fn write_repr(&self, out: &mut Printer) {
        out.push("context.args() object");
    }

    fn write_str(&self, out: &mut Printer) {
        out.push(&self.words().all_words(&NoTrees).unwrap_or_default().join(" "));
    }
}

/// The words of one call as a single `--flag=a b` line.
struct FlagLine(CommandLine);

impl Expand for FlagLine {
    fn expand(&self, trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        match self.0.all_words(trees)?.as_slice() {
            [] => {}
            [only] => words.push(only.clone()),
            [flag, rest @ ..] if flag.is_empty() => words.push(rest.join(" ")),
            [flag, rest @ ..] => words.push(format!("{flag}={}", rest.join(" "))),
        }
        Ok(())
    }

    fn reads_trees(&self) -> bool {
        self.0.reads_trees()
    }
}
