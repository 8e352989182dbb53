//! How a target is started, as a program or as a test.

use braze_core::{Artifact, ArtifactKind, Depset, name, paths};
use braze_graph::{Action, ActionKind, CommandLine, Part, Program, Spawn, Test};

use crate::Target;

pub fn program(target: Target) -> Option<Program> {
    let actual = target.actual();
    let files = actual.providers.default.files_to_run();
    let details = actual.details.as_ref().and_then(|details| details.run.as_ref());
    Some(Program {
        executable: files.executable.filter(|_| details.is_some() || actual.is_file())?,
        runfiles: files.runfiles_directory,
        arguments: details.map(|details| details.arguments.clone()).unwrap_or_default(),
        environment: details.map(|details| details.environment.clone()).unwrap_or_default(),
    })
}

pub fn test(target: Target) -> Option<Test> {
    let (details, config) = (target.details.as_ref()?, target.config?);
    let (run, attributes) = (details.run.as_ref()?, &details.attributes);
    let package = target.label.package_id();
    let logs = package.output_root(name(&format!("bazel-out/{}/testlogs", config.name)));
    Some(Test {
        owner: run.owner.clone(),
        log_directory: name(&format!("{logs}/{}", paths::join(&package.output_path(), &target.label.name))),
        size: name(attributes.get("size").as_str()),
        timeout: name(attributes.get("timeout").as_str()),
        shard_count: u32::try_from(attributes.get("shard_count").as_int()).ok().filter(|count| *count > 1).unwrap_or(0),
        flaky: attributes.get("flaky").as_bool(),
        tags: attributes.get("tags").as_strings().to_vec(),
        requirements: run.requirements.clone(),
        exec_properties: run.exec_properties.clone(),
        shell_environment: config.shell_environment.clone(),
        coverage: run.coverage.clone(),
    })
}

/// For `aquery`: an action for each shard of a test, with what its rule says. Execution adds the set-up and the flags.
pub fn test_actions(target: Target) -> Vec<Action> {
    if !target.declared.rule().is_some_and(|rule| rule.class.is_test) {
        return Vec::new();
    }
    let (Some(test), Some(program)) = (test(target), program(target)) else { return Vec::new() };
    let words = [name(&program.executable.short_path())].into_iter().chain(program.arguments.iter().copied());
    let spawn = Spawn {
        command: CommandLine { parts: words.map(Part::Word).collect() },
        environment: program.environment,
        requirements: test.requirements,
        exec_properties: test.exec_properties,
        ..Spawn::default()
    };
    let files = [program.executable].into_iter().chain(program.runfiles).collect();
    let inputs = Depset::union([files].into_iter().chain(test.coverage.map(|coverage| coverage.inputs)));
    let mut actions = Vec::new();
    for shard in 1..=test.shard_count.max(1) {
        let mut folder = test.log_directory.to_string();
        let mut progress = "Testing %{label}".to_owned();
        if test.shard_count > 1 {
            folder += &format!("/shard_{shard}_of_{}", test.shard_count);
            progress += &format!(" (shard {shard} of {})", test.shard_count);
        }
        let output = |file| Artifact::generated(&folder, file, ArtifactKind::File, target.label);
        actions.push(Action {
            owner: test.owner.clone(),
            mnemonic: name!("TestRunner"),
            progress: name(&progress),
            inputs: inputs.clone(),
            outputs: vec![output("test.log"), output("test.xml")],
            kind: ActionKind::Spawn(Box::new(spawn.clone())),
        });
    }
    actions
}
