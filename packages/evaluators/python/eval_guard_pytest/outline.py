"""What the source of a test file says of its names, before any of it runs."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from io import FileIO

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
PATCHES = re.compile(r"patch|setattr|setitem|mock|spy|stub", re.IGNORECASE)
# These decorators call the test once, and pass on what it raises.
TRANSPARENT = re.compile(r"(^|\.)(mark\.\w+|patch(\.\w+)?|skip(If|Unless)?|staticmethod|classmethod)$")


def read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()


def dotted(node: ast.AST) -> str:
    """Spells the name that an expression starts with: `a.b` for `a.b(c)`."""
    if isinstance(node, ast.Call):
        return dotted(node.func)
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    """Walks a module, a class or a function, without entering the definitions in it."""
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, (*DEFINITIONS, ast.Lambda)):
            pending.extend(ast.iter_child_nodes(node))


def is_assertion(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert):
        return any(isinstance(part, ast.Name) for part in ast.walk(node.test))
    return isinstance(node, ast.Call) and dotted(node).rpartition(".")[2].startswith("assert")


def asserts(node: ast.AST) -> bool:
    return any(map(is_assertion, ast.walk(node)))


def bindings(scope: ast.AST) -> dict[str, ast.AST | None]:
    """Maps each name of a scope to the statement that binds it, or to None if that is not one simple one."""
    found: dict[str, ast.AST | None] = {}
    assignments = {}
    for node in in_scope(scope):
        names, binding = [], node
        if isinstance(node, DEFINITIONS):
            names = [node.name]
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            names = [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        elif isinstance(node, ast.Assign):
            assignments.update(dict.fromkeys(node.targets, node))
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names, binding = [node.id], assignments.get(node)
        for name in names:
            found[name] = None if name in found else binding
    return found


class Outline:
    def __init__(self, source: bytes) -> None:
        module = ast.parse(source)
        self.names = bindings(module)
        self.imported: set[str] = set()
        self.used: set[str] = set()
        # The file itself may replace these, in any module or class.
        self.patched: set[str] = set()
        for node in ast.walk(module):
            if isinstance(node, ast.Global):
                self.names.update(dict.fromkeys(node.names))
            elif isinstance(node, ast.Import):
                self.imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                self.imported.update([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
            elif isinstance(node, ast.Name):
                self.used.add(node.id)
            elif isinstance(node, ast.Attribute):
                (self.used if isinstance(node.ctx, ast.Load) else self.patched).add(node.attr)
            elif isinstance(node, ast.Call) and PATCHES.search(dotted(node)):
                self.patched.update(keyword.arg for keyword in node.keywords if keyword.arg)
                for part in (part for target in node.args[:2] for part in ast.walk(target)):
                    if isinstance(part, ast.Constant) and isinstance(part.value, str):
                        self.patched.add(part.value.rpartition(".")[2])
        self.members = {node: bindings(node) for node in ast.walk(module) if isinstance(node, ast.ClassDef)}
        self.hands_out_globals = not self.used.isdisjoint(("globals", "vars", "modules", "exec", "__dict__"))

    def find(self, names: tuple[str, ...]) -> list[ast.AST]:
        """Gives the classes and the function that a test's id names, or nothing unless they stand here."""
        path, scope = [], self.names
        for name in names:
            node = scope.get(name)
            if not isinstance(node, DEFINITIONS) or name in self.patched:
                return []
            path.append(node)
            scope = self.members.get(node, {})
        return path if isinstance(path[-1], FUNCTIONS) else []


def is_plain(path: list[ast.AST]) -> bool:
    """Whether pytest can only pass this test by calling its function and seeing it return."""
    return (
        isinstance(path[-1], ast.FunctionDef)
        and not any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in in_scope(path[-1]))
        and all(TRANSPARENT.search(dotted(each)) for node in path for each in node.decorator_list)
    )
