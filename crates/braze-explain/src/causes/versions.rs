//! Versions that do not go together: of Bazel, of rule sets, and of the toolkits that a hermetic build downloads.

use super::{Advice, Cases, Cause, Place, Rank, Role, advice, decisive, general, sign, specific};
use crate::finding::Fix;
use crate::line::regex;

/// Global names that only some versions of Bazel have.
macro_rules! builtins {
    () => {
        concat!(
            r"(?P<it>(?-i:(new_)?(git_repository|http_archive|local_repository)|http_(file|jar)|maven_(jar|server)",
            r"|bind",
            r"|set|FileType|[A-Z]+_CFG|(PACKAGE|REPOSITORY)_N[A]ME|module_extension|tag_class|use_repo_rule|bazel_dep",
            r"|include|(override|inject)_repo|flag_alias|visibility|macro|subrule|exec_group|transition|json|proto",
            r"|configuration_field|provider|\w+_common|(Cc|Py|Java|Proto|Android|Apple|RunEnv|Package|DebugP)\w*Info",
            r"|(cc|py|sh|java|android|objc|proto|xcode)_(\w+_)?",
            r"(library|binary|test|import|toolchain\w*|runtime|config)",
            r"|android_[ns]dk_repository))",
        )
    };
}

/// Rules that Bazel has, or had, built in.
macro_rules! native_rules {
    () => {
        concat!(
            r"((cc|py|sh|java|android|objc|proto)_(library|binary|test|import|toolchain|runtime|shared_library)",
            r"|genrule|filegroup|alias|config_setting|platform|toolchain|http_archive|(new_)?(git|local)_repository",
            r"|cc_toolchain_suite|android_[ns]dk(_repository)?|constraint_\w+)",
        )
    };
}

pub static BAZEL_MISMATCH: Cause = Cause {
    id: "bazel-version-mismatch",
    role: Role::Plain,
    signs: &[
        decisive(r"requires Bazel [\w.]+(\\r|\^M)|^\(specified in \S+\.bazelversion\), but")
            .means("`.bazelversion` ends in a carriage return, which the launcher takes for part of the version.")
            .cure("Remove the carriage return: `sed -i 's/\\r$//' .bazelversion`."),
        specific(r"derivation was built for a different bazel version")
            .means("The derivation's dependencies were fetched with another version of Bazel.")
            .cure("Refresh the hash of the fetched dependencies (`fetchAttrs`), so that Nix fetches them again."),
        specific(r"project you're trying to build requires Bazel (?P<it>\d[\w.]*\w)")
            .cure("Install Bazel {it} beside the launcher, or use Bazelisk, which downloads it."),
        specific(concat!(
            r"(requires|needs|expected|supports only|only supports|(up|down)grade( your)?( to)?) (at (least|most) )?",
            r"Bazel (installation to )?(version |release )?(>=? ?|v)?(?P<it>\d+\.[\w.]*\w)",
        )),
        specific(r"Bazel version (is )?\S+.*expected at (least|most) (?P<it>\d[\w.]*\w)"),
        specific(concat!(
            r"Bazel version (is )?\S+.*(expected|required|at least|at most|not compatible|too old|too new",
            r"|or (higher|newer|later))"
        )),
        specific(
            r"You have bazel \S+ installed\.? +Please|Bazel (\w+ )?is too (old|new)|Bazel compatibility check failed",
        ),
        specific(concat!(
            r"(requires?|needs?|minimum|unsupported|incompatible|wrong|different) (\w+ ){0,3}",
            r"(Bazel version|version of Bazel)"
        )),
        specific(r"Bazel (?P<it>\d\S*) or (newer|later|higher) is (required|needed)"),
        specific(r"is not (allowed|supported|available) (in|with|since|before) Bazel \d"),
        specific(r"Unrecognized option: (?P<it>--?[\w-]+)").only_in(Place::Loading),
        specific(r"Unknown (Bazel )?startup option: `(?P<it>--[\w-]+)"),
        specific(r"has been removed from Bazel").cure(
            "Bazel 9 has no built-in rules for languages. Use Bazel 8 or the version in `.bazelversion`, or `load` the \
             rule from its rule set. If the file is a dependency's, update that.",
        ),
        specific(concat!(
            r"native \w+ rule is deprecated|is (deprecated and )?no longer (supported|available)\b.*",
            r"(--incompatible|instead)"
        )),
        specific(
            r"(use|set|pass|flag|with|by) `--(no)?incompatible_\w+(=false)?`.*(temporar|disable|removed|deprecated)",
        ),
        specific(r"(deprecated|removed|not (iterable|allowed)|allow_empty is set to False).*--(no)?incompatible_\w+"),
        specific(r"--(no)?incompatible_\w+(=false)?` to (temporarily|disable|keep|restore|allow)"),
        specific(r"is experimental and thus unavailable with the current flags"),
        specific(
            r"lockfile is not compatible with this version of Bazel|Failed to read and parse the MODULE\.bazel\.lock",
        )
        .cure("Delete `MODULE.bazel.lock`. This version of Bazel writes a new one."),
        specific(r"/external/\S+ invalid escape sequence: ")
            .unless("/local_config_")
            .cure("Bazel has refused unknown escapes since version 4. Use an older one, or update that dependency."),
        specific(r"In order to use find_cpp?_toolchain|In order to use find_cc_toolchain")
            .cure("Bazel 7 finds C++ toolchains in a way that this rule predates. Update it, or keep the old way.")
            .flags(&["--noincompatible_enable_cc_toolchain_resolution"]),
        decisive(r"does not have mandatory providers?:? \x27(?-i:proto|cc|java|py|objc)\x27").cure(
            "The rule asks for a provider by a name that Bazel has dropped. Use an older Bazel, or update the rule.",
        ),
        specific(r"builtin variable `NAME` is referenced before assignment"),
        specific(concat!(r"(\d: |^|Error: )name `", builtins!(), r"` is not defined")),
        specific(concat!(r"/external/.*no such attribute `NAME` in `", native_rules!(), "` rule")),
        specific(concat!(
            r"no such attribute `(?P<it>exec_tools|implementation_deps|local_defines|conlyopts|cxxopts|dynamic_deps",
            r"|additional_\w+_inputs|target_compatible_with|exec_properties|applicable_licenses|package_metadata|env",
            r"|(define|constraint|flag)_values|(strip_)?include_prefix|nocopts|toolchains|exec_compatible_with",
            r"|win_def_file",
            r"|cpu|compiler|toolchain_config|static_deps|roots|legacy_create_init|srcs_version|hdrs_check",
            r"|link_extra_lib",
            r"|python_version|default_python_version|repo_mapping|integrity|patch_strip|remote_\w+|add_prefix)` in `",
            native_rules!(),
        )),
        specific(concat!(
            r"(no native function or rule|`(\w*ctx|\w+_common|native|actions|attr|cpp|java|apple",
            r"|(Cc|Java|Proto)\w*Info",
            r"|depset|File|Label|Args|path|repository_os|coverage|platform|py|proto|objc|android|config)`",
            r"( value| object)?",
            r"\)? has no (field or )?(method|field|attribute)) `NAME",
        ))
        .unless("did you mean"),
        specific(r"(Error in \w+: .*got (an )?unexpected keyword argument|unexpected keyword) `NAME`(,| in call|$)"),
        specific(
            r"type `depset` is not iterable|unsupported binary operation: (depset|dict \+ dict|(dict|select) \| )",
        ),
        specific(concat!(
            r"(no such (package|target)|cannot load|Unable to load (file|package for)) `@+bazel_tools//",
            r"(platforms|tools|src)"
        )),
        specific(r"file `@+(bazel_tools|_builtins)//\S+ does not contain symbol `NAME"),
        specific(r"Exactly one of build_file and build_file_content must be provided")
            .cure("Newer versions of Bazel need no BUILD file there. Use the version in `.bazelversion`."),
        specific(r"cfg must be either|cfg ?= ?`(host|data)` is|in call to depset\(\), parameter `(direct|items)"),
        specific(r"`struct` value has no field or method `(?P<it>to_json|to_proto)|depset\(\) (got|accepts no more)"),
        specific(r"Returning a struct from a rule implementation|Accessing a struct provider"),
        specific(r"Constraints from @bazel_tools//platforms have been removed"),
        specific(r"The `set` constructor for depsets is deprecated|Using Python 2 is not supported and disabled"),
        general(r":\d+:\d+: .*object of type \S+ has no (field|attribute)").only_in(Place::Loading),
        sign(
            Rank::Summary,
            concat!(
                r"(^| )Bazel( version| release)?\W{1,3}\d+\.\d",
                r"|(^| )(Bazel (version|release)|(version|release) of Bazel)\b|\d\.\d+ of Bazel"
            ),
        )
        .only_in(Place::Fail),
        sign(Rank::Weak, r"^File .*, in (\w*bazel_version\w*|versions\.check)$"),
        specific(r"_toolchain` does not have mandatory provider `ProtoInfo")
            .cure("Use Bazel 3, or protobuf 3.14 or later."),
        specific(concat!(r"/external/.*missing value for mandatory attribute `NAME` in `", native_rules!(), "` rule")),
        specific(concat!(
            r"The value `NAME` has been removed|(is|are) deprecated and will be removed soon",
            r"|Could not find handler for bind rule"
        )),
        specific(
            r"doesn't have provider `(?P<it>java|cc|proto|py|objc)`$|of provide(r)?s, got element of type NoneType",
        ),
        specific(r"Both --enable_bzlmod and --enable_workspace are disabled")
            .cure("Bazel 8 no longer reads `WORKSPACE` unasked. Use the version in `.bazelversion`, or ask for it.")
            .flags(&["--enable_workspace"]),
        general(concat!(
            r"^Error.*((has|have) been (deprecated|removed|disabled)|(is|are) (now )?(deprecated|obsolete)",
            r"|no longer (supported|allowed|exists))"
        ))
        .only_in(Place::Loading),
        specific(concat!(
            r"configuration settings: unknown option: `NAME",
            r"|transition (in|out)puts .* do not correspond to valid settings"
        )),
        general(concat!(
            r"got (value|element) of type `(depset|NoneType)`, want `(sequence|Provider|list)",
            r"|expected (type|value of type) `depset"
        ))
        .only_in(Place::Loading),
    ],
    advise: advise_on_bazel,
};

/// The major version that brought or dropped each name or flag.
const ARRIVALS: [(u8, &str); 4] = [
    (6, "bazel_dep module_extension tag_class visibility --enable_bzlmod --lockfile_mode package_relative_label"),
    (7, "use_repo_rule subrule include override_repo inject_repo getenv watch repo_name --enable_workspace"),
    (7, "--noenable_workspace reproducible conlyopts cxxopts cc_static_library PackageSpecificationInfo"),
    (8, "macro"),
];
const REMOVALS: [(u8, &str); 3] = [
    (7, "exec_tools --distinct_host_configuration"),
    (8, "to_json to_proto android_sdk_repository android_ndk_repository android_binary android_library"),
    (9, "cc_library cc_binary cc_test cc_import CcInfo py_library py_binary py_test sh_binary sh_test sh_library"),
];

fn advise_on_bazel(cases: &Cases) -> Advice {
    let subject = cases.subject().unwrap_or_default();
    let major = |table: &[(u8, &str)]| {
        table.iter().find(|(_, names)| names.split(' ').any(|name| name == subject)).map(|(major, _)| *major)
    };
    let follow = "Bazelisk and braze follow `.bazelversion` and `USE_BAZEL_VERSION`.";
    if subject.starts_with(|first: char| first.is_ascii_digit()) {
        // An upper limit, such as 4.99.0, need not be a release.
        let or_older = if cases.mentions(" or lower") || cases.mentions("at most") { " or an older one" } else { "" };
        let summary = format!("The project asks for Bazel {subject}{or_older}, and another version ran.");
        return advice(summary, [Fix::advice(format!("Use version {subject}{or_older}. {follow}"))]);
    }
    let mut fixes = Vec::new();
    let incompatible = cases.find(regex!(r"--(?:no)?(incompatible_[a-z0-9_]+)"));
    if let Some(flag) = incompatible.filter(|_| !cases.mentions("Unrecognized")) {
        fixes.push(Fix::flags("Keep the old behaviour for now.", [format!("--{flag}=false")]));
    }
    if regex!("^(?:new_)?(?:git_repository|http_archive|http_file|local_repository)$").is_match(subject) {
        let file = subject.trim_start_matches("new_").split('_').next().unwrap_or_default();
        let rules = format!("@bazel_tools//tools/build_defs/repo:{file}.bzl");
        fixes.push(Fix::advice(format!("Take it from `{rules}`: `load` it, or `use_repo_rule` in `MODULE.bazel`.")));
    }
    fixes.push(Fix::advice(match (major(&ARRIVALS), major(&REMOVALS)) {
        (Some(major), _) => format!("Use a newer Bazel: the latest release of version {major}, or later. {follow}"),
        (_, Some(major)) => format!("Use a Bazel before version {major}, which removed it. {follow}"),
        _ if cases.subject().is_some() && !subject.starts_with('-') => format!(
            "Use the version that the project was written for, probably a newer one. If that is what ran, a dependency \
             has moved on: raise Bazel's version, or pin the dependency to an older release. {follow}"
        ),
        _ => format!("Use the version that the project was written for. {follow}"),
    }));
    fixes.push(Fix::advice(if subject.starts_with('-') {
        "Take the flag off the command line or the rc file."
    } else {
        "Move the project or that dependency to a release that is made for this Bazel."
    }));
    let summary = match cases.subject() {
        Some(_) => format!("This version of Bazel does not have {}, unless that is a typo.", cases.named("")),
        None => "The project was written for another version of Bazel.".to_owned(),
    };
    advice(summary, fixes)
}

pub static DEPENDENCY_MISMATCH: Cause = Cause {
    id: "dependency-version-mismatch",
    role: Role::Plain,
    signs: &[
        specific(r"no such attribute `NAME` in \S+ rule").unless(concat!(
            "did you mean| in .",
            native_rules!(),
            ". rule"
        )),
        specific(r"(file `@+\w\S*|/external/\S+ file \S+) does not contain symbol `NAME"),
        specific(r"(^Error: |\d: )\w+\(\) got (an )?unexpected keyword arguments?:? `NAME").only_in(Place::Loading),
        specific(r"module extension .* does not generate repository `NAME"),
        specific(r"with compatibility level \d+,? (but|which is different)")
            .means("Two modules need versions of one dependency that cannot be used together.")
            .cure("Update the module that asks for the older one, or pin a version with `single_version_override`."),
        specific(r"Yanked version detected in your resolved dependency graph: NAME")
            .means("`{it}` has been withdrawn from the registry.")
            .cure("Add a `bazel_dep` on a newer version of it, or allow this one.")
            .flags(&["--allow_yanked_versions={it}"]),
        specific(r"MODULE\.bazel\.lock is no longer up.to.date|Lock ?file is no longer up.to.date")
            .means("`MODULE.bazel.lock` does not fit the modules.")
            .cure("Bring it up to date.")
            .flags(&["--lockfile_mode=update"]),
    ],
    advise: |cases| {
        let fixes = [
            "Use the commit of that dependency which the project pins, and drop any override or moving branch. Bazel's \
             version has no part in this.",
            "In `WORKSPACE` the first declaration of a name wins: declare the newer version above the macro that \
             brings the older one.",
        ];
        let summary =
            format!("A dependency's version does not have {}, which its user expects.", cases.named("a name"));
        advice(summary, fixes.map(Fix::advice))
    },
};

pub static PINNED_VERSION_UNAVAILABLE: Cause = Cause {
    id: "pinned-version-unavailable",
    role: Role::Plain,
    signs: &[
        specific(r"The supported Clang versions are")
            .cure("Use a Clang from that list, or update the project's GPU rules."),
        specific(
            r"supported (?P<it>CUDA|CUDNN|NCCL|NVSHMEM|\w+) versions are|provide a supported version in HERMETIC_",
        ),
        specific(
            r"No (?P<it>CUDA|CUDNN|NCCL|Python) \w+ is (known|available) for|(?-i:HERMETIC_\w+_VERSION)\b.* one of",
        ),
        specific(r"Could not find \S+ file matching specified (?P<it>Python) version"),
        specific(r"Unknown (?P<it>Python|LLVM) (version|release)|unknown version \S+ known versions are"),
        specific(r"Ensure (?P<it>LLVM|SYSROOT_DIST) \S+ support is added"),
        specific(concat!(
            r"The supported platforms are .*Platform NAME is not supported",
            r"|Version \S+ for platform \S+ is not supported"
        ))
        .means("The toolkit that the build downloads has no release of this version for this platform.")
        .cure("Choose a version that has one (`HERMETIC_CUDA_VERSION`), or name your own copy (`LOCAL_CUDA_PATH`)."),
        specific(r"(No matching distribution found for|Could not find a version that satisfies the requirement) NAME")
            .means("pip finds no release of `{it}` for this Python and platform.")
            .cure(
                "Use a Python version for which it has a wheel, or change the pin and update the lock file. If pip \
                 finds no version at all, check the index and the proxy.",
            ),
    ],
    advise: advise_on_pinned_version,
};

fn advise_on_pinned_version(cases: &Cases) -> Advice {
    let toolkit = cases.subject().unwrap_or("toolkit");
    let variable = match (cases.find(regex!(r".*\b(HERMETIC_[A-Z]+_VERSION)")), toolkit) {
        (Some(named), _) => Some(named.to_owned()),
        (None, "Python") if cases.mentions("requirement") => Some("HERMETIC_PYTHON_VERSION".to_owned()),
        (None, "CUDA" | "CUDNN" | "NCCL") => Some(format!("HERMETIC_{toolkit}_VERSION")),
        (None, "LLVM") if cases.mentions("Ensure") => Some("LLVM_VERSION".to_owned()),
        (None, "SYSROOT_DIST") => Some(toolkit.to_owned()),
        _ => None,
    };
    let listed =
        cases.find(regex!(r"(?:versions are|values are|one of|txt files|[Ss]upported [a-z]+):? (\[[^\]]*|.*)"));
    let listed: Vec<&str> =
        regex!(r"[0-9]+(?:\.[0-9]+)*").find_iter(listed.unwrap_or_default()).map(|it| it.as_str()).collect();
    let asked =
        cases.find(regex!(r"(?:version=|python version: |known for |version '|Ensure LLVM )([0-9]+(?:\.[0-9]+)*)"));
    let shared_parts = |version: &&str| {
        version.split('.').zip(asked.unwrap_or_default().split('.')).take_while(|(one, other)| one == other).count()
    };
    // Of those equally near, the last listed is the newest.
    let nearest = listed.iter().copied().max_by_key(shared_parts).filter(|_| toolkit != "SYSROOT_DIST");
    let fix = match variable {
        Some(variable) => {
            let text = format!("Set `{variable}` to a listed version, written in full.");
            Fix::flags(text, [format!("--repo_env={variable}={}", nearest.unwrap_or("VERSION"))])
        }
        None => Fix::advice("Ask for a version that the message lists."),
    };
    let update = Fix::advice("Update the project or the rule set to a release that knows this version.");
    let asked = asked.map(|version| format!(", {version}")).unwrap_or_default();
    advice(format!("The build has no download for the {toolkit} version that is asked for{asked}."), [fix, update])
}
