"""Counts how often a workload takes each edge of its control flow, and writes its block labels."""

import math
from collections import Counter
from itertools import groupby
from pathlib import Path

from .build import make_empty
from .commands import CorpusError
from .instrument import CountingProgram, Key, build_counting_program
from .recipe import Recipe, Workload
from .workload import differing_files, run_workload, steady_content
from .workspace import Workspace, write_atomically

# flang keeps arrays on the stack that gfortran makes static.
STACK_BYTES = 1 << 30
CPU_LIMIT_S = 120
#: How much of a printed number two compilers may differ by.
ROUNDING = 1e-4
#: Two counts of calls agree if the smaller is at least this part of the larger.
MIN_CALLS_RATIO = 0.8
MIN_AGREEING_SHARE = 0.9


def is_same_word(left: bytes, right: bytes) -> bool:
    try:
        return left == right or math.isclose(float(left), float(right), rel_tol=ROUNDING)
    except ValueError:
        return False


def is_same_but_for_rounding(left: Path, right: Path, volatile: str | None) -> bool:
    """Returns whether two files have the same words, if numbers are compared by their values."""
    if not left.exists() or not right.exists():
        return False
    left_words, right_words = (steady_content(path, volatile).split() for path in (left, right))
    return len(left_words) == len(right_words) and all(map(is_same_word, left_words, right_words))


def traced_calls(labels: Path) -> Counter[str]:
    """Returns the calls of each symbol that the function labels have a count for."""
    lines = labels.read_text(errors="surrogateescape").splitlines()
    header, *rows = (line.split("\t") for line in lines if not line.startswith("#"))
    calls: Counter[str] = Counter()
    for row in (dict(zip(header, cells)) for cells in rows):
        if row["calls"]:
            calls[row["symbol"]] += int(row["calls"])
    return calls


def compare_calls(program: CountingProgram, counts: list[int],
                  traced: Counter[str]) -> tuple[int, int]:
    """Returns how many functions were called about as often as when traced, and of how many."""
    counted: Counter[str] = Counter()
    for function in program.functions:
        counted[function.object_symbol] += counts[function.counters.start]
    pairs = [(calls, counted[symbol]) for symbol, calls in traced.items() if symbol in counted]
    return sum(min(pair) >= MIN_CALLS_RATIO * max(pair) for pair in pairs), len(pairs)


def format_counts(counts: list[int]) -> str:
    words = []
    for count, run in groupby(counts):
        length = len(list(run))
        words.append(f"{count}*{length}" if length > 1 else str(count))
    return " ".join(words)


def format_rows(program: CountingProgram, counts: list[int]) -> list[str]:
    """Of the copies of an inline function, the linker keeps one, and the others never run."""
    rows: list[tuple[Key, list[int]]] = [
        (function.key, counts[function.counters]) for function in program.functions
        if counts[function.counters.start]]
    return ["\t".join((*key, str(calls), format_counts(edges)))
            for key, (calls, *edges) in sorted(rows)]


def count_workload(workspace: Workspace, recipe: Recipe, workload: Workload,
                   program: CountingProgram) -> str:
    """Writes the workload's block labels, and returns a line that sums them up."""
    folder = program.path.with_name("thread-counts")
    make_empty(folder)
    tool = ["prlimit", f"--stack={STACK_BYTES}:", f"--cpu={CPU_LIMIT_S}", "--core=0",
            "env", f"HOTSEAT_COUNTS={folder}"]
    counting = run_workload(workspace, recipe, workload, "counters", tool, program.path)
    counts = program.read_counts(folder)
    plain = run_workload(workspace, recipe, workload, "plain", [])
    home = workspace.home(recipe)
    changed = not all(
        is_same_but_for_rounding(home / "run.plain" / name, home / "run.counters" / name,
                                 recipe.volatile) for name in differing_files(plain, counting))

    agreeing, compared = compare_calls(program, counts,
                                       traced_calls(workspace.labels_file(recipe, workload)))
    verdict = (f"{'other output than' if changed else 'the same output as'} the built program; "
               f"the calls of {agreeing} of {compared} traced functions agree")
    if changed and (compared == 0 or agreeing < MIN_AGREEING_SHARE * compared):
        raise CorpusError(f"{verdict}; compare {home}/run.plain with run.counters")

    rows = format_rows(program, counts)
    lines = [f"# {recipe.package} {recipe.version}, workload {workload.name}", f"# {verdict}",
             "symbol\tfile\tshape\tcalls\tedges", *rows]
    write_atomically(workspace.blocks_file(recipe, workload),
                     "".join(f"{line}\n" for line in lines))
    return f"{sum(counts):,} blocks run in {len(rows)} functions; {verdict}"


def count_blocks(workspace: Workspace, recipe: Recipe, force: bool) -> None:
    """Gives block labels to the workloads that lack them, and names those that cannot have any."""
    assert workspace.hotseat
    wanted = [workload for workload in recipe.workloads
              if force or not workspace.blocks_file(recipe, workload).exists()]
    if not wanted:
        return
    folder = workspace.home(recipe) / "counting"
    try:
        program = build_counting_program(workspace.hotseat, workspace.program(recipe), folder)
    except CorpusError as error:
        print(f"{recipe.name}: no block counts: {error}", flush=True)
        return
    gaps = f" (no exact IR for {', '.join(sorted(set(program.left_out)))})"
    for workload in wanted:
        try:
            summary = count_workload(workspace, recipe, workload, program)
        except CorpusError as error:
            summary = f"no block counts: {error}{gaps if program.left_out else ''}"
        print(f"{recipe.run_name(workload)}: {summary}", flush=True)
