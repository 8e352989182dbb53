"""proto_common: running protoc for a language."""

load("//:proto/info.bzl", "import_path", "under_output_root")

ProtoLangToolchainInfo = provider("How protoc generates code for one language.")

def _virtual_root_flag(root):
    return "-I" + root if "/_virtual_imports/" in root else None

def _other_repository_flag(root):
    return "-I" + root if "external/" in root and "/_virtual_imports/" not in root else None

def _generated_root_flag(root):
    return "-I" + root if root != "." and "external/" not in root and "/_virtual_imports/" not in root else None

def _output_folder(proto_info, generated_file):
    root = proto_info.proto_source_root
    return root if root.startswith(generated_file.root.path) else under_output_root(generated_file.root.path, root)

def _compile(
        actions,
        proto_info,
        proto_lang_toolchain_info,
        generated_files,
        plugin_output = None,
        additional_args = None,
        additional_tools = [],
        additional_inputs = depset(),
        additional_proto_lang_toolchain_info = None,
        resource_set = None,
        experimental_exec_group = None,
        experimental_progress_message = None,
        experimental_output_files = "legacy"):
    if not generated_files:
        return
    toolchain = proto_lang_toolchain_info
    output_files = experimental_output_files
    if output_files == "legacy":
        output_files = getattr(toolchain, "output_files", "legacy")
    if output_files != "legacy" and toolchain.out_replacement_format_flag:
        single = output_files == "single"
        plugin_output = generated_files[0] if single else _output_folder(proto_info, generated_files[0])

    args = actions.args()
    args.use_param_file("@%s")
    args.set_param_file_format("multiline")
    tools = list(additional_tools)
    if plugin_output:
        args.add(plugin_output, format = toolchain.out_replacement_format_flag)
    for language in (toolchain, additional_proto_lang_toolchain_info):
        if language and language.plugin:
            tools.append(language.plugin)
            args.add(language.plugin.executable, format = language.plugin_format_flag)

    # protoc names a file after the first root that holds it, so each root must come before those around it.
    for flag in (_virtual_root_flag, _other_repository_flag, _generated_root_flag):
        args.add_all(proto_info.transitive_proto_path, map_each = flag)
    args.add("-I.")
    args.add_all(toolchain.protoc_opts)
    args.add_all(proto_info.direct_sources)

    actions.run(
        mnemonic = toolchain.mnemonic,
        progress_message = experimental_progress_message or toolchain.progress_message,
        executable = toolchain.proto_compiler,
        arguments = [additional_args, args] if additional_args else [args],
        inputs = depset(transitive = [proto_info.transitive_sources, additional_inputs]),
        outputs = generated_files,
        tools = tools,
        use_default_shell_env = True,
        resource_set = resource_set,
        exec_group = experimental_exec_group,
    )

def _filter_sources(proto_info, proto_lang_toolchain_info):
    """Splits the sources into those that need code, and those whose code the runtime has."""
    provided = {file.path: None for file in proto_lang_toolchain_info.provided_proto_sources}
    sources = proto_info.direct_sources
    return [src for src in sources if src.path not in provided], [src for src in sources if src.path in provided]

def _should_generate_code(proto_info, proto_lang_toolchain_info, rule_name, target_label):
    needed, provided = _filter_sources(proto_info, proto_lang_toolchain_info)
    if needed and provided:
        fail("{} has sources for which {} generates code ({}) beside some that the runtime provides ({}): split it in two".format(
            target_label,
            rule_name,
            needed[0].short_path,
            provided[0].short_path,
        ))
    return bool(needed)

def _declare_generated_files(actions, proto_info, extension, name_mapper = None):
    def declare(src):
        stem = src.basename[:-len(src.extension) - 1]
        return actions.declare_file((name_mapper(stem) if name_mapper else stem) + extension, sibling = src)

    return [declare(src) for src in proto_info.direct_sources]

def _check_collocated(label, proto_info, proto_lang_toolchain_info):
    """Fails if the library or the language says who may generate code, and `label` is neither among them nor beside it."""
    if proto_info.direct_descriptor_set.owner.package == label.package:
        return
    for owner, field in ((proto_lang_toolchain_info, "allowlist_different_package"), (proto_info, "allow_exports")):
        allowed = getattr(owner, field, None)
        if allowed and not allowed[PackageSpecificationInfo].contains(label):
            fail("'{}' may only be created in the same package as proto_library '{}', or in those of {} = {}".format(
                label,
                proto_info.direct_descriptor_set.owner,
                field,
                allowed.label,
            ))

proto_common = struct(
    INCOMPATIBLE_ENABLE_PROTO_TOOLCHAIN_RESOLUTION = _braze.resolves_proto_toolchains,
    INCOMPATIBLE_PASS_TOOLCHAIN_TYPE = True,
    ProtoLangToolchainInfo = ProtoLangToolchainInfo,
    check_collocated = _check_collocated,
    compile = _compile,
    declare_generated_files = _declare_generated_files,
    experimental_filter_sources = _filter_sources,
    experimental_should_generate_code = _should_generate_code,
    get_import_path = import_path,
    incompatible_enable_proto_toolchain_resolution = lambda: _braze.resolves_proto_toolchains,
)
