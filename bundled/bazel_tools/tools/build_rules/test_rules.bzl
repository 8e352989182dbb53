"""Tests of what a rule generates, and of what a file holds."""

def _quoted(text):
    return "'" + text.replace("'", "'\\''") + "'"

def _script(ctx, commands, files = [], exe = None):
    exe = exe or ctx.outputs.executable
    ctx.actions.write(exe, "\n".join(["#!/bin/sh", "set -e"] + commands + [""]), is_executable = True)
    return [DefaultInfo(files = depset([exe]), runfiles = ctx.runfiles([exe] + files))]

def success_target(ctx, msg, exe = None):
    return _script(ctx, ["printf '%s\\n' " + _quoted(msg)], exe = exe)

def failure_target(ctx, msg, exe = None):
    return _script(ctx, ["printf '%s\\n' " + _quoted(msg), "exit 1"], exe = exe)

successful_test = rule(lambda ctx: success_target(ctx, ctx.attr.msg), attrs = {"msg": attr.string(mandatory = True)}, test = True)
failed_test = rule(lambda ctx: failure_target(ctx, ctx.attr.msg), attrs = {"msg": attr.string(mandatory = True)}, test = True)

def assert_(condition, string = "assertion failed", *args):
    if not condition:
        fail(string % args)

def strip_prefix(prefix, string):
    assert_(string.startswith(prefix), "%s does not start with %s", string, prefix)
    return string.removeprefix(prefix)

def expectation_description(expect = None, expect_failure = None):
    return "failure %s" % expect_failure if expect_failure else "result " + repr(expect)

def check_results(result, failure, expect, expect_failure):
    """Returns whether the outcome is the expected one, and a message."""
    wanted, found = expectation_description(expect, expect_failure), expectation_description(result, failure)
    return (True, "successfully computed " + wanted) if wanted == found else (False, "expect %s but found %s" % (wanted, found))

def load_results(name, result = None, failure = None, expect = None, expect_failure = None):
    passes, message = check_results(result, failure, expect, expect_failure)
    (successful_test if passes else failed_test)(name = name, msg = message)

def analysis_results(ctx, result = None, failure = None, expect = None, expect_failure = None):
    passes, message = check_results(result, failure, expect, expect_failure)
    return (success_target if passes else failure_target)(ctx, message)

def _rule_test(ctx):
    target = ctx.attr.rule
    folders = ["..", target.label.workspace_name] if target.label.workspace_name else []
    package = "".join([folder + "/" for folder in folders + [target.label.package] if folder])
    generated = sorted([file.short_path.removeprefix(package) for file in target.files.to_list()])
    if ctx.attr.generates and generated != sorted(ctx.attr.generates):
        fail("{} generates {}, not {}".format(target.label, generated, sorted(ctx.attr.generates)))
    checks = [
        "printf %s {} | grep -e {}".format(_quoted(repr(getattr(target, field))), _quoted(pattern))
        for field, pattern in ctx.attr.provides.items()
    ]
    return _script(ctx, checks, exe = ctx.outputs.out)

_rule_test_rule = rule(
    _rule_test,
    attrs = {
        "generates": attr.string_list(),
        "out": attr.output(),
        "provides": attr.string_dict(),
        "rule": attr.label(mandatory = True),
    },
)

def _test_of_script(writer, name, common, **own):
    """An sh_test, and the private target NAME_impl that writes its script."""
    only_for_tests = ["args", "flaky", "local", "shard_count", "size", "timeout"]
    shared = {key: value for key, value in common.items() if key not in only_for_tests}
    writer(name = name + "_impl", **(shared | own | {"testonly": True, "visibility": ["//visibility:private"]}))

    # buildifier: disable=native-sh-test
    native.sh_test(name = name, srcs = [name + "_impl"], data = [name + "_impl"], **common)

def rule_test(name, rule, generates = None, provides = None, **kwargs):
    _test_of_script(_rule_test_rule, name, kwargs, rule = rule, generates = generates, provides = provides, out = name + ".sh")

def _file_test(ctx):
    path, pattern = _quoted("./" + ctx.file.file.short_path), _quoted(ctx.attr.regexp)
    if bool(ctx.attr.content) == bool(ctx.attr.regexp) or (ctx.attr.content and ctx.attr.matches != -1):
        fail("give either content, or regexp and perhaps matches")
    if ctx.attr.content:
        check = "printf %s {} | diff -u - {}".format(_quoted(ctx.attr.content), path)
    elif ctx.attr.matches == -1:
        check = "grep -e {} {}".format(pattern, path)
    else:
        check = 'test "$(grep -c -e {} {})" = {}'.format(pattern, path, ctx.attr.matches)
    return _script(ctx, [check], [ctx.file.file], ctx.outputs.out)

_file_test_rule = rule(
    _file_test,
    attrs = {
        "content": attr.string(),
        "file": attr.label(allow_single_file = True, mandatory = True),
        "matches": attr.int(default = -1),
        "out": attr.output(),
        "regexp": attr.string(),
    },
)

def file_test(name, file, content = None, regexp = None, matches = None, **kwargs):
    _test_of_script(_file_test_rule, name, kwargs, file = file, content = content, regexp = regexp, matches = matches, out = name + "_impl.sh")
