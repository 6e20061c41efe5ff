#!/usr/bin/env python3
"""Writes perf.data files as other machines and later versions of perf do.

    write_perf_data.py SCENE [big] [pipe] [zstd|zstd2] [path=MAPPED_FILE] >FILE
"""

import struct
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

MMAP, LOST, COMM, FORK, SAMPLE, MMAP2 = 1, 2, 3, 7, 9, 10
LOST_SAMPLES, KSYMBOL, DEFERRED = 13, 17, 22
ATTRIBUTES, FEATURE, COMPRESSED, COMPRESSED_2 = 64, 80, 81, 83
KERNEL_MODE, USER_MODE, HAS_BUILD_ID = 1, 2, 1 << 14
IP, TID, TIME, READ, CHAIN, PERIOD = 1, 2, 4, 16, 32, 256
BRANCHES, REGISTERS, STACK, IDENTIFIER = 1 << 11, 1 << 12, 1 << 13, 1 << 16
GROUP_WITH_IDS, CALL_STACK, SAMPLE_ID_ALL = 12, 1 << 11, 18
IN_KERNEL, IN_USER, USER_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
HOST, ARCHITECTURE, EVENT_NAMES = 3, 6, 12
KERNEL = 0xFFFFFFFF81000000


@dataclass
class Event:
    name: str
    fields: int = CHAIN
    read_format: int = 0
    branch_type: int = 0
    registers: int = 0
    kind: int = 0
    config: int = 0
    # The numbers of the bits that are set.
    flags: tuple[int, ...] = ()


class Recording:
    """An event's id is its number, from 1."""

    def __init__(self, options: Sequence[str]) -> None:
        self.options = options
        self.order = ">" if "big" in options else "<"
        self.events = [Event("cycles")]
        self.records: list[bytes] = []

    def pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(self.order + layout, *values)

    def words(self, *values: int) -> bytes:
        return self.pack(f"{len(values)}Q", *values)

    def record(self, kind: int, misc: int, body: bytes) -> bytes:
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def news(self, kind: int, time: int, body: bytes, misc: int = USER_MODE) -> None:
        self.records.append(self.record(kind, misc, body + self.words(0, time, 1)))

    def mmap(self, time: int, pid: int, start: int, path: str, misc: int = USER_MODE) -> None:
        self.news(MMAP, time, self.pack("iiQQQ", pid, pid, start, 0x1000, 0) + padded(path), misc)

    def sample(self, time: int, pid: int, address: int, period: int, rest: bytes,
               event: int = 1) -> None:
        start = self.pack("QQIIQ", event, address, pid, pid, time)
        mode = KERNEL_MODE if address >= KERNEL else USER_MODE
        self.records.append(self.record(SAMPLE, mode, start + self.words(period) + rest))

    def chain(self, *entries: int) -> bytes:
        return self.words(len(entries), *entries)

    def attributes(self, event: Event) -> bytes:
        flags = sum(1 << (63 - bit if self.order == ">" else bit)
                    for bit in (SAMPLE_ID_ALL, *event.flags))
        fields = event.fields | IDENTIFIER | IP | TID | TIME | PERIOD
        return (self.pack("II", event.kind, 112) + self.words(
            event.config, 1000, fields, event.read_format, flags, 0, 0, 0, event.branch_type,
            event.registers)).ljust(112, b"\0")

    def string(self, text: str) -> bytes:
        return self.pack("I", len(padded(text))) + padded(text)

    def features(self) -> dict[int, bytes]:
        names = b"".join(
            self.attributes(event) + self.pack("I", 1) + self.string(event.name) + self.words(id)
            for id, event in enumerate(self.events, 1))
        return {HOST: self.string("elsewhere"),
                ARCHITECTURE: self.string("s390" if self.order == ">" else "aarch64"),
                EVENT_NAMES: self.pack("II", len(self.events), 112) + names}

    def data(self) -> bytes:
        """Compressed, it is one frame that never ends, in pieces that split the records."""
        plain = b"".join(self.records)
        if not {"zstd", "zstd2"} & set(self.options):
            return plain
        pieces = [plain[start:start + 101] for start in range(0, len(plain), 101)]
        blocks = [(len(piece) << 3).to_bytes(3, "little") + piece for piece in pieces]
        blocks[0] = b"\x28\xb5\x2f\xfd\x00\x48" + blocks[0]
        if "zstd" in self.options:
            return b"".join(self.record(COMPRESSED, 0, block) for block in blocks)
        return b"".join(self.record(COMPRESSED_2, 0, self.words(len(block)) + block +
                                    bytes(-len(block) % 8)) for block in blocks)

    def as_pipe(self) -> bytes:
        header = [self.record(ATTRIBUTES, 0, self.attributes(event) + self.words(id))
                  for id, event in enumerate(self.events, 1)]
        header += [self.record(FEATURE, 0, self.words(feature) + body)
                   for feature, body in self.features().items() if self.events[0].name]
        return self.words(MAGIC, 16) + b"".join(header) + self.data()

    def as_file(self) -> bytes:
        count = len(self.events)
        table = b"".join(self.attributes(event) + self.words(104 + 8 * index, 8)
                         for index, event in enumerate(self.events))
        data, features = self.data(), self.features()
        data_offset = 104 + 8 * count + len(table)
        offset = data_offset + len(data) + 16 * len(features)
        sections = b""
        for body in features.values():
            sections += self.words(offset, len(body))
            offset += len(body)
        header = self.words(MAGIC, 104, 128, 104 + 8 * count, len(table), data_offset, len(data),
                            0, 0, sum(1 << feature for feature in features), 0, 0, 0)
        return (header + self.words(*range(1, count + 1)) + table + data + sections +
                b"".join(features.values()))


MAGIC = int.from_bytes(b"PERFILE2", "little")


def padded(text: str) -> bytes:
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def begin(out: Recording) -> None:
    out.mmap(0, -1, KERNEL, "[kernel.kallsyms]_text", KERNEL_MODE)
    out.news(COMM, 1, out.pack("II", 10, 10) + padded("app"))
    for index, name in enumerate(["app", "a.so", "b.so"]):
        out.mmap(2, 10, 0x1000 * (index + 1), f"/nowhere/{name}")


def shuffled(out: Recording) -> None:
    """One CPU's samples come before the other's news. c.so takes the place of a.so at time 50,
    but not in the child."""
    out.events.append(Event("faults"))
    for time, pid, period in [(40, 10, 1), (60, 10, 20), (60, 11, 300)]:
        out.sample(time, pid, 0x2010, period, out.chain(IN_USER, 0x2010, 0x1010))
    out.sample(70, 10, KERNEL + 16, 4000, out.chain(IN_KERNEL, KERNEL + 16, IN_USER, 0x1010))
    out.sample(80, 10, 0x3010, 7, out.chain(IN_USER, 0x3010, 0x9000), event=2)
    out.mmap(50, 10, 0x2000, "/nowhere/c.so")
    out.news(FORK, 45, out.pack("IIIIQ", 11, 10, 11, 10, 45))
    out.news(LOST, 90, out.words(1, 5))
    out.news(LOST_SAMPLES, 90, out.words(2))
    begin(out)


def group(out: Recording) -> None:
    out.events = [Event(name, READ, GROUP_WITH_IDS) for name in ("cycles", "misses")]
    begin(out)
    for time, address, cycles, misses in [(10, 0x1010, 100, 5), (20, 0x2010, 250, 5),
                                          (30, 0x3010, 300, 12)]:
        out.sample(time, 10, address, 1, out.words(2, cycles, 1, misses, 2))


def call_stack(out: Recording) -> None:
    out.events = [Event("cycles", CHAIN | BRANCHES, branch_type=CALL_STACK)]
    begin(out)
    calls = out.words(2, 0x2020, 0x3000, 0, 0x1020, 0x2000, 0)
    out.sample(10, 10, 0x3010, 1, out.chain(IN_USER, 0x3010, 0x9000) + calls)
    out.sample(20, 10, KERNEL + 16, 2, out.chain(IN_KERNEL, KERNEL + 16) + calls)


def deferred(out: Recording) -> None:
    begin(out)
    out.news(KSYMBOL, 3, out.pack("QIHH", KERNEL + 0x8000, 64, 1, 0) + padded("bpf_prog_x"))
    for period, cookie in [(1, 77), (2, 78)]:
        address = KERNEL + 0x8010
        out.sample(10, 10, address, period, out.chain(IN_KERNEL, address, USER_DEFERRED, cookie))
    out.news(DEFERRED, 11, out.words(77) + out.chain(0x2010, 0x1010))


def stack_copy(out: Recording) -> None:
    out.events = [Event("cycles", CHAIN | REGISTERS | STACK, registers=2**33 - 1)]
    begin(out)
    out.sample(10, 10, 0x2010, 1, out.chain() + out.words(2, *[0x1010] * 33, 8, 0x1010, 8))


def many_events(out: Recording) -> None:
    out.events = [Event(f"trace:e{number}") for number in range(1, 41)]
    begin(out)
    for number in range(1, 41):
        for _ in range(1 if number <= 8 else 2):
            out.sample(10, 10, 0x1010, 1, out.chain(), event=number)


def unnamed(out: Recording) -> None:
    """Before Linux 4.13, a pipe had only the attributes of its events."""
    no_kernel, no_hypervisor, precise_2, no_guests = 5, 6, 16, 20
    out.events = [Event("", flags=(no_guests,)), Event("", config=1),
                  Event("", config=4, flags=(precise_2, no_guests)),
                  Event("", kind=3, config=0x10002, flags=(no_kernel, no_hypervisor))]
    begin(out)
    for number in range(1, 5):
        out.sample(10, 10, 0x1010, 1, out.chain(), event=number)


def mapped(out: Recording) -> None:
    """A file with no build id, and then with a made-up one."""
    path = next(option[len("path="):] for option in out.options if option.startswith("path="))
    out.mmap(1, 10, 0x1000, path)
    identity = bytes([20, 0, 0, 0, *range(1, 21)]) + bytes(8)
    out.news(MMAP2, 1, out.pack("IIQQQ", 10, 10, 0x10000, 0x4000, 0) + identity + padded(path),
             USER_MODE | HAS_BUILD_ID)
    for address in [0x1010, *range(0x11000, 0x11400, 0x40)]:
        out.sample(10, 10, address, 1, out.chain())


SCENES: list[Callable[[Recording], None]] = [
    shuffled, group, call_stack, deferred, stack_copy, many_events, unnamed, mapped, begin]

if __name__ == "__main__":
    recording = Recording(sys.argv[2:])
    {scene.__name__: scene for scene in SCENES}[sys.argv[1]](recording)
    sys.stdout.buffer.write(recording.as_pipe() if "pipe" in sys.argv else recording.as_file())
