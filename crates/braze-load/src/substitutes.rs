//! The one table of everything that braze puts in the place of a rule set's own code, each with its reason.
//!
//! A `folder` is one of the top-level `bundled`.

use braze_core::{Label, Name, Result};

use crate::Loader;
use crate::environment::BUILTINS_REPO;

enum Substitute {
    /// The whole repository, under `--offline` when it is not at hand.
    StandBy { modules: Modules, folder: &'static str, also_when_undeclared: bool },
    /// A repository that the rule set generates.
    Proxy { modules: Modules, repo: &'static str, folder: &'static str },
    /// One .bzl file, given as a path, by one of braze's.
    File { modules: Modules, path: &'static str, by: Replacement, when: When },
    /// Whatever the file `loader` of the rule set loads from `module`.
    Load { modules: Modules, loader: &'static str, module: &'static str, by: Replacement, when: When },
    /// The repositories of a module extension, by those of `suffix.WORKSPACE`.
    Extension { modules: Modules, names: &'static [&'static str] },
}

/// The names of a rule set's module, or of its repository in WORKSPACE.
type Modules = &'static [&'static str];

/// Repository, package and file.
type Replacement = (&'static str, &'static str, &'static str);

#[derive(Clone, Copy)]
enum When {
    Always,
    Offline,
    /// In the Bazel 9 dialect, if the workspace's rules_cc cannot run.
    RulesCcIsReplaced,
    /// If the workspace's rules_cc runs as written. A replacement in `rules_cc` then means that repository.
    RulesCcRuns,
}

/// The repository through which rules_cc picks its rules.
pub const CC_PROXY: &str = "cc_compatibility_proxy";

const BAZEL_LIB: Modules = &["aspect_bazel_lib", "bazel_lib"];
const PROTOBUF: Modules = &["protobuf", "com_google_protobuf"];

const SUBSTITUTES: &[Substitute] = &[
    // Bazel declares these two for every workspace, and downloads them. A C++ build must not need a network.
    Substitute::StandBy { modules: &["platforms"], folder: "platforms", also_when_undeclared: true },
    Substitute::StandBy { modules: &["rules_cc"], folder: "rules_cc", also_when_undeclared: true },
    // It has only what Bazel 7 had built in.
    Substitute::StandBy { modules: &["rules_shell"], folder: "rules_shell", also_when_undeclared: false },
    // Runtime bundles use it for `copy_to_directory` alone.
    Substitute::StandBy { modules: BAZEL_LIB, folder: "bazel_lib", also_when_undeclared: false },
    // That rule would download a program, whose job `braze` does. The provider must be the one that our rule reads.
    Substitute::File {
        modules: BAZEL_LIB,
        path: "lib/copy_to_directory.bzl",
        by: ("braze", "runtime", "copy_to_directory.bzl"),
        when: When::Offline,
    },
    Substitute::File {
        modules: BAZEL_LIB,
        path: "lib/private/directory_path.bzl",
        by: ("braze", "runtime", "directory_path.bzl"),
        when: When::Offline,
    },
    // With these a rule set chooses between its own rules and the built-in ones. braze can run only the latter,
    // but for a rules_cc that is fit for Bazel 9.
    Substitute::Proxy { modules: &[], repo: CC_PROXY, folder: CC_PROXY },
    Substitute::Proxy { modules: &["rules_java"], repo: "compatibility_proxy", folder: "java_compatibility_proxy" },
    // By its version Bazel 9 would have features of toolchains that the built-in C++ rules lack.
    Substitute::Load {
        modules: &["rules_cc"],
        loader: "cc/toolchains/toolchain.bzl",
        module: "bazel_features",
        by: (BUILTINS_REPO, "", "cc/features.bzl"),
        when: When::RulesCcIsReplaced,
    },
    // Its rules take only the name of a provider from protobuf, which is not worth the download.
    Substitute::Load {
        modules: &["rules_cc"],
        loader: "cc/private/rules_impl/cc_shared_library.bzl",
        module: "protobuf",
        by: (BUILTINS_REPO, "", "proto/info.bzl"),
        when: When::RulesCcRuns,
    },
    // Bazel 9's file only forwards to this one, so the detected compiler gets the features of the workspace's rules_cc.
    Substitute::File {
        modules: &["bazel_tools"],
        path: "tools/cpp/unix_cc_toolchain_config.bzl",
        by: ("rules_cc", "cc/private/toolchain", "unix_cc_toolchain_config.bzl"),
        when: When::RulesCcRuns,
    },
    // One detection of the machine's compiler serves every dialect, and `--site_toolchain`.
    Substitute::Extension { modules: &["bazel_tools", "rules_cc"], names: &["cc_configure_extension", "cc_configure"] },
    // Its renderer is compiled from Java. Rule sets declare many pages, and `//...` must build without them.
    Substitute::File {
        modules: &["stardoc", "io_bazel_stardoc"],
        path: "stardoc/private/stardoc.bzl",
        by: (BUILTINS_REPO, "", "unsupported/documentation.bzl"),
        when: When::Always,
    },
    // From Bazel 8 on, protobuf declares the proto providers itself. Giving it ours lets its rules and ours mix.
    Substitute::File {
        modules: PROTOBUF,
        path: "bazel/private/proto_info.bzl",
        by: (BUILTINS_REPO, "", "proto/info.bzl"),
        when: When::Always,
    },
    Substitute::File {
        modules: PROTOBUF,
        path: "bazel/common/proto_lang_toolchain_info.bzl",
        by: (BUILTINS_REPO, "", "proto/common.bzl"),
        when: When::Always,
    },
];

/// The folder that serves for a declared repository that is not at hand.
pub fn stand_by_for(module: &str) -> Option<&'static str> {
    SUBSTITUTES.iter().find_map(|entry| match *entry {
        Substitute::StandBy { modules, folder, .. } if modules.contains(&module) => Some(folder),
        _ => None,
    })
}

/// The repositories that serve when the workspace has none of that name. Each is named as its folder.
pub fn undeclared_stand_bys() -> impl Iterator<Item = &'static str> {
    SUBSTITUTES.iter().filter_map(|entry| match *entry {
        Substitute::StandBy { folder, also_when_undeclared: true, .. } => Some(folder),
        _ => None,
    })
}

/// The folder that replaces a generated repository, given by its canonical name.
pub fn proxy_for(canonical: &str) -> Option<&'static str> {
    let own_name = canonical.rsplit(['+', '~']).next()?;
    for entry in SUBSTITUTES {
        let Substitute::Proxy { modules, repo, folder } = *entry else { continue };
        if repo == own_name && modules.iter().all(|module| canonical.starts_with(module)) {
            return Some(folder);
        }
    }
    None
}

/// Whether braze's own detection of the C++ compiler answers for this extension.
pub fn replaces_extension(module: &str, extension: &str) -> bool {
    SUBSTITUTES.iter().any(|entry| match entry {
        Substitute::Extension { modules, names } => modules.contains(&module) && names.contains(&extension),
        _ => false,
    })
}

impl Loader {
    /// The file that a `load` of `file` in `from` gets, if not that one.
    pub(crate) fn substitute_for(&self, from: Label, file: Label) -> Result<Option<Label>> {
        let is_at = |label: Label, path: &str| path.ends_with(label.name.as_str()) && label.path_in_repo() == path;
        let belongs = |label: Label, modules: Modules| modules.contains(&self.module_name(label.repo).as_str());
        for entry in SUBSTITUTES {
            let ((repo, package, name), when) = match *entry {
                Substitute::File { modules, path, by, when } if is_at(file, path) && belongs(file, modules) => {
                    (by, when)
                }
                Substitute::Load { modules, loader, module, by, when }
                    if is_at(from, loader) && belongs(from, modules) && self.module_name(file.repo) == module =>
                {
                    (by, when)
                }
                _ => continue,
            };
            let applies = match when {
                When::Always => !self.repos.is_stub(file.repo),
                When::Offline => self.repos.is_offline(),
                When::RulesCcIsReplaced => {
                    self.options.semantics.dialect.major >= 9 && self.repos.running_rules_cc()?.is_none()
                }
                When::RulesCcRuns => match self.repos.running_rules_cc()? {
                    Some(own) if repo == "rules_cc" => return Ok(Some(Label::new(own, package, name))),
                    running => running.is_some(),
                },
            };
            if applies {
                return Ok(Some(Label::new(repo, package, name)));
            }
        }
        Ok(None)
    }

    /// The module that a repository is or comes from; without one, its own name.
    pub(crate) fn module_name(&self, repo: Name) -> Name {
        self.repos.module(repo).map_or(repo, |(module, _)| module)
    }
}
