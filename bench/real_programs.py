"""Real programs for the benchmarks, from the recipes of the training corpus."""

import os
import subprocess
import sys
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
