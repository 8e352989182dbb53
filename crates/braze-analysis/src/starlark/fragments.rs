//! `ctx.fragments`: the flags of each language.

use std::sync::Arc;

use braze_core::{Name, Result, name};
use braze_options::flag;
use braze_starlark::{Builtin, Object, Struct, Value};

use crate::RuleContext;

pub struct Fragments(pub Arc<RuleContext>);

impl Object for Fragments {
    fn type_name(&self) -> &'static str {
        "fragments"
    }

    fn get_attr(&self, fragment: Name) -> Result<Option<Value>> {
        let (analyzer, flags) = (self.0.analyzer, &self.0.config.flags);
        let method = |method: &'static str, result: Value| {
            (method, Builtin::new(method, move |_, args| args.finish().map(|()| result.clone())).into())
        };
        let fields: Vec<(&str, Value)> = match fragment.as_str() {
            "platform" => vec![
                ("host_platform", analyzer.platforms.host_label(flags)?.into()),
                ("platform", analyzer.platforms.target_label(flags)?.into()),
            ],
            "proto" => vec![
                ("cc_proto_library_header_suffixes", Value::list(&flags[flag::CC_PROTO_LIBRARY_HEADER_SUFFIXES])),
                ("cc_proto_library_source_suffixes", Value::list(&flags[flag::CC_PROTO_LIBRARY_SOURCE_SUFFIXES])),
                ("experimental_protoc_opts", Value::list(&flags[flag::PROTOCOPT])),
                method("strict_proto_deps", flags[flag::STRICT_PROTO_DEPS].to_uppercase().into()),
                method("strict_public_imports", flags[flag::STRICT_PUBLIC_IMPORTS].to_uppercase().into()),
            ],
            "py" => vec![
                ("build_python_zip", flags[flag::BUILD_PYTHON_ZIP].into()),
                ("default_python_version", "PY3".into()),
                ("default_to_explicit_init_py", flags[flag::INCOMPATIBLE_DEFAULT_TO_EXPLICIT_INIT_PY].into()),
                ("disable_py2", true.into()),
                ("disallow_native_rules", false.into()),
                ("include_label_in_linkstamp", false.into()),
                ("use_toolchains", true.into()),
            ],
            // Enough for an `xcode_config`, which projects declare in order to keep Bazel from looking for Xcode.
            "apple" => vec![
                (
                    "include_xcode_exec_requirements",
                    flags[flag::EXPERIMENTAL_INCLUDE_XCODE_EXECUTION_REQUIREMENTS].into(),
                ),
                ("ios_minimum_os_flag", flags[flag::IOS_MINIMUM_OS].as_deref().into()),
                ("ios_sdk_version_flag", flags[flag::IOS_SDK_VERSION].as_deref().into()),
                ("macos_minimum_os_flag", flags[flag::MACOS_MINIMUM_OS].as_deref().into()),
                ("macos_sdk_version_flag", flags[flag::MACOS_SDK_VERSION].as_deref().into()),
                ("prefer_mutual_xcode", flags[flag::EXPERIMENTAL_PREFER_MUTUAL_XCODE].into()),
                ("tvos_minimum_os_flag", flags[flag::TVOS_MINIMUM_OS].as_deref().into()),
                ("tvos_sdk_version_flag", flags[flag::TVOS_SDK_VERSION].as_deref().into()),
                ("watchos_minimum_os_flag", flags[flag::WATCHOS_MINIMUM_OS].as_deref().into()),
                ("watchos_sdk_version_flag", flags[flag::WATCHOS_SDK_VERSION].as_deref().into()),
                ("xcode_version_flag", flags[flag::XCODE_VERSION].as_deref().into()),
            ],
            "bazel_py" => vec![
                ("python_import_all_repositories", flags[flag::EXPERIMENTAL_PYTHON_IMPORT_ALL_REPOSITORIES].into()),
                ("python_path", flags[flag::PYTHON_PATH].as_deref().unwrap_or("python").into()),
            ],
            "coverage" => vec![("output_generator", Value::None)],
            other => {
                return Ok(crate::language::of_fragment(analyzer.languages, other)
                    .map(|language| language.fragment(analyzer, self.0.config)));
            }
        };
        Ok(Some(Value::from(Struct::new(fields)).frozen()))
    }

    fn attr_names(&self) -> Vec<Name> {
        let of_languages = self.0.analyzer.languages.iter().map(|language| language.fragment_name());
        ["apple", "bazel_py", "coverage", "platform", "proto", "py"].into_iter().chain(of_languages).map(name).collect()
    }
}
