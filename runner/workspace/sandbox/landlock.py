"""Landlock, which Linux has built in. It can only allow, so hiding a path means allowing all that is beside it."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from runner.core.errors import SetupError
from runner.core.process.launch import Launch
from runner.workspace.sandbox import landlock_exec
from runner.workspace.sandbox.policy import ROOT, Access, Backend, Policy

_OLDEST_ABI = 2  # before Linux 5.19, no file could be moved to another folder
_DEVICES = ("full", "null", "ptmx", "pts", "random", "shm", "tty", "urandom", "zero")


@contextmanager
def _wrap(policy: Policy, argv: Sequence[str]) -> Iterator[Launch]:
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope, abi_version

    if abi_version() < _OLDEST_ABI:
        raise SetupError("this kernel has it switched off, or is older than Linux 5.19")
    read = AccessFS.READ_FILE | AccessFS.EXECUTE | AccessFS.RESOLVE_UNIX
    write_file = read | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
    with Ruleset(handled_net=AccessNet.NONE, scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as ruleset:
        # Build tools list the folders above their own, and a right to one folder is a right to all below it.
        ruleset.allow_path(ROOT, AccessFS.READ_DIR)
        for path, access in _grants(_with_devices(policy)):
            with suppress(OSError):  # it is gone, or closed to this user anyway
                if access == Access.READ:
                    ruleset.allow_path(path, read)
                else:
                    ruleset.allow_path(path, ruleset.handled_fs if Path(path).is_dir() else write_file)
        launcher = [sys.executable, "-I", "-S", landlock_exec.__file__, str(ruleset.fileno())]
        yield Launch([*launcher, *argv], [ruleset.fileno()])


def _with_devices(policy: Policy) -> Policy:
    devices = Policy({Path("/dev"): Access.HIDDEN})
    devices.set(Access.WRITE, [f"/dev/{name}" for name in _DEVICES])
    return Policy({ROOT: Access.READ} | devices.rules | policy.rules)


def _grants(policy: Policy) -> Iterator[tuple[str, Access]]:
    rules = {str(path): access for path, access in policy.in_order()}
    least_below: dict[str, Access] = {}
    for path, access in policy.in_order():
        for parent in map(str, path.parents):
            least_below[parent] = min(access, least_below.get(parent, access))

    def spread(path: str, access: Access) -> Iterator[tuple[str, Access]]:
        least = least_below.get(path, access)
        if least >= access:
            yield path, access
            return
        if least > Access.HIDDEN:
            yield path, least
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if entry.path not in rules and not entry.is_symlink():  # a link could lead to what is hidden
                    yield from spread(entry.path, access)

    for path_text, access in rules.items():
        if access > Access.HIDDEN:
            yield from spread(path_text, access)


LANDLOCK = Backend(
    "Landlock", _wrap, lets_through="a program that ignores the proxy reaches any host, and any port of this machine"
)
