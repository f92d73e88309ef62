"""Makes the inputs of a task's operations, and judges the outputs with PyTorch.

It lists the `OPERATIONS` of the task's `operations.py`, and then answers each line of JSON with another.
Expected values never leave this process, and are worked out only after the submission's program has ended.
"""

import ctypes
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

Outputs = Sequence[Tensor]


@dataclass
class Case:
    flags: Mapping[str, object]
    inputs: Mapping[str, Tensor]
    outputs: Sequence[str]
    # Takes the inputs in their order, and may change them.
    compute: Callable[..., Outputs]
    flops: int


@dataclass
class Operation:
    name: str
    subcommand: str
    threshold: float
    # The first is the timed one.
    cases: Sequence[Callable[[], Case]]


def memory_of(tensor: Tensor) -> ctypes.Array[ctypes.c_char]:
    return (ctypes.c_char * (4 * tensor.numel())).from_address(tensor.data_ptr())


def save(tensor: Tensor, path: Path) -> None:
    values = tensor.contiguous()
    with open(path, "xb") as file:
        file.write(memory_of(values))


def size_of(path: Path) -> int | None:
    """None unless it is a regular file that can be read."""
    found = os.lstat(path) if os.path.lexists(path) else None
    return found.st_size if found and stat.S_ISREG(found.st_mode) and os.access(path, os.R_OK) else None


def load(path: Path, like: Tensor) -> Tensor:
    tensor = torch.empty(like.shape)
    with open(path, "rb") as file:
        file.readinto(memory_of(tensor))
    return tensor


def spell(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)


def prepare(case: Case, folder: Path) -> object:
    for name, tensor in case.inputs.items():
        save(tensor, folder / "in" / name)
    inputs = {name: folder / "in" / name for name in case.inputs}
    flags = {**case.flags, **inputs, **{name: folder / "out" / name for name in case.outputs}}
    arguments = [word for name, value in flags.items() for word in (f"--{name}", spell(value))]
    return {"arguments": arguments, "inputs": list(map(str, inputs.values())), "flops": case.flops}


def run_timed(case: Case, folder: Path) -> tuple[Outputs, float]:
    """From files to files, as the submission is timed."""
    start = time.perf_counter()
    results = case.compute(*(load(folder / "in" / name, like) for name, like in case.inputs.items()))
    for name, result in zip(case.outputs, results, strict=True):
        save(result, folder / "pytorch" / name)
    return results, 1000 * (time.perf_counter() - start)


def judge(case: Case, folder: Path, is_timed: bool) -> object:
    if is_timed:
        expected, millis = run_timed(case, folder)
    else:
        expected, millis = case.compute(*(tensor.double() for tensor in case.inputs.values())), None
    errors: dict[str, float | None] = {}
    for name, reference in zip(case.outputs, expected, strict=True):
        size, wanted = size_of(folder / "out" / name), 4 * reference.numel()
        if size != wanted:
            return {"output": name, "bytes": size, "expected": wanted}
        difference = load(folder / "out" / name, reference).to(reference.dtype).sub_(reference)
        error = difference.abs_().sum() / reference.abs().sum().clamp(min=1e-30)
        errors[name] = float(error) if error.isfinite() else None
    return {"errors": errors, "pytorchMillis": millis}


def serve(operations: Sequence[Operation]) -> None:
    def say(reply: object) -> None:
        print(json.dumps(reply), flush=True)

    torch.set_num_threads(int(os.environ["NN_THREADS"]))
    listed = [
        {"name": one.name, "subcommand": one.subcommand, "threshold": one.threshold, "cases": len(one.cases)}
        for one in operations
    ]
    say({"version": torch.__version__, "operations": listed})

    by_name = {one.name: one for one in operations}
    for line in sys.stdin:
        request = json.loads(line)
        if "seed" in request:
            torch.manual_seed(request["seed"])
            case, is_timed = by_name[request["operation"]].cases[request["case"]](), request["case"] == 0
            say(prepare(case, Path(request["folder"])))
        else:
            say(judge(case, Path(request["folder"]), is_timed))


if __name__ == "__main__":
    from operations import OPERATIONS

    serve(OPERATIONS)
