"""The time that reading pprof, Callgrind and folded files takes, beside their own tools'."""

import gzip
import random
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import (HOTSEAT, Command, interleave, mean, peak_memory_bytes, print_table, ratio,
                     read_report, run, workspace)

ROUNDS = 5
GROWTH = 10
# A made-up program: each function has a few call sites, and each of those one callee.
SITES = 6


def name_of(function: int) -> str:
    return f"example.com/service/package{function % 97}.(*Type{function % 13}).method{function}"


def callee_of(site: int, functions: int) -> int:
    return site * 2654435761 % functions


def stacks(count: int, functions: int) -> Iterator[list[int]]:
    """Distinct stacks of call sites, outermost first. Each branches off an earlier one."""
    chance = random.Random(1)
    known: list[list[int]] = [[0]]
    seen: set[tuple[int, ...]] = set()
    while len(seen) < count:
        stack = chance.choice(known)
        stack = stack[:max(1, len(stack) - chance.randrange(7))]
        for _ in range(chance.randrange(1, 9)):
            stack.append(callee_of(stack[-1], functions) * SITES + chance.randrange(SITES))
        if len(stack) <= 64 and tuple(stack) not in seen:
            seen.add(tuple(stack))
            known.append(stack)
            yield stack


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def write_pprof(path: Path, scale: int) -> None:
    functions = 4000 * scale
    strings = ["", "samples", "count", "cpu", "nanoseconds", "/srv/service"]
    parts = [field(1, field(1, 1) + field(2, 2)), field(1, field(1, 3) + field(2, 4)),
             field(3, field(1, 1) + field(5, 5) + field(7, 1))]
    ids = [varint(site + 1) for site in range(functions * SITES)]
    for number, stack in enumerate(stacks(50_000 * scale, functions)):
        samples = 1 + number % 7
        parts.append(field(2, field(1, b"".join(ids[site] for site in reversed(stack))) +
                           field(2, varint(samples) + varint(samples * 10**7))))
    for site in range(functions * SITES):
        line = field(1, site // SITES + 1) + field(2, 10 + site % SITES)
        parts.append(field(4, field(1, site + 1) + field(2, 1) + field(3, 16 * site + 4096) +
                           field(4, line)))
    for function in range(functions):
        parts.append(field(5, field(1, function + 1) + field(2, len(strings)) +
                           field(3, len(strings)) + field(4, len(strings) + 1)))
        strings += [name_of(function), f"/src/file{function}.go"]
    parts += [field(6, text.encode()) for text in strings]
    path.write_bytes(gzip.compress(b"".join(parts), 1))


def write_folded(path: Path, scale: int) -> None:
    functions = 4000 * scale
    names = [name_of(site // SITES) for site in range(functions * SITES)]
    lines = [f"{';'.join(names[site] for site in stack)} {1 + number % 7}\n"
             for number, stack in enumerate(stacks(20_000 * scale, functions))]
    with open(path, "w") as out:
        out.writelines(sorted(lines))


def write_callgrind(path: Path, scale: int) -> None:
    """As Valgrind writes it with --cache-sim=yes, but with only the own costs consistent."""
    functions = 5000 * scale
    chance = random.Random(1)
    costs = [" ".join(str(chance.randrange(10**digits)) for digits in (6, 5, 5, 1, 3, 2)[:count])
             for count in (1, 2, 3, 6) for _ in range(250)]
    named: set[str] = set()

    def refer(kind: str, number: int, name: str) -> str:
        is_new = name not in named
        named.add(name)
        return f"{kind}=({number + 1}){' ' + name if is_new else ''}\n"

    with open(path, "w") as out:
        out.write("# callgrind format\nversion: 1\ncmd: service\npositions: line\n"
                  "events: Ir Dr Dw I1mr D1mr D1mw\n\nob=(1) /srv/service\n")
        for function in range(functions):
            out.write(refer("fl", function // 20, f"/src/file{function // 20}.c"))
            out.write(refer("fn", function, name_of(function)) + f"{function % 20 * 99 + 1} 4\n")
            for site in range(SITES):
                callee = callee_of(function * SITES + site, functions)
                out.writelines(f"+1 {cost}\n" for cost in chance.choices(costs, k=5))
                out.write(refer("cfi", callee // 20, f"/src/file{callee // 20}.c"))
                out.write(refer("cfn", callee, name_of(callee)))
                out.write(f"calls=3 {callee % 20 * 99 + 1}\n* {chance.choice(costs)}\n")


@dataclass(frozen=True)
class Format:
    name: str
    write: Callable[[Path, int], None]
    peer_name: str = ""
    peer: tuple[str, ...] = ()
    # Finds the total in the peer's output.
    total_pattern: str = ""


def formats() -> list[Format]:
    # `go tool` would add a start of its own.
    pprof = run(Command(["go", "tool", "-n", "pprof"])).stdout.strip()
    return [
        Format("pprof", write_pprof, "`go tool pprof -top`",
               (pprof, "-top", "-nodecount=20", "-symbolize=none", "-unit=ns"),
               r"of (\d+)ns total"),
        Format("Callgrind", write_callgrind, "`callgrind_annotate`",
               ("callgrind_annotate", "--auto=no"), r"([\d,]+) \(100.0%\).*PROGRAM TOTALS"),
        Format("folded", write_folded),
    ]


def check_totals(kind: Format, path: Path) -> None:
    ours = read_report(path)["metrics"][0]
    found = re.search(kind.total_pattern, run(Command([*kind.peer, path])).stdout)
    if not found or int(found[1].replace(",", "")) != ours["total"]:
        sys.exit(f"the totals of {path} differ: {ours['total']} and {found and found[1]}")


def measure(kind: Format, folder: Path) -> list[str]:
    small, large = folder / "small", folder / "large"
    kind.write(small, 1)
    kind.write(large, GROWTH)
    # Go's collector works beside the program, so each gets two CPUs.
    commands = {"small": Command([HOTSEAT, "report", small], cpus=2),
                "large": Command([HOTSEAT, "report", large], cpus=2)}
    if kind.peer:
        check_totals(kind, small)
        commands["peer"] = Command([*kind.peer, small], cpus=2, warms_up=False)
    times = interleave(commands, ROUNDS)
    peer_cells = ["-", "-", "-"] if not kind.peer else [
        kind.peer_name, f"{mean(times['peer']).value:.2f}",
        ratio(times["peer"], times["small"]).format("{:.1f}")]
    return [kind.name, f"{small.stat().st_size / 1e6:.1f}", f"{mean(times['small']).value:.3f}",
            *peer_cells, f"{large.stat().st_size / small.stat().st_size:.1f}",
            ratio(times["large"], times["small"]).format("{:.1f}"),
            f"{peak_memory_bytes(commands['large']) / 1e6:.0f}"]


def main() -> None:
    """The arguments, if any, name the formats."""
    folder = workspace("reading")
    print_table(["Format", "MB", "hotseat, s", "Peer", "Peer, s", "Times faster",
                 "Larger: times the bytes", "Times the time", "Peak MB"],
                [measure(kind, folder) for kind in formats()
                 if kind.name in sys.argv[1:] or not sys.argv[1:]])
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
