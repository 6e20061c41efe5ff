"""Gets upstream tarballs and build dependencies from the system's Debian mirrors."""

import os
import shutil
from functools import cache
from pathlib import Path

from .commands import CorpusError, output_of, run_logged
from .recipe import Recipe
from .workspace import Workspace

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@cache
def private_apt(directory: Path) -> list[str]:
    """Returns an apt-get command that knows source packages, leaving the system's apt as it is."""
    entry = f"deb-src [signed-by={KEYRING}] $(REPO_URI) $(RELEASE) $(COMPONENT)"
    entries = output_of(["apt-get", "indextargets", "--format", entry,
                         "Identifier: Packages", "Origin: Debian"]).splitlines()
    if not entries:
        raise CorpusError("apt knows no Debian archive; on Debian 12, run `apt-get update` first")
    for name in ("lists/partial", "cache", "parts"):
        (directory / name).mkdir(parents=True, exist_ok=True)
    (directory / "sources.list").write_text("".join(f"{line}\n" for line in sorted(set(entries))))
    command = [
        "apt-get",
        "-o", f"Dir::Etc::SourceList={directory}/sources.list",
        "-o", f"Dir::Etc::SourceParts={directory}/parts",
        "-o", f"Dir::State::Lists={directory}/lists",
        "-o", f"Dir::Cache={directory}/cache",
    ]
    run_logged("apt-get update", [*command, "update"], directory, directory / "update.log")
    return command


def find_tarball(directory: Path, recipe: Recipe) -> Path | None:
    candidates = directory.glob(f"{recipe.package}_{recipe.version}.orig.tar.*")
    return next((path for path in candidates if path.suffix != ".asc"), None)


def fetch_tarball(workspace: Workspace, recipe: Recipe) -> Path:
    """Returns the package's upstream tarball, downloading it unless it is there."""
    downloads = workspace.downloads(recipe)
    if tarball := find_tarball(downloads, recipe):
        return tarball

    # apt writes under the final name, so an interrupted download must not land in `downloads`.
    partial = downloads / "partial"
    partial.mkdir(parents=True, exist_ok=True)
    command = [*private_apt(workspace.root / "apt"), "source", "--only-source", "--download-only",
               "--tar-only", recipe.package]
    run_logged("apt-get source", command, partial, downloads / "fetch.log")
    tarball = find_tarball(partial, recipe)
    if not tarball:
        found = ", ".join(path.name for path in partial.iterdir())
        raise CorpusError(f"the recipe is for version {recipe.version}, but Debian has {found}")
    tarball = tarball.replace(downloads / tarball.name)
    shutil.rmtree(partial)
    return tarball


def install_dependencies(workspace: Workspace, recipe: Recipe) -> None:
    listing = output_of(["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n"])
    states = set(listing.splitlines())
    missing = [name for name in recipe.depends if f"{name} installed" not in states]
    if not missing:
        return
    print(f"{recipe.name}: installing {' '.join(missing)}", flush=True)
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    command = [*sudo, "apt-get", "install", "--yes", "--no-install-recommends", *missing]
    run_logged("apt-get install", command, workspace.root,
               workspace.downloads(recipe) / "install.log")
