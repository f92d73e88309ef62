"""Says whose code a file, a frame or an object is.

Objects are judged by their real type alone, since reading an attribute of a proxy or a mock runs its code.
"""

from __future__ import annotations

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from os.path import normpath
from types import FrameType, FunctionType, MethodType, ModuleType

from .plan import Plan

MAX_LAYERS = 64


class Owner(Enum):
    SUBMISSION = "the graded folder, apart from the tests in it, and what is added to the tree during the run"
    TASK = "the rest of the tree"
    LIBRARY = "a pinned package"
    NOBODY = "the standard library, or code without a file"


TRUSTED = (Owner.TASK, Owner.LIBRARY)


def is_a(value: object, *types: type) -> bool:
    return issubclass(type(value), types)


def attributes(value: object) -> dict[str, object]:
    try:
        return object.__getattribute__(value, "__dict__")
    except (AttributeError, TypeError):
        return {}


def unwrap(value: object) -> object:
    """Gives the function behind a method, a property or a partial application."""
    for _ in range(MAX_LAYERS):
        if type(value) in (MethodType, staticmethod, classmethod):
            value = value.__func__
        elif type(value) is partial:
            value = value.func
        elif type(value) is property:
            value = value.fget
        else:
            break
    return value


def home(value: object) -> dict[str, object]:
    """Gives the globals of the module that defines a value. Unlike a name, `functools.wraps` leaves them."""
    value = unwrap(value)
    if type(value) is FunctionType:
        return value.__globals__
    if is_a(value, ModuleType):
        return attributes(value)
    name = type.__dict__["__module__"].__get__(value if is_a(value, type) else type(value))
    return attributes(sys.modules.get(name)) if type(name) is str else {}


def layers(value: object) -> list[object]:
    """Lists a callable, and the functions that it holds and so may call."""
    found = [unwrap(value)]
    for layer in found:
        held = list(attributes(layer).values())
        for cell in (layer.__closure__ or ()) if type(layer) is FunctionType else ():
            with suppress(ValueError):
                held.append(cell.cell_contents)
        for each in map(unwrap, held):
            if type(each) is FunctionType and len(found) < MAX_LAYERS and all(each is not f for f in found):
                found.append(each)
    return found


def callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


class Owners:
    def __init__(self, plan: Plan, started: int) -> None:
        """`started` is the file system's time, in nanoseconds, from before any of the submission ran."""
        self.plan, self.started = plan, started
        self.known: dict[str, Owner] = {}
        self.lstat = os.lstat
        self.libraries = tuple(f"{sysconfig.get_path(name)}/" for name in ("purelib", "platlib"))

    def is_new(self, path: str) -> bool:
        """Whether a file was written or removed during the run. No program can set this time back."""
        try:
            return self.lstat(path).st_ctime_ns > self.started
        except (OSError, ValueError):
            return True

    def of_file(self, file: object) -> Owner:
        if type(file) is not str:
            return Owner.NOBODY
        if file not in self.known:
            self.known[file] = self.of_path(normpath(file))
        return self.known[file]

    def of_path(self, path: str) -> Owner:
        if path in self.plan.test_files:
            return Owner.TASK
        if path.startswith(f"{self.plan.tree}/"):
            is_graded = path.startswith(f"{self.plan.graded_folder}/")
            return Owner.SUBMISSION if is_graded or self.is_new(path) else Owner.TASK
        return Owner.LIBRARY if path.startswith(self.libraries) else Owner.NOBODY

    def of_frame(self, frame: FrameType) -> Owner:
        return self.of_file(frame.f_globals.get("__file__"))

    def of(self, value: object) -> Owner:
        return self.of_file(home(value).get("__file__"))

    def is_trusted(self, value: object) -> bool:
        """Whether the task or a pinned package wrote this, perhaps under a decorator of Python's own."""
        if self.of(value) is not Owner.NOBODY:
            return self.of(value) in TRUSTED
        inner = set(map(self.of, layers(value))) if type(unwrap(value)) is FunctionType else set()
        return Owner.SUBMISSION not in inner and not inner.isdisjoint(TRUSTED)
