"""The programs of the causal benchmark, in which an argument really speeds up a line."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from harness import (HOTSEAT, PROJECT, Command, Estimate, interleave_runs, median_ratio,
                     read_report, run)

PROGRAMS = PROJECT / "bench" / "programs" / "causal"
CPUS = 2
SPEEDUP = 0.5
TRUTH_S = 0.25
# Rounds are added, so many at a time, while a real gain's interval is wider than this.
TRUTH_ROUNDS = 7
WIDEST_TRUTH = 0.03
MOST_TRUTH_ROUNDS = 21
MPI_SETTINGS = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
MPI_RUN = ["mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,vader",
           "--mca", "pml", "ob1", "--mca", "mpi_yield_when_idle", "0", "-n", "2"]
# Debian's Coz reads no other debug information.
FOR_COZ = ["-DWITH_COZ", "-gdwarf-4", "-gno-variable-location-views", "-ldl"]


@dataclass(frozen=True)
class Shape:
    name: str
    # The names of the pieces of work that are judged.
    works: Sequence[str]
    source: str = "threads.c"
    # The shape that the program is told, if that is not `name`.
    argument: str = ""
    # Multiplies all work.
    grain: float = 1
    # Of each run under hotseat. A queue needs longer.
    seconds: float = 6
    # Coz also gets it with longer items.
    is_coarsened: bool = False


PAIR = ("leading", "trailing")
SHAPES = [
    Shape("barrier", PAIR, is_coarsened=True),
    Shape("mutex", ("locked", "unlocked"), is_coarsened=True),
    Shape("semaphore", PAIR),
    Shape("pipeline", ("consuming", "producing"), seconds=12),
    Shape("sleep-series", ("awake",)),
    Shape("sleep-parallel", ("leading",)),
    Shape("sleep-hidden", ("leading",)),
    Shape("futex", PAIR, is_coarsened=True),
    Shape("pipes", PAIR),
    Shape("openmp", PAIR, "openmp.c", is_coarsened=True),
    Shape("fork", PAIR),
    Shape("mpi", PAIR, "mpi.c"),
    Shape("crowd", ("crowded", "alone")),
    Shape("go-channels", PAIR, "go/main.go", "channels"),
    Shape("go-pool", ("pooled", "merging"), "go/main.go", "pool"),
    Shape("latency", ("serving", "preparing")),
    Shape("rival", ("away", "holding")),
    Shape("spawn", ("longer", "shorter")),
    Shape("batches", ("loading", "batched")),
    Shape("barrier-0.5ms", PAIR, argument="barrier", grain=0.25),
    Shape("barrier-50us", PAIR, argument="barrier", grain=0.025),
]
SIXTEEN = Shape("sixteen", [f"{side}{number}" for side in "ab" for number in range(1, 9)])


@cache
def build(source: str, folder: Path, for_coz: bool) -> Path:
    program = folder / (source.partition("/")[0].removesuffix(".c") + ("-coz" if for_coz else ""))
    if source.endswith(".go"):
        flags = ["-tags=coz", "-ldflags=-compressdwarf=false"] if for_coz else []
        settings = {"CGO_ENABLED": str(int(for_coz)), "CGO_CFLAGS": "-O2 -gdwarf-4"}
        run(Command(["go", "build", "-buildvcs=false", *flags, "-o", program], PROGRAMS / "go",
                    settings))
    else:
        run(Command(["mpicc.openmpi" if source == "mpi.c" else "gcc", "-O2", "-g", "-pthread",
                     "-fopenmp", "-I", PROJECT / "include", "-o", program, PROGRAMS / source,
                     *(FOR_COZ if for_coz else [])]))
    return program


def line_of(shape: Shape, work: str) -> int:
    lines = (PROGRAMS / shape.source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f'WORK("{work}"' in line)


def shape_command(shape: Shape, folder: Path, seconds: float, words: Sequence[str] = (),
                  coz: Sequence[str | Path] = ()) -> Command:
    """`coz` starts each process under Coz."""
    program = build(shape.source, folder, bool(coz))
    launcher = MPI_RUN if shape.source == "mpi.c" else []
    return Command([*launcher, *coz, program, shape.argument or shape.name, str(seconds), *words],
                   folder, {"GRAIN": str(shape.grain), **MPI_SETTINGS}, CPUS)


def true_gains(shape: Shape, folder: Path) -> dict[str, Estimate]:
    """The share cut from the time between visits, or from the latency, by halving each line."""
    commands = {work: shape_command(shape, folder, TRUTH_S, [work, str(SPEEDUP)])
                for work in ["nothing", *shape.works]}
    costs: dict[str, list[float]] = {work: [] for work in commands}
    for _ in range(MOST_TRUTH_ROUNDS // TRUTH_ROUNDS):
        for work, results in interleave_runs(commands, TRUTH_ROUNDS).items():
            costs[work] += [float(result.stdout) for result in results]
        ratios = {work: median_ratio(costs[work], costs["nothing"]) for work in shape.works}
        if all(ratio.high - ratio.low <= WIDEST_TRUTH for ratio in ratios.values()):
            break
    return {work: Estimate(1 - ratio.value, 1 - ratio.high, 1 - ratio.low)
            for work, ratio in ratios.items()}


def under_hotseat(command: Command, profile: Path, options: Sequence[str] = ()) -> Any:
    """Runs experiments afresh, and returns the report."""
    run(replace(command, argv=[HOTSEAT, "causal", "--fresh", "-o", profile, *options, "--",
                               *command.argv]))
    return read_report(profile)


def gain_in(curve: Any, speedup: float) -> Estimate | str:
    """The gain, or why it is withheld."""
    gains = [step["gain"] for step in curve["curve"] if abs(step["speedup"] - speedup) < 0.005]
    return Estimate(**gains[0]) if gains else str(curve["withheld"])


def hotseat_gains(shape: Shape, folder: Path, seconds: float) -> dict[str, Estimate | str]:
    report = under_hotseat(shape_command(shape, folder, seconds), folder / f"{shape.name}.hot")
    gains = {curve["line"]: gain_in(curve, SPEEDUP) for curve in report["causal"]
             if curve["file"].endswith(shape.source)}
    reason = next((point["withheld"] for point in report["points"] if point["withheld"]), "untried")
    return {work: gains.get(line_of(shape, work), reason) for work in shape.works}
