//! Repositories and modules that cannot be found, downloaded, unpacked or patched.

use super::{Cases, Cause, Place, Rank, Role, advice, decisive, general, sign, specific};
use crate::finding::Fix;
use crate::line::regex;
use crate::setup::Trait;

fn supply_by_hand(cases: &Cases) -> Fix {
    let name = cases.first().repository.as_deref().unwrap_or("NAME");
    Fix::flags("Use an unpacked copy of your own.", [format!("--override_repository={name}=DIR")])
}

pub static DOWNLOAD_FAILED: Cause = Cause {
    id: "download-failed",
    role: Role::Plain,
    signs: &[
        specific(r"could not download Bazel|could not resolve the version \S+ to an actual version")
            .means("Bazelisk could not download Bazel.")
            .cure(
                "Check the version in `.bazelversion` or `USE_BAZEL_VERSION`, that it exists for this processor, and \
                 the proxy (`HTTPS_PROXY`). `BAZELISK_BASE_URL` names a mirror.",
            ),
        decisive(r"fatal: (couldn't find remote ref|reference is not a tree|Could not parse object|Remote branch)")
            .means("The commit or branch that the build pins is not in that git repository.")
            .cure("Pin a commit that exists. A default branch may have been renamed, or its history rewritten."),
        decisive(r"Permission denied \(publickey|Host key verification failed|fatal: could not read Username")
            .means("git has no access to a repository that the build needs.")
            .cure(
                "Check that `git clone` of that URL works without a question. A public one needs no key over \
                 `https://`.",
            ),
        specific(concat!(
            r"(Error|Failed) downloading \[?(?P<it>\w+://[^\s,\]]+)|All mirrors are down|No URLs left after",
            r"|Error downloading"
        )),
        specific(r"(Error accessing|Failed to fetch) registry( file)? NAME"),
        specific(concat!(
            r"GET returned [45]\d\d|Unknown host: |UnknownHostException|PKIX path|SSLHandshakeException",
            r"|Unable to tunnel through proxy"
        )),
        specific(concat!(
            r"Could not resolve host|Temporary failure in name resolution|Name or service not known",
            r"|fatal: unable to access|CERTIFICATE_VERIFY_FAILED|x509: certificate"
        )),
        specific(r"(could not|failed to|unable to|cannot) download( NAME)?"),
        specific(r"download is disabled|fetching repositories is disabled|Failed to establish a new connection"),
        specific(concat!(
            r"Error cloning repository|fatal: (Could not read from remote|repository \S+ not found)|RPC failed; curl",
            r"|dial tcp.*(timeout|no such host|refused)"
        )),
        general(concat!(
            r"(connect|Read|Connection) timed out|SocketTimeoutException|Network is unreachable",
            r"|Max retries exceeded with url|error running `git \w"
        )),
        specific(concat!(
            r"Bad URL: |Premature EOF|Failed to fetch Maven|Could not transfer artifact",
            r"|Error fetching artifact with coursier|fatal: (unable to connect|early EOF|the remote end hung up)",
            r"|Bytes read \d+ but wanted|Unsupported protocol: "
        )),
        specific(concat!(
            r"java\.(io|net)\.\w+Exception: .*(Connection (refused|reset)|Remote host (closed|terminated)",
            r"|Received fatal alert|No route to host|Redirect loop|trustAnchors)|curl: \((6|7|22|28|35|56|60)\) "
        )),
        specific(concat!(
            r"cannot open git-upload-pack|Error while fetching artifact with coursier",
            r"|\b(ENOTFOUND|ETIMEDOUT|EAI_AGAIN)\b"
        )),
        specific(r"i/o timeout|TLS handshake timeout|ProxyError|Proxy address \S+ is not a valid URL")
            .only_in(Place::Loading),
        // Java's own exceptions come from Bazel's downloader, not from a rule's code.
        sign(Rank::Weak, r"(no such package|^Error in download\w*:).* javax?\.(io|net)\.[\w.]+Exception")
            .unless("Permission denied|No such file|Not a directory|symlink|File exists"),
        sign(Rank::Weak, r"Invalid remote|Remote does not have|jgit\.\S+Exception|\bTimed out$")
            .only_in(Place::Loading),
    ],
    advise: |cases| {
        // braze gives each URL's reason on a line of its own.
        let evidence = &cases.lines().take(2).collect::<String>();
        let (reason, fix) = if regex!("PKIX|trustAnchors|(?i-u:certificate)").is_match(evidence) {
            let fix = "Trust the certificate that the server or proxy shows. For Bazel, put \
                       `--host_jvm_args=-Djavax.net.ssl.trustStore=FILE` before the command's name.";
            (": its certificate is not trusted", fix)
        } else if regex!(r"\b40[134]\b|\b410\b").is_match(evidence) {
            let fix = "If the file has moved, correct the URL or update the project to a release that does. If it is \
                       private, give credentials in `.netrc`.";
            (": the server does not offer it", fix)
        } else if cases.setup.has(Trait::Nix) && regex!("Unknown ?[Hh]ost|resolve|disabled").is_match(evidence) {
            let fix = "A Nix build has no network. Have the derivation's fetch phase get this repository too, and \
                       refresh its hash.";
            ("", fix)
        } else {
            ("", "Try again. Behind a proxy, set `HTTPS_PROXY` and restart the build's server.")
        };
        let from = cases.subject().filter(|url| url.contains("://")).map(|url| format!(" from `{url}`"));
        let by_hand = Fix::flags("Download the file some other way, and name its folder.", ["--distdir=DIR"]);
        let summary =
            format!("The build could not download {}{}{reason}.", cases.repository(), from.unwrap_or_default());
        advice(summary, [Fix::advice(fix), by_hand, supply_by_hand(cases)])
    },
};

pub static CHECKSUM_MISMATCH: Cause = Cause {
    id: "checksum-mismatch",
    role: Role::Plain,
    signs: &[
        decisive(r"(Checksum|checksum mismatch: it) was NAME( \(\S+)?( but wanted|$)").in_remarks(),
        decisive(
            r"SHA-?256 of \S+.* does not match expected|(checksum|sha256|integrity) mismatch|DO NOT MATCH THE HASHES",
        ),
    ],
    advise: |cases| {
        let sum = cases.subject().map(|sum| format!(" to `{sum}`")).unwrap_or_default();
        let fixes = [
            Fix::advice(format!(
                "Fetch again. If the sum stays the same, the host has regenerated or replaced the archive: take a \
                 release of the project that knows, or compare it with what it should be and then change the \
                 pin{sum}. If it varies, a proxy or a broken connection damages the file."
            )),
            Fix::flags("Supply the original archive.", ["--distdir=DIR"]),
        ];
        advice(format!("The download of {} is not the file that its checksum pins.", cases.repository()), fixes)
    },
};

pub static PATCH_FAILED: Cause = Cause {
    id: "patch-failed",
    role: Role::Plain,
    signs: &[
        specific(r"(Error applying|Failed to apply|could not apply|cannot apply) patch( due| `NAME)?"),
        specific(concat!(
            r"Hunk #\d+ FAILED|hunks? (FAILED|ignored) -- saving|patch does not apply|error: patch failed",
            r"|malformed patch"
        )),
        specific(concat!(
            r"(can't|Cannot) find file to patch|Reversed \(or previously applied\) patch|PatchFailedException",
            r"|CONTENT_DOES_NOT_MATCH_TARGET"
        )),
        general(r"(when executing|error running) `patch "),
    ],
    advise: |cases| {
        let fix = "Rebase the patch on the pinned source, or drop it if that has the change already. Check the strip \
                   level (`patch_args = [\"-p1\"]`), the order of the patches, and that line ends were not converted.";
        let summary = format!("{} does not apply to {}.", cases.named("A patch"), cases.repository());
        advice(summary, [Fix::advice(fix), supply_by_hand(cases)])
    },
};

pub static EXTRACT_FAILED: Cause = Cause {
    id: "extract-failed",
    role: Role::Plain,
    signs: &[
        specific(concat!(
            r"the prefix \S+ is not in it|Prefix \S+ was given, but not found in the archive",
            r"(\. Here are possible prefixes[^:]*: `NAME)?"
        ))
        .cure("Set `strip_prefix` to the archive's top folder, which the message lists."),
        specific(r"Expected a file with a \.zip")
            .cure("The URL does not say what kind of archive it is. Give the rule a `type`, such as \"tar.gz\"."),
        specific(r"Error extracting .*(\?\?\?|unmappable characters|Illegal char)").cure(
            "A name in it is not ASCII. Set `LC_ALL=C.UTF-8` and restart the build's server, or use a newer Bazel.",
        ),
        specific(r"Error extracting |(cannot|failed to) (extract|unpack) "),
    ],
    advise: |cases| {
        let reason = cases.find(regex!(r"Error extracting .*: ([^:]+?)\.?$")).map(|reason| format!(": {reason}"));
        let fetch = "Fetch it again: a cut download or a proxy's error page is no archive, and only a checksum would \
                     have told. If the archive is sound, check the output base's disk and permissions.";
        let summary =
            format!("The archive of {} cannot be unpacked{}.", cases.repository(), reason.unwrap_or_default());
        advice(summary, [Fix::advice(fetch), supply_by_hand(cases)])
    },
};

pub static MODULE_NOT_FOUND: Cause = Cause {
    id: "module-not-found",
    role: Role::Plain,
    signs: &[
        specific(r"module not found in registries: NAME"),
        specific(r"module `NAME` (was )?not found in (the |any )?registr"),
        specific(r"bad bazel_dep on module `NAME` with no version")
            .means("The module `{it}` has neither a version nor an override.")
            .cure(
                "Give its `bazel_dep` a `version`, or override it in the root module: a dependency's overrides are \
                 ignored.",
            ),
    ],
    advise: |cases| {
        let fixes = [
            "Check the name and the version against the registry, and `--registry` if it comes from another.",
            "If the registry has it by now, delete `MODULE.bazel.lock`, which remembers that it was absent.",
        ];
        advice(format!("No registry has the module {}.", cases.named("that is asked for")), fixes.map(Fix::advice))
    },
};
