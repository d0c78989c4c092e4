"""Commits as changes: who made each, what its trailers say, and which files it writes."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from runner.core.formats.text import WORD_JOINER
from runner.core.git.repo import Repo
from runner.core.git.trees import Entry
from runner.stable.records import PATHS

_OLDEST_FIRST = ("--topo-order", "--reverse", "--no-show-signature", "--encoding=UTF-8", "--date=raw")
_RAW = ("--raw", "-z", "--no-renames", "--no-abbrev", "--no-relative", "--ignore-submodules=none")
_FORMAT = "%H %P%n%an%n%ae%n%ad%n%s%n%B"
WAITED = {"Needs-You", "Split"}  # the trailers of rounds that the log calls aborted, though nothing failed
_ABSENT = "000000"
_TRAILER = re.compile(r"^Ua-([\w-]+): (.*(?:\n .*)*)", re.MULTILINE)


@dataclass(frozen=True)
class FileEdit:
    """None stands for no file."""

    old: Entry | None
    new: Entry | None


@dataclass(frozen=True)
class CommittedChange:
    commit: str
    parents: Sequence[str]
    author: str
    email: str
    date: str  # in git's raw form
    subject: str
    message: str
    trailers: Mapping[str, str]  # ua's own, less their prefix; one that is repeated has a line for each
    edits: Mapping[str, FileEdit] = field(default_factory=dict)  # by path, less the backlog and the log

    @property
    def time(self) -> int:
        return int(self.date.partition(" ")[0] or 0)

    @property
    def body(self) -> str:
        return _TRAILER.sub("", self.message.partition("\n\n")[2]).strip()

    def number(self, trailer: str) -> float | None:
        return as_number(self.trailers.get(trailer, ""))


def history(repo: Repo, *revisions: str, with_edits: bool = False) -> list[CommittedChange]:
    """Oldest first. A merge has no edits."""
    mark = os.urandom(8).hex()  # which no message or path can hold
    options = [*_OLDEST_FIRST, f"--format={mark}{_FORMAT}{mark}"]
    if with_edits:
        options += [*_RAW, "--diff-merges=off", "--root"]
    parts = repo.git("log", *options, *revisions, "--").split(mark)
    return [_parse_change(head, raw) for head, raw in zip(parts[1::2], parts[2::2], strict=True)]


def edits_between(repo: Repo, old: str, new: str) -> dict[str, FileEdit]:
    return _parse_edits(repo.git("diff-tree", "-r", *_RAW, old, new))


def as_number(trailer: str) -> float | None:
    if re.fullmatch(r"\d+(\.\d+)?", trailer):
        return float(trailer)
    return None


def own_trailers(message: str) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for key, value in _TRAILER.findall(message):
        found.setdefault(key, []).append(value.replace("\n", ""))
    return {key: "\n".join(values) for key, values in found.items()}


def words_in(message: str, key: str) -> tuple[str, ...]:
    """The texts that were written as `Words`, with their line breaks."""
    texts = []
    for value in _values(message, key):
        lines = re.split(r"\n \|(?: |$)", value, flags=re.MULTILINE)
        texts.append("\n".join(line.replace("\n", "") for line in lines))
    return tuple(texts)


def data_in(message: str, key: str) -> list[object]:
    """The values that were written as `Data`, less any that a hook has garbled."""
    found = []
    for value in _values(message, key):
        with suppress(ValueError, RecursionError):
            found.append(json.loads(value.replace("\n ", "").replace(WORD_JOINER, "")))
    return found


def _values(message: str, key: str) -> list[str]:
    if f"Ua-{key}:" not in message:  # which spares a review of thousands the search
        return []
    return [value for found, value in _TRAILER.findall(message) if found == key]


def trailers_of(repo: Repo, commit: str) -> dict[str, str]:
    """Of a commit that the log names, which may be none."""
    if not commit.isalnum():
        return {}
    return own_trailers((repo.objects.read(commit) or b"").decode(errors="replace"))


def _parse_change(head: str, raw: str) -> CommittedChange:
    ids, author, email, date, subject, message = head.split("\n", 5)
    commit, *parents = ids.split()
    return CommittedChange(
        commit, parents, author, email, date, subject, message, own_trailers(message), _parse_edits(raw)
    )


def _parse_edits(raw: str) -> dict[str, FileEdit]:
    fields = raw.lstrip("\0\n").split("\0")[:-1]
    edits = {}
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = details.removeprefix(":").split()
        if path not in PATHS:
            edits[path] = FileEdit(_entry(old_mode, old_id), _entry(new_mode, new_id))
    return edits


def _entry(mode: str, oid: str) -> Entry | None:
    return None if mode == _ABSENT else Entry(mode, oid)
