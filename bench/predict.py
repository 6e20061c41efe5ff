"""Time and memory of `hotseat predict` on generated programs of two sizes, and a real one."""

import json
import os
import random
import sys
from pathlib import Path

from harness import (HOTSEAT, Command, interleave_runs, mean, peak_memory_bytes, print_table, run,
                     workspace)
from real_programs import corpus_build

SIZES = [3_000, 30_000]
# Recipes of the corpus, and their programs.
REAL_PROGRAMS = {"glpk": "examples/glpsol"}
FUNCTIONS_PER_FILE = 100
# Every so many functions, one is in a table of handlers. They all have one type.
HANDLER_SPACING = 10
MAX_NESTING = 3
ROUNDS = 4
TITLES = ["Program", "Functions", "Code MB", "Seconds, 1 CPU", "Seconds, 2 CPUs", "CPU seconds",
          "Peak MB"]

HEADER = """#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct item { struct item *next; double weight; int key; };
struct state { double *values; int *keys; struct item *items; char name[64]; int count, mode; };
typedef double handler(struct state *, int);
extern handler *const handlers[];
extern int verbose;
"""


class Generator:
    """Writes functions with the loops, branches and calls of ordinary C."""

    def __init__(self, function_count: int) -> None:
        self.random = random.Random(function_count)
        self.function_count = function_count
        self.callees: set[int] = set()

    def callee(self, caller: int) -> int:
        """Mostly a function a little further on, and now and then any one, which makes cycles."""
        near = min(caller + self.random.randint(1, 200), self.function_count - 1)
        callee = near if self.random.random() < 0.9 else self.random.randrange(self.function_count)
        self.callees.add(callee)
        return callee

    def simple(self, caller: int, index: str) -> str:
        number = self.random.randint(2, 97)
        if self.random.random() < 0.35:
            return f"sum += f{self.callee(caller)}(s, {index} + {number});"
        return self.random.choice([
            f"sum += s->values[{index}] * s->values[{index} + {number}];",
            f"s->values[{index}] = sum * 0.{number} + s->values[s->keys[{index}]];",
            f"s->keys[{index}] ^= (s->keys[{index} + 1] << 3) + {number};",
            f"sum += exp(s->values[{index}] / {number});",
            f'if (verbose > {number}) printf("%s: %g\\n", s->name, sum);',
            f'if (s->keys[{index}] < 0) {{ fputs("bad key", stderr); exit({number}); }}',
            f"memcpy(s->values + {number}, s->values + {index}, n);",
            f"sum += handlers[s->mode](s, {index});",
        ])

    def statement(self, caller: int, nesting: int, index: str) -> str:
        if nesting == MAX_NESTING or self.random.random() < 0.55:
            return self.simple(caller, index)
        counter = f"i{nesting}"
        opening, inner_index = self.random.choice([
            (f"for (int {counter} = 0; {counter} < n; {counter}++)", counter),
            (f"for (int {counter} = 0; {counter} < s->count; {counter}++)", counter),
            ("for (struct item *item = s->items; item; item = item->next)", "item->key"),
            (f"if (s->mode == {self.random.randint(0, 9)})", index),
            (f"if (sum > s->values[{index}])", index),
        ])
        return f"{opening} {{\n{self.block(caller, nesting + 1, inner_index, 2)}\n}}"

    def block(self, caller: int, nesting: int, index: str, most: int) -> str:
        count = self.random.randint(1, most)
        return "\n".join(self.statement(caller, nesting, index) for _ in range(count))

    def function(self, number: int) -> str:
        # As in real programs, most functions are short and a few are very long.
        most = max(1, round(self.random.lognormvariate(1.9, 0.9)))
        return (f"double f{number}(struct state *s, int n)\n{{\ndouble sum = {number};\n"
                f"{self.block(number, 0, 'n', most)}\nreturn sum;\n}}\n")

    def source(self, numbers: range) -> str:
        self.callees = set()
        functions = "".join(self.function(number) for number in numbers)
        declarations = "".join(f"handler f{callee};\n" for callee in sorted(self.callees))
        return HEADER + declarations + functions


def main_source(function_count: int) -> str:
    names = ", ".join(f"f{number}" for number in range(0, function_count, HANDLER_SPACING))
    return (f"{HEADER}handler {names};\nhandler *const handlers[] = {{{names}}};\nint verbose;\n"
            "int main(int argc, char **argv)\n"
            "{\nreturn f0(calloc(1, sizeof(struct state)), argc) > 0;\n}\n")


def build_generated(function_count: int) -> Path:
    folder = workspace(f"predict-{function_count}")
    generator = Generator(function_count)
    (folder / "main.c").write_text(main_source(function_count))
    for first in range(0, function_count, FUNCTIONS_PER_FILE):
        numbers = range(first, min(first + FUNCTIONS_PER_FILE, function_count))
        (folder / f"part{first}.c").write_text(generator.source(numbers))
    # Unoptimised, which builds fastest and leaves predict the most machine code to read.
    (folder / "Makefile").write_text("CC = clang-19\n"
                                     "program: $(patsubst %.c,%.o,$(wildcard *.c))\n"
                                     "\t$(CC) -o $@ $^ -lm\n")
    cpus = len(os.sched_getaffinity(0))
    run(Command([HOTSEAT, "build", "--", "make", f"-j{cpus}"], cwd=folder, cpus=cpus))
    return folder / "program"


def measure(name: str, program: Path) -> list[object]:
    argv: list[str | Path] = [HOTSEAT, "predict", "--json", program]
    quality = json.loads(run(Command(argv)).stdout)["quality"]
    if quality["by_size"] > 0:
        sys.exit(f"{program} lacks some of its IR, so its time would mean little")
    code_bytes = int(run(Command(["size", program])).stdout.splitlines()[1].split()[0])
    runs = interleave_runs({"one": Command(argv), "two": Command(argv, cpus=2)}, ROUNDS)
    cpu_s = mean([result.cpu_s for result in runs["one"]])
    walls = [mean([result.wall_s for result in runs[cpus]]).format() for cpus in ("one", "two")]
    return [name, f"{quality['from_ir']:,}", f"{code_bytes / 1e6:.1f}", *walls, cpu_s.format(),
            f"{peak_memory_bytes(Command(argv)) / 1e6:.0f}"]


def main() -> None:
    rows = [measure("generated", build_generated(size)) for size in SIZES]
    rows += [measure(recipe, corpus_build(recipe, plain=False) / program)
             for recipe, program in REAL_PROGRAMS.items()]
    print_table(TITLES, rows)


if __name__ == "__main__":
    main()
