#!/usr/bin/env python3
"""Tells the compiler where the C++20 modules are that one source imports, directly or not.

Usage: generate_modmap COMPILER SCAN MODULES OUTPUT     OUTPUT.input gets the bare paths
"""

import json
import sys
from pathlib import Path


def main() -> None:
    compiler, scan, modules, output = sys.argv[1:]
    rules = json.loads(Path(scan).read_text(encoding="utf-8"))["rules"]
    known = json.loads(Path(modules).read_text(encoding="utf-8"))

    files: dict[str, str] = {}
    pending = [module["logical-name"] for rule in rules for module in rule.get("requires", [])]
    while pending:
        name = pending.pop()
        if name not in known["modules"]:
            sys.exit(f"ERROR: Module not found: {name}\nAdd the target that has it in module_interfaces to deps.")
        if name not in files:
            files[name] = known["modules"][name]
            pending += known["usages"][name]

    if compiler == "gcc":
        # GCC learns from the same file where to write the module that it compiles.
        provided = [module["logical-name"] for rule in rules for module in rule.get("provides", [])]
        own = {name: known["modules"][name] for name in provided if name in known["modules"]}
        lines = ["$root ."] + [f"{name} {file}" for name, file in sorted({**files, **own}.items())]
    else:
        lines = [f'"-fmodule-file={name}={file}"' for name, file in sorted(files.items())]
    Path(output).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    Path(output + ".input").write_text("".join(file + "\n" for file in sorted(files.values())), encoding="utf-8")


main()
