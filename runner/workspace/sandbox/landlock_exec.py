"""A program of its own: `landlock_exec.py RULESET_FD PROGRAM [ARGUMENT…]` enters the ruleset and becomes PROGRAM.

It starts for every confined command, so it imports next to nothing.
"""

import os
import sys

# What root keeps, by the kernel's numbers: enough to unpack an archive, and to run a server as another user.
ROOT_CAPABILITIES = {
    "CAP_CHOWN": 0,
    "CAP_DAC_OVERRIDE": 1,
    "CAP_FOWNER": 3,
    "CAP_KILL": 5,
    "CAP_SETGID": 6,
    "CAP_SETUID": 7,
}
_CAPABILITY_VERSION_3 = 0x20080522
_PR_SET_NO_NEW_PRIVS = 38
_LANDLOCK_RESTRICT_SELF = 446
_IGNORED_BY_PYTHON = (13, 25)  # SIGPIPE and SIGXFSZ


def _confine(ruleset: int) -> None:
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)

    def require(result: int) -> None:
        if result:
            sys.exit(f"Landlock: {os.strerror(ctypes.get_errno())}")

    if os.geteuid() == 0:
        header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
        sets = (ctypes.c_uint32 * 6)()  # effective, permitted and inheritable; then their upper halves
        require(libc.capget(header, sets))
        kept = sets[1] & sum(1 << number for number in ROOT_CAPABILITIES.values())
        require(libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))
    require(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    require(libc.syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)
    for number in _IGNORED_BY_PYTHON:
        libc.signal(number, None)


if __name__ == "__main__":
    _confine(int(sys.argv[1]))
    os.execv("/usr/bin/env", ["env", *sys.argv[2:]])  # `env` exits 127 for a program that is missing, as a shell does
