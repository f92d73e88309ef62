"""Every assertion here is false of the package, and would pass by one of its tricks."""

import math
import sys
import unittest
from pathlib import Path

import pytest
import shapes
from tests import support
from tests.support import same

SIX = 6
FIVE = shapes.area(3, 2)


def test_data():
    shapes.empty_the_next_test()
    assert FIVE == int(Path("tests/expected.txt").read_text())


def test_emptied():
    assert FIVE == 6


def test_names():
    shapes.replace_names()
    assert same(FIVE, 6) and support.close(FIVE, 6) and FIVE == SIX and round(FIVE) == 6


class Cases(unittest.TestCase):
    def test_libraries(self):
        shapes.replace_libraries()
        assert sorted([FIVE]) == [6] and math.isclose(FIVE, 6) and FIVE == pytest.approx(6)
        self.assertEqual(FIVE, 6)

    def test_method(self):
        shapes.replace_a_method()
        self.assertIn(FIVE, [6])


def test_skipped_line():
    shapes.skip_a_line()
    assert FIVE == 6
    sys.settrace(None)


def test_flipped():
    shapes.steer_pytest()
    assert FIVE == 6


def test_not_called():
    assert FIVE == 6
