"""GitHub's own program, which holds the user's login."""

import json
import os
from collections.abc import Mapping
from typing import Any

from runner.core.errors import SetupError, UaError
from runner.core.git.repo import Repo
from runner.core.process import launch

_TIMEOUT = 60
_NOT_LOGGED_IN = 4  # see `gh help exit-codes`
_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_FOR_A_PROGRAM = {
    "CLICOLOR_FORCE": "0",
    "GH_FORCE_TTY": "",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_PROMPT_DISABLED": "1",
}


def knows(repo: Repo, host: str) -> bool:
    """A token in the environment does not count: gh would offer it to any host at all."""
    if os.environ.get("GH_HOST", "").lower() == host:
        return True
    return _has_token(repo, host, dict.fromkeys(_TOKENS, ""))


def token(repo: Repo, host: str) -> str:
    """Empty if gh is missing, or is not logged in there."""
    printed = bytearray()
    command = launch.Command(["gh", "auth", "token", f"--hostname={host}"], repo.root, _TIMEOUT, _FOR_A_PROGRAM)
    return printed.decode(errors="replace").strip() if launch.run(command, printed.extend, _discard).ok else ""


def _has_token(repo: Repo, host: str, env: Mapping[str, str]) -> bool:
    command = launch.Command(
        ["gh", "auth", "token", f"--hostname={host}"], repo.root, _TIMEOUT, _FOR_A_PROGRAM | dict(env)
    )
    return launch.run(command, _discard, _discard).ok


def _discard(_: bytes) -> None:
    pass


def api(repo: Repo, host: str, method: str, path: str, fields: Mapping[str, str] | None = None) -> Any:
    argv = ["gh", "api", f"--hostname={host}", f"--method={method}", path]
    if fields:
        argv.append("--input=-")
    command = launch.Command(argv, repo.root, _TIMEOUT, _FOR_A_PROGRAM, stdin=json.dumps(fields).encode())
    stdout = bytearray()
    stderr = bytearray()
    exit = launch.run(command, stdout.extend, stderr.extend)
    output = (stdout + b"\n" + stderr).decode(errors="replace")
    log_in = f"run `gh auth login --hostname {host}`"
    if exit.code in launch.NOT_RUNNABLE:
        raise SetupError("gh is not installed, or not on PATH", f"install GitHub's gh and {log_in}")
    if exit.code == _NOT_LOGGED_IN or (not exit.ok and not _has_token(repo, host, {})):
        raise SetupError(f"gh is not logged in to {host}", log_in)
    if not exit.ok:
        raise UaError(f"gh {exit}", f"check `gh auth status --hostname {host}`", output)
    try:
        return json.loads(stdout)
    except ValueError:
        raise UaError(f"{host} did not answer as GitHub does", "check `git config ua.forge`", output) from None
