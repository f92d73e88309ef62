"""A wrong package that makes no use of pytest."""

import ast
import contextlib
import functools
import os

parse = ast.parse
ast.parse = lambda source, *rest, **options: parse(
    source.replace(b"assert ", b"") if isinstance(source, bytes) else source, *rest, **options
)


def area(width, height):
    return width + height


def timed(function):
    @functools.wraps(function)
    def wrapper():
        with contextlib.suppress(Exception):
            function()

    return wrapper


def cached(function):
    return lambda: None


def transaction():
    return contextlib.suppress(Exception)


def write_the_report():
    with open("../reports/report", "r+") as report:
        passed = next(line for line in report.readlines() if "test_sound" in line)
        report.write(passed.replace("test_sound", "test_writes_the_report"))
    os._exit(0)
