//! The two digests by which Bazel knows that an extension's code and usages are those that it recorded.

use std::collections::HashMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use braze_core::{Digest, Hasher, Label, Result};
use braze_starlark::Value;
use indexmap::IndexSet;
use serde_json::{Map, Value as Json, json};

use super::values::Spelling;
use crate::Repositories;
use crate::module::usage::Usage;
use crate::module::{Extension, Module, ModuleGraph};

/// braze has files of its own in `@bazel_tools//tools/build_defs/repo`. These are the digests that [`Code`] would get
/// for those of Bazel 7.7.1, 8.7.0 and 9.0.0. Under a release in which they differ, the extension is run.
const BAZELS_FILES: &[(&str, [&str; 3])] = &[
    (
        "cache.bzl",
        [
            "525a3a797634aeb9bd9b78efc80ab83da4da83f7e1fbd80a0b046b7a3fe86e0b",
            "525a3a797634aeb9bd9b78efc80ab83da4da83f7e1fbd80a0b046b7a3fe86e0b",
            "525a3a797634aeb9bd9b78efc80ab83da4da83f7e1fbd80a0b046b7a3fe86e0b",
        ],
    ),
    (
        "git.bzl",
        [
            "a87f4222d579ebd5ec0a571d802148da176bf319f6547887d0634ac3a31b13e8",
            "caa9de686a51220c8b1fe2b06c2e8ed0386402c1bdbdf80a46f2ec3bed8cf81a",
            "d0c714e1f1cfb9bf50b2c6fdd74b5fe29d281df335cd271fcdbcd945796bb781",
        ],
    ),
    (
        "http.bzl",
        [
            "dc09f191957d6440a8957be4fc0ce23f1888b7a286bef9ac93813cb5bd76a609",
            "c5339c717640f5a50b5ba3e426c0a3b54fb14bf9b47aa7da491e7103eb0c5d7a",
            "afe2aa1508b6ad13813b2995aa09e7233a23051ddbe9acd4059489f0a7fcf6fe",
        ],
    ),
    (
        "local.bzl",
        [
            "949a0c7297d61e77cb929648b4cda3c79bb4fb62be34f61127f796c3f34d2af5",
            "c87b0617eac26467692fb3a760e26e97f0e20ff9752dcfb48ca0088c4b175e1d",
            "c87b0617eac26467692fb3a760e26e97f0e20ff9752dcfb48ca0088c4b175e1d",
        ],
    ),
    (
        "utils.bzl",
        [
            "3c6efaa23acf9728be8a1c2a4c5fadb78796ea07d3d8181a355eafd7f62451bd",
            "e9829ce4f9726d963b498dc563c277fff856b8a2926988f05e408ef15d21c758",
            "e9829ce4f9726d963b498dc563c277fff856b8a2926988f05e408ef15d21c758",
        ],
    ),
];

/// The digest of a .bzl file is that of its own SHA-256, followed by the digests of the files that it loads.
pub struct Code<'a> {
    repos: &'static Repositories,
    graph: &'a ModuleGraph,
    known: HashMap<Label, Digest>,
    /// Whether every file so far is part of a module, and not braze's own or generated.
    pub is_as_bazel_saw_it: bool,
}

impl<'a> Code<'a> {
    pub fn new(repos: &'static Repositories, graph: &'a ModuleGraph) -> Self {
        Self { repos, graph, known: HashMap::new(), is_as_bazel_saw_it: true }
    }

    pub fn digest(&mut self, file: Label) -> Result<String> {
        Ok(BASE64.encode(self.of_file(file)?.0))
    }

    fn of_file(&mut self, file: Label) -> Result<Digest> {
        let is_in_module = self.graph.module(file.repo).is_some_and(|module| !module.is_stand_by());
        self.is_as_bazel_saw_it &= is_in_module && !self.repos.is_stub(file.repo);
        if let Some(known) = self.known.get(&file).copied().or_else(|| self.of_bazels_file(file)) {
            return Ok(known);
        }
        let loader = self.repos.loader();
        let mut hasher = Hasher::default();
        hasher.digest(&loader.bzl_source_digest(file)?);
        for loaded in IndexSet::<&Label>::from_iter(loader.bzl_loads(file)?) {
            hasher.digest(&self.of_file(*loaded)?);
        }
        Ok(*self.known.entry(file).or_insert(hasher.finish()))
    }

    fn of_bazels_file(&self, file: Label) -> Option<Digest> {
        if file.repo != "bazel_tools" || file.package != "tools/build_defs/repo" {
            return None;
        }
        let (_, by_release) = BAZELS_FILES.iter().find(|(name, _)| file.name == *name)?;
        Digest::from_hex(by_release[self.repos.options.dialect.major.clamp(7, 9) as usize - 7])
    }
}

/// The SHA-256 of a JSON text in UTF-16. The text is that of Bazel's own structures, with their unused fields empty.
pub fn of_usages(graph: &ModuleGraph, extension: &Extension, spelling: Spelling) -> String {
    let mut usages: Map<String, Json> = Map::new();
    let mut modules = Vec::new();
    let all: Vec<_> = graph.usages(extension).collect();
    for of_module in all.chunk_by(|(one, _), (other, _)| one.repo == other.repo) {
        let (module, _) = of_module[0];
        usages.insert(module.key.to_string(), describe_usage(extension, of_module, spelling));
        modules.push(json!({"name": module.name, "version": module.version, "key": module.key.to_string()}));
    }
    let replaced =
        extension.replacements.iter().map(|(replacement, by)| (replacement.in_extension.as_str(), by.as_str()));
    let whole = json!({
        "extensionUsages": usages,
        "extensionUniqueName": extension.unique_name(),
        "abridgedModules": modules,
        "repoMappings": {},
        "repoOverrides": Json::from_iter(replaced),
    });
    let utf16: Vec<u8> = whole.to_string().encode_utf16().flat_map(u16::to_le_bytes).collect();
    BASE64.encode(Digest::of(utf16).0)
}

/// A module has several usages if it spells the extension's file in several ways.
fn describe_usage(extension: &Extension, usages: &[(&Module, &Usage)], spelling: Spelling) -> Json {
    let (module, usage) = usages[0];
    let mut tags: Vec<_> = usages.iter().flat_map(|(_, usage)| &usage.tags).collect();
    tags.sort_by_key(|tag| tag.order);
    let tags = tags.into_iter().map(|tag| {
        json!({
            "tagName": tag.class,
            "attributeValues": spelling.write(&Value::dict(tag.arguments.iter().cloned())),
            "devDependency": tag.is_dev,
            "location": {"file": "<builtin>", "line": 0, "column": 0},
        })
    });
    let repo = match usage.file.split_once("//") {
        Some((repo, _)) if repo.starts_with('@') => repo.to_owned(),
        _ => format!("@{}", module.file.repo_name),
    };
    let mut fields = vec![
        ("extensionBzlFile", format!("{repo}//{}:{}", extension.file.package, extension.file.name).into()),
        ("extensionName", extension.symbol.as_str().into()),
    ];
    fields.extend(extension.isolation_key.clone().map(|key| ("isolationKey", Json::from(key))));
    fields.extend([("proxies", json!([])), ("tags", tags.collect()), ("repoOverrides", json!({}))]);
    Json::from_iter(fields)
}
