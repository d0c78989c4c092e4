"""A transcript's text, a stretch at a time, divided into the steps that wrote it."""

import re
from dataclasses import dataclass
from pathlib import Path

from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.core.project.retention import KEEP_DAYS
from runner.workspace import transcript

STRETCH_BYTES = 200_000
_NAME = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{6}")
_HEADING = re.compile(rb"^== \d{4}-\d\d-\d\dT\S+ (.*)\n?", re.MULTILINE)


@dataclass(frozen=True)
class Section:
    offset: int  # of its heading in the file, which names it while the file grows
    heading: str  # empty for one that began before the stretch
    text: str


@dataclass(frozen=True)
class Stretch:
    """`start`, `end` and `size` count the file's bytes."""

    sections: list[Section]
    start: int
    end: int
    size: int

    @property
    def later_end(self) -> int:
        """Of a stretch that overlaps this one, since each drops its first line."""
        return self.end + STRETCH_BYTES // 2


def is_here(repo: Repo, name: str) -> bool:
    """Names come from requests and from commits, so only one in ua's own form is looked for."""
    return bool(_NAME.fullmatch(name)) and (transcript.folder(repo) / f"{name}.log").is_file()


def path_of(repo: Repo, name: str) -> Path:
    if not is_here(repo, name):
        hint = f"transcripts stay on the machine that ran the round, for {KEEP_DAYS} days"
        raise SetupError(f"there is no transcript {name}", hint)
    return transcript.folder(repo) / f"{name}.log"


def read_stretch(path: Path, end: int | None = None) -> Stretch:
    """What comes before the byte `end`, or before the file's end."""
    size = path.stat().st_size
    if end is None or not 0 < end < size:
        end = size
    start = max(0, end - STRETCH_BYTES)
    with path.open("rb") as file:
        file.seek(start)
        data = file.read(end - start)
    if start:
        cut = data.find(b"\n", 0, STRETCH_BYTES // 2) + 1  # the stretch before has all of that line
        data = data[cut:]
        start += cut
    return Stretch(_sections(data, start), start, end, size)


def _sections(data: bytes, start: int) -> list[Section]:
    headings = list(_HEADING.finditer(data))
    first, *ends = [*(heading.start() for heading in headings), len(data)]
    sections = []
    if data[:first].strip():
        sections.append(Section(0, "", _text(data[:first])))
    for heading, end in zip(headings, ends, strict=True):
        sections.append(Section(start + heading.start(), _text(heading[1]), _text(data[heading.end() : end])))
    return sections


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace").strip("\n")
