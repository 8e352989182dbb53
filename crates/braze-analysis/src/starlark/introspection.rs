//! Actions as tests of rules, and aspects, can look at them.

use std::sync::Arc;

use braze_core::{Artifact, Depset, Name, Result, name};
use braze_graph::{Action, ActionKind, Content, NoTrees, Pairs, Part, Spawn, Workload};
use braze_starlark::{Object, Struct, Value};

use super::ArgsValue;
use crate::providers::ACTIONS;

pub struct ActionValue(pub Arc<Action>);

/// `Action.args`: a group for the program, for each params file and for each run of other words. A compile has one.
fn argument_groups(spawn: &Spawn, inputs: &Depset<Artifact>) -> Value {
    let group = |parts| ArgsValue::of_action(parts, inputs);
    if spawn.workload == Workload::Compile {
        return Value::list([group(&spawn.command.parts)]);
    }
    let is_inline = |part: &Part| !matches!(part, Part::ParamFile(_));
    let Some((program, arguments)) = spawn.command.parts.split_first() else { return Value::list(Vec::<Value>::new()) };
    let groups = arguments.chunk_by(|one, next| is_inline(one) && is_inline(next));
    Value::list([std::slice::from_ref(program)].into_iter().chain(groups).map(group))
}

pub fn action_list(actions: &[Arc<Action>]) -> Value {
    Value::list(actions.iter().cloned().map(ActionValue)).frozen()
}

/// The `Actions` provider.
pub fn actions_info(actions: &[Arc<Action>]) -> Value {
    let by_file = actions.iter().flat_map(|action| {
        let value = Value::from(ActionValue(action.clone()));
        action.outputs.iter().map(move |output| (*output, value.clone()))
    });
    Struct::of(ACTIONS.id(), [("by_file", Value::dict(by_file))]).into()
}

impl Object for ActionValue {
    fn type_name(&self) -> &'static str {
        "Action"
    }

    fn get_attr(&self, name: Name) -> Result<Option<Value>> {
        let action = &self.0;
        let dict = |pairs: &Pairs| Value::dict(pairs.iter().copied()).frozen();
        Ok(Some(match (name.as_str(), &action.kind) {
            ("mnemonic", _) => action.mnemonic.into(),
            ("inputs", _) => action.inputs.clone().into(),
            ("outputs", _) => action.outputs.iter().copied().collect::<Depset<_>>().into(),
            ("args", ActionKind::Spawn(spawn)) => argument_groups(spawn, &action.inputs).frozen(),
            ("argv", ActionKind::Spawn(spawn)) => Value::from(spawn.command.all_words(&NoTrees)?).frozen(),
            ("env", ActionKind::Spawn(spawn)) => dict(&spawn.environment.fixed),
            ("execution_info", ActionKind::Spawn(spawn)) => dict(&spawn.requirements),
            ("env", _) => dict(&Pairs::default()),
            ("content", ActionKind::Write { content: Content::Bytes(bytes), .. }) => {
                String::from_utf8_lossy(bytes).as_ref().into()
            }
            ("content", ActionKind::Write { content: Content::Arguments(words, format), .. }) => {
                format.render(&words.all_words(&NoTrees)?).into()
            }
            ("substitutions", ActionKind::Template { substitutions, .. }) => Value::dict(substitutions.iter().copied()),
            ("args" | "argv" | "content" | "execution_info" | "substitutions", _) => Value::None,
            _ => return Ok(None),
        }))
    }

    fn attr_names(&self) -> Vec<Name> {
        ["args", "argv", "content", "env", "execution_info", "inputs", "mnemonic", "outputs", "substitutions"]
            .map(name)
            .into()
    }

    fn equals(&self, other: &dyn Object) -> bool {
        other.downcast::<Self>().is_some_and(|other| Arc::ptr_eq(&self.0, &other.0))
    }

    fn hash_code(&self) -> Option<u64> {
        self.0.outputs.first().map(|output| output.path().precomputed_hash())
    }
}
