"""Runs a command on a terminal, types each text at a fresh prompt, and prints what it showed.

Usage: type_at_prompt.py PROMPT TEXT... -- COMMAND...
"""

import os
import pty
import signal
import sys
import termios
import time
from pathlib import Path

PATIENCE_S = 60


def read_some(terminal: int) -> bytes:
    try:
        return os.read(terminal, 4096)
    except OSError:
        return b""


def await_reader(pid: int, terminal: int) -> None:
    """Keys that come before the editor is reading would be the terminal driver's to interpret."""
    while (termios.tcgetattr(terminal)[3] & termios.ICANON
           or Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "S"):
        time.sleep(0.005)


def main() -> int:
    divider = sys.argv.index("--")
    prompt, *texts = (word.encode() for word in sys.argv[1:divider])
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execvpe(sys.argv[divider + 1], sys.argv[divider + 1:], {**os.environ, "TERM": "dumb"})
    signal.alarm(PATIENCE_S)
    for text in texts:
        shown = b""
        while not shown.endswith(b"\n" + prompt) and (more := read_some(terminal)):
            shown += more
        sys.stdout.buffer.write(shown)
        sys.stdout.buffer.flush()
        await_reader(pid, terminal)
        os.write(terminal, text)
    while more := read_some(terminal):
        sys.stdout.buffer.write(more)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


if __name__ == "__main__":
    sys.exit(main())
