//! What C++ targets hand to their dependents, as structure that is shared rather than copied.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, Index, IndexMut};
use std::sync::Arc;

use braze_core::{Artifact, Depset, Label, Name, Order};

/// An `Arc` that equals only its own clones, so that it costs nothing to put in a depset.
#[derive(Default)]
pub struct Shared<T>(Arc<T>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }

    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl<T> Eq for Shared<T> {}

impl<T> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

/// One value for ordinary code and one for position-independent code. Index it with whether PIC is meant.
#[derive(Clone, Copy, Default)]
pub struct ByPic<T> {
    pub plain: T,
    pub pic: T,
}

impl<T> ByPic<T> {
    pub fn from_fn(mut value: impl FnMut(bool) -> T) -> Self {
        Self { plain: value(false), pic: value(true) }
    }
}

impl<T> Index<bool> for ByPic<T> {
    type Output = T;

    fn index(&self, pic: bool) -> &T {
        if pic { &self.pic } else { &self.plain }
    }
}

impl<T> IndexMut<bool> for ByPic<T> {
    fn index_mut(&mut self, pic: bool) -> &mut T {
        if pic { &mut self.pic } else { &mut self.plain }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModuleMap {
    pub name: Name,
    pub file: Artifact,
}

#[derive(Clone, Default)]
pub struct CompilationContext {
    pub headers: Depset<Artifact>,
    pub includes: Depset<Name>,
    pub quote_includes: Depset<Name>,
    pub system_includes: Depset<Name>,
    pub framework_includes: Depset<Name>,
    pub external_includes: Depset<Name>,
    pub defines: Depset<Name>,
    pub local_defines: Depset<Name>,
    pub direct_public_headers: Vec<Artifact>,
    pub direct_private_headers: Vec<Artifact>,
    pub direct_textual_headers: Vec<Artifact>,
    /// Proofs that headers compile on their own.
    pub validations: Depset<Artifact>,
    /// The modules that a direct dependent may use.
    pub module_maps: Vec<ModuleMap>,
}

impl CompilationContext {
    /// Adds what `deps` pass on. A target's own folders are searched first, and its own defines come last.
    #[must_use]
    pub fn depending_on(self, deps: &[&Self]) -> Self {
        let searched =
            |field: fn(&Self) -> &Depset<Name>| search_order(field(&self), deps.iter().map(|dep| field(dep)));
        let files = |field: fn(&Self) -> &Depset<Artifact>| after(deps.iter().map(|dep| field(dep)), field(&self));
        Self {
            headers: files(|context| &context.headers),
            validations: files(|context| &context.validations),
            includes: searched(|context| &context.includes),
            quote_includes: searched(|context| &context.quote_includes),
            system_includes: searched(|context| &context.system_includes),
            framework_includes: searched(|context| &context.framework_includes),
            external_includes: searched(|context| &context.external_includes),
            defines: after(deps.iter().map(|dep| &dep.defines), &self.defines),
            ..self
        }
    }

    /// The direct headers of `exported` count as those of the result.
    pub fn merge(exported: &[&Self], others: &[&Self]) -> Self {
        let direct = |field: fn(&Self) -> &Vec<Artifact>| exported.iter().flat_map(|one| field(one)).copied().collect();
        let own = Self {
            direct_public_headers: direct(|context| &context.direct_public_headers),
            direct_private_headers: direct(|context| &context.direct_private_headers),
            direct_textual_headers: direct(|context| &context.direct_textual_headers),
            module_maps: exported.iter().flat_map(|context| &context.module_maps).copied().collect(),
            ..Self::default()
        };
        own.depending_on(&[exported, others].concat())
    }
}

fn after<'a, T: Clone + Eq + Hash>(deps: impl Iterator<Item = &'a Depset<T>>, own: &'a Depset<T>) -> Depset<T> {
    let deps = deps.filter(|set| !set.is_empty()).cloned();
    if own.children().is_empty() {
        return Depset::new(Order::Default, own.direct().to_vec(), deps.collect());
    }
    Depset::union(deps.chain([own.clone()]))
}

fn search_order<'a>(own: &'a Depset<Name>, deps: impl Iterator<Item = &'a Depset<Name>>) -> Depset<Name> {
    let mut sets: Vec<_> = deps.filter(|set| !set.is_empty() && *set != own).cloned().collect();
    // Within one repository a dependency usually starts with the very same folders.
    if !own.is_empty() && sets.first().and_then(|first| first.children().first()) != Some(own) {
        sets.insert(0, own.clone());
    }
    Depset::union(sets)
}

#[derive(Clone, Default)]
pub struct CompilationOutputs {
    pub objects: ByPic<Vec<Artifact>>,
    /// The `.dwo` files beside the objects.
    pub debug_files: ByPic<Vec<Artifact>>,
    /// Empty files that prove that headers compile on their own.
    pub header_tokens: Vec<Artifact>,
}

impl CompilationOutputs {
    pub fn has_objects(&self) -> bool {
        !self.objects.plain.is_empty() || !self.objects.pic.is_empty()
    }

    pub fn append(&mut self, other: &Self) {
        let append = |own: &mut Vec<Artifact>, more: &[Artifact]| {
            let known: rustc_hash::FxHashSet<Artifact> = own.iter().copied().collect();
            own.extend(more.iter().filter(|file| !known.contains(file)));
        };
        for pic in [false, true] {
            append(&mut self.objects[pic], &other.objects[pic]);
            append(&mut self.debug_files[pic], &other.debug_files[pic]);
        }
        append(&mut self.header_tokens, &other.header_tokens);
    }
}

#[derive(Clone, Copy)]
pub struct SharedObject {
    /// What links name: usually a symbolic link under `_solib_*`.
    pub file: Artifact,
    /// What `file` points at, if it is such a link.
    pub target: Option<Artifact>,
}

impl SharedObject {
    pub fn resolved(self) -> Artifact {
        self.target.unwrap_or(self.file)
    }
}

/// One library in all the forms that it comes in. Each link picks one.
#[derive(Clone, Default)]
pub struct Library {
    pub archives: ByPic<Option<Artifact>>,
    /// The members of the archives, where they are known.
    pub objects: ByPic<Option<Arc<[Artifact]>>>,
    pub dynamic: Option<SharedObject>,
    /// Stands in for `dynamic` while linking.
    pub interface: Option<SharedObject>,
    pub alwayslink: bool,
}

impl Library {
    pub fn has_archive(&self) -> bool {
        self.archives.plain.or(self.archives.pic).is_some()
    }

    /// The file that a program needs beside it when it runs.
    pub fn needed_at_runtime(&self, linking_statically: bool) -> Option<Artifact> {
        self.dynamic.filter(|_| !(linking_statically && self.has_archive())).map(|dynamic| dynamic.file)
    }
}

/// A source that is compiled anew into every program that depends on it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Linkstamp {
    pub source: Artifact,
    pub headers: Depset<Artifact>,
}

/// What one target adds to the links of its dependents.
#[derive(Clone)]
pub struct LinkerInput {
    pub owner: Label,
    pub libraries: Vec<Shared<Library>>,
    pub flags: Vec<Name>,
    pub additional_inputs: Vec<Artifact>,
    pub linkstamps: Vec<Linkstamp>,
}

impl LinkerInput {
    pub fn new(owner: Label, libraries: Vec<Shared<Library>>) -> Self {
        Self { owner, libraries, flags: Vec::new(), additional_inputs: Vec::new(), linkstamps: Vec::new() }
    }
}

pub type LinkingContext = Depset<Shared<LinkerInput>>;

/// `own` goes before everything that it depends on.
pub fn merge_linking_contexts(own: Vec<LinkerInput>, deps: impl IntoIterator<Item = LinkingContext>) -> LinkingContext {
    Depset::new(Order::Topological, own.into_iter().map(Shared::new).collect(), deps.into_iter().collect())
}

#[derive(Clone, Default)]
pub struct CcInfo {
    pub compilation: Shared<CompilationContext>,
    pub linking: LinkingContext,
    /// The `.dwo` files of everything that a static link takes in.
    pub debug_files: ByPic<Depset<Artifact>>,
}

impl CcInfo {
    pub fn merge(exported: &[&Self], others: &[&Self]) -> Self {
        let all = [exported, others].concat();
        let contexts: Vec<&CompilationContext> = all.iter().map(|info| &*info.compilation).collect();
        let (exported, others) = contexts.split_at(exported.len());
        Self {
            compilation: Shared::new(CompilationContext::merge(exported, others)),
            linking: merge_linking_contexts(Vec::new(), all.iter().map(|info| info.linking.clone())),
            debug_files: Self::debug_files_of(&CompilationOutputs::default(), &all),
        }
    }

    pub fn debug_files_of(own: &CompilationOutputs, deps: &[&Self]) -> ByPic<Depset<Artifact>> {
        ByPic::from_fn(|pic| {
            let below = deps.iter().map(|dep| &dep.debug_files[pic]).filter(|set| !set.is_empty());
            Depset::new(Order::Default, own.debug_files[pic].clone(), below.cloned().collect())
        })
    }
}
