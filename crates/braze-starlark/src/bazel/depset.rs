//! `depset`: a [`Depset`] of whichever type its elements have.

use std::hash::Hash;
use std::sync::Arc;

use braze_core::{Artifact, Depset, Name, Order, Result, bail};

use crate::library::Method;
use crate::value::drop_nested;
use crate::{Args, FromValue, Mismatch, Printer, Thread, Value};

/// Bazel's default for `--nested_set_depth_limit`.
const MAX_DEPTH: u32 = 3500;

/// A Starlark depset. `Depset<Artifact>` and `Depset<Name>` convert to and from it without copying.
#[derive(Clone)]
pub struct AnyDepset(Arc<Elements>);

/// An empty depset may be any of these.
pub enum Elements {
    Files(Depset<Artifact>),
    Strings(Depset<Name>),
    /// Never files or strings.
    Other(Depset<Value>),
}

impl Drop for Elements {
    fn drop(&mut self) {
        if let Elements::Other(set) = self {
            drop_nested(set);
        }
    }
}

macro_rules! with_set {
    ($depset:expr, |$set:ident| $body:expr) => {
        match $depset.elements() {
            Elements::Files($set) => $body,
            Elements::Strings($set) => $body,
            Elements::Other($set) => $body,
        }
    };
}

impl AnyDepset {
    /// Does what `depset(direct, order, transitive = transitive)` does.
    pub fn new(order: Order, direct: Vec<Value>, transitive: Vec<AnyDepset>) -> Result<Self> {
        let mut types = direct.iter().map(Value::type_name).chain(transitive.iter().filter_map(Self::element_type));
        let element_type = types.next();
        if let (Some(first), Some(other)) = (element_type, types.find(|other| Some(*other) != element_type)) {
            bail!("cannot add an item of type '{other}' to a depset of '{first}'");
        }
        if let Some(child) = transitive.iter().find(|child| !child.is_empty() && !order.mixes_with(child.order())) {
            bail!("Order '{}' is incompatible with order '{}'", order.name(), child.order().name());
        }
        let depset: AnyDepset = match element_type {
            Some("File") => typed::<Artifact>(order, direct, transitive)?.into(),
            Some("string") => typed::<Name>(order, direct, transitive)?.into(),
            _ if !direct.iter().all(Value::is_immutable) => bail!("depset elements must not be mutable values"),
            Some(kind @ ("list" | "dict")) => bail!("depsets cannot contain items of type '{kind}'"),
            _ => typed::<Value>(order, direct, transitive)?.into(),
        };
        let depth = with_set!(depset, |set| set.depth());
        if depth > MAX_DEPTH {
            bail!("depset depth {depth} exceeds limit ({MAX_DEPTH})");
        }
        Ok(depset)
    }

    pub fn elements(&self) -> &Elements {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        with_set!(self, |set| set.is_empty())
    }

    pub fn order(&self) -> Order {
        with_set!(self, |set| set.order())
    }

    /// The `type()` of the elements, if there are any.
    pub fn element_type(&self) -> Option<&'static str> {
        match self.elements() {
            _ if self.is_empty() => None,
            Elements::Files(_) => Some("File"),
            Elements::Strings(_) => Some("string"),
            Elements::Other(set) => set.any_element().map(Value::type_name),
        }
    }

    pub fn to_vec(&self) -> Vec<Value> {
        match self.elements() {
            Elements::Files(set) => set.to_vec().into_iter().map(Value::from).collect(),
            Elements::Strings(set) => set.to_vec().into_iter().map(Value::from).collect(),
            Elements::Other(set) => set.to_vec(),
        }
    }

    pub(crate) fn address(&self) -> usize {
        with_set!(self, |set| set.id())
    }

    pub(crate) fn is_same(&self, other: &AnyDepset) -> bool {
        self.address() == other.address() && self.order() == other.order()
    }

    pub(crate) fn write_repr(&self, out: &mut Printer) {
        out.push("depset([").items(&self.to_vec()).push("]");
        if self.order() != Order::Default {
            out.push(", order = ").quoted(self.order().name());
        }
        out.push(")");
    }
}

fn typed<T: FromValue + Clone + Eq + Hash>(order: Order, direct: Vec<Value>, sets: Vec<AnyDepset>) -> Result<Depset<T>>
where
    Depset<T>: FromValue,
{
    let direct: Result<_, _> = direct.into_iter().map(T::from_value).collect();
    let children: Result<_, _> = sets.into_iter().map(|set| Depset::from_value(set.into())).collect();
    let wrong = |mismatch: Mismatch| mismatch.for_value("the contents of a depset");
    Ok(Depset::new(order, direct.map_err(wrong)?, children.map_err(wrong)?))
}

macro_rules! depset_conversions {
    ($($variant:ident($type:ty) $want:literal,)*) => {$(
        impl From<Depset<$type>> for AnyDepset {
            fn from(set: Depset<$type>) -> Self {
                AnyDepset(Arc::new(Elements::$variant(set)))
            }
        }

        impl From<Depset<$type>> for Value {
            fn from(set: Depset<$type>) -> Self {
                Value::Depset(set.into())
            }
        }

        impl FromValue for Depset<$type> {
            fn from_value(value: Value) -> Result<Self, Mismatch> {
                let depset = AnyDepset::from_value(value)?;
                if let Elements::$variant(set) = depset.elements() {
                    return Ok(set.clone());
                }
                match depset.element_type() {
                    None => Ok(Depset::from_parts(depset.order(), Vec::new(), Vec::new())),
                    Some(other) => Err(Mismatch::described(format!("depset of {other}"), $want)),
                }
            }
        }
    )*};
}

depset_conversions! {
    Files(Artifact) "depset of File",
    Strings(Name) "depset of string",
    Other(Value) "depset of other values than files and strings",
}

/// `depset(direct = None, order = "default", *, transitive = None)`
pub fn construct(_: &mut Thread, mut args: Args) -> Result<AnyDepset> {
    let direct = args.or_default("direct")?;
    let order = match args.optional::<arcstr::ArcStr>("order")? {
        None => Order::Default,
        Some(name) => Order::from_name(&name).ok_or_else(|| braze_core::error!("Invalid order: {name}"))?,
    };
    let transitive = args.named_or_default("transitive")?;
    args.finish()?;
    AnyDepset::new(order, direct, transitive)
}

pub const METHODS: &[Method<AnyDepset>] = &[("to_list", |this, _, args| args.finish().map(|()| this.to_vec().into()))];
