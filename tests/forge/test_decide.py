from dataclasses import replace

import pytest

from runner.backlog.item import Item
from runner.forge.api.model import CheckState, CiCheck, Labelling, Remark, Review, Thread, as_data
from runner.forge.exchange import decide
from runner.forge.exchange.decide import Do, Labelled, Standing


def an_item(status="open", need=None, **fields):
    waits = {"needs_you": {"kind": need, "text": "?"}} if need else {}
    return Item({"id": "a", "title": "A", "status": "blocked" if need else status, **waits, **fields})


@pytest.mark.parametrize(
    ("text", "standing", "expected"),
    [
        ("/ua Blue", Standing(an_item(need="question")), Do.ANSWER),
        ("/ua Blue", Standing(an_item(need="question"), is_as_shown=False), Do.NOTE),
        ("/ua accept", Standing(an_item(need="question")), Do.REPLY),
        ("/UA  Accept.", Standing(an_item(need="approval")), Do.ACCEPT),
        ("/ua accept", Standing(an_item(need="approval"), is_as_shown=False), Do.REPLY),
        ("/ua accept empty lists too", Standing(an_item(need="approval")), Do.REVISE),
        ("/ua reject", Standing(an_item(need="approval")), Do.DECLINE),
        ("/ua rejected inputs need a test", Standing(an_item("done"), has_change=True), Do.REVISE),
        ("/ua reject: wrong", Standing(an_item("done"), has_change=True), Do.REJECT),
        ("/ua reject", Standing(an_item("done"), has_change=True, is_as_shown=False), Do.REPLY),
        ("/ua\r\nOn a new line", Standing(an_item("done"), has_change=True), Do.REVISE),
        ("/ua", Standing(an_item("done"), has_change=True), Do.REPLY),
        ("/ua More", Standing(an_item("done")), Do.REPLY),
        ("/ua More", Standing(an_item(need="cost")), Do.REPLY),
        ("/ua Try this", Standing(an_item("blocked")), Do.REOPEN),
        ("/ua A hint", Standing(an_item()), Do.NOTE),
    ],
)
def test_what_a_command_means(text, standing, expected):
    assert decide.about_command(decide.command_in(Remark(1, 2, "writer", text)), standing).do == expected


@pytest.mark.parametrize(
    "remark",
    [
        Remark(1, 2, "w", "/uat is down"),
        Remark(1, 2, "w", "> /ua accept"),
        Remark(1, 2, "w", "/ua accept", key="need-1"),
    ],
)
def test_what_is_no_command(remark):
    assert decide.command_in(remark) is None


def test_a_review_counts_if_it_requests_changes_or_addresses_ua():
    review = Review(1, "writer", "Nice", requests_changes=False)
    assert decide.command_of(review, 2) is None
    assert decide.command_of(replace(review, text="/ua Shorter"), 2).text == "Shorter"
    request = decide.command_of(replace(review, text="accept", requests_changes=True), 2)
    assert decide.about_command(request, Standing(an_item(need="approval"))).do == Do.REVISE


@pytest.mark.parametrize(
    ("changed_at", "is_by_writer", "has_writers_text", "expected"),
    [
        (9, True, True, Do.TAKE),
        (5, True, False, Do.TAKE),
        (6, True, False, Do.ASK_FOR_LABEL),
        (5, False, True, Do.ASK_FOR_LABEL),
    ],
)
def test_when_a_labelled_issue_is_taken(changed_at, is_by_writer, has_writers_text, expected):
    labelled = Labelled(Thread(1, updated_at=changed_at), Labelling(7, "someone", 5), is_by_writer, has_writers_text)
    assert decide.about_label(labelled, None).do == expected


def test_a_closed_issue_cancels_only_what_has_not_landed():
    closed = Thread(1, is_open=False)
    assert decide.about_withdrawal(closed, an_item()).do == Do.CANCEL
    assert decide.about_withdrawal(closed, an_item("done")) is None
    assert decide.about_withdrawal(closed, an_item(revises="abc123")) is None


@pytest.mark.parametrize(
    ("on_base", "expected"),
    [(CheckState.PASSED, Do.REVISE), (CheckState.FAILED, Do.EXCUSE), (CheckState.PENDING, None)],
)
def test_a_failed_check_against_the_base(on_base, expected):
    action = decide.about_checks(an_item("done"), "abc", [CiCheck("t", CheckState.FAILED)], [CiCheck("t", on_base)])
    assert (action and action.do) == expected


def test_text_from_the_forge_is_what_a_person_saw():
    assert as_data("a<!-- b\n -->c\r\n[//]: # (d)\n\U000e0041e<!-- never closed") == "ac\n\ne"
    assert len(as_data("x" * 10**6)) <= 20_000
