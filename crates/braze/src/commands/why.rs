//! `why`: what made a target's actions run, the last time that any did. `--explain` says it of every action.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{SystemTime, UNIX_EPOCH};

use braze_core::{Error, Label, PackageId, RepoMapping, Result, did_you_mean, error, paths, report};
use braze_exec::journal::{self, Cause, Entry};
use braze_options::{Invocation, flag};

use crate::building::counted;
use crate::exit::{Failure, Outcome};
use crate::stdout;

const MOST_NAMED: usize = 3;

pub fn run(invocation: &Invocation) -> Outcome {
    if invocation.targets.is_empty() {
        return Err(Failure::usage(error!("name a target").with_hint("write braze why //package:target")));
    }
    let runs = journal::read(&invocation.output_base);
    let answers = invocation.targets.iter().map(|target| answer(invocation, &runs, target));
    stdout::print(&answers.collect::<Result<Vec<_>>>()?.join("\n"))
}

/// Writes the file of `--explain`, for the build that `began` then.
pub fn write_explanations(invocation: &Invocation, began: SystemTime) {
    let Some(path) = invocation.workspace_path_flag(flag::EXPLAIN) else { return };
    let began_ns = began.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i64;
    let runs = journal::read(&invocation.output_base);
    let (earlier, own) = runs.split_at(runs.iter().rposition(|run| run.build_ns < began_ns).map_or(0, |last| last + 1));
    let build = Build::new(earlier, own.iter());
    let given = invocation.given.iter().filter(|given| !given.is_startup);
    let options: Vec<_> = given.map(|given| given.without_secret().to_string()).collect();
    let mut text = format!("Build options: {}\n", options.join(" "));
    for run in own {
        text +=
            &format!("Executing action '{}': {}.", run.description, build.reason(run)).replace(char::is_control, " ");
        text.push('\n');
    }
    if let Err(cause) = std::fs::write(&path, text) {
        report::warning(Error::io("write", &path, &cause));
    }
}

fn answer(invocation: &Invocation, runs: &[Entry], target: &str) -> Result<String> {
    let here = PackageId::new("", invocation.relative_working_directory().as_str());
    let absolute = if target.starts_with(['/', '@', ':']) {
        target.to_owned()
    } else {
        format!("//{}", paths::join(&here.path, target))
    };
    let readings = [&absolute, target].map(|text| Label::parse(text, here, &RepoMapping::identity()));
    let wanted: Vec<String> = readings.iter().flatten().map(Label::to_string).collect();
    let is_wanted = |run: &&Entry| wanted.iter().any(|label| run.label == *label || as_typed(&run.label) == *label);
    let Some(last) = runs.iter().rfind(is_wanted) else {
        let label = readings[0].clone()?.to_string();
        let hint = did_you_mean(&label, runs.iter().map(|run| run.label.as_str()).collect::<BTreeSet<_>>());
        let hint =
            hint.unwrap_or_else(|| "build it first; a filegroup or an alias has no actions of its own".to_owned());
        return Err(error!("no action of {label} has run in this output base").with_hint(hint));
    };
    let (earlier, rest) = runs.split_at(runs.iter().position(|run| run.build_ns == last.build_ns).unwrap_or(0));
    let build = Build::new(earlier, rest.iter().filter(|run| run.build_ns == last.build_ns));
    let own: Vec<_> = rest.iter().filter(|run| run.build_ns == last.build_ns).filter(is_wanted).collect();
    let when = match rest.iter().map(|run| run.build_ns).collect::<BTreeSet<_>>().len() - 1 {
        0 => "in the last build that ran anything".to_owned(),
        later => format!("and none in the {} since", counted(later, "build")),
    };
    let mut text = format!("{} ran {} {when}:\n", last.label, counted(own.len(), "action"));
    text.extend(own.iter().map(|run| format!("  {}: {}\n", run.description, build.reason(run))));
    let roots = build.root_causes(own);
    if !roots.is_empty() {
        text += "It began with:\n";
        text.extend(roots.iter().map(|(reason, actions)| format!("  {}: {reason}\n", some_of(actions))));
    }
    Ok(text.replace(|c: char| c.is_control() && c != '\n', " "))
}

/// A module's label as its users write it: `@@abseil~//x` is `@abseil//x`.
fn as_typed(label: &str) -> String {
    let Some((repo, rest)) = label.strip_prefix("@@").and_then(|label| label.split_once("//")) else {
        return label.to_owned();
    };
    let parts: Vec<_> = repo.split(['~', '+']).collect();
    format!("@{}//{rest}", if parts.len() > 2 { parts[parts.len() - 1] } else { parts[0] })
}

/// The runs of one build.
struct Build<'a> {
    producers: HashMap<&'a str, &'a Entry>,
    /// Each action's run before, by first output.
    before: HashMap<Option<&'a String>, &'a Entry>,
}

impl<'a> Build<'a> {
    fn new(earlier: &'a [Entry], runs: impl Iterator<Item = &'a Entry>) -> Self {
        Self {
            producers: runs.flat_map(|run| run.outputs.iter().map(move |output| (output.as_str(), run))).collect(),
            before: earlier.iter().map(|run| (run.outputs.first(), run)).collect(),
        }
    }

    fn reason(&self, run: &Entry) -> String {
        let before = self.before.get(&run.outputs.first());
        let difference = |part: fn(&Entry) -> &Vec<String>| {
            let only_in = |this, other: &Entry| {
                part(this).iter().filter(|word| !part(other).contains(word)).cloned().collect::<Vec<_>>()
            };
            before.map(|before| [only_in(run, before), only_in(before, run)]).unwrap_or_default()
        };
        let detail =
            |parts: Vec<String>| if parts.is_empty() { String::new() } else { format!(" ({})", parts.join("; ")) };
        match run.cause {
            Cause::New => "it had not been built here".to_owned(),
            Cause::Failed => "it failed the time before".to_owned(),
            Cause::Unsure => "an input changed while it ran the time before".to_owned(),
            Cause::InputList => "its list of inputs changed".to_owned(),
            Cause::Recipe if run.words.is_empty() => "what it writes changed".to_owned(),
            Cause::Recipe => {
                let mut changes = Vec::new();
                for (how, words) in ["added", "removed"].into_iter().zip(difference(|run| &run.words)) {
                    if !words.is_empty() {
                        changes.push(format!("{how} {}", some_of(&words)));
                    }
                }
                format!("its command changed{}", detail(changes))
            }
            Cause::Environment => {
                let changed = difference(|run| &run.environment).concat();
                let names: BTreeSet<_> =
                    changed.iter().filter_map(|variable| Some(variable.rsplit_once('=')?.0.to_owned())).collect();
                format!("its environment changed{}", detail(names.into_iter().collect()))
            }
            Cause::Tool => format!("the program {} changed", run.words.first().map_or("that it runs", String::as_str)),
            Cause::Inputs if run.changed.is_empty() => "an input changed".to_owned(),
            Cause::Inputs => format!("{} changed", some_of(&run.changed)),
            Cause::Outputs => "an output had been changed or removed".to_owned(),
            Cause::Uncached => "its result is not to be reused".to_owned(),
        }
    }

    /// Follows changed inputs back to the actions of other targets that ran for a reason of their own.
    fn root_causes(&self, own: Vec<&'a Entry>) -> BTreeMap<String, Vec<String>> {
        let mut seen: BTreeSet<_> = own.iter().map(|run| &run.outputs).collect();
        let (mut pending, mut roots) = (own, BTreeMap::<_, Vec<_>>::new());
        while let Some(run) = pending.pop() {
            for earlier in run.changed.iter().filter_map(|input| self.producer(input)) {
                if !seen.insert(&earlier.outputs) {
                    continue;
                }
                let has_changed_source = earlier.changed.iter().any(|input| self.producer(input).is_none());
                if earlier.cause != Cause::Inputs || has_changed_source {
                    roots.entry(self.reason(earlier)).or_default().push(earlier.description.clone());
                }
                pending.push(earlier);
            }
        }
        roots
    }

    /// The file may lie in a generated directory.
    fn producer(&self, file: &str) -> Option<&'a Entry> {
        std::iter::successors(Some(file), |path| Some(path.rsplit_once('/')?.0))
            .find_map(|path| self.producers.get(path).copied())
    }
}

fn some_of(items: &[String]) -> String {
    let (named, others) = items.split_at(items.len().min(MOST_NAMED));
    named.join(", ") + &if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) }
}
