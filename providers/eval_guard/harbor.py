"""For `harbor run --env eval_guard.harbor:Environment`."""

import io
import tarfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

from .container import Container, ContainerError


class Environment(BaseEnvironment):
    _container: Container | None = None

    @staticmethod
    def type() -> str:
        return "eval-guard"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities(
            disable_internet=True,
            network_allowlist=True,
            network_allowlist_hostnames=True,
            network_allowlist_wildcard_hostnames=True,
            network_allowlist_ipv4_addresses=True,
        )

    def _validate_definition(self) -> None:
        if any(self.environment_dir.glob("docker-compose.y*ml")):
            raise ValueError("eval-guard runs one container, and this task has a docker-compose.yaml.")

    async def start(self, force_build: bool) -> None:
        self._container = await Container.start(
            image=self.task_env_config.docker_image,
            context=str(self.environment_dir.resolve()),
            hosts="public" if self._network_is_public else self.network_policy.allowed_hosts,
            env=self._startup_env(),
            memoryMegabytes=self._effective_memory_mb,
        )
        if workdir := self.task_env_config.workdir:
            await self._as_root('mkdir -p -- "$0"', workdir)
        await self.ensure_dirs(self._mount_targets(writable_only=True))
        await self._upload_environment_dir_after_start()

    async def stop(self, delete: bool) -> None:
        if self._container:
            await self._container.stop()
        self._container = None

    @property
    def _running(self) -> Container:
        if self._container is None:
            raise ContainerError("The container is not running.")
        return self._container

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        user = self._resolve_user(user)
        ended = await self._running.run(
            ["bash", "-c", command],
            cwd=cwd or self.task_env_config.workdir,
            env=self._merge_env(env),
            timeoutSeconds=timeout_sec,
            user=None if user is None else str(user),
        )
        if ended.timed_out:
            raise RuntimeError(f"Command timed out after {timeout_sec} seconds")
        stdout, stderr = (output.decode(errors="replace") for output in (ended.stdout, ended.stderr))
        return ExecResult(stdout=stdout, stderr=stderr, return_code=ended.status)

    async def _as_root(self, script: str, path: str, input: bytes = b"") -> bytes:
        ended = await self._running.run(["sh", "-c", script, path], input, user="root")
        if ended.status != 0 or ended.is_cut:
            raise ContainerError(f"{path}: {ended.stderr.decode(errors='replace') or 'it is over 128 MiB'}")
        return ended.stdout

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        source = Path(source_path)
        script = f'mkdir -p "$(dirname "$0")" && cat >"$0" && chmod {source.stat().st_mode & 0o777:o} "$0"'
        await self._as_root(script, target_path, source.read_bytes())

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
            for path in Path(source_dir).iterdir():
                archive.add(path, path.name)
        await self._as_root('mkdir -p "$0" && tar -xof - -C "$0"', target_dir, buffer.getvalue())

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        content = await self._as_root('cat -- "$0"', source_path)
        Path(target_path).parent.mkdir(parents=True, exist_ok=True)
        Path(target_path).write_bytes(content)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        content = await self._as_root('tar -cf - -C "$0" .', source_dir)
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            # This filter refuses what would lead out of the folder.
            archive.extractall(target_dir, filter="data")
