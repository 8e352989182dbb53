"""Repositories made of binary packages."""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "patch", "read_netrc", "use_netrc")
load(":job.bzl", "BRAZE", "declared_name", "describe_job")

# The directory, in each package, of its description and its licences. They reach a bundle as runfiles.
RECORDS = ".package"

_BUILD = """\
package(default_visibility = ["//visibility:public"])

FILES = {files}

RECORDS = glob([{records}])

exports_files(FILES)
"""

_LOCK_TYPES = dict(
    {key: "string" for key in ["name", "sha256", "url", "path", "arch", "strip_prefix"]},
    **{key: "list" for key in ["urls", "includes", "excludes"]}
)

def _auth(rctx, urls):
    netrc = rctx.os.environ.get("NETRC") or rctx.os.environ.get("HOME", "") + "/.netrc"
    return use_netrc(read_netrc(rctx, netrc), urls, {}) if netrc.startswith("/") and rctx.path(netrc).exists else {}

def _file_name(url):
    return url.split("#")[0].split("?")[0].split("/")[-1]

def _run_job(rctx, braze, job, **fields):
    """Returns the value that the job prints."""
    rctx.file(".download/job.json", describe_job(job, **fields), executable = False)
    result = rctx.execute([braze, "runtime", "job", ".download/job.json"], timeout = 3600)
    rctx.delete(".download")
    if result.return_code != 0:
        fail(result.stderr.removeprefix("ERROR: ").strip())
    if result.stderr:
        print(result.stderr.strip().replace("WARNING: ", ""))
    return json.decode(result.stdout)

def _unpack(rctx, braze, kind, urls, directory, sha256 = "", integrity = "", **fields):
    """Downloads a package and unpacks what `fields` want of it. Returns the paths of the files."""
    archive = ".download/package"
    rctx.download(urls, archive, sha256 = sha256, integrity = integrity, auth = _auth(rctx, urls))
    name = _file_name(urls[0])
    return _run_job(rctx, braze, "unpack", archive = archive, name = name, kind = kind, output = directory or ".", **fields)

def _default_build(name, files, prefix = ""):
    """Every file is a target, and so are all together."""
    groups = {group: True for group in [name, "files"] if group not in files}
    text = _BUILD.format(files = json.encode_indent(files, indent = "    "), records = repr(prefix + RECORDS + "/**"))
    return text + "".join(["\nfilegroup(name = {}, srcs = FILES, data = RECORDS)\n".format(repr(it)) for it in groups])

def _file_url(rctx, path):
    text = str(rctx.path(path))
    for character, code in [("%", "%25"), (" ", "%20"), ("#", "%23"), ("?", "%3F")]:
        text = text.replace(character, code)
    return "file://" + text

def _own_text(rctx, attribute):
    label, text = getattr(rctx.attr, attribute), getattr(rctx.attr, attribute + "_content")
    if label and text:
        fail("give either `{0}` or `{0}_content`".format(attribute))
    return rctx.read(label) if label else text

def _archive_impl(rctx):
    # Under Bazel the first use of a label may start the rule again, so all come before the download.
    braze, attrs = rctx.path(BRAZE), rctx.attr
    build, workspace = _own_text(rctx, "build_file"), _own_text(rctx, "workspace_file")
    for file in attrs.patches + ([attrs.archive] if attrs.archive else []):
        rctx.path(file)

        # From Bazel 8 on, `path` does not watch the file.
        if hasattr(rctx, "watch"):
            rctx.watch(file)
    urls = ([attrs.url] if attrs.url else []) + attrs.urls
    if bool(urls) == bool(attrs.archive):
        fail("give either `urls` or `archive`")
    name, urls = declared_name(attrs.name), urls or [_file_url(rctx, attrs.archive)]
    files = _unpack(
        rctx,
        braze,
        attrs._kind,
        urls,
        attrs.add_prefix,
        sha256 = attrs.sha256,
        integrity = attrs.integrity,
        strip_prefix = attrs.strip_prefix,
        includes = attrs.includes,
        excludes = attrs.excludes,
        # The globs of another BUILD file would take the records for files of the package.
        package = None if build else {"name": name, "source": urls[0]},
    )
    prefix = attrs.add_prefix.rstrip("/") + "/" if attrs.add_prefix else ""
    files = [prefix + file for file in files]
    rctx.file("BUILD.bazel", build or _default_build(name, files, prefix), executable = False)
    rctx.file("WORKSPACE", workspace, executable = False)
    patch(rctx)

    # A patch may add or remove files.
    if attrs.patches and not build:
        patched = _run_job(rctx, braze, "list_files", skipped = [".download", "BUILD.bazel", "WORKSPACE", prefix + RECORDS])
        if patched != files:
            rctx.file("BUILD.bazel", _default_build(name, patched, prefix), executable = False)

_FILTERS = {
    "includes": attr.string_list(doc = "Patterns of the paths to unpack. By default all are."),
    "excludes": attr.string_list(doc = "Patterns of the paths to leave out."),
}

def _archive_rule(kind):
    return repository_rule(
        _archive_impl,
        doc = "The files of one `.{}` package.".format(kind),
        attrs = _FILTERS | {
            "_kind": attr.string(default = kind),
            "url": attr.string(),
            "urls": attr.string_list(),
            "archive": attr.label(doc = "A file of the workspace, in place of `urls`."),
            "sha256": attr.string(),
            "integrity": attr.string(),
            "strip_prefix": attr.string(),
            "add_prefix": attr.string(),
            "patches": attr.label_list(),
            "patch_args": attr.string_list(default = ["-p0"]),
            "build_file": attr.label(),
            "build_file_content": attr.string(),
            "workspace_file": attr.label(),
            "workspace_file_content": attr.string(),
        },
    )

conda_archive = _archive_rule("conda")
deb_archive = _archive_rule("deb")
whl_archive = _archive_rule("whl")

def _fault(entry):
    """What is wrong with an entry of a lock file, if anything."""
    if type(entry) != "dict":
        return "is not an object"
    for key, value in entry.items():
        if type(value) != _LOCK_TYPES.get(key, type(value)):
            return "has a \"{}\" that is not a {}".format(key, _LOCK_TYPES[key])
    for keys in [["name"], ["sha256"], ["urls", "url", "path"]]:
        if not any([entry.get(key) for key in keys]):
            return "has no \"{}\"".format(keys[0])
    if "/" in entry["name"] or entry["name"].startswith("."):
        return "is called '{}', which cannot name its directory".format(entry["name"])
    return None

def _locked(rctx):
    """The entries of the lock file that are wanted, by name."""
    attrs, entries = rctx.attr, {}
    text = rctx.read(attrs.lock)

    # An editor may have put a byte order mark first.
    lock = json.decode(text[3:] if text.find("{") == 3 else text)
    if type(lock) != "dict" or type(lock.get("packages")) != "list" or lock.get("version", 1) != 1:
        fail("{} must be an object with a list \"packages\", and a \"version\" of 1 if any".format(attrs.lock))
    for index, entry in enumerate(lock["packages"]):
        fault = _fault(entry)
        if fault:
            fail("{}: package {} {}".format(attrs.lock, index + 1, fault))
        if attrs.arch and entry.get("arch", "all") not in ["all", attrs.arch]:
            continue
        if entries.setdefault(entry["name"], entry)["sha256"] != entry["sha256"]:
            fail("{} has two packages called {}; choose with `arch`".format(attrs.lock, entry["name"]))
    return entries

def _locked_packages_impl(rctx):
    braze, entries, files = rctx.path(BRAZE), _locked(rctx), {}
    for name, entry in entries.items():
        remote = entry.get("urls") or ([entry["url"]] if entry.get("url") else [])
        beside_lock = "{}/{}".format(rctx.path(rctx.attr.lock).dirname, entry.get("path"))
        is_local = not remote or (entry.get("path") and rctx.path(beside_lock).exists)
        urls = [_file_url(rctx, beside_lock)] if is_local else remote
        rctx.report_progress("Unpacking " + name)
        files[name] = _unpack(
            rctx,
            braze,
            _file_name(urls[0]).split(".")[-1],
            urls,
            name,
            sha256 = entry["sha256"],
            strip_prefix = entry.get("strip_prefix", ""),
            includes = entry.get("includes", rctx.attr.includes),
            excludes = entry.get("excludes", rctx.attr.excludes),
            package = {"name": name, "version": str(entry.get("version", "")), "source": (remote or urls)[0]},
        )
    linked = _run_job(rctx, braze, "join_packages", packages = entries.keys())
    for name in entries:
        rctx.file(name + "/BUILD.bazel", _default_build(name, files[name] + linked.get(name, [])), executable = False)
    groups = json.encode_indent(["//{}:files".format(name) for name in entries], indent = "    ")
    everything = 'filegroup(name = "files", srcs = {}, visibility = ["//visibility:public"])\n'.format(groups)
    rctx.file("BUILD.bazel", everything, executable = False)

locked_packages = repository_rule(
    _locked_packages_impl,
    doc = "The packages of a lock file, each as `//NAME`, and all together as `//:files`.",
    attrs = _FILTERS | {
        "lock": attr.label(mandatory = True, doc = "JSON, as rules_distroless writes it."),
        "arch": attr.string(doc = "Leaves out the packages for other architectures."),
    },
)
