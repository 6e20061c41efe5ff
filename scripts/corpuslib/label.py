"""Measures a workload and writes its labels file."""

import shutil

from .build import make_empty
from .calls import Calls, read_calls, trace_command
from .commands import CorpusError
from .functions import FunctionTable
from .recipe import COMPILERS, Recipe, Workload
from .samples import FREQUENCY_HZ, Samples, read_samples, record_command
from .workload import RANK, Outputs, differing_files, rank_files, run_workload
from .workspace import Workspace, write_atomically

MIN_CREDITED_SHARE = 0.7
MIN_SAMPLES = 500
COMPILER_VARIABLE = {"c": "CC", "c++": "CXX", "fortran": "FC"}


def measure_samples(workspace: Workspace, recipe: Recipe, workload: Workload,
                    functions: FunctionTable) -> tuple[Samples, Outputs]:
    recording = workspace.home(recipe) / f"perf.{RANK}.data"
    recordings = rank_files(recording, workload)
    try:
        outputs = run_workload(workspace, recipe, workload, "perf", record_command(recording))
        samples = read_samples(recordings, workspace.program(recipe), functions)
    finally:
        for path in recordings:
            path.unlink(missing_ok=True)
    if samples.total < MIN_SAMPLES:
        raise CorpusError(f"{workload.name} gave {samples.total} samples, and {MIN_SAMPLES} are "
                          "needed; make it run longer")
    share = samples.credited.total() / samples.total
    if share < MIN_CREDITED_SHARE:
        raise CorpusError(f"only {share:.0%} of the samples of {workload.name} lead back to the "
                          f"program, and {MIN_CREDITED_SHARE:.0%} are needed")
    return samples, outputs


def measure_calls(workspace: Workspace, recipe: Recipe, workload: Workload,
                  functions: FunctionTable, untraced: Outputs) -> Calls:
    assert workspace.hotseat
    home = workspace.home(recipe)
    # The ranks of a job make this a directory. hotseat would not replace one left by an old run.
    recording = home / "calls" / "calls.hot"
    make_empty(recording.parent)
    try:
        traced = run_workload(workspace, recipe, workload, "trace",
                              trace_command(workspace.hotseat, recording))
        if changed := differing_files(untraced, traced):
            raise CorpusError(f"{workload.name} wrote a different {', '.join(changed)} when "
                              f"traced; compare {home}/run.perf with run.trace")
        return read_calls(workspace.hotseat, recording, workspace.program(recipe), functions)
    finally:
        shutil.rmtree(recording.parent)


def format_labels(recipe: Recipe, workload: Workload, samples: Samples, calls: Calls) -> str:
    compiler = COMPILERS[recipe.compiler][COMPILER_VARIABLE[recipe.language]]
    lines = [
        f"# {recipe.package} {recipe.version}, built by {compiler}, workload {workload.name}",
        f"# {samples.total} samples at {FREQUENCY_HZ} Hz: {samples.own.total()} in the program, "
        f"{samples.credited.total()} credited to it",
    ]
    if calls.unmeasured:
        lines.append(f"# calls not measured: {' '.join(sorted(calls.unmeasured))}")
    lines.append("symbol\tfile\tself\tcredited\tcalls")
    for function in sorted({*samples.credited, *calls.counts}):
        lines.append(f"{function.symbol}\t{function.file}\t{samples.own[function]}\t"
                     f"{samples.credited[function]}\t{calls.counts[function] or ''}")
    return "".join(f"{line}\n" for line in lines)


def label_workload(workspace: Workspace, recipe: Recipe, workload: Workload,
                   with_calls: bool) -> str:
    """Writes the workload's labels, and returns a line that sums them up."""
    functions = FunctionTable.read(workspace.program(recipe))
    samples, outputs = measure_samples(workspace, recipe, workload, functions)
    summary = (f"{samples.total} samples, {samples.own.total() / samples.total:.0%} in the "
               f"program, {samples.credited.total() / samples.total:.0%} credited")
    calls = Calls()
    if with_calls:
        calls = measure_calls(workspace, recipe, workload, functions, outputs)
        summary += f", {calls.counts.total():,} calls of {len(calls.counts)} functions"
    write_atomically(workspace.labels_file(recipe, workload),
                     format_labels(recipe, workload, samples, calls))
    return summary
