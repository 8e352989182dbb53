"""Stardoc's pages. Their renderer is built from Java sources, so a wildcard skips them rather than fails."""

def _page():
    return rule(
        lambda ctx: [],
        attrs = {
            "out": attr.output(mandatory = True),
            "src": attr.label(allow_single_file = True),
            "_renderer": attr.label(default = "@bazel_tools//tools:documentation_renderer"),
        },
        _lenient = True,
    )

stardoc = _page()
stardoc_markdown_renderer = _page()
