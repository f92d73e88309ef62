"""Notices when a name that decides a test's outcome has been given another value.

It looks between tests, when a test's own mocks have been undone. It lets pass what the task or a pinned
package put there, and every name that the task's tests patch themselves.
"""

from __future__ import annotations

import ast
import builtins
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from operator import is_
from os.path import dirname, normpath
from types import BuiltinFunctionType, FunctionType, ModuleType

from .outline import DEFINITIONS, FUNCTIONS, Outline, asserts, dotted, read
from .owners import TRUSTED, Owner, Owners, attributes, home, is_a, layers, unwrap
from .plan import Plan
from .report import Report

MISSING = object()
RUNNER = re.compile(r"(_?pytest|pluggy|eval_guard_pytest)(\.|$)|unittest(\.(case|result))?$|doctest$")
ASSERTION_LIBRARY = re.compile(r"(^|\.)_?testing(\.|$)|^(unittest\.mock|mock\.mock|numpy|math|cmath)$")
ASSERTION = re.compile(r"_?(assert|fail|check)|(all|is)close$|array_equal$")
# Honest packages do replace `print`, `open` and `__import__`, which judge nothing.
JUDGING_BUILTIN = re.compile(
    r"\w*(Error|Exception)|abs|all|any|bool|bytes|callable|dict|enumerate|filter|float|frozenset|(get|has)attr|int"
    r"|is(instance|subclass)|iter|len|list|map|max|min|next|range|repr|round|set|sorted|str|sum|tuple|type|zip"
    r"|@witness"
)

# Given a name, its old value (MISSING at first sight) and its new one, a rule says whether that is in order.
Rule = Callable[[str, object, object], bool]


class Watch:
    def __init__(self, label: str, namespace: Mapping[str, object], rule: Rule, is_known: bool) -> None:
        self.label, self.namespace, self.rule = label, namespace, rule
        self.seen = namespace.copy() if is_known else {}

    def breaches(self) -> list[str]:
        now, before = self.namespace.copy(), self.seen
        if len(now) == len(before) and all(map(is_, now.values(), before.values())):
            return []
        self.seen = now
        return [
            name
            for name, value in now.items()
            if type(name) is str
            and before.get(name, MISSING) is not value
            and not self.rule(name, before.get(name, MISSING), value)
        ]


def classes_of(module: dict[str, object]) -> list[type]:
    return [value for value in list(module.values()) if is_a(value, type) and home(value) is module]


def inherited(cls: type, name: str) -> object:
    return next((vars(base)[name] for base in cls.__mro__[1:] if name in vars(base)), MISSING)


def helper_modules(plan: Plan) -> set[str]:
    """Gives the names by which the listed tests can import the task's test code."""
    roots = {plan.tree, plan.import_path}
    for folder in map(dirname, plan.listed_files):
        while f"{folder}/__init__.py" in plan.test_files:
            folder = dirname(folder)
        if not f"{folder}/".startswith(f"{plan.graded_folder}/"):
            roots.add(folder)
    return {
        path[len(root) + 1 : -len(".py")].replace("/", ".")
        for root in roots
        for path in plan.test_files
        if path.startswith(f"{root}/") and path.endswith(".py")
        # A folder of tests often mirrors the package, whose modules those names then mean.
        if root == plan.import_path or not path.startswith(f"{root}/{plan.package}/")
    }


def is_runner(value: object) -> bool:
    """Whether this is a function or a class of pytest, unittest or ours."""
    return is_a(unwrap(value), FunctionType, type) and bool(RUNNER.match(str(home(value).get("__name__"))))


def is_same(old: object, new: object, name: str) -> bool:
    """Whether this is the old definition made anew, or one that is back under its own name."""
    old, new = unwrap(old), unwrap(new)
    if not is_a(new, FunctionType, BuiltinFunctionType, type):
        return False
    is_at_home = is_runner(new) or home(new).get("__name__") == home(old).get("__name__")
    return is_at_home and new.__name__ in (name, getattr(old, "__name__", None))


class Namespaces:
    """Make this before any of the submission runs, since it takes what it finds then to be right."""

    def __init__(self, owners: Owners, report: Report, outlines: dict[str, Outline]) -> None:
        self.owners, self.report, self.outlines = owners, report, dict(outlines)
        self.patched = {name for outline in outlines.values() for name in outline.patched}
        imported = {name for outline in outlines.values() for name in outline.imported}
        self.helpers = helper_modules(owners.plan) & imported
        self.modules: dict[str, object] = {}
        self.watches = [Watch("builtins", vars(builtins), self.builtin_rule, is_known=True)]
        self.discover(is_known=True)

    def check(self) -> None:
        self.discover(is_known=False)
        for watch in self.watches:
            for name in watch.breaches():
                if name not in self.patched:
                    self.report.accuse("replaced", f"{watch.label}.{name}")

    def check_instance(self, instance: object) -> None:
        """Looks for an assertion method that is hidden by an attribute of the running test's `self`."""
        for name, value in list(attributes(instance).items()):
            if type(name) is str and ASSERTION.match(name) and name not in self.patched:
                if is_runner(inherited(type(instance), name)) and self.is_foreign(value):
                    self.report.accuse("replaced", f"{type(instance).__name__}.{name}")

    def discover(self, is_known: bool) -> None:
        modules = sys.modules.copy()
        if len(modules) == len(self.modules) and all(map(is_, modules.values(), self.modules.values())):
            return
        before, self.modules = self.modules, modules
        for name, module in modules.items():
            if before.get(name) is module or type(name) is not str or not is_a(module, ModuleType):
                continue
            namespace = attributes(module)
            file = namespace.get("__file__")
            if type(file) is str and normpath(file) in self.owners.plan.test_files:
                self.watch_tests(name, namespace, normpath(file))
            elif (
                name in self.helpers and self.owners.of_file(file) not in TRUSTED and self.defines(namespace)
            ):
                self.report.accuse("replaced", name)
            elif self.owners.of_file(file) in (Owner.SUBMISSION, Owner.TASK):
                continue
            elif RUNNER.match(name) or ASSERTION_LIBRARY.search(name):
                watch = Watch(name, namespace, self.library_rule(None), is_known)
                # A module that takes another's place is compared with it.
                watch.seen = watch.seen or attributes(before.get(name)).copy()
                self.watches.append(watch)
                for cls in classes_of(namespace):
                    self.watches.append(
                        Watch(f"{name}.{cls.__name__}", vars(cls), self.library_rule(cls), is_known)
                    )

    def defines(self, namespace: dict[str, object]) -> bool:
        return any(map(self.is_foreign, list(namespace.values())))

    def is_foreign(self, value: object) -> bool:
        """Whether this is the submission's code, or a mock."""
        is_mock = type(value).__name__.endswith("Mock") and home(value).get("__name__") == "unittest.mock"
        return is_mock or self.owners.of(value) is Owner.SUBMISSION

    def builtin_rule(self, name: str, old: object, new: object) -> bool:
        is_restored = is_a(new, type, BuiltinFunctionType) and (new.__module__, new.__name__) == (
            "builtins",
            name,
        )
        return (
            old is MISSING
            or not JUDGING_BUILTIN.fullmatch(name)
            or is_restored
            or self.owners.is_trusted(new)
        )

    def library_rule(self, cls: type | None) -> Rule:
        def rule(name: str, old: object, new: object) -> bool:
            if old is MISSING and cls is not None:
                old = inherited(cls, name)
            if old is MISSING:
                # A package may add assertions of its own to unittest's classes.
                is_added = cls is not None and is_runner(cls)
                return is_added or not ASSERTION.match(name) or not self.is_foreign(new)
            decides = is_runner(old) or (callable(old) and ASSERTION.match(name))
            return not decides or new is None or is_same(old, new, name) or self.owners.is_trusted(new)

        return rule

    def watch_tests(self, label: str, namespace: dict[str, object], file: str) -> None:
        if file not in self.outlines:
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    self.outlines[file] = Outline(read(file))
            except (OSError, SyntaxError, ValueError):
                return
        outline = self.outlines[file]
        self.patched |= outline.patched
        self.watches.append(Watch(label, namespace, self.module_rule(outline, file), is_known=False))
        for cls in classes_of(namespace):
            node = outline.names.get(cls.__name__)
            if isinstance(node, ast.ClassDef) and not node.decorator_list:
                rule = self.class_rule(cls, outline.members[node])
                self.watches.append(Watch(f"{label}.{cls.__name__}", vars(cls), rule, is_known=False))

    def keeps(self, node: ast.AST, old: object, new: object) -> bool:
        """Whether a value may stand for this definition."""
        if node.decorator_list and all(dotted(each) == "pytest.fixture" for each in node.decorator_list):
            return Owner.SUBMISSION not in map(self.owners.of, layers(new))
        if old is MISSING and (isinstance(node, ast.ClassDef) or node.decorator_list):
            return True
        # A package may wrap the tests' functions, unless that could hide a failure from the witness.
        may_be_wrapped = node.name in self.owners.plan.test_names or not asserts(node)
        return self.owners.is_trusted(new) or (may_be_wrapped and self.wraps(new, node.name))

    def wraps(self, wrapper: object, name: str) -> bool:
        function = unwrap(wrapper)
        # A forgery can copy `__wrapped__` onto a function that has no way to call the original.
        if type(function) is FunctionType and not function.__closure__:
            return False
        return any(
            type(layer) is FunctionType and layer.__name__ == name and self.owners.of(layer) is Owner.TASK
            for layer in layers(wrapper)
        )

    def module_rule(self, outline: Outline, file: str) -> Rule:
        def rule(name: str, old: object, new: object) -> bool:
            if name not in outline.names:
                hides_builtin = name in outline.used and JUDGING_BUILTIN.fullmatch(name)
                may_be_given = outline.hands_out_globals or ("*" in outline.names and old is MISSING)
                return not hides_builtin or may_be_given or self.owners.is_trusted(new)
            node = outline.names[name]
            if isinstance(node, DEFINITIONS):
                return "*" in outline.names and old is MISSING or self.keeps(node, old, new)
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                return "*" in outline.names and old is MISSING or self.is_imported(node, name, old, new)
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
                value = node.value.value
                is_fixed = file in self.owners.plan.listed_files and not outline.hands_out_globals
                is_fixed = is_fixed and value is not None and "*" not in outline.names
                return not is_fixed or (type(new) is type(value) and new == value)
            return True

        return rule

    def is_imported(self, node: ast.Import | ast.ImportFrom, name: str, old: object, new: object) -> bool:
        """Whether a name still holds what its `import` gave. What comes from the package is not watched."""
        if not self.is_foreign(new) or (old is not MISSING and self.is_foreign(old)):
            return True
        alias = next(each for each in node.names if (each.asname or each.name.partition(".")[0]) == name)
        if isinstance(node, ast.Import):
            source, member = alias.name if alias.asname else name, None
        else:
            source, member = node.module or "", alias.name
        is_relative = getattr(node, "level", 0) > 0
        sources = [
            module
            for each, module in self.modules.items()
            if each == source or (is_relative and (not source or str(each).endswith(f".{source}")))
        ]
        return not sources or any(
            self.is_foreign(module)
            or "__getattr__" in attributes(module)
            or attributes(module).get(member) is new
            for module in sources
        )

    def class_rule(self, cls: type, members: dict[str, ast.AST | None]) -> Rule:
        def rule(name: str, old: object, new: object) -> bool:
            if name not in self.owners.plan.test_names and not ASSERTION.match(name):
                return True
            if name in members:
                return not isinstance(members[name], FUNCTIONS) or self.keeps(members[name], old, new)
            is_overriding = type(inherited(cls, name)) is FunctionType
            return not is_overriding or not self.is_foreign(new) or self.wraps(new, name)

        return rule
