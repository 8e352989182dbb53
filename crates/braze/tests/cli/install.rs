//! `install`: what lands under the prefix, and that it works there without the build.

use std::fs;

use insta::assert_snapshot;

use crate::harness::Workspace;

/// Installs through DESTDIR, then moves the result to `../moved` and removes all that was built.
fn install(workspace: &Workspace, arguments: &str) -> String {
    let mut command = workspace.command(&format!("install --prefix=/opt/x {arguments}"));
    let run = workspace.run(command.env("DESTDIR", workspace.path("../stage"))).ok();
    assert!(!run.stderr.contains("WARNING"), "{run}");
    fs::rename(workspace.path("../stage/opt/x"), workspace.path("../moved")).unwrap();
    workspace.braze("clean --expunge").ok();
    run.stdout.replace("[TEMP]/stage/opt/x/", "")
}

fn shell(workspace: &Workspace, script: &str) -> String {
    workspace.run(workspace.program("sh").args(["-ec", script]).current_dir(workspace.path("../moved"))).ok().stdout
}

#[test]
fn a_program_finds_its_libraries_and_data() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_library(name = "number", srcs = ["number.c"])
        cc_shared_library(name = "shared", deps = [":number"], user_link_flags = ["-Wl,-soname,libshared.so.1"])
        cc_binary(name = "dynamic", srcs = ["main.c"], deps = [":number"], linkstatic = False)
        sh_binary(name = "script", srcs = ["script.sh"], data = ["data.txt", ":dynamic"])
        sh_test(name = "test", srcs = ["script.sh"])
        -- number.c --
        int number(void) { return 42; }
        -- main.c --
        #include <stdio.h>
        int number(void);
        int main(void) { printf("%d\n", number()); }
        -- script.sh --
        #!/bin/sh
        cd "$0.runfiles/_main" && cat data.txt && ./dynamic
        -- data.txt --
        data
        "#,
    );
    assert_snapshot!(install(&workspace, "--libdir=/opt/x/lib64 -- //... -:number"), @"
    bin/dynamic
    bin/script
    lib64/cmake/shared/sharedConfig.cmake
    lib64/cmake/shared/sharedConfigVersion.cmake
    lib64/liblibnumber.so
    lib64/libshared.so
    lib64/libshared.so.1
    lib64/pkgconfig/shared.pc
    libexec/script/script
    libexec/script/script.runfiles/_main/data.txt
    libexec/script/script.runfiles/_main/dynamic
    libexec/script/script.runfiles/_main/script
    libexec/script/script.runfiles/_main/script.sh
    libexec/script/script.runfiles/_repo_mapping
    ");
    assert_eq!(shell(&workspace, "bin/dynamic; PATH=$PWD/bin:$PATH; cd /; script"), "42\ndata\n42\n");
    assert_eq!(shell(&workspace, "! grep -rlE '_solib|execroot' ."), "");
}

#[test]
fn a_library_can_be_used_through_pkg_config() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        module(name = "codec", version = "1.2")
        -- codec/BUILD --
        cc_library(
            name = "codec",
            srcs = ["codec.c", "private.h", "src/shared.h"],
            hdrs = ["include/codec.h", ":config"],
            strip_include_prefix = "include",
            defines = ["GREETING='\"a #b\"'"],
            deps = ["//util", "//plugin"],
        )
        genrule(name = "config", outs = ["include/config.h"], cmd = "echo '#define BASE 40' > $@")
        -- codec/include/codec.h --
        #include <stdio.h>
        #include "config.h"
        #include "codec/src/shared.h"
        int encode(void);
        -- codec/src/shared.h --
        #include <util/util.h>
        -- codec/private.h --
        -- codec/codec.c --
        #include "codec.h"
        int encode(void) { return BASE + two(); }
        -- util/BUILD --
        cc_library(name = "util", srcs = ["util.c"], hdrs = ["api/util/util.h", "api/other.h"], includes = ["api"], visibility = ["//codec:__pkg__"])
        -- util/api/util/util.h --
        int two(void);
        -- util/api/other.h --
        -- util/util.c --
        int two(void) { return 2; }
        -- plugin/BUILD --
        cc_library(name = "plugin", srcs = ["plugin.c"], alwayslink = True, visibility = ["//codec:__pkg__"])
        -- plugin/plugin.c --
        #include <stdio.h>
        __attribute__((constructor)) static void announce(void) { puts("plugin"); }
        -- user.c --
        #include <codec.h>
        int main(void) { printf("%s %d\n", GREETING, encode()); }
        "#,
    );
    assert_snapshot!(install(&workspace, "//codec"), @"
    include/codec.h
    include/codec/src/shared.h
    include/config.h
    include/util/util.h
    lib/cmake/codec/codecConfig.cmake
    lib/cmake/codec/codecConfigVersion.cmake
    lib/libcodec.a
    lib/libplugin_plugin.a
    lib/libutil_util.a
    lib/pkgconfig/codec.pc
    ");
    let script = r#"export PKG_CONFIG_PATH=$PWD/lib/pkgconfig; pkg-config --modversion codec
        eval "cc ../workspace/user.c $(pkg-config --cflags --libs codec)"; ./a.out"#;
    assert_eq!(shell(&workspace, script), "1.2\nplugin\na #b 42\n");
}

#[test]
fn nothing_is_written_when_two_files_want_one_path() {
    let workspace = Workspace::new(
        r#"
        -- a/BUILD --
        sh_binary(name = "tool", srcs = ["tool.sh"])
        -- a/tool.sh --
        #!/bin/a
        -- b/BUILD --
        sh_binary(name = "tool", srcs = ["tool.sh"])
        -- b/tool.sh --
        #!/bin/b
        "#,
    );
    let last_lines = |line| {
        let run = workspace.braze(line);
        format!("exit {}: {}", run.code, &run.stderr[run.stderr.find("ERROR").unwrap()..])
    };
    let lines = ["install --prefix=../to //...", "install //a:tool", "install --prefix=../to --libdir=/lib //a:tool"];
    assert_snapshot!(lines.map(last_lines).concat(), @r#"
    exit 1: ERROR: //a:tool and //b:tool would install different files as bin/tool
    hint: leave one out, or give each its own --prefix
    exit 2: ERROR: install needs a prefix and targets
    hint: braze install --prefix=DIR //pkg:name
    exit 2: ERROR: --libdir=/lib is not below the prefix
    hint: write one such as lib64
    "#);
    assert!(!workspace.path("../to").exists());
}

#[test]
fn a_versioned_library_gets_its_links_and_cmake_finds_it() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        module(name = "codec", version = "1.2.3")
        -- BUILD --
        cc_library(name = "impl", srcs = ["codec.c"], hdrs = ["codec.h"], defines = ["GREETING='\"a $$b\"'"])
        cc_shared_library(name = "codec", shared_lib_name = "libcodec.so.1.2.3", deps = [":impl"], user_link_flags = ["-Wl,-soname,libcodec.so.1"])
        cc_library(name = "plugin", srcs = ["plugin.c"], alwayslink = True, linkopts = ["-Xlinker", "--no-as-needed", "-lm"])
        cc_binary(name = "tool", srcs = ["user/main.c"], deps = [":impl"], dynamic_deps = [":codec"])
        -- codec.h --
        int codec(void);
        -- codec.c --
        int codec(void) { return 42; }
        -- plugin.c --
        #include <stdio.h>
        __attribute__((constructor)) static void announce(void) { puts("plugin"); }
        -- user/main.c --
        #include <stdio.h>
        #include "codec.h"
        int main(void) { printf("%s %d\n", GREETING, codec()); }
        -- user/CMakeLists.txt --
        cmake_minimum_required(VERSION 3.13)
        project(user C)
        find_package(codec 2 QUIET)
        if(codec_FOUND)
          message(FATAL_ERROR "too old")
        endif()
        find_package(codec 1.2 REQUIRED)
        find_package(plugin REQUIRED)
        add_executable(user main.c)
        target_link_libraries(user codec::codec plugin::plugin)
        "#,
    );
    assert_snapshot!(install(&workspace, "--bindir=sbin --includedir=include/codec --norpath :codec :plugin :tool"), @"
    include/codec/codec.h
    lib/cmake/codec/codecConfig.cmake
    lib/cmake/codec/codecConfigVersion.cmake
    lib/cmake/plugin/pluginConfig.cmake
    lib/cmake/plugin/pluginConfigVersion.cmake
    lib/libcodec.so
    lib/libcodec.so.1
    lib/libcodec.so.1.2.3
    lib/libplugin.a
    lib/pkgconfig/codec.pc
    lib/pkgconfig/plugin.pc
    sbin/tool
    ");
    let script = r#"find lib -type l -printf '%p %l\n' | sort; grep Libs lib/pkgconfig/codec.pc; readelf -d sbin/tool | grep -oE 'PATH|libcodec[^]]*'
        cmake -S ../workspace/user -B ../cmake -DCMAKE_PREFIX_PATH=$PWD > /dev/null && cmake --build ../cmake > /dev/null && ../cmake/user"#;
    assert_snapshot!(shell(&workspace, script), @"
    lib/libcodec.so libcodec.so.1
    lib/libcodec.so.1 libcodec.so.1.2.3
    Libs: -L${libdir} -l:libcodec.so.1.2.3
    libcodec.so.1
    plugin
    a $b 42
    ");
}
