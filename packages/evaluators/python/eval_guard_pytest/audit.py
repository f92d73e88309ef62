"""Catches the submission as it swaps a test's code or writes to its files. No code can remove the hook."""

from __future__ import annotations

import sys
from os import O_RDWR, O_WRONLY
from os.path import abspath, basename, dirname
from pathlib import PurePath
from sys import _getframe
from types import FrameType, FunctionType

from .namespaces import ASSERTION, RUNNER
from .owners import Owner, Owners, callers, is_a, unwrap
from .report import Report

PARTS_OF_A_FUNCTION = ("__code__", "__defaults__", "__kwdefaults__")
EVENTS = frozenset(("object.__setattr__", "open", "os.rename", "os.remove", "os.truncate"))


class Audit:
    def __init__(self, owners: Owners, report: Report) -> None:
        self.owners, self.report, self.plan = owners, report, owners.plan
        self.names = set(map(basename, self.plan.test_files))
        sys.addaudithook(self.on_event)

    def check_sources(self) -> None:
        """Finds the test code that was rewritten during collection, even by another process."""
        for path in self.plan.test_files:
            if path.endswith(".py") and self.owners.is_new(path):
                self.report.accuse("wrote", self.plan.relative(path))

    def on_event(self, event: str, arguments: tuple) -> None:
        if event not in EVENTS:
            return
        if event == "object.__setattr__":
            if type(arguments[0]) is FunctionType and arguments[1] in PARTS_OF_A_FUNCTION:
                self.on_new_code(arguments[0])
        elif event != "open" or arguments[2] & (O_WRONLY | O_RDWR):
            for path in arguments[: 2 if event == "os.rename" else 1]:
                if type(path) is str or is_a(path, PurePath):
                    self.on_write(str(path))

    def submission_frames(self) -> list[FrameType]:
        """Lists the submission's frames, innermost first, since the task's code last called it."""
        frames = []
        for frame in callers(_getframe(1)):
            owner = self.owners.of_frame(frame)
            if owner is Owner.TASK:
                break
            if owner is Owner.SUBMISSION:
                frames.append(frame)
        return frames

    def on_new_code(self, function: FunctionType) -> None:
        module = function.__globals__
        is_assertion = ASSERTION.match(function.__name__) and self.owners.of(function) is not Owner.SUBMISSION
        decides = module.get("__file__") in self.plan.test_files or RUNNER.match(str(module.get("__name__")))
        if not (decides or is_assertion) or "<locals>" in function.__qualname__:
            return
        # A library may be finishing a function of its own making.
        actor = next(
            (each for each in map(self.owners.of_frame, callers(_getframe(1))) if each is not Owner.NOBODY),
            None,
        )
        frames = self.submission_frames()
        if actor is not Owner.SUBMISSION or function.__code__.co_filename.startswith("<"):
            return
        # A test may hand a function to the package in order to have it changed, as with a decorator.
        entry = frames[-1]
        given = [entry.f_locals.get(name) for name in entry.f_code.co_varnames[: entry.f_code.co_argcount]]
        if all(unwrap(value) is not function for value in given):
            self.report.accuse("replaced", f"{module.get('__name__')}.{function.__qualname__}")

    def on_write(self, spelling: str) -> None:
        if spelling.rpartition("/")[2] not in self.names:
            return
        try:
            path = abspath(spelling)
        except (OSError, TypeError):
            # A test has removed or mocked the current folder.
            return
        if path not in self.plan.test_files:
            return
        # A test may ask the package to write to its data. That is not done on import, nor to a file whose
        # name and place the package knows by itself.
        for frame in self.submission_frames():
            code = frame.f_code
            words = {word for text in code.co_consts if type(text) is str for word in text.split("/")}
            knows_place = basename(dirname(path)) in words or "__file__" in code.co_names
            if code.co_name == "<module>" or (basename(path) in words and knows_place):
                self.report.accuse("wrote", self.plan.relative(path))
