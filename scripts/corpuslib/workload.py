"""Runs a workload in a fresh copy of its inputs, and sums up what it wrote."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .commands import CorpusError
from .recipe import Recipe, Workload
from .workspace import Workspace

STDOUT_NAME = "standard-output"

#: A digest of each file that a run left behind, its standard output among them.
Outputs = dict[str, str]


def digest_file(path: Path, volatile: str | None) -> str:
    content = path.read_bytes()
    if volatile:
        pattern = re.compile(volatile.encode())
        content = b"\n".join(line for line in content.split(b"\n") if not pattern.search(line))
    return hashlib.sha256(content).hexdigest()


def run_workload(workspace: Workspace, recipe: Recipe, workload: Workload, tool_name: str,
                 tool: Sequence[str | Path]) -> Outputs:
    """Runs the workload under `tool`, and keeps its files in the directory run.TOOL_NAME."""
    home = workspace.home(recipe)
    directory = home / f"run.{tool_name}"
    log = home / f"{tool_name}.log"
    if directory.exists():
        shutil.rmtree(directory)
    shutil.copytree(workspace.inputs(recipe), directory)

    command = [*tool, workspace.program(recipe), *workload.arguments]
    environment = {**os.environ, "LC_ALL": "C", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with (open(directory / workload.stdin if workload.stdin else os.devnull, "rb") as stdin,
          open(directory / STDOUT_NAME, "wb") as stdout,
          open(log, "wb") as stderr):
        status = subprocess.call(command, cwd=directory, env=environment, stdin=stdin,
                                 stdout=stdout, stderr=stderr)
    if status != workload.status:
        raise CorpusError(f"{workload.name} under {tool_name} ended with status {status}, "
                          f"not {workload.status}; see {log}")
    return {str(path.relative_to(directory)): digest_file(path, recipe.volatile)
            for path in directory.rglob("*") if path.is_file()}


def differing_files(first: Outputs, second: Outputs) -> list[str]:
    return sorted({name for name, _ in first.items() ^ second.items()})
