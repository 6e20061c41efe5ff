"""Lists the built and labelled workloads for `hotseat train`."""

from .build import is_built
from .recipe import Recipe
from .workspace import Workspace, write_atomically

COLUMNS = ("name", "package", "group", "language", "split", "program", "labels", "blocks")


def write_manifest(workspace: Workspace, recipes: list[Recipe]) -> None:
    rows = [COLUMNS]
    for recipe in recipes:
        if not is_built(workspace, recipe):
            continue
        for workload in recipe.workloads:
            labels = workspace.labels_file(recipe, workload)
            blocks = workspace.blocks_file(recipe, workload)
            if labels.exists():
                rows.append((recipe.run_name(workload), recipe.package, recipe.group,
                             recipe.language, recipe.split, str(workspace.program(recipe)),
                             str(labels), str(blocks) if blocks.exists() else ""))
    write_atomically(workspace.root / "manifest.tsv",
                     "".join("\t".join(row) + "\n" for row in rows))
