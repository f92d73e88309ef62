"""Runs on the host, where it starts the referee's sandbox and, at the referee's request, the bots' sandboxes.

The arguments are the executables of those sandboxes: the referee's, then one for each seat. No code of a task
or a kit runs here. `bot_client.py` describes the requests, which can choose a seat but never a program.
"""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

from bot_client import NO_SANDBOX

# The referee's limit on processes does not cover the bots, so further requests wait for a bot to end.
MAX_BOTS_PER_SEAT = 4


def innermost(pid: int) -> int:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return innermost(int(children[-1])) if children else pid


class Bot:
    """A bot's sandbox, which ends when the referee's side of `line` closes."""

    def __init__(self, executable: str, address_space: int, stdio: list[int], line: socket.socket) -> None:
        limit = "unlimited" if address_space < 0 else str(address_space // 1024)
        command = ["sh", "-c", 'ulimit -v "$1" && exec "$0"', executable, limit]
        self._process = subprocess.Popen(command, stdin=stdio[0], stdout=stdio[1], stderr=stdio[2])
        self._line = line
        self._clock: int | None = None
        self._cpu_millis = 0.0

    def attend(self, places: threading.Semaphore) -> None:
        threading.Thread(target=self._report_status, daemon=True).start()
        with contextlib.suppress(OSError):
            self._line.recv(1)
        self._process.kill()
        places.release()

    def _report_status(self) -> None:
        with self._line:
            answer(self._line, self._process.wait())

    def cpu_millis(self) -> float:
        """The first call must come after the sandbox has started. A bot that has ended keeps its last value."""
        with contextlib.suppress(OSError):
            if self._process.returncode is None:
                # This is the kernel's id for a process's CPU clock. A bot cannot fork, so it has all its time.
                self._clock = self._clock or (~innermost(self._process.pid) << 3) | 2
                self._cpu_millis = 1000 * time.clock_gettime(self._clock)
        return self._cpu_millis


def answer(line: socket.socket, value: float) -> None:
    with contextlib.suppress(OSError):
        line.send(str(value).encode())


def serve(channel: socket.socket, executables: list[str]) -> None:
    """Returns when the last process of the referee's sandbox has closed the channel."""
    bots: dict[int, Bot] = {}
    places = threading.Semaphore(MAX_BOTS_PER_SEAT * len(executables))
    while True:
        request, descriptors, _, _ = socket.recv_fds(channel, 256, 4)
        if not request:
            return
        line, stdio = socket.socket(fileno=descriptors[0]), descriptors[1:]
        match request.decode().split():
            case ["start", client, seat, address_space]:
                places.acquire()
                bot = bots[int(client)] = Bot(executables[int(seat)], int(address_space), stdio, line)
                threading.Thread(target=bot.attend, args=(places,), daemon=True).start()
            case ["cpu", client]:
                with line:
                    answer(line, bots[int(client)].cpu_millis())
            case _:
                raise SystemExit("it sent the host a request that is not valid")
        for descriptor in stdio:
            os.close(descriptor)


def main(referee_executable: str, *bot_executables: str) -> int | str:
    if not Path(f"/proc/self/task/{os.getpid()}/children").exists():
        return "this kernel does not list the children of a process"
    channel, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
    # A sandbox inherits only the three standard descriptors, so the channel travels as its input.
    with far_end:
        referee = subprocess.Popen([referee_executable], stdin=far_end)
    serve(channel, list(bot_executables))
    status = referee.wait()
    return "the referee's or a bot's sandbox did not start" if status == NO_SANDBOX else status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
