"""How many gates run at once. It halves when they are wasted or disturb each other, and widens as changes land."""

import math
import os

_WIDEST_AT_FIRST = 16  # more changes in a row rarely pass
_LONGEST_PAUSE = 20  # landings


class Window:
    def __init__(self, most: int, adapts: bool) -> None:
        self.most = most
        self.adapts = adapts and most > 1
        self._wanted = min(most, _WIDEST_AT_FIRST)
        self._that_cores_allow = most
        self._pause = 0  # in landings, after gates have disturbed each other
        self._pause_left = 0

    @property
    def size(self) -> int:
        return min(self._wanted, self._that_cores_allow) if self.adapts else self.most

    def landed(self) -> None:
        if self._pause_left:
            self._pause_left -= 1
        else:
            self._wanted = min(self.most, self._wanted + 1)
            self._pause_left = self._pause

    def refused(self) -> None:
        """Every gate behind a change that fails is wasted."""
        self._wanted = math.ceil(self.size / 2)

    def disturbed(self) -> None:
        """Each try at a wider window that fails makes the next one later."""
        self._wanted = max(1, self.size // 2)
        self._pause = min(2 * self._pause + 3, _LONGEST_PAUSE)
        self._pause_left = self._pause

    def measured(self, cores_per_gate: float) -> None:
        """More gates than the cores can run would be no faster, and might time out."""
        self._that_cores_allow = math.ceil(_cores() / cores_per_gate) if cores_per_gate else self.most


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
