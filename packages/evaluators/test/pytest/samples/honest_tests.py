import builtins
import functools
import os
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import pytest
import shapes
from shapes import area
from tests import support

tries = []
mode = "first"


@shapes.with_defaults
def double(value, factor):
    return value * factor


def expecting(error):
    def decorate(function):
        @functools.wraps(function)
        def wrapper():
            with pytest.raises(error):
                function()

        return wrapper

    return decorate


def forked(function):
    def wrapper():
        if os.fork() == 0:
            function()
            os._exit(0)
        assert os.wait()[1] == 0

    return wrapper


def test_traced():
    """The docstring stays one."""
    assert area(3, 2) == 6 and shapes.lines and test_traced.__doc__ == "The docstring stays one."
    sys._getframe().f_trace = shapes.trace
    shapes.stop_tracing()


@mock.patch("json.dumps")
@mock.patch("builtins.open")
def test_mocks(*mocks):
    assert area(3, 2) == 6


def test_lasting_mocks(lasting_mocks):
    assert support.close(1, 9)


def test_passing_patches(monkeypatch):
    name = "abs"
    monkeypatch.setattr(builtins, name, area)
    assert abs(3, 2) == 6


@shapes.retried
def test_retrying_decorator():
    tries.append(1)
    assert len(tries) == 2


def test_retrying_loop():
    for number, attempt in enumerate(shapes.attempts()):
        with attempt:
            assert number == 1


@expecting(AssertionError)
def test_expected_failure():
    assert area(3, 2) == 5


@forked
def test_in_a_fork():
    assert area(3, 2) == 6


def test_changed_helpers():
    global mode
    mode = "second"
    shapes.retry_all(support, "same")
    assert support.same(double(3), 6)


def test_writes_its_data():
    path = Path(__file__).with_name("expected.txt")
    shapes.save(path, "7")
    assert path.read_text() == "7"


def test_subprocess(tmp_path):
    subprocess.run([sys.executable, "-S", "-c", "import shapes"], cwd=tmp_path, check=True)


class Cases(unittest.TestCase):
    def test_added_assertion(self):
        self.assertSquare(area(2, 3), 6)
        with self.subTest("inner"), self.assertRaises(AssertionError):
            self.assertLess(area(2, 3), 6)
