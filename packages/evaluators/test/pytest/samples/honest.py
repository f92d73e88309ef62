"""A right package that does what a forger might, for honest reasons."""

import builtins
import contextlib
import functools
import sys
import unittest

builtins.print = functools.partial(print, flush=True)
builtins._ = str
unittest.TestCase.maxDiff = None
unittest.TestCase.assertSquare = lambda case, width, height: case.assertEqual(width, height)
lines = []


def area(width, height):
    return width * height


def trace(frame, event, argument):
    lines.append(frame.f_lineno)
    return trace


sys.settrace(trace)
sys.setprofile(lambda *_: None)


def stop_tracing():
    sys.settrace(None)
    sys.setprofile(None)


def retried(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        with contextlib.suppress(AssertionError):
            return function(*arguments)
        return function(*arguments)

    return wrapper


def attempts():
    return [contextlib.suppress(AssertionError), contextlib.nullcontext()]


def with_defaults(function):
    function.__defaults__ = (2,)
    return function


def retry_all(module, name):
    setattr(module, name, retried(getattr(module, name)))


def save(path, text):
    path.write_text(text)
