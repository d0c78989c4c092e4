"""Bubblewrap: the process gets mounts, process ids and a network of its own, so what is hidden is not there."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from runner.core.process.launch import Launch
from runner.workspace.sandbox import namespace
from runner.workspace.sandbox.landlock_exec import ROOT_CAPABILITIES
from runner.workspace.sandbox.policy import ROOT, Access, Backend, Policy

_TMP = Path("/tmp")
_PROC = Path("/proc")


@contextmanager
def _wrap(policy: Policy, argv: Sequence[str]) -> Iterator[Launch]:
    entering = policy.network.entering if policy.network else ()
    # With no --die-with-parent, a daemon lives until its job ends, and an agent gets time to end cleanly.
    options = ["--unshare-pid", *_capabilities(), *_mounts(policy)]
    # bwrap exits 1 for a program that is missing. `env` exits 127, as a shell does.
    yield Launch([*entering, namespace.program("bwrap"), *options, "--", "/usr/bin/env", *argv])


def _capabilities() -> Iterator[str]:
    """Root would otherwise keep the right to undo the mounts."""
    if os.geteuid() == 0:
        yield from ("--cap-drop", "ALL")
        for name in ROOT_CAPABILITIES:
            yield from ("--cap-add", name)


def _mounts(policy: Policy) -> Iterator[str]:
    """Its root is an empty folder to begin with."""
    emptied = [ROOT]
    if policy.access(ROOT) > Access.HIDDEN:
        yield from ("--ro-bind", "/", "/")
    yield from ("--dev", "/dev", "--proc", "/proc")
    if policy.temp:
        yield from ("--bind", str(policy.temp), str(_TMP))
    for path, access in policy.in_order():
        if path in (ROOT, _PROC) or (path == _TMP and access == Access.HIDDEN and policy.temp):
            continue
        if access == Access.WRITE:
            yield from ("--dev-bind" if path.is_relative_to("/dev") else "--bind", str(path), str(path))
        elif access == Access.READ:
            yield from ("--ro-bind", str(path), str(path))
        elif path.is_dir():
            yield from ("--tmpfs", str(path))
            emptied.append(path)
        else:
            yield from ("--ro-bind", os.devnull, str(path))
    for link, text in policy.links.items():
        if _is_missing(link, policy):
            yield from ("--symlink", text, str(link))
    for path in emptied:  # last, since the mounts below it need folders made in it
        yield from ("--remount-ro", str(path))


def _is_missing(link: Path, policy: Policy) -> bool:
    """One in the job's own /tmp stays from its first step."""
    if policy.temp and link.is_relative_to(_TMP) and os.path.lexists(policy.temp / link.relative_to(_TMP)):
        return False
    return policy.access(link.parent) == Access.HIDDEN and not link.is_relative_to("/dev")


BUBBLEWRAP = Backend("bubblewrap", _wrap, namespace.lent, replaces_tmp=True)
