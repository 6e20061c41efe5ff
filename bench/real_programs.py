"""Real programs for the benchmarks, from the recipes of the training corpus."""

import csv
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from harness import PROJECT

CORPUS = Path(os.environ.get("HOTSEAT_CORPUS_DIR") or PROJECT / "build" / "corpus")


def corpus_build(recipe: str, plain: bool) -> Path:
    """Fetches and builds a package, with or without hotseat, and returns its source tree."""
    options = ["--plain"] if plain else ["--step", "build"]
    subprocess.run([PROJECT / "scripts" / "corpus", *options, recipe], stdout=sys.stderr,
                   check=True)
    return CORPUS / ("plain" if plain else "hotseat") / recipe / "source"


def corpus_manifest() -> Path:
    """Builds the whole corpus first, unless it has a manifest."""
    manifest = CORPUS / "manifest.tsv"
    if not manifest.exists():
        subprocess.run([PROJECT / "scripts" / "corpus"], stdout=sys.stderr, check=True)
    return manifest


def manifest_and_model(arguments: list[str]) -> tuple[Path, Path]:
    """Reads [MANIFEST [MODEL]]. The defaults are the corpus and the built-in model."""
    paths = [Path(argument).resolve() for argument in arguments]
    return (paths[0] if paths else corpus_manifest(),
            paths[1] if len(paths) > 1 else PROJECT / "model" / "weights")


def read_table(path: str | Path) -> list[dict[str, str]]:
    """Reads a manifest or a label file."""
    with open(path, newline="") as file:
        return list(csv.DictReader((line for line in file if not line.startswith("#")),
                                   delimiter="\t"))


def write_table(path: Path, columns: Sequence[str], rows: Sequence[dict[str, str]]) -> None:
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, columns, delimiter="\t", lineterminator="\n",
                                extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
