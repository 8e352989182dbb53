//! `cquery --show_config_fragments`: the parts of the configuration that a target can read, by Bazel's names for them.

use std::cell::RefCell;
use std::collections::BTreeSet;

use braze_analysis::{Role, Target};
use braze_load::Rule;
use braze_options::ConfigFragments;
use rustc_hash::FxHashMap;

use crate::node::Node;
use crate::universe::Universe;

/// Bazel's classes of options, each with words that occur in the names of its flags. The first that fits counts.
const CLASSES: [(&str, &[&str]); 7] = [
    ("ShellConfiguration$Options", &["shell_executable"]),
    ("PythonOptions", &["python", "_py"]),
    ("ProtoConfiguration$Options", &["proto"]),
    ("JavaOptions", &["java", "jvm"]),
    ("AppleCommandLineOptions", &["apple", "ios_", "macos_", "tvos_", "watchos_", "xcode"]),
    (
        "CppOptions",
        &[
            "cc_",
            "compiler",
            "conlyopt",
            "copt",
            "cpp",
            "crosstool",
            "cxxopt",
            "dynamic_mode",
            "fdo",
            "fission",
            "force_pic",
            "grte",
            "linkopt",
            "llvm",
            "lto",
            "malloc",
            "start_end_lib",
            "strip",
            "whole_archive",
        ],
    ),
    ("PlatformOptions", &["platforms", "host_platform", "platform_mappings", "toolchain"]),
];

/// The class that Bazel files a flag of the build configuration under.
pub fn options_class(flag: &str) -> &'static str {
    let fitting = CLASSES.iter().find(|(_, words)| words.iter().any(|word| flag.contains(word)));
    fitting.map_or("CoreOptions", |(class, _)| class)
}

fn fragment_class(fragment: &str) -> String {
    match fragment {
        "py" => "PythonConfiguration".to_owned(),
        "bazel_py" => "BazelPythonConfiguration".to_owned(),
        other => {
            let (first, rest) = other.split_at(other.chars().next().map_or(0, char::len_utf8));
            format!("{}{rest}Configuration", first.to_uppercase())
        }
    }
}

#[derive(Default)]
pub struct Fragments {
    transitive: RefCell<FxHashMap<Target, BTreeSet<String>>>,
}

impl Fragments {
    pub fn listed(&self, node: Node, universe: &Universe, reach: ConfigFragments) -> String {
        let mut names = BTreeSet::new();
        for target in node.configured.into_iter().chain(universe.aspects_of(node).iter().copied()) {
            match reach {
                ConfigFragments::Transitive => names.extend(self.with_dependencies(target)),
                _ => names.extend(direct(target)),
            }
        }
        Vec::from_iter(names).join(", ")
    }

    fn with_dependencies(&self, top: Target) -> BTreeSet<String> {
        let mut known = self.transitive.borrow_mut();
        let mut pending = vec![top];
        while let Some(&target) = pending.last() {
            let waiting = pending.len();
            pending.extend(target.dependencies().filter(|dep| !known.contains_key(dep)));
            if pending.len() == waiting {
                let mut names = direct(target);
                names.extend(target.dependencies().flat_map(|dep| known[dep].iter().cloned()));
                known.insert(target, names);
                pending.pop();
            }
        }
        known[top].clone()
    }
}

/// What its rule declares, the settings that it depends on, and what its `select()`s test.
fn direct(target: Target) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let Some(rule) = target.declared.rule().filter(|_| matches!(target.role, Role::Rule | Role::Alias { .. })) else {
        return names;
    };
    names.insert("CoreOptions".to_owned());
    names.extend(rule.class.fragments.iter().map(|fragment| fragment_class(fragment)));
    add_tested(rule, &mut names);
    let conditions = rule.conditions();
    for dep in [target].into_iter().chain(target.dependencies()) {
        match dep.rule() {
            Some(setting) if setting.class.build_setting.is_some() => _ = names.insert(setting.label.to_string()),
            Some(condition) if conditions.contains(&dep.requested_label()) => add_tested(condition, &mut names),
            _ => {}
        }
    }
    names
}

fn add_tested(rule: &Rule, names: &mut BTreeSet<String>) {
    if rule.class.name() != "config_setting" {
        return;
    }
    for (flag, value) in rule.get("values").string_pairs() {
        names.insert(match value.split_once('=') {
            Some((variable, _)) if flag == "define" => format!("--define:{variable}"),
            _ => options_class(flag).to_owned(),
        });
    }
    names.extend(rule.get("define_values").string_pairs().map(|(variable, _)| format!("--define:{variable}")));
    rule.get("flag_values").for_each_label(&mut |setting| _ = names.insert(setting.to_string()));
}
