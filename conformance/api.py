#!/usr/bin/env python3
"""Compares braze's Starlark API with Bazel's: every member's name, type and mutability, every parameter, and
the contents of @bazel_tools.

Usage: conformance/api.py check BRAZE [MAJOR...]
       conformance/api.py record [MAJOR...]

`check` prints each difference that docs/api.md does not name, and each name there that no longer differs. `record`
writes api/MAJOR.txt. It runs $BAZEL (default: bazelisk), and reads the parameters from that Bazel's own jar.
"""

import fnmatch
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import api_tools
from api_probes import Probe, Prober

HERE = Path(__file__).resolve().parent
MAJORS = [7, 8, 9]
TABLE = HERE.parent / "docs/api.md"

DESCRIBE = """value = {}
say(type(value))
if type(value) in ("list", "dict"):
    value.append(0) if type(value) == "list" else value.update(added = 0)
    say("mutable")"""
FUNCTION_TYPES = ("builtin_function_or_method", "function", "rule")
UNKNOWN = "unknown_"
REFUSED_KEYWORD = re.compile(r"(?:unexpected keyword argument|no such attribute) '(\w+)'")

# A value for each mandatory parameter, by its name or as FUNCTION.PARAMETER. Any other gets a string.
FILE = "ctx.files.dep[0]"
TOOLCHAIN = 'ctx.toolchains["@bazel_tools//tools/cpp:toolchain_type"].cc'
FEATURES = f"cc_common.configure_features(ctx = ctx, cc_toolchain = {TOOLCHAIN})"
SAMPLES = {
    "action_name": '"c-compile"',
    "actions": "ctx.actions",
    "arguments": '["true"]',
    "category": '"OBJECT_FILE"',
    "cc_toolchain": TOOLCHAIN,
    "compilation_outputs": "cc_common.create_compilation_outputs()",
    "constraint": "ctx.attr.value[platform_common.ConstraintValueInfo].constraint",
    "constraint_value": "ctx.attr.value[platform_common.ConstraintValueInfo]",
    "ctx": "ctx",
    "defaults": "[]",
    "environment": "{}",
    "environments": "[]",
    "feature_configuration": FEATURES,
    "implementation": "lambda *args, **kwargs: None",
    "include": "[]",
    "input_directories": "{}",
    "inputs": "[]",
    "iterable": "[]",
    "linker_inputs": "depset()",
    "list": "[]",
    "map_each": "str",
    "output": FILE,
    "output_directories": "{}",
    "outputs": f"[{FILE}]",
    "owner": "ctx.label",
    "param_file_arg": '"@%s"',
    "settings": "{}",
    "srcs": "[]",
    "template": FILE,
    "tools": "{}",
    "transform_func": "lambda status: {}",
    "values": "depset()",
    "variables": "cc_common.empty_variables()",
    "versions": '["1", "2"]',
    "add_all.arg_name_or_values": "[]",
    "add_joined.arg_name_or_values": "[]",
    "exec_transition.outputs": "[]",
    "read.path": 'Label("//fixture:BUILD")',
    "select.x": '{"//fixture:value": 1}',
    "template.template": 'Label("//fixture:BUILD")',
    "transition.outputs": "[]",
}


@dataclass
class Subject:
    context: str
    name: str
    owners: list[str]
    expression: str

    def member(self, member: str) -> str:
        """As the lists and the table name it."""
        return member if self.name == "*" else f"{self.name}.{member}"

    def read(self, member: str) -> str:
        return member if self.name == "*" else f"({self.expression}).{member}"


def subjects() -> list[Subject]:
    found = []
    for line in (HERE / "api/subjects.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            head, _, expression = line.partition(" = ")
            context, name, *owners = head.split()
            found.append(Subject(context, name, owners, expression or name))
    return found


@dataclass
class Member:
    subject: Subject
    name: str
    # A type, perhaps followed by "mutable"; "private" if a user's code cannot read it; or parameters in parentheses.
    description: str = "private"

    def __str__(self) -> str:
        return self.subject.member(self.name)


def list_members(prober: Prober, signatures: dict[str, dict[str, str]]) -> list[Member]:
    """Asks for the names with dir(), and then reads each."""
    objects = [subject for subject in subjects() if subject.name != "*"]
    listings = [Probe(it.context, f'say(" ".join([type({it.expression})] + dir({it.expression})))') for it in objects]
    members = []
    for subject, outcome in zip(objects, prober.run(listings), strict=True):
        if outcome.said:
            type_name, *names = outcome.said[0].split()
            subject.owners += [type_name, subject.name]
            members += [Member(subject, name) for name in names]
    for subject in subjects():
        if subject.name == "*":
            members += [Member(subject, name) for owner in subject.owners for name in signatures.get(owner, {})]
    readable = [member for member in members if member.subject.context != "module"]
    reads = [Probe(member.subject.context, DESCRIBE.format(member.subject.read(member.name))) for member in readable]
    for member, outcome in zip(readable, prober.run(reads), strict=True):
        if outcome.said:
            member.description = "function" if outcome.said[0] in FUNCTION_TYPES else " ".join(outcome.said)
    for member in members:
        if member.description == "function" or member.subject.context == "module":
            known = (signatures.get(owner, {}).get(member.name) for owner in member.subject.owners)
            member.description = next(filter(None, known), "function")
    return members


def varint(data: Iterator[int], first: int) -> int:
    return first if first < 0x80 else first & 0x7F | varint(data, next(data)) << 7


def texts_of(message: bytes, wanted: int) -> list[bytes]:
    """The values of one field of a protocol buffer that has only numbers, strings and messages."""
    found = []
    data = iter(message)
    for first in data:
        tag = varint(data, first)
        number = varint(data, next(data))
        if tag & 7 == 2:
            text = bytes(next(data) for _ in range(number))
            if tag >> 3 == wanted:
                found.append(text)
    return found


def read_signatures(prober: Prober) -> dict[str, dict[str, str]]:
    """By owner and function. The parameters of a rule are its attributes."""
    jar = Path(prober.bazel("info", "install_base").stdout.decode().strip(), "A-server.jar")
    java = Path(prober.bazel("info", "java-home").stdout.decode().strip(), "bin/java")
    signatures: dict[str, dict[str, str]] = defaultdict(dict)
    for line in subprocess.check_output([java, "-cp", jar, HERE / "api/Signatures.java", jar], text=True).splitlines():
        head, _, parameters = line.partition("(")
        owner, _, function = head.rpartition(" ")
        signatures[owner][function] = "(" + parameters
    for rule in texts_of(prober.bazel("info", "build-language").stdout.removesuffix(b"\n"), 1):
        names = sorted(texts_of(attribute, 1)[0].decode() for attribute in texts_of(rule, 2))
        optional = [f":{name}=" for name in names if name[0].isalpha() and name != "name"]
        signatures["native"][texts_of(rule, 1)[0].decode()] = f"({', '.join([':name', *optional])})"
    return signatures


def record(major: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "MODULE.bazel").touch()
        prober = Prober(shlex.split(os.environ.get("BAZEL", "bazelisk")), major, Path(folder))
        try:
            members = list_members(prober, read_signatures(prober))
            tools = api_tools.contents(prober)
        finally:
            prober.bazel("shutdown")
    lines = sorted(f"{member.subject.context} {member} {member.description}\n" for member in members)
    (HERE / f"api/{major}.txt").write_text("".join(lines))
    (HERE / f"api/{major}-tools.txt").write_text("".join(f"{name}\n" for name in sorted(tools)))


def recorded(major: int) -> list[Member]:
    by_name = {(subject.context, subject.name): subject for subject in subjects()}
    members = []
    for line in (HERE / f"api/{major}.txt").read_text().splitlines():
        context, path, description = line.split(" ", 2)
        subject, _, name = path.rpartition(".")
        members.append(Member(by_name[context, subject or "*"], name, description))
    return members


def call_with_keywords(function: Member, left_out: set[str]) -> Probe:
    """Passes every parameter that has a keyword, and last one that does not exist. None stands for any default."""
    arguments = []
    for parameter in filter(None, function.description.strip("()").split(", ")):
        name = parameter.strip("/:=")
        value = SAMPLES.get(f"{function.name}.{name}", SAMPLES.get(name, '"a"'))
        if parameter.endswith("=") and name != "linker_inputs":
            value = "None"
        if parameter.startswith("/"):
            arguments += [] if value == "None" or name == "self" else [value]
        elif name not in left_out and name != "**":
            arguments.append(f"{name} = {value}")
    call = f"{function.subject.read(function.name)}({', '.join([*arguments, f'{UNKNOWN} = None'])})"
    return Probe(function.subject.context, call)


def missing_parameters(prober: Prober, functions: list[Member]) -> dict[str, str]:
    """A call is refused for its first unknown keyword, and so is made again without it until all are known."""
    differences = {}
    left_out: dict[str, set[str]] = defaultdict(set)
    while functions:
        outcomes = prober.run([call_with_keywords(function, left_out[str(function)]) for function in functions])
        again = []
        for function, outcome in zip(functions, outcomes, strict=True):
            refused = REFUSED_KEYWORD.search(outcome.error)
            if refused and refused[1] != UNKNOWN:
                left_out[str(function)].add(refused[1])
                differences[f"{function}({refused[1]})"] = "braze lacks it"
                again.append(function)
            elif not refused and outcome.error and "**" not in function.description:
                differences[str(function)] = "the call fails: " + outcome.error.splitlines()[0].split(": ", 2)[-1]
        functions = again
    return differences


def differences_from(braze: Path, major: int) -> dict[str, str]:
    theirs = recorded(major)
    global_names: dict[str, dict[str, str]] = defaultdict(dict)
    for member in theirs:
        if member.subject.name == "*":
            global_names[member.subject.owners[0]][member.name] = ""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "workspace")
        root.mkdir()
        (root / ".bazelrc").write_text("common --offline\n")
        prober = Prober([str(braze), "--nosystem_rc", "--nohome_rc", f"--output_base={folder}/base"], major, root)
        ours = {str(member): member.description for member in list_members(prober, global_names)}
        differences = {}
        functions = []
        for member in theirs:
            own = ours.get(str(member), "absent")
            expected = "function" if member.description.startswith("(") else member.description
            if own != expected and expected != "private":
                differences[str(member)] = f"Bazel's is {expected}, and braze's is {own}"
            elif re.search(r"[( ][:\w]", member.description) and own == "function":
                functions.append(member)
        differences |= missing_parameters(prober, functions)
        tools = set((HERE / f"api/{major}-tools.txt").read_text().split())
        differences |= dict.fromkeys(tools - api_tools.contents(prober), "braze lacks it")
    # Every dialect has the members of all versions, so only a name that none of them has is braze's own.
    anywhere = {str(member) for version in MAJORS for member in recorded(version)}
    own_names = [name for name in ours.keys() - anywhere if not name.endswith((".to_json", ".to_proto"))]
    return differences | dict.fromkeys(own_names, "no Bazel has it")


def check(braze: Path, majors: list[int]) -> list[str]:
    rows = [line.split("|")[1] for line in TABLE.read_text().splitlines() if line.startswith("| `")]
    patterns = [pattern for row in rows for pattern in re.findall(r"`([^`]+)`", row)]
    used = set()
    problems = []
    for major in majors:
        for name, difference in sorted(differences_from(braze, major).items()):
            matching = [pattern for pattern in patterns if fnmatch.fnmatchcase(name, pattern)]
            used.update(matching)
            if not matching:
                problems.append(f"{major} {name}: {difference}")
    if majors == MAJORS:
        problems += [
            f"{pattern} no longer differs: take it out of {TABLE}" for pattern in patterns if pattern not in used
        ]
    return problems


def main() -> None:
    match sys.argv[1:]:
        case ["record", *majors]:
            for major in list(map(int, majors)) or MAJORS:
                record(major)
        case ["check", braze, *majors]:
            sys.exit("\n".join(check(Path(braze).resolve(), list(map(int, majors)) or MAJORS)) or None)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
