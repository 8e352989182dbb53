#!/usr/bin/env python3
"""Lists the C++20 modules that a target can import: its own, and those of its dependencies.

For each module the result has its compiled file and the modules that it imports.
"""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-d", dest="scans", action="append", default=[], help="the P1689 scan of an interface")
    parser.add_argument("-f", dest="files", action="append", default=[], help="its compiled file")
    parser.add_argument("-m", dest="lists", action="append", default=[], help="the list of a dependency")
    parser.add_argument("-o", dest="output", required=True)
    given = parser.parse_args()

    files: dict[str, str] = {}
    imports: dict[str, list[str]] = {}
    for path in given.lists:
        known = json.loads(Path(path).read_text(encoding="utf-8"))
        files.update(known["modules"])
        imports.update(known["usages"])
    for path, file in zip(given.scans, given.files):
        for rule in json.loads(Path(path).read_text(encoding="utf-8"))["rules"]:
            for module in rule.get("provides", []):
                files[module["logical-name"]] = file
                imports[module["logical-name"]] = [needed["logical-name"] for needed in rule.get("requires", [])]
    Path(given.output).write_text(json.dumps({"modules": files, "usages": imports}, sort_keys=True), encoding="utf-8")


main()
