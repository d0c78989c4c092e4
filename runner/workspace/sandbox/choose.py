"""Which back end this machine uses. Each is tried before it is trusted."""

import os
import shutil
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

from runner.core import files
from runner.core.errors import SetupError
from runner.core.formats.text import one_line
from runner.core.process.launch import Command, run, shell
from runner.core.process.output import Tail
from runner.workspace.sandbox.bubblewrap import BUBBLEWRAP
from runner.workspace.sandbox.landlock import LANDLOCK
from runner.workspace.sandbox.policy import Access, Backend, Policy, Sandbox
from runner.workspace.sandbox.seatbelt import SEATBELT

VARIABLE = "UA_SANDBOX"
_BACKENDS = (SEATBELT,) if sys.platform == "darwin" else (BUBBLEWRAP, LANDLOCK)
_TRIAL = "(echo >../outside) 2>/dev/null; git init --quiet --template= && git hash-object -w --stdin"
_INSTALLS = {"apt-get": "install", "dnf": "install", "zypper": "install", "pacman": "-S", "apk": "add"}
_SWITCHES = {
    "kernel.apparmor_restrict_unprivileged_userns": (1, 0),
    "kernel.unprivileged_userns_clone": (0, 1),
    "user.max_user_namespaces": (0, 15000),
}
_choosing = threading.Lock()


class NoSandbox(SetupError):
    def __init__(self, causes: list[str]) -> None:
        super().__init__(
            f"no sandbox works on this machine ({'; '.join(causes)})",
            "install bubblewrap, or use Linux 5.19 or newer with Landlock; or run with no sandbox, "
            f"by {VARIABLE}=off for this machine or `sandbox: off` in .ua/config.yaml",
        )


def backend(enabled: bool = True) -> Backend | None:
    """None means that the sandbox is switched off. It is never dropped because it does not work."""
    wanted = os.environ.get(VARIABLE, "").strip().lower()
    if not enabled or wanted == "off":
        return None
    names = [candidate.name.lower() for candidate in _BACKENDS]
    if wanted not in ("", "on", *names):
        raise SetupError(f"{VARIABLE} is {wanted!r}", f"set it to off or to {' or '.join(names)}, or leave it out")
    with _choosing:
        return _first_working(wanted if wanted in names else "")


def how_to_do_better() -> str:
    """The commands that this machine lacks for bubblewrap, as far as ua can tell."""
    if BUBBLEWRAP not in _BACKENDS:
        return "give each service on this machine a password"
    commands = []
    if not shutil.which("bwrap") or not shutil.which("nsenter"):
        manager = next(filter(shutil.which, _INSTALLS), "apt-get")
        commands.append(f"sudo {manager} {_INSTALLS[manager]} bubblewrap util-linux")
    for setting, (closed, opened) in _SWITCHES.items():
        if files.read(Path("/proc/sys", setting.replace(".", "/"))) == f"{closed}\n".encode():
            commands.append(
                f"echo {setting}={opened} | sudo tee -a /etc/sysctl.d/60-bubblewrap.conf && sudo sysctl --system"
            )
    if not commands:
        return f"bubblewrap would stop that: leave {VARIABLE} unset, and in a container allow new namespaces"
    return "for bubblewrap, which stops that, run " + " and ".join(f"`{command}`" for command in commands)


@cache
def _first_working(only: str) -> Backend:
    causes = []
    for candidate in _BACKENDS:
        if only in ("", candidate.name.lower()):
            cause = _fault(candidate)
            if not cause:
                return candidate
            causes.append(f"{candidate.name}: {cause}")
    raise NoSandbox(causes)


def _fault(candidate: Backend) -> str:
    """Empty if git works inside, and a write outside fails."""
    with tempfile.TemporaryDirectory(prefix="ua-trial-") as folder:
        inside = Path(folder, "inside")
        inside.mkdir()
        policy = Policy()
        policy.set(Access.WRITE, [inside])
        errors = Tail(400)
        try:
            with candidate.network(()) as policy.network:
                ended = run(Command(shell(_TRIAL), inside, 60, sandbox=Sandbox(candidate, policy)), len, errors.write)
        except SetupError as error:
            return error.message
        if Path(folder, "outside").exists():
            return "it let a write through"
        return "" if ended.ok else one_line(str(errors)) or f"git {ended}"
