"""Looking objects up, and telling what is absent from what is damaged.

Git answers "missing" for both. So after that answer the name is followed step by step: it is absent only if a
sound ref store or a sound tree does not list it.
"""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from runner.core.errors import Damaged
from runner.core.git import damage, trees
from runner.core.git.command import Git
from runner.core.git.long_lived import LongLivedGit
from runner.core.git.ref_files import RefFiles
from runner.core.git.trees import FOLDER, SUBMODULE, Entry

_INFO = b"info "
_CONTENTS = b"contents "
_NO_OBJECT = (" missing", " ambiguous", " submodule")
_HEX = re.compile(r"[0-9a-f]{7,}")
_PEELED = re.compile(r"(.+)\^\{(commit|tree)\}")
_REMEMBERED = 64
_REMEMBERED_FILES = 8  # which may be large


class _Found(NamedTuple):
    oid: str
    kind: str
    size: int
    data: bytes  # empty, unless the contents were asked for


class Reader:
    def __init__(self, git: Git, ref_files: RefFiles, hash_size: int) -> None:
        self._git = git
        self._ref_files = ref_files
        self._hash_size = hash_size
        self._cat_file = LongLivedGit(git, "cat-file", "--batch-command")
        # Most absent paths are asked of one commit, and an object never changes.
        self._root_of_id = lru_cache(_REMEMBERED)(self._root)
        self.entries = lru_cache(_REMEMBERED)(self._entries)
        self.read_unchanging = lru_cache(_REMEMBERED_FILES)(self.read)

    def id(self, name: str) -> str | None:
        found = self._find(_INFO, name)
        return found.oid if found else None

    def read(self, name: str) -> bytes | None:
        found = self._find_promised(_CONTENTS, name)
        return found.data if found else None

    def size(self, oid: str) -> int:
        return self._require(_INFO, oid).size

    def folder(self, name: str) -> str | None:
        """The id of the tree that `name` is or has. None if it is absent, or a file."""
        found = self._find_promised(_INFO, name)
        if not found or found.kind == "blob":
            return None
        if found.kind == "tree":
            return found.oid
        return self.id(f"{found.oid}^{{tree}}")

    def entry_at(self, tree: str, path: str) -> Entry | None:
        entry: Entry | None = Entry(FOLDER, tree)
        for name in path.split("/"):
            if not entry or entry.mode != FOLDER:
                return None
            entry = self.entries(entry.oid).get(name)
        return entry

    def restart(self) -> None:
        self._cat_file.restart()

    def _is_id(self, name: str) -> bool:
        return len(name) == 2 * self._hash_size and bool(_HEX.fullmatch(name))

    def _find_promised(self, request: bytes, name: str) -> _Found | None:
        """Whoever has an object's full id got it from something that refers to it."""
        if self._is_id(name):
            return self._require(request, name)
        return self._find(request, name)

    def _find(self, request: bytes, name: str) -> _Found | None:
        if "\n" in name or "\0" in name:  # either would end the request
            return None
        found = self._ask(request, name)
        if found:
            return found
        oid = self._follow(name)
        if not oid:
            return None
        return self._require(request, oid, name)  # it is there if a ref has moved meanwhile

    def _require(self, request: bytes, oid: str, name: str = "") -> _Found:
        found = self._ask(request, oid)
        if not found:
            raise damage.missing(oid, name)
        return found

    def _ask(self, request: bytes, name: str) -> _Found | None:
        with self._cat_file.say(request + os.fsencode(name)) as answer:
            header = answer.line()
            if header.endswith(_NO_OBJECT):
                error = damage.reported(answer.stderr) if answer.stderr else None
                if error:
                    raise error
                return None
            oid, kind, size = header.split()
            try:
                data = answer.take(int(size)) if request == _CONTENTS else b""
            except Damaged:
                raise damage.unreadable(oid, name, answer.stderr) from None
            return _Found(oid, kind, int(size), data)

    def _follow(self, name: str) -> str | None:
        """The id that `name` leads to, whether or not that object is there."""
        revision, colon, path = name.partition(":")
        if colon:
            return self._follow_path(revision, path)
        peeled = _PEELED.fullmatch(name)
        if peeled:
            return self._peel(peeled[1], peeled[2])
        if _HEX.fullmatch(name):
            return None
        oid = self._git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        if not oid:
            self._ref_files.require_not_lost(name)
        return oid

    def _peel(self, name: str, kind: str) -> str | None:
        found = self._find(_CONTENTS, name)
        while found and found.kind != kind:
            if found.kind not in ("tag", "commit"):
                return None
            target = found.data.split(maxsplit=2)[1].decode()  # the first line of either names it
            found = self._require(_CONTENTS, target, name)
        return found.oid if found else None

    def _follow_path(self, revision: str, path: str) -> str | None:
        oid = self._root_of_id(revision) if self._is_id(revision) else self._root(revision)
        if not oid or not path:
            return oid
        entry = self.entry_at(oid, path)
        if not entry or entry.mode == SUBMODULE:
            return None
        return entry.oid

    def _root(self, revision: str) -> str | None:
        return self.folder(revision) if revision else None

    def _entries(self, tree: str) -> Mapping[str, Entry]:
        return trees.parse(self._require(_CONTENTS, tree).data, self._hash_size)
