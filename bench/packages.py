"""Builds and runs the corpus's packages as benchmark commands, always from fresh sources."""

import sys
from dataclasses import replace
from pathlib import Path

from harness import HOTSEAT, PROJECT, Command

sys.path.append(str(PROJECT / "scripts"))

from corpuslib import build, fetch, recipe, workspace  # noqa: E402


class Package:
    """One recipe in a folder of the benchmark's own, built with hotseat or plainly."""

    def __init__(self, name: str, folder: Path, with_hotseat: bool,
                 release: tuple[str, str] | None = None) -> None:
        """`release` is another Debian package and version to build by the same recipe."""
        self.recipe = recipe.load_recipe(workspace.CORPUS / "recipes" / f"{name}.toml")
        if release:
            self.recipe = replace(self.recipe, package=release[0], version=release[1])
        self.workspace = workspace.Workspace(folder, folder, HOTSEAT if with_hotseat else None)
        shared = workspace.Workspace(workspace.default_root(), folder, None)
        self.tarball = fetch.fetch_tarball(shared, self.recipe)
        fetch.install_dependencies(shared, self.recipe)
        self.program = self.workspace.program(self.recipe)

    def title(self) -> str:
        compilers = recipe.COMPILERS[self.recipe.compiler]
        variable = {"c": "CC", "c++": "CXX", "fortran": "FC"}[self.recipe.language]
        return f"{self.recipe.name} ({compilers[variable]})"

    def build_command(self) -> Command:
        source = self.workspace.source(self.recipe)
        wrapper: list[str | Path] = [HOTSEAT, "build", "--"] if self.workspace.hotseat else []
        return Command([*wrapper, "sh", "-ec", self.recipe.build], cwd=source,
                       env=build.script_environment(self.workspace, self.recipe),
                       prepare=lambda: build.unpack(self.tarball, source))

    def inputs(self) -> Path:
        """The folder of the workloads' files. The package must be built."""
        build.prepare_inputs(self.workspace, self.recipe)
        return self.workspace.inputs(self.recipe)
