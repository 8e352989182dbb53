"""ProtoInfo, and the paths by which .proto files are imported."""

load("//:util.bzl", "join_paths")

def import_path(file):
    """What an `import` statement says to get this file."""
    path = file.short_path
    if "_virtual_imports/" in path:
        return path.partition("_virtual_imports/")[2].partition("/")[2]
    return path[len("../"):].partition("/")[2] if path.startswith("../") else path

def under_output_root(root, repository):
    """Where the outputs of the repository at this path are. In the sibling layout it has `root` to itself."""
    return root if repository.startswith("../") else join_paths(root, repository)

def _import_root(file):
    """The folder from which `import_path` leads to the file."""
    return file.path[:-len(import_path(file))].rstrip("/") or "."

# Protobuf's own rules construct the provider, and read its private fields, so both are an interface.
def _init(
        *,
        srcs,
        deps,
        descriptor_set,
        option_deps = [],
        proto_path = "",
        workspace_root = "",
        bin_dir = None,
        allow_exports = None,
        extension_declarations = []):
    def with_imported(own, field, order = "default"):
        return depset(own, transitive = [getattr(dep, field) for dep in deps + option_deps], order = order)

    top = under_output_root(bin_dir or "", workspace_root) if "_virtual_imports/" in proto_path else workspace_root
    source_root = join_paths(top, proto_path)
    sources = with_imported(srcs, "transitive_sources", "preorder")

    # A library without sources stands for its dependencies.
    importable = depset(srcs) if srcs else depset(transitive = [dep.check_deps_sources for dep in deps])
    return ({"allow_exports": allow_exports} if allow_exports else {}) | {
        "check_deps_sources": importable,
        "direct_descriptor_set": descriptor_set,
        "direct_sources": srcs,
        "proto_source_root": source_root or ".",
        "transitive_descriptor_sets": depset([descriptor_set], transitive = [dep.transitive_descriptor_sets for dep in deps]),
        "transitive_extension_declarations": with_imported(extension_declarations, "transitive_extension_declarations"),
        "transitive_imports": sources,
        "transitive_proto_path": with_imported([_import_root(src) for src in srcs], "transitive_proto_path"),
        "transitive_sources": sources,
        "_direct_proto_sources": srcs,
        "_exported_sources": importable,
        "_transitive_proto_sources": sources,
    }

ProtoInfo, _ = provider("The sources and descriptors of a proto_library.", init = _init)
