//! The `explain` command. What it makes of each kind of log is tested in `braze-explain`.

use std::fs::File;

use insta::assert_snapshot;

use crate::harness::Workspace;

const LOG: &str = "-- build.log --
ERROR: /home/ada/out/external/zlib/BUILD:1:1: Compiling a.c failed: (Exit 1): gcc failed: error executing command gcc
/home/ada/out/external/zlib/a.c:5:1: error: unused variable 'n' [-Werror=unused-variable]
";

#[test]
fn a_log_is_read_from_a_file_or_standard_input_anywhere() {
    let workspace = Workspace::new(LOG);
    let from_file = workspace.braze("explain build.log");
    assert_snapshot!(from_file, @r"
    exit 0
    -- stdout --
    Cause: `-Werror` makes `-Wunused-variable` fatal in `@zlib`. [warning-as-error]
      in: Compiling a.c
      line 2: /home/ada/out/external/zlib/a.c:5:1: error: unused variable 'n' [-Werror=unused-variable]
    Fix: Let it stay a warning there. Nothing else is rebuilt.
           '--per_file_copt=external/zlib/.*@-Wno-error=unused-variable'
     Or: With braze, let warnings stay warnings in all external repositories.
           --external_warnings=allow
     Or: Update `@zlib` to a version that knows this compiler.
    ");
    let log = File::open(workspace.path("build.log")).unwrap();
    assert_eq!(workspace.run(workspace.command("explain -").stdin(log).current_dir("/")).stdout, from_file.stdout);
}

#[test]
fn formats_are_for_scripts_and_bug_trackers() {
    let workspace = Workspace::new(LOG);
    assert_snapshot!(workspace.braze("explain build.log --format=json"), @r#"
    exit 0
    -- stdout --
    {
      "findings": [
        {
          "cause": "warning-as-error",
          "line": 2,
          "evidence": "/home/ada/out/external/zlib/a.c:5:1: error: unused variable 'n' [-Werror=unused-variable]",
          "target": null,
          "summary": "`-Werror` makes `-Wunused-variable` fatal in `@zlib`.",
          "fixes": [
            {
              "text": "Let it stay a warning there. Nothing else is rebuilt.",
              "flags": [
                "--per_file_copt=external/zlib/.*@-Wno-error=unused-variable"
              ]
            },
            {
              "text": "With braze, let warnings stay warnings in all external repositories.",
              "flags": [
                "--external_warnings=allow"
              ]
            },
            {
              "text": "Update `@zlib` to a version that knows this compiler.",
              "flags": []
            }
          ],
          "subjects": [
            "unused-variable"
          ],
          "action": {
            "description": "Compiling a.c",
            "target": null,
            "repository": "zlib",
            "configuration": null,
            "for_tool": false,
            "status": "Exit 1",
            "tool": "gcc",
            "command": "gcc",
            "environment": {}
          }
        }
      ]
    }
    "#);
    let markdown = workspace.braze("explain --format markdown build.log").ok().stdout;
    assert!(markdown.contains("~/out/external/zlib/a.c:5:1") && !markdown.contains("ada"), "{markdown}");
}

#[test]
fn what_cannot_be_read_is_refused() {
    let workspace = Workspace::new(LOG);
    let lines = ["explain", "explain gone.log", "explain .", "explain a b", "explain --format=xml build.log"];
    assert_snapshot!(lines.map(|line| workspace.braze(line).to_string()).concat(), @r"
    exit 2
    -- stderr --
    ERROR: braze has not built anything here
    hint: name a log, or pass - to read standard input
    exit 2
    -- stderr --
    ERROR: cannot read gone.log: No such file or directory (os error 2)
    exit 2
    -- stderr --
    ERROR: cannot read .: Is a directory (os error 21)
    exit 2
    -- stderr --
    ERROR: explain reads one log
    hint: join several with `cat A B | braze explain -`
    exit 2
    -- stderr --
    ERROR: While parsing option --format=xml: 'xml' is not valid
    hint: write one of text, json, markdown
    ");
}
