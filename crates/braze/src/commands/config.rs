//! `config`: the configurations that builds and queries have analysed, which Bazel's server would remember.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::Write as _;

use braze_analysis::Config;
use braze_core::{Dialect, Result, error};
use braze_options::{Flag, Invocation, flag};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::exit::{Failure, Outcome};
use crate::stdout;

/// In the output base, with a line of JSON for each configuration. `clean` removes it.
const FILE: &str = "state/configurations-1";
/// Past this size the file starts afresh.
const LARGEST: usize = 4 << 20;
const SETTINGS: &str = "user-defined";

#[derive(Serialize, Deserialize)]
struct Stored {
    checksum: String,
    mnemonic: String,
    is_tool: bool,
    /// The Bazel whose defaults the other flags have.
    major_version: u32,
    flags: BTreeMap<String, String>,
    settings: BTreeMap<String, String>,
}

/// Values by flag, by Bazel's class of options.
type Classes = BTreeMap<&'static str, BTreeMap<String, String>>;

/// Only `config` would miss them, so no failure counts.
pub fn remember_configurations(invocation: &Invocation, configurations: &[Config]) {
    let path = invocation.output_base.join(FILE);
    let mut known = fs::read_to_string(&path).unwrap_or_default();
    if known.len() > LARGEST {
        known.clear();
        drop(fs::remove_file(&path));
    }
    // The checksum is the first field.
    let known: BTreeSet<&str> = known.lines().filter_map(|line| line.split('"').nth(3)).collect();
    let mut added = String::new();
    for config in configurations.iter().filter(|config| !known.contains(config.checksum.as_str())) {
        let mut settings = BTreeMap::new();
        for (label, value) in config.settings.iter() {
            settings.insert(label.to_string(), value.to_value().to_string().trim_matches('"').to_owned());
        }
        let stored = Stored {
            checksum: config.checksum.to_string(),
            mnemonic: config.name.to_string(),
            is_tool: config.is_tool,
            major_version: config.flags.dialect().major,
            flags: config.flags.changed().map(|(name, value)| (name.to_owned(), value.as_in_java())).collect(),
            settings,
        };
        _ = writeln!(added, "{}", serde_json::to_string(&stored).unwrap_or_default());
    }
    if !added.is_empty() {
        drop(path.parent().map(fs::create_dir_all));
        let opened = File::options().create(true).append(true).open(&path);
        drop(opened.and_then(|mut file| file.write_all(added.as_bytes())));
    }
}

pub fn run(invocation: &Invocation) -> Outcome {
    let is_json = match invocation.flags[flag::OUTPUT].as_deref().unwrap_or("text") {
        "text" => false,
        "json" => true,
        other => return Err(Failure::usage(error!("config has no output '{other}'").with_hint("choose text or json"))),
    };
    let text = fs::read_to_string(invocation.output_base.join(FILE)).unwrap_or_default();
    let parsed = text.lines().filter_map(|line| serde_json::from_str::<Stored>(line).ok());
    let all: BTreeMap<String, Stored> = parsed.map(|stored| (stored.checksum.clone(), stored)).collect();
    if all.is_empty() {
        let error = error!("No configurations found").with_hint("build something first, or ask cquery about it");
        return Err(Failure::usage(error));
    }
    let named = |prefix: &str| find(&all, prefix).map_err(Failure::usage);
    let dumps_all = invocation.flags[flag::DUMP_ALL];
    stdout::print(&match (&invocation.targets[..], is_json) {
        ([], true) if dumps_all => format!("{}\n", Value::from_iter(all.values().map(Stored::to_json))),
        ([], false) if dumps_all => all.values().map(Stored::to_text).collect(),
        ([], true) => format!("{}\n", json!({"configuration-IDs": Vec::from_iter(all.keys())})),
        ([], false) => {
            let line = |one: &Stored| {
                format!("{} {}{}\n", one.checksum, one.mnemonic, if one.is_tool { " (exec)" } else { "" })
            };
            format!("Available configurations:\n{}", all.values().map(line).collect::<String>())
        }
        ([only], true) => format!("{}\n", named(only)?.to_json()),
        ([only], false) => named(only)?.to_text(),
        ([first, second], _) => difference(named(first)?, named(second)?, is_json),
        _ => {
            return Err(Failure::usage(
                error!("Too many config ids").with_hint("name one to show it, or two to compare them"),
            ));
        }
    })
}

fn find<'a>(all: &'a BTreeMap<String, Stored>, prefix: &str) -> Result<&'a Stored> {
    let found: Vec<&Stored> = all.values().filter(|stored| stored.checksum.starts_with(prefix)).collect();
    let error = match found[..] {
        [only] => return Ok(only),
        [] => error!("No configuration found with ID prefix {prefix}"),
        _ => error!("Configuration identifier '{prefix}' is ambiguous"),
    };
    Err(error.with_hint("'braze config' lists them"))
}

impl Stored {
    fn classes(&self) -> Classes {
        let mut classes = Classes::new();
        for flag in Flag::all().iter().filter(|flag| flag.in_configuration()) {
            let default = || flag.default_value(Dialect::of_major(self.major_version)).as_in_java();
            let value = self.flags.get(flag.name).cloned().unwrap_or_else(default);
            classes.entry(braze_query::options_class(flag.name)).or_default().insert(flag.name.to_owned(), value);
        }
        classes.entry("CoreOptions").or_default().insert("is exec configuration".to_owned(), self.is_tool.to_string());
        classes.insert(SETTINGS, self.settings.clone());
        classes
    }

    fn to_json(&self) -> Value {
        let classes: Vec<_> =
            self.classes().into_iter().map(|(name, options)| json!({"name": name, "options": options})).collect();
        json!({
            "skyKey": format!("BuildConfigurationKey[{}]", self.checksum),
            "configHash": self.checksum,
            "mnemonic": self.mnemonic,
            "isExec": self.is_tool,
            "fragments": [],
            "fragmentOptions": classes,
        })
    }

    fn to_text(&self) -> String {
        format!("BuildConfigurationValue {}:\n{}", self.checksum, as_text(&self.classes()))
    }
}

fn as_text(classes: &Classes) -> String {
    let mut text = String::new();
    for (class, options) in classes.iter().filter(|(_, options)| !options.is_empty()) {
        _ = writeln!(text, "FragmentOptions {class} {{");
        for (name, value) in options {
            _ = writeln!(text, "  {name}: {value}");
        }
        text += "}\n";
    }
    text
}

fn difference(first: &Stored, second: &Stored, is_json: bool) -> String {
    let (left, right) = (first.classes(), second.classes());
    let mut as_json = Vec::new();
    let mut as_lines = Classes::new();
    for (class, options) in &left {
        let mut differing = serde_json::Map::new();
        for name in BTreeSet::from_iter(options.keys().chain(right[class].keys())) {
            let [one, other] = [options, &right[class]].map(|side| side.get(name).map_or("null", String::as_str));
            if one != other {
                differing.insert(name.clone(), json!({"first": one, "second": other}));
                as_lines.entry(class).or_default().insert(name.clone(), format!("{one}, {other}"));
            }
        }
        if !differing.is_empty() {
            as_json.push(json!({"name": class, "optionsDiff": differing}));
        }
    }
    if is_json {
        let diff = json!({"configHash1": first.checksum, "configHash2": second.checksum, "fragmentsDiff": as_json});
        return format!("{diff}\n");
    }
    format!("Displaying diff between configs {} and {}\n{}", first.checksum, second.checksum, as_text(&as_lines))
}
