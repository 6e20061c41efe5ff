"""Where everything lies: in the repository, and in the work directory."""

import os
from dataclasses import dataclass
from pathlib import Path

from .recipe import Recipe, Workload

REPOSITORY = Path(__file__).resolve().parents[2]
CORPUS = REPOSITORY / "model" / "corpus"


@dataclass(frozen=True)
class Workspace:
    root: Path
    labels: Path
    #: The hotseat program to build with, or None for plain builds.
    hotseat: Path | None

    def downloads(self, recipe: Recipe) -> Path:
        return self.root / "downloads" / recipe.package

    def home(self, recipe: Recipe) -> Path:
        """Holds one build of a package, with its inputs and logs."""
        return self.root / ("hotseat" if self.hotseat else "plain") / recipe.name

    def source(self, recipe: Recipe) -> Path:
        return self.home(recipe) / "source"

    def program(self, recipe: Recipe) -> Path:
        return self.source(recipe) / recipe.program

    def inputs(self, recipe: Recipe) -> Path:
        return self.home(recipe) / "inputs"

    def labels_file(self, recipe: Recipe, workload: Workload) -> Path:
        return self.labels / f"{recipe.run_name(workload)}.tsv"

    def blocks_file(self, recipe: Recipe, workload: Workload) -> Path:
        return self.labels / "blocks" / f"{recipe.run_name(workload)}.tsv"


def default_root() -> Path:
    return Path(os.environ.get("HOTSEAT_CORPUS_DIR") or REPOSITORY / "build" / "corpus").resolve()


def write_atomically(path: Path, text: str) -> None:
    """Replaces a file in one step, so that an interruption never leaves half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    partial.write_text(text, errors="surrogateescape")
    partial.replace(path)
