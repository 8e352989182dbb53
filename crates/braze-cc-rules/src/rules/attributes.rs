//! The attributes that hold flags, defines and folders.

use std::borrow::Cow;

use braze_analysis::providers::StringMap;
use braze_analysis::{Expander, PathStyle};
use braze_cc::files::FileKind;
use braze_cc::{CompileRequest, Library, LinkerInput, Shared};
use braze_core::{Name, Result, error, label, name, paths};
use braze_load::Attr;

use super::{CcRule, files_attr, libraries_attr};

/// What `cc_library`, `cc_binary` and `cc_test` have in common.
pub(super) fn of_compiling_rules(tolerated_deps: &[&str]) -> Vec<Attr> {
    let deps = libraries_attr("deps").files(&[".ld", ".lds", ".ldscript", ".i"]).rules(tolerated_deps);
    let files = ["srcs", "data", "additional_compiler_inputs", "additional_linker_inputs", "module_interfaces"];
    let lists = ["copts", "conlyopts", "cxxopts", "defines", "local_defines", "includes", "local_includes", "linkopts"];
    let others = [deps, Attr::string("hdrs_check"), Attr::string("nocopts"), Attr::label("win_def_file").any_files()];
    files.map(files_attr).into_iter().chain(lists.map(Attr::strings)).chain(others).collect()
}

/// Unlike elsewhere, a `$` that starts no reference is just a `$`, as in `-Wl,-rpath,$ORIGIN`.
fn with_lone_dollars_escaped(text: &str) -> Cow<'_, str> {
    if !text.contains('$') {
        return Cow::Borrowed(text);
    }
    let escape = |part: &str| part.split("$(").map(|plain| plain.replace('$', "$$")).collect::<Vec<_>>().join("$(");
    Cow::Owned(text.split("$$").map(escape).collect::<Vec<_>>().join("$$"))
}

impl CcRule<'_> {
    pub(super) fn expander(&self, style: PathStyle) -> Expander<'_> {
        let more =
            ["additional_compiler_inputs", "additional_linker_inputs"].into_iter().flat_map(|list| self.ctx.deps(list));
        self.ctx.expander(style).with_targets(more).with_variables(|variable| match variable {
            "CC_FLAGS" => self.toolchain.cc_flags(&self.features).map(Some),
            _ => Ok(None),
        })
    }

    fn expanded(&self, expander: &Expander<'_>, attribute: &str) -> Result<Vec<Name>> {
        let expand = |text: &Name| {
            if text.contains('$') {
                Ok(name(&expander.expand(attribute, &with_lone_dollars_escaped(text))?))
            } else {
                Ok(*text)
            }
        };
        self.ctx.strings(attribute).iter().map(expand).collect()
    }

    fn words(&self, expander: &Expander<'_>, attribute: &str) -> Result<Vec<Name>> {
        let mut words = Vec::new();
        for text in self.expanded(expander, attribute)? {
            self.ctx.split_words(attribute, text, &mut words)?;
        }
        Ok(words)
    }

    fn compiler_flags(&self, expander: &Expander<'_>, attribute: &str) -> Result<Vec<Name>> {
        if !self.has_feature(name!("no_copts_tokenization")) {
            return self.words(expander, attribute);
        }
        let mut words = Vec::new();
        for (written, text) in self.ctx.strings(attribute).iter().zip(self.expanded(expander, attribute)?) {
            if written.strip_prefix("$(").is_some_and(|rest| rest.find(')') == Some(rest.len().saturating_sub(1))) {
                self.ctx.split_words(attribute, text, &mut words)?
            } else {
                words.push(text)
            }
        }
        Ok(words)
    }

    pub(super) fn defines(&self, expander: &Expander<'_>, attribute: &str) -> Result<Vec<Name>> {
        let mut defines = Vec::new();
        for (index, text) in self.expanded(expander, attribute)?.into_iter().enumerate() {
            self.ctx.split_words(attribute, text, &mut defines)?;
            let error = match defines.len() - index {
                0 => error!("empty definition not allowed"),
                1 => continue,
                count => error!("definition contains too many tokens (found {count}, expecting exactly one)")
                    .with_hint(format!("quote the value of {text}, as in \"NAME='two words'\"")),
            };
            return Err(self.ctx.in_attribute(attribute, error));
        }
        Ok(defines)
    }

    /// Each folder of the attribute, in the source tree and in the output tree.
    pub(super) fn include_folders(&self, expander: &Expander<'_>, attribute: &str) -> Result<Vec<Name>> {
        let (ctx, mut folders) = (self.ctx, Vec::new());
        for written in self.expanded(expander, attribute)?.iter().filter(|folder| !folder.starts_with('/')) {
            let package = ctx.label.package_id();
            let folder = paths::normalize(&paths::join(&package.output_path(), written));
            if paths::escapes(&folder) && !braze_core::sibling_layout::is_on() {
                return Err(
                    ctx.in_attribute(attribute, error!("'{written}' references a path above the execution root"))
                );
            }
            folders.push(name(&paths::normalize(&paths::join(&package.exec_path(), written))));
            let mut roots = vec![ctx.genfiles_dir(), ctx.bin_dir()];
            roots.dedup();
            folders.extend(roots.iter().map(|root| name(&paths::join(root, &folder))));
        }
        Ok(folders)
    }

    /// Bazel 9 turned `includes` from `-isystem` into `-I`.
    pub(super) fn set_includes(&self, expander: &Expander<'_>, request: &mut CompileRequest<'_>) -> Result<()> {
        let are_system = self.toolchain.options.dialect.major < 9 || self.has_feature(name!("system_include_paths"));
        let folders = if are_system { &mut request.system_includes } else { &mut request.includes };
        *folders = self.include_folders(expander, "includes")?;
        Ok(())
    }

    /// A request with everything but the sources and the dependencies.
    pub(super) fn compile_request(&self, expander: &Expander<'_>) -> Result<CompileRequest<'static>> {
        let ctx = self.ctx;
        self.refuse_unsupported_attributes()?;
        let mut request = CompileRequest {
            name: ctx.label.name,
            flags: self.compiler_flags(expander, "copts")?,
            c_flags: self.compiler_flags(expander, "conlyopts")?,
            cpp_flags: self.compiler_flags(expander, "cxxopts")?,
            defines: self.defines(expander, "defines")?,
            local_defines: self.defines(expander, "local_defines")?,
            local_includes: self.include_folders(expander, "local_includes")?,
            additional_inputs: ctx.files("additional_compiler_inputs"),
            include_prefix: ctx.attr("include_prefix").as_str(),
            strip_include_prefix: ctx.attr("strip_include_prefix").as_str(),
            ..CompileRequest::default()
        };
        self.set_includes(expander, &mut request)?;
        let is_runfiles_library = |dep: braze_analysis::Target| {
            dep.label == label!("bazel_tools", "tools/cpp/runfiles", "runfiles")
                || (dep.label.package == "cc/runfiles" && dep.label.repo.starts_with("rules_cc"))
        };
        let mut deps = ctx.deps("deps").chain(ctx.deps("implementation_deps"));
        if self.toolchain.options.dialect.major < 7 || deps.any(is_runfiles_library) {
            request.local_defines.push(name(&format!("BAZEL_CURRENT_REPOSITORY=\"{}\"", ctx.label.repo)));
        }
        Ok(request)
    }

    fn refuse_unsupported_attributes(&self) -> Result<()> {
        if !self.ctx.attr("nocopts").as_str().is_empty() {
            let error = error!("this attribute was removed").with_hint("turn off the feature that adds the flag");
            return Err(self.ctx.in_attribute("nocopts", error));
        }
        match self.ctx.dep("module_interfaces") {
            Some(_) => Err(self.ctx.in_attribute("module_interfaces", error!("braze does not build C++20 modules"))),
            None => Ok(()),
        }
    }

    /// `libraries` with the rule's `linkopts`, its `additional_linker_inputs` and the linker scripts among `deps`.
    pub(super) fn linker_input(&self, expander: &Expander<'_>, libraries: Vec<Shared<Library>>) -> Result<LinkerInput> {
        let scripts = self.ctx.deps("deps").flat_map(|dep| dep.files().to_vec());
        let scripts = scripts.filter(|file| FileKind::of(*file) == FileKind::LinkerScript);
        Ok(LinkerInput {
            flags: self.words(expander, "linkopts")?,
            additional_inputs: scripts.chain(self.ctx.files("additional_linker_inputs")).collect(),
            ..LinkerInput::new(self.ctx.label, libraries)
        })
    }

    pub(super) fn run_environment(&self) -> Result<StringMap> {
        let expander = self.expander(PathStyle::Runfiles);
        let expand =
            |(key, value): (Name, Name)| Ok((key, name(&expander.expand("env", &with_lone_dollars_escaped(&value))?)));
        self.ctx.string_dict("env").into_iter().map(expand).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_dollar_without_a_meaning_is_escaped() {
        assert_eq!(
            with_lone_dollars_escaped("$ORIGIN:$$ORIGIN:$(BINDIR):$$(x):$"),
            "$$ORIGIN:$$ORIGIN:$(BINDIR):$$(x):$$"
        );
    }
}
