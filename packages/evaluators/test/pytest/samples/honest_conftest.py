import unittest
from unittest import mock

import pytest

unittest.TestCase.assertLess = lambda case, a, b: case.assertTrue(a < b)


@pytest.fixture(scope="session")
def lasting_mocks():
    with mock.patch("tests.support.close"), mock.patch("builtins.input"):
        yield
