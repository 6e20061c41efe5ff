"""Whether changing a running program ever harms it, and how long it is paused.

    scripts/bench accel_safety [rounds | kills | pauses | command] [--rounds N]

The program is tests/fixtures/live/checker.cc, which fails on a wrong result, a broken backtrace, a
lost signal, an EINTR or a short count. Any such failure ends the benchmark.
"""

import argparse
import fcntl
import json
import os
import random
import shutil
import signal
import statistics
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import (HOTSEAT, PROJECT, Command, install_packages, print_table, run, show_progress,
                     workspace)

CHANGE_LIVE = HOTSEAT.parent.parent / "tests" / "change_live"
SOURCES = sorted((PROJECT / "tests" / "fixtures" / "live").glob("*.cc"))
BUILDS: dict[str, list[str]] = {
    "position-independent": [],
    "fixed address, own libgcc": ["-no-pie", "-static-libgcc", "-static-libstdc++"],
}
EVERYTHING = ["busy=2", "workers=1", "sleepers", "transfers", "signals", "noise", "forks"]
CROWDS = {
    "100, 1 of them busy": ["idle=97"],
    "100, 4 busy": ["busy=4", "idle=94"],
    "100, all busy": ["busy=98"],
    "100, 1,000 frames deep": ["idle=97", "depth=1000"],
    "1,000, 1 busy": ["idle=997"],
}
# Root's pauses run at a real-time priority, which would flatter them.
AS_ORDINARY_USER = ["setpriv", "--bounding-set", "-sys_nice"] if os.geteuid() == 0 else []
BOARD = ["old", "new", "old_worker", "new_worker", "signals", "forks", "transfers", "gap_ns",
         "timeouts"]
# Loading happens once in a process, so the rounds are spread over several.
ROUNDS_A_PROCESS = 50
PATIENCE_S = 60
UNBLOCKED_BY_CHECKER = sum(1 << number - 1 for number in (
    signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGTERM, signal.SIGRTMIN))
FLOCK_LAYOUT = "hhqqi4x"


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"it never came true that {what}")
        time.sleep(0.002)


@dataclass
class Checker:
    folder: Path
    process: subprocess.Popen[bytes]

    def count(self, name: str) -> int:
        if self.process.poll() is not None:
            sys.exit(f"the program ended with status {self.process.returncode}")
        words = struct.unpack(f"{len(BOARD)}Q", (self.folder / "board").read_bytes())
        return int(words[BOARD.index(name)])

    def advance(self, name: str) -> None:
        start = self.count(name)
        wait_until(lambda: self.count(name) > start + 4, f"the count of {name} rounds went up")

    def forget_gaps(self) -> None:
        with (self.folder / "board").open("r+b") as board:
            board.seek(8 * BOARD.index("gap_ns"))
            board.write(bytes(8))

    def steps(self, *steps: str) -> list[str | Path]:
        return [*AS_ORDINARY_USER, CHANGE_LIVE, str(self.process.pid), self.folder / "state",
                *steps]

    def change(self, *steps: str) -> list[dict[str, Any]]:
        result = subprocess.run(self.steps(*steps), cwd=self.folder, stdout=subprocess.PIPE,
                                check=True)
        return [json.loads(line) for line in result.stdout.splitlines()]

    def constant_bytes(self) -> bytes:
        """The code and the virtual tables, with all else that the executable cannot write."""
        proc = Path(f"/proc/{self.process.pid}")
        found = b""
        with (proc / "mem").open("rb", buffering=0) as memory:
            for fields in map(str.split, (proc / "maps").read_text().splitlines()):
                if fields[-1] == str(self.folder / "checker") and "w" not in fields[1]:
                    start, end = (int(part, 16) for part in fields[0].split("-"))
                    found += os.pread(memory.fileno(), end - start, start)
        return found

    def belongings(self) -> object:
        proc = Path(f"/proc/{self.process.pid}")
        masks = [int(line.split()[1], 16) & ~UNBLOCKED_BY_CHECKER
                 for task in sorted(proc.glob("task/*/status"))
                 for line in task.read_text().splitlines() if line.startswith("SigBlk")]
        return sorted(os.listdir(proc / "fd")), masks

    def expect_original(self, original: bytes) -> None:
        if self.constant_bytes() != original:
            sys.exit("the code or the virtual tables differ from the original")


@contextmanager
def running(folder: Path, options: Sequence[str]) -> Iterator[Checker]:
    (folder / "board.ready").unlink(missing_ok=True)
    shutil.rmtree(folder / "state", ignore_errors=True)
    (folder / "state").mkdir(mode=0o700)
    process = subprocess.Popen([folder / "checker", "board", *options], cwd=folder)
    try:
        wait_until((folder / "board.ready").exists, "the program was ready")
        yield Checker(folder, process)
        process.terminate()
        if process.wait(PATIENCE_S) != 0:
            sys.exit(f"the program ended with status {process.returncode}")
    finally:
        process.kill()
        process.wait()


def prepare(name: str, flags: Sequence[str]) -> Path:
    """Builds the program, and has BOLT make its two images."""
    folder = workspace(f"accel-safety-{name}")
    run(Command(["g++", "-O2", "-pthread", "-Wl,-q", *flags, *SOURCES, "-o", "checker"], folder))
    (folder / "images").mkdir()
    # The first of two options counts. This one leaves a CPU to BOLT.
    with running(folder, ["busy=1", *EVERYTHING]) as checker:
        run(Command([CHANGE_LIVE, str(checker.process.pid), folder / "images", "make:image"],
                    folder, cpus=2))
    return folder


def make_rounds(folder: Path, rounds: int) -> list[object]:
    totals = dict.fromkeys(["signals", "forks", "transfers"], 0)
    pauses = 0
    for done in range(0, rounds, ROUNDS_A_PROCESS):
        with running(folder, EVERYTHING) as checker:
            # The slots through which it calls the unwinder's look-up stay changed, if it has any.
            pauses += checker.change("load:image.counting")[0]["pauses"]
            original = checker.constant_bytes()
            for number in range(done, min(rounds, done + ROUNDS_A_PROCESS)):
                show_progress(f"round {number + 1} of {rounds}")
                reports = checker.change("redirect:image.counting", "redirect:image.fast")
                checker.advance("new")
                reports += checker.change("restore")
                checker.expect_original(original)
                checker.advance("old")
                pauses += sum(report["pauses"] for report in reports)
            for name in totals:
                totals[name] += checker.count(name)
    return [f"{number:,}" for number in (rounds, pauses, *totals.values())]


def kill_at(checker: Checker, step: int, change: str) -> bool:
    """Returns False if the change has fewer steps."""
    result = subprocess.run(checker.steps(f"die:{step}", change), cwd=checker.folder,
                            capture_output=True, text=True)
    if result.returncode != 0 and "was killed" not in result.stderr:
        sys.exit(result.stderr)
    return result.returncode != 0


def kill_at_each_step(folder: Path, options: Sequence[str], first: list[str], change: str) -> int:
    step = 1
    while True:
        show_progress(f"{change}: step {step}")
        with running(folder, options) as checker:
            original, owned = checker.constant_bytes(), checker.belongings()
            if first:
                checker.change(*first)
            if not kill_at(checker, step, change):
                return step - 1
            wait_until(lambda: checker.belongings() == owned, "it had its descriptors and masks")
            checker.change("restore")
            checker.expect_original(original)
            checker.change("redirect:image.fast")
            if "busy=0" not in options:
                checker.advance("new")
        step += 1


def measure_pauses(folder: Path, options: Sequence[str], rounds: int) -> list[object]:
    with running(folder, [*options, "clock"]) as checker:
        time.sleep(0.2)
        checker.forget_gaps()
        time.sleep(1)
        undisturbed_ms = checker.count("gap_ns") / 1e6
        checker.forget_gaps()
        reports = checker.change("redirect:image.counting", "restore", f"repeat:{rounds}",
                                 "redirect:image.fast", "restore")
        reported = [report["pause_ms"] for report in reports]
        seen_ms = checker.count("gap_ns") / 1e6
    figures = (statistics.median(reported), max(reported), seen_ms, undisturbed_ms)
    return [f"{value:.1f} ms" for value in figures]


def accel(checker: Checker, verb: str, *options: str) -> list[str | Path]:
    return [HOTSEAT, "accel", verb, str(checker.process.pid), *options]


def run_command(folder: Path, rounds: int) -> list[object]:
    """The real verbs, with BOLT each time. Every second start is killed at a random moment."""
    chance = random.Random(0)
    length_s = 0.0
    os.environ["HOTSEAT_STATE_DIR"] = str(folder / "state")
    with running(folder, EVERYTHING) as checker:
        original = checker.constant_bytes()
        for number in range(rounds):
            show_progress(f"start {number + 1} of {rounds}")
            began = time.monotonic()
            start = subprocess.Popen(accel(checker, "start", "--wait", "--period", "0.3"),
                                     stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            if number % 2:
                time.sleep(chance.uniform(0, length_s))
                kill_job(checker, start)
            errors = start.communicate()[1]
            if number % 2 == 0:
                if start.returncode != 0:
                    sys.exit(errors.decode())
                length_s = time.monotonic() - began
                checker.advance("new")
            subprocess.run(accel(checker, "stop"), capture_output=True, check=True)
            checker.expect_original(original)
            checker.advance("old")
        return [rounds, rounds // 2, f"{checker.count('signals'):,}", f"{checker.count('forks'):,}"]


def kill_job(checker: Checker, start: subprocess.Popen[bytes]) -> None:
    """Kills the command, and the worker, which is whoever has the lock of the process."""
    start.kill()
    for path in (checker.folder / "state").glob("*/lock"):
        with path.open("rb") as lock:
            question = struct.pack(FLOCK_LAYOUT, fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
            answer = fcntl.fcntl(lock, fcntl.F_GETLK, question)
        kind, *_, worker = struct.unpack(FLOCK_LAYOUT, answer)
        if kind != fcntl.F_UNLCK:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["rounds", "kills", "pauses", "command"])
    parser.add_argument("--rounds", type=int)
    options = parser.parse_args()
    install_packages("bench-accel-safety")
    folder = prepare("0", [])

    if options.part in (None, "rounds"):
        folders = [folder, *(prepare(str(index), flags)
                             for index, flags in enumerate(BUILDS.values()) if index)]
        print_table(["Build", "Rounds", "Pauses", "Signals", "Forks", "1 MB transfers"],
                    [[name, *make_rounds(built, (options.rounds or 1000) // len(BUILDS))]
                     for name, built in zip(BUILDS, folders, strict=True)])
    if options.part in (None, "kills"):
        threads = {"running": ["busy=1", "idle=1"], "all asleep": ["busy=0", "idle=1"]}
        print_table(["Threads", "Steps of a first start", "Steps of a stop"],
                    [[name, kill_at_each_step(folder, kind, [], "redirect:image.fast"),
                      kill_at_each_step(folder, kind, ["redirect:image.fast"], "restore")]
                     for name, kind in threads.items()])
    if options.part in (None, "pauses"):
        print_table(["Threads", "Median", "Longest", "Longest gap seen", "Without hotseat"],
                    [[name, *measure_pauses(folder, kind, options.rounds or 10)]
                     for name, kind in CROWDS.items()])
    if options.part in (None, "command"):
        print_table(["Program", "Starts", "Killed", "Signals", "Forks"],
                    [["checker", *run_command(folder, options.rounds or 20)]])
    show_progress("")


if __name__ == "__main__":
    main()
