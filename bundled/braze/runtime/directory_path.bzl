"""A file or a directory inside a directory that a rule made."""

DirectoryPathInfo = provider(
    doc = "A path inside a directory.",
    fields = {"directory": "the directory, a File", "path": "the path below it"},
)

def _directory_path_impl(ctx):
    if not ctx.file.directory.is_directory:
        fail("{} is not a directory that a rule made".format(ctx.attr.directory.label), attr = "directory")
    return [DirectoryPathInfo(directory = ctx.file.directory, path = ctx.attr.path)]

directory_path = rule(
    _directory_path_impl,
    doc = "Names a path inside a directory, for `copy_to_directory`.",
    attrs = {
        "directory": attr.label(mandatory = True, allow_single_file = True),
        "path": attr.string(mandatory = True),
    },
    provides = [DirectoryPathInfo],
)

def make_directory_path(name, directory, path, **kwargs):
    """Declares a `directory_path` and returns its label."""
    directory_path(name = name, directory = directory, path = path, **kwargs)
    return "//{}:{}".format(native.package_name(), name)

def make_directory_paths(name, dict, **kwargs):
    """Declares a `directory_path` for each path of each directory in `dict`, and returns their labels."""
    pairs = [(key, path) for key, paths in dict.items() for path in (paths if type(paths) == "list" else [paths])]
    return [make_directory_path("{}_{}".format(name, index), *pair, **kwargs) for index, pair in enumerate(pairs)]
