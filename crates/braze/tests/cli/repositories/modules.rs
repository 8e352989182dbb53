use std::collections::{BTreeMap, BTreeSet};

use base64::Engine as _;
use braze_core::Digest;
use insta::assert_snapshot;
use serde_json::json;

use super::downloads::{LIBRARY, PATCH};
use super::{Server, concatenation};
use crate::harness::Workspace;

fn integrity(digest: Digest) -> String {
    format!("sha256-{}", base64::engine::general_purpose::STANDARD.encode(digest.0))
}

/// `bazel_dep`s for the words `NAME@VERSION`.
pub fn deps(words: &str) -> String {
    let pairs = words.split_whitespace().filter_map(|word| word.split_once('@'));
    pairs.map(|(name, version)| format!("bazel_dep(name = '{name}', version = '{version}')\n")).collect()
}

/// A workspace, and a registry in `../www` whose archives are at `url`.
pub struct Registry {
    pub workspace: Workspace,
    pub server: Server,
}

impl Registry {
    /// Its .bazelrc names the server as the registry.
    pub fn new() -> Self {
        let workspace = Workspace::new("-- BUILD --");
        let server = workspace.serve();
        workspace.write(".bazelrc", format!("common --registry={}", server.url));
        Self { workspace, server }
    }

    /// Adds `NAME@VERSION` to the index. The major version is the compatibility level.
    pub fn index(&self, module: &str, rest: &str) -> String {
        let (name, version) = module.split_once('@').unwrap();
        let head = format!("module(name = '{name}', version = '{version}', compatibility_level = {})", &version[..1]);
        let folder = format!("../www/modules/{name}/{version}");
        self.workspace.write(&format!("{folder}/MODULE.bazel"), format!("{head}\n{rest}"));
        folder
    }

    /// The same with sources. `more` is merged into its `source.json`.
    pub fn add(&self, module: &str, rest: &str, files: &str, more: serde_json::Value) {
        let (folder, archive) = (self.index(module, rest), module.replace('@', "-"));
        let digest = Digest::from_hex(&self.workspace.publish(&archive, files)).unwrap();
        let url = format!("{}/{archive}.tar.gz", self.server.url);
        let mut source = json!({"url": url, "integrity": integrity(digest), "strip_prefix": archive});
        source.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        self.workspace.write(&format!("{folder}/source.json"), source.to_string());
    }

    fn graph(&self, root: &str, flags: &str) -> String {
        self.workspace.write("MODULE.bazel", format!("module(name = 'demo', version = '1.0')\n{root}"));
        let run = self.workspace.braze(&format!("mod graph --nooffline {flags}"));
        super::steady(&(run.stderr + &run.stdout)).replace(" \n", "\n")
    }
}

fn diamond() -> Registry {
    let registry = Registry::new();
    let modules = [
        ("a@1.0", "c@1.0"),
        ("b@1.0", "c@1.1 a@1.0"),
        ("c@1.0", "e@1.0"),
        ("c@1.1", "d@1.0"),
        ("c@1.10", ""),
        ("c@2.0", ""),
    ];
    for (module, needs) in modules.into_iter().chain([("d@1.0", "c@1.0 demo@0.1"), ("e@1.0", ""), ("k@1.0", "c@2.0")]) {
        registry.index(module, &deps(needs));
    }
    registry
}

#[test]
fn the_highest_version_that_is_asked_for_is_selected() {
    let registry = diamond();
    let tree = registry.graph(&deps("b@1.0 a@1.0"), "--verbose");
    assert_snapshot!(tree, @r"
    <root> (demo@1.0)
    ├───a@1.0
    │   └───c@1.1 (was 1.0, cause b@1.0)
    │       └───d@1.0
    │           ├───<root> (demo@1.0)(cycle)
    │           └───c@1.1 (cycle) (was 1.0, cause b@1.0)
    └───b@1.0
        ├───a@1.0 (*)
        └───c@1.1 (*)
    ");
    let from_disk = format!("--registry=file://{}", registry.workspace.path("../www").display());
    registry.workspace.write(".bazelrc", "");
    assert_eq!(registry.graph(&deps("b@1.0 a@1.0"), &format!("--verbose --offline {from_disk}")), tree);
    let json: serde_json::Value =
        serde_json::from_str(&registry.graph(&deps("a@1.0"), &format!("--output=json {from_disk}"))).unwrap();
    assert_eq!(json["dependencies"][0]["dependencies"][0]["key"], "c@1.0");
}

#[test]
fn overrides_decide_versions() {
    let registry = diamond();
    registry.workspace.write("../mine/MODULE.bazel", "module(name = 'c')");
    let roots = [
        deps("b@1.0") + "single_version_override(module_name = 'c', version = '1.10')",
        deps("a@1.0") + "local_path_override(module_name = 'c', path = '../mine')",
        deps("a@1.0 k@1.0") + "multiple_version_override(module_name = 'c', versions = ['1.0', '2.0'])",
        deps("k@1.0") + "bazel_dep(name = 'c', version = '1.10', max_compatibility_level = 2)",
        deps("a@1.0")
            + "bazel_dep(name = 'c', version = '1.10', repo_name = None)\nbazel_dep(name = 'k', version = '1.0', repo_name = None)",
    ];
    assert_snapshot!(roots.map(|root| registry.graph(&root, "--charset=ascii")).concat(), @r"
    <root> (demo@1.0)
    |___b@1.0
        |___a@1.0
        |   |___c@1.10 (*)
        |___c@1.10

    <root> (demo@1.0)
    |___a@1.0
        |___c@_

    <root> (demo@1.0)
    |___a@1.0
    |   |___c@1.0
    |       |___e@1.0
    |___k@1.0
        |___c@2.0

    WARNING: [WORKSPACE]/MODULE.bazel:3:10: the root module requires c@1.10, but got c@2.0 in the resolved dependency graph
    <root> (demo@1.0)
    |___c@2.0
    |___k@1.0
        |___c@2.0 (*)

    <root> (demo@1.0)
    |___a@1.0
        |___c@1.10
    ");
}

#[test]
fn a_graph_that_cannot_be_resolved_says_why() {
    let registry = diamond();
    registry.workspace.write("../www/modules/e/metadata.json", r#"{"yanked_versions": {"1.0": "it eats data"}}"#);
    registry.workspace.write("../www/modules/liar/1.0/MODULE.bazel", "module(name = 'other', version = '1.0')");
    registry.workspace.write(
        "../www/modules/new/1.0/MODULE.bazel",
        "module(name = 'new', version = '1.0', bazel_compatibility = ['>=8.0.0'])",
    );
    let roots = [
        deps("b@1.0 k@1.0"),
        deps("c@1.5"),
        deps("e@1.0"),
        deps("liar@1.0"),
        deps("new@1.0"),
        deps("a@1.0 a@1.0"),
        deps("a@../1.0"),
        "bazel_dep(name = 'a')".to_owned(),
        "include('//:self.MODULE.bazel')".to_owned(),
    ];
    registry.workspace.write("self.MODULE.bazel", &roots[8]);
    assert_snapshot!(roots.map(|root| registry.graph(&root, "")).concat(), @r#"
    ERROR: http://[SERVER]/modules/k/1.0/MODULE.bazel:2:10: k@1.0 depends on c@2.0 with compatibility level 2, but b@1.0 depends on c@1.1 with compatibility level 1 which is different
    hint: choose one with single_version_override(module_name = "c", version = ...)
    ERROR: [WORKSPACE]/MODULE.bazel:2:10: module c@1.5 not found in registries:
      http://[SERVER]/modules/c/1.5/MODULE.bazel: not found
    hint: check its name and version, or pass --override_module=c=DIR
    ERROR: Yanked version detected in your resolved dependency graph: e@1.0, for the reason: it eats data
    hint: depend on another version, or pass --allow_yanked_versions=e@1.0
    ERROR: [WORKSPACE]/MODULE.bazel:2:10: http://[SERVER]/modules/liar/1.0/MODULE.bazel declares other@1.0, not liar@1.0
    ERROR: http://[SERVER]/modules/new/1.0/MODULE.bazel: Bazel version 7.7.1 is not compatible with module "new@1.0" (bazel_compatibility: >=8.0.0)
    hint: set USE_BAZEL_VERSION to one that is, or pass --check_bazel_compatibility=off
    ERROR: [WORKSPACE]/MODULE.bazel:3:10: The repo name 'a' is already being used at [WORKSPACE]/MODULE.bazel:2:10
    ERROR: [WORKSPACE]/MODULE.bazel:2:10: '../1.0' is not a version
    hint: write one like 1.2.3 or 1.2.3-rc1
    ERROR: [WORKSPACE]/MODULE.bazel:2:10: bad bazel_dep on module 'a' with no version
    hint: give it a version, or an override that needs none
    ERROR: [WORKSPACE]/self.MODULE.bazel:1:8: '//:self.MODULE.bazel' includes itself, or includes are nested more than 100 deep
        in <toplevel> at [WORKSPACE]/self.MODULE.bazel:1:8
        in <toplevel> at [WORKSPACE]/MODULE.bazel:2:8
    "#);
    assert!(registry.graph(&deps("e@1.0"), "--allow_yanked_versions=e@1.0").ends_with("e@1.0\n\n"));
}

#[test]
fn canonical_names_follow_the_dialect() {
    let registry = diamond();
    let root = "bazel_dep(name = 'c', version = '1.0', repo_name = 'see')\nuse_repo(use_extension('//:e.bzl', 'ext'), x = 'ex')
use_repo_rule('//:e.bzl', 'r')(name = 'one')\nuse_repo_rule('//:e.bzl', 's')(name = 'two')\nuse_repo(use_extension('@see//:e.bzl', 'ext'), 'y')";
    registry.workspace.write("MODULE.bazel", root);
    let names = ["6.5.0", "7.7.1", "8.7.0", "9.0.0"].map(|version| {
        registry.workspace.write(".bazelversion", version);
        let run = registry.workspace.braze("mod dump_repo_mapping --enable_bzlmod --nooffline ''").ok();
        let mapping: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        ["see", "x", "y", "one", "two"].map(|name| mapping[name].as_str().unwrap()).join(" ")
    });
    assert_snapshot!(names.join("\n"), @r"
    c~1.0 _main~ext~ex c~1.0~ext~y _main~_repo_rules~one _main~_repo_rules~two
    c~ _main~ext~ex c~~ext~y _main~_repo_rules~one _main~_repo_rules~two
    c+ +ext+ex c++ext+y +_repo_rules+one +_repo_rules2+two
    c+ +ext+ex c++ext+y +r+one +s+two
    ");
}

/// A registry whose `lib@1.0` has an overlay and a patch, and a workspace that reads it.
pub fn with_library() -> Registry {
    let registry = Registry::new();
    let (workspace, build_file) = (&registry.workspace, "exports_files(['lib.txt'])");
    workspace.write("../www/modules/lib/1.0/patches/fix.patch", PATCH);
    workspace.write("../www/modules/lib/1.0/overlay/BUILD.bazel", build_file);
    let more = json!({
        "patches": {"fix.patch": integrity(Digest::of(PATCH))},
        "patch_strip": "1",
        "archive_type": null,
        "overlay": {"BUILD.bazel": integrity(Digest::of(build_file))},
    });
    registry.add("lib@1.0", "", "-- lib.txt --\nfirst\nsecond", more);
    workspace.write("MODULE.bazel", deps("lib@1.0"));
    workspace.write("BUILD", concatenation(&["@lib//:lib.txt"]));
    registry
}

#[test]
fn a_module_gets_the_registrys_overlay_and_patches_and_then_the_roots() {
    let Registry { workspace, server } = with_library();
    assert_eq!(workspace.out("--nooffline"), "first\npatched\n");
    server.requests();
    workspace.write("mine.patch", PATCH.replace("patched", "mine").replace("second", "patched"));
    let root =
        deps("lib@1.0") + "single_version_override(module_name = 'lib', patches = ['//:mine.patch'], patch_strip = 1)";
    workspace.write("MODULE.bazel", root);
    assert_eq!(workspace.out("--nooffline"), "first\nmine\n");
    assert_eq!(server.requests(), [""; 0]);
    assert_eq!(workspace.shell("ls | grep -v ^bazel-"), "BUILD\nMODULE.bazel\nmine.patch\n");
}

#[test]
fn archive_and_git_overrides_bring_their_own_dependencies() {
    let Registry { workspace, server } = with_library();
    let files = format!("{LIBRARY}\n-- MODULE.bazel --\nmodule(name = 'wrapper')\n{}", deps("lib@1.0"));
    workspace.publish(
        "lib",
        &files.replace(
            "exports_files(['lib.txt'])",
            "filegroup(name = 'wrapper', srcs = ['lib.txt', '@lib//:lib.txt'], visibility = ['//visibility:public'])",
        ),
    );
    let commit = super::downloads::commit_twice(&workspace);
    workspace.write("BUILD", concatenation(&["@wrapper"]));
    let overrides = [
        format!("archive_override(module_name = 'wrapper', urls = '{}/lib.tar.gz', strip_prefix = 'lib')", server.url),
        format!(
            "git_override(module_name = 'wrapper', remote = {:?}, commit = '{commit}')",
            workspace.path("../src/lib")
        ),
    ];
    for given in overrides {
        workspace.write("MODULE.bazel", format!("bazel_dep(name = 'wrapper')\n{given}"));
        assert_eq!(workspace.out("--nooffline"), "first\nsecond\nfirst\npatched\n");
    }
    workspace.write("BUILD", concatenation(&["@lib//:lib.txt"]));
    assert_snapshot!(workspace.braze("fetch --nooffline //:out").errors(), @r"
    ERROR: [WORKSPACE]/BUILD:1:8: in srcs attribute of genrule rule //:out: The repository '@lib' could not be resolved: No repository visible as '@lib' from main repository
    hint: declare it in MODULE.bazel with bazel_dep() or use_repo()
    ");
}

#[test]
fn the_lock_file_saves_requests_and_is_held_against_the_registry() {
    let Registry { workspace, server } = with_library();
    let files = ["MODULE.bazel", "source.json"].map(|file| format!("modules/lib/1.0/{file}"));
    let hash = |path: &String| {
        (format!("{}/{path}", server.url), json!(Digest::of(workspace.read(&format!("../www/{path}"))).to_string()))
    };
    let lock =
        json!({"lockFileVersion": 13, "registryFileHashes": files.iter().map(hash).collect::<serde_json::Map<_, _>>()})
            .to_string();
    workspace.write("MODULE.bazel.lock", &lock);
    workspace.out("--nooffline");
    workspace.braze("clean --expunge").ok();
    server.requests();
    assert_eq!(workspace.out("--nooffline"), "first\npatched\n");
    assert!(!server.requests().iter().any(|path| path.contains("/lib")));
    assert_eq!(workspace.read("MODULE.bazel.lock"), lock);

    workspace.braze("clean --expunge").ok();
    workspace.shell("echo '# changed' >> ../www/modules/lib/1.0/MODULE.bazel");
    assert!(workspace.braze("fetch --nooffline --repository_cache= //:out").errors().contains("checksum mismatch"));
}

#[test]
fn a_version_that_the_lock_file_does_not_pin_is_reported() {
    let Registry { workspace, server } = with_library();
    let other = format!("{}/modules/lib/0.9/source.json", server.url);
    let run = |hashes, mode| {
        workspace.write("MODULE.bazel.lock", json!({"lockFileVersion": 13, "registryFileHashes": hashes}).to_string());
        super::steady(&workspace.braze(&format!("mod graph --nooffline --lockfile_mode={mode}")).stderr)
    };
    assert_snapshot!(run(json!({other: "0".repeat(64)}), "update") + &run(json!({}), "update") + &run(json!({}), "error"), @"
    WARNING: [WORKSPACE]/MODULE.bazel.lock: it pins lib@0.9, but lib@1.0 is selected
    hint: update it with Bazel's 'mod deps', or pass --lockfile_mode=off
    ERROR: [WORKSPACE]/MODULE.bazel.lock: it lacks the module lib@1.0: there is no checksum for http://[SERVER]/modules/lib/1.0/source.json
    hint: update it with Bazel's 'mod deps', or pass --lockfile_mode=off
    ");
}

#[test]
fn the_dependencies_of_bazels_tools_raise_versions() {
    let registry = Registry::new();
    for module in ["zlib@1.2.11", "zlib@1.3.1.bcr.3"] {
        registry.index(module, "");
    }
    assert_snapshot!(registry.graph(&deps("zlib@1.2.11"), ""), @r"
    WARNING: [WORKSPACE]/MODULE.bazel:2:10: the root module requires zlib@1.2.11, but got zlib@1.3.1.bcr.3 in the resolved dependency graph
    <root> (demo@1.0)
    └───zlib@1.3.1.bcr.3
    ");
}

#[test]
fn random_graphs_select_the_highest_version_that_anything_found_asks_for() {
    let mut state = 0x2545_F491_4F6C_DD1D_u64;
    let mut below = |limit: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % limit
    };
    for _ in 0..6 {
        let (registry, mut needs) = (Registry::new(), BTreeMap::new());
        for (module, minor) in (0..8).flat_map(|module| (0..12).map(move |minor| (module, minor))) {
            let wanted: BTreeMap<_, _> =
                (0..2).map(|_| (below(8), below(12))).filter(|(other, _)| *other != module).collect();
            let words: String = wanted.iter().map(|(other, minor)| format!("m{other}@1.{minor} ")).collect();
            registry.index(&format!("m{module}@1.{minor}"), &deps(&words));
            needs.insert((module, minor), wanted);
        }
        let closure = |raise: &dyn Fn((u64, u64)) -> (u64, u64)| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![(0, 0)]);
            while let Some(key) = pending.pop().map(raise) {
                pending.extend(seen.insert(key).then(|| needs[&key].clone()).into_iter().flatten());
            }
            seen
        };
        let highest: BTreeMap<u64, u64> = closure(&|key| key).into_iter().collect();
        let selected = closure(&|(module, _)| (module, highest[&module]));
        let expected: BTreeSet<_> = selected.iter().map(|(module, minor)| format!("m{module}@1.{minor}")).collect();
        let drawn = registry.graph(&deps("m0@1.0"), "--output=graph --check_direct_dependencies=off");
        assert_eq!(
            drawn.split('"').filter(|word| word.starts_with('m')).map(str::to_owned).collect::<BTreeSet<_>>(),
            expected
        );
    }
}

#[test]
fn an_override_on_which_nothing_depends_is_warned_of() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        local_path_override(module_name = "typo", path = "elsewhere")
        single_version_override(module_name = "zlib", version = "1.3")
        -- BUILD --
        filegroup(name = "nothing")"#,
    );
    let run = workspace.braze("fetch //:nothing").ok();
    assert!(run.stderr.contains("an override in MODULE.bazel names 'typo', on which nothing depends"), "{run}");
    // Bazel's own tools depend on it.
    assert!(!run.stderr.contains("zlib"), "{run}");
}
