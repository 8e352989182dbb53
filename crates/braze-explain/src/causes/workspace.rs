//! Failures before any action runs: options, fetching, loading and analysis.

use super::{Cases, Cause, Place, Rank, Role, advice, sign, specific};
use crate::finding::Fix;
use crate::line::regex;

fn supply_by_hand(cases: &Cases) -> Fix {
    let name = cases.first().repository.as_deref().unwrap_or("NAME");
    Fix::flags("Use an unpacked copy of your own.", [format!("--override_repository={name}=DIR")])
}

pub static DOWNLOAD_FAILED: Cause = Cause {
    id: "download-failed",
    role: Role::Plain,
    signs: &[
        specific(
            r"(Error|Failed) downloading \[?(?P<it>\w+://[^\s,\]]+)|All mirrors are down|No URLs left after|Error downloading",
        ),
        specific(r"(Error accessing|Failed to fetch) registry( file)? NAME"),
        specific(
            r"GET returned [45]\d\d|Unknown host: |UnknownHostException|PKIX path|SSLHandshakeException|Unable to tunnel through proxy",
        ),
        specific(
            r"Could not resolve host|Temporary failure in name resolution|Name or service not known|fatal: unable to access|CERTIFICATE_VERIFY_FAILED|x509: certificate",
        ),
        specific(r"(could not|failed to|unable to|cannot) download( NAME)?"),
        specific(
            r"Error cloning repository|fatal: (Could not read from remote|repository \S+ not found)|RPC failed; curl|dial tcp.*(timeout|no such host|refused)",
        ),
        sign(
            Rank::General,
            r"(connect|Read|Connection) timed out|SocketTimeoutException|Network is unreachable|Max retries exceeded with url|error running `git (fetch|clone)",
        ),
        specific(
            r"Bad URL: |Premature EOF|Failed to fetch Maven|Could not transfer artifact|Error fetching artifact with coursier|fatal: (unable to connect|early EOF|the remote end hung up)|Bytes read \d+ but wanted|Unsupported protocol: ",
        ),
        specific(
            r"java\.(io|net)\.\w+Exception: .*(Connection (refused|reset)|Remote host (closed|terminated)|Received fatal alert|No route to host|Redirect loop|trustAnchors)|curl: \((6|7|22|28|35|56|60)\) ",
        ),
    ],
    advise: |cases| {
        let evidence = &cases.first().signal.evidence;
        let (reason, fix) = if regex!("PKIX|SSL|(?i-u:certificate)").is_match(evidence) {
            let fix = "Trust the certificate that the server or proxy shows. For Bazel, put \
                       `--host_jvm_args=-Djavax.net.ssl.trustStore=FILE` before the command's name.";
            (": its certificate is not trusted", fix)
        } else if regex!(r"\b40[134]\b|\b410\b").is_match(evidence) {
            (": the server does not offer it", "Correct the URL or the credentials, or update the dependency.")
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
        sign(Rank::Decisive, r"Checksum was NAME( but wanted|$)").in_remarks(),
        sign(
            Rank::Decisive,
            r"SHA-?256 of \S+.* does not match expected|(checksum|sha256|integrity) mismatch|DO NOT MATCH THE HASHES",
        ),
    ],
    advise: |cases| {
        let sum = cases.subject().map(|sum| format!(" to `{sum}`")).unwrap_or_default();
        let fixes = [
            Fix::advice("Fetch again. If the sum changes each time, a proxy or a broken connection damages the file."),
            Fix::advice(format!(
                "If it stays the same, compare the archive with the release that it should be (hosts do regenerate \
                 archives), and only then change the pin{sum}."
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
        specific(
            r"Hunk #\d+ FAILED|hunks? (FAILED|ignored) -- saving|patch does not apply|error: patch failed|malformed patch",
        ),
        specific(
            r"(can't|Cannot) find file to patch|Reversed \(or previously applied\) patch|PatchFailedException|CONTENT_DOES_NOT_MATCH_TARGET",
        ),
        sign(Rank::General, r"(when executing|error running) `patch "),
    ],
    advise: |cases| {
        let fix = "Rebase the patch on the pinned source, or drop it if that has the change already. Check the strip \
                   level (`patch_args = [\"-p1\"]`), the order of the patches, and that line ends were not converted.";
        let summary = format!("{} does not apply to {}.", cases.named("A patch"), cases.repository());
        advice(summary, [Fix::advice(fix), supply_by_hand(cases)])
    },
};

/// Global names that only some versions of Bazel have.
macro_rules! builtins {
    () => {
        r"(?P<it>(?-i:(new_)?(git_repository|http_archive)|http_(file|jar)|maven_(jar|server)|(new_)?local_repository|bind|set|FileType|[A-Z]+_CFG|[PR][A-Z]+_N[A]ME|module_extension|tag_class|use_repo_rule|bazel_dep|include|visibility|macro|subrule|exec_group|transition|configuration_field|json|proto|\w+_common|[A-Z]\w+(Info|Provider)|(cc|py|sh|java|android|objc|proto|xcode|apple)_\w+))"
    };
}

pub static BAZEL_VERSION_MISMATCH: Cause = Cause {
    id: "bazel-version-mismatch",
    role: Role::Plain,
    signs: &[
        specific(
            r"(requires|needs|expected|supports only|only supports|(up|down)grade( your)?( to)?) (at (least|most) )?Bazel (installation to )?(version |release )?(>=? ?|v)?(?P<it>\d+\.[\w.]*\w)",
        ),
        specific(
            r"Bazel version (is )?\S+.*(expected|required|at least|at most|not compatible|too old|too new|or (higher|newer|later))|You have bazel \S+ installed\.? +Please",
        ),
        specific(
            r"(requires?|needs?|minimum|unsupported|incompatible|wrong|different) (\w+ ){0,3}(Bazel version|version of Bazel)|Bazel (\w+ )?is too (old|new)|Bazel compatibility check failed|Bazel \d\S* or (newer|later|higher) is (required|needed)",
        ),
        specific(r"Unrecognized option: (?P<it>--?[\w-]+)"),
        specific(r"Unknown (Bazel )?startup option: `(?P<it>--[\w-]+)"),
        specific(
            r"has been removed from Bazel|native \w+ rule is deprecated|is (deprecated and )?no longer (supported|available)\b.*(--incompatible|instead)",
        ),
        specific(
            r"(use|set|pass|flag|with|by) `(?P<it>--(no)?incompatible_\w+)(=false)?`.*(temporar|disable|removed|deprecated)|(deprecated|removed|not (iterable|allowed)).*--(no)?incompatible_\w+",
        ),
        specific(
            r"is experimental and thus unavailable with the current flags|lockfile is not compatible with this version of Bazel",
        ),
        specific(r"builtin variable `NAME` is referenced before assignment"),
        specific(concat!(r"(\d: |^)name `", builtins!(), r"` is not defined")),
        specific(r"/external/\S+ name `NAME` is not defined"),
        specific(r"no such attribute `NAME` in `\w+` rule($|\.| [^(])"),
        specific(r"(/external/.*no such attribute `NAME` in|no such attribute `exec_tools)"),
        specific(
            r"(no native function or rule|`(\w*ctx|\w+_common|native|actions|attr|cpp|java|apple|[A-Z]\w+Info|depset|File|Label|Args|path|module_ctx|coverage|platform|py|proto|objc|android)`( value| object)?\)? has no (field or )?(method|field|attribute)) `NAME",
        ),
        specific(r"(Error in \w+: .*got (an )?unexpected keyword argument|unexpected keyword) `NAME`(,| in call|$)"),
        specific(
            r"type `depset` is not iterable|unsupported binary operation: depset|(no such (package|target)|cannot load) `@+bazel_tools//(platforms|tools)",
        ),
        sign(
            Rank::General,
            r"(\.bzl|BUILD|\.bazel|WORKSPACE):\d+:\d+: .*(object of type \S+ has no (field|attribute)|no such attribute \S+ in \S+ rule$)",
        ),
        sign(Rank::Summary, r"(^| )Bazel( version| release)?\W{1,3}\d+\.\d|(^| )(Bazel (version|release)|(version|release) of Bazel)\b|\d\.\d+ of Bazel").only_in(Place::StarlarkFailure),
        specific(r"cfg must be either|cfg ?= ?`(host|data)` is|in call to depset\(\), parameter `(direct|items)|depset\(\) (got|accepts no more)"),
        specific(r"`struct` value has no field or method `(?P<it>to_json|to_proto)|unsupported binary operation: dict \+ dict|unsupported binary operation: (dict|select) \| "),
        specific(r"file `@+(bazel_tools|_builtins)//\S+ does not contain symbol `NAME"),
        specific(r"Returning a struct from a rule implementation|Constraints from @bazel_tools//platforms have been removed|allow_empty is set to False.*incompatible_disallow_empty_glob"),
        specific(r"Failed to read and parse the MODULE\.bazel\.lock|MODULE\.bazel\S* name `NAME` is not defined|Accessing a struct provider|is not (allowed|supported|available) (in|with|since|before) Bazel \d"),
        sign(Rank::Wrapped, r"^File .*, in (\w*bazel_version\w*|versions\.check)$"),
        specific(r"The `set` constructor for depsets is deprecated|Using Python 2 is not supported and disabled"),
    ],
    advise: |cases| {
        let wanted = cases.subject().filter(|subject| subject.starts_with(|first: char| first.is_ascii_digit()));
        let summary = match (wanted, cases.subject()) {
            (Some(version), _) => format!("The project asks for Bazel {version}, and another version ran."),
            (None, Some(_)) => {
                format!("This version of Bazel does not have {}, unless that is a typo.", cases.named(""))
            }
            (None, None) => "The project was written for another version of Bazel.".to_owned(),
        };
        let version = wanted.map_or_else(|| "the version in `.bazelversion`".to_owned(), |it| format!("version {it}"));
        let mut fixes =
            vec![Fix::advice(format!("Use {version}. Bazelisk and braze follow that file and `USE_BAZEL_VERSION`."))];
        if let Some(flag) =
            cases.find(regex!(r"--(?:no)?(incompatible_[a-z0-9_]+)")).filter(|_| !cases.mentions("Unrecognized"))
        {
            fixes.insert(0, Fix::flags("Keep the old behaviour for now.", [format!("--{flag}=false")]));
        }
        if wanted.is_none() {
            fixes.push(Fix::advice(
                "Move the project or that dependency to this version: `load` rules that were built in.",
            ));
        }
        advice(summary, fixes)
    },
};

pub static UNKNOWN_REPOSITORY: Cause = Cause {
    id: "unknown-repository",
    role: Role::Aftermath,
    signs: &[
        specific(r"No repository visible as `(?P<it>@[\w.~+-]*)"),
        specific(r"\[unknown repo `(?P<it>[\w.~+-]+)` requested from"),
        specific(
            r"repository (named )?`(?P<it>@*[\w.~+-]+)` (could not be resolved|is not defined|is not visible from|was used prior to being defined)",
        ),
        specific(r"The repository could not be resolved|Cycle in the workspace file detected"),
    ],
    advise: |cases| {
        let names = super::distinct(cases.subjects().iter().map(|name| format!("`@{}`", name.trim_start_matches('@'))));
        let declare = "Declare it before it is used: `bazel_dep` or `use_repo` in `MODULE.bazel`, or a repository rule in \
                       `WORKSPACE`. A dependency may have a macro that declares what it needs.";
        let enable = Fix::flags("If `WORKSPACE` declares it, have Bazel 8 read that file.", ["--enable_workspace"]);
        let mut fixes = vec![Fix::advice(declare)];
        if cases.mentions("WORKSPACE file is disabled") || cases.mentions("enable_workspace") {
            fixes.insert(0, enable);
        } else if cases.mentions("visible as") || cases.mentions("unknown repo") {
            fixes.push(enable);
        }
        let names = if names.is_empty() { "a repository".to_owned() } else { super::list(&names) };
        advice(format!("The build refers to {names}, which is not declared there."), fixes)
    },
};

pub static NO_SUCH_TARGET: Cause = Cause {
    id: "no-such-target",
    role: Role::Aftermath,
    signs: &[
        sign(Rank::Summary, r"no such target `NAME"),
        sign(
            Rank::Summary,
            r"no such package `NAME`(: (BUILD file not found|Package is considered deleted|Package crosses into|No \S+ or \S+ file found)|:?$)",
        ),
        sign(
            Rank::Summary,
            r"target `NAME` not declared in package|(Unable to|Cannot) load (file|package for) `@*\S*//",
        ),
        sign(
            Rank::Summary,
            r"(cannot load `NAME`: no such file|Every \.bzl file must have a corresponding package|Extension file not found)",
        ),
        sign(
            Rank::Summary,
            r"(missing input file|no targets found beneath|couldn't determine target from filename) `NAME",
        ),
        sign(Rank::Summary, r"BUILD file not found (in|on) |The repository\x27s path is `NAME.* does not exist"),
        sign(Rank::Summary, r"attribute of \w+ rule \S+ (rule|target) `NAME` does not exist"),
    ],
    advise: |cases| {
        let suggestion = cases.find(regex!(r"did you mean '?([^'?)]+)")).map(|name| format!(" Did you mean `{name}`?"));
        let fix = match cases.subject().is_some_and(|label| regex!("^@+[^/@]").is_match(label)) {
            true => "Use the version of that dependency which has it, or correct the label.",
            false => "Correct the label. Check that you are in the right folder, and that submodules are checked out.",
        };
        let fix = Fix::advice(format!("{fix}{}", suggestion.unwrap_or_default()));
        advice(format!("The build cannot find {}.", cases.named("a file that it loads")), [fix])
    },
};

pub static VISIBILITY: Cause = Cause {
    id: "visibility",
    role: Role::Plain,
    signs: &[
        specific(r"(target|alias|file) `NAME`( referring to \S+ \S+)? is not visible (from|for loading)"),
        specific(r"^(target )?`NAME` is not visible from|^is not visible from"),
        sign(Rank::Summary, r"Visibility error:"),
    ],
    advise: |cases| {
        let user = cases.find(regex!(r"visible from (?:target )?'([^']+)'|^target '([^']+)'$"));
        let user = user.map_or_else(|| "a target that depends on it".to_owned(), |user| format!("`{user}`"));
        let skip = if cases.mentions("for loading") { "--nocheck_bzl_visibility" } else { "--nocheck_visibility" };
        let fixes = [
            Fix::advice("Add the user's package to its `visibility`, or depend on a public target instead."),
            Fix::flags("As a stopgap, skip the check.", [skip]),
        ];
        advice(format!("{} is not visible from {user}.", cases.named("A target")), fixes)
    },
};
