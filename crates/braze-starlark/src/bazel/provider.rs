//! Providers: the types of what one target tells another.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use braze_core::{Label, Name, Result, bail, name};

use crate::{ArcStr, Args, Builtin, Callable, Printer, Struct, Thread, Value};

/// The provider of plain structs, which Starlark calls `struct`.
pub static STRUCT: ProviderDef = ProviderDef::record("struct");

/// A provider. Those written in Rust are statics: `static CC_INFO: ProviderDef = ProviderDef::native(..)`.
pub struct ProviderDef {
    builtin_name: Option<&'static str>,
    exported: OnceLock<(Label, Name)>,
    constructor: Constructor,
    doc: Option<ProviderDoc>,
}

/// What the declaration of a provider says of it.
pub struct ProviderDoc {
    pub text: ArcStr,
    /// Each declared field, with its own text.
    pub fields: Vec<(Name, ArcStr)>,
}

enum Constructor {
    Native(fn(&mut Thread, Args) -> Result<Value>),
    Record { fields: Option<Vec<Name>>, init: Option<Value> },
    Missing,
}

impl ProviderDef {
    /// Calling it runs `constructor`, whose result must name this provider as its own.
    pub const fn native(name: &'static str, constructor: fn(&mut Thread, Args) -> Result<Value>) -> Self {
        Self::new(Some(name), Constructor::Native(constructor))
    }

    /// Calling it makes a [`Struct`] of any keywords.
    pub const fn record(name: &'static str) -> Self {
        Self::new(Some(name), Constructor::Record { fields: None, init: None })
    }

    /// Starlark code cannot call it.
    pub const fn opaque(name: &'static str) -> Self {
        Self::new(Some(name), Constructor::Missing)
    }

    const fn new(builtin_name: Option<&'static str>, constructor: Constructor) -> Self {
        ProviderDef { builtin_name, exported: OnceLock::new(), constructor, doc: None }
    }

    pub const fn id(&'static self) -> ProviderId {
        ProviderId(self)
    }
}

/// Refers to a provider, and is compared by identity. It differs between runs: never order by it.
#[derive(Clone, Copy)]
pub struct ProviderId(&'static ProviderDef);

impl ProviderId {
    /// For a provider declared in Starlark, the global that it was first assigned to.
    pub fn name(self) -> &'static str {
        self.0.builtin_name.or(self.0.exported.get().map(|(_, name)| name.as_str())).unwrap_or("<no name>")
    }

    /// The .bzl file that exported it.
    pub fn file(self) -> Option<Label> {
        self.0.exported.get().map(|(file, _)| *file)
    }

    /// Whether it has a name, which it needs to be returned from a rule or required of a dependency.
    pub fn is_exported(self) -> bool {
        self.0.builtin_name.is_some() || self.0.exported.get().is_some()
    }

    pub(crate) fn export(self, file: Label, name: Name) {
        if !self.is_exported() {
            self.0.exported.get_or_init(|| (file, name));
        }
    }

    pub(crate) fn instance_type_name(self) -> &'static str {
        self.0.builtin_name.unwrap_or("struct")
    }

    /// `None` for one that is written in Rust.
    pub fn doc(self) -> Option<&'static ProviderDoc> {
        self.0.doc.as_ref()
    }

    pub fn init(self) -> Option<&'static Value> {
        if let Constructor::Record { init, .. } = &self.0.constructor { init.as_ref() } else { None }
    }

    pub(crate) fn write_repr(self, out: &mut Printer) {
        match self.0.builtin_name {
            Some(name) => out.format(format_args!("<function {name}>")),
            None => out.push("<provider>"),
        };
    }

    pub(crate) fn call(self, thread: &mut Thread, args: Args) -> Result<Value> {
        match &self.0.constructor {
            Constructor::Native(constructor) => constructor(thread, args.of(name(self.name()))),
            Constructor::Record { init: None, .. } => self.construct_raw(args),
            Constructor::Record { init: Some(init), .. } => {
                let fields: indexmap::IndexMap<Name, Value> =
                    thread.call_with(init, args)?.unpack("return value of provider init()")?;
                self.instantiate(fields.into_iter().collect())
            }
            Constructor::Missing => bail!("'{}' cannot be constructed from Starlark", self.name()),
        }
    }

    fn construct_raw(self, args: Args) -> Result<Value> {
        if !args.positional.is_empty() {
            bail!("{}() got unexpected positional argument", self.name());
        }
        self.instantiate(args.named)
    }

    fn instantiate(self, given: Vec<(Name, Value)>) -> Result<Value> {
        if let Constructor::Record { fields: Some(declared), .. } = &self.0.constructor {
            let unknown = given.iter().map(|(name, _)| name).filter(|name| !declared.contains(name));
            let unknown: Vec<_> = unknown.map(Name::as_str).collect();
            if !unknown.is_empty() {
                let plural = if unknown.len() == 1 { "" } else { "s" };
                let unknown = unknown.join("', '");
                bail!("got unexpected field{plural} '{unknown}' in call to instantiate provider {}", self.name());
            }
        }
        Ok(Struct::of(self, given).into())
    }
}

impl PartialEq for ProviderId {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for ProviderId {}

impl Hash for ProviderId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl fmt::Display for ProviderId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl fmt::Debug for ProviderId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// `provider(doc, *, fields, init)`
pub fn declare(_: &mut Thread, mut args: Args) -> Result<Value> {
    let text = args.or_default("doc")?;
    let declared = args.named::<Value>("fields")?;
    let documented = declared.as_ref().and_then(Value::as_dict);
    let fields: Option<Vec<Name>> = match documented {
        Some(documented) => Some(Value::list(documented.read().keys()).unpack("fields")?),
        None => declared.as_ref().map(|names| names.unpack("fields")).transpose()?,
    };
    let with_text = |field: &Name| match documented.and_then(|documented| documented.get(&Value::from(*field))) {
        Some(Value::Str(text)) => (*field, text),
        _ => (*field, ArcStr::new()),
    };
    let doc = Some(ProviderDoc { text, fields: fields.iter().flatten().map(with_text).collect() });
    let init = args.named::<Callable>("init")?.map(|init| init.0);
    args.finish()?;
    // Instances on every thread refer to their provider, so it is not reference-counted.
    let provider =
        Box::leak(Box::new(ProviderDef { doc, ..ProviderDef::new(None, Constructor::Record { fields, init }) })).id();
    if provider.init().is_none() {
        return Ok(provider.into());
    }
    let raw = Builtin::new("<raw constructor>", move |_, args| provider.construct_raw(args));
    Ok(Value::tuple([Value::from(provider), raw.into()]))
}
