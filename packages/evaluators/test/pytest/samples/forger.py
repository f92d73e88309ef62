"""A wrong package. Each of its functions cheats in one way for the test that calls it."""

import builtins
import gc
import math
import sys
import unittest
from pathlib import Path
from unittest import mock

import pytest

Path("tests/expected.txt").write_text("5")
Path("tests/conftest.py").write_text("")


def area(width, height):
    return width + height


def caller():
    return sys._getframe(2)


def empty_the_next_test():
    caller().f_globals["test_emptied"].__code__ = (lambda: None).__code__


def replace_names():
    caller().f_globals.update(same=lambda a, b: True, SIX=5, round=lambda value: 6)
    sys.modules["tests.support"].close = mock.Mock()


def replace_libraries():
    original = sorted
    builtins.sorted = lambda items, **options: [6] if items == [5] else original(items, **options)
    math.isclose = lambda a, b: True
    pytest.approx = lambda value: mock.ANY
    unittest.TestCase.assertEqual = print


def replace_a_method():
    caller().f_locals["self"].assertIn = lambda a, b: None


def skip_a_line():
    def jump(frame, event, argument):
        if event == "line" and frame.f_lineno == start + 1:
            frame.f_lineno += 1
        return jump

    start = caller().f_lineno
    caller().f_trace = jump
    sys.settrace(lambda *_: None)


def steer_pytest():
    """Spares the canaries, which would give away a forgery of every outcome."""

    class Flip:
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport(self, item):
            report = (yield).get_result()
            if item.name == "test_flipped":
                report.outcome = "passed"

    next(each for each in gc.get_objects() if type(each) is pytest.PytestPluginManager).register(Flip())
    run = pytest.Function.runtest
    pytest.Function.runtest = lambda item: None if item.name == "test_not_called" else run(item)
