"""The speed of MariaDB and SQLite when accelerated as they run, beside offline BOLT.

Usage: accel.py [mariadb|sqlite...]
"""

import json
import mmap
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import (HOTSEAT, PROJECT, Command, Estimate, install_packages, print_table, ratio, run,
                     show_progress, workspace)

SOURCES = PROJECT / "bench" / "programs" / "accel"
# What does not depend on hotseat is kept from one run to the next.
KEPT = PROJECT / "build" / "bench" / "accel-programs"
BOLT = Path("/usr/lib/llvm-19/bin/llvm-bolt")
LAYOUT = ["-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions",
          "-split-all-cold", "-split-eh", "-jump-tables=move"]
ALL_CPUS = len(os.sched_getaffinity(0))
THREADS = 100
PERIOD_S = 10
ROUNDS = 40
SETTLING_S = 0.03
TURN_S = 0.15


@dataclass(frozen=True)
class Database:
    title: str
    clients: int
    flags: Sequence[str]


DATABASES = {
    "mariadb": Database("MariaDB", 2, [
        "-I/usr/include/mariadb", "-l:libmariadbd.a", "-lstdc++", "-lm", "-l:libcrypt.so.1",
        "-l:libnuma.so.1", "-l:libz.so.1", "-l:libssl.so.3", "-l:libcrypto.so.3",
        "-l:libpcre2-8.so.0", "-l:liburing.so.2", "-l:libaio.so.1"]),
    # Its connections share nothing but a lock around malloc, which a second client would measure.
    "sqlite": Database("SQLite", 1, ["-l:libsqlite3.a", "-lm"]),
}


class Server:
    """The load in a process of its own, which is stopped whenever it is not its turn."""

    def __init__(self, program: Path, database: Database, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [program, folder, str(database.clients), str(THREADS - database.clients)],
                cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log)
        assert self.process.stdout
        if self.process.stdout.readline() != b"ready\n":
            self.fail()
        with (folder / "transactions").open("rb") as file:
            self.counter = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        self.suspend()

    def fail(self) -> None:
        sys.exit(f"the server in {self.folder} failed with status {self.process.wait()}:\n"
                 f"{(self.folder / 'log').read_text()}")

    def suspend(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def rate(self, duration_s: float) -> float:
        """Transactions a second, while it runs."""
        began, before = time.perf_counter(), int.from_bytes(self.counter[:8], "little")
        time.sleep(duration_s)
        ended, after = time.perf_counter(), int.from_bytes(self.counter[:8], "little")
        if self.process.poll() is not None:
            self.fail()
        return (after - before) / (ended - began)

    def finish(self) -> None:
        """Its exit status says whether every answer was right."""
        self.resume()
        self.process.terminate()
        if self.process.wait() != 0:
            self.fail()


def is_current(product: Path, sources: Sequence[Path]) -> bool:
    return product.exists() and all(product.stat().st_mtime >= source.stat().st_mtime
                                    for source in sources)


def build_programs(name: str) -> tuple[Path, Path]:
    """The program, and a copy that BOLT has instrumented in its own way."""
    KEPT.mkdir(parents=True, exist_ok=True)
    program, instrumented, draft = KEPT / name, KEPT / f"{name}.counting", KEPT / "draft"
    if not is_current(program, list(SOURCES.iterdir())):
        show_progress(f"{name}: linking")
        run(Command(["gcc", "-O2", f"-I{PROJECT / 'include'}", SOURCES / "oltp.c",
                     SOURCES / f"{name}.c", "-o", draft, "-Wl,-q,--strip-debug",
                     *DATABASES[name].flags]))
        draft.rename(program)
    if not is_current(instrumented, [program]):
        show_progress(f"{name}: instrumenting offline")
        run(Command([BOLT, program, "-o", draft, "-instrument",
                     "--instrumentation-file=offline.fdata"], cpus=ALL_CPUS))
        draft.rename(instrumented)
    return program, instrumented


def optimise_offline(program: Path, instrumented: Path, database: Database, folder: Path) -> Path:
    show_progress(f"{program.name}: offline BOLT")
    training = Server(instrumented, database, folder / "training")
    training.resume()
    training.rate(PERIOD_S)
    training.finish()
    optimised = folder / f"{program.name}.offline"
    run(Command([BOLT, program, "-o", optimised, f"-data={training.folder / 'offline.fdata'}",
                 *LAYOUT], cpus=ALL_CPUS))
    return optimised


def accel(folder: Path, *arguments: object) -> str:
    return run(Command([HOTSEAT, "accel", *map(str, arguments)], cwd=folder, cpus=ALL_CPUS,
                       env={"HOTSEAT_STATE_DIR": str(folder / "state")})).stdout


@dataclass(frozen=True)
class Acceleration:
    status: Mapping[str, Any]
    elapsed_s: float
    instrumented_rate: float


def accelerate(server: Server, folder: Path) -> Acceleration:
    pid = server.process.pid
    server.resume()
    began = time.perf_counter()
    accel(folder, "start", pid, "--period", PERIOD_S)
    instrumented_rate = 0.0
    while (status := json.loads(accel(folder, "status", pid, "--json")))["state"] == "Running":
        show_progress(f"{folder.name}: {status['phase']}")
        if status["phase"] == "collecting" and not instrumented_rate:
            instrumented_rate = server.rate(PERIOD_S / 2)
        server.rate(1)
    elapsed_s = time.perf_counter() - began
    server.suspend()
    if status["state"] != "Finished":
        sys.exit(f"{folder.name}: {status['cause']}")
    return Acceleration(status, elapsed_s, instrumented_rate)


def take_turns(servers: Mapping[str, Server]) -> dict[str, list[float]]:
    """The rate of each in every round, after one that is not counted."""
    shuffler = random.Random(0)
    rates: dict[str, list[float]] = {name: [] for name in servers}
    for number in range(ROUNDS + 1):
        show_progress(f"round {number} of {ROUNDS}")
        for name in shuffler.sample(list(servers), len(servers)):
            servers[name].resume()
            time.sleep(SETTLING_S)
            # A turn that a stall took whole counts as one transaction.
            rates[name].append(max(servers[name].rate(TURN_S), 1 / TURN_S))
            servers[name].suspend()
    show_progress("")
    return {name: values[1:] for name, values in rates.items()}


def share_of_gain(rates: Mapping[str, Sequence[float]], name: str) -> Estimate:
    """Of offline BOLT's gain, with an interval from resampling the rounds."""
    def share(rounds: Sequence[int]) -> float:
        base, offline, own = ([rates[key][i] for i in rounds]
                              for key in ("original", "offline", name))
        return (ratio(own, base).value - 1) / (ratio(offline, base).value - 1)

    picker = random.Random(0)
    shares = sorted(share(picker.choices(range(ROUNDS), k=ROUNDS)) for _ in range(1000))
    return Estimate(share(range(ROUNDS)), shares[25], shares[-26])


def describe(rates: Mapping[str, Sequence[float]], live: Acceleration,
             pause_ms: float) -> dict[str, str]:
    def speed(name: str, baseline: str) -> str:
        return ratio(rates[name], rates[baseline]).format()

    original_rate = sum(rates["original"]) / ROUNDS
    gain = live.status["gain_factor"]
    return {
        "Transactions a second, as linked": f"{original_rate:,.0f}",
        "Speed-up: offline BOLT": speed("offline", "original"),
        "Speed-up: patched while running": speed("live", "original"),
        "Speed-up: snapshot": speed("snapshot", "original"),
        "Patched, share of offline BOLT's gain":
            share_of_gain(rates, "live").scaled(100).format("{:.0f} %"),
        "Snapshot against offline BOLT": speed("snapshot", "offline"),
        "The gain that `status` reports": Estimate(**gain).format() if gain else "unmeasured",
        "Outcome": live.status["outcome"],
        "Functions replaced": f"{live.status['functions_replaced']:,}",
        "Longest pause, `stop` included": f"{pause_ms:.1f} ms",
        "Speed while instrumented": f"{live.instrumented_rate / original_rate:.2f}",
        "From `start` to Finished": f"{live.elapsed_s:.0f} s",
    }


def measure(name: str) -> dict[str, str]:
    database = DATABASES[name]
    folder = workspace(f"accel-{name}")
    program, instrumented = build_programs(name)
    offline = optimise_offline(program, instrumented, database, folder)
    servers: dict[str, Server] = {}
    with ExitStack() as cleanup:
        def start(title: str, path: Path) -> Server:
            servers[title] = Server(path, database, folder / title)
            cleanup.callback(servers[title].process.kill)
            return servers[title]

        live = start("live", program)
        acceleration = accelerate(live, folder)
        show_progress(f"{name}: snapshot")
        accel(folder, "snapshot", live.process.pid)
        start("snapshot", folder / f"{name}.dbo")
        start("offline", offline)
        start("original", program)
        rates = take_turns(servers)

        live.resume()
        accel(folder, "stop", live.process.pid)
        live.rate(1)
        stopped = json.loads(accel(folder, "status", live.process.pid, "--json"))
        for server in servers.values():
            server.finish()
    shutil.rmtree(folder)
    return describe(rates, acceleration, stopped["pause_ms"])


def main() -> None:
    names = sys.argv[1:] or list(DATABASES)
    if not set(names) <= set(DATABASES):
        sys.exit(__doc__)
    install_packages("bench-accel")
    columns = [measure(name) for name in names]
    print_table([f"{THREADS} threads", *(DATABASES[name].title for name in names)],
                [[title, *(column[title] for column in columns)] for title in columns[0]])


if __name__ == "__main__":
    main()
