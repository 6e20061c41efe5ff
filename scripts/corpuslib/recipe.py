"""Reads the recipes in model/corpus/recipes."""

import hashlib
import shlex
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

from .commands import CorpusError

LANGUAGES = ("c", "c++", "fortran")
SPLITS = ("train", "test")
# A quarter of the values of a byte.
TEST_HASH_LIMIT = 64
COMPILERS = {
    "gcc": {"CC": "gcc", "CXX": "g++", "FC": "gfortran"},
    "clang": {"CC": "clang-19", "CXX": "clang++-19", "FC": "flang-new-19"},
}


@dataclass(frozen=True)
class Workload:
    """One run of a recipe's program, in a copy of the recipe's input directory."""

    name: str
    args: str = ""
    stdin: str | None = None
    status: int = 0
    threads: int = 1
    ranks: int = 1

    @property
    def arguments(self) -> list[str]:
        return shlex.split(self.args)


@dataclass(frozen=True)
class Recipe:
    """A recipe file; model/corpus/README.md describes the fields."""

    name: str
    package: str
    version: str
    language: str
    group: str
    build: str
    program: str
    workloads: list[Workload]
    #: Empty until load_recipes() has applied the rule.
    split: str = ""
    prepare: str = ""
    compiler: str = "gcc"
    depends: list[str] = field(default_factory=list)
    volatile: str | None = None

    def __post_init__(self) -> None:
        choices = {"language": LANGUAGES, "compiler": tuple(COMPILERS)}
        if self.split:
            choices["split"] = SPLITS
        for key, allowed in choices.items():
            if getattr(self, key) not in allowed:
                raise ValueError(f"{key} must be one of {', '.join(allowed)}")
        if not self.workloads:
            raise ValueError("there is no [workloads.NAME] table")

    def run_name(self, workload: Workload) -> str:
        return f"{self.name}.{workload.name}"


def load_recipe(path: Path) -> Recipe:
    try:
        fields = tomllib.loads(path.read_text())
        tables = fields.pop("workloads", {})
        workloads = [Workload(name=name, **table) for name, table in tables.items()]
        return Recipe(name=path.stem, workloads=workloads, **fields)
    except (TypeError, ValueError, AttributeError) as error:
        raise CorpusError(f"bad recipe {path}: {error}") from error


def split_by_hash(group: str) -> str:
    """Sends a quarter of all names to the test set, so that nobody chooses what goes there."""
    return "test" if hashlib.sha256(group.encode()).digest()[0] < TEST_HASH_LIMIT else "train"


def load_recipes(directory: Path) -> list[Recipe]:
    """Loads every recipe, and puts each group on one side of the split."""
    recipes = [load_recipe(path) for path in sorted(directory.glob("*.toml"))]
    if not recipes:
        raise CorpusError(f"there is no recipe (NAME.toml) in {directory}")
    first_of_group: dict[str, Recipe] = {}
    for recipe in (recipe for recipe in recipes if recipe.split):
        first = first_of_group.setdefault(recipe.group, recipe)
        if first.split != recipe.split:
            raise CorpusError(f"{first.name} and {recipe.name} are both in the group "
                              f"{recipe.group}, so they must have the same split")
    stated = {group: first.split for group, first in first_of_group.items()}
    return [replace(recipe, split=stated.get(recipe.group) or split_by_hash(recipe.group))
            for recipe in recipes]
