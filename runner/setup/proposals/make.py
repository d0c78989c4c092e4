"""A Makefile's own targets, on top of the set-up that the project's language needs."""

import re
from dataclasses import replace

from runner.core.git.tracked import Tracked
from runner.setup.proposals.proposal import Proposal, SideCheck

_TESTS = ("test", "tests", "check", "ci", "verify")
_CHECKS = ("build", "lint", "typecheck", "mypy", "check")


def proposals(tracked: Tracked, by_language: list[Proposal]) -> list[Proposal]:
    text = "\n".join(map(tracked.text, ("GNUmakefile", "makefile", "Makefile")))
    targets = re.findall(r"^([\w-]+)\s*:(?!=)", text, re.MULTILINE)
    test = next((name for name in _TESTS if name in targets), "")
    if not test:
        return []
    base = by_language[0] if by_language else Proposal("", "")
    make = f"{base.activate}make"
    installs = [check.installs for check in base.checks]
    own = [SideCheck(f"{make} {name}") for name in _CHECKS if name in targets and name != test]
    if test == "check" and base.tests:  # `make check` is as often the linters alone
        return [replace(base, checks=(SideCheck(f"{make} check"),), install=base.whole_install)]
    if own and installs:  # the targets call the same tools
        base = replace(base, install=base.whole_install)
    return [
        replace(base, source="Makefile", tests=f"{make} {test}", runner=base.tests, checks=tuple(own) or base.checks)
    ]
