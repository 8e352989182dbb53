//! Libraries, linker inputs and linking contexts.

use std::hash::Hash;
use std::sync::{Arc, LazyLock};

use braze_cc::{Library, LinkerInput, LinkingContext, Linkstamp, Shared};
use braze_core::{Artifact, Depset, Result};
use braze_starlark::{Args, Object, Thread, Value, fields, methods};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::equal_by_address;

pub struct LibraryValue(pub Shared<Library>);

impl LibraryValue {
    fn objects(&self, pic: bool) -> &[Artifact] {
        self.0.objects[pic].as_deref().unwrap_or_default()
    }
}

impl Object for LibraryValue {
    fn type_name(&self) -> &'static str {
        "LibraryToLink"
    }

    fields! { this;
        alwayslink => this.0.alwayslink,
        dynamic_library => this.0.dynamic.map(|library| library.file),
        interface_library => this.0.interface.map(|library| library.file),
        lto_bitcode_files => Vec::<Artifact>::new(),
        objects => this.objects(false),
        pic_lto_bitcode_files => Vec::<Artifact>::new(),
        pic_objects => this.objects(true),
        pic_static_library => this.0.archives.pic,
        resolved_symlink_dynamic_library => this.0.dynamic.and_then(|library| library.target),
        resolved_symlink_interface_library => this.0.interface.and_then(|library| library.target),
        static_library => this.0.archives.plain,
    }

    equal_by_address!();
}

pub struct LinkstampValue(pub Linkstamp);

impl LinkstampValue {
    fn file(&self, _: &mut Thread, args: Args) -> Result<Artifact> {
        args.finish().map(|()| self.0.source)
    }

    fn hdrs(&self, _: &mut Thread, args: Args) -> Result<Depset<Artifact>> {
        args.finish().map(|()| self.0.headers.clone())
    }
}

impl Object for LinkstampValue {
    fn type_name(&self) -> &'static str {
        "Linkstamp"
    }

    methods!(file, hdrs);
}

pub struct LinkerInputValue(pub Shared<LinkerInput>);

impl Object for LinkerInputValue {
    fn type_name(&self) -> &'static str {
        "LinkerInput"
    }

    fields! { this;
        additional_inputs => this.0.additional_inputs.as_slice(),
        libraries => Value::list(this.0.libraries.iter().cloned().map(LibraryValue)),
        linkstamps => Value::list(this.0.linkstamps.iter().cloned().map(LinkstampValue)),
        owner => this.0.owner,
        user_link_flags => this.0.flags.as_slice(),
    }

    equal_by_address!();
}

pub struct LinkingContextValue(pub LinkingContext);

impl Object for LinkingContextValue {
    fn type_name(&self) -> &'static str {
        "LinkingContext"
    }

    fields! { this;
        linker_inputs => this.linker_inputs()?,
    }
}

/// Each node of a linking context that Starlark has seen, as both sides hold it, under the addresses of both.
///
/// Without it, a chain of Starlark rules that pass `linker_inputs` on would copy the whole set at every step.
/// Keeping the nodes alive keeps their addresses from being used again.
static TWINS: LazyLock<Mutex<FxHashMap<usize, Twin>>> = LazyLock::new(Mutex::default);

type Twin = (LinkingContext, Depset<Value>);

impl LinkingContextValue {
    pub fn from_linker_inputs(inputs: &Depset<Value>) -> Result<Self> {
        let unwrap = |input: &Value| Ok(input.unpack::<Arc<LinkerInputValue>>("linker_inputs")?.0.clone());
        mirror(inputs, &unwrap, |twin| &twin.0, |from, to| (to.clone(), from.clone())).map(Self)
    }

    fn linker_inputs(&self) -> Result<Depset<Value>> {
        let wrap = |input: &Shared<LinkerInput>| Ok(Value::object(LinkerInputValue(input.clone())));
        mirror(&self.0, &wrap, |twin| &twin.1, |from, to| (from.clone(), to.clone()))
    }
}

/// A set of the same shape as `set`, with each element converted.
fn mirror<A, B: Clone + Eq + Hash>(
    set: &Depset<A>,
    convert: &dyn Fn(&A) -> Result<B>,
    pick: fn(&Twin) -> &Depset<B>,
    pair: fn(&Depset<A>, &Depset<B>) -> Twin,
) -> Result<Depset<B>> {
    let known = TWINS.lock().get(&set.id()).map(|twin| pick(twin).clone());
    if set.is_empty() || known.is_some() {
        return Ok(Depset::new(set.order(), Vec::new(), Vec::from_iter(known)));
    }
    let direct = set.direct().iter().map(convert).collect::<Result<_>>()?;
    let children = set.children().iter().map(|child| mirror(child, convert, pick, pair)).collect::<Result<_>>()?;
    let mirrored = Depset::from_parts(set.order(), direct, children);
    TWINS.lock().extend([set.id(), mirrored.id()].map(|address| (address, pair(set, &mirrored))));
    Ok(mirrored)
}
