"""The walk of docs/tutorial.md, and how much faster its change makes Cppcheck.

Usage: tutorial.py [FOLDER]

The commands and the change are read from the page. FOLDER, by default build/bench/tutorial, is
kept. A walk that was interrupted is made again with what it had built; after a whole one, the two
programs are only timed again. Remove FOLDER/walk.txt to repeat the walk.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from harness import (HOTSEAT, PROJECT, Command, interleave_runs, mean, print_table, ratio, run,
                     share_cpu)

sys.path.append(str(PROJECT / "scripts"))

from corpuslib import build, fetch, recipe, workspace  # noqa: E402

PAGE = PROJECT / "docs" / "tutorial.md"
# What comes before this heading installs and fetches, which is done here without changing apt.
FIRST_HEADING = "## Build it\n"
PACKAGE = recipe.Recipe(name="cppcheck", package="cppcheck", version="2.10", language="c++",
                        group="cppcheck", build="", program="build/bin/cppcheck",
                        workloads=[recipe.Workload("check")])
CHANGED_FILE = "lib/astutils.cpp"
PROGRAMS = {"old": f"{PACKAGE.program}-old", "new": PACKAGE.program}
OPTIONS = ["-q", "--enable=style", "--max-configs=2"]
# The tutorial's input, and two that played no part in finding the change.
INPUTS = ["externals/tinyxml2/tinyxml2.cpp", "lib/mathlib.cpp", "lib/suppressions.cpp"]
ROUNDS = 12
SHARED_ROUNDS = 5


def unpack(folder: Path) -> Path:
    source = folder / f"{PACKAGE.package}-{PACKAGE.version}"
    if not source.exists():
        shared = workspace.Workspace(workspace.default_root(), folder, None)
        build.unpack(fetch.fetch_tarball(shared, PACKAGE), folder / "partial")
        (folder / "partial").rename(source)
    return source


def undo_change(source: Path) -> None:
    original = source / f"{CHANGED_FILE}.orig"
    if original.exists():
        original.replace(source / CHANGED_FILE).touch()


def walk(source: Path, transcript: Path) -> None:
    """Runs the page's commands in one shell, and keeps what a reader would see."""
    steps = PAGE.read_text().split(FIRST_HEADING)[1]
    script = "".join(re.findall(r"^```sh\n(.*?)^```$", steps, re.MULTILINE | re.DOTALL))
    partial = transcript.with_suffix(".partial")
    print(f"Following {PAGE.name}, with its output in {partial}", file=sys.stderr)
    undo_change(source)
    path = f"{HOTSEAT.parent}{os.pathsep}{os.environ['PATH']}"
    with partial.open("w") as output:
        shell = subprocess.run(["sh", "-exc", script], cwd=source, env={**os.environ, "PATH": path},
                               stdin=subprocess.DEVNULL, stdout=output, stderr=output, check=False)
    if shell.returncode != 0:
        sys.exit(f"a command of the tutorial failed; it is the last one in {partial}")
    partial.rename(transcript)


def count_instructions(source: Path, profile: str) -> int:
    report = json.loads(run(Command([HOTSEAT, "report", "--json", profile], source)).stdout)
    return int(report["metrics"][0]["total"])


def compare(source: Path, checked_file: str) -> list[str]:
    commands = {name: Command([program, *OPTIONS, checked_file], source)
                for name, program in PROGRAMS.items()}
    runs = interleave_runs(commands, ROUNDS)
    if len({(result.stdout, result.stderr) for results in runs.values() for result in results}) > 1:
        sys.exit(f"the change alters what Cppcheck says of {checked_file}")
    old, new = ([result.wall_s for result in runs[name]] for name in PROGRAMS)
    cpu_s = share_cpu(commands, SHARED_ROUNDS)
    return [Path(checked_file).name, f"{mean(old).value:.2f} s", f"{mean(new).value:.2f} s",
            ratio(old, new).format(), ratio(cpu_s["old"], cpu_s["new"]).format()]


def main() -> None:
    subprocess.run([PROJECT / "scripts" / "setup", "bench-tutorial"], stdout=sys.stderr, check=True)
    folder = Path(sys.argv[1]) if sys.argv[1:] else PROJECT / "build" / "bench" / "tutorial"
    source = unpack(folder.resolve())
    transcript = source.parent / "walk.txt"
    if not transcript.exists():
        walk(source, transcript)

    old, new = (count_instructions(source, f"{name}.hot") for name in PROGRAMS)
    print_table(["The tutorial's count", "Before", "After", "Change"],
                [["Instructions", f"{old:,}", f"{new:,}", f"{(new / old - 1) * 100:+.1f} %"]])
    print_table(["Checking", "Before", "After", "Speed-up in turns", "Sharing a CPU"],
                [compare(source, checked_file) for checked_file in INPUTS])


if __name__ == "__main__":
    main()
