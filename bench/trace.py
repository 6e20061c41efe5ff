"""What a traced call costs in time and on disk, beside uftrace."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import (HOTSEAT, PROJECT, Command, bytes_in, differences, interleave, mean,
                     print_table, ratio, read_report, run, workspace)
from real_programs import corpus_build

PROGRAMS = PROJECT / "bench" / "programs"
EMPTY_CALLS = 10_000_000
ROUNDS = 16
# Library calls and scheduling events are work that hotseat does not do.
UFTRACE: list[str | Path] = ["uftrace", "record", "--no-libcall", "--no-event"]


@dataclass(frozen=True)
class Subject:
    name: str
    folder: Path
    arguments: list[str]
    plain: Path
    for_hotseat: Path
    # By the name of the way that it is instrumented: uftrace's options, and the program.
    for_uftrace: dict[str, tuple[list[str], Path]]


def empty_calls() -> Subject:
    folder = workspace("trace-empty")
    source = PROGRAMS / "empty_calls.c"

    def build(name: str, *compiler: str | Path) -> Path:
        run(Command([*compiler, "-O2", source, "-o", name], cwd=folder))
        return folder / name

    return Subject("An empty function", folder, [str(EMPTY_CALLS)], build("plain", "gcc"),
                   build("built", HOTSEAT, "cc", "gcc"), {
                       "-pg": ([], build("pg", "gcc", "-pg")),
                       "-P": (["-P", "."],
                              build("patchable", "gcc", "-fpatchable-function-entry=5")),
                   })


def lua() -> Subject:
    folder = workspace("trace-lua")
    plain = corpus_build("lua", plain=True)
    shutil.copytree(plain / "src", folder / "src", ignore=shutil.ignore_patterns("*.o", "*.a"))
    sources = sorted(path for path in (folder / "src").glob("*.c") if path.name != "luac.c")
    run(Command(["gcc", "-std=gnu99", "-O2", "-pg", "-DLUA_USE_LINUX", *sources, "-o", "pg", "-lm"],
                cwd=folder))
    return Subject("Every call of Lua", folder, [str(PROGRAMS / "calls.lua"), "10"],
                   plain / "src" / "lua", corpus_build("lua", plain=False) / "src" / "lua",
                   {"-pg": ([], folder / "pg")})


def uftrace_calls(data: Path) -> int:
    table = run(Command(["uftrace", "report", "-d", data, "-f", "call"])).stdout
    return sum(int(words[0]) for line in table.splitlines()
               if (words := line.split()) and words[0].isdigit())


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)


def tracer_command(subject: Subject, argv: list[str | Path], output: Path) -> Command:
    return Command([*argv, *subject.arguments], cwd=subject.folder, prepare=lambda: remove(output))


def measure(subject: Subject) -> None:
    outputs = {"hotseat": subject.folder / "trace.hot"}
    commands = {
        "plain": Command([subject.plain, *subject.arguments], cwd=subject.folder),
        "hotseat": tracer_command(
            subject, [HOTSEAT, "trace", "--fixed", "--no-samples", "-f", "*",
                      "-o", outputs["hotseat"], "--", subject.for_hotseat], outputs["hotseat"]),
    }
    for way, (options, program) in subject.for_uftrace.items():
        name = f"uftrace {way}"
        outputs[name] = subject.folder / f"uftrace{way}.data"
        commands[name] = tracer_command(
            subject, [*UFTRACE, *options, "-d", outputs[name], program], outputs[name])
    times = interleave(commands, ROUNDS)

    report = read_report(outputs["hotseat"])
    calls = {name: report["trace"]["calls"] if name == "hotseat" else uftrace_calls(output)
             for name, output in outputs.items()}
    costs_ns = {name: [1e9 * added_s / calls[name]
                       for added_s in differences(times[name], times["plain"])]
                for name in outputs}
    print_table(
        [subject.name, "Calls", "ns a call", "Against hotseat", "Bytes a call", "Slowdown"],
        [[name, f"{calls[name]:,}", mean(costs_ns[name]).format("{:.0f}"),
          "" if name == "hotseat" else ratio(costs_ns[name], costs_ns["hotseat"]).format("{:.1f}×"),
          f"{bytes_in(output) / calls[name]:.1f}",
          f"{ratio(times[name], times['plain']).value:.1f}×"]
         for name, output in outputs.items()])
    for output in outputs.values():
        remove(output)


if __name__ == "__main__":
    measure(empty_calls())
    measure(lua())
