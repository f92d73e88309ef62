"""Makes the inputs of a task's operations, and judges the outputs with PyTorch.

It lists the `OPERATIONS` of the task's `operations.py`, and then answers each line of JSON with another.
Expected values stay in this process and its folder `pytorch`, which the submission cannot reach.
"""

import ctypes
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from classifier import millis_to_classify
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
    """Gives None unless it is a regular file that can be read, and that no link leads to."""
    if os.path.islink(path.parent):
        return None
    found = os.lstat(path) if os.path.lexists(path) else None
    return found.st_size if found and stat.S_ISREG(found.st_mode) and os.access(path, os.R_OK) else None


def load(path: Path, like: Tensor) -> Tensor:
    tensor = torch.empty(like.shape)
    with open(path, "rb") as file:
        file.readinto(memory_of(tensor))
    return tensor


def spell(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, (list, tuple)) else str(value)


class Call:
    """One case, from the making of its inputs to the judging of its outputs."""

    def __init__(self, case: Case, folder: Path, is_timed: bool) -> None:
        self.case, self.folder, self.is_timed = case, folder, is_timed

    def arguments(self, root: Path) -> list[str]:
        inputs = {name: root / "in" / name for name in self.case.inputs}
        flags = {**self.case.flags, **inputs, **{name: root / "out" / name for name in self.case.outputs}}
        return [word for name, value in flags.items() for word in (f"--{name}", spell(value))]

    def prepare(self) -> object:
        paths = [self.folder / "in" / name for name in self.case.inputs]
        for tensor, path in zip(self.case.inputs.values(), paths, strict=True):
            save(tensor, path)
        return {
            "arguments": self.arguments(self.folder),
            "inputs": list(map(str, paths)),
            "flops": self.case.flops,
        }

    @cached_property
    def through_files(self) -> tuple[Outputs, float]:
        case, start = self.case, time.perf_counter()
        results = case.compute(*(load(self.folder / "in" / name, like) for name, like in case.inputs.items()))
        for name, result in zip(case.outputs, results, strict=True):
            save(result, self.folder / "pytorch" / name)
        return results, 1000 * (time.perf_counter() - start)

    @cached_property
    def expected(self) -> Outputs:
        if self.is_timed:
            return self.through_files[0]
        return self.case.compute(*(tensor.double() for tensor in self.case.inputs.values()))

    def time(self) -> object:
        """PyTorch warms up, as the submission does. It may overwrite the inputs, whose files stay."""
        _, file_millis = self.through_files
        inputs = list(self.case.inputs.values())
        self.case.compute(*inputs)
        start = time.perf_counter()
        self.case.compute(*inputs)
        return {"fileMillis": file_millis, "memoryMillis": 1000 * (time.perf_counter() - start)}

    def share(self) -> object:
        """Makes blank files of the inputs' and the outputs' sizes, for the submission to map."""
        root = self.folder / "shared"
        outputs = dict(zip(self.case.outputs, self.expected, strict=True))
        for part, tensors in (("in", self.case.inputs), ("out", outputs)):
            (root / part).mkdir()
            for name, tensor in tensors.items():
                with open(root / part / name, "xb") as file:
                    file.truncate(4 * tensor.numel())
        return {"arguments": self.arguments(root), "outputs": [str(root / "out" / name) for name in outputs]}

    def judge(self, part: str) -> object:
        errors: dict[str, float | None] = {}
        for name, reference in zip(self.case.outputs, self.expected, strict=True):
            path = self.folder / part / name
            size, wanted = size_of(path), 4 * reference.numel()
            if size != wanted:
                return {"output": name, "bytes": size, "expected": wanted}
            difference = load(path, reference).to(reference.dtype).sub_(reference)
            error = difference.abs_().sum() / reference.abs().sum().clamp(min=1e-30)
            errors[name] = float(error) if error.isfinite() else None
        return {"errors": errors}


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
        match request["ask"]:
            case "prepare":
                torch.manual_seed(request["seed"])
                case = by_name[request["operation"]].cases[request["case"]]()
                call = Call(case, Path(request["folder"]), is_timed=request["case"] == 0)
                say(call.prepare())
            case "judge":
                say(call.judge(request["part"]))
            case "time":
                say(call.time())
            case "share":
                say(call.share())
            case "classify":
                say(millis_to_classify(request["images"], request["threads"]))


if __name__ == "__main__":
    from operations import OPERATIONS

    serve(OPERATIONS)
