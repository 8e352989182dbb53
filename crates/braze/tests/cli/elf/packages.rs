//! Repositories made of `.deb`, `.whl` and `.conda` files.

use insta::assert_snapshot;

use super::{assert_refused, build, prepared, shell};

/// One package of each kind, and a lock file of all three.
const PACKAGES: &str = r#"
    zip() { python3 -m zipfile -c "$@"; }
    mkdir -p ../make/{opt/rocm/{lib,doc},lib,info,wheel/inner} && out=$PWD && cd ../make
    echo one > opt/rocm/lib/liba.so.1.2 && ln -s liba.so.1.2 opt/rocm/lib/liba.so.1 && ln -s absent opt/rocm/lib/dangling
    ln -s /opt/rocm/lib/liba.so.1 opt/rocm/lib/absolute && touch opt/rocm/doc/{README,A::B.3}
    tar -cJf data.tar.xz ./opt && echo 2.0 > debian-binary && ar rc $out/a.deb debian-binary data.tar.xz
    touch wheel/libb.so.2 wheel/inner/{BUILD,data} && zip $out/b.whl wheel
    touch lib/libc3.so && echo '{"paths": [{"_path": "lib/libc3.so", "file_mode": "binary", "prefix_placeholder": "/x"}]}' > info/paths.json
    tar --zstd -cf pkg-c.tar.zst lib && tar --zstd -cf info-c.tar.zst info && zip $out/c.conda *-c.tar.zst
    cd $out
    entry() { echo "{\"name\": \"${1%.*}\", \"sha256\": \"$(sha256sum < $1 | cut -c-64)\", $2}"; }
    printf '\xef\xbb\xbf{"packages": [%s,\r\n%s, %s, %s]}' > lock.json \
        "$(entry a.deb "\"urls\": [\"file://$PWD/a.deb\"], \"arch\": \"amd64\", \"strip_prefix\": \"opt/rocm\"")" \
        '{"name": "a", "arch": "arm64", "sha256": "0", "url": "https://example.invalid/a.deb"}' \
        "$(entry b.whl '"path": "b.whl"')" "$(entry c.conda '"path": "c.conda"')"
"#;

#[test]
fn singly_and_from_a_lock_file() {
    let workspace = prepared(
        r#"
        -- MODULE.bazel --
        deb_archive = use_repo_rule("@braze//runtime:defs.bzl", "deb_archive")
        whl_archive = use_repo_rule("@braze//runtime:defs.bzl", "whl_archive")
        conda_archive = use_repo_rule("@braze//runtime:defs.bzl", "conda_archive")
        locked_packages = use_repo_rule("@braze//runtime:defs.bzl", "locked_packages")
        deb_archive(name = "a", archive = "//:a.deb", strip_prefix = "opt/rocm", includes = ["lib/**"], patches = ["//:a.patch"])
        whl_archive(name = "b", archive = "//:b.whl", build_file_content = "exports_files(['wheel/libb.so.2'])")
        conda_archive(name = "c", archive = "//:c.conda", add_prefix = "under")
        locked_packages(name = "locked", lock = "//:lock.json", arch = "amd64", excludes = ["**/README"])
        -- a.patch --
        --- lib/liba.so.1.2
        +++ lib/liba.so.1.2
        @@ -1 +1 @@
        -one
        +patched
        -- BUILD --
        genrule(name = "list", srcs = ["@a", "@b//:wheel/libb.so.2", "@c//:files", "@locked//:files"], outs = ["list.txt"],
                cmd = "for f in $(SRCS); do echo $$f $$(cat $$f); done | sed -E 's,^external/([^/]*[~+])?,,' > $@")
    "#,
        PACKAGES,
    );
    let run = build(&workspace, ":list @locked//b @locked//c:lib/libc3.so").ok();
    assert!(run.stderr.contains("c.conda: conda's build directory stays written in lib/libc3.so"), "{run}");
    assert!(run.stderr.contains("a.deb: no label can name 1 of its files, such as doc/A::B.3"), "{run}");
    assert_snapshot!(shell(&workspace, "cat bazel-bin/list.txt").stdout, @"
    a/lib/absolute patched
    a/lib/liba.so.1 patched
    a/lib/liba.so.1.2 patched
    b/wheel/libb.so.2
    c/under/lib/libc3.so
    locked/a/lib/absolute one
    locked/a/lib/liba.so.1 one
    locked/a/lib/liba.so.1.2 one
    locked/b/wheel/inner/data
    locked/b/wheel/libb.so.2
    locked/c/lib/libc3.so
    ");
}

#[test]
fn mistakes_are_named() {
    let workspace = prepared(
        r#"
        -- MODULE.bazel --
        deb_archive = use_repo_rule("@braze//runtime:defs.bzl", "deb_archive")
        conda_archive = use_repo_rule("@braze//runtime:defs.bzl", "conda_archive")
        locked_packages = use_repo_rule("@braze//runtime:defs.bzl", "locked_packages")
        deb_archive(name = "prefix", archive = "//:a.deb", strip_prefix = "usr")
        deb_archive(name = "sourceless")
        conda_archive(name = "kind", archive = "//:b.whl")
        locked_packages(name = "ambiguous", lock = "//:lock.json")
        locked_packages(name = "unpinned", lock = "//:unpinned.json")
        locked_packages(name = "climbing", lock = "//:climbing.json")
        -- climbing.json --
        {"packages": [{"name": "../a", "path": "a.deb", "sha256": "0"}]}
        -- unpinned.json --
        {"packages": [{"name": "a", "path": "a.deb"}]}
        -- BUILD --
        [alias(name = name, actual = "@%s//:files" % name) for name in ["prefix", "sourceless", "kind", "ambiguous", "unpinned", "climbing"]]
    "#,
        PACKAGES,
    );
    assert_refused(
        &workspace,
        "-k :all",
        &[
            "the prefix 'usr' is not in it; it has 'opt'",
            "give either `urls` or `archive`",
            "package 1 is called '../a', which cannot name its directory",
            "b.whl is no .conda package: it has no member pkg-*",
            "has two packages called a; choose with `arch`",
            "unpinned.json: package 1 has no \"sha256\"",
        ],
    );
}

#[test]
fn the_files_are_those_that_the_patches_leave() {
    let workspace = prepared(
        r#"
        -- MODULE.bazel --
        whl_archive = use_repo_rule("@braze//runtime:defs.bzl", "whl_archive")
        whl_archive(name = "p", archive = "//:p.whl", patches = ["//:add.patch", "//:remove.patch"])
        -- BUILD --
        genrule(name = "all_text", srcs = ["@p//:files"], outs = ["all.txt"], cmd = "cat $(SRCS) > $@")
    "#,
        r#"
        echo kept > kept && echo old > old && python3 -m zipfile -c p.whl kept old
        printf -- '--- /dev/null\n+++ new\n@@ -0,0 +1 @@\n+new\n' > add.patch
        printf -- '--- old\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n' > remove.patch
    "#,
    );
    build(&workspace, ":all_text").ok();
    assert_eq!(shell(&workspace, "cat bazel-bin/all.txt").stdout, "kept\nnew\n");
}

/// A bundle of one locked package, whose documents are those of a package that is not locked.
const LONE_PACKAGE: &str = r#"
    library ../lone/usr/lib/liblone.so.1 'int lone;' && mkdir -p ../lone/usr/share/doc && ln -s base ../lone/usr/share/doc/lone
    tar -C ../lone -czf lone.tar.gz usr
    printf '{"packages": [{"name": "lone", "path": "lone.tar.gz", "sha256": "%s", "url": "%s"}]}' \
        $(sha256sum < lone.tar.gz | cut -c-64) 'https://example.invalid/lone.tar.gz?token=secret' > lock.json
    echo 'locked_packages = use_repo_rule("@braze//runtime:defs.bzl", "locked_packages")' > MODULE.bazel
    echo 'locked_packages(name = "locked", lock = "//:lock.json")' >> MODULE.bazel
    echo 'load("@braze//runtime:defs.bzl", "runtime_bundle")' > BUILD
    echo 'runtime_bundle(name = "b", packages = ["@locked//:files"], libraries = ["liblone.so.1"], sbom = True, shim = False)' >> BUILD
"#;

#[test]
fn a_bundle_does_not_pass_on_the_token_of_a_url() {
    let workspace = prepared("", LONE_PACKAGE);
    build(&workspace, ":b").ok();
    assert_snapshot!(shell(&workspace, r#"grep -ho 'https:[^"]*' bazel-bin/b/*.json"#).stdout, @"
    https://example.invalid/lone.tar.gz
    https://example.invalid/lone.tar.gz
    ");
}

#[test]
fn a_licence_that_is_left_to_an_absent_package_is_missed() {
    let run = build(&prepared("", LONE_PACKAGE), ":b").ok();
    assert!(run.stderr.contains("lone has no licence file; see that you may pass it on"), "{run}");
}
