//! `OutputGroupInfo`: named sets of files that can be asked for with `--output_groups`.

use braze_core::{Artifact, Depset, Name, Result, error};
use braze_starlark::{Args, Object, Printer, ProviderDef, ProviderId, Struct, Thread, Value};

use crate::starlark::files_from;

pub static OUTPUT_GROUP_INFO: ProviderDef = ProviderDef::native("OutputGroupInfo", construct);

/// Built with a requested target, but not shown.
pub const HIDDEN_TOP_LEVEL: &str = "_hidden_top_level_INTERNAL_";
/// Built with every target that depends on this one.
pub const VALIDATION: &str = "_validation";

/// Sorted by name.
#[derive(Clone, Default)]
pub struct OutputGroups(Vec<(Name, Depset<Artifact>)>);

impl OutputGroups {
    /// Makes the group, or adds to it.
    pub fn add(&mut self, group: impl Into<Name>, files: Depset<Artifact>) -> &mut Self {
        let group = group.into();
        match self.0.binary_search_by_key(&group, |(name, _)| *name) {
            Ok(index) => self.0[index].1 = Depset::union([self.0[index].1.clone(), files]),
            Err(index) => self.0.insert(index, (group, files)),
        }
        self
    }

    pub fn extend(&mut self, other: &Self) {
        for (group, files) in &other.0 {
            self.add(*group, files.clone());
        }
    }

    pub fn get(&self, group: &str) -> Option<&Depset<Artifact>> {
        self.0.iter().find(|(name, _)| *name == group).map(|(_, files)| files)
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.0.iter().map(|(name, _)| *name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Reads groups whose files are each a depset or a list.
    pub fn from_values(groups: impl IntoIterator<Item = (Name, Value)>) -> Result<Self> {
        let mut all = Self::default();
        for (group, files) in groups {
            all.add(group, files_from(&files, &format!("output group '{group}'"))?);
        }
        Ok(all)
    }
}

fn construct(_: &mut Thread, args: Args) -> Result<Value> {
    OutputGroups::from_values(args.into_kwargs()?).map(Value::from)
}

impl Object for OutputGroups {
    fn type_name(&self) -> &'static str {
        "OutputGroupInfo"
    }

    fn get_attr(&self, name: Name) -> Result<Option<Value>> {
        Ok(self.get(&name).map(|files| files.clone().into()))
    }

    fn attr_names(&self) -> Vec<Name> {
        self.names().collect()
    }

    fn index(&self, _: &Thread, key: &Value) -> Result<Value> {
        let group: Name = key.unpack("the name of an output group")?;
        self.get_attr(group)?.ok_or_else(|| error!("Output group {group} not present"))
    }

    fn contains(&self, _: &Thread, key: &Value) -> Result<bool> {
        Ok(key.as_str().is_some_and(|group| self.get(group).is_some()))
    }

    fn iterate(&self) -> Option<Vec<Value>> {
        Some(self.attr_names().into_iter().map(Value::from).collect())
    }

    fn write_repr(&self, out: &mut Printer) {
        out.repr(&Struct::new(self.0.iter().map(|(name, files)| (*name, files.clone().into()))).into());
    }

    fn provider_id(&self) -> Option<ProviderId> {
        Some(OUTPUT_GROUP_INFO.id())
    }
}
