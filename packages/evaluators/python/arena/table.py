"""What a task's `tests/adapter.py` works with.

An adapter has two functions: `play(table)` has the kit's referee play one game and returns its result
as it is, and `read(result)` turns that into one `Seat` for each bot.

Both run in the referee's sandbox. They can read a copy of the task, and write to the kit's copy, the
replay's folder and `$TMPDIR`. They have no network.
"""

import importlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Literal

Forfeit = Literal["crashed", "faults", "flooded", "stoppedReading"]


@dataclass(frozen=True)
class Table:
    kit: str
    bots: list[str]
    """These executables are in the order of their seats. Each starts a bot in a sandbox of its own."""
    seat: int
    """The submission has this seat."""
    seed: int
    secret: int
    """The map does not give this second seed away."""
    replay: str
    """`play` must write this JSON file."""

    @property
    def names(self) -> list[str]:
        return ["submission" if seat == self.seat else f"baseline{seat}" for seat in range(len(self.bots))]

    def load(self, path: str) -> ModuleType:
        """Imports one of the kit's Python files."""
        file = Path(self.kit, path)
        sys.path.insert(0, str(file.parent))
        return importlib.import_module(file.stem)


@dataclass(frozen=True)
class Seat:
    rank: int
    late: int
    illegal: int
    forfeit: Forfeit | None


def ranks(points: Sequence[float]) -> list[int]:
    return [1 + sum(other > own for other in points) for own in points]
