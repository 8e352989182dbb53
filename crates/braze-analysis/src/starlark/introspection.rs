//! Actions as tests of rules, and aspects, can look at them.

use std::sync::Arc;

use braze_core::{Depset, Name, Result, name};
use braze_graph::{Action, ActionKind, Content, NoTrees, Pairs};
use braze_starlark::{Object, Struct, Value};

use crate::providers::ACTIONS;

struct ActionValue(Arc<Action>);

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
        let dict = |pairs: &Pairs| Value::dict(pairs.iter().copied());
        Ok(Some(match (name.as_str(), &action.kind) {
            ("mnemonic", _) => action.mnemonic.into(),
            ("inputs", _) => action.inputs.clone().into(),
            ("outputs", _) => action.outputs.iter().copied().collect::<Depset<_>>().into(),
            ("argv", ActionKind::Spawn(spawn)) => spawn.command.all_words(&NoTrees)?.into(),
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
