//! Rules and providers that Bazel 8 moved out to a module, from which it takes them when a file does not load them.
//!
//! braze has its own, which need no download. It takes the module's only where the workspace declares that module,
//! since only then can targets of both kinds meet.

use braze_core::observed::PathKind;
use braze_core::{Label, Name, Result, name};
use braze_starlark::{Globals, Namespace, Program, Value};

use crate::Loader;
use crate::environment::BUILTINS_REPO;

/// Symbol, module, package and file.
const MOVED: [(&str, &str, &str, &str); 10] = [
    ("PyCcLinkParamsProvider", "rules_python", "python", "py_cc_link_params_info.bzl"),
    ("PyInfo", "rules_python", "python", "py_info.bzl"),
    ("PyRuntimeInfo", "rules_python", "python", "py_runtime_info.bzl"),
    ("cc_proto_library", "protobuf", "bazel", "cc_proto_library.bzl"),
    ("proto_lang_toolchain", "protobuf", "bazel/toolchains", "proto_lang_toolchain.bzl"),
    ("proto_library", "protobuf", "bazel", "proto_library.bzl"),
    ("py_binary", "rules_python", "python", "py_binary.bzl"),
    ("py_library", "rules_python", "python", "py_library.bzl"),
    ("py_runtime", "rules_python", "python", "py_runtime.bzl"),
    ("py_test", "rules_python", "python", "py_test.bzl"),
];

/// What Bazel 9 has left to rules_cc, by package. Each file is named after its symbol, unless one is given.
const MOVED_TO_RULES_CC: [(&str, &str, Option<&str>); 18] = [
    ("CcInfo", "cc/common", Some("cc_info")),
    ("CcSharedLibraryHintInfo", "cc/common", Some("cc_shared_library_hint_info")),
    ("CcSharedLibraryInfo", "cc/common", Some("cc_shared_library_info")),
    ("CcToolchainConfigInfo", "cc/toolchains", Some("cc_toolchain_config_info")),
    ("DebugPackageInfo", "cc/common", Some("debug_package_info")),
    ("cc_binary", "cc", None),
    ("cc_common", "cc/common", None),
    ("cc_import", "cc", None),
    ("cc_library", "cc", None),
    ("cc_shared_library", "cc", None),
    ("cc_static_library", "cc", None),
    ("cc_test", "cc", None),
    ("cc_toolchain", "cc/toolchains", None),
    ("cc_toolchain_alias", "cc/toolchains", None),
    ("fdo_prefetch_hints", "cc/toolchains", None),
    ("fdo_profile", "cc/toolchains", None),
    ("memprof_profile", "cc/toolchains", None),
    ("propeller_optimize", "cc/toolchains", None),
];

/// rules_cc and what it loads. Their files see the built-in `cc_common`, on which it stands.
const BELOW_RULES_CC: [&str; 3] = ["bazel_features", "bazel_skylib", "rules_cc"];

/// Modules that use their own rules only if `native` lacks them, with a file that shows that a release has its own.
const DEFERRING: [(&str, &str, [&str; 3]); 2] = [
    ("protobuf", "bazel/private/toolchain_helpers.bzl", ["cc_proto_library", "proto_lang_toolchain", "proto_library"]),
    ("rules_shell", "shell/private/sh_executable.bzl", ["sh_binary", "sh_library", "sh_test"]),
];

impl Loader {
    /// What the unloaded name `symbol` means in `repo`, if not the built-in.
    pub(crate) fn autoloaded(&'static self, symbol: Name, repo: Name) -> Result<Option<Value>> {
        if symbol == "cc_proto_aspect" {
            return Ok(self.bzl(Label::new(BUILTINS_REPO, "", "proto/cc_proto_library.bzl"))?.get(symbol).cloned());
        }
        let Some((_, module, package, file)) = MOVED.into_iter().find(|(moved, ..)| symbol == *moved) else {
            return Ok(None);
        };
        let Some(owner) = self.declared_module(module, repo) else { return Ok(None) };
        let file = Label::new(owner, package, file);
        if !self.has_file(file)? {
            return Ok(None);
        }
        let exported = if symbol == "PyCcLinkParamsProvider" { name("PyCcLinkParamsInfo") } else { symbol };
        Ok(self.bzl(file)?.get(exported).cloned())
    }

    /// What `symbol` means while the workspace's rules_cc runs, whose targets cannot mix with built-in ones.
    pub(crate) fn moved_to_rules_cc(&'static self, symbol: Name) -> Result<Option<Value>> {
        if self.options.semantics.dialect.major < 9 {
            return Ok(None);
        }
        let Some((_, package, file)) = MOVED_TO_RULES_CC.into_iter().find(|(moved, ..)| symbol == *moved) else {
            return Ok(None);
        };
        let Some(rules_cc) = self.repos.running_rules_cc()? else { return Ok(None) };
        let file = Label::new(rules_cc, package, name(&format!("{}.bzl", file.unwrap_or(&symbol))));
        Ok(self.bzl(file)?.get(symbol).cloned())
    }

    /// Whether the unloaded names of C++ in a .bzl file of `repo` follow rules_cc.
    fn follows_rules_cc(&self, repo: Name) -> bool {
        if repo == BUILTINS_REPO {
            // Files that are loaded to make the globals cannot load rules_cc, which needs those globals.
            return self.environments.is_complete();
        }
        !BELOW_RULES_CC.contains(&self.module_name(repo).as_str())
    }

    /// The globals of a .bzl file of `repo`, if they are not the `usual` ones.
    pub(crate) fn special_globals(
        &'static self,
        program: &Program,
        repo: Name,
        usual: &Globals,
    ) -> Result<Option<Globals>> {
        let mut special = None;
        for symbol in program.predeclared_names().filter(|symbol| usual.get(*symbol).is_some()) {
            let mut value = if symbol == "native" { self.native_for(repo)? } else { self.autoloaded(symbol, repo)? };
            if value.is_none() && self.follows_rules_cc(repo) {
                value = self.moved_to_rules_cc(symbol)?;
            }
            if let Some(value) = value {
                special.get_or_insert_with(|| usual.clone()).set(&symbol, value);
            }
        }
        Ok(special)
    }

    /// `native` without the rules that `repo` has taken over.
    fn native_for(&'static self, repo: Name) -> Result<Option<Value>> {
        let module = self.module_name(repo);
        let is_it = |known: &str| self.has_moved_rules() && module.trim_start_matches("com_google_") == known;
        let Some((_, proof, rules)) = DEFERRING.into_iter().find(|(known, ..)| is_it(known)) else {
            return Ok(None);
        };
        if !self.has_file(Label::new(repo, "", proof))? {
            return Ok(None);
        }
        let mut native = self.native()?.clone();
        rules.iter().for_each(|rule| _ = native.remove(rule));
        Ok(Some(Namespace::new("native", native).into()))
    }

    fn has_moved_rules(&self) -> bool {
        self.options.semantics.dialect.major >= 8
    }

    /// The repository of `module`, if the root or `user` depends on it directly and `user` is no part of it.
    fn declared_module(&self, module: &str, user: Name) -> Option<Name> {
        let is_part = self.repos.module(user).is_some_and(|(own, _)| own == module);
        if !self.has_moved_rules() || user == BUILTINS_REPO || is_part {
            return None;
        }
        self.repos.direct_dependency(user, module).filter(|repo| !self.repos.is_stand_in(*repo))
    }

    fn has_file(&'static self, file: Label) -> Result<bool> {
        Ok(self.observer.kind(&self.repo_files(file.repo)?.folder(&file.path_in_repo())) == PathKind::File)
    }
}
