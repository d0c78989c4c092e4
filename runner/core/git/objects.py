"""Reading and writing git objects, with no index and no working tree."""

import hashlib
import os
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.core.git import damage, trees
from runner.core.git.command import Git, failure
from runner.core.git.long_lived import LongLivedGit
from runner.core.git.loose import LooseObjects
from runner.core.git.reader import Reader
from runner.core.git.ref_files import RefFiles
from runner.core.git.trees import FOLDER, PLAIN, Entry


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
        self._reader = Reader(git, RefFiles(common), hashlib.new(object_format).digest_size)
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

    def size(self, oid: str) -> int:
        return self._reader.size(oid)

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
        return list(self.entries(tree))

    def walk(self, tree: str) -> Iterator[tuple[str, str]]:
        """The path and the blob of each file under a folder."""
        for name, entry in self.entries(tree).items():
            if entry.mode == FOLDER:
                yield from ((f"{name}/{path}", blob) for path, blob in self.walk(entry.oid))
            elif entry.is_file:
                yield name, entry.oid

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

    def entries(self, tree: str) -> Mapping[str, Entry]:
        folder = self._reader.folder(tree)
        return self._reader.entries(folder) if folder else {}

    def entry_at(self, tree: str, path: str) -> Entry | None:
        """None if there is nothing there, or a folder."""
        entry = self._reader.entry_at(self.tree(tree), path)
        return entry if entry and entry.mode != FOLDER else None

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

    def plain_file(self, content: bytes) -> Entry:
        return Entry(PLAIN, self.write(content))

    def edit(self, tree: str, changes: Mapping[str, Entry | None]) -> str:
        """None removes a file. One that is set replaces whatever is in its way, be that a folder or a file above it."""
        return self.write(trees.render(self._edited(self.entries(self.tree(tree)), changes)), "tree")

    def _edited(self, before: Mapping[str, Entry], changes: Mapping[str, Entry | None]) -> dict[str, Entry]:
        entries = dict(before)
        folders: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        files = {}
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                folders[name][rest] = entry
            elif entry:
                files[name] = entry
            else:
                entries.pop(name, None)
        for name, inner_changes in folders.items():
            is_folder = name in entries and entries[name].mode == FOLDER
            inner = self._edited(self.entries(entries.pop(name).oid) if is_folder else {}, inner_changes)
            if inner:
                entries[name] = Entry(FOLDER, self.write(trees.render(inner), "tree"))
        return entries | files

    def scratch_commit(self, tree: str, *parents: str, message: str = "", at: int | None = None) -> str:
        """A commit for ua's own use, which reaches no branch of code: unsigned, and by nobody."""
        who = f"ua <ua@localhost> {int(time.time()) if at is None else at} +0000"
        return self.write_commit(tree, parents, who, who, f"{message}\n".encode(errors="replace"))

    def write_commit(self, tree: str, parents: Sequence[str], author: str, committer: str, message: bytes) -> str:
        lines = [f"tree {tree}", *(f"parent {one}" for one in parents), f"author {author}", f"committer {committer}"]
        return self.write(os.fsencode("\n".join([*lines, "", ""])) + message, "commit")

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
