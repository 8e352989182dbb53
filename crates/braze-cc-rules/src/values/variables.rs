//! Build variables as Starlark holds them.
//!
//! rules_cc describes every action that a target might need, and few of them are ever run. So its values are kept as
//! they are, and converted when a command line is wanted.

use std::sync::{Arc, OnceLock};

use braze_cc::features::{Variable, Variables};
use braze_core::{Name, Result, bail, name};
use braze_graph::{NoTrees, Trees};
use braze_starlark::{Dict, Object, Value};

#[derive(Default)]
pub struct VariablesValue {
    /// Later ones win.
    layers: Vec<Arc<VariablesValue>>,
    entries: Vec<(Name, Value)>,
    /// The result, for a value that others build on, or that was made in Rust.
    shared: OnceLock<Arc<Variables>>,
}

impl From<Variables> for VariablesValue {
    fn from(variables: Variables) -> Self {
        Self { shared: Arc::new(variables).into(), ..Self::default() }
    }
}

impl VariablesValue {
    pub fn of_dict(dict: &Dict) -> Result<Self> {
        let mut entries = Vec::with_capacity(dict.len());
        for (key, value) in dict.read().iter() {
            entries.push((key.unpack("the name of a build variable")?, value.clone()));
        }
        Ok(Self { entries, ..Self::default() })
    }

    pub fn of_layers(layers: Vec<Arc<Self>>) -> Self {
        Self { layers, ..Self::default() }
    }

    /// In a list, a generated directory stands for the files that `trees` finds in it.
    pub fn resolve(&self, trees: &dyn Trees) -> Result<Variables> {
        if let Some(shared) = self.shared.get() {
            return Ok(Variables::extending(shared));
        }
        let mut variables = Variables::default();
        for (index, layer) in self.layers.iter().enumerate() {
            if index == 0 && (layer.shared.get().is_some() || !layer.lists_directories()) {
                variables = Variables::extending(layer.shared()?);
            } else {
                variables.overlay(&layer.resolve(trees)?);
            }
        }
        for (variable, value) in &self.entries {
            let value = convert(value, trees).map_err(|error| error.context(format_args!("in '{variable}'")))?;
            variables.set_some(*variable, value);
        }
        Ok(variables)
    }

    fn shared(&self) -> Result<&Arc<Variables>> {
        if let Some(shared) = self.shared.get() {
            return Ok(shared);
        }
        let variables = Arc::new(self.resolve(&NoTrees)?);
        Ok(self.shared.get_or_init(|| variables))
    }

    pub fn lists_directories(&self) -> bool {
        self.layers.iter().any(|layer| layer.lists_directories())
            || self.entries.iter().any(|(_, value)| lists_directories(value))
    }
}

fn lists_directories(value: &Value) -> bool {
    if let Value::Struct(fields) = value {
        return fields.iter().any(|(_, value)| lists_directories(value));
    }
    let is_or_lists = |item: &Value| item.as_file().map_or_else(|| lists_directories(item), |file| file.is_tree());
    value.as_slice().is_some_and(|items| items.iter().any(is_or_lists))
}

/// `None` is a variable that is not available.
fn convert(value: &Value, trees: &dyn Trees) -> Result<Option<Variable>> {
    Ok(Some(match value {
        Value::None => return Ok(None),
        Value::Str(text) => name(text).into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => name(&number.to_string()).into(),
        Value::File(file) => (*file).into(),
        Value::Depset(set) => match set.elements() {
            braze_starlark::Elements::Strings(strings) => strings.to_vec().into(),
            _ => sequence(&set.to_vec(), &NoTrees)?,
        },
        Value::List(_) | Value::Tuple(_) | Value::Set(_) => sequence(&value.to_vec()?, trees)?,
        Value::Struct(fields) => {
            let mut record = Vec::new();
            for (field, value) in fields.iter() {
                record.extend(convert(value, trees)?.map(|value| (field, value)));
            }
            Variable::Record(record.into())
        }
        other => bail!("a build variable cannot be of type '{}'", other.type_name()),
    }))
}

fn sequence(items: &[Value], trees: &dyn Trees) -> Result<Variable> {
    let mut converted = Vec::with_capacity(items.len());
    for item in items {
        match item.as_file().filter(|file| file.is_tree()).and_then(|directory| trees.files(directory)) {
            Some(files) => converted.extend(files.into_iter().map(Variable::from)),
            None => converted.extend(convert(item, trees)?),
        }
    }
    Ok(Variable::Sequence(converted.into()))
}

impl Object for VariablesValue {
    fn type_name(&self) -> &'static str {
        "Variables"
    }
}
