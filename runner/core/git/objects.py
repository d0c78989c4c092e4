"""Reading and writing git objects, with no index and no working tree."""

import hashlib
import os
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from runner.core.git import damage
from runner.core.git.command import Git, failure
from runner.core.git.long_lived import LongLivedGit
from runner.core.git.loose import LooseObjects
from runner.core.git.reader import FOLDER, Reader, tree_entries
from runner.core.git.ref_files import RefFiles

_FILE = b"100644"


@dataclass(frozen=True)
class Merged:
    tree: str  # holds conflict markers where `conflicts` is not empty
    conflicts: tuple[str, ...] = ()


class Objects:
    def __init__(self, git: Git, common: Path, object_format: str) -> None:
        """`common` is the git folder that all worktrees share."""
        self.loose = LooseObjects(common / "objects")
        self._git = git
        self._object_format = object_format
        self._hash_size = hashlib.new(object_format).digest_size
        self._reader = Reader(git, RefFiles(common), self._hash_size)
        self._writers = {
            kind: LongLivedGit(git, "hash-object", "-w", "-t", kind, "--no-filters", "--stdin-paths")
            for kind in ("blob", "tree", "commit")
        }
        self._writing = threading.Lock()

    def id(self, name: str) -> str | None:
        """The object that `name` (a ref, `REV:path`, …) stands for. None if it is absent; damage is an error."""
        return self._reader.id(name)

    def read(self, name: str) -> bytes | None:
        """None if there is no such ref or path. An object that is asked for by its id has to be there."""
        return self._reader.read(name)

    def read_in(self, commit: str, path: str) -> bytes | None:
        """A file of the commit that has this id. It cannot change, so the latest few are remembered."""
        return self._reader.read_unchanging(f"{commit}:{path}")

    def tree(self, name: str) -> str:
        tree = self.id(f"{name}^{{tree}}")
        if tree is None:
            raise damage.missing(name)
        return tree

    def names(self, tree: str) -> list[str]:
        """What a folder holds; nothing if there is no such folder."""
        return [name for _, name, _ in self.entries(tree)]

    def walk(self, tree: str) -> Iterator[tuple[str, str]]:
        """The path and the blob of each file under a folder."""
        for mode, name, oid in self.entries(tree):
            if mode == FOLDER:
                yield from ((f"{name}/{path}", blob) for path, blob in self.walk(oid))
            elif mode.startswith(b"100"):
                yield name, oid

    def read_all(self, tree: str) -> Iterator[bytes]:
        """The content of each file under a folder. For thousands, this is far quicker than asking for each."""
        folder = self._reader.folder(tree)
        blobs = self._git("ls-tree", "-r", "--object-only", folder) if folder else ""
        if not blobs:
            return
        result = self._git.attempt("cat-file", "--batch=%(objectsize)", "--buffer", input=blobs)
        if result.code:
            raise failure("cat-file", result.stderr)
        data = result.stdout
        at = 0
        while at < len(data):
            start = data.index(b"\n", at) + 1
            header = data[at:start].split()
            if len(header) > 1:
                raise damage.reported(result.stderr) or damage.missing(header[0].decode(), tree)
            at = start + int(header[0]) + 1
            yield data[start : at - 1]

    def entries(self, tree: str) -> Iterator[tuple[bytes, str, str]]:
        """The mode, the name and the id of all that a folder holds."""
        folder = self._reader.folder(tree)
        if folder:
            yield from tree_entries(self.read(folder) or b"", self._hash_size)

    def write(self, data: bytes, kind: str = "blob") -> str:
        self.loose.discard_if_damaged(self.hash(data, kind))
        with self._writing, tempfile.NamedTemporaryFile(prefix="ua-") as file:
            file.write(data)
            file.flush()
            with self._writers[kind].say(os.fsencode(Path(file.name))) as answer:
                return answer.line()

    def restart(self) -> None:
        """After a gc. A long-lived git goes on believing in the packs that it has seen."""
        self._reader.restart()
        for writer in self._writers.values():
            writer.restart()

    def hash(self, data: bytes, kind: str = "blob") -> str:
        """The id that an object has, or would have."""
        digest = hashlib.new(self._object_format, f"{kind} {len(data)}\0".encode())
        digest.update(data)
        return digest.hexdigest()

    def edit(self, tree: str, blobs: Mapping[str, str | None]) -> str:
        """`tree` with each path set to its blob, or removed for None."""
        return self.write(self._edited(self.read(self.tree(tree)) or b"", blobs), "tree")

    def _edited(self, tree: bytes, blobs: Mapping[str, str | None]) -> bytes:
        folders: dict[str, dict[str, str | None]] = defaultdict(dict)
        for path, blob in blobs.items():
            name, _, rest = path.partition("/")
            if rest:
                folders[name][rest] = blob
            else:
                start, end = self._locate(tree, name, _FILE)
                tree = tree[:start] + _entry(_FILE, name, blob) + tree[end:]
        for name, inner in folders.items():
            start, end = self._locate(tree, name, FOLDER)
            old = self.read(tree[end - self._hash_size : end].hex()) if end > start else None
            new = self._edited(old or b"", inner)
            tree = tree[:start] + _entry(FOLDER, name, self.write(new, "tree") if new else None) + tree[end:]
        return tree

    def _locate(self, tree: bytes, name: str, mode: bytes) -> tuple[int, int]:
        """The bytes that the entry takes, or the empty range where it belongs."""
        wanted, at = _sort_key(mode, os.fsencode(name)), 0
        while at < len(tree):
            nul = tree.index(b"\0", at)
            key, end = _sort_key(*tree[at:nul].split(b" ", 1)), nul + 1 + self._hash_size
            if key >= wanted:
                return at, end if key == wanted else at
            at = end
        return at, at

    def scratch_commit(self, tree: str, *parents: str, message: str = "", at: int | None = None) -> str:
        """A commit for ua's own use, which reaches no branch of code: unsigned, and by nobody."""
        who = f"ua <ua@localhost> {int(time.time()) if at is None else at} +0000"
        lines = [f"tree {tree}", *(f"parent {p}" for p in parents), f"author {who}", f"committer {who}"]
        return self.write("\n".join([*lines, "", message, ""]).encode(errors="replace"), "commit")

    def merge(self, ancestor: str, ours: str, theirs: str) -> Merged:
        """A three-way merge of trees."""
        if ancestor == ours or ours == theirs:
            return Merged(theirs)
        if ancestor == theirs:
            return Merged(ours)
        # merge-tree learns to take an ancestor only in git 2.40, so give it a history that has this one.
        root = self.scratch_commit(ancestor)
        sides = [self.scratch_commit(tree, root) for tree in (ours, theirs)]
        result = self._git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides)
        if result.code > 1 or not result.stdout:
            raise failure("merge-tree", result.stderr)
        tree, *conflicts = result.text.split("\0")[:-1]
        return Merged(tree, tuple(conflicts) or (("(a renamed folder)",) if result.code else ()))


def _sort_key(mode: bytes, name: bytes) -> bytes:
    return name + b"/" if mode == FOLDER else name


def _entry(mode: bytes, name: str, oid: str | None) -> bytes:
    return mode + b" " + os.fsencode(name) + b"\0" + bytes.fromhex(oid) if oid else b""
