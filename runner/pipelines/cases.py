"""Cases on `ua/state`: each one's file, its events, and an index of what each stage holds."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from runner.core.errors import SetupError
from runner.core.formats.text import printable
from runner.core.git import sharing
from runner.core.git.state import State, digest, shard
from runner.workflows.store.causes import Chain

MAX_KEY = 300
ROLES = ("origin", "conversation", "work", "automation")

# The statuses of a review.
PENDING = "pending"
APPROVED = "approved"
OUTDATED = "outdated"

# The kinds of timeline entry on which a decision depends.
ADDED = "added"
EDITED = "edited"
AUTOMATION_STARTED = "automation started"


@dataclass(frozen=True)
class Lease:
    owner: str
    token_hash: str
    until: float
    since: float = 0


@dataclass(frozen=True)
class CaseReview:
    status: str = PENDING
    by: str = ""
    version: int = 0  # that was decided on
    reason: str = ""


@dataclass(frozen=True)
class Suggestion:
    stage: str
    by: str
    reason: str = ""
    run: str = ""  # that made it


@dataclass(frozen=True)
class Link:
    kind: str  # item or run
    target: str
    role: str
    run: str = ""  # that made it
    retired: bool = False


@dataclass(frozen=True)
class Automation:
    """The latest that entering a stage called for. Its run is the ledger's entry."""

    stage: str
    entry: int  # the version at which the case entered
    chain: Chain
    generation: int = 1
    run: str = ""  # none while it waits for blockers or an approval
    outcome: str = ""  # the run's status, once it has ended
    saved: bool = False


@dataclass(frozen=True)
class Hold:
    """One reason that a move is not made."""

    code: str
    detail: str
    mend: str = ""  # the hint; stored cases and --json know it by this name


@dataclass(frozen=True)
class Case:
    pipeline: str
    key: str
    stage: str = ""
    version: int = 0
    fields: dict[str, Any] = field(default_factory=dict)
    documents: dict[str, str] = field(default_factory=dict)  # each one's blob
    ended: str = ""  # done or cancelled
    retired: bool = False
    parent: str = ""
    children: tuple[str, ...] = ()
    blockers: tuple[str, ...] = ()
    dependents: tuple[str, ...] = ()
    drift: tuple[str, ...] = ()  # blockers that were edited since this case last changed
    reviews: dict[str, CaseReview] = field(default_factory=dict)
    suggestion: Suggestion | None = None
    lease: Lease | None = None
    links: tuple[Link, ...] = ()
    automation: Automation | None = None
    held: Hold | None = None  # why it has not moved by itself
    advanced: tuple[str, ...] = ()  # marks of the sets of children that have moved it
    run: str = ""  # that made it
    place: int = 0  # in its stage's index

    @property
    def address(self) -> str:
        return f"{self.pipeline}/{self.key}"

    @property
    def is_in_review(self) -> bool:
        return self.stage in self.reviews

    @property
    def over(self) -> bool:
        return self.retired or bool(self.ended)


@dataclass(frozen=True)
class TimelineEntry:
    """An event in a case's life."""

    at: float
    kind: str
    actor: str
    version: int  # the case's, after it
    detail: dict[str, Any] = field(default_factory=dict)


def as_key(text: str) -> str:
    key = unicodedata.normalize("NFC", text).strip()
    if not key or len(key) > MAX_KEY or re.search("[\0\ud800-\udfff]", key):
        raise SetupError(f"{printable(key)[:40]!r} cannot be a key", f"give text of 1 to {MAX_KEY} characters")
    return key


def with_address(addresses: tuple[str, ...], wanted: str) -> tuple[str, ...]:
    if wanted in addresses:
        return addresses
    return (*addresses, wanted)


def without_address(addresses: tuple[str, ...], unwanted: str) -> tuple[str, ...]:
    return tuple(address for address in addresses if address != unwanted)


@lru_cache(maxsize=64)
def _safe(name: str) -> str:
    """One step of a path, whatever the name holds."""
    return re.sub(r"^\.|[^\w.-]", _percent_encoded, name)


def _percent_encoded(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="replace"))


@lru_cache(maxsize=64)
def _file(address: str) -> str:
    pipeline, _, key = address.partition("/")
    return f"{_safe(pipeline)}/{shard(digest(key), 2)}/{_safe(key)}.json"


def needs_of(address: str) -> tuple[str, str]:
    """The case's own, and its timeline."""
    return f"cases/{_file(address)}", f"timelines/{_file(address)}"


def find(state: State, address: str) -> Case | None:
    return state.load(f"cases/{_file(address)}", Case)


def get(state: State, address: str) -> Case:
    pipeline, slash, key = address.strip().partition("/")
    if not (pipeline and slash):
        raise SetupError(f"{address!r} is not a case's address", "write PIPELINE/KEY")
    case = find(state, f"{pipeline}/{as_key(key)}")
    if not case:
        hint = f"see `ua case list {pipeline}`"
        if state.repo.has_remotes and not sharing.of(state):
            hint += f". {sharing.NOT_SHARED}"
        raise SetupError(f"there is no case {address}", hint)
    return case


def put(state: State, case: Case) -> Case:
    state.put(f"cases/{_file(case.address)}", case)
    return case


def everything(state: State, pipeline: str = "") -> list[Case]:
    return state.load_all(f"cases/{_safe(pipeline)}".rstrip("/"), Case)


def tree_of(state: State, pipeline: str) -> str | None:
    """It changes when any of the pipeline's cases does."""
    return state.id(f"cases/{_safe(pipeline)}")


def survey(state: State, pipeline: str) -> None:
    state.survey(f"cases/{_safe(pipeline)}")


def preload_timelines(state: State) -> None:
    state.preload("timelines")


def history(state: State, address: str) -> list[TimelineEntry]:
    return state.load(f"timelines/{_file(address)}", list[TimelineEntry]) or []


def note(state: State, case: Case, entry: TimelineEntry, first: bool = False) -> None:
    entries = [] if first else history(state, case.address)
    entries.append(entry)
    state.put(f"timelines/{_file(case.address)}", entries)


def documents(state: State, case: Case) -> dict[str, str]:
    """The text of each."""
    texts = {}
    for name, blob in case.documents.items():
        data = state.read(_document_file(blob)) or b""
        texts[name] = data.decode()
    return texts


def keep_document(state: State, text: str) -> str:
    data = text.encode(errors="replace")
    blob = state.repo.blob_id(data)
    state.put(_document_file(blob), data)
    return blob


def _document_file(blob: str) -> str:
    return f"documents/{shard(blob)}/{blob}.md"


def counts(state: State, pipeline: str) -> dict[str, int]:
    tallies = state.get(_counts_file(pipeline), {})
    return {stage: tally["held"] for stage, tally in tallies.items() if tally["held"]}


def pipelines(state: State) -> list[str]:
    """All that have ever held a case."""
    return [unquote(name) for name in state.names("stages")]


def add_to_stage(state: State, case: Case) -> int:
    """Put the case on its stage's list. Returns its place there."""
    place = _count(state, case, held=1, entered=1)
    page = _page_file(case, place)
    keys = state.get(page, {})
    keys[str(place)] = case.key
    state.put(page, keys)
    return place


def remove_from_stage(state: State, case: Case) -> None:
    _count(state, case, held=-1, entered=0)
    page = _page_file(case, case.place)
    keys = state.get(page, {})
    keys.pop(str(case.place), None)
    state.put(page, keys or None)


def _count(state: State, case: Case, held: int, entered: int) -> int:
    """Add to the tally of the case's stage. Returns how many have ever entered it."""
    path = _counts_file(case.pipeline)
    tallies = state.get(path, {})
    tally = tallies.setdefault(case.stage, {"held": 0, "entered": 0})
    tally["held"] += held
    tally["entered"] += entered
    state.put(path, tallies)
    return int(tally["entered"])


def in_stage(state: State, pipeline: str, stage: str) -> Iterator[str]:
    """The keys, with the latest to enter first."""
    folder = _stage_folder(pipeline, stage)
    for volume in reversed(state.names(folder)):
        for page in reversed(state.names(f"{folder}/{volume}")):
            keys = state.get(f"{folder}/{volume}/{page}")
            yield from reversed(keys.values())


def _counts_file(pipeline: str) -> str:
    return f"stages/{_safe(pipeline)}/counts.json"


def _page_file(case: Case, place: int) -> str:
    """A page holds 100 places, and a volume 100 pages."""
    volume = place // 10_000
    page = place // 100 % 100
    return f"{_stage_folder(case.pipeline, case.stage)}/{volume:04}/{page:02}.json"


def _stage_folder(pipeline: str, stage: str) -> str:
    return f"stages/{_safe(pipeline)}/{_safe(stage)}"
