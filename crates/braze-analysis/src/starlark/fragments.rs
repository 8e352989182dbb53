//! `ctx.fragments`: the flags of each language.

use std::sync::Arc;

use braze_core::{Name, Result, name};
use braze_starlark::{Builtin, Object, Struct, Value};

use crate::RuleContext;
use crate::cc::CppFragment;

pub struct Fragments(pub Arc<RuleContext>);

impl Object for Fragments {
    fn type_name(&self) -> &'static str {
        "fragments"
    }

    fn get_attr(&self, fragment: Name) -> Result<Option<Value>> {
        let (analyzer, flags) = (self.0.analyzer, &self.0.config.flags);
        let list = |flag| Value::list(flags.list(flag));
        let method = |method: &'static str, result: Value| {
            (method, Builtin::new(method, move |_, args| args.finish().map(|()| result.clone())).into())
        };
        let fields: Vec<(&str, Value)> = match fragment.as_str() {
            "cpp" => return Ok(Some(CppFragment { analyzer, config: self.0.config }.into())),
            "platform" => vec![
                ("host_platform", analyzer.host_platform_label(flags)?.into()),
                ("platform", analyzer.target_platform_label(flags)?.into()),
            ],
            "proto" => vec![
                ("cc_proto_library_header_suffixes", list("cc_proto_library_header_suffixes")),
                ("cc_proto_library_source_suffixes", list("cc_proto_library_source_suffixes")),
                ("experimental_protoc_opts", list("protocopt")),
                method("strict_proto_deps", flags.text("strict_proto_deps").map(str::to_uppercase).into()),
                method("strict_public_imports", flags.text("strict_public_imports").map(str::to_uppercase).into()),
            ],
            "py" => vec![
                ("build_python_zip", false.into()),
                ("default_python_version", "PY3".into()),
                ("default_to_explicit_init_py", flags.bool("incompatible_default_to_explicit_init_py").into()),
                ("disable_py2", true.into()),
                ("disallow_native_rules", false.into()),
                ("include_label_in_linkstamp", false.into()),
                ("use_toolchains", true.into()),
            ],
            // Enough for an `xcode_config`, which projects declare in order to keep Bazel from looking for Xcode.
            "apple" => vec![
                (
                    "include_xcode_exec_requirements",
                    flags.bool("experimental_include_xcode_execution_requirements").into(),
                ),
                ("ios_minimum_os_flag", flags.text("ios_minimum_os").into()),
                ("ios_sdk_version_flag", flags.text("ios_sdk_version").into()),
                ("macos_minimum_os_flag", flags.text("macos_minimum_os").into()),
                ("macos_sdk_version_flag", flags.text("macos_sdk_version").into()),
                ("prefer_mutual_xcode", flags.bool("experimental_prefer_mutual_xcode").into()),
                ("tvos_minimum_os_flag", flags.text("tvos_minimum_os").into()),
                ("tvos_sdk_version_flag", flags.text("tvos_sdk_version").into()),
                ("watchos_minimum_os_flag", flags.text("watchos_minimum_os").into()),
                ("watchos_sdk_version_flag", flags.text("watchos_sdk_version").into()),
                ("xcode_version_flag", flags.text("xcode_version").into()),
            ],
            "bazel_py" => vec![
                ("python_import_all_repositories", true.into()),
                ("python_path", flags.text("python_path").unwrap_or("python").into()),
            ],
            "coverage" => vec![("output_generator", Value::None)],
            _ => return Ok(None),
        };
        Ok(Some(Value::from(Struct::new(fields)).frozen()))
    }

    fn attr_names(&self) -> Vec<Name> {
        ["apple", "bazel_py", "coverage", "cpp", "platform", "proto", "py"].map(name).into()
    }
}
