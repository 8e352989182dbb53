"""Looking for a toolkit on this machine."""

SYSTEM_LIBRARIES = ["/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"]

def problem(what, advice):
    """The description of a toolkit that cannot be used."""
    return {"problem": "{}.\n{}".format(what, advice)}

def first_variable(rctx, names):
    """The name and the value of the first of these variables that is set."""
    found = [(name, rctx.os.environ[name]) for name in names if rctx.os.environ.get(name)]
    return found[0] if found else (None, None)

def find_compiler(rctx, name, variables, usual_root):
    """Returns the compiler's path and None, or None and a `problem`."""
    variable, root = first_variable(rctx, variables)
    if variable:
        path = rctx.path(root + "/bin/" + name)
        if root.startswith("/") and path.exists:
            return path, None
        what = "{} is '{}', which is not the absolute path of a directory that has bin/{}".format(variable, root, name)
    else:
        path = rctx.which(name) or rctx.path(usual_root + "/bin/" + name)
        if path.exists:
            return path.realpath, None
        what = "cannot find {} on PATH or in {}, and {} is not set".format(name, usual_root, variables[0])
    return None, problem(what, "Install the toolkit, and name it with --repo_env={}=DIR".format(variables[0]))

def find_library(rctx, directories, name):
    """The file that bears the SONAME, which is the shortest name with a version."""
    for directory in [rctx.path(path) for path in directories + SYSTEM_LIBRARIES]:
        files = directory.readdir() if directory.exists else []
        files = [file for file in files if file.basename.startswith(name + ".")]
        if files:
            return sorted(files, key = lambda file: len(file.basename))[0]
    return None

def environment(programs):
    directories = [str(program.dirname) for program in programs] + ["/usr/bin", "/bin"]
    return {"PATH": ":".join(depset(directories).to_list())}

def run(rctx, env, arguments):
    """Runs a command with no other variables than an action will have."""
    result = rctx.execute(["/usr/bin/env", "-i"] + ["{}={}".format(*pair) for pair in env.items()] + arguments)
    return struct(failed = result.return_code != 0, text = result.stdout + result.stderr)

def complaint(text):
    """The first sentences of the line that says what is wrong."""
    lines = [line.strip() for line in text.splitlines() if line.strip()] or ["it printed nothing"]
    line = ([line for line in lines if "error" in line or "fatal" in line] or lines[-1:])[0]
    return line.split("#error")[-1].split("The nvcc flag")[0].strip(" -.!")
