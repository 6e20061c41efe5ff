"""MPI jobs of 8 ranks: hpcc's messages and slowdown, a planted imbalance, and a call's cost."""

import os
import re
import shutil
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from harness import (HOTSEAT, PROJECT, Command, differences, install_packages, interleave_runs,
                     mean, print_table, ratio, read_report, run, workspace)

RANKS = 8
SLOW_RANK = 5
PROGRAMS = PROJECT / "bench" / "programs"
# What this library does to the clock of each further rank.
OTHER_HOST = PROJECT / "tests" / "fixtures" / "mpi" / "other_host.c"
OFFSET_S = 3
DRIFT_PPM = 400
HPCC_EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
HPCC_ORDER = 1000
HPCC_ROUNDS = 4
CALL_ROUNDS = 8
SETTINGS = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
MONITORING = ["--mca", "pml_monitoring_enable", "2", "--mca", "pml_monitoring_enable_output", "3",
              "--mca", "pml_monitoring_filename", "monitored"]
TRACE: list[str | Path] = [HOTSEAT, "trace", "-o", "job"]

# Messages and bytes, by sender and receiver.
Traffic = dict[tuple[int, int], tuple[int, int]]


def job(folder: Path, words: Sequence[str | Path], ranks: int = RANKS) -> Command:
    """Ranks that wait give up their CPU, as there are more of them than CPUs."""
    return Command(["mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "--mca", "btl",
                    "self,vader", "--mca", "mpi_yield_when_idle", str(int(ranks > 1)),
                    "-n", str(ranks), *words],
                   folder, SETTINGS, cpus=len(os.sched_getaffinity(0)),
                   prepare=lambda: shutil.rmtree(folder / "job", ignore_errors=True))


def write_hpcc_input(folder: Path) -> None:
    text = HPCC_EXAMPLE.read_text()
    for name, value in {"Ns": HPCC_ORDER, "Ps": 2, "Qs": RANKS // 2}.items():
        text = re.sub(rf"^\d+( +{name})$", rf"{value}\1", text, count=1, flags=re.MULTILINE)
    (folder / "hpccinf.txt").write_text(text)


def monitored_traffic(folder: Path) -> Traffic:
    """Open MPI's own count of the program's messages, which it marks E, for external."""
    lines = [line.split() for path in folder.glob("monitored.*.prof")
             for line in path.read_text().splitlines() if line.startswith("E\t")]
    return {(int(words[1]), int(words[2])): (int(words[5]), int(words[3])) for words in lines}


def check_hpcc_traffic(folder: Path) -> None:
    run(job(folder, [*MONITORING, *TRACE, "--", "hpcc"]))
    if "Success=1" not in (folder / "hpccoutf.txt").read_text():
        sys.exit("hpcc's own checks failed")
    traced = read_report(folder / "job")
    communication = traced["parallel"]["communication"]
    seen: Traffic = {(pair["from"], pair["to"]): (pair["messages"], pair["bytes"])
                     for pair in communication["matrix"]}
    monitored = monitored_traffic(folder)
    print_table(["hpcc, counted by", "Pairs", "Messages", "Bytes"],
                [[name, len(traffic), *(f"{sum(column):,}" for column in zip(*traffic.values()))]
                 for name, traffic in [("hotseat", seen), ("Open MPI's monitoring", monitored)]])

    faults = ["unmatched_sends", "unmatched_receives", "backward_messages",
              "incomplete_collectives"]
    print_table(["Pairs that differ", "Unmatched or backward", "Collectives", "Calls",
                 "Merged polls", "MB"],
                [[sum(seen.get(pair) != monitored.get(pair) for pair in seen | monitored),
                  sum(communication[fault] for fault in faults),
                  f"{communication['collectives']:,}", f"{traced['trace']['calls']:,}",
                  f"{sum(row['merged_calls'] for row in traced['functions']):,}",
                  f"{sum(path.stat().st_size for path in (folder / 'job').iterdir()) / 1e6:.1f}"]])


def time_hpcc(folder: Path, rounds: int) -> None:
    runs = interleave_runs({
        "plain": job(folder, ["hpcc"]),
        "`hotseat trace`": job(folder, [*TRACE, "--", "hpcc"]),
        "`hotseat trace --no-samples`": job(folder, [*TRACE, "--no-samples", "--", "hpcc"]),
    }, rounds)
    times = {name: [result.wall_s for result in results] for name, results in runs.items()}
    print_table(["hpcc", "Seconds", "Slowdown"],
                [[name, mean(seconds).format(),
                  "" if name == "plain" else ratio(seconds, times["plain"]).format("{:.3f}")]
                 for name, seconds in times.items()])


def beside(found_ns: int, true_s: float) -> str:
    return f"{found_ns / 1e9:.3f} for {true_s:.3f} ({found_ns / 1e9 / true_s - 1:+.1%})"


def trace_imbalance(folder: Path, prefix: Sequence[str]) -> list[object]:
    """The program times itself, which is the truth that the report is held against."""
    output = run(job(folder, [*prefix, *TRACE, "--top", "100%", "--", "./planted",
                              str(SLOW_RANK)])).stdout
    refining_s = {int(line.split()[0]): float(line.split()[1]) for line in output.splitlines()}
    excess_s = refining_s[SLOW_RANK] - statistics.median(refining_s.values())
    waiting_s = sum(refining_s[SLOW_RANK] - seconds for seconds in refining_s.values())
    cause = read_report(folder / "job")["parallel"]["causes"][0]
    return [f"`{cause['name']}`", cause["rank"], beside(cause["excess_ns"], excess_s),
            beside(cause["waiting_ns"], waiting_s)]


def find_imbalance(folder: Path) -> None:
    run(Command([HOTSEAT, "build", "--", "mpicc.openmpi", "-O2", "-g", "-o", "planted",
                 PROGRAMS / "planted_imbalance.c"], folder))
    run(Command(["gcc", "-shared", "-fPIC", "-o", "other_host.so", OTHER_HOST], folder))
    print_table([f"`refine_mesh` on rank {SLOW_RANK}", "First cause", "Rank", "Excess, s",
                 "Waiting caused, s"],
                [["one clock", *trace_imbalance(folder, [])],
                 [f"{RANKS} wrong clocks",
                  *trace_imbalance(folder, ["env", "LD_PRELOAD=./other_host.so"])]])

    skewed = read_report(folder / "job")["parallel"]
    clocks = skewed["clocks"]
    print_table(["The last clock", "Offset, s", "Drift, ppm", "Uncertainty, ms",
                 "Backward messages"],
                [["injected", f"{OFFSET_S * (RANKS - 1):.6f}", DRIFT_PPM * (RANKS - 1), "", ""],
                 ["found", f"{clocks['offset_ns'] / 1e9:.6f}", f"{clocks['drift'] * 1e6:.0f}",
                  f"{clocks['uncertainty_ns'] / 1e6:.2f}",
                  skewed["communication"]["backward_messages"]]])


def time_calls(folder: Path) -> None:
    run(Command(["mpicc.openmpi", "-O2", "-o", "calls", PROGRAMS / "mpi_calls.c"], folder))
    plain = job(folder, ["./calls"], ranks=1)
    traced = job(folder, [HOTSEAT, "trace", "--no-samples", "-f", "main", "--", "./calls"], ranks=1)
    runs = interleave_runs({"plain": plain, "traced": traced}, CALL_ROUNDS)
    rows = []
    for column, name in enumerate(["A fruitless `MPI_Testany`",
                                   "`MPI_Irecv`, `MPI_Send` and `MPI_Wait`"]):
        costs = {kind: [float(result.stdout.split()[column]) for result in results]
                 for kind, results in runs.items()}
        rows.append([name, mean(costs["plain"]).format("{:.1f}"),
                     mean(differences(costs["traced"], costs["plain"])).format("{:.1f}")])
    print_table(["In the rank's thread", "Plain, ns", "Added, ns"], rows)


def main() -> None:
    """The argument is the number of hpcc's rounds; with 0, nothing is timed."""
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else HPCC_ROUNDS
    install_packages("bench-mpi")
    folder = workspace("mpi")
    write_hpcc_input(folder)
    check_hpcc_traffic(folder)
    find_imbalance(folder)
    if rounds > 0:
        time_calls(folder)
        time_hpcc(folder, rounds)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
