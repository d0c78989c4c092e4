"""The one way to run git."""

import errno
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from runner.core.errors import SetupError, UaError
from runner.core.git import damage, ref_locks
from runner.core.git.ref_locks import outwait_lock as outwait_lock
from runner.core.process import marks

# By default git syncs neither loose objects nor refs, and on macOS nothing gets past the disk's own cache.
_SYNCED = ("-c", "core.fsync=objects,reference", "-c", "core.fsyncMethod=fsync")
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LANGUAGE": "C",  # some of git's messages are read, so they have to be in English
    "LC_ALL": "C",
}


class GitError(UaError):
    def __init__(self, message: str, hint: str = "", output: str = "", *, stderr: str = "") -> None:
        """`stderr` is what git itself said, for a caller that must tell one failure from another."""
        super().__init__(message, hint, output)
        self.stderr = stderr


def failure(command: str, stderr: str) -> UaError:
    """The error for a git that failed."""
    return damage.reported(stderr) or GitError(f"git {command} failed: {stderr}", stderr=stderr)


@dataclass(frozen=True)
class GitResult:
    code: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout).removesuffix("\n")


class Git:
    """Runs git in one folder, with fixed options and environment."""

    def __init__(self, folder: Path, *options: str, env: Mapping[str, str] | None = None) -> None:
        self._command = ["git", "-C", str(folder), *_SYNCED, *options]
        self._env = {**_VARIABLES, **(env or {})}

    def __call__(self, *args: str, input: bytes | str | None = None) -> str:
        """The output of a command that must succeed."""
        result = self.attempt(*args, input=input)
        if result.code:
            raise failure(args[0], result.stderr)
        return result.text

    def paths(self, *args: str) -> list[str]:
        """The fields of a command that was given `-z`."""
        return self(*args).split("\0")[:-1]

    def ask(self, *args: str) -> str | None:
        """The output of a command whose failure means "no", unless it met damage or was killed."""
        result = self.attempt(*args)
        if not result.code:
            return result.text
        if result.code < 0 or damage.reported(result.stderr):
            raise failure(args[0], result.stderr or f"it got signal {-result.code}")
        return None

    def attempt(self, *args: str, input: bytes | str | None = None, timeout: float | None = None) -> GitResult:
        if isinstance(input, str):
            input = input.encode(errors="replace")
        with self.running(*args) as process:
            try:
                stdout, stderr = process.communicate(input, timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGTERM)
                return GitResult(-signal.SIGTERM, b"", f"no answer in {timeout:g} seconds")
        if process.returncode == -signal.SIGXFSZ:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        return GitResult(process.returncode, stdout, self.explained(stderr))

    def explained(self, stderr: bytes) -> str:
        """What git said, and the lock's path if it met a locked reftable."""
        said = stderr.decode(errors="replace").strip()
        if ref_locks.REFTABLE_IS_LOCKED not in said:
            return said
        lock = Path(self("rev-parse", "--path-format=absolute", "--git-common-dir"), ref_locks.REFTABLE_LOCK)
        if not lock.parent.is_dir() or "remote rejected" in said:
            return said
        return f"{said}\n{ref_locks.as_git_names(lock)}"

    @contextmanager
    def running(self, *args: str) -> Iterator["subprocess.Popen[bytes]"]:
        """A git with three pipes, which is ended if it outlasts the block."""
        process = self._start(args)
        try:
            yield process
        finally:
            with suppress(BrokenPipeError), process:
                process.terminate()

    def _start(self, args: tuple[str, ...]) -> "subprocess.Popen[bytes]":
        try:
            with marks.starting():
                return subprocess.Popen(
                    [*self._command, *args],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    env=os.environ | self._env,
                    start_new_session=True,  # so it can neither prompt on the terminal nor be cut short by Ctrl-C
                )
        except FileNotFoundError:
            raise SetupError("git is not installed, or not on PATH", "install git 2.38 or newer") from None


def forget_inherited_repository() -> None:
    """Inside a git hook, GIT_DIR and its kin would override -C, for ua and for all that it starts."""
    if not any(name.startswith("GIT_") for name in os.environ):
        return
    git = Git(Path("/"))
    for name in git("rev-parse", "--local-env-vars").split():
        if not name.startswith("GIT_CONFIG_"):
            os.environ.pop(name, None)


def added_setting(key: str, value: str) -> dict[str, str]:
    """The variables that give a child's git one more setting than this process has."""
    given = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(given + 1),
        f"GIT_CONFIG_KEY_{given}": key,
        f"GIT_CONFIG_VALUE_{given}": value,
    }


def is_branch_name(name: str) -> bool:
    """Would git make a branch of exactly this name?"""
    if "\0" in name:  # no program can be given such an argument
        return False
    # Git prints the name that it understood, which for a shorthand such as @{-1} is another.
    return Git(Path("/")).ask("check-ref-format", "--branch", name) == name
