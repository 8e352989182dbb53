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

/// Modules that use their own rules only if `native` lacks them, with a file that shows that a release has its own.
const DEFERRING: [(&str, &str, [&str; 3]); 2] = [
    ("protobuf", "bazel/private/toolchain_helpers.bzl", ["cc_proto_library", "proto_lang_toolchain", "proto_library"]),
    ("rules_shell", "shell/private/sh_executable.bzl", ["sh_binary", "sh_library", "sh_test"]),
];

impl Loader {
    /// What the unloaded name `symbol` means in `repo`, if not the built-in.
    pub(crate) fn autoloaded(&'static self, symbol: Name, repo: Name) -> Result<Option<Value>> {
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

    /// The globals of a .bzl file of `repo`, if they are not the `usual` ones.
    pub(crate) fn special_globals(
        &'static self,
        program: &Program,
        repo: Name,
        usual: &Globals,
    ) -> Result<Option<Globals>> {
        let mut special = None;
        for symbol in program.predeclared_names().filter(|symbol| usual.get(*symbol).is_some()) {
            let value = if symbol == "native" { self.native_for(repo)? } else { self.autoloaded(symbol, repo)? };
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
