"""Runs small pieces of Starlark with Bazel or braze, each in a package of its own, so that each can fail alone."""

import os
import re
import shutil
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

from workspaces import RELEASES, messages, write

PROBE_NAME = re.compile(r"probe\d{4}")

RULE = """
subject = rule(
    _run,
    attrs = {
        "dep": attr.label(default = "//fixture:dep"),
        "packages": attr.label(default = "//fixture:packages", providers = [PackageSpecificationInfo]),
        "platform": attr.label(default = "//fixture:platform"),
        "type": attr.label(default = "//fixture:type"),
        "value": attr.label(default = "//fixture:value"),
    },
    exec_groups = {"group": exec_group()},
    fragments = ["apple", "bazel_py", "coverage", "cpp", "java", "platform", "proto", "py"],
)
"""
ASPECT = """
visitor = aspect(lambda target, ctx: _run(ctx) or [])
subject = rule(lambda ctx: [], attrs = {"dep": attr.label(default = "//fixture:dep", aspects = [visitor])})
"""
SUBRULE = """
part = subrule(implementation = _run)
subject = rule(lambda ctx: part(), subrules = [part])
"""
REPOSITORY = """
repository = repository_rule(_run)
extension = module_extension(lambda ctx: repository(name = "NAME"))
"""
CALL = 'load(":defs.bzl", "subject")\nsubject(name = "target")\n'
FETCH = 'alias(name = "target", actual = "@NAME//:target")\n'

# For each context, how its .bzl file comes to call `_run`, and its BUILD file.
CONTEXTS = {
    "bzl": ("subject = _run(None)\n", 'load(":defs.bzl", "subject")\n'),
    "macro": ("subject = lambda name: _run(None)\n", CALL),
    "rule": (RULE, CALL),
    "cc": (RULE.replace("exec_groups", 'toolchains = ["@bazel_tools//tools/cpp:toolchain_type"], exec_groups'), CALL),
    "aspect": (ASPECT, CALL),
    "subrule": (SUBRULE, CALL),
    "repository": (REPOSITORY, FETCH),
    "extension": ("extension = module_extension(_run)\n", FETCH),
}


@dataclass(frozen=True)
class Probe:
    """`code` may call `say(text)`, except in the context `module`."""

    context: str
    code: str


@dataclass
class Outcome:
    said: list[str]
    error: str


class Prober:
    def __init__(self, program: list[str], major: int, root: Path) -> None:
        self.program = program
        self.root = root
        self.env = {**os.environ, "USE_BAZEL_VERSION": RELEASES[major]}

    def bazel(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        command = [*self.program, *arguments]
        return subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, check=False)

    def run(self, probes: list[Probe]) -> list[Outcome]:
        together = iter(self.run_together([probe for probe in probes if probe.context != "module"]))
        return [self.run_as_module(probe) if probe.context == "module" else next(together) for probe in probes]

    def run_as_module(self, probe: Probe) -> Outcome:
        write(self.root / "MODULE.bazel", probe.code + "\n")
        return Outcome([], self.bazel("query", "//fixture:dep").stderr.decode(errors="replace"))

    def run_together(self, probes: list[Probe]) -> list[Outcome]:
        if not probes:
            return []
        for earlier in self.root.glob("probe*"):
            shutil.rmtree(earlier)
        names = [f"probe{index:04}" for index in range(len(probes))]
        module = ""
        for name, probe in zip(names, probes, strict=True):
            caller, build_file = CONTEXTS[probe.context]
            body = textwrap.indent(probe.code, "    ")
            code = f'def say(text):\n    print("NAME says " + text)\n\ndef _run(ctx):\n{body}\n{caller}'
            write(self.root / name / "defs.bzl", code.replace("NAME", name))
            write(self.root / name / "BUILD", build_file.replace("NAME", name))
            if build_file == FETCH:
                module += f'use_repo(use_extension("//{name}:defs.bzl", "extension"), "{name}")\n'
        write(self.root / "MODULE.bazel", module)
        write(self.root / "fixture/BUILD", (Path(__file__).parent / "api/fixture.BUILD").read_text())
        log = self.bazel("build", "--nobuild", "--keep_going", *(f"//{name}:all" for name in names)).stderr
        outcomes = {name: Outcome([], "") for name in names}
        for message in messages(log.decode(errors="replace")):
            if said := re.match(r"DEBUG: \S+ (probe\d{4}) says (.*)", message):
                outcomes[said[1]].said.append(said[2])
            elif message.startswith("ERROR: ") and (mention := PROBE_NAME.search(message)):
                outcomes[mention[0]].error += message + "\n"
        if not any(outcome.said or outcome.error for outcome in outcomes.values()):
            raise RuntimeError(f"no probe ran:\n{log.decode(errors='replace')}")
        return list(outcomes.values())
