//! What users have stored with version 0.1.0, which every later one must open. The samples are never rewritten.

use insta::assert_snapshot;

use super::{build, prepared, shell};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples");

#[test]
fn every_field_of_bundle_manifest_1_has_its_effect() {
    let script = format!(
        r#"
        library libsite.so.1 'int site;' && library b/lib/libsolver.so.0 'int solver;'
        library b/lib/libbraze_shim_8dbc7aa3.so 'void *braze_8dbc7aa3_dlopen(char *name) {{ return dlopen(name, 2); }}'
        library b/lib/plugin.so 'void f() {{ braze_8dbc7aa3_dlopen("libsolver.so"); }}' b/lib/libbraze_shim_8dbc7aa3.so -Wl,--disable-new-dtags,-rpath,'$ORIGIN'
        library b/lib/site_user.so 'int user;' libsite.so.1
        program b/bin/app 'char *getenv(); int main() {{ puts(getenv("OWN")); }}'
        cp {SAMPLES}/bundle-manifest-1/braze-bundle.json b
        code braze audit b | grep -E '^(NOTE|WARNING|ERROR|exit)' | sed -E 's/needs GLIBC_[^,]*/needs more/'
        rm b/lib/site_user.so && braze audit --load b -- bin/app | grep -A1 running || true
    "#
    );
    assert_snapshot!(super::output_of(&script), @"
    NOTE: lib/site_user.so: its use of libsite.so.1 is unchecked: the base system here lacks that [unproven]
    ERROR: bin/app (from //:app): needs more, but the limit is GLIBC_2.17 [version-too-new]
    ERROR: lib/libbraze_shim_8dbc7aa3.so (from //:b): needs more, but the limit is GLIBC_2.17 [version-too-new]
    exit 1
      running bin/app: ok
        /bundle/own
    ");
}

#[test]
fn package_lock_1_gives_its_files() {
    let workspace = prepared(
        r#"
        -- MODULE.bazel --
        locked_packages = use_repo_rule("@braze//runtime:defs.bzl", "locked_packages")
        locked_packages(name = "locked", lock = "//:lock.json", arch = "amd64")
        -- BUILD --
        genrule(name = "list", srcs = ["@locked//:files"], outs = ["list.txt"], cmd = "grep . $(SRCS) | sed 's,.*locked/,,' > $@")
    "#,
        &format!("cp -r {SAMPLES}/package-lock-1/* ."),
    );
    build(&workspace, ":list --distdir=packages").ok();
    assert_snapshot!(shell(&workspace, "cat bazel-bin/list.txt").stdout, @"
    a/lib/a.txt:a
    b/wheel/b.txt:b
    c/c.txt:c
    ");
}
