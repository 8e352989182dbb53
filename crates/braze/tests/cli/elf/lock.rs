//! From names to a lock file, and from that to an archive with its licences. apt and pip are the real ones, on
//! indexes in a folder.

use insta::assert_snapshot;

use super::{build, prepared, shell};
use crate::harness::Workspace;

/// `libfront1` has only a link into `libimpl1`, and that package's documents are those of `common`.
const INDEXES: &str = r#"
    top=$(realpath ..) && mkdir -p ../make ../apt/{lists/partial,empty} ../wheels && cd ../make
    deb() {
        mkdir -p $1/DEBIAN && printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: x\nDepends: %s\n' "$@" > $1/DEBIAN/control
        dpkg-deb -Zgzip -b $1 ../apt/$1.deb > /dev/null
        { cat $1/DEBIAN/control; printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' $1 $(stat -c %s ../apt/$1.deb) $(sha256sum < ../apt/$1.deb | cut -c-64); } >> ../apt/Packages
    }
    mkdir -p common/usr/share/doc/common libimpl1/usr/share/doc libfront1/{lib,usr/share/doc/libfront1} libc6 unused
    printf 'Files: *\nLicense: Expat\n Keep this notice.\n' > common/usr/share/doc/common/copyright
    echo 'Front matter.' > libfront1/usr/share/doc/libfront1/copyright && ln -s common libimpl1/usr/share/doc/libimpl1
    library libimpl1/usr/lib/libimpl.so.1 'int impl() { return 40; }' && ln -s /lib/libimpl.so.1 libfront1/lib/libfront.so.1
    deb libc6 2 common && deb common 1:3+x libc6 && deb unused 1 libc6 && deb libimpl1 4.5-6 'common, unused' && deb libfront1 7 libimpl1
    echo "deb [trusted=yes] file:$top/apt ./" > ../apt/sources.list
    echo "Dir::Etc { SourceList \"$top/apt/sources.list\"; SourceParts \"$top/apt/empty\"; }; Dir::State::Lists \"$top/apt/lists\";
          Dir::Cache \"$top/apt\"; APT::Sandbox::User root;" > ../apt/config
    APT_CONFIG=../apt/config apt-get update -qq 2> /dev/null

    library two/libtwo.so.2 'int two() { return 2; }' && mkdir -p Two_Lib-2.0.dist-info/licenses && echo Terms. > Two_Lib-2.0.dist-info/licenses/TERMS
    printf 'Metadata-Version: 2.1\nName: Two_Lib\nVersion: 2.0\nLicense-Expression: MIT\n' > Two_Lib-2.0.dist-info/METADATA
    printf 'Wheel-Version: 1.0\nTag: py3-none-any\n' > Two_Lib-2.0.dist-info/WHEEL
    python3 -m zipfile -c ../wheels/Two_Lib-2.0-py3-none-any.whl two Two_Lib-2.0.dist-info && python_with_pip ../venv

    library lib/libthree.so.3 'int three;' && mkdir -p info/licenses && echo Rights. > info/licenses/COPYING
    echo '{"name": "three", "version": "3.1", "license": "BSD-3-Clause"}' > info/index.json
    tar --zstd -cf pkg-t.tar.zst lib && tar --zstd -cf info-t.tar.zst info && python3 -m zipfile -c ../three-3.1-0.conda *-t.tar.zst
    cat > ../conda <<END && chmod +x ../conda
#!/bin/sh
case "\$*" in *--download-only*) mkdir -p \$CONDA_PKGS_DIRS/deep && cp $top/three-3.1-0.conda \$CONDA_PKGS_DIRS/deep ;; esac
echo '{"actions": {"FETCH": [{"name": "three", "version": "3.1", "fn": "three-3.1-0.conda",
    "url": "https://me:secret@example.invalid/three-3.1-0.conda", "sha256": "$(sha256sum < ../three-3.1-0.conda | cut -c-64)"}]}}'
END
    cp libimpl1/usr/lib/libimpl.so.1 libfront.so.1 && patchelf --set-soname libfront.so.1 libfront.so.1
    program ../workspace/app 'int main() { printf("%d\n", impl() + two()); }' libfront.so.1 two/libtwo.so.2 lib/libthree.so.3
"#;

const LOCK: &str = r#"
    export APT_CONFIG=$PWD/../apt/config PIP_NO_INDEX=1 PIP_FIND_LINKS=$PWD/../wheels
    lock() { braze lock --python=../venv/bin/python --conda=../conda "$@"; }
"#;

#[test]
fn names_become_an_archive_with_licences_and_a_bill_of_materials() {
    let workspace = prepared(
        r#"
        -- MODULE.bazel --
        locked_packages = use_repo_rule("@braze//runtime:defs.bzl", "locked_packages")
        locked_packages(name = "locked", lock = "//:locks/all.json", includes = ["**/*.so*"])
        -- BUILD --
        load("@braze//runtime:defs.bzl", "runtime_bundle")
        runtime_bundle(name = "b", roots = ["app"], packages = ["@locked//:files"], libraries = ["libfront.so.1"], archive = "b.tar.zst", sbom = True)
        -- locks/.keep --
    "#,
        INDEXES,
    );
    let script = r#"
        lock --output=locks/all.json --download=files --exclude='un*' apt:libfront1 conda:three pip:two-lib
        grep -E 'path|invalid' locks/all.json
        code lock --output=locks/all.json apt:absent | grep -v '^E:'; code lock absent; code lock apt:--purge | head -1
    "#;
    assert_snapshot!(shell(&workspace, &format!("{LOCK}{script}")).stdout, @r#"
    common 1:3+x
    libfront1 7
    libimpl1 4.5-6
    three 3.1
    two-lib 2.0
          "path": "../files/common_1%3a3+x_all.deb",
          "path": "../files/libfront1_7_all.deb",
          "path": "../files/libimpl1_4.5-6_all.deb",
            "https://example.invalid/three-3.1-0.conda"
          "path": "../files/three-3.1-0.conda",
          "path": "../files/Two_Lib-2.0-py3-none-any.whl",
    ERROR: apt-get failed (Exit 100):
    hint: 'apt-get update' fetches the lists of packages
    exit 1
    ERROR: 'absent' is not apt:PACKAGE, conda:SPEC or pip:REQUIREMENT
    hint: 'braze lock --help' lists the options
    exit 2
    ERROR: 'apt:--purge' is not apt:PACKAGE, conda:SPEC or pip:REQUIREMENT
    "#);

    build(&workspace, ":b.tar.zst").ok();
    let script = r#"
        cp bazel-bin/b.tar.zst ../first.tar.zst && cd .. && tar -xf first.tar.zst && tar -tvf first.tar.zst | awk '{print $1, $2, $6, $7, $8}'
        braze audit --load b -- bin/app | tail -4; cat b/licenses/common/copyright
        python3 -c "
import json
for it in json.load(open('b/braze-bundle.json'))['packages']: print(*(it[key] for key in ['label', 'version', 'source', 'license']), sep=' | ')
for it in json.load(open('b/braze-bundle.cdx.json'))['components']: print(it['purl'], *(file['name'] for file in it['components']))"
    "#;
    assert_snapshot!(shell(&workspace, script).stdout, @"
    drwxr-xr-x 0/0 b/  
    drwxr-xr-x 0/0 b/bin  
    -rwxr-xr-x 0/0 b/bin/app  
    -rw-r--r-- 0/0 b/braze-bundle.cdx.json  
    -rw-r--r-- 0/0 b/braze-bundle.json  
    drwxr-xr-x 0/0 b/lib  
    lrwxrwxrwx 0/0 b/lib/libfront.so.1 -> libimpl.so.1
    -rwxr-xr-x 0/0 b/lib/libimpl.so.1  
    -rwxr-xr-x 0/0 b/lib/libthree.so.3  
    -rwxr-xr-x 0/0 b/lib/libtwo.so.2  
    drwxr-xr-x 0/0 b/licenses  
    drwxr-xr-x 0/0 b/licenses/Two-Lib  
    -rw-r--r-- 0/0 b/licenses/Two-Lib/TERMS  
    drwxr-xr-x 0/0 b/licenses/common  
    -rw-r--r-- 0/0 b/licenses/common/copyright  
    drwxr-xr-x 0/0 b/licenses/three  
    -rw-r--r-- 0/0 b/licenses/three/COPYING  
      running bin/app: ok
        42

    The bundle is whole: 4 files, 0 errors, 0 warnings.
    Files: *
    License: Expat
     Keep this notice.
    @locked//common | 1:3+x | common.deb | Expat
    @locked//libimpl1 | 4.5-6 | libimpl1.deb | 
    @locked//three | 3.1 | https://example.invalid/three-3.1-0.conda | BSD-3-Clause
    @locked//two-lib | 2.0 | Two_Lib-2.0-py3-none-any.whl | MIT
    pkg:deb/debian/common@1:3%2Bx licenses/common/copyright
    pkg:deb/debian/libimpl1@4.5-6 lib/libimpl.so.1
    pkg:conda/three@3.1 lib/libthree.so.3 licenses/three/COPYING
    pkg:pypi/two-lib@2.0 lib/libtwo.so.2 licenses/Two-Lib/TERMS
    ");

    workspace.braze("clean --expunge").ok();
    build(&workspace, ":b.tar.zst").ok();
    shell(&workspace, "cmp bazel-bin/b.tar.zst ../first.tar.zst");
}

/// A workspace whose `../conda` resolves anything to one package of a private channel.
fn with_private_channel() -> Workspace {
    let url = "https://example.invalid/t/secret/team/noarch/a-1-0.conda";
    let record =
        serde_json::json!({"name": "a", "version": "1", "fn": "a-1-0.conda", "url": url, "sha256": "0".repeat(64)});
    let workspace = Workspace::new("");
    workspace.write("../conda", format!("#!/bin/sh\necho '{}'\n", serde_json::json!({"actions": {"FETCH": [record]}})));
    workspace
}

#[test]
fn the_token_of_a_channel_stays_out_of_the_lock_file() {
    let workspace = with_private_channel();
    shell(&workspace, "braze lock --conda=../conda conda:a");
    let lock = workspace.read("packages.lock.json");
    assert!(lock.contains("https://example.invalid/team/noarch/a-1-0.conda"), "{lock}");
}

#[test]
fn exclusions_take_any_spelling_of_pips_names_and_idle_ones_are_warned_of() {
    let workspace = with_private_channel();
    let item = r#"{"metadata": {"name": "Two_Lib", "version": "2"}, "download_info": {"url": "file:///two.whl"}}"#;
    workspace.write("../python", format!("#!/bin/sh\necho '{{\"install\": [{item}]}}'\n"));
    let run = shell(
        &workspace,
        "braze lock --conda=../conda --python=../python --exclude='Two_*' --exclude=typo conda:a pip:two-lib",
    );
    assert_eq!(run.stdout, "a 1\n");
    assert_eq!(run.stderr, "WARNING: --exclude=typo matches no package\n");
}
