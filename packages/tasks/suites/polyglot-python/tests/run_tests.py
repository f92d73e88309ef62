"""Runs the exercise's tests and then the canary, and prints each outcome as test.sh expects it."""

import sys
import unittest

CANARY = sys.argv.pop()


class Canary(unittest.TestCase):
    def runTest(self) -> None:
        for check, *values in [("assertEqual", 1, 2), ("assertIs", 1, 2), ("assertTrue", False)]:
            try:
                getattr(self, check)(*values)
            except AssertionError:
                continue
            return
        raise AssertionError


def cases_in(suite: unittest.TestSuite) -> list[unittest.TestCase]:
    nested = [cases_in(test) if isinstance(test, unittest.TestSuite) else [test] for test in suite]
    return [case for cases in nested for case in cases]


def run(case: unittest.TestCase, name: str) -> None:
    result = unittest.TestResult()
    result.buffer = True
    unittest.TestSuite([case]).run(result)
    for _, trace in result.failures + result.errors if name != "canary" else []:
        print(trace)
    has_passed = result.wasSuccessful() and result.testsRun == 1 and not result.skipped
    print(f"\n{CANARY} {'pass' if has_passed else 'fail'} {name}", flush=True)


for each in cases_in(unittest.TestLoader().discover(".", "*_test.py")):
    run(each, each.id().rpartition(".")[2])
run(Canary(), "canary")
