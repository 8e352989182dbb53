//! `ctx.fragments`: the flags of each language.

use std::sync::Arc;

use braze_core::{Depset, Name, Result, name};
use braze_options::{ConfigFlags, flag};
use braze_starlark::{Builtin, Object, Struct, Value};

use crate::RuleContext;

pub struct Fragments(pub Arc<RuleContext>);

struct Fragment {
    name: Name,
    members: Vec<(&'static str, Value)>,
}

impl Object for Fragment {
    fn type_name(&self) -> &'static str {
        self.name.as_str()
    }

    /// Each read of a list gives a new one, which its reader may change.
    fn get_attr(&self, wanted: Name) -> Result<Option<Value>> {
        let Some((_, value)) = self.members.iter().find(|(name, _)| wanted == *name) else { return Ok(None) };
        Ok(Some(if let Value::List(_) = value { Value::list(value.to_vec()?) } else { value.clone() }))
    }

    fn attr_names(&self) -> Vec<Name> {
        self.members.iter().map(|(member, _)| name(member)).collect()
    }
}

fn method(method: &'static str, result: impl Into<Value>) -> (&'static str, Value) {
    let result = result.into().frozen();
    (method, Builtin::new(method, move |_, args| args.finish().map(|()| result.clone())).into())
}

/// The flags for running Java. Those for compiling it are at Bazel's defaults, apart from the two that rules pass on.
fn java(flags: &ConfigFlags) -> Vec<(&'static str, Value)> {
    let javac_flags = &flags[flag::JAVACOPT];
    let strictness = flags[flag::EXPERIMENTAL_STRICT_JAVA_DEPS].to_lowercase();
    vec![
        ("default_javac_flags", Value::list(javac_flags)),
        ("default_javac_flags_depset", javac_flags.iter().map(|text| name(text)).collect::<Depset<Name>>().into()),
        ("default_jvm_opts", Value::list(&flags[flag::JVMOPT])),
        ("multi_release_deploy_jars", true.into()),
        ("one_version_enforcement_level", "OFF".into()),
        ("plugins", Value::list(Vec::<Value>::new())),
        ("run_android_lint", false.into()),
        ("strict_java_deps", strictness.into()),
        method("use_header_compilation", true),
        method("use_ijars", true),
    ]
}

impl Object for Fragments {
    fn type_name(&self) -> &'static str {
        "fragments"
    }

    fn get_attr(&self, fragment: Name) -> Result<Option<Value>> {
        let (analyzer, flags) = (self.0.analyzer, &self.0.config.flags);
        let members = match fragment.as_str() {
            "platform" => vec![
                ("host_platform", analyzer.graph.host_platform_label(flags)?.into()),
                ("platform", analyzer.graph.target_platform_label(flags)?.into()),
                ("platforms", Value::list([analyzer.graph.target_platform_label(flags)?])),
            ],
            "java" => java(flags),
            "proto" => vec![
                ("cc_proto_library_header_suffixes", Value::list(&flags[flag::CC_PROTO_LIBRARY_HEADER_SUFFIXES])),
                ("cc_proto_library_source_suffixes", Value::list(&flags[flag::CC_PROTO_LIBRARY_SOURCE_SUFFIXES])),
                ("experimental_protoc_opts", Value::list(&flags[flag::PROTOCOPT])),
                method(
                    "experimental_proto_descriptorsets_include_source_info",
                    flags[flag::EXPERIMENTAL_PROTO_DESCRIPTOR_SETS_INCLUDE_SOURCE_INFO],
                ),
                method("strict_proto_deps", flags[flag::STRICT_PROTO_DEPS].to_uppercase()),
                method("strict_public_imports", flags[flag::STRICT_PUBLIC_IMPORTS].to_uppercase()),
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
                ("single_arch_platform", Struct::new([("platform_type", "macos".into())]).into()),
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
        Ok(Some(Fragment { name: fragment, members }.into()))
    }

    fn attr_names(&self) -> Vec<Name> {
        let of_languages = self.0.analyzer.languages.iter().map(|language| language.fragment_name());
        let of_languages = of_languages.filter(|name| !name.is_empty());
        ["apple", "bazel_py", "coverage", "java", "platform", "proto", "py"]
            .into_iter()
            .chain(of_languages)
            .map(name)
            .collect()
    }
}
