"""The files in which git keeps refs, for what git cannot be asked."""

import os
from collections.abc import Iterable
from pathlib import Path

from runner.core import files
from runner.core.errors import Damaged


class RefFiles:
    def __init__(self, common: Path) -> None:
        self._common = common
        self._is_reftable = (common / "reftable").is_dir()

    def require_not_lost(self, absent: str) -> None:
        """A power cut may have emptied the file of packed refs, which git takes for a sound one."""
        packed = self._common / "packed-refs"
        if packed.is_file() and not packed.stat().st_size and os.path.lexists(self._common / "logs" / absent):
            raise Damaged(f"the file {packed} is empty, and the git ref {absent} is gone")

    def discard(self, ref: str) -> None:
        """Git will neither move nor delete a ref whose file is broken."""
        (self._common / ref).unlink(missing_ok=True)

    def sync(self, refs: Iterable[str]) -> None:
        """Git syncs a ref's new file, but not the rename that puts it in place."""
        folders = {Path(ref).parent for ref in refs}
        if self._is_reftable:
            folders = {Path("reftable")}
        for folder in folders:
            files.sync(self._common / folder)
