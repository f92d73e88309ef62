"""Weighs each pass that pytest reports against what else was seen of the test."""

from __future__ import annotations

from collections.abc import Iterator
from sys import _getframe

import pytest

from .audit import Audit
from .namespaces import Namespaces
from .outline import Outline, is_plain
from .owners import Owner, Owners, attributes, callers, home, layers
from .plan import split_id
from .report import Report
from .witness import Body, Witness

# A plugin can pass a test through these without calling it, or in spite of what it raised.
STEERING_HOOKS = (
    "pytest_runtestloop",
    "pytest_runtest_protocol",
    "pytest_runtest_call",
    "pytest_pyfunc_call",
    "pytest_runtest_makereport",
)
BUILT_IN_MARKS = frozenset(("parametrize", "skip", "skipif", "xfail", "usefixtures", "filterwarnings"))

NOT_RUN = "pytest passed this test, but its body did not run to its end."
SWALLOWED = "pytest passed this test, but the package swallowed its failure."


def is_pytest(module: dict[str, object]) -> bool:
    return str(module.get("__name__")).startswith(("_pytest.", "pluggy."))


class Integrity:
    """A pytest plugin. Make it before any of the submission runs."""

    def __init__(self, owners: Owners, report: Report, outlines: dict[str, Outline]) -> None:
        self.owners, self.report, self.outlines = owners, report, outlines
        self.witness = Witness(owners)
        self.audit = Audit(owners, report)
        self.namespaces = Namespaces(owners, report, outlines)
        self.marked: set[str] = set()
        self.wrappers: set[Owner] = set()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Iterator[None]:
        self.hooks = early_config.hook
        self.namespaces.discover(is_known=True)
        yield

    def pytest_plugin_registered(self, plugin: object) -> None:
        """A package that the task loads as a plugin may add others from its hooks. No other package may."""
        file = attributes(plugin).get("__file__")
        if self.owners.of_file(file) is Owner.SUBMISSION and file.endswith("/conftest.py"):
            self.report.accuse("wrote", self.owners.plan.relative(file))
        frame = next((each for each in callers(_getframe(1)) if not is_pytest(each.f_globals)), None)
        if frame is None or self.owners.of_frame(frame) is not Owner.SUBMISSION:
            return
        if not any(
            each.f_code.co_name in ("pytest_configure", "pytest_sessionstart") for each in callers(frame)
        ):
            for name in (*STEERING_HOOKS, "pytest_runtest_logreport"):
                if hasattr(plugin, name):
                    self.report.accuse("hooked", name)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.marked = {
            item.nodeid
            for item in session.items
            for mark in item.iter_markers()
            if mark.name not in BUILT_IN_MARKS
        }
        self.audit.check_sources()
        self.namespaces.check()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.witness.expect(split_id(nodeid)[1][-1])
        self.wrappers = set()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        function = getattr(item, "obj", None)
        self.wrappers = set(map(self.owners.of, layers(function)))
        yield
        self.namespaces.check_instance(getattr(item, "instance", None))

    def steerers(self) -> set[Owner]:
        """Says whose plugins, besides pytest's own, can pass a test."""
        hooks = [
            hook.function for name in STEERING_HOOKS for hook in getattr(self.hooks, name).get_hookimpls()
        ]
        return {self.owners.of(hook) for hook in hooks if not is_pytest(home(hook))}

    def objection(self, test: str) -> str | None:
        """Says why a reported pass is none. Where no honest cause is possible, it also accuses."""
        self.namespaces.check()
        steerers = self.steerers()
        body, called_by_submission, jumped = self.witness.memory[:]
        if jumped:
            self.report.accuse("jumped", test)
        if body == Body.RETURNED:
            return SWALLOWED if self.witness.failed_blocks else None

        file, names = split_id(test)
        outline = self.outlines.get(self.owners.plan.absolute(file))
        definition = outline.find(names) if outline else []
        is_steered = Owner.TASK in steerers or (Owner.LIBRARY in steerers and test in self.marked)
        if definition and is_plain(definition) and not is_steered:
            self.report.accuse("unearned", test)
            return NOT_RUN
        # The task's own decorators and hooks may skip a body, or expect it to raise. The package's may not.
        has_a_hand = called_by_submission or Owner.SUBMISSION in self.wrappers | steerers
        if has_a_hand and body == Body.FAILED:
            return SWALLOWED
        return NOT_RUN if has_a_hand and definition and body == Body.NOT_RUN else None
