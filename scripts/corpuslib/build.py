"""Builds a package and prepares its inputs; each is redone only when what it came from changes."""

import hashlib
import os
import re
import shutil
import tarfile
from pathlib import Path

from .commands import CorpusError, output_of, run_logged
from .recipe import COMPILERS, Recipe
from .workspace import CORPUS, Workspace

# Debian's optimisation level. Line tables are all the debug information that hotseat needs.
FLAGS = "-O2 -g1"


def script_environment(workspace: Workspace, recipe: Recipe) -> dict[str, str]:
    return {
        **os.environ,
        **COMPILERS[recipe.compiler],
        "CFLAGS": FLAGS,
        "CXXFLAGS": FLAGS,
        "FFLAGS": FLAGS,
        "HOTSEAT_KEEP_DATA": "1",
        "DRIVERS": str(CORPUS / "drivers"),
        "GENERATE": str(CORPUS / "generate"),
        "SOURCE": str(workspace.source(recipe)),
        "PROGRAM": str(workspace.program(recipe)),
    }


def fingerprint(recipe: Recipe, script: str) -> str:
    """Sums up a script of the recipe, with the drivers that it names."""
    digest = hashlib.sha256(f"{recipe.version} {recipe.compiler} {FLAGS} {script}".encode())
    for name in re.findall(r'\$DRIVERS/([\w.-]+)', script):
        digest.update((CORPUS / "drivers" / name).read_bytes())
    return digest.hexdigest()


def stamp_holds(stamp: Path, expected: str) -> bool:
    return stamp.exists() and stamp.read_text() == expected


def make_empty(directory: Path) -> None:
    if directory.exists():
        shutil.rmtree(directory)
    directory.mkdir(parents=True)


def unpack(tarball: Path, directory: Path) -> None:
    """Unpacks into `directory`, without the tarball's own top directory if it has one."""
    with tarfile.open(tarball) as archive:
        tops = {name.split("/")[0] for name in archive.getnames()}
    make_empty(directory)
    output_of(["tar", "--extract", "--no-same-owner", "--file", tarball, "--directory", directory,
               f"--strip-components={1 if len(tops) == 1 else 0}"])


def is_built(workspace: Workspace, recipe: Recipe) -> bool:
    stamp = workspace.home(recipe) / "built"
    return (workspace.program(recipe).exists()
            and stamp_holds(stamp, fingerprint(recipe, recipe.build)))


def build_program(workspace: Workspace, recipe: Recipe, tarball: Path) -> None:
    home = workspace.home(recipe)
    (home / "built").unlink(missing_ok=True)
    unpack(tarball, workspace.source(recipe))
    wrapper = [str(workspace.hotseat), "build", "-v", "--"] if workspace.hotseat else []
    run_logged("the build", [*wrapper, "sh", "-exc", recipe.build], workspace.source(recipe),
               home / "build.log", script_environment(workspace, recipe))
    if not workspace.program(recipe).exists():
        raise CorpusError(f"the build made no {recipe.program}; see {home / 'build.log'}")
    (home / "built").write_text(fingerprint(recipe, recipe.build))


def prepare_inputs(workspace: Workspace, recipe: Recipe) -> None:
    home = workspace.home(recipe)
    stamp = home / "prepared"
    expected = fingerprint(recipe, recipe.prepare)
    if stamp_holds(stamp, expected):
        return
    stamp.unlink(missing_ok=True)
    make_empty(workspace.inputs(recipe))
    run_logged("preparing the inputs", ["sh", "-exc", recipe.prepare], workspace.inputs(recipe),
               home / "prepare.log", script_environment(workspace, recipe))
    stamp.write_text(expected)
