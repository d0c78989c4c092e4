"""Data that a later ua has written, and that this one would misread."""

import re

import runner
from runner.core.errors import SetupError

UPGRADE = "upgrade ua; the data is fine"


def require_not_newer(needed: object, what: str) -> None:
    """`needed` is the oldest release that can obey it, such as "0.4"."""
    if _numbers(str(needed)) > _numbers(runner.__version__):
        raise SetupError(f"{what} needs ua {needed}, and this is {runner.__version__}", UPGRADE)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", version)]
