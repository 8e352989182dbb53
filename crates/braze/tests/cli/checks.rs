//! What a build adds to a failure, and the checks that bring one forward.

use insta::assert_snapshot;

use crate::harness::{Run, Workspace};

/// What follows the build's own last line.
fn explanation(run: &Run) -> &str {
    assert_eq!(run.code, 1, "{run}");
    run.stderr.split_once("\nCause: ").unwrap_or_else(|| panic!("{run}")).1
}

/// The flags of the first fix, as a shell would get them.
fn first_flags(run: &Run) -> &str {
    explanation(run).split_once("\nFix: ").unwrap().1.lines().nth(1).unwrap().trim()
}

const STRICT_DEPENDENCY: &str = r#"
    -- WORKSPACE --
    local_repository(name = "dep", path = "dep")
    -- .bazelrc --
    common --noenable_bzlmod
    -- BUILD --
    cc_library(name = "own", srcs = ["own.c"])
    cc_library(name = "strict", srcs = ["strict.c"], copts = ["-Werror=unused-variable"])
    cc_binary(name = "app", srcs = ["app.c"], deps = [":own", "@dep"])
    genrule(name = "generated", outs = ["out"], cmd = "$(location :app) > $@", tools = [":app"])
    -- own.c --
    int own(void) { return 0; }
    -- strict.c --
    void strict(void) { int unused; }
    -- app.c --
    int dep(void);
    int main(void) { return dep(); }
    -- dep/WORKSPACE --
    -- dep/BUILD --
    cc_library(name = "dep", srcs = ["dep.c"], copts = ["-Werror=unused-variable"], visibility = ["//visibility:public"])
    -- dep/dep.c --
    int dep(void) { int unused; return 0; }
"#;

#[test]
fn a_dependencys_werror_is_cured_by_the_flag_offered_and_nothing_else_rebuilds() {
    let workspace = Workspace::new(STRICT_DEPENDENCY);
    let failed = workspace.braze("build -k //:app");
    assert_snapshot!(explanation(&failed), @"
    `-Werror` makes `-Wunused-variable` fatal in `@dep`. [warning-as-error]
      in: @dep//:dep (Compiling external/dep/dep.c)
      line 5: external/dep/dep.c:1:21: error: unused variable 'unused' [-Werror=unused-variable]
    Fix: Let it stay a warning there. Nothing else is rebuilt.
           '--per_file_copt=external/dep/.*@-Wno-error=unused-variable'
     Or: With braze, let warnings stay warnings in all external repositories.
           --external_warnings=allow
     Or: Update `@dep` to a version that knows this compiler.
    ");
    assert_eq!(workspace.braze("explain").ok().stdout, format!("Cause: {}", explanation(&failed)));
    let cured = workspace.braze(&format!("build -s //:app {}", first_flags(&failed))).ok();
    assert!(cured.stderr.contains("dep.c") && !cured.stderr.contains("own.c"), "{cured}");

    let failed = workspace.braze("build //:generated");
    assert!(first_flags(&failed).starts_with("'--host_per_file_copt="), "{failed}");
    workspace.braze(&format!("build //:generated {}", first_flags(&failed))).ok();
}

#[test]
fn external_warnings_can_be_allowed_up_front_but_not_the_projects_own() {
    let workspace = Workspace::new(STRICT_DEPENDENCY);
    workspace.braze("build --external_warnings=allow //:app //:generated").ok();
    assert_eq!(workspace.braze("build --external_warnings=allow //:strict").code, 1);
}

const HOLLOW_LIBRARY: &str = r#"
    -- BUILD --
    cc_library(name = "user", srcs = ["user.cc"], alwayslink = True)
    cc_library(name = "shapes", srcs = ["shapes.cc"])
    cc_binary(name = "libhollow.so", linkshared = True, deps = [":user", ":shapes"], linkopts = ["-Wl,-z,now"])
    cc_binary(name = "tool", srcs = ["tool.cc", ":libhollow.so"], linkopts = ["-Wl,--allow-shlib-undefined"])
    genrule(name = "runs", outs = ["ran"], cmd = "$(location :tool) > $@", tools = [":tool"])
    genrule(name = "survives", outs = ["survived"], cmd = "$(location :tool) > $@ || true", tools = [":tool"])
    -- user.cc --
    namespace shapes { struct Square { static int Area(int); }; }
    int Use() { return shapes::Square::Area(2); }
    -- shapes.cc --
    namespace shapes { int Area(int side) { return side * side; } }
    -- tool.cc --
    int Use();
    int main() { return Use(); }
"#;

#[test]
fn a_generator_that_cannot_start_fails_at_its_link() {
    let failed = Workspace::new(HOLLOW_LIBRARY).braze("build //:runs");
    assert!(!failed.stderr.contains("Executing genrule"), "{failed}");
    assert_snapshot!(explanation(&failed), @"
    A program cannot start: `libhollow.so` uses `shapes::Square::Area(int)`, which nothing defines. [runtime-undefined-symbol]
      in: //:tool (Linking tool [for tool])
      line 5: tool: symbol lookup error: libhollow.so: undefined symbol: _ZN6shapes6Square4AreaEi
      Used by `user.pic.o` of //:user.
      Nearest: `shapes::Area(int)`, in another scope, in `shapes.pic.o` of //:shapes.
    Fix: If `shapes::Area` in //:shapes is meant to be `shapes::Square::Area`, give it that name.
    ");
}

#[test]
fn a_program_that_the_build_does_not_depend_on_starting_gets_a_warning() {
    let run = Workspace::new(HOLLOW_LIBRARY).braze("build //:survives").ok();
    assert_snapshot!(run.stderr.lines().find(|line| line.starts_with("WARNING")).unwrap(), @"WARNING: //:tool cannot start without `shapes::Square::Area(int)`, which libhollow.so uses and nothing defines.");
}

#[test]
fn plugins_and_weak_symbols_pass_in_silence() {
    let workspace = Workspace::new(HOLLOW_LIBRARY);
    assert!(!workspace.braze("build //:libhollow.so").ok().stderr.contains("WARNING"));
    workspace.write("user.cc", "[[gnu::weak]] int Optional();\nint Use() { return Optional ? Optional() : 0; }");
    assert!(!workspace.braze("build //:runs").ok().stderr.contains("WARNING"));
}

#[test]
fn a_symbol_is_traced_to_a_target_that_is_no_dependency() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_library(name = "area", srcs = ["area.cc"])
        cc_binary(name = "app", srcs = ["app.cc"])
        -- area.cc --
        int Area(int side) { return side * side; }
        -- app.cc --
        int Area(int);
        int main() { return Area(0); }
        "#,
    );
    workspace.braze("build //:area").ok();
    let failed = workspace.braze("build //:app");
    let lines = explanation(&failed).lines().filter(|line| !line.starts_with("  line "));
    assert_snapshot!(lines.collect::<Vec<_>>().join("\n"), @"
    Nothing in the link defines `Area(int)`. [link-undefined-symbol]
      in: //:app (Linking app)
      Used by `app.pic.o` of //:app.
      Nearest: `Area(int)`, which is not linked in, in `area.pic.o` of //:area.
    Fix: Add //:area to the `deps` of //:app. If it is there already, give it `alwayslink = True`.
    ");
}

#[test]
fn a_link_that_is_sure_to_overflow_is_not_started() {
    // The heavy sections take no room in their objects, only in the link. The ballast makes it worth a look.
    let workspace = Workspace::new(STRICT_DEPENDENCY);
    workspace.add(
        r#"
        -- BUILD --
        cc_library(name = "own", srcs = ["own.s"], alwayslink = True)
        cc_library(name = "last", srcs = ["own.c"], alwayslink = True)
        cc_binary(name = "libbig.so", linkshared = True, deps = ["@dep", ":own", ":last"])
        -- own.s --
        .section .debug_info, "", @nobits
        .zero 0x50000000
        .section .ballast
        .zero 0x10000000
        -- dep/BUILD --
        cc_library(name = "dep", srcs = ["dep.s"], alwayslink = True, visibility = ["//visibility:public"])
        -- dep/dep.s --
        .section .debug_info, "", @nobits
        .zero 0xc0000000
        "#,
    );
    assert_snapshot!(explanation(&workspace.braze("build -c dbg //:libbig.so")), @"
    The debug information passed 4 GiB, which is all that 32-bit DWARF offsets can reach. [debug-relocation-overflow]
      in: //:libbig.so (Linking libbig.so)
      line 11: error: relocation overflow is certain: .debug_info would hold 4.25 GiB. Not linking.
      The inputs hold 4.25 GiB of `.debug_info`.
      Heaviest: @dep//:dep 3.00 GiB, //:own 1.25 GiB, //:last 0.00 GiB.
    Fix: Use 64-bit offsets (GCC 11, Clang 12 or later).
           --copt=-gdwarf64
     Or: Keep most debug information out of the link, in `.dwo` files.
           --fission=yes
     Or: Leave out the heaviest, which brings it to 1.25 GiB.
           '--per_file_copt=external/dep/.*@-g0'
    ");
}
