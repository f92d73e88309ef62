"""Decides what an import finds: listed tests as compiled beforehand, and pinned packages before new ones."""

from __future__ import annotations

import ast
import os
import sys
import warnings
from importlib import machinery
from pathlib import Path
from types import CodeType, ModuleType

import pytest
from _pytest.assertion import rewrite

from .outline import Outline, read
from .owners import Owner, Owners
from .plan import Plan
from .witness import instrument


def compile_tests(plan: Plan) -> tuple[dict[str, CodeType], dict[str, Outline]]:
    """Compiles the listed files before the submission runs, so that it cannot change them on their way in."""
    compiled, outlines = {}, {}
    for path in plan.listed_files:
        source = read(path)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                module = ast.parse(source, path)
                instrument(module, plan.test_names)
                rewrite.rewrite_asserts(module, source, path)
                compiled[path] = compile(module, path, "exec", dont_inherit=True)
                outlines[path] = Outline(source)
        except (SyntaxError, ValueError):
            # pytest meets the same fault when it collects the file, and explains it.
            continue
    return compiled, outlines


def install(plan: Plan, owners: Owners, compiled: dict[str, CodeType]) -> None:
    environment = list(sys.path)
    rewrite_test = rewrite._rewrite_test

    def precompiled(path: Path, config: pytest.Config) -> tuple[os.stat_result, CodeType]:
        code = compiled.get(os.path.normpath(path))
        return rewrite_test(path, config) if code is None else (os.stat(path), code)

    # This loads a listed file that pytest does not rewrite, such as one that a conftest.py imports.
    class Loader(machinery.SourceFileLoader):
        def get_code(self, name: str) -> CodeType | None:
            return compiled[os.path.normpath(self.path)]

    class Finder(machinery.FileFinder):
        def find_spec(self, name: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
            spec = super().find_spec(name, target)
            if spec is None or spec.origin is None:
                return spec
            if os.path.normpath(spec.origin) in compiled:
                spec.loader = Loader(name, spec.origin)
            # pytest may put the graded folder first on the path, where a `numpy.py` would hide the real one.
            is_new = "." not in name and name != plan.package.partition(".")[0]
            if is_new and owners.of_file(spec.origin) is Owner.SUBMISSION:
                return machinery.PathFinder.find_spec(name, environment) or spec
            return spec

    def finder_for(folder: str) -> Finder:
        if not f"{os.path.abspath(folder)}/".startswith(f"{plan.tree}/") or not os.path.isdir(folder):
            raise ImportError(folder)
        return Finder(
            folder,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )

    rewrite._rewrite_test = precompiled
    sys.path_hooks.insert(0, finder_for)
    sys.path[:0] = dict.fromkeys([plan.import_path, plan.tree])
