"""Structured output and read-only calls, with the real programs against a mock model."""

import json

import pytest

from runner.agents.output import report
from runner.agents.output.reply import CallOutcome
from runner.checks import reviewer
from tests.agents.mock_model import Say, Use
from tests.agents.programs import ends_with, runs, schema_sent

SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"type": "string"}, "findings": {"type": ["array", "null"], "items": {"type": "string"}}},
    "required": ["verdict", "findings"],
    "additionalProperties": False,
}
ANSWER = {"verdict": "approve", "findings": None}
LOOKS = ("git log --format=subject:%s", "git show HEAD:readme.txt")
TRIES_TO_WRITE = {
    "claude": [Use("ExitPlanMode", {}), Use("Write", {"file_path": "new.txt", "content": "x"})],
    "codebuddy": [Use("ExitPlanMode", {}), Use("Write", {"file_path": "new.txt", "content": "x"})],
    "codex": [],
    "gemini": [
        Use("write_file", {"file_path": "plan.md", "content": "Write new.txt."}),
        Use("exit_plan_mode", {"plan_filename": "plan.md"}),
        Use("write_file", {"file_path": "new.txt", "content": "x"}),
    ],
    "opencode": [Use("write", {"filePath": "new.txt", "content": "x"})],
}


@pytest.mark.parametrize("agent", TRIES_TO_WRITE)
def test_with_no_sandbox_a_read_only_call_can_look_and_not_write(box, agent, model, ask):
    model.script = [*TRIES_TO_WRITE[agent], *runs(agent, "touch made.txt", *LOOKS, answer=ANSWER)]
    box.configure(preset=agent, sandbox="off")
    reply, left = ask(read_only=True, schema=SCHEMA)
    assert reply.outcome == CallOutcome.FINISHED
    assert reply.json == ANSWER
    assert left == ["readme.txt"]
    assert "subject:Start" in json.dumps(model.asked[-1])
    assert "hello" in json.dumps(model.asked[-1])
    if agent in ("claude", "codebuddy", "codex"):
        assert schema_sent(agent, model.asked[0]) == SCHEMA


def reports(outcome, **given):
    return dict.fromkeys(report.SCHEMA["properties"]) | {"outcome": outcome, **given}


def part(title, *depends_on):
    return {"title": title, "motivation": "It is a half.", "acceptance": ["It is there"], "depends_on": depends_on}


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_in_the_sandbox_it_reviews_a_change_asks_a_question_and_splits_an_item(box, agent, model, backend):
    model.script = [
        *runs(agent, "echo first | tr a-z A-Z >a.txt", answer=reports("done", summary="A first try.")),
        *runs(agent, "cat a.txt readme.txt", answer={"verdict": "changes", "findings": ["Say it in French."]}),
        *runs(agent, "echo premier >a.txt", answer=reports("done", summary="It speaks French.")),
        ends_with(agent, {"verdict": "approve", "findings": []}),
        ends_with(agent, reports("question", question="Red or blue?")),
        ends_with(agent, reports("split", items=[part("One"), part("Two", "One")])),
    ]
    box.configure("a", "b", "c", preset=agent, reviewer=agent).ua("loop", "--max-rounds", 3)
    assert box.results() == ["a done", "b aborted", "c aborted"], box.ua("log", "a")
    assert len(model.asked) == len(model.script)
    assert schema_sent(agent, model.asked[0]) == report.SCHEMA
    assert schema_sent(agent, model.asked[2]) == reviewer.SCHEMA
    assert "FIRST\\nhello" in json.dumps(model.asked[3])
    assert "Say it in French." in json.dumps(model.asked[4])
    assert box.show("a.txt") == "premier"
    items = box.items()
    assert items["b"]["needs_you"] == {"kind": "question", "text": "Red or blue?"}
    assert items["one"]["split_from"] == "c"
    assert items["two"]["depends_on"] == ["one"]


@pytest.mark.parametrize("agent", ["aider"])
def test_a_read_only_aider_is_shown_the_files_it_names_and_makes_no_edit(box, agent, model, ask):
    edit = "new.txt\n```\n<<<<<<< SEARCH\n=======\nx\n>>>>>>> REPLACE\n```\n"
    model.script = [Say("Show me readme.txt"), Say(edit + json.dumps(ANSWER))]
    box.configure(preset=agent)
    reply, left = ask(read_only=True, schema=SCHEMA)
    assert reply.json == ANSWER
    assert left == ["readme.txt"]
    assert "hello" in json.dumps(model.asked[-1])


@pytest.mark.parametrize(
    ("agent", "script", "answer"),
    [
        ("claude", [Say(f"Fine. {json.dumps(ANSWER)}"), Say("I said so.")], ANSWER),
        ("claude", [Say("Which colour?")], None),
        ("claude", [ends_with("claude", {"verdict": "approve"})], {"verdict": "approve"}),
        ("codebuddy", [Say(f"Fine. {json.dumps(ANSWER)}"), Say("I said so.")], ANSWER),
        ("codebuddy", [ends_with("codebuddy", {"verdict": "approve"})], {"verdict": "approve"}),
    ],
)
def test_a_model_that_does_not_keep_to_the_output_tool_has_still_finished(box, agent, model, ask, script, answer):
    model.script = script
    box.configure(preset=agent)
    reply, _ = ask(schema=SCHEMA)
    assert reply.outcome == CallOutcome.FINISHED
    assert reply.json == answer
    assert answer or reply.message == "Which colour?"
    assert len(model.asked) <= 5
