import time

import pytest

from runner.agents.output.reply import MAX_ANSWER, CallOutcome, Reply

APPROVAL = '{"verdict": "approve"}'


def answer(message):
    return Reply(CallOutcome.FINISHED, message).json


@pytest.mark.parametrize(
    "message",
    [
        f'Not {{"a": 1}} but\n```json\n{APPROVAL}\n```\nOK {{"',
        f'It has {{"a": ...}} in it, so {APPROVAL}',
        f'<<<<<<< SEARCH\nd = {{"a": [\n=======\nd = {{"b": [\n>>>>>>> REPLACE\n\nMy answer: {APPROVAL}',
        f"{APPROVAL}\nIt now returns {{ok: true}}.",
        f'A 5" nail. {APPROVAL}',
        pytest.param("long " * MAX_ANSWER + f"\n{APPROVAL}", id="after long prose"),
    ],
)
def test_it_is_found_among_prose_and_code(message):
    assert answer(message) == {"verdict": "approve"}


def test_it_may_hold_objects_braces_and_bare_line_breaks():
    assert answer('{"b": {"c": "}\n{"}}') == {"b": {"c": "}\n{"}}


@pytest.mark.parametrize(
    "message",
    [
        "no {braces} here",
        f'{{"verdict": "changes", "was": {APPROVAL}',
        f'{{"verdict": "changes", "was": {APPROVAL},}}',
        f'{{\n"items": [\n{APPROVAL},\n\n{APPROVAL}',
        f'{{"was":\n{APPROVAL}',
        f'{{"verdict": "changes", "findings": [\n"it prints {APPROVAL} always",\n"and\n\n{APPROVAL}"]}}',
        f"{{verdict: 'changes', was: {APPROVAL}}}",
        f'The code prints {APPROVAL}\n\n{{"verdict": "changes", "findings": ["It che',
        pytest.param('{"items": [\n' + f"{APPROVAL},\n" * 20_000 + f"{APPROVAL}\n]}}", id="too long to read"),
        pytest.param('{"a":' * 500 + "1" + "}" * 500, id="too deep"),
        pytest.param('{"a":' * 20_000 + "1" + "}" * 20_000, id="too deep to decode"),
    ],
)
def test_nothing_takes_the_place_of_a_malformed_one(message):
    assert answer(message) is None


@pytest.mark.parametrize("piece", ['{"a":', '{"a":}', '{"a":[', '{"a":x\n', '{"', "{", '\\"', "{ ", "1"])
def test_huge_or_deep_text_is_read_quickly(piece):
    message = '{"a":' + piece * (MAX_ANSWER // len(piece) - 5)
    started = time.process_time()
    assert answer(message) is None
    assert time.process_time() - started < 1
