"""The flags that name GPUs, and the choice of kernel files by the AMD architecture in their paths."""

load(":job.bzl", "path_in_repository")

_GfxInfo = provider(doc = "The value of a `gfx_flag`.", fields = ["words", "label"])

_MODES = ["", "-xnack+", "-xnack-", ":xnack+", ":xnack-"]

def _gfx_flag_impl(ctx):
    return [_GfxInfo(words = ctx.build_setting_value, label = ctx.label)]

gfx_flag = rule(
    _gfx_flag_impl,
    doc = "A list of architectures, read from left to right: `all` and `none` start afresh, and a name adds itself.",
    build_setting = config.string_list(flag = True),
)

GFX_ATTRS = {"gfx": attr.label(default = Label(":gfx"), providers = [_GfxInfo], doc = "A `gfx_flag`.")}

SM_ATTRS = {"sm": attr.label(default = Label(":sm"), providers = [_GfxInfo], doc = "A `gfx_flag` of NVIDIA's names.")}

def words_of(flag):
    return flag[_GfxInfo].words

def _architecture(path):
    """The last one in `path`, with its xnack mode. MIOpen appends a count of units: `gfx90a68.db` is for `gfx90a`."""
    if path.rpartition(".")[0].endswith("_fallback"):
        return None
    for rest in reversed(path.split("gfx")[1:]):
        length = 4 if rest.startswith("1") else 3
        digits, tail = rest[:length], rest[length:]
        if len(digits) == length and digits[0].isdigit() and not digits.strip("0123456789abcdef"):
            return struct(name = "gfx" + digits, xnack = tail[6] if tail[1:7] in ["xnack+", "xnack-"] else "")
    return None

def _chosen(flag, present):
    """The wanted architectures, or None for all."""
    chosen = []
    for word in flag.words:
        # rocminfo prints this feature too, but no file's name has it.
        plain = word.replace(":sramecc+", "").replace(":sramecc-", "")
        architecture = _architecture(plain)
        if word in ["all", "none"]:
            chosen = None if word == "all" else []
        elif not architecture or plain not in [name + mode for name in present for mode in _MODES]:
            fail("--{} names '{}', but the files are for {}".format(flag.label, word, ", ".join(sorted(present))))
        elif chosen != None:
            chosen.append(architecture)
    return chosen

def filter_by_gfx(ctx, files):
    """The files that are for a wanted architecture, or for none in particular."""
    architectures = [_architecture(path_in_repository(file)) for file in files]
    present = {architecture.name: True for architecture in architectures if architecture}
    chosen = _chosen(ctx.attr.gfx[_GfxInfo], present) if present else None
    if chosen == None:
        return files

    def is_wanted(own):
        return any([it.name == own.name and (it.xnack == own.xnack or not it.xnack or not own.xnack) for it in chosen])

    return [file for file, own in zip(files, architectures) if not own or is_wanted(own)]

def _gfx_filter_impl(ctx):
    files = filter_by_gfx(ctx, ctx.files.srcs)
    return [DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files))]

gfx_filter = rule(
    _gfx_filter_impl,
    doc = "Those of `srcs` that are for an architecture that the flag names, or for none in particular.",
    attrs = GFX_ATTRS | {"srcs": attr.label_list(allow_files = True)},
)
