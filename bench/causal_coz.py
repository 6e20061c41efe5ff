"""Runs Coz on the shapes of the causal benchmark, and reads its gains as its viewer does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from causal_results import Gains, bare
from causal_shapes import PROGRAMS, SPEEDUP, Shape, line_of, shape_command
from harness import run

# Coz may hang or crash. Its profile up to then still counts.
GRACE_S = 2


@dataclass
class Experiment:
    line: int
    speedup: float
    # Without the delays.
    duration_ns: float
    visits: float = 0
    # For a latency: the requests in flight at the end.
    in_flight: float | None = None


def read_experiments(profile: Path) -> list[Experiment]:
    experiments: list[Experiment] = []
    for record in profile.read_text().splitlines() if profile.exists() else []:
        kind, *pairs = record.split("\t")
        fields = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
        if kind == "experiment" and "duration" in fields:
            experiments.append(Experiment(int(fields["selected"].rpartition(":")[2]),
                                          float(fields["speedup"]), float(fields["duration"])))
        elif kind == "throughput-point" and experiments:
            experiments[-1].visits = float(fields["delta"])
        elif kind == "latency-point" and experiments:
            experiments[-1].visits = float(fields["arrivals"])
            experiments[-1].in_flight = float(fields["difference"])
    return [experiment for experiment in experiments if experiment.visits > 0]


def run_coz(shape: Shape, folder: Path, seconds: float, options: Sequence[str]) -> list[Experiment]:
    profile = folder / f"{shape.name}.coz"
    profile.unlink(missing_ok=True)
    coz: list[str | Path] = ["coz", "run", "-o", profile, "-s", f"{PROGRAMS}/%", *options, "---"]
    command = shape_command(shape, folder, seconds, coz=coz)
    limit = ["sh", "-c", f'timeout -k 1 {seconds + GRACE_S} "$@" || true', "sh"]
    run(replace(command, argv=[*limit, *command.argv]))
    return read_experiments(profile)


def cost_ns(experiments: Sequence[Experiment]) -> float:
    """The time between visits, or by Little's law the latency. 0 if nothing was seen."""
    visits = sum(experiment.visits for experiment in experiments)
    time_ns = sum(experiment.duration_ns * (1 if experiment.in_flight is None
                                            else experiment.in_flight)
                  for experiment in experiments)
    return time_ns / visits if visits else 0


def coz_gains(shape: Shape, folder: Path, seconds: float) -> Gains:
    """Gives Coz its best chance: it is told each line, and the speed-up."""
    def cost_with(work: str, speedup: float) -> float:
        line = f"{Path(shape.source).name}:{line_of(shape, work)}"
        return cost_ns(run_coz(shape, folder, seconds,
                               ["--fixed-line", line, "--fixed-speedup", f"{100 * speedup:.0f}"]))

    baseline = cost_with(shape.works[0], 0)
    costs = {work: cost_with(work, SPEEDUP) for work in shape.works}
    return {work: bare(1 - cost / baseline) for work, cost in costs.items() if cost and baseline}


def fitted_gains(experiments: Sequence[Experiment]) -> dict[int, float]:
    """By line: a straight line through the origin and its experiments, at SPEEDUP."""
    baseline = cost_ns([experiment for experiment in experiments if experiment.speedup == 0])
    points: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for experiment in experiments:
        if experiment.speedup > 0 and baseline:
            points[experiment.line].append(
                (experiment.speedup, 1 - cost_ns([experiment]) / baseline))
    return {line: SPEEDUP * sum(x * y for x, y in pairs) / sum(x * x for x, _ in pairs)
            for line, pairs in points.items()}
