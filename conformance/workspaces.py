"""Reads a file of conformance/rules, and runs its cases with Bazel or braze. CONTRIBUTING.md describes the format."""

import ast
import re
import shlex
import subprocess
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

RELEASES = {6: "6.5.0", 7: "7.7.1", 8: "8.7.0", 9: "9.0.0"}
PLACEHOLDER = re.compile(r"^( *)SNIPPET$", re.M)
SNIPPET_PACKAGE = re.compile(r"case\d{3}")


@dataclass
class Case:
    """A snippet or a command, with the comments above it."""

    comments: list[str]
    question: list[str]
    answer: list[str] = field(default_factory=list)

    @property
    def is_snippet(self) -> bool:
        return self.question[0].startswith(">>> ")

    @property
    def code(self) -> str:
        return "\n".join(line.partition(" ")[2] for line in self.question)

    def remark(self, keyword: str) -> str:
        """The text of the comment `# KEYWORD: TEXT`, if there is one."""
        prefix = f"# {keyword}: "
        return next((line.removeprefix(prefix) for line in self.comments if line.startswith(prefix)), "")


class Suite:
    """The files of a workspace, followed by cases."""

    def __init__(self, path: Path) -> None:
        self.major = int(path.parent.name)
        self.head, _, body = path.read_text().partition("\n== cases ==\n")
        parts = re.split(r"^-- (\S+) --\n", self.head, flags=re.M)
        self.files = dict(zip(parts[1::2], parts[2::2], strict=True))
        self.cases: list[Case] = []
        comments: list[str] = []
        for line in body.splitlines():
            if line.startswith((">>> ", "$ ")):
                self.cases.append(Case(comments, [line]))
                comments = []
            elif not line or line.startswith("# "):
                comments.append(line)
            elif line.startswith("... "):
                self.cases[-1].question.append(line)
            else:
                self.cases[-1].answer.append(line)

    def text(self) -> str:
        lines = [line for case in self.cases for line in case.comments + case.question + case.answer]
        return "\n".join([self.head, "== cases ==", *lines, ""])


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755 if text.startswith("#!") else 0o644)


def printing_last_value(code: str) -> str:
    """Like a prompt, prints the value of a final expression unless it is None."""
    last = ast.parse(code).body[-1]
    expression = ast.get_source_segment(code, last) or ""
    if not isinstance(last, ast.Expr) or expression.startswith("load("):
        return code
    return f"{code.removesuffix(expression)}[print(repr(value)) for value in [{expression}] if value != None]"


def write_snippet(suite: Suite, case: Case, package: Path) -> None:
    """Copies the folder case/, with the parts of the snippet in the places of its SNIPPET lines."""
    parts = iter(re.split(r"\s---\s", f"\n{case.code}"))

    def fill(place: re.Match[str]) -> str:
        code = next(parts, "").strip()
        return textwrap.indent(printing_last_value(code), place[1]) if code else ""

    for name, text in suite.files.items():
        if name.startswith("case/"):
            text = re.sub(r"//case\b", f"//{package.name}", PLACEHOLDER.sub(fill, text))
            write(package / name.removeprefix("case/"), text)


def messages(log: str) -> list[str]:
    return [text.rstrip() for text in re.split(r"^(?=[A-Z]{4,}: |Analyzing: |Loading: |Target |\[\d)", log, flags=re.M)]


def printed(log: list[str]) -> list[str]:
    """Sorted, as targets are analysed in any order."""
    return sorted({message.split(": ", 2)[2].splitlines()[0] for message in log if message.startswith("DEBUG: ")})


class Runner:
    """Runs suites in `folder`/workspace, where the shell's `bazel` is `program`. `shorten` makes a line of an error."""

    def __init__(self, folder: Path, program: list[str], env: dict[str, str], shorten: Callable[[str], str]) -> None:
        self.shorten = shorten
        self.root = folder / "workspace"
        self.root.mkdir()
        self.log = folder / "log"
        self.define_bazel = f'bazel() {{ {shlex.join(program)} "$@" 2>>{shlex.quote(str(self.log))}; }}'
        self.env = env

    def shell(self, major: int, command: str) -> tuple[list[str], list[str]]:
        """What the command wrote, with its status if it failed, and Bazel's messages."""
        self.log.write_text("")
        result = subprocess.run(
            ["bash", "-c", f"set -o pipefail; {self.define_bazel}; {command}"],
            cwd=self.root,
            env={**self.env, "USE_BAZEL_VERSION": RELEASES[major], "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        status = [f"exit {result.returncode}"] if result.returncode else []
        return result.stdout.splitlines() + status, messages(self.log.read_text(errors="replace"))

    def first_error(self, log: list[str]) -> list[str]:
        return [f"error: {self.shorten(message)}" for message in log if message.startswith("ERROR: ")][:1]

    def lay_out(self, major: int, given: dict[str, str]) -> None:
        files = {name: text for name, text in given.items() if not name.startswith("case/")}
        if major >= 8:
            files.setdefault("MODULE.bazel", "")
        if "MODULE.bazel" not in files:
            files.setdefault("WORKSPACE", "")
            files[".bazelrc"] = "common --noenable_bzlmod\n" + files.get(".bazelrc", "")
        for name, text in files.items():
            write(self.root / name, text)

    def snippet_answers(self, suite: Suite) -> list[list[str]]:
        """One build answers them all: what each prints, the file `out` if it makes one, and its first error."""
        packages = {f"case{index:03}": case for index, case in enumerate(suite.cases) if case.is_snippet}
        if not packages:
            return []
        for package, case in packages.items():
            write_snippet(suite, case, self.root / package)
        status, log = self.shell(suite.major, "bazel build --keep_going " + " ".join(f"//{p}:all" for p in packages))
        about: dict[str, list[str]] = {}
        for message in log:
            if mention := SNIPPET_PACKAGE.search(message):
                about.setdefault(mention[0], []).append(message)
        if status not in ([], ["exit 1"]) or not about:
            raise RuntimeError("\n".join(["the snippets were not built:", *status, *log[-3:]]))
        answers = []
        for package in packages:
            own, out = about.get(package, []), self.root / "bazel-bin" / package / "out"
            contents = out.read_text(errors="replace").splitlines() if out.is_file() else []
            answers.append(self.first_error(own) or printed(own) + [f"| {line}" for line in contents])
        return answers

    def answers(self, suite: Suite) -> list[list[str]]:
        self.lay_out(suite.major, suite.files)
        snippets = iter(self.snippet_answers(suite))
        answers = []
        # A target prints only when it is analysed anew, so a line counts only the first time.
        seen: set[str] = set()
        for case in suite.cases:
            if case.is_snippet:
                lines = next(snippets)
            else:
                output, log = self.shell(suite.major, case.code)
                new = [line for line in printed(log) if line not in seen]
                seen.update(new)
                failed = bool(output) and output[-1].startswith("exit ")
                lines = new + output + (self.first_error(log) if failed else [])
            answers.append([self.portable(line) for line in lines])
        return answers

    def portable(self, line: str) -> str:
        """Without what depends on the machine, on the order of the cases, or on a hash of flags."""
        line = SNIPPET_PACKAGE.sub("case", line).replace(str(self.root), "WORKSPACE")
        line = re.sub(r"(?<![\w.)-])/[\w./-]*?/(execroot|external)/", r"BASE/\1/", line)
        line = re.sub(r"-exec(-[0-9A-F]{8})?(-ST-[0-9a-f]{12})?", "-exec", line)
        line = re.sub(r"-ST-[0-9a-f]{12}", "-ST-HASH", line).rstrip()
        return f"| {line}".rstrip() if not line or line.startswith(("# ", "$ ", ">>> ", "... ")) else line
