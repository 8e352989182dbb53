use insta::assert_snapshot;

use super::concatenation;
use crate::harness::Workspace;

/// The module `notes` has an extension that makes one repository for each tag, and a hub that gathers them.
fn with_notes(root: &str) -> Workspace {
    let workspace = Workspace::new(
        r#"
        -- ../notes/MODULE.bazel --
        module(name = "notes", version = "2.0")
        use_extension("//:ext.bzl", "notes").add(name = "theirs")
        use_extension("//:ext.bzl", "notes", dev_dependency = True).add(name = "never")
        -- ../notes/BUILD --
        -- ../notes/ext.bzl --
        def _note(ctx):
            ctx.file("note", ctx.attr.text + "\n")
            ctx.file("BUILD", "filegroup(name = 'all_notes', srcs = %s, visibility = ['//visibility:public'])" % (ctx.attr.srcs or ["note"]))
        note = repository_rule(_note, attrs = {"text": attr.string(), "srcs": attr.string_list()})

        def _notes(ctx):
            names = []
            for module in ctx.modules:
                for tag in module.tags.add:
                    print(module.name, module.version, module.is_root, tag.name, ctx.is_dev_dependency(tag))
                    note(name = tag.name, text = ctx.read(tag.file) if tag.file else tag.name + ctx.getenv("MARK", ""))
                    names.append(tag.name)
            note(name = "hub", srcs = ["@%s//:all_notes" % name for name in names])
            return ctx.extension_metadata(reproducible = True)
        notes = module_extension(_notes, tag_classes = {"add": tag_class({"name": attr.string(mandatory = True), "file": attr.label()})})
        "#,
    );
    let head = "module(name = 'demo', version = '1.0')\nbazel_dep(name = 'notes')\nlocal_path_override(module_name = 'notes', path = '../notes')";
    workspace.write(
        "MODULE.bazel",
        format!("{head}\next = use_extension('@notes//:ext.bzl', 'notes')\nuse_repo(ext, all = 'hub')\n{root}"),
    );
    workspace.write("BUILD", concatenation(&["@all//:all_notes"]));
    workspace
}

#[test]
fn an_extension_sees_the_tags_of_every_module() {
    let workspace = with_notes(
        "ext.add(name = 'mine')\nuse_extension('@notes//:ext.bzl', 'notes', dev_dependency = True).add(name = 'dev')",
    );
    assert_snapshot!(workspace.braze("fetch //:out").ok().printed(), @"");
    assert_eq!(workspace.out(""), "mine\ndev\ntheirs\n");
    assert_eq!(workspace.out("--ignore_dev_dependency --override_module=notes=../notes"), "mine\ntheirs\n");
}

#[test]
fn an_extension_runs_again_only_when_what_it_read_changes() {
    let workspace = with_notes("ext.add(name = 'mine', file = '//:text')");
    workspace.write("text", "one");
    assert_eq!(workspace.out(""), "one\ntheirs\n");
    workspace.write("MODULE.bazel", format!("# a comment\n{}", workspace.read("MODULE.bazel")));
    assert_eq!(workspace.braze("build //:out").ok().printed(), "");
    workspace.write("text", "two");
    assert_eq!(workspace.out(""), "two\ntheirs\n");
    assert_eq!(workspace.out("--repo_env=MARK=!"), "two\ntheirs!\n");
    workspace.shell(r#"sed -i 's/tag.name + ctx/tag.name.upper() + ctx/' ../notes/ext.bzl"#);
    assert_eq!(workspace.out(""), "two\nTHEIRS\n");
}

#[test]
fn the_root_can_replace_a_repository_of_an_extension() {
    let root = "use_repo_rule('@notes//:ext.bzl', 'note')(name = 'better', text = 'better')\noverride_repo(ext, theirs = 'better')";
    assert_eq!(with_notes(root).out(""), "better\n");
}

#[test]
fn mistakes_are_named_with_their_place() {
    let roots = [
        "ext.ad(name = 'x')",
        "ext.add(nam = 'x')",
        "ext.add()",
        "ext.add(name = 'theirs')",
        "use_repo(ext, 'their')",
        "inject_repo(ext, theirs = 'notes')",
        "use_repo(use_extension('@notes//:ext.bzl', 'note'), 'their')",
    ];
    let errors = roots.map(|root| {
        let repo = if root.contains("'their')") { "their" } else { "all" };
        let errors = with_notes(root).braze(&format!("fetch --repo=@{repo}")).errors();
        errors.lines().filter(|line| !line.starts_with("DEBUG")).map(|line| format!("{line}\n")).collect::<String>()
    });
    assert_snapshot!(errors.concat(), @"");
}

#[test]
fn toolchains_of_the_root_come_first_then_those_of_workspace_then_those_of_other_modules() {
    let workspace = with_notes("register_toolchains('//:root')");
    workspace.add(
        r#"
        -- WORKSPACE --
        register_toolchains("//:workspace")
        -- ../notes/rules.bzl --
        _tool = rule(lambda ctx: [platform_common.ToolchainInfo(name = ctx.label.name)])
        user = rule(lambda ctx: print(ctx.toolchains[Label("//:type")].name), toolchains = ["//:type"])
        def tool(name):
            _tool(name = name + "_tool")
            native.toolchain(name = name, toolchain = name + "_tool", toolchain_type = Label("//:type"))
        -- ../notes/BUILD --
        load(":rules.bzl", "tool")
        toolchain_type(name = "type", visibility = ["//visibility:public"])
        tool("module")
        -- BUILD --
        load("@notes//:rules.bzl", "tool", "user")
        [tool(name) for name in ("root", "workspace")]
        user(name = "user")
        "#,
    );
    workspace.shell("echo \"register_toolchains('//:all')\" >> ../notes/MODULE.bazel");
    for (expected, then) in
        [("root", "sed -i /register/d MODULE.bazel"), ("workspace", "rm WORKSPACE"), ("module", "true")]
    {
        assert_eq!(workspace.braze("build //:user").ok().printed(), format!("{expected}_tool\n"));
        workspace.shell(then);
    }
}
