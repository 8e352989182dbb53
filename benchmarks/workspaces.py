"""The workspaces to measure: a user's, or generated ones of a chosen size."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

TARGETS_PER_PACKAGE = 100


@dataclass
class Workspace:
    name: str
    path: Path
    #: What the steps without actions analyse.
    analyse: list[str] = field(default_factory=list)
    #: What the other steps build.
    build: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    #: The files that the editing steps append to and put back. Without one, its step is left out.
    source_file: str | None = None
    build_file: str | None = None


def genrules(size: int) -> dict[str, str]:
    """Independent copies of small files."""
    files: dict[str, str] = {}
    for number in range(size):
        package = f"p{number // TARGETS_PER_PACKAGE}"
        rule = f'genrule(name = "g{number}", srcs = ["s{number}.c"], outs = ["o{number}"], cmd = "cp $< $@")\n'
        files[f"{package}/s{number}.c"] = f"// {number}\n"
        files[f"{package}/BUILD"] = files.get(f"{package}/BUILD", "") + rule
    return files


def chain(size: int) -> dict[str, str]:
    """C libraries, each of which depends on the one before."""
    files: dict[str, str] = {}
    for number in range(size):
        package = f"p{number // TARGETS_PER_PACKAGE}"
        deps = [f"//p{(number - 1) // TARGETS_PER_PACKAGE}:l{number - 1}"] if number else []
        rule = f'cc_library(name = "l{number}", srcs = ["s{number}.c"], hdrs = ["h{number}.h"], deps = {deps})\n'
        build = files.get(f"{package}/BUILD", 'package(default_visibility = ["//visibility:public"])\n')
        files[f"{package}/BUILD"] = build + rule
        files[f"{package}/h{number}.h"] = f"int f{number}(void);\n"
        files[f"{package}/s{number}.c"] = f'#include "h{number}.h"\nint f{number}(void) {{ return {number}; }}\n'
    return files


def headers(size: int) -> dict[str, str]:
    """A hundred C libraries that all depend on one with many headers."""
    files = {f"p0/include/h{number}.h": f"int f{number}(void);\n" for number in range(size)}
    rules = ['cc_library(name = "headers", hdrs = glob(["include/*.h"]))\n']
    for number in range(TARGETS_PER_PACKAGE):
        files[f"p0/s{number}.c"] = f'#include "include/h{number % size}.h"\nint g{number}(void) {{ return 0; }}\n'
        rules.append(f'cc_library(name = "l{number}", srcs = ["s{number}.c"], deps = [":headers"])\n')
    return files | {"p0/BUILD": "".join(rules)}


GENERATORS: dict[str, Callable[[int], dict[str, str]]] = {"genrules": genrules, "chain": chain, "headers": headers}


def kind_and_size(name: str) -> tuple[str, int] | None:
    """Reads the name of a generated workspace, such as genrules-1000."""
    kind, _, size = name.partition("-")
    return (kind, int(size)) if kind in GENERATORS and size.isdecimal() and int(size) > 0 else None


def find(text: str, targets: list[str], scratch: Path) -> list[Workspace]:
    """The workspaces that one argument of the command line stands for."""
    path = Path(text).absolute()
    if generated := kind_and_size(text):
        kind, size = generated
        for name, contents in (GENERATORS[kind](size) | {"MODULE.bazel": ""}).items():
            (scratch / text / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / text / name).write_text(contents)
        return [Workspace(text, scratch / text, ["//..."], ["//..."], source_file="p0/s0.c", build_file="p0/BUILD")]
    if path.is_dir():
        return [Workspace(path.name, path, targets, targets)]
    try:
        listed = tomllib.loads(path.read_text()).items()
        return [Workspace(name, **(keys | {"path": path.parent / keys["path"]})) for name, keys in listed]
    except (KeyError, TypeError, tomllib.TOMLDecodeError) as error:
        raise ValueError(f"{text} is not a list of workspaces as docs/performance.md describes it: {error}") from error
