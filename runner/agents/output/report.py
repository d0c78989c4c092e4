"""What an agent can say: one JSON object at the end of its answer. Nothing in it can make a change land."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from runner.agents.output.declaration import declares_changed_tests
from runner.agents.output.reply import MAX_ANSWER, Reply
from runner.core.formats.text import one_line, printable, shortened

MOST_CHARACTERS = 2000  # of one text
MOST_TITLE_CHARACTERS = 200
MOST_TEXTS = 20  # in one list
MOST_ITEMS = 100

Redact = Callable[[str], str]


class Outcome(StrEnum):
    DONE = "done"
    PARTIAL = "partial"
    QUESTION = "question"
    ALREADY_DONE = "already_done"
    SPLIT = "split"


@dataclass(frozen=True)
class ProposedItem:
    title: str
    motivation: str = ""
    acceptance: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()  # as the agent wrote them
    label: str = ""  # an id that the agent made up, by which its other items may name this one


@dataclass(frozen=True)
class Claim:
    """That a test shows an acceptance criterion."""

    criterion: int  # from 1
    test: str


@dataclass(frozen=True)
class AgentReport:
    """Its texts are masked and limited in length, so they may go into git."""

    outcome: Outcome = Outcome.DONE
    summary: str = ""
    question: str = ""
    tests_changed: str = ""  # why; empty if the agent did not declare it
    items: tuple[ProposedItem, ...] = ()
    shown_by: tuple[Claim, ...] = ()
    notes: tuple[str, ...] = ()  # its doubts, and the choices that it made
    is_missing: bool = False  # its last call gave none, though its program always should


def strict_object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON Schema in the form that every model's structured output accepts."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


TEXTS = {"type": "array", "items": {"type": "string"}}
ITEM_SCHEMA = strict_object(title={"type": "string"}, motivation={"type": "string"}, acceptance=TEXTS, depends_on=TEXTS)
SCHEMA = strict_object(
    outcome={"type": "string", "enum": list(map(str, Outcome))},
    summary={"type": ["string", "null"]},
    question={"type": ["string", "null"]},
    tests_changed={"type": ["boolean", "null"]},
    why_tests_changed={"type": ["string", "null"]},
    shown_by={
        "type": ["array", "null"],
        "items": strict_object(criterion={"type": "integer"}, test={"type": "string"}),
    },
    notes={**TEXTS, "type": ["array", "null"]},
    items={"type": ["array", "null"], "items": ITEM_SCHEMA},
)


def read_report(reply: Reply, redact: Redact, earlier: AgentReport | None = None) -> AgentReport | None:
    """None if the answer has no report that can be read. Keys that are unknown, or of the wrong type, are dropped.

    What a report of finished work leaves out is kept from the `earlier` one.
    """
    given = reply.json or {}
    outcome = _outcome(given)
    if not outcome:
        return None
    kept = earlier if earlier and outcome == Outcome.DONE else AgentReport()
    declared = _declaration(given, redact)
    takes_it_back = given.get("tests_changed") is False
    return AgentReport(
        outcome=outcome,
        summary=text(given.get("summary"), redact) or kept.summary,
        question=text(given.get("question"), redact),
        tests_changed=declared if declared or takes_it_back else kept.tests_changed,
        items=read_items(given.get("items"), redact) or kept.items,
        shown_by=_with_kept_claims(_claims(given.get("shown_by"), redact), kept.shown_by),
        notes=kept.notes if given.get("notes") is None else texts(given["notes"], redact),
    )


def as_json(report: AgentReport) -> str:
    """A report of finished work, as an agent would write it."""
    fields: dict[str, object] = {"outcome": report.outcome, "summary": report.summary}
    if report.tests_changed:
        fields |= {"tests_changed": True, "why_tests_changed": report.tests_changed}
    if report.shown_by:
        fields["shown_by"] = [asdict(claim) for claim in report.shown_by]
    if report.notes:
        fields["notes"] = report.notes
    return json.dumps(fields, ensure_ascii=False, indent=2)


def last_words(reply: Reply, redact: Redact) -> str:
    """The end of an answer, which is where a question stands."""
    words = redact(printable(reply.message[-MAX_ANSWER:])).strip()
    if len(words) <= MOST_CHARACTERS:
        return words
    return "…" + words[-MOST_CHARACTERS + 1 :]


def read_items(value: Any, redact: Redact) -> tuple[ProposedItem, ...]:
    if not isinstance(value, list):
        return ()
    items = []
    for fields in value[:MOST_ITEMS]:
        if isinstance(fields, str):
            fields = {"title": fields}
        if isinstance(fields, dict):
            items.append(_item(fields, redact))
    return tuple(item for item in items if item.title)


def texts(value: Any, redact: Redact) -> tuple[str, ...]:
    listed = value if isinstance(value, list) else [value]
    cleaned = [text(one, redact) for one in listed[:MOST_TEXTS]]
    return tuple(filter(None, cleaned))


def text(value: Any, redact: Redact) -> str:
    """It is masked before it is cut, since half a secret cannot be recognised."""
    if isinstance(value, list):
        value = "\n".join(part for part in value if isinstance(part, str))
    if not isinstance(value, str):
        return ""
    return shortened(redact(printable(value)).strip(), MOST_CHARACTERS)


def _outcome(given: Mapping[str, Any]) -> Outcome | None:
    if "outcome" not in given:
        return Outcome.DONE if "summary" in given else None
    word = given["outcome"]
    if not isinstance(word, str):
        return None
    word = "_".join(word.lower().replace("-", " ").split())
    return Outcome(word) if word in list(Outcome) else None


def _declaration(given: Mapping[str, Any], redact: Redact) -> str:
    value = given.get("tests_changed")
    if value is True:
        return text(given.get("why_tests_changed"), redact) or "it gave no reason"
    reason = text(value, redact)
    return reason if declares_changed_tests(reason) else ""


def _claims(value: Any, redact: Redact) -> tuple[Claim, ...]:
    claims = []
    for fields in value[:MOST_ITEMS] if isinstance(value, list) else ():
        if isinstance(fields, dict) and re.fullmatch(r"[0-9]{1,4}", str(fields.get("criterion"))):
            claims += [Claim(int(fields["criterion"]), test) for test in texts(fields.get("test"), redact)]
    return tuple(claims)


def _with_kept_claims(claims: tuple[Claim, ...], kept: tuple[Claim, ...]) -> tuple[Claim, ...]:
    named_again = {claim.criterion for claim in claims}
    return (*claims, *(claim for claim in kept if claim.criterion not in named_again))


def _item(fields: Mapping[str, Any], redact: Redact) -> ProposedItem:
    return ProposedItem(
        title=shortened(one_line(text(fields.get("title"), redact)), MOST_TITLE_CHARACTERS),
        motivation=text(fields.get("motivation"), redact),
        acceptance=texts(fields.get("acceptance"), redact),
        depends_on=texts(_numbers_as_text(fields.get("depends_on")), redact),
        label=text(_numbers_as_text(fields.get("id")), redact),
    )


def _numbers_as_text(value: Any) -> list[Any]:
    listed = value if isinstance(value, list) else [value]
    return [str(one) if isinstance(one, int) else one for one in listed]
