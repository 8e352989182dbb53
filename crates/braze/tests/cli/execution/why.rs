use crate::harness::Workspace;

#[test]
fn why_names_what_changed_and_where_it_began() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "header", srcs = ["value"], outs = ["value.h"], cmd = "cp $< $@")
        cc_library(name = "lib", srcs = ["lib.c", "value.h"], linkstatic = True)
        -- lib.c --
        #include "value.h"
        -- value --
        int value = 1;
        "#,
    );
    let why_after = |flags: &str| {
        workspace.braze(&format!("build :lib {flags}")).ok();
        let answer = workspace.braze("why lib").ok().stdout;
        regex::Regex::new("bazel-out/[^/]+/").unwrap().replace_all(&answer, "").into_owned()
    };
    assert_eq!(workspace.braze("why :lib").code, 1);
    assert!(why_after("").contains("Compiling lib.c: it had not been built here\n"));
    workspace.write("value", "int value = 2;");
    insta::assert_snapshot!(why_after(""), @r"
    //:lib ran 2 actions in the last build that ran anything:
      Compiling lib.c: bin/value.h changed
      Linking liblib.a: bin/_objs/lib/lib.pic.o changed
    It began with:
      Executing genrule //:header: value changed
    ");
    assert!(why_after("--copt=-DNEW").contains("Compiling lib.c: its command changed (added -DNEW)\n"));
    assert!(
        why_after("--copt=-DNEW --action_env=TOKEN=secret")
            .contains("Compiling lib.c: its environment changed (TOKEN)\n")
    );
    assert!(workspace.braze("why :lob").stderr.contains("did you mean '//:lib'"));
}
