"""Runs the problem's assertions here, and the submission apart. Only plain values pass between the two."""

import contextlib
import json
import linecache
import os
import pickle
import random
import subprocess
import traceback
from pathlib import Path
from typing import NoReturn

HERE = Path(__file__).parent
PROBLEM = json.loads((HERE / "problem.json").read_text(encoding="utf-8"))
SERVER = (HERE / "serve.py").read_text(encoding="utf-8")


class PlainValues(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"{module}.{name} is no plain value")


submission = subprocess.Popen(
    [os.environ["EVAL_RUN"], "python3", "-I", "-B", "-c", SERVER, PROBLEM["function"]],
    stdin=subprocess.PIPE,
    stdout=subprocess.PIPE,
)
calls: list[str] = []


def candidate(*arguments: object) -> object:
    with contextlib.suppress(BrokenPipeError):
        submission.stdin.write(pickle.dumps(arguments))
        submission.stdin.flush()
    try:
        has_returned, value = PlainValues(submission.stdout).load()
    except (EOFError, pickle.UnpicklingError):
        # With no reward, a control decides whether the submission or the machine is at fault.
        raise SystemExit("solution.py ended without an answer.") from None
    call = f"{PROBLEM['function']}({', '.join(map(repr, arguments))})"[:500]
    calls.append(f"{call} returned {value!r:.500}" if has_returned else f"{call} failed:\n{value}")
    if not has_returned:
        raise AssertionError
    return value


def passes() -> bool:
    random.seed(os.environ["EVAL_SEED"])
    linecache.cache["test"] = (0, None, PROBLEM["test"].splitlines(keepends=True), "test")
    names: dict[str, object] = {}
    exec(PROBLEM["helpers"], names)
    exec(compile(PROBLEM["test"], "test", "exec"), names)
    names[PROBLEM["function"]] = candidate
    try:
        names["check"](candidate)
    except Exception as error:
        *_, last = (frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "test")
        print(*calls[-1:], f"This failed: {last.line}", sep="\n")
        return False
    return True


reward = int(passes())
submission.kill()
Path(os.environ["EVAL_REWARD_FILE"]).write_text(f"{reward}\n")
