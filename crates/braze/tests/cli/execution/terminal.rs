use super::assert_has;
use crate::harness::Workspace;

#[test]
fn a_terminal_gets_colour_and_progress_in_place_but_the_log_stays_plain() {
    // The action ends once it has been shown.
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "g", outs = ["o"], local = True, cmd = "until grep -q 'Executing genrule' ../../../screen; do sleep 0.02; done; touch $@")
        "#,
    );
    let screen = std::fs::File::create(workspace.path("../screen")).unwrap();
    workspace.run(workspace.command("build :g --show_progress --curses=yes --color=yes").stderr(screen)).ok();
    let (screen, log) = (workspace.read("../screen"), workspace.read("../base/command.log"));
    assert_has(&screen, "[0 / 1]\n    Executing genrule //:g; ");
    assert_has(&screen, "\r\x1b[2A\x1b[JTarget //:g up-to-date:\n  bazel-bin/o\n\x1b[1;32mINFO: \x1b[0mElapsed time");
    assert!(log.contains("INFO: Elapsed time") && !log.contains(['\x1b', '\r']), "{log}");
}

#[test]
fn filters_hide_kinds_of_message() {
    let workspace = Workspace::new("-- BUILD --\nprint('chatter')\nfilegroup(name = 'f')");
    assert_eq!(workspace.braze("build :f --ui_event_filters=-info,-debug,-stderr").ok().stderr, "");
}
