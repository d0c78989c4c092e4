"""Seatbelt, which macOS has built in. Of the rules that match a path, the last one counts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from runner.core.process.launch import Launch
from runner.workspace.sandbox.policy import Access, Backend, Policy

_START = """\
(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))
(deny appleevent-send)
(deny lsopen)
"""
# Every program lists the root as it starts, and `mktemp` ignores TMPDIR.
_END = """
(allow file-read-data (literal "/") (subpath "/dev"))
(allow file-read-data file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/tmp\\."))
"""
_ONLY_LOOPBACK = '(deny network-outbound (remote ip "*:*")) (allow network-outbound (remote ip "localhost:*"))'

# A hidden folder can still be passed through, so that a path below it may be opened again.
_RULES = {
    Access.HIDDEN: "(deny file-read-data file-write* {path}) (deny network-outbound (remote unix-socket {path}))",
    Access.READ: "(allow file-read-data {path}) (deny file-write* {path}) (allow network-outbound (remote unix-socket {path}))",
    Access.WRITE: "(allow file-read-data file-write* {path}) (allow network-outbound (remote unix-socket {path}))",
}


@contextmanager
def _wrap(policy: Policy, argv: Sequence[str]) -> Iterator[Launch]:
    """Paths travel as parameters, so no name can be taken for a part of the profile."""
    rules = []
    parameters = []
    for number, (path, access) in enumerate(policy.in_order()):
        rules.append(_RULES[access].format(path=f'(subpath (param "P{number}"))'))
        parameters += ["-D", f"P{number}={path}"]
    profile = _START + "\n".join(rules) + _END + (_ONLY_LOOPBACK if policy.network else "")
    yield Launch(["/usr/bin/sandbox-exec", "-p", profile, *parameters, "/usr/bin/env", *argv])


SEATBELT = Backend("Seatbelt", _wrap, lets_through="every port of this machine can be reached")
