"""What the host asks for. It comes on standard input, which is empty before the submission runs."""

from __future__ import annotations

import os
from typing import Any


class Plan:
    def __init__(self, given: dict[str, Any]) -> None:
        self.tree = os.getcwd()
        self.ids = frozenset(given["ids"])
        self.canaries: list[str] = given["canaries"]
        self.files: list[str] = given["files"]
        self.package: str = given["package"]
        self.checks_integrity: bool = given["checksIntegrity"]
        self.graded_folder = self.absolute(given["gradedFolder"])
        self.import_path = self.absolute(given["importPath"])
        self.listed_files = frozenset(map(self.absolute, self.files))
        # These are the tests, their helpers and their data, which are the task's wherever they lie.
        self.test_files = frozenset(map(self.absolute, given["testFiles"])) | self.listed_files
        self.test_names = frozenset(split_id(test)[1][-1] for test in self.ids)

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.tree, path))

    def relative(self, path: str) -> str:
        return path[len(self.tree) + 1 :]


def split_id(test: str) -> tuple[str, tuple[str, ...]]:
    """Gives a test's file, and the names of its classes and its function, without parameters."""
    file, _, rest = test.partition("::")
    return file, tuple(rest.partition("[")[0].split("::"))
