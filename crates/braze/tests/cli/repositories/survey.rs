//! What an offline build says about all that it lacks, and Python's packages.

use insta::assert_snapshot;

use super::{LOAD_HTTP, concatenation};
use crate::harness::Workspace;

#[test]
fn one_run_looks_past_every_missing_load() {
    let archives: String = ["apple", "go", "helpers", "lib", "python", "unused"]
        .map(|name| format!("http_archive(name = '{name}', url = 'https://example.invalid/{name}.zip')\n"))
        .concat();
    let workspace = Workspace::new(&format!(
        "-- .bazelrc --
common --noenable_bzlmod
-- WORKSPACE --
{LOAD_HTTP}
{archives}
load('@go//:deps.bzl', 'go_dependencies')
go_dependencies()
load('@gazelle//:deps.bzl', 'gazelle_dependencies')
gazelle_dependencies()
load('@python//:toolchains.bzl', 'interpreter')
interpreter(name = 'cpython')
-- BUILD --
load('@apple//:ios.bzl', 'ios_application')
load('@helpers//:flags.bzl', 'if_fast')
ios_application(name = 'phone')
genrule(name = 'out', srcs = ['@lib//:a', '@cpython//:a'] + if_fast([]), outs = ['out.txt'], cmd = 'cat $(SRCS) > $@')"
    ));
    let said = workspace.braze("fetch //:out").errors();
    assert_snapshot!(said, @"
    ERROR: --offline: 5 downloads are not at hand:
    needed by the build:
      helpers (unpinned)
        https://example.invalid/helpers.zip
      lib (unpinned)
        https://example.invalid/lib.zip
      python (unpinned)
        https://example.invalid/python.zip
    only loaded so far, so that a stub will do:
      apple (unpinned)
        https://example.invalid/apple.zip
      go (unpinned)
        https://example.invalid/go.zip
    hint: put each that is needed in one folder, as NAME/ or NAME.tar.gz, and add
      --repo_source_dir=FOLDER
    for those that are only loaded, do the same or add
      --stub_repository=apple,go
    or use --distdir, --system_library, or --vendor_dir after 'braze vendor' where there is a network
    ");

    workspace.add(
        "-- ../sources/helpers/BUILD --\n-- ../sources/helpers/flags.bzl --\nif_fast = list
-- ../sources/lib/BUILD --\nexports_files(['a'])\n-- ../sources/lib/a --\nlib
-- ../sources/python/BUILD --\n-- ../sources/python/toolchains.bzl --
interpreter = repository_rule(lambda ctx: [ctx.file('a', 'cpython'), ctx.file('BUILD', 'exports_files([\"a\"])')][0])",
    );
    let pasted = said.lines().map(str::trim).filter(|line| line.starts_with("--")).collect::<Vec<_>>().join(" ");
    assert_eq!(workspace.out(&pasted.replace("FOLDER", "../sources")), "lib\ncpython");
}

#[test]
fn a_stub_that_is_needed_is_named_with_its_download_and_mended_by_its_folder() {
    let workspace = Workspace::new(&format!(
        "-- WORKSPACE --\n{LOAD_HTTP}\nhttp_archive(name = 'lib', url = 'https://example.invalid/lib.zip')
-- ../sources/README --"
    ));
    workspace.write("BUILD", concatenation(&["@lib//:a"]));
    let flags = "--stub_repository=lib --repo_source_dir=../sources";
    assert_snapshot!(workspace.braze(&format!("fetch {flags} //:out")).errors(), @"
    ERROR: [WORKSPACE]/BUILD:1:8: in srcs attribute of genrule rule //:out: @lib//:a is needed, but its repository is a stub
    hint: take it out of --stub_repository, or leave out the targets that need it
    ERROR: --offline: 1 download is not at hand:
    needed by the build:
      lib (unpinned)
        https://example.invalid/lib.zip
    hint: put each that is needed in [TEMP]/sources, as NAME/ or NAME.tar.gz
    or use --distdir, --system_library, or --vendor_dir after 'braze vendor' where there is a network
    ");
    workspace.add("-- ../sources/lib/BUILD --\nexports_files(['a'])\n-- ../sources/lib/a --\nlib");
    assert_eq!(workspace.out(flags), "lib\n");
}

#[test]
fn a_build_file_that_the_workspace_brings_names_further_repositories() {
    let workspace = Workspace::new(&format!(
        "-- WORKSPACE --\n{LOAD_HTTP}
http_archive(name = 'outer', url = 'https://example.invalid/outer.zip', build_file = '//:outer.BUILD', patches = ['//:a.patch'])
http_archive(name = 'inner', url = 'https://example.invalid/inner.zip')
-- a.patch --
-- outer.BUILD --
filegroup(name = 'a', srcs = ['a.txt', '@inner//:b'], visibility = ['//visibility:public'])"
    ));
    workspace.write("BUILD", concatenation(&["@outer//:a"]));
    let listed = workspace.braze("fetch --list //:out").ok().stdout;
    assert_eq!(
        listed,
        "inner unpinned https://example.invalid/inner.zip\nouter unpinned https://example.invalid/outer.zip\n"
    );
    assert!(!workspace.has_repository("outer"));
}

#[test]
fn a_survey_leaves_what_was_fetched_alone() {
    let workspace = Workspace::new(&format!(
        "-- WORKSPACE --
{LOAD_HTTP}
http_archive(name = 'rules', url = 'https://example.invalid/rules.zip')
load('@rules//:deps.bzl', 'deps')
deps()
-- ../rules/BUILD --
-- ../rules/deps.bzl --
made = repository_rule(lambda ctx: [ctx.file('a', 'made'), ctx.file('BUILD', 'exports_files([\"a\"])')][0])
deps = lambda: made(name = 'made')"
    ));
    workspace.write("BUILD", concatenation(&["@made//:a"]));
    assert_eq!(workspace.out("--noenable_bzlmod --repo_source=rules=../rules"), "made");
    let said = workspace.braze("build -k --noenable_bzlmod //:out").errors();
    assert!(said.contains("needed too, and declared by a repository that is missing or a stub:\n  made"), "{said}");
    assert!(!said.contains("--stub_repository"), "{said}");
    assert_eq!(workspace.read("../base/external/made/a"), "made");
}

#[test]
fn a_program_that_offline_stops_is_blamed_on_the_flag() {
    let workspace = Workspace::new("-- BUILD --\n-- WORKSPACE --\nload('//:rule.bzl', 'asks')\nasks(name = 'asks')");
    let fails_after = |script: &str| {
        let call = format!("ctx.execute(['python3', '-c', {script:?}]).return_code and fail('no luck')");
        workspace.write("rule.bzl", format!("asks = repository_rule(lambda ctx: {call})"));
        workspace.braze("fetch --repo=@asks").errors()
    };
    assert_snapshot!(fails_after("import socket; socket.create_connection(('127.0.0.1', 9))"), @"
    ERROR: [WORKSPACE]/rule.bzl:1:148: error during the fetch of repository 'asks': no luck
        in lambda at [WORKSPACE]/rule.bzl:1:148
        in asks at [WORKSPACE]/WORKSPACE:2:5
    hint: --offline kept python3 from the network: leave that flag out, or supply the finished repository with --override_repository=asks=DIR
    ");
    assert!(!fails_after("1 / 0").contains("--offline"));
}

/// A rule that runs pip as rules_python's does, and an index with one package.
#[test]
fn pip_works_offline_from_the_folder_that_vendor_fills() {
    let workspace = Workspace::new(
        r#"
        -- rule.bzl --
        def _wheel(ctx):
            isolated = [] if ctx.getenv("RULES_PYTHON_PIP_ISOLATED") == "0" else ["--isolated"]
            pip = [str(ctx.workspace_root) + "/../venv/bin/pip"] + isolated
            index = ["--index-url", ctx.attr.index, "--retries=0", "--disable-pip-version-check"]
            result = ctx.execute(pip + ["download", "--no-deps", ctx.attr.requirement.split(" ")[0]] + index)
            if result.return_code:
                fail(result.stderr)
            ctx.extract("tiny-1.0-py3-none-any.whl")
            ctx.file("BUILD", "exports_files(['tiny.py'])")
        wheel = repository_rule(_wheel, attrs = {"requirement": attr.string(), "index": attr.string()})
        -- ../package/tiny.py --
        print("tiny")
        -- ../package/tiny-1.0.dist-info/METADATA --
        Metadata-Version: 2.1
        Name: tiny
        Version: 1.0
        -- ../package/tiny-1.0.dist-info/WHEEL --
        Wheel-Version: 1.0
        -- ../www/tiny/index.html --
        <a href="../tiny-1.0-py3-none-any.whl">tiny-1.0-py3-none-any.whl</a>
        "#,
    );
    let pack = |folder: &str| format!("cd ../package; python3 -m zipfile -c {folder}/tiny-1.0-py3-none-any.whl *");
    workspace.shell(&format!("python3 -m venv ../venv; {}", pack("../www")));
    let index = format!("file://{}", workspace.path("../www").display());
    let call = format!("wheel(name = 'tiny', requirement = 'tiny==1.0 --hash=sha256:0', index = '{index}')");
    workspace.write("WORKSPACE", format!("load('//:rule.bzl', 'wheel')\n{call}"));
    workspace.write("BUILD", concatenation(&["@tiny//:tiny.py"]));

    workspace.braze("vendor --nooffline ../vendor").ok();
    workspace.braze("vendor --nooffline '--wheel_dir=../my wheels' ../other").ok();
    workspace.shell("rm -r ../www");
    workspace.braze("clean --expunge").ok();
    assert_snapshot!(workspace.braze("fetch //:out").errors(), @"
    ERROR: --offline: 1 download is not at hand:
    Python packages:
      'tiny==1.0'
    hint: get the Python packages where there is a network
      pip download --no-deps -d WHEELS 'tiny==1.0'
    and add
      --wheel_dir=WHEELS
    or use --distdir, --system_library, or --vendor_dir after 'braze vendor' where there is a network
    ");
    assert_eq!(workspace.out("--vendor_dir=../vendor"), "print(\"tiny\")\n");
    workspace.braze("clean --expunge").ok();
    assert_eq!(workspace.out("'--wheel_dir=../my wheels'"), "print(\"tiny\")\n");
    workspace.shell(&format!("echo rebuilt > ../package/tiny.py; {}", pack("'../my wheels'")));
    assert_eq!(workspace.out("'--wheel_dir=../my wheels'"), "rebuilt\n");
}
