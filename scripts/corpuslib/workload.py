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
#: Stands for the rank's number in the words of a tool's command.
RANK = "{rank}"
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
          "--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "mpi_yield_when_idle", "1")
#: Debian's Open MPI 5.0.7 crashes on any `mpirun A : B`, so each rank makes its own command.
FILL_IN_RANK = ("bash", "-c", f'exec "${{@//"{RANK}"/$OMPI_COMM_WORLD_RANK}}"', "bash")

#: A digest of each file that a run left behind, its standard output among them.
Outputs = dict[str, str]


def steady_content(path: Path, volatile: str | None) -> bytes:
    content = path.read_bytes()
    if volatile:
        pattern = re.compile(volatile.encode())
        content = b"\n".join(line for line in content.split(b"\n") if not pattern.search(line))
    return content


def digest_file(path: Path, volatile: str | None) -> str:
    return hashlib.sha256(steady_content(path, volatile)).hexdigest()


def for_rank(word: str | Path, rank: int) -> str:
    return str(word).replace(RANK, str(rank))


def rank_files(pattern: Path, workload: Workload) -> list[Path]:
    """Returns the file of each rank, for a path with RANK in it."""
    return [Path(for_rank(pattern, rank)) for rank in range(workload.ranks)]


def launch_command(tool: Sequence[str | Path], program: Path, workload: Workload) -> list[str]:
    """Returns a command that runs each rank under a copy of `tool`."""
    command = [*map(str, tool), str(program), *workload.arguments]
    if workload.ranks == 1:
        return [for_rank(word, 0) for word in command]
    return [*MPIRUN, "-n", str(workload.ranks), *FILL_IN_RANK, *command]


def run_workload(workspace: Workspace, recipe: Recipe, workload: Workload, tool_name: str,
                 tool: Sequence[str | Path], stand_in: Path | None = None) -> Outputs:
    """Runs the workload under `tool`, and keeps its files in the directory run.TOOL_NAME.

    `stand_in` is run in place of the recipe's program.
    """
    home = workspace.home(recipe)
    directory = home / f"run.{tool_name}"
    log = home / f"{tool_name}.log"
    if directory.exists():
        shutil.rmtree(directory)
    shutil.copytree(workspace.inputs(recipe), directory)

    command = launch_command(tool, stand_in or workspace.program(recipe), workload)
    # Idle threads sleep, since the time that they would spin depends on the machine's load.
    environment = {**os.environ, "LC_ALL": "C", "OMP_NUM_THREADS": str(workload.threads),
                   "OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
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
