"""A transcript's text, a stretch at a time, divided into the steps that wrote it."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from runner.agents.presets import PRESETS
from runner.agents.presets.acts import Act, ActKind
from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.core.project.retention import KEEP_DAYS
from runner.workspace import transcript

STRETCH_BYTES = 200_000
_NAME = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{6}")
_OF_AGENT = "agent: "
_WORKSPACE = re.compile(r"(?<!\S)/\S*?/work-\d+/[^/\s]+/")
_HEADING = re.compile(rb"^== (\d{4}-\d\d-\d\dT\S+) (.*)\n?", re.MULTILINE)


@dataclass(frozen=True)
class Section:
    offset: int  # of its heading in the file, which names it while the file grows
    heading: str  # empty for one that began before the stretch
    text: str
    time: str = ""

    @cached_property
    def acts(self) -> list[Act]:
        """What the agent did, if this is the output of a known program. A command of the user's may call any."""
        if self.heading and not self.heading.startswith(_OF_AGENT):
            return []
        for preset in PRESETS.values():
            acts = preset.acts(self.text)
            if acts is not None:
                return [_with_short_paths(act) for act in acts]
        return []


def _with_short_paths(act: Act) -> Act:
    if act.kind in (ActKind.EDITED, ActKind.USED):
        return replace(act, text=_WORKSPACE.sub("", act.text))
    return act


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


def read_whole(path: Path) -> list[Section]:
    return _sections(path.read_bytes(), 0)


def _sections(data: bytes, start: int) -> list[Section]:
    headings = list(_HEADING.finditer(data))
    first, *ends = [*(heading.start() for heading in headings), len(data)]
    sections = []
    if data[:first].strip():
        sections.append(Section(0, "", _text(data[:first])))
    for heading, end in zip(headings, ends, strict=True):
        text = _text(data[heading.end() : end])
        sections.append(Section(start + heading.start(), _text(heading[2]), text, time=_text(heading[1])))
    return sections


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace").strip("\n")
