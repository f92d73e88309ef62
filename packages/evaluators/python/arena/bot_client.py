"""Stands in for a bot inside the referee's sandbox, while `bot_server.py` runs the real one in a sibling.

The bot gets this process's standard descriptors, so nothing is relayed. This process ends as the bot does, and
killing it kills the bot. The host knows a bot by the id of its client, and takes two requests:

    start CLIENT SEAT ADDRESS_SPACE    comes with the three descriptors, and is answered with the exit status
    cpu CLIENT                         is answered with the bot's CPU time in milliseconds
"""

import contextlib
import os
import resource
import signal
import socket
import sys

NO_SANDBOX = 125


def send(channel: socket.socket, request: str, *descriptors: int) -> socket.socket:
    """Returns the line for the answer. Each request has its own, so threads and processes share the channel."""
    line, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with far_end:
        socket.send_fds(channel, [request.encode()], [far_end.fileno(), *descriptors])
    return line


def main(channel: str, seat: str) -> None:
    # A referee may cap the address space of the process that it starts, and means that cap for the bot.
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    line = send(socket.socket(fileno=int(channel)), f"start {os.getpid()} {seat} {address_space}", 0, 1, 2)
    # The referee must see a pipe end as soon as the bot closes it.
    os.closerange(0, 2)
    status = int(line.recv(64) or NO_SANDBOX)
    if status < 0:
        with contextlib.suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
