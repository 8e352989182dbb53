"""Edits to one program or shared library."""

load(":job.bzl", "BRAZE_ATTRS")

def _patchelf_impl(ctx):
    if bool(ctx.file.src) == bool(ctx.file.shared_library):
        fail("name the file to edit in either `src` or `shared_library`")
    src = ctx.file.src or ctx.file.shared_library
    output = ctx.actions.declare_file("{}/{}".format(ctx.label.name, ctx.attr.soname or src.basename))
    inputs, attrs = [src], ctx.attr
    edits = [["--set-soname", attrs.soname]] if attrs.soname else []
    edits += [["--remove-needed", name] for name in attrs.remove_needed]
    edits += [["--add-needed", name] for name in attrs.add_needed]
    edits += [["--replace-needed", old, new] for old, new in attrs.replace_needed.items()]
    edits += [["--set-rpath", attrs.set_rpath]] if attrs.set_rpath else []
    edits += [["--add-rpath", attrs.add_rpath]] if attrs.add_rpath else []
    edits += [["--remove-rpath"]] if attrs.remove_rpath else []
    if attrs.rename_dynamic_symbols:
        names = ctx.actions.declare_file("_jobs/{}/names.txt".format(ctx.label.name))
        ctx.actions.write(names, "".join(["{} {}\n".format(*pair) for pair in attrs.rename_dynamic_symbols.items()]))
        inputs.append(names)
        edits.append(["--rename-dynamic-symbols", names.path])
    edits += [["--clear-symbol-version", name] for name in attrs.clear_symbol_versions]

    # The result is that of one run for each edit, at the cost of one copy.
    arguments = ["patchelf", "--output", output.path] + (["--force-rpath"] if attrs.force_rpath else [])
    arguments += [word for edit in edits for word in edit + ["--then"]]
    ctx.actions.run(
        executable = ctx.executable._braze,
        arguments = arguments + ["--", src.path],
        inputs = inputs,
        outputs = [output],
        mnemonic = "Patchelf",
        progress_message = "Editing " + src.short_path,
    )
    return [DefaultInfo(files = depset([output]), runfiles = ctx.runfiles([output]))]

_EDITS = {
    "soname": attr.string(doc = "The new SONAME, which also names the output."),
    "remove_needed": attr.string_list(),
    "add_needed": attr.string_list(doc = "Each is put first, so the last one's symbols win."),
    "replace_needed": attr.string_dict(),
    "set_rpath": attr.string(),
    "add_rpath": attr.string(),
    "remove_rpath": attr.bool(),
    "rename_dynamic_symbols": attr.string_dict(),
    "clear_symbol_versions": attr.string_list(),
    "force_rpath": attr.bool(doc = "Write RPATH, not RUNPATH."),
}

patchelf = rule(
    _patchelf_impl,
    doc = "Writes an edited copy of a file to `NAME/SONAME`, or to `NAME/` and the file's own name.",
    attrs = BRAZE_ATTRS | _EDITS | {
        "src": attr.label(allow_single_file = True),
        "shared_library": attr.label(allow_single_file = True, doc = "Another name for `src`."),
    },
)

_IMPORT_ATTRS = ["static_library", "pic_static_library", "interface_library", "system_provided", "alwayslink"]
_COMMON_ATTRS = ["compatible_with", "tags", "target_compatible_with", "testonly"]

def cc_import(name, shared_library = None, src = None, **kwargs):
    """A prebuilt library, edited first if any attribute of `patchelf` is given.

    Args:
        name: the `cc_library` to depend on.
        shared_library: the file.
        src: another name for `shared_library`.
        **kwargs: attributes of `patchelf`, of the native `cc_import` and of `cc_library`.
    """
    if shared_library and src:
        fail("{}: give either `src` or `shared_library`".format(name))
    library = shared_library or src
    edits = {key: kwargs.pop(key) for key in _EDITS if key in kwargs}
    edits = {key: value for key, value in edits.items() if value}
    imported = {key: kwargs.pop(key) for key in _IMPORT_ATTRS if key in kwargs}
    common = {key: kwargs[key] for key in _COMMON_ATTRS if key in kwargs}
    if edits:
        if not library:
            fail("{}: `{}` needs a `shared_library` to edit".format(name, edits.keys()[0]))
        patchelf(name = name + ".patchelf", src = library, **(edits | common))
        library = ":{}.patchelf".format(name)
    native.cc_import(name = name + ".import", shared_library = library, **(imported | common))
    native.cc_library(name = name, deps = [":{}.import".format(name)] + (kwargs.pop("deps", None) or []), **kwargs)
