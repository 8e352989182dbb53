use std::sync::atomic::{AtomicUsize, Ordering};

use braze_core::observed::Observer;
use braze_core::{Artifact, ArtifactKind, Depset, Label, Location, Order, label, name};
use tempfile::TempDir;

use super::*;
use crate::{Action, ActionKind, CommandLine, Owner, Part, Spawn, Trees, Workload};

fn owner() -> Label {
    label!("", "package", "target")
}

fn generated(path: &str, kind: ArtifactKind) -> Artifact {
    Artifact::generated("bazel-out/bin", path, kind, owner())
}

/// The names of the files in the directory `tree`.
struct Listing;

impl Expand for Listing {
    fn expand(&self, trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        let files = trees.files(generated("tree", ArtifactKind::Tree)).unwrap_or_default();
        words.extend(files.iter().map(|file| file.basename().to_owned()));
        Ok(())
    }

    fn reads_trees(&self) -> bool {
        true
    }
}

/// Every directory holds this one file.
struct Holding(&'static str);

impl Trees for Holding {
    fn files(&self, tree: Artifact) -> Option<Vec<Artifact>> {
        Some(vec![tree.child(self.0)])
    }
}

/// Two commands whose inputs share a set.
fn plan() -> Plan {
    let owner = Arc::new(Owner {
        label: owner(),
        location: Location::default(),
        rule_class: name("rule"),
        configuration: name("k8"),
        configuration_checksum: name("sum"),
        is_tool: false,
        execution_platform: None,
        platform_has_properties: false,
    });
    let shared = Depset::single(generated("header", ArtifactKind::File));
    let action = |output: &str| {
        let command = CommandLine { parts: vec![Part::Word(name(output)), Part::Deferred(Arc::new(Listing))] };
        let source = generated(&format!("{output}.c"), ArtifactKind::File);
        Arc::new(Action {
            owner: owner.clone(),
            mnemonic: name("Compile"),
            progress: name("Compiling"),
            inputs: Depset::new(Order::Default, vec![source], vec![shared.clone()]),
            outputs: vec![generated(output, ArtifactKind::File)],
            kind: ActionKind::Spawn(Box::new(Spawn { command, workload: Workload::Compile, ..Spawn::default() })),
        })
    };
    Plan { actions: vec![action("first"), action("second")], ..Plan::default() }
}

fn words(plan: &Plan, trees: &dyn Trees) -> Vec<String> {
    plan.actions[0].spawn().unwrap().command.all_words(trees).unwrap()
}

/// A snapshot whose plan came from the file `BUILD` and the absence of `missing`.
struct Stored {
    folder: TempDir,
    snapshot: Snapshot,
    analyses: Arc<AtomicUsize>,
}

impl Stored {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("BUILD"), "one").unwrap();
        let observer = Observer::default();
        observer.read(&folder.path().join("BUILD")).unwrap();
        observer.kind(&folder.path().join("missing"));
        let snapshot = Snapshot::at(&folder.path().join("snapshots"), &Digest::of("key"));
        snapshot.store(&plan(), Some(observer.observations())).unwrap();
        Self { folder, snapshot, analyses: Arc::default() }
    }

    fn load(&self) -> Option<Plan> {
        let analyses = self.analyses.clone();
        self.snapshot.load(FlagDigests::new(), move || {
            analyses.fetch_add(1, Ordering::Relaxed);
            Ok(plan())
        })
    }
}

#[test]
fn a_plan_comes_back_with_its_structure_still_shared() {
    let loaded = Stored::new().load().unwrap();
    let [first, second] = &loaded.actions[..] else { panic!("there were two actions") };
    assert_eq!(first.inputs.to_vec(), plan().actions[0].inputs.to_vec());
    assert_eq!(first.inputs.children(), second.inputs.children());
    assert!(Arc::ptr_eq(&first.owner, &second.owner));
    assert_eq!(first.spawn().unwrap().workload, Workload::Compile);
    assert_eq!(words(&loaded, &NoTrees), ["first"]);
}

#[test]
fn a_plan_holds_only_while_all_that_it_observed_does() {
    let stored = Stored::new();
    for (file, text, holds) in
        [("BUILD", "two", false), ("BUILD", "one", true), ("other", "", true), ("missing", "", false)]
    {
        fs::write(stored.folder.path().join(file), text).unwrap();
        assert_eq!(stored.load().is_some(), holds, "{file}: {text}");
    }
}

#[test]
fn a_plan_serves_only_the_program_that_wrote_it() {
    let mut stored = Stored::new();
    stored.snapshot.writer = Digest::of("another program");
    assert!(stored.load().is_none());
}

#[test]
fn damage_at_any_byte_never_gives_another_plan() {
    let stored = Stored::new();
    let whole = fs::read(&stored.snapshot.path).unwrap();
    for place in 0..whole.len() {
        let mut garbled = whole.clone();
        garbled[place] ^= 0x15;
        for damaged in [&whole[..place], &garbled] {
            fs::remove_file(&stored.snapshot.path).unwrap();
            fs::write(&stored.snapshot.path, damaged).unwrap();
            // Only the expansions at the end may be lost.
            if let Some(loaded) = stored.load() {
                assert_eq!(Frozen::of(&loaded).rest, Frozen::of(&plan()).rest, "at byte {place}");
                assert_eq!(words(&loaded, &NoTrees), ["first"], "at byte {place}");
            }
        }
    }
}

#[test]
fn a_directorys_files_cost_an_analysis_only_when_they_are_new() {
    let stored = Stored::new();
    for (file, analyses) in [("a", 1), ("a", 1), ("b", 2), ("a", 2)] {
        assert_eq!(words(&stored.load().unwrap(), &Holding(file)), ["first", file]);
        assert_eq!(stored.analyses.load(Ordering::Relaxed), analyses);
    }
}

#[test]
fn only_so_many_plans_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    for key in 0..MOST_KEPT + 3 {
        Snapshot::at(folder.path(), &Digest::of(key.to_string())).store(&Plan::default(), Some(Vec::new())).unwrap();
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), MOST_KEPT);
}
