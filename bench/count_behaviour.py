"""Whether programs behave under `hotseat count` as natively: stock programs and Python's tests."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from harness import (HOTSEAT, PROJECT, install_packages, print_table, read_report, show_progress,
                     workspace)

PYTHON = "/usr/bin/python3"
PROGRAMS = PROJECT / "bench" / "programs"
TIMEOUT_S = 900
# Nothing is timed, and the tests spend much of their time asleep.
MODULES_AT_ONCE = 4

# They use only files and sockets of their own. The resources for networks stay off.
PYTHON_MODULES = [
    "test_subprocess", "test_signal", "test_threadsignals", "test_eintr", "test_faulthandler",
    "test_thread", "test_threading", "test_threading_local", "test_queue", "test_fork1",
    "test_wait4", "test_os", "test_posix", "test_pty", "test_select", "test_mmap", "test_ctypes",
]

# Each runs in a folder with the files of write_inputs().
STOCK_COMMANDS = [
    "awk '{ n[$1]++ } END { print n[\"7\"], NR }' numbers.txt",
    "base64 source.c",
    "bash -c 'trap \"echo caught\" USR1; kill -USR1 $$; seq 99 | (sort -r & wait) | tail -3'",
    "bc -l pi.bc",
    "bzip2 -c numbers.txt",
    "clang-19 -O2 -S -o - source.c",
    "cmake -E sha512sum numbers.txt",
    "dash -c 'for i in 1 2 3; do echo $(expr $i \\* 7); done; exit 3'",
    "diff numbers.txt source.c",
    "find . -name '*.c' -exec wc {} +",
    "g++ -O1 -std=c++17 -S -o - templates.cc",
    "gcc -O2 -S -o - source.c",
    "gdb -nx -batch -ex 'info functions ^exit' -ex 'python print(6 * 7)' /bin/true",
    "git diff --no-index --stat numbers.txt source.c",
    "go list -deps fmt",
    "gofmt -s scheduler.go",
    "grep -cP '^(\\d)\\d*\\s.*\\1$' numbers.txt",
    "gzip -nc numbers.txt",
    "java Hot.java",
    "jq -n '[range(2000) | {n: ., s: tostring}] | group_by(.n % 7) | map(length)'",
    "ldconfig -p",
    "lua5.4 -e 'print(pcall(error, 1)); for i = 1, 3 do print((\"%q\"):format(i / 3)) end'",
    "luajit -e 'local s = 0; for i = 1, 3e7 do s = (s + i * i) % 1009 end; print(s)'",
    "make -s -j2 -f jobs.mk",
    "node -e 'let s = 0; for (let i = 0; i < 3e7; i++) s = (s + i * i) % 1009; console.log(s)'",
    "objdump -d /bin/true",
    "openssl enc -aes-256-cbc -K 00 -iv 00 -in numbers.txt",
    "perl -e '$SIG{ALRM} = sub { die qq(late\\n) }; eval { alarm 1; 1 while 1 }; print $@, `id`'",
    "python3 -c 'import multiprocessing as m; print(sum(m.Pool(2).map(abs, range(999))))'",
    "readelf -a /bin/ls",
    "sed -E 's/([0-9]+) ([0-9]+)/\\2 \\1/' numbers.txt",
    "sha256sum numbers.txt",
    "shellcheck script.sh",
    "sort --parallel=2 -n -k2 numbers.txt",
    "sqlite3 :memory: 'select sum(value * value % 7) from generate_series(1, 200000)'",
    "strace -qq -e trace=exit_group /bin/false",
    "tar --mtime=@0 -cJf - source.c",
    "timeout 0.5 sleep 60",
    "xargs -a pi.bc -n1 echo",
    "xz -T2 -1 --block-size=200k -c numbers.txt",
    "zstd -T2 -9 -c numbers.txt",
]

SMALL_INPUTS = {
    "pi.bc": "scale = 300; 4 * a(1)\nquit\n",
    "jobs.mk": "all: a b ; @cat a b; rm a b\na b: ; @echo $@ >$@\n",
    "script.sh": "#!/bin/sh\nfor f in $(ls); do echo $f; done\n",
    # Compiled code that relies on faults for null checks and for stack overflow.
    "Hot.java": """public class Hot {
        static int down(int n) { return down(n + 1) + 1; }
        public static void main(String[] arguments) {
            long sum = 0;
            for (int i = 1; i < 3000000; i++) {
                String text = i % 500000 == 0 ? null : "x" + i % 10;
                try { sum += text.hashCode(); } catch (NullPointerException e) { sum--; }
            }
            try { down(0); } catch (StackOverflowError e) { System.out.println(sum); }
        }
    }""",
}


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: bytes
    stderr: bytes


def new_folder(name: str) -> Path:
    """A folder for a command to run in. Its parent is for what we keep about the run."""
    folder = workspace(f"count-behaviour/{name}") / "files"
    folder.mkdir()
    return folder


def write_inputs(folder: Path) -> None:
    lines = (f"{n % 13} {n * 7919 % 100003}\n" for n in range(150_000))
    (folder / "numbers.txt").write_text("".join(lines))
    for name, text in SMALL_INPUTS.items():
        (folder / name).write_text(text)
    shutil.copy(PROGRAMS / "empty_calls.c", folder / "source.c")
    shutil.copy(PROGRAMS / "templates.cc", folder)
    shutil.copy(PROJECT / "tests" / "fixtures" / "engine" / "scheduler.go", folder)


def outcome(argv: list[str], folder: Path, profile: Path | None) -> Outcome:
    """Runs the command natively, or counts it into `profile`."""
    errors = folder.parent / "errors"
    # The shell keeps the program's error output apart from hotseat's.
    argv = ["sh", "-c", f'exec "$@" 2>{shlex.quote(str(errors))}', "sh", *argv]
    if profile:
        profile.unlink(missing_ok=True)
        argv = [str(HOTSEAT), "count", "-o", str(profile), "--", *argv]
    environment = {**os.environ, "PATH": "/usr/bin:/usr/sbin:/bin:/sbin"}
    done = subprocess.run(argv, cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                          capture_output=True, timeout=TIMEOUT_S, check=False)
    return Outcome(done.returncode, done.stdout, errors.read_bytes())


def millions_counted(profile: Path) -> str:
    return f"{read_report(profile)['metrics'][0]['total'] / 1e6:,.1f}"


def compare_stock(command: str, folder: Path) -> list[str]:
    argv = shlex.split(command)
    show_progress(argv[0])
    profile = folder.parent / "run.hot"
    native = outcome(argv, folder, None)
    if native.status == 127:
        return [argv[0], "", "", "not installed"]
    counted = outcome(argv, folder, profile)
    return [argv[0], f"{len(native.stdout) + len(native.stderr):,}", millions_counted(profile),
            "the same" if counted == native else "DIFFERENT"]


def test_results(module: str, folder: Path, profile: Path | None) -> dict[str, str]:
    """Each test's name, and whether it passed, failed or was skipped."""
    results = folder.parent / "results.xml"
    results.unlink(missing_ok=True)
    outcome([PYTHON, "-m", "test", "--tempdir", str(folder), "--junit-xml", str(results), module],
            folder, profile)
    verdicts = {}
    for case in ElementTree.parse(results).iter("testcase") if results.exists() else []:
        tags = {child.tag for child in case}
        verdicts[case.attrib["name"]] = ("failed" if tags & {"error", "failure"} else
                                         "skipped" if "skipped" in tags else "passed")
    return verdicts


def compare_module(module: str) -> list[str]:
    show_progress(module)
    folder = new_folder(module)
    profile = folder.parent / "run.hot"
    native = test_results(module, folder, None)
    counted = test_results(module, folder, profile)
    differing = sorted(name for name in native | counted if native.get(name) != counted.get(name))
    for name in differing:
        print(f"{name}: {native.get(name)} natively, {counted.get(name)} counted", file=sys.stderr)
    passed = [str(list(results.values()).count("passed")) for results in (native, counted)]
    return [module, str(len(native)), *passed, str(len(differing)), millions_counted(profile)]


def main(wanted: list[str]) -> None:
    """The arguments may name some of the programs and modules."""
    folder = new_folder("stock")
    write_inputs(folder)
    start = time.monotonic()
    commands = [line for line in STOCK_COMMANDS if not wanted or line.split()[0] in wanted]
    stock = [compare_stock(command, folder) for command in commands]
    print_table(["Program", "Bytes of output", "Million instructions", "Output and status"], stock)
    names = [name for name in PYTHON_MODULES if not wanted or name in wanted]
    with ThreadPoolExecutor(MODULES_AT_ONCE) as pool:
        modules = list(pool.map(compare_module, names))
    print_table(["Module", "Tests", "Pass natively", "Pass counted", "Differ",
                 "Million instructions"], modules)
    print(f"{sum(row[-1] == 'the same' for row in stock)} of {len(stock)} programs are the same. "
          f"This took {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    install_packages("bench-count-behaviour")
    main(sys.argv[1:])
