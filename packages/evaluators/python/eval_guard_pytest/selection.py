"""Keeps the project's configuration, except where it would keep a listed test from running here."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

from .plan import Plan


class Selection:
    """A pytest plugin."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, parser: pytest.Parser, args: list[str]) -> Iterator[None]:
        yield
        # `addopts` often has the flags of a plugin that the task does not pin, such as --cov.
        _, unknown = parser.parse_known_and_unknown_args(args)
        args[:] = [each for each in args if not (each.startswith("-") and each in unknown)]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        first, last = (canary.partition("::")[0] for canary in self.plan.canaries)
        config.args = [first, *self.plan.files, last]
        config.option.maxfail = 0
        config.option.stepwise = False
        if hasattr(config.option, "numprocesses"):
            config.option.numprocesses, config.option.dist = 0, "no"
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Iterator[None]:
        wanted = [item for item in items if item.nodeid in self.plan.ids or item.nodeid in self.plan.canaries]
        yield
        kept = set(items)
        items.extend(item for item in wanted if item not in kept)
        first, last = self.plan.canaries
        items.sort(key=lambda item: (item.nodeid == last) - (item.nodeid == first))
