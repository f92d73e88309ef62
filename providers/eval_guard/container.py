"""Talks to `eval-guard container`, which does all the work."""

import asyncio
import base64
import itertools
import json
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

MAX_LINE_BYTES = 512 * 1024**2


class ContainerError(RuntimeError):
    """The container could not start, or has ended."""


@dataclass(frozen=True)
class Ended:
    status: int
    timed_out: bool
    is_cut: bool
    stdout: bytes
    stderr: bytes


class Container:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self._errors = asyncio.create_task(process.stderr.read())
        self._ids = itertools.count()
        self._answers: dict[int, Ended] = {}
        self._reading = asyncio.Lock()

    @classmethod
    async def start(cls, **options: object) -> "Container":
        """Takes the keys of the command's first line. $EVAL_GUARD names the command."""
        command, pipe = shlex.split(os.environ.get("EVAL_GUARD", "eval-guard")), asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *command, "container", stdin=pipe, stdout=pipe, stderr=pipe, limit=MAX_LINE_BYTES
            )
        except FileNotFoundError:
            raise ContainerError(f"{command[0]} is not on the PATH. Name it in $EVAL_GUARD.") from None
        container = cls(process)
        try:
            container._send(options)
            await container._receive()
        except BaseException:
            await container.stop()
            raise
        return container

    def _send(self, fields: Mapping[str, object]) -> None:
        given = {key: value for key, value in fields.items() if value is not None}
        self._input.write(json.dumps(given).encode() + b"\n")

    async def _receive(self) -> bytes:
        if line := await self._output.readline():
            return line
        raise ContainerError((await self._errors).decode(errors="replace")[-2000:].strip())

    async def run(self, argv: Sequence[str], input: bytes = b"", **options: object) -> Ended:
        """Commands may overlap. Whoever waits reads the next answer, for whomever it is."""
        wanted = next(self._ids)
        self._send({"id": wanted, "argv": argv, "input": base64.b64encode(input).decode(), **options})
        while wanted not in self._answers:
            async with self._reading:
                if wanted not in self._answers:
                    answer = json.loads(await self._receive())
                    outputs = (base64.b64decode(answer[name]) for name in ("stdout", "stderr"))
                    ended = Ended(answer["status"], answer["timedOut"], answer["isCut"], *outputs)
                    self._answers[answer["id"]] = ended
        return self._answers.pop(wanted)

    async def stop(self) -> None:
        if self._process.returncode is None:
            self._process.terminate()
        self._input.close()
        await self._output.read()
        await self._process.wait()
