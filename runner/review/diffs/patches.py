"""One `git diff-tree` for any number of pairs of trees, read as it writes, in bounded memory."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import IO, Any

from runner.core.git.command import Git, failure
from runner.core.git.repo import Repo
from runner.review.diffs.file_diff import FileDiff
from runner.stable.records import PATHS

LARGEST_FILE = 8 * 10**6  # git holds both sides of a file in memory, many times over
# Bytes of hunks that are kept. Lines past these are only counted.
ROOM_FOR_FILE = 2 * 10**6
ROOM_FOR_PAIR = 16 * 10**6
ROOM_FOR_ALL = 200 * 10**6

_END_OF_PAIR = b"end\n"  # git repeats any line that names no object
_SETTINGS = (
    f"core.bigFileThreshold={LARGEST_FILE}",
    f"core.attributesFile={os.devnull}",
    "core.quotePath=true",
    "core.fsmonitor=false",
    "diff.suppressBlankEmpty=false",
)
_OPTIONS = (
    "--stdin",
    "-r",
    "--raw",
    "--no-abbrev",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=none",
    "--submodule=short",
    "-l1000",
)
_WITHOUT_RECORDS = [f":(top,exclude){path}" for path in PATHS]


@dataclass
class _Patch:
    lines: list[bytes] = field(default_factory=list)
    binary: bool = False
    cut_added: int = 0
    cut_removed: int = 0


def read_patches(repo: Repo, trees: Sequence[tuple[str, str]], *options: str) -> list[tuple[FileDiff, ...]]:
    """Without the option -U, git opens no file, and there are no hunks."""
    if not trees:
        return []
    request = b"".join(f"{old} {new}\n".encode() + _END_OF_PAIR for old, new in trees)
    with tempfile.TemporaryDirectory(prefix="ua-") as empty, ThreadPoolExecutor() as threads:
        git = _without_attributes(repo, Path(empty))
        process: Any
        with git.running("diff-tree", *_OPTIONS, *options, "--", *_WITHOUT_RECORDS) as process:
            threads.submit(_send, process.stdin, request)
            complaints = threads.submit(process.stderr.read)
            with process.stdout:
                diffs = list(_read_pairs(process.stdout))
            failed = process.wait() != 0
            stderr = complaints.result().decode(errors="replace").strip()
    if failed or len(diffs) != len(trees):
        raise failure("diff-tree", stderr)
    return diffs


def _without_attributes(repo: Repo, empty: Path) -> Git:
    """A .gitattributes can call text binary, and the other way round. So git gets no checkout and no index."""
    options = ["--no-replace-objects", f"--git-dir={repo.git_dir}", f"--work-tree={empty}"]
    for setting in _SETTINGS:
        options += ["-c", setting]
    env = {
        "GIT_INDEX_FILE": str(empty / "index"),
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_LITERAL_PATHSPECS": "0",
        "GIT_ICASE_PATHSPECS": "0",
        "GIT_DIFF_OPTS": "",
        "GIT_FLUSH": "0",
    }
    return Git(empty, *options, env=env)


def _send(stdin: IO[bytes], request: bytes) -> None:
    with suppress(BrokenPipeError), stdin:
        stdin.write(request)


def _read_pairs(output: IO[bytes]) -> Iterator[tuple[FileDiff, ...]]:
    """For each pair git writes a line about each file, and then their patches in the same order."""
    room = ROOM_FOR_ALL
    while output.readline():  # the ids of the two trees
        entries = []
        line = output.readline()
        while line.startswith(b":"):
            entries.append(line)
            line = output.readline()
        patches: list[_Patch] | None = []
        if line != _END_OF_PAIR:
            patches = _read_pair(output, min(room, ROOM_FOR_PAIR))
        if patches is None:
            return
        remaining = iter(patches) if patches else repeat(_Patch())
        files = tuple(_file_diff(entry, remaining) for entry in entries)
        room -= sum(len(file.hunks) for file in files)
        yield files


def _read_pair(output: Iterable[bytes], room: int) -> list[_Patch] | None:
    """None if git stopped short."""
    patches: list[_Patch] = []
    patch = _Patch()
    in_hunks = False
    room_for_file = 0
    for line in output:
        if line == _END_OF_PAIR:
            return patches
        if line.startswith(b"diff "):
            patch = _Patch()
            patches.append(patch)
            in_hunks = False
            room_for_file = min(room, ROOM_FOR_FILE)
        elif in_hunks or line.startswith(b"@@"):
            in_hunks = True
            room_for_file -= len(line)
            if room_for_file >= 0:
                room -= len(line)
                patch.lines.append(line)
            elif line.startswith(b"+"):
                patch.cut_added += 1
            elif line.startswith(b"-"):
                patch.cut_removed += 1
        elif line.startswith(b"Binary files "):
            patch.binary = True
    return None


def _file_diff(entry: bytes, remaining: Iterator[_Patch]) -> FileDiff:
    details, *names = entry[1:-1].decode().split("\t")
    old_mode, new_mode, old_blob, new_blob, status = details.split()
    patch = next(remaining)
    if status == "T":  # a file that became a link, say, is removed in one patch and added in the next
        addition = next(remaining)
        patch = _Patch(
            lines=patch.lines + addition.lines,
            binary=patch.binary or addition.binary,
            cut_added=addition.cut_added,
            cut_removed=patch.cut_removed,
        )
    if status == "A":
        old_mode = old_blob = ""
    if status == "D":
        new_mode = new_blob = ""
    return FileDiff(
        path=_unquoted(names[-1]),
        deleted=status == "D",
        binary=patch.binary,
        hunks=b"".join(patch.lines).decode(errors="surrogateescape").removesuffix("\n"),
        old_path=_unquoted(names[0]) if status.startswith("R") else "",
        old_mode=old_mode,
        new_mode=new_mode,
        old_blob=old_blob,
        new_blob=new_blob,
        cut_added=patch.cut_added,
        cut_removed=patch.cut_removed,
    )


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    as_bytes = name[1:-1].encode().decode("unicode_escape").encode("latin-1")
    return os.fsdecode(as_bytes)
