//! Failures before the workspace is read: the command line, Bazel's server, and the services that it connects to.

use super::{Cause, Place, Rank, Role, advice, general, sign, specific};
use crate::finding::Fix;

pub static BAD_COMMAND_LINE: Cause = Cause {
    id: "bad-command-line",
    role: Role::Plain,
    signs: &[
        specific(r"Config values? `NAME` (is|are) not defined in any \.rc file")
            .means("No rc file defines `--config={it}`.")
            .cure(
                "Run the project's `configure` first, if it has one, and build in the folder with `.bazelrc`. If this \
                 release has no such config, leave it out: `grep :{it} .bazelrc` tells.",
            ),
        specific(r"aspect NAME (added|has been added) more than once").means("The aspect `{it}` is given twice.").cure(
            "Give the `--config` or `--aspects` that adds it only once. `--announce_rc` shows the rc files' flags.",
        ),
        specific(r"`NAME` command is only supported from within a workspace")
            .means("`{it}` ran outside any workspace.")
            .cure("Go to the project's top folder, which holds `MODULE.bazel` or `WORKSPACE`, or create that file."),
        specific(r"Command `NAME` not found\. Try `bazel help")
            .means("Bazel has no command `{it}`.")
            .cure("Put the command's name, such as `build`, before its flags and targets."),
        specific(
            r"Nonexistent path in import declaration|Unable to read \.bazelrc file|Unexpected error reading \S+ file",
        )
        .means("An rc file that the build reads is missing.")
        .cure("Run the project's `configure`, which writes it, or change the `import` to `try-import`."),
        specific(
            r"Unknown (Bazel )?startup option: `(?P<it>--(config|copt|cxxopt|define|jobs|\w+_env|verbose_failures))\b",
        )
        .means("`{it}` stands before the command's name, where only startup options go.")
        .cure("Put it after `build`."),
        specific(
            r"(While parsing option|Invalid options syntax:|Illegal use of `no` prefix on non-boolean option:) NAME",
        ),
        specific(
            r"(Expected value after|Unexpected value after boolean option:|Error loading option) (?P<it>[-@/]\S*\w)",
        ),
        specific(r"Unrecognized option: (?P<it>\S+) \(did you mean|Config expansion has a cycle"),
        specific(r"Unrecognized option: (?P<it>--(no)?[@/]\S+)|`\w+` was requested for .* but no strategy with"),
        specific(r"Only a single target can be run|Cannot run target \S+ Not executable|Must specify a target to run")
            .means("`run` takes one executable target.")
            .cure("Name one `*_binary` or `*_test` target, and put the program's own arguments after `--`."),
        specific(r"No test targets were found, yet testing was requested")
            .means("The patterns match no test.")
            .cure("Name a test, check `--test_tag_filters`, or use `build` for other targets."),
        specific(r"repo contents cache .* is inside the (workspace|main repo)")
            .means("The cache of repositories lies inside the workspace.")
            .cure("Turn it off.")
            .flags(&["--repo_contents_cache="]),
        specific(r"does not currently work properly from paths containing spaces")
            .means("The path of the workspace or the output base has a space in it.")
            .cure("Move the workspace to a path without one, and choose such an `--output_user_root`."),
    ],
    advise: |cases| {
        let fix = "Correct or remove it, on the command line or in the rc file that `--announce_rc` names.";
        let suggestion = cases.suggestion().map(|name| Fix::advice(format!("Did you mean `{name}`?")));
        let fixes = suggestion.into_iter().chain([Fix::advice(fix)]);
        advice(format!("The command line cannot be used: it stops at {}.", cases.named("a flag")), fixes)
    },
};

pub static SERVER_FAILED: Cause = Cause {
    id: "bazel-server-failed",
    role: Role::Plain,
    signs: &[
        specific(r"corrupt installation: |Install base directory \S+ could not be (used|renamed)")
            .means("Bazel's unpacked installation is damaged.")
            .cure("Remove the `install` folder that the message names. Bazel unpacks it again."),
        specific(
            r"(Output base directory \S+ (could not be created|must be readable)|FATAL: mkdir\(|is not owned by me)",
        )
        .means("Bazel cannot write its output base.")
        .cure("Put `--output_user_root=DIR`, a local folder of your own, before the command's name."),
        specific(r"couldn't connect to server|Server crashed during startup|Cannot get start time of process"),
        specific(r"Could not create the Java Virtual Machine|Unrecognized VM option|Couldn't find java at").cure(
            "Give Bazel the JDK that it was built for, with `--server_javabase=DIR`, and check `--host_jvm_args`.",
        ),
        general(r"(bazel|blaze) crashed due to an internal error|Unrecoverable error while evaluating node")
            .means("Bazel itself crashed.")
            .cure(
                "Run `clean --expunge` and build again. If it still crashes, use the latest release of this major \
                 version: the first `Caused by` line says what it stumbled on.",
            ),
        sign(Rank::Fallback, r"^(?-i:FATAL): ").only_in(Place::Loading),
        specific(r"Failed to open .* as a zip file|Failed to extract embedded binaries")
            .means("Bazel cannot unpack its own program.")
            .cure("Download it again, and let no other build replace it meanwhile."),
    ],
    advise: |_| {
        let fixes = [
            "Read `server/jvm.out` in the output base for the reason. The server needs `/proc`, loopback, and an \
             output base on a local disk: put `--output_user_root=DIR` before the command's name.",
            "Put `--batch` before the command's name, which needs no server.",
        ];
        advice("Bazel's own server did not start.", fixes.map(Fix::advice))
    },
};

pub static REMOTE_SERVICE_FAILED: Cause = Cause {
    id: "remote-service-failed",
    role: Role::Plain,
    signs: &[
        specific(r"Failed to query remote execution capabilities|Failed to init auth credentials"),
        specific(r"The Build Event Protocol upload failed|Error initializing RemoteModule|\(Exit 34\)"),
        specific(r"failed: remote execution on \S+ failed"),
        specific(r"Failed to fetch blobs because they do not exist remotely|Lost inputs no longer available remotely")
            .cure("The cache has dropped a file in mid-build. Let the build try again.")
            .flags(&["--experimental_remote_cache_eviction_retries=5"]),
    ],
    advise: |_| {
        let fixes = [
            Fix::flags(
                "If the service is the project's own, build without it, or without the `--config` that names it.",
                ["--remote_cache=", "--remote_executor=", "--bes_backend=", "--nogoogle_default_credentials"],
            ),
            Fix::advice("Check its address and your credentials."),
        ];
        advice("A remote cache, executor or results service cannot be used.", fixes)
    },
};
