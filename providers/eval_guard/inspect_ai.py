"""For `inspect eval --sandbox eval-guard`, with a Dockerfile or the name of an image after a colon."""

from pathlib import Path

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    sandboxenv,
)
from inspect_ai.util import SandboxEnvironmentLimits as Limits

from .container import Container, Ended

DEFAULT_IMAGE = "python:3.12-slim"
FILE_ERRORS = {
    b"No such file": FileNotFoundError,
    b"Permission denied": PermissionError,
    b"Is a directory": IsADirectoryError,
}


def _as_bytes(content: str | bytes | None) -> bytes:
    return content.encode() if isinstance(content, str) else content or b""


def _check(ended: Ended) -> None:
    if ended.status != 0:
        error = next((each for words, each in FILE_ERRORS.items() if words in ended.stderr), RuntimeError)
        raise error(ended.stderr.decode(errors="replace"))


@sandboxenv(name="eval-guard")
class Sandbox(SandboxEnvironment):
    def __init__(self, container: Container) -> None:
        super().__init__()
        self._container = container

    @classmethod
    def config_files(cls) -> list[str]:
        return ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml", "Dockerfile"]

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        name = config or DEFAULT_IMAGE
        if not isinstance(name, str) or name.endswith((".yaml", ".yml")):
            raise ValueError("eval-guard takes a Dockerfile or the name of an image, and no compose file.")
        if not (file := Path(name)).is_file():
            return {"default": cls(await Container.start(image=name))}
        text = file.read_text(encoding="utf-8-sig")
        return {"default": cls(await Container.start(context=str(file.resolve().parent), dockerfile=text))}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls)._container.stop()

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        options = {"timeoutSeconds": timeout, "maxOutputBytes": Limits.MAX_EXEC_OUTPUT_SIZE}
        ended = await self._container.run(cmd, _as_bytes(input), cwd=cwd, env=env, user=user, **options)
        stdout, stderr = (output.decode(errors="replace") for output in (ended.stdout, ended.stderr))
        if ended.timed_out:
            raise TimeoutError(f"The command took more than {timeout} s.")
        if ended.is_cut:
            raise OutputLimitExceededError(Limits.MAX_EXEC_OUTPUT_SIZE_STR, stdout + stderr)
        if ended.status == 126 and "Permission denied" in stderr:
            raise PermissionError(stderr)
        return ExecResult(ended.status == 0, ended.status, stdout, stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        argv = ["sh", "-c", 'mkdir -p -- "$(dirname -- "$0")" && tee -- "$0" >/dev/null', file]
        _check(await self._container.run(argv, _as_bytes(contents), env={"LC_ALL": "C"}, user=user))

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        argv = ["head", "-c", str(Limits.MAX_READ_FILE_SIZE + 1), "--", file]
        _check(ended := await self._container.run(argv, env={"LC_ALL": "C"}, user=user))
        if len(ended.stdout) > Limits.MAX_READ_FILE_SIZE:
            raise OutputLimitExceededError(Limits.MAX_READ_FILE_SIZE_STR, None)
        return ended.stdout.decode() if text else ended.stdout
