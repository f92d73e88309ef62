"""Stands between a referee and its bots' sandboxes, with no change to the referee's code."""

import contextlib
import os
import select
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import bot_client
from table import Forfeit, Table

START_SECONDS = 60
WATCH_SECONDS = 0.1
DEAF_SECONDS = 2
MAX_OUTPUT_BYTES = 32 * 2**20
# A referee may read the clock for every line. A bot that floods must not stall it with trips to the host.
CPU_READING_SECONDS = 0.0002


def write_clients(channel: socket.socket, players: int) -> list[str]:
    """Returns an executable for each seat, which the referee starts as if it were the bot."""
    folder = Path(tempfile.mkdtemp()).resolve()
    command = shlex.join([sys.executable, "-BIS", bot_client.__file__, str(channel.fileno())])
    clients = [folder / f"bot{seat}" for seat in range(players)]
    for seat, client in enumerate(clients):
        client.write_text(f"#!/bin/sh\nexec {command} {seat}\n")
        client.chmod(0o700)
    return list(map(str, clients))


class Bot(subprocess.Popen):
    """The constructor returns only once the bot's sandbox is up, so a start costs it no time and no game."""

    def __init__(self, channel: socket.socket, command: list[str], **options: object) -> None:
        super().__init__(command, **options)
        output = self.stdout.fileno()
        if not select.select([output], [], [], START_SECONDS)[0] or os.read(output, 1) != b".":
            # The sandbox says why as it ends, so it gets the time to do that.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.wait(DEAF_SECONDS)
            # Referees would count an ordinary exception against the bot.
            raise SystemExit(bot_client.NO_SANDBOX)
        self._channel, self._meter = channel, threading.Lock()
        self._read_clock()

    def _read_clock(self) -> None:
        with bot_client.send(self._channel, f"cpu {self.pid}") as line:
            self._cpu_millis, self._read_at = float(line.recv(64)), time.monotonic()

    def cpu_millis(self) -> float:
        """Returns the CPU time of the bot itself, whereas `self.pid` is only its idle client."""
        with self._meter:
            if time.monotonic() - self._read_at > CPU_READING_SECONDS:
                self._read_clock()
            return self._cpu_millis

    def takes_input(self) -> bool:
        try:
            return bool(select.select([], [self.stdin], [], 0)[1])
        except (OSError, ValueError):
            return True


def bytes_read() -> int:
    """Returns how much the referee has read so far, or zero on a kernel that does not count it."""
    counters = Path("/proc/self/io")
    return int(counters.read_text().split()[1]) if counters.exists() else 0


class Seating:
    """Watches the submission, since referees block on a bot that does not read, and keep all it prints."""

    def __init__(self, table: Table, channel: socket.socket) -> None:
        self.stopped: Forfeit | None = None
        ordinary = subprocess.Popen

        def start(command: list[str], **options: object) -> subprocess.Popen:
            # Any child may go on to start a bot, as a shell does.
            options["pass_fds"] = (*options.get("pass_fds", ()), channel.fileno())
            if command[0] not in table.bots:
                return ordinary(command, **options)
            bot = Bot(channel, command, **options)
            if command[0] == table.bots[table.seat]:
                threading.Thread(target=self._watch, args=(bot, bytes_read()), daemon=True).start()
            return bot

        subprocess.Popen = start

    def _watch(self, bot: Bot, read_before: int) -> None:
        listened_at = time.monotonic()
        while bot.returncode is None and self.stopped is None:
            time.sleep(WATCH_SECONDS)
            if bot.takes_input():
                listened_at = time.monotonic()
            if bytes_read() - read_before > MAX_OUTPUT_BYTES:
                self.stopped = "flooded"
            elif time.monotonic() - listened_at > DEAF_SECONDS:
                self.stopped = "stoppedReading"
        if self.stopped is not None:
            bot.kill()
