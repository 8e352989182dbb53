"""Logins for downloads. Load them from utils.bzl."""

def parse_netrc(contents, filename = None):
    """A dict from each machine to its fields; the default entry is under ""."""
    words = []
    in_macro = False
    for line in contents.splitlines():
        found = [word for word in line.replace("\t", " ").split(" ") if word]
        in_macro = in_macro and bool(found)
        if in_macro:
            words[-1] += line + "\n"
        elif found[:1] == ["macdef"]:
            # The lines up to an empty one are the value of a field that is named after the macro.
            words += [" ".join(found), ""]
            in_macro = True
        elif not line.strip().startswith("#"):
            words += found

    machines = {}
    entry = {}
    keyword = None
    for word in words:
        if keyword == "machine":
            entry = machines.setdefault(word, {})
        elif keyword:
            entry[keyword] = word
        elif word == "default":
            entry = machines.setdefault("", {})
        elif word not in ("machine", "login", "password", "account") and not word.startswith("macdef "):
            fail("%s has a word that is neither a keyword nor its value" % (filename or "the .netrc file"))
        keyword = None if keyword or word == "default" else word
    return machines

def read_netrc(ctx, filename):
    # A new password is no reason to fetch again.
    return parse_netrc(ctx.read(filename, watch = "no"), filename)

def read_user_netrc(ctx):
    file = ctx.os.environ.get("HOME", "") + "/.netrc"
    return read_netrc(ctx, file) if ctx.path(file).exists else {}

def use_netrc(netrc, urls, patterns):
    """The `auth` argument of a download."""
    auth = {}
    for url in urls:
        scheme, _, rest = url.partition("://")
        host = rest.split("/")[0].split(":")[0]
        entry = netrc.get(host) or netrc.get("")
        if scheme not in ("http", "https") or not entry:
            continue
        login = {field: entry[field] for field in ("login", "password") if field in entry}
        if host in patterns:
            auth[url] = dict(login, type = "pattern", pattern = patterns[host])
        elif "password" in login:
            auth[url] = dict(login, type = "basic")
    return auth

def get_auth(ctx, urls):
    """The logins for `urls`, from the rule's `netrc`, from $NETRC or from the home folder."""
    attr = getattr(ctx, "attr", None)
    file, patterns = getattr(attr, "netrc", ""), getattr(attr, "auth_patterns", {})
    if not file and not patterns:
        # braze itself sends plain logins from the usual file.
        return {}
    file = file or ctx.os.environ.get("NETRC")
    return use_netrc(read_netrc(ctx, file) if file else read_user_netrc(ctx), urls, patterns)
