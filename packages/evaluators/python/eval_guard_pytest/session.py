"""Sets everything up in an order that leaves the submission no turn before the checks are in place."""

from __future__ import annotations

import json
import os
import sys
import unittest  # noqa: F401 (Its assertions are watched from the start.)

import pytest

from . import importing
from .integrity import Integrity
from .owners import Owners
from .plan import Plan
from .recorder import Recorder
from .report import Report
from .selection import Selection

FLAGS = (
    "--rootdir=.",
    "--confcutdir=.",
    "--continue-on-collection-errors",
    "--color=no",
    "--tb=short",
    "-q",
    "-rfEs",
)


def run() -> int:
    given = json.load(sys.stdin)
    plan, report = Plan(given), Report(given["report"], given.pop("key"))
    owners = Owners(plan, started=os.stat(given["report"]).st_ctime_ns)
    compiled, outlines = importing.compile_tests(plan) if plan.checks_integrity else ({}, {})
    importing.install(plan, owners, compiled)
    integrity = Integrity(owners, report, outlines) if plan.checks_integrity else None
    plugins = [Selection(plan), Recorder(plan, report, integrity), integrity]
    # A Python that a test starts finds the package, as it does in the workspace.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [plan.import_path, os.environ.get("PYTHONPATH")]))
    os.environ["EVAL_PACKAGE"] = plan.package
    return pytest.main([*FLAGS, *plan.files], plugins=list(filter(None, plugins)))
