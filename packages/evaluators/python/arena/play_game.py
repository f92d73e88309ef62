"""Runs in the referee's sandbox, plays one game through a task's adapter, and writes the verdict.

The argument is a JSON file that describes the game. The standard input is the channel to `bot_server.py`.
"""

import json
import os
import runpy
import socket
import sys
from dataclasses import asdict, replace
from pathlib import Path

from seating import Seating, write_clients
from table import Table


def take_channel() -> socket.socket:
    """Moves the channel off the standard input, where a bot could inherit it."""
    channel = socket.socket(fileno=os.dup(0))
    channel.set_inheritable(True)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return channel


def main(adapter: str, verdict: str, players: int, **table_fields: object) -> None:
    channel = take_channel()
    table = Table(bots=write_clients(channel, players), **table_fields)
    seating = Seating(table, channel)
    game = runpy.run_path(adapter)
    seats = game["read"](game["play"](table))
    if seating.stopped is not None and seats[table.seat].forfeit is not None:
        seats[table.seat] = replace(seats[table.seat], forfeit=seating.stopped)
    Path(verdict).write_text(json.dumps([asdict(seat) for seat in seats]))


if __name__ == "__main__":
    main(**json.loads(Path(sys.argv[1]).read_text()))
