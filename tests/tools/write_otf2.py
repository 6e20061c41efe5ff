#!/usr/bin/python3
"""Writes an archive with OTF2's own bindings: write_otf2.py FOLDER NAME STEPS

A tick is 0.5 ns, and the clock starts late. In each step of 10 ms, rank 0 computes for 6 ms and
sends 800 bytes to rank 1, which computes for 2 ms and waits for them. Both then join a barrier. The
communicator has the ranks the other way round.
"""

import sys
from typing import Any

import otf2  # type: ignore
from otf2.enums import CollectiveOp, GroupType, Paradigm  # type: ignore

TICKS_PER_MS = 2_000_000
NO_ROOT = 2**32 - 1


def ticks(time_ms: int) -> int:
    return 2**62 + time_ms * TICKS_PER_MS


def write(trace: Any, steps: int) -> None:
    define = trace.definitions
    node = define.system_tree_node("node")
    processes = [define.location_group(f"P{rank}", system_tree_parent=node) for rank in (0, 1)]
    locations = [define.location("master", group=process) for process in processes]
    define.group("", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.MPI, members=locations)
    reverse = define.comm("reverse", group=define.group(
        "", group_type=GroupType.COMM_GROUP, paradigm=Paradigm.MPI, members=[1, 0]))
    compute = define.region("compute(int)", canonical_name="_Z7computei", source_file="a.cc",
                            begin_line_number=7)
    mpi = {name: define.region(f"MPI_{name}", paradigm=Paradigm.MPI)
           for name in ("Send", "Irecv", "Wait", "Barrier")}
    sender, receiver = map(trace.event_writer_from_location, locations)

    for start in range(0, 10 * steps, 10):
        sender.enter(ticks(start), compute)
        sender.leave(ticks(start + 6), compute)
        sender.enter(ticks(start + 6), mpi["Send"])
        sender.mpi_send(ticks(start + 6), 0, reverse, 5, 800)
        sender.leave(ticks(start + 7), mpi["Send"])

        receiver.enter(ticks(start), mpi["Irecv"])
        receiver.mpi_irecv_request(ticks(start), 0)
        receiver.leave(ticks(start), mpi["Irecv"])
        receiver.enter(ticks(start), compute)
        receiver.leave(ticks(start + 2), compute)
        receiver.enter(ticks(start + 2), mpi["Wait"])
        receiver.mpi_irecv(ticks(start + 7), 1, reverse, 5, 800, 0)
        receiver.leave(ticks(start + 7), mpi["Wait"])

        for writer in (sender, receiver):
            writer.enter(ticks(start + 7), mpi["Barrier"])
            writer.mpi_collective_begin(ticks(start + 7))
            writer.mpi_collective_end(ticks(start + 10), CollectiveOp.BARRIER, reverse, NO_ROOT,
                                      0, 0)
            writer.leave(ticks(start + 10), mpi["Barrier"])
    sender.thread_fork(ticks(10 * steps), Paradigm.OPENMP, 2)


if __name__ == "__main__":
    with otf2.writer.open(sys.argv[1], archive_name=sys.argv[2],
                          timer_resolution=1000 * TICKS_PER_MS) as archive:
        write(archive, int(sys.argv[3]))
