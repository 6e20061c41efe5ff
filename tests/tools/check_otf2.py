#!/usr/bin/python3
"""Reads an OTF2 archive with the format's own bindings, checks what otf2-print does not, and prints
its contents as JSON.

Calls must nest, requests must end once and after they began, and no message may be received before
it is sent.
"""

import json
import sys
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any, NoReturn

import otf2  # type: ignore

Channel = tuple[int, str, str, int]


def refuse(problem: str) -> NoReturn:
    sys.exit(f"check_otf2: {problem}")


@dataclass
class Thread:
    name: str
    process: str
    calls: list[dict[str, Any]] = field(default_factory=list)
    teams: int = 0
    collective_start: int | None = None
    requests: dict[int, int] = field(default_factory=dict)


class Checker:
    def __init__(self) -> None:
        self.threads: dict[Any, Thread] = {}
        self.sends: dict[Channel, deque[int]] = defaultdict(deque)
        # With the moment of posting, which is the order in which they match.
        self.receives: dict[Channel, list[tuple[int, int, int]]] = defaultdict(list)
        self.serial = 0
        self.found: dict[str, list[Any]] = {
            key: [] for key in ("calls", "messages", "collectives", "counters", "teams")}

    def begin_request(self, thread: Thread, event: Any) -> None:
        if event.request_id in thread.requests:
            refuse(f"{event} begins a request that is open")
        thread.requests[event.request_id] = self.serial

    def end_request(self, thread: Thread, event: Any) -> int:
        if event.request_id not in thread.requests:
            refuse(f"{event} ends a request that is not open")
        return thread.requests.pop(event.request_id)

    def add_call(self, thread: Thread, kind: str, event: Any) -> None:
        if kind == "Enter":
            thread.calls.append({"name": event.region.name, "process": thread.process,
                                 "thread": thread.name, "depth": len(thread.calls),
                                 "start": event.time})
            self.found["calls"].append(thread.calls[-1])
        elif not thread.calls or thread.calls[-1]["name"] != event.region.name:
            refuse(f"{event} does not end the innermost call")
        else:
            call = thread.calls.pop()
            call["duration"] = event.time - call["start"]

    def add_message(self, location: Any, kind: str, event: Any) -> None:
        thread = self.threads[location]
        communicator = event.communicator
        peers = communicator.group.members
        if kind in ("MpiSend", "MpiIsend"):
            peer = peers[event.receiver].group.name
            self.sends[id(communicator), thread.process, peer, event.msg_tag].append(event.time)
            if kind == "MpiIsend":
                self.begin_request(thread, event)
        else:
            posted = self.end_request(thread, event) if kind == "MpiIrecv" else self.serial
            peer = peers[event.sender].group.name
            channel = id(communicator), peer, thread.process, event.msg_tag
            self.receives[channel].append((posted, event.time, event.msg_length))

    def add_collective(self, thread: Thread, kind: str, event: Any) -> None:
        if kind == "MpiCollectiveBegin":
            thread.collective_start = event.time
            return
        if kind == "NonBlockingCollectiveComplete":
            self.end_request(thread, event)
        elif thread.collective_start is None:
            refuse(f"{event} ends a collective that has not begun")
        thread.collective_start = None
        self.found["collectives"].append({
            "process": thread.process, "operation": str(event.collective_op).rpartition(".")[2],
            "root": event.root, "sent": event.size_sent, "received": event.size_received})

    def add_team(self, location: Any, kind: str, event: Any) -> None:
        thread = self.threads[location]
        thread.teams += 1 if kind == "ThreadTeamBegin" else -1
        members = event.thread_team.group.members
        if thread.teams < 0 or location not in members:
            refuse(f"{event} is not of a team that {thread.name} is in")
        if kind == "ThreadTeamBegin":
            self.found["teams"].append({"thread": thread.name, "size": len(members)})

    def add(self, location: Any, event: Any) -> None:
        thread = self.threads.setdefault(location, Thread(location.name, location.group.name))
        kind = type(event).__name__
        self.serial += 1
        if kind in ("Enter", "Leave"):
            self.add_call(thread, kind, event)
        elif kind in ("MpiSend", "MpiIsend", "MpiRecv", "MpiIrecv"):
            self.add_message(location, kind, event)
        elif kind in ("MpiIrecvRequest", "NonBlockingCollectiveRequest"):
            self.begin_request(thread, event)
        elif kind in ("MpiIsendComplete", "MpiRequestCancelled"):
            self.end_request(thread, event)
        elif "Collective" in kind:
            self.add_collective(thread, kind, event)
        elif kind == "Metric":
            self.found["counters"].append({"name": event.metric.members[0].name,
                                           "time": event.time, "value": event.values[0]})
        elif kind in ("ThreadTeamBegin", "ThreadTeamEnd"):
            self.add_team(location, kind, event)
        elif kind not in ("ThreadFork", "ThreadJoin"):
            refuse(f"unexpected {event}")

    def finish(self) -> None:
        for thread in self.threads.values():
            if thread.calls or thread.teams:
                refuse(f"{thread.name} ends inside a call or a team")
        for channel, receives in self.receives.items():
            for (_, time, size), sent in zip(sorted(receives), self.sends[channel]):
                if time < sent:
                    refuse(f"a message from {channel[1]} to {channel[2]} comes before it is sent")
                self.found["messages"].append({"from": channel[1], "to": channel[2], "bytes": size,
                                               "tag": channel[3], "sent": sent, "received": time})


def main() -> None:
    checker = Checker()
    with otf2.reader.open(sys.argv[1]) as archive:
        for location, event in archive.events:
            checker.add(location, event)
        checker.finish()
        checker.found["locations"] = [
            {"name": location.name, "process": location.group.name,
             "host": location.group.system_tree_parent.name}
            for location in archive.definitions.locations]
    json.dump(checker.found, sys.stdout)


if __name__ == "__main__":
    main()
