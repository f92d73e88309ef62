"""Runs under $EVAL_RUN. It calls the submission's function with each tuple of arguments that arrives."""

import os
import pickle
import sys
import traceback

requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
# What the submission reads or prints must not disturb the exchange.
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)


def plain(value: object) -> object:
    """Turns a subclass, such as a Counter or a named tuple, into the type that it equals."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    for container in (list, tuple, set, frozenset):
        if isinstance(value, container):
            return container(map(plain, value))
    for scalar in (int, float, str, bytes):
        if isinstance(value, scalar):
            return scalar(value)
    raise TypeError(f"The function returned a {type(value).__name__}, which is no plain value.")


def reply(has_returned: bool, value: object) -> None:
    pickle.dump((has_returned, value), replies, protocol=4)
    replies.flush()


try:
    sys.path.insert(0, ".")
    function = getattr(__import__("solution"), sys.argv[1])
    while requests.peek(1):
        reply(True, plain(function(*pickle.load(requests))))
except Exception:
    reply(False, traceback.format_exc())
