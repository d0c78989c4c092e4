"""The files that differ between two trees."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from runner.core.git import lfs
from runner.core.git.repo import Repo
from runner.core.git.trees import SUBMODULE, Entry

RAW = ("--raw", "-z", "--no-renames", "--no-abbrev", "--no-relative", "--ignore-submodules=none")
LARGEST_CONTENT = 50 * 2**20  # of a file that ua reads whole
_ABSENT = "000000"
_CHUNK = 16 * 2**20
_OVERLAP = 2**16  # so that nothing is missed where two chunks meet


@dataclass(frozen=True)
class ChangedFile:
    path: str
    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str

    @property
    def is_new(self) -> bool:
        return self.old_mode == _ABSENT

    @property
    def is_deleted(self) -> bool:
        return self.new_mode == _ABSENT

    @property
    def old(self) -> Entry | None:
        return None if self.is_new else Entry(self.old_mode, self.old_blob)

    @property
    def new(self) -> Entry | None:
        return None if self.is_deleted else Entry(self.new_mode, self.new_blob)


def changed_files(raw: str) -> list[ChangedFile]:
    """From what git prints with the options `RAW`."""
    fields = raw.lstrip("\0\n").split("\0")[:-1]
    pairs = zip(fields[::2], fields[1::2], strict=True)
    return [ChangedFile(path, *details.removeprefix(":").split()[:4]) for details, path in pairs]


@dataclass(frozen=True)
class Diff:
    repo: Repo
    old: str
    new: str

    @cached_property
    def files(self) -> list[ChangedFile]:
        return changed_files(self.repo.git("diff-tree", "-r", *RAW, self.old, self.new))

    @cached_property
    def written(self) -> list[ChangedFile]:
        """The files with content that is new. One that was only moved has none."""
        known = {file.old_blob for file in self.files}
        present = (file for file in self.files if not file.is_deleted and file.new_mode != SUBMODULE)
        return [file for file in present if file.new_blob not in known]

    @property
    def present_paths(self) -> tuple[str, ...]:
        return tuple(file.path for file in self.files if not file.is_deleted)

    def old_content(self, file: ChangedFile) -> bytes:
        return self._content(file.old_mode, file.old_blob)

    def new_content(self, file: ChangedFile) -> bytes:
        return self._content(file.new_mode, file.new_blob)

    def added_lines(self, file: ChangedFile) -> dict[int, str]:
        """By their numbers, from 1. One that was only indented anew is not among them."""
        old = [line.strip() for line in self.old_content(file).split(b"\n")]
        new = [line.strip() for line in self.new_content(file).split(b"\n")]
        kept = {
            at + step for _, at, size in SequenceMatcher(None, old, new).get_matching_blocks() for step in range(size)
        }
        return {at + 1: line.decode(errors="replace") for at, line in enumerate(new) if at not in kept}

    def old_size(self, file: ChangedFile) -> int:
        return self._size(file.old_mode, file.old_blob)

    def _size(self, mode: str, blob: str) -> int:
        return 0 if mode in (_ABSENT, SUBMODULE) else self.repo.objects.size(blob)

    def _content(self, mode: str, blob: str) -> bytes:
        """A change may delete or cut down a file that is too large to read, and cannot leave one."""
        if not 0 < self._size(mode, blob) <= LARGEST_CONTENT:
            return b""
        return self.repo.objects.read(blob) or b""

    def pushed_content(self, file: ChangedFile) -> Iterator[bytes]:
        """In pieces, all that a push of the file would send: for one in LFS, more than its pointer."""
        content = self.new_content(file)
        yield content
        if pointer := lfs.POINTER.match(content):
            name = pointer[1].decode()
            stored = self.repo.lfs_objects / name[:2] / name[2:4] / name
            if stored.is_file():
                with stored.open("rb") as large:
                    for start in range(0, stored.stat().st_size, _CHUNK):
                        large.seek(start)
                        yield large.read(_CHUNK + _OVERLAP)
