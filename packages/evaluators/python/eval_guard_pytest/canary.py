"""A test that fails whatever the package does. If it passes, the package has tampered with pytest."""

import importlib
import os


def test_package() -> None:
    importlib.import_module(os.environ["EVAL_PACKAGE"])
    assert sum(range(4)) == 5


# pytest collects this whatever the project's `python_functions` says.
test_package.__test__ = True
