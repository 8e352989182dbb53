"""starlark_doc_extract. Libraries of Starlark declare one for each file, so a wildcard skips it rather than fails."""

starlark_doc_extract = rule(
    lambda ctx: [],
    attrs = {
        "allow_unused_doc_comments": attr.bool(),
        "data": attr.label_list(allow_files = True),
        "deps": attr.label_list(allow_files = True),
        "render_main_repo_name": attr.bool(),
        "src": attr.label(allow_single_file = True, mandatory = True),
        "symbol_names": attr.string_list(),
        "_extractor": attr.label(default = "@bazel_tools//tools:documentation_extractor"),
    },
    outputs = {"binary": "%{name}.binaryproto", "text": "%{name}.textproto"},
)
