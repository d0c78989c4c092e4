"""The files in which git keeps refs, for what git cannot be asked, or not quickly."""

import os
from collections.abc import Iterable
from pathlib import Path

from runner.core import files
from runner.core.errors import Damaged

_SHARED = ("refs/heads/", "refs/remotes/", "refs/tags/", "refs/ua/")  # by all worktrees


class RefFiles:
    def __init__(self, common: Path) -> None:
        self._common = common
        self._is_reftable = (common / "reftable").is_dir()

    def surely_lack(self, name: str) -> bool:
        """True if there is no such ref. False means that git has to be asked."""
        if self._is_reftable or not name.startswith(_SHARED):
            return False
        if os.path.isfile(self._common / name):  # noqa: PTH113 - Path raises for a name that is too long
            return False
        packed_file = self._common / "packed-refs"
        packed = files.read(packed_file)
        if packed == b"" and os.path.isfile(self._common / "logs" / name):  # noqa: PTH113
            raise Damaged(f"the file {packed_file} is empty, and the git ref {name} is gone")
        return os.fsencode(f" {name}\n") not in (packed or b"")

    def surely_lack_any(self, prefix: str) -> bool:
        """The same, for a ref of this name and all that are under it."""
        name = prefix.removesuffix("/")
        if self._is_reftable or not f"{name}/".startswith(_SHARED):
            return False
        has_loose = any(file_names for _, _, file_names in os.walk(self._common / name))
        if has_loose or os.path.isfile(self._common / name):  # noqa: PTH113
            return False
        return os.fsencode(f" {name}") not in (files.read(self._common / "packed-refs") or b"")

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
