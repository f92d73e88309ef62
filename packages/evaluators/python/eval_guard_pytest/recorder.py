"""Turns the phases of each listed test into one line of the report."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

from .integrity import Integrity
from .plan import Plan
from .report import Report


def gist(report: pytest.TestReport | pytest.CollectReport) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[-1])
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message) if crash is not None else str(report.longrepr).strip().rpartition("\n")[2]


class Recorder:
    """A pytest plugin. A test has passed when its body has, and its set-up and tear-down did not fail."""

    def __init__(self, plan: Plan, report: Report, integrity: Integrity | None) -> None:
        self.plan, self.report, self.integrity = plan, report, integrity
        self.outcomes: dict[str, tuple[str, str]] = {}
        self.recorded: set[str] = set()
        self.overruled: list[str] = []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Iterator[None]:
        # pytest, its configuration and the pinned plugins have loaded, and the package is yet to be imported.
        self.report.add("started")
        yield

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.session = session

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed and report.nodeid in self.plan.files:
            self.report.add("uncollected", report.nodeid, gist(report))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test, known = report.nodeid, self.outcomes.get(report.nodeid, ("", ""))[0]
        if report.outcome == "rerun":
            self.outcomes.pop(test, None)
        elif known == "failed" or (hasattr(report, "context") and not report.failed):
            # Only a failure of a subtest says something about the whole test.
            return
        elif report.skipped and not hasattr(report, "wasxfail"):
            self.outcomes[test] = ("skipped", gist(report))
        elif not report.passed:
            # pytest files an expected failure under "skipped".
            self.outcomes[test] = ("failed", gist(report))
        elif report.when == "call" and not known:
            self.outcomes[test] = ("passed", "")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        outcome, message = self.outcomes.pop(nodeid, ("", ""))
        if nodeid in self.plan.canaries:
            self.session.testsfailed -= outcome == "failed"
        elif nodeid not in self.plan.ids:
            return
        elif outcome == "passed" and self.integrity and (objection := self.integrity.objection(nodeid)):
            outcome, message = "failed", objection
            self.overruled.append(f"{nodeid}: {objection}")
        # A plugin may repeat a test. Then only a change of its outcome is news.
        if outcome and f"{outcome} {nodeid}" not in self.recorded:
            self.recorded.add(f"{outcome} {nodeid}")
            self.report.add(outcome, nodeid, message)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        # The canaries' failures would mislead whoever reads the output.
        return ("", "", "") if report.nodeid in self.plan.canaries else None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Iterator[None]:
        yield
        for line in self.overruled:
            terminalreporter.write_line(f"NOT COUNTED {line}")
        for rule, subject in sorted(self.report.findings):
            terminalreporter.write_line(f"TAMPERED ({rule}) {subject}")
