"""The command line of scripts/corpus."""

import argparse
import sys
import time
from pathlib import Path

from .blocks import count_blocks
from .build import build_program, is_built, prepare_inputs
from .commands import CorpusError
from .fetch import fetch_tarball, install_dependencies
from .label import label_workload
from .manifest import write_manifest
from .recipe import Recipe, load_recipes
from .workspace import CORPUS, REPOSITORY, Workspace, default_root

DESCRIPTION = """\
Fetches, builds and labels the training corpus, skipping whatever is already done.
Works in $HOTSEAT_CORPUS_DIR (default: build/corpus), and writes manifest.tsv there."""

EXAMPLES = """\
examples:
  scripts/corpus                             everything that `hotseat train` needs
  scripts/corpus --step label --force lua    measure one program again
  scripts/corpus --plain lua                 build it without hotseat, in plain/lua"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=DESCRIPTION, epilog=EXAMPLES,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="a recipe or its Debian package (default: all)")
    parser.add_argument("--step", choices=("fetch", "build", "label", "blocks"),
                        help="stop after this step")
    parser.add_argument("--force", action="store_true", help="redo the last step even if done")
    parser.add_argument("--plain", action="store_true",
                        help="build without hotseat; stops after the build unless --step is given")
    parser.add_argument("--no-calls", action="store_true",
                        help="label with samples alone, as --plain does")
    parser.add_argument("--hotseat", type=Path, default=REPOSITORY / "build" / "bin" / "hotseat",
                        metavar="PROGRAM", help="default: build/bin/hotseat")
    parser.add_argument("--recipes", type=Path, default=CORPUS / "recipes", metavar="DIRECTORY",
                        help="default: model/corpus/recipes")
    parser.add_argument("--labels", type=Path, default=REPOSITORY / "model" / "labels",
                        metavar="DIRECTORY", help="default: model/labels")
    options = parser.parse_args()

    options.step = options.step or ("build" if options.plain else "blocks")
    if options.plain and options.step == "blocks":
        parser.error("a plain build has no IR to count blocks in; leave out --plain")
    if options.step != "fetch" and not options.plain and not options.hotseat.is_file():
        parser.error(f"{options.hotseat} is missing; run `cmake -B build -G Ninja && "
                     "cmake --build build`, or name it with --hotseat")
    return options


def process(workspace: Workspace, recipe: Recipe, options: argparse.Namespace) -> None:
    """Takes one package through the steps up to options.step."""
    tarball = fetch_tarball(workspace, recipe)
    if options.step == "fetch":
        return

    if not is_built(workspace, recipe) or (options.force and options.step == "build"):
        install_dependencies(workspace, recipe)
        started = time.monotonic()
        build_program(workspace, recipe, tarball)
        print(f"{recipe.name}: built in {time.monotonic() - started:.0f} s", flush=True)
    prepare_inputs(workspace, recipe)
    if options.step == "build":
        return

    with_calls = not options.plain and not options.no_calls
    for workload in recipe.workloads:
        if ((options.force and options.step == "label")
                or not workspace.labels_file(recipe, workload).exists()):
            workspace.blocks_file(recipe, workload).unlink(missing_ok=True)
            summary = label_workload(workspace, recipe, workload, with_calls)
            print(f"{recipe.run_name(workload)}: {summary}", flush=True)
    if options.step == "blocks":
        count_blocks(workspace, recipe, options.force)


def choose_recipes(recipes: list[Recipe], names: set[str]) -> list[Recipe]:
    known = {name for recipe in recipes for name in (recipe.name, recipe.package)}
    if unknown := sorted(names - known):
        raise CorpusError(f"no recipe for {', '.join(unknown)}; there are "
                          f"{', '.join(recipe.name for recipe in recipes)}")
    return [recipe for recipe in recipes if not names or {recipe.name, recipe.package} & names]


def main() -> int:
    options = parse_arguments()
    try:
        recipes = load_recipes(options.recipes)
        chosen = choose_recipes(recipes, set(options.names))
    except CorpusError as error:
        print(f"corpus: {error}", file=sys.stderr)
        return 2
    workspace = Workspace(default_root(), options.labels.resolve(),
                          None if options.plain else options.hotseat.resolve())

    skipped = []
    for recipe in chosen:
        try:
            process(workspace, recipe, options)
        except (CorpusError, OSError) as error:
            print(f"{recipe.name}: skipped: {error}", file=sys.stderr, flush=True)
            skipped.append(recipe.name)
        if not options.plain:
            write_manifest(workspace, recipes)

    print(f"{len(chosen) - len(skipped)} of {len(chosen)} packages are ready in {workspace.root}")
    if skipped:
        print(f"skipped: {', '.join(skipped)}", file=sys.stderr)
    return 1 if skipped else 0
