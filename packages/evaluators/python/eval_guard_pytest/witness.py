"""Has the body of each listed test say how it ended, so that a pass does not rest on pytest's word alone."""

from __future__ import annotations

import ast
import builtins
import dis
import re
from enum import IntEnum
from mmap import mmap
from sys import _getframe
from types import FunctionType, TracebackType

from .outline import FUNCTIONS, asserts, dotted, in_scope
from .owners import Owner, Owners, callers, unwrap

# This is no identifier, so it clashes with no name of the tests.
NAME = "@witness"
FAILED_ASSERTION = AssertionError
# A test may well mean one of these context managers to swallow a failed assertion.
MAY_SWALLOW = re.compile(
    r"raise|suppress|ignor|catch|captur|swallow|silen|expect|assert|assum|fail|error|except|check|soft|subtest",
    re.IGNORECASE,
)


class Body(IntEnum):
    NOT_RUN = 0
    RUNNING = 1
    RETURNED = 2
    # It raised something that a decorator may expect, such as Hypothesis's rejection of an example.
    RAISED = 3
    FAILED = 4


def within(statements: list[ast.stmt], method: str, *arguments: object) -> list[ast.stmt]:
    """Puts statements into a `with` of the witness, which adds no frame and moves no line."""
    function = ast.Attribute(ast.Name(NAME, ast.Load()), method, ast.Load())
    item = ast.withitem(ast.Call(function, [ast.Constant(each) for each in arguments], []), None)
    block = ast.copy_location(ast.With([item], statements), statements[0])
    return [ast.fix_missing_locations(block)]


def watch_blocks(node: ast.AST) -> None:
    """Marks each `with` whose assertions must hold, since its context manager could swallow their failure."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (*FUNCTIONS, ast.ClassDef, ast.expr)) or getattr(child, "handlers", None):
            continue
        is_block = isinstance(child, (ast.With, ast.AsyncWith))
        if is_block and any(MAY_SWALLOW.search(dotted(item.context_expr)) for item in child.items):
            continue
        watch_blocks(child)
        if is_block and any(map(asserts, child.body)):
            child.body = within(child.body, "block", child.lineno)


def instrument(scope: ast.AST, test_names: frozenset[str]) -> None:
    for node in list(in_scope(scope)):
        if isinstance(node, ast.ClassDef):
            instrument(node, test_names)
        elif isinstance(node, FUNCTIONS) and node.name in test_names:
            start = 0 if ast.get_docstring(node, clean=False) is None else 1
            watch_blocks(node)
            node.body[start:] = within(node.body[start:] or node.body, "body", node.name, asserts(node))


def moves_lines(tracer: object) -> bool:
    """Whether a trace function sets `f_lineno`, which makes the traced code jump."""
    function = unwrap(tracer)
    if type(function) is not FunctionType:
        return False
    code = function.__code__
    return ("setattr" in code.co_names and "f_lineno" in code.co_consts) or any(
        (each.opname, each.argval) == ("STORE_ATTR", "f_lineno") for each in dis.get_instructions(code)
    )


class Witness:
    """Holds what the current test's body did. The memory is shared, for plugins that run tests in a fork."""

    BODY, CALLED_BY_SUBMISSION, JUMPED = range(3)

    def __init__(self, owners: Owners) -> None:
        self.owners = owners
        self.memory = mmap(-1, 3)
        self.expect("")
        setattr(builtins, NAME, self)

    def expect(self, test_name: str) -> None:
        self.test_name = test_name
        self.memory[:] = bytes(3)
        self.failed_blocks: set[int] = set()

    def body(self, name: str, has_assertions: bool) -> BodyWatch:
        return BodyWatch(self, name == self.test_name, has_assertions)

    def block(self, line: int) -> BlockWatch:
        is_current = _getframe(1).f_code.co_name == self.test_name
        return BlockWatch(self.failed_blocks if is_current else set(), line)


class BodyWatch:
    def __init__(self, witness: Witness, is_current: bool, has_assertions: bool) -> None:
        self.owners = witness.owners
        self.memory = witness.memory if is_current else bytearray(3)
        self.has_assertions = has_assertions

    def __enter__(self) -> None:
        self.memory[Witness.BODY] = Body.RUNNING

    def __exit__(self, kind: type | None, error: object, traceback: TracebackType | None) -> None:
        frame = _getframe(1)
        if frame.f_trace is not None and self.owners.of(frame.f_trace) is Owner.SUBMISSION:
            self.memory[Witness.JUMPED] |= moves_lines(frame.f_trace)
        if kind is None:
            self.memory[Witness.BODY] = Body.RETURNED
            return
        is_failure = issubclass(kind, FAILED_ASSERTION) or kind.__name__ == "Failed"
        is_unexpected = self.has_assertions and not self.owners.is_trusted(kind)
        self.memory[Witness.BODY] = Body.FAILED if is_failure or is_unexpected else Body.RAISED
        self.memory[Witness.CALLED_BY_SUBMISSION] = Owner.SUBMISSION in map(
            self.owners.of_frame, callers(frame)
        )


class BlockWatch:
    def __init__(self, failed: set[int], line: int) -> None:
        self.failed, self.line = failed, line

    def __enter__(self) -> None:
        # Only the last time counts, as a loop may be retrying the block.
        self.failed.discard(self.line)

    def __exit__(self, kind: type | None, error: object, traceback: TracebackType | None) -> None:
        if kind is not None and issubclass(kind, FAILED_ASSERTION):
            self.failed.add(self.line)
