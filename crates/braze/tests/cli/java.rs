//! Prebuilt jars on the machine's JDK.

use insta::assert_snapshot;

use crate::harness::Workspace;

/// `greeter.jar` has a main class that prints its arguments, a property and a resource.
fn with_jar(fixture: &str) -> Workspace {
    let workspace = Workspace::new(fixture);
    workspace.write(
        "../Greeter.java",
        r#"public class Greeter {
            public static void main(String[] words) throws Exception {
                String resource = new String(Greeter.class.getResourceAsStream("/word.txt").readAllBytes()).trim();
                System.out.println(resource + " " + System.getProperty("who") + " " + String.join(",", words));
            }
        }"#,
    );
    let script = "cd .. && javac Greeter.java && jar cf workspace/greeter.jar Greeter.class";
    workspace.run(workspace.program("sh").args(["-c", script])).ok();
    workspace
}

#[test]
fn a_program_of_prebuilt_jars_runs_as_a_tool_alone_and_as_one_jar() {
    let workspace = with_jar(
        r#"
        -- src/main/resources/word.txt --
        hello
        -- BUILD --
        java_import(name = "jar", jars = ["greeter.jar"])
        java_library(name = "words", resources = ["src/main/resources/word.txt"], exports = [":jar"])
        java_binary(name = "greet", main_class = "Greeter", runtime_deps = [":words"], jvm_flags = ["-Dwho=$(TARGET_CPU)-rule"])
        genrule(name = "launched", outs = ["launched.txt"], tools = [":greet"], cmd = "$(location :greet) --jvm_flag=-Dwho=tool 'a b' c >$@")
        genrule(
            name = "deployed",
            outs = ["deployed.txt"],
            tools = [":greet_deploy.jar"],
            toolchains = ["@bazel_tools//tools/jdk:current_host_java_runtime"],
            cmd = "$(JAVA) -jar $(location :greet_deploy.jar) d >$@",
        )
        "#,
    );
    workspace.braze("build :launched :deployed").ok();
    assert_eq!(workspace.read("bazel-bin/launched.txt"), "hello tool a b,c\n");
    assert_eq!(workspace.read("bazel-bin/deployed.txt"), "hello null d\n");
    let run = workspace.braze("run :greet --cpu=k8 --java_runtime_version=remotejdk_99 -- e").ok();
    assert_eq!(run.stdout, "hello k8-rule e\n");
    assert!(run.stderr.contains("WARNING: no registered JDK has the version"), "{run}");
}

#[test]
fn a_class_path_may_be_longer_than_one_argument() {
    let workspace = with_jar(
        r#"
        -- word.txt --
        far
        -- BUILD --
        COPIES = [('a "long" name' * 18 + "/") * 8 + "%d.jar" % number for number in range(80)]
        genrule(name = "copies", srcs = ["greeter.jar"], outs = COPIES, cmd = "for n in {0..79}; do cp $< '$(RULEDIR)/%s'$$n.jar; done" % COPIES[0][:-5])
        java_import(name = "jars", jars = COPIES)
        java_binary(name = "greet", main_class = "Greeter", runtime_deps = [":jars"], resources = ["word.txt"])
        "#,
    );
    assert_eq!(workspace.braze("run :greet -- away").ok().stdout, "far null away\n");
}

#[test]
fn a_jar_from_a_maven_repository_is_imported() {
    let workspace = with_jar(
        r#"
        -- .bazelversion --
        7.7.1
        -- WORKSPACE --
        load("@bazel_tools//tools/build_defs/repo:jvm.bzl", "jvm_maven_import_external")
        jvm_maven_import_external(name = "greeter", artifact = "org.example:greeter:1.0", server_urls = ["file://" + __workspace_dir__ + "/maven"])
        -- word.txt --
        fetched
        -- BUILD --
        java_binary(name = "greet", main_class = "Greeter", runtime_deps = ["@greeter//jar"], resources = ["word.txt"])
        "#,
    );
    let jar = std::fs::read(workspace.path("greeter.jar")).unwrap();
    workspace.write("maven/org/example/greeter/1.0/greeter-1.0.jar", jar);
    assert_eq!(workspace.braze("run :greet --jvmopt=-Dwho=flag -- a").ok().stdout, "fetched flag a\n");
}

#[test]
fn compiling_and_a_missing_jdk_are_errors_that_say_so() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        java_library(name = "library", srcs = ["A.java"])
        java_binary(name = "program", main_class = "A")
        "#,
    );
    let error = |line: &str| {
        let run = workspace.braze(line);
        assert_eq!(run.code, 1, "{run}");
        let first = run.stderr.lines().find(|line| line.starts_with("ERROR")).unwrap();
        first.splitn(3, ": ").nth(2).unwrap().to_owned()
    };
    assert_snapshot!(error("build :library"), @"braze does not support compiling Java, and library has srcs. It runs prebuilt jars, given with java_import. Leave this target out with a negative pattern (-- //... -//path/to:target), or build it with Bazel.");
    assert_snapshot!(error("build :program --repo_env=JAVA_HOME=/nowhere"), @"error during the fetch of repository 'local_jdk': /nowhere is no JDK, as it has no bin/java: name another with --repo_env=JAVA_HOME=DIR");
}

#[test]
fn a_deploy_jar_joins_the_registries_of_its_jars_and_unpacks_readable() {
    let workspace = Workspace::new(
        r#"
        -- a/META-INF/spring.handlers --
        a=A
        -- b/META-INF/spring.handlers --
        b=B
        -- BUILD --
        [java_library(name = it, resources = [it + "/META-INF/spring.handlers"], resource_strip_prefix = it) for it in ("a", "b")]
        java_binary(name = "app", main_class = "App", runtime_deps = [":a", ":b"])
        "#,
    );
    workspace.braze("build :app_deploy.jar").ok();
    let bsdtar = |mode: &str, entry: &str| {
        workspace.run(workspace.program("bsdtar").args([mode, "bazel-bin/app_deploy.jar", entry])).ok().stdout
    };
    assert_eq!(bsdtar("-xOf", "META-INF/spring.handlers"), "a=A\nb=B\n");
    let listing = bsdtar("-tvf", "META-INF");
    let modes: Vec<&str> = listing.lines().map(|line| &line[..10]).collect();
    assert_eq!(modes, ["drwxr-xr-x", "-rw-r--r--", "-rw-r--r--"]);
}
