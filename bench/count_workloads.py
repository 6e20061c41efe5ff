"""Debian's own builds of five programs, with work for the benchmarks of `hotseat count`."""

from pathlib import Path

from harness import PROJECT, Command, install_packages, run
from record import PYTHON, SQL

NAMES = ["lua", "sqlite3", "xz", "python3", "cc1"]


def install() -> None:
    install_packages("bench-count")


def write_numbers(path: Path, lines: int) -> Path:
    path.write_text("".join(f"{i * i % 1000003} {i:x}\n" for i in range(lines)))
    return path


def cc1_command(folder: Path, scale: float) -> list[str | Path]:
    """Compiles the example's sources as one unit; for a small scale, only some of them."""
    sources = sorted((PROJECT / "examples" / "cavity").glob("*.c"))
    chosen = sources[:max(1, round(len(sources) * scale))]
    (folder / "unit.c").write_text("".join(f'#include "{source}"\n' for source in chosen))
    name = f"unit-{len(chosen)}.i"
    run(Command(["gcc", "-E", "-D_GNU_SOURCE", "unit.c", "-o", name], cwd=folder))
    cc1 = run(Command(["gcc", "-print-prog-name=cc1"])).stdout.strip()
    return [cc1, "-quiet", "-O3", "-funroll-loops", "-g", "-frandom-seed=1", name, "-o", "unit.s"]


def workloads(folder: Path, scale: float = 1) -> dict[str, Command]:
    """At scale 1, each runs for one to two seconds. The seeds that can be fixed are."""
    def amount(at_scale_one: int) -> int:
        return max(1, round(at_scale_one * scale))

    def command(*argv: str | Path) -> Command:
        return Command(argv, cwd=folder, env={"PYTHONHASHSEED": "0"})

    numbers = write_numbers(folder / f"numbers-{scale}", amount(200_000))
    return {
        "lua": command("/usr/bin/lua5.4", PROJECT / "bench/programs/calls.lua", str(amount(200))),
        "sqlite3": command("/usr/bin/sqlite3", ":memory:", ".testctrl prng_seed 1",
                           SQL.format(amount(1_200_000))),
        "xz": command("/usr/bin/xz", "-6", "-T1", "-c", numbers),
        "python3": command("/usr/bin/python3", "-c", PYTHON.format(amount(300))),
        "cc1": command(*cc1_command(folder, scale)),
    }
