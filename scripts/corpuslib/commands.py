"""Runs other programs, and turns their failures into errors that say where to look."""

import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path


class CorpusError(Exception):
    """A failure that concerns one package, or the setup, and is shown without a traceback."""


def output_of(command: Sequence[str | Path]) -> str:
    """Returns the standard output of a command that must succeed."""
    try:
        result = subprocess.run(command, capture_output=True, text=True, errors="surrogateescape")
    except OSError as error:
        raise CorpusError(f"cannot run {command[0]}: {error.strerror}") from error
    if result.returncode != 0:
        shown = shlex.join(str(word) for word in command)
        raise CorpusError(f"`{shown}` failed: {result.stderr.strip()}")
    return result.stdout


def run_logged(what: str, command: Sequence[str | Path], directory: Path, log: Path,
               environment: Mapping[str, str] | None = None) -> None:
    """Runs a command that must succeed, with both of its output streams in `log`."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as stream:
        try:
            status = subprocess.call(command, cwd=directory, env=environment,
                                     stdin=subprocess.DEVNULL, stdout=stream, stderr=stream)
        except OSError as error:
            raise CorpusError(f"cannot run {command[0]}: {error.strerror}") from error
    if status != 0:
        raise CorpusError(f"{what} failed with status {status}; see {log}")
