"""The build tools, behind one interface."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from workspaces import Workspace

KIB_PER_MIB = 1024


class ToolError(Exception):
    """A command failed, so there is no time to report."""


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    stdout: str
    stderr: str


def run(command: list[str], folder: Path, environment: dict[str, str]) -> Run:
    with tempfile.TemporaryFile("w+", errors="replace") as out, tempfile.TemporaryFile("w+", errors="replace") as log:
        variables = {**os.environ, **environment}
        start = time.perf_counter()
        try:
            process = subprocess.Popen(command, cwd=folder, env=variables, stdout=out, stderr=log)
        except OSError as error:
            raise ToolError(f"cannot run {command[0]} in {folder}: {error}") from error
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        log.seek(0)
        if process.returncode:
            raise ToolError(
                f"{shlex.join(command)} exited with {process.returncode}:\n{(out.read() + log.read())[-2000:]}"
            )
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / KIB_PER_MIB, out.read(), log.read())


def cpu_seconds_of(process: Path) -> float:
    """What a process in /proc has used, with the children that it has waited for."""
    after_name = (process / "stat").read_text().rpartition(")")[2].split()
    return sum(map(int, after_name[11:15])) / os.sysconf("SC_CLK_TCK")


class Tool(ABC):
    name: str
    workspace: Workspace

    @abstractmethod
    def build(self) -> Run: ...

    @abstractmethod
    def clean(self) -> None:
        """Removes what was built, but not what was fetched."""

    def stop(self) -> None:
        """Ends whatever stays running between commands."""


class BazelLike(Tool):
    """A tool that has Bazel's command line, and so can analyse without building."""

    def __init__(self, program: list[str], workspace: Workspace, output_base: Path, flags: list[str]) -> None:
        self.program = [*program, f"--output_base={output_base}"]
        self.output_base = output_base
        self.workspace = workspace
        self.flags = ["--symlink_prefix=/", *workspace.flags, *flags]

    def command(self, name: str, *arguments: str) -> list[str]:
        return [*self.program, name, *self.flags, *arguments]

    def call(self, name: str, *arguments: str) -> Run:
        return run(self.command(name, *arguments), self.workspace.path, self.workspace.environment)

    def build(self) -> Run:
        return self.call("build", "--", *self.workspace.build)

    def clean(self) -> None:
        self.call("clean")

    def analyse(self) -> Run:
        return self.call("build", "--nobuild", "--", *self.workspace.analyse)

    @abstractmethod
    def analyse_cold(self) -> Run:
        """Analyses with nothing kept from before but the fetched repositories."""


class Braze(BazelLike):
    name = "braze"

    def analyse_cold(self) -> Run:
        self.clean()
        return self.analyse()


class Bazel(BazelLike):
    name = "Bazel"

    def analyse_cold(self) -> Run:
        self.stop()
        cold = self.analyse()
        # The server does the work, and is no child of the command. Asking Bazel for its id would add to its time.
        server = Path("/proc", (self.output_base / "server/server.pid.txt").read_text().strip())
        cold.cpu_seconds += cpu_seconds_of(server)
        cold.peak_mib = int(re.findall(r"VmHWM:\s*(\d+)", (server / "status").read_text())[0]) / KIB_PER_MIB
        return cold

    def stop(self) -> None:
        run([*self.program, "shutdown"], self.workspace.path, self.workspace.environment)


class Ninja(Tool):
    """Runs the very commands of braze's build, with no sandbox."""

    name = "ninja"

    def __init__(self, program: list[str], braze: Braze, folder: Path) -> None:
        self.program = program
        self.braze = braze
        self.workspace = braze.workspace
        self.folder = folder

    def call(self, *arguments: str) -> Run:
        if not self.folder.exists():
            self.prepare()
        return run([*self.program, *arguments], self.folder, {})

    def prepare(self) -> None:
        self.braze.build()
        root = self.braze.call("info", "execution_root").stdout.strip()
        terms = (f"- '{pattern[1:]}'" if pattern[0] == "-" else f"+ '{pattern}'" for pattern in self.workspace.build)
        aquery = self.braze.command("aquery", "--output=jsonproto", f"deps(set() {' '.join(terms)})")
        # In a process of its own, as the kernel counts a parent's peak memory towards that of its later children.
        convert = [sys.executable, "-B", str(Path(__file__).with_name("ninja_file.py")), root, str(self.folder)]
        run([*convert, *aquery], self.workspace.path, self.workspace.environment)

    def build(self) -> Run:
        asked = re.findall(r"(?:^| )(?:--jobs[= ]|-j ?)(\d+)", " ".join(self.braze.flags))
        return self.call("-j", asked[-1] if asked else str(len(os.sched_getaffinity(0))))

    def clean(self) -> None:
        self.call("-t", "clean")
