"""The diffs of many changes at once.

Git first lists the files without opening any. It then compares all but the large ones, which it would read whole
whatever its settings say. If it takes a text for binary, it is asked once more.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from runner.core.git import damage
from runner.core.git.repo import Repo
from runner.core.git.trees import SUBMODULE
from runner.review.diffs.file_diff import FileDiff
from runner.review.diffs.patches import LARGEST_FILE, read_patches


@dataclass
class _Change:
    old: str  # the trees, less the files that are set aside
    new: str
    files: tuple[FileDiff, ...] = ()
    aside: list[FileDiff] = field(default_factory=list)

    def set_aside(self, repo: Repo, files: list[FileDiff]) -> None:
        if not files:
            return
        self.aside += files
        old_paths = [file.old_path or file.path for file in files if not file.is_new]
        new_paths = [file.path for file in files if not file.deleted]
        self.old = repo.objects.edit(self.old, dict.fromkeys(old_paths))
        self.new = repo.objects.edit(self.new, dict.fromkeys(new_paths))

    def all_files(self) -> tuple[FileDiff, ...]:
        if not self.aside:
            return self.files
        return tuple(sorted([*self.files, *self.aside], key=lambda file: file.path))


def read_diffs(repo: Repo, pairs: Sequence[tuple[str, str]], context: int) -> list[tuple[FileDiff, ...]]:
    """For each old and new commit or tree, the files that differ, less the backlog and the log."""
    trees = _look_up(repo, (name for pair in pairs for name in pair), "^{tree}", "%(objectname)")
    changes = [_Change(trees[old], trees[new]) for old, new in pairs]
    _read(repo, changes, "-M100%")

    with_files = [change for change in changes if change.files]
    blobs = (blob for change in with_files for file in change.files for blob in _blobs(file))
    sizes = {blob: int(size) for blob, size in _look_up(repo, blobs, "", "%(objectsize)").items()}
    for change in with_files:
        large = [file for file in change.files if _size(file, sizes) > LARGEST_FILE]
        change.set_aside(repo, [_as_too_large(file, sizes) for file in large])
    _read(repo, with_files, f"-U{context}", "-M")

    with_hidden_text = []
    for change in with_files:
        called_binary = [file for file in change.files if file.binary]
        binaries = [replace(file, size=_size(file, sizes)) for file in called_binary if _is_binary(repo, file)]
        if len(binaries) < len(called_binary):
            change.set_aside(repo, binaries)
            with_hidden_text.append(change)
        elif binaries:
            change.aside += binaries
            change.files = tuple(file for file in change.files if not file.binary)
    _read(repo, with_hidden_text, f"-U{context}", "-M", "--text")
    return [change.all_files() for change in changes]


def _read(repo: Repo, changes: Sequence[_Change], *options: str) -> None:
    diffs = read_patches(repo, [(change.old, change.new) for change in changes], *options)
    for change, files in zip(changes, diffs, strict=True):
        change.files = files


def _look_up(repo: Repo, names: Iterable[str], suffix: str, fact: str) -> dict[str, str]:
    distinct = list(dict.fromkeys(names))
    if not distinct:
        return {}
    request = "".join(f"{name}{suffix}\n" for name in distinct)
    output = repo.git("--no-replace-objects", "cat-file", f"--batch-check={fact}", "--buffer", input=request)
    answers = dict(zip(distinct, output.split("\n"), strict=True))
    for name, answer in answers.items():
        if " " in answer:
            raise damage.missing(name)
    return answers


def _blobs(file: FileDiff) -> list[str]:
    sides = [(file.old_mode, file.old_blob), (file.new_mode, file.new_blob)]
    return [blob for mode, blob in sides if blob and mode != SUBMODULE]


def _size(file: FileDiff, sizes: Mapping[str, int]) -> int:
    return max(sizes.get(file.old_blob, 0), sizes.get(file.new_blob, 0))


def _as_too_large(file: FileDiff, sizes: Mapping[str, int]) -> FileDiff:
    if file.old_blob == file.new_blob:  # it only moved, or changed its mode
        return file
    return replace(file, size=_size(file, sizes), too_large=True)


def _is_binary(repo: Repo, file: FileDiff) -> bool:
    return not all(_is_text(repo.objects.read(blob) or b"") for blob in _blobs(file))


def _is_text(content: bytes) -> bool:
    """To git, one NUL in a comment makes a program binary."""
    if b"\0" not in content:
        return True
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return content.count(b"\0") < len(content) / 10
