use super::{assert_has, commands_run};
use crate::harness::Workspace;

const LIBRARY: &str = r#"
    -- BUILD --
    cc_binary(name = "app", srcs = ["app.c", "late/used one.h", "unused.h"], copts = ["-Iearly", "-Ilate"])
    -- app.c --
    #include "used one.h"
    int main(void) { return VALUE; }
    -- late/used one.h --
    #define VALUE 11
    -- unused.h --
"#;

#[test]
fn only_a_header_that_was_read_reruns_a_compile() {
    let workspace = Workspace::new(LIBRARY);
    assert_eq!(workspace.braze("run :app").code, 11);
    workspace.write("unused.h", "#error");
    assert_eq!(commands_run(&workspace.braze("build :app").ok()), 0);
    workspace.write("late/used one.h", "#define VALUE 12");
    assert_eq!(workspace.braze("run :app").code, 12);
}

#[test]
fn an_undeclared_header_is_an_error_unless_it_only_hides_a_declared_one() {
    let workspace = Workspace::new(LIBRARY);
    workspace.write("early/used one.h", "#define VALUE 12");
    assert_eq!(workspace.braze("run :app").code, 11);
    workspace.write("early/stray.h", "");
    workspace.write("app.c", "#include \"stray.h\"\nint main(void) { return 0; }");
    for strategy in ["sandboxed", "local"] {
        let run = workspace.braze(&format!("build :app --spawn_strategy={strategy}"));
        assert_eq!(run.code, 1);
        assert_has(&run.stderr, "undeclared inclusion(s) in rule '//:app':");
        assert_has(&run.stderr, "included by 'app.c':\n  'early/stray.h'\nhint: add each file");
    }
}
