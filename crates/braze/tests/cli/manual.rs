//! The commands of the README and the tutorial do what those pages say.

use std::path::Path;

use regex::Regex;

use crate::harness::{BRAZE, Workspace};

fn project_file(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// Runs each `$` line of a `console` block, which must print the lines below it, and fail only if those give a cause.
/// Writes each block of source to the file that its first line names. Gives the number of commands.
fn follow(page: &str, workspace: &Workspace) -> usize {
    let text = std::fs::read_to_string(project_file(page)).unwrap();
    let search_path = format!("{}:/usr/bin:/bin", Path::new(BRAZE).parent().unwrap().display());
    let varying = Regex::new(r"\[TIME\]|\d+\.\d+s| +").unwrap();
    let mut commands = 0;
    for block in text.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        if matches!(language, "c++" | "starlark") {
            workspace.write(body.lines().next().unwrap().trim_start_matches(['/', '#', ' ']), body);
        } else if language == "console" {
            for step in format!("\n{body}").split("\n$ ").skip(1) {
                let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
                let run = workspace.run(workspace.program("sh").args(["-c", command]).env("PATH", &search_path));
                assert_eq!(run.code != 0, expected.contains("Cause: "), "{command}\n{run}");
                let printed = run.to_string();
                for line in expected.lines() {
                    let is_printed = varying.replace_all(&printed, "").contains(&*varying.replace_all(line, ""));
                    assert!(is_printed, "'{command}' does not print '{line}':\n{run}");
                }
                commands += 1;
            }
        }
    }
    commands
}

#[test]
fn the_tutorial_works_from_an_empty_folder() {
    let workspace = Workspace::new("");
    for file in ["MODULE.bazel", "../home/.bazelrc"] {
        std::fs::remove_file(workspace.path(file)).unwrap();
    }
    assert!(follow("docs/tutorial.md", &workspace) > 10);
}

#[test]
fn the_readme_shows_what_the_example_prints() {
    let workspace = Workspace::new("");
    workspace.run(workspace.program("cp").args(["-r", &project_file("examples/hello/."), "."])).ok();
    assert_eq!(follow("README.md", &workspace), 2);
}
