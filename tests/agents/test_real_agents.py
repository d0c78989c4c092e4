"""The real agent programs, with a new HOME and a dummy key, against a mock model on loopback."""

import json
import time
from dataclasses import replace
from pathlib import Path

import pytest

from runner.agents.output.reply import CallOutcome
from runner.agents.presets import PRESETS
from tests.agents.mock_model import TOKENS_IN, TOKENS_OUT, Refuse, Say, Use
from tests.agents.programs import POINT, runs

# Quotes, a variable and a redirection: no program's list of commands could hold this line.
GATE = 'CI=1 test ! -e "old.txt" 2>/dev/null && echo "$PWD" >>"$T/gates"'


def home_files():
    return {path for path in Path.home().rglob("*") if path.is_file() and "/state/ua/" not in str(path)}


@pytest.mark.parametrize("agent", POINT)
def test_in_the_sandbox_it_deletes_a_file_runs_the_gate_and_lands(box, agent, model, backend):
    outside = Path.home() / "outside"
    box.commit({"old.txt": "old\n"})
    model.script = runs(agent, "rm old.txt", f"echo made >a.txt; echo x >{outside}", ".git/ua-gate")
    before = home_files()
    box.configure("a", preset=agent, gate=GATE).ua("loop", "--max-rounds", 1)
    assert box.results() == ["a done"], box.ua("log", "a")
    assert box.files() == ["a.txt", "readme.txt"]
    assert [Path(folder).parent.name for folder in box.noted("gates")] == ["work-1", "gate-1"]
    assert home_files() == before
    assert "Do a" in json.dumps(model.asked[0])
    assert box.git("status", "--porcelain") == ""


@pytest.mark.parametrize("agent", ["claude", "codebuddy", "gemini", "opencode"])
def test_with_no_sandbox_it_can_delete_a_file_and_run_the_gate_and_little_else(box, agent, model):
    outside = Path.home() / "outside"
    box.commit({"old.txt": "old\n"})
    model.script = runs(agent, "git rm old.txt", f"touch {outside}", ".git/ua-gate")
    box.configure("a", preset=agent, gate=GATE, sandbox="off").ua("loop", "--max-rounds", 1)
    assert box.results() == ["a done"], box.ua("log", "a")
    assert len(box.noted("gates")) == 2
    assert not outside.exists()


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_its_tokens_are_counted(box, agent, model):
    model.script = runs(agent, "echo made >a.txt", answer={"outcome": "done"})
    box.configure("a", preset=agent).ua("loop")
    assert "Ua-Tokens: 2100" in box.git("log", "-1", "qa/stable^")


@pytest.mark.parametrize(("agent", "backend"), [("codex", "landlock")], indirect=["backend"])
def test_where_codexs_own_sandbox_cannot_start_no_item_is_blamed(box, agent, model, backend):
    model.script = runs(agent, "echo made >a.txt")
    box.configure("a", preset={"preset": agent, "args": ["--sandbox", "workspace-write"]})
    assert "Codex's own sandbox cannot start" in box.ua("loop", code=2).err
    assert box.results() == []


@pytest.mark.parametrize("agent", ["aider"])
def test_aider_with_no_model_does_not_wait_for_a_browser(box, agent, model, monkeypatch):
    model.script = [Say("Never asked.")]
    monkeypatch.delenv("AIDER_MODEL")
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "Aider has no model" in box.configure("a", preset=agent).ua("loop", code=2).err
    assert box.left_behind() == []


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_a_401_charges_no_item(box, agent, model):
    model.script = [Refuse(401, {"message": "Incorrect API key provided: dummy.", "code": "invalid_api_key"})]
    assert "not logged in" in box.configure("a", preset=agent).ua("loop", code=75).err
    assert bool(model.asked)
    assert box.results() == []


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_a_usage_limit_charges_no_item(box, agent, model):
    error = {"type": "usage_limit_reached", "message": "Limit reached", "resets_at": int(time.time()) + 7200}
    model.script = [Refuse(429, error, {"retry-after": 7200})]
    said = box.configure("a", preset=agent, agent_timeout=20).ua("loop", code=75).err
    assert ("come back after" if agent == "codex" else "this counts against no item") in said
    assert box.results() == []


@pytest.mark.parametrize(
    ("agent", "status", "words"),
    [
        ("claude", 404, "model: m"),
        ("claude", 400, "The model m is retired."),
        ("codex", 404, "Not Found"),
        ("codex", 400, "The model m is retired."),
        ("gemini", 404, "Requested entity was not found."),
    ],
)
def test_an_unknown_or_retired_model_is_a_set_up_error(box, agent, model, status, words):
    model.script = [Refuse(status, {"message": words, "code": status})]
    said = box.configure("a", preset=agent).ua("loop", code=2).err
    assert "model is unknown, retired or closed" in said
    assert box.results() == []


@pytest.mark.parametrize("agent", ["opencode"])
def test_a_model_that_opencode_does_not_list_is_a_set_up_error(box, agent, model):
    box.configure("a", preset={"preset": agent, "args": ["--model", "mock/none"]})
    assert "Model not found: mock/none" in box.ua("loop", code=2).err


@pytest.mark.parametrize("agent", ["claude"])
def test_the_tokens_of_a_subagent_are_counted(box, agent, model, ask):
    subagent = {"description": "look", "prompt": "Look.", "subagent_type": "general-purpose"}
    model.script = [Use("Agent", subagent), Say("Seen.")]
    box.configure(preset=agent)
    reply, _ = ask()
    assert len(model.asked) > 2
    assert reply.tokens == len(model.asked) * (TOKENS_IN + TOKENS_OUT)


@pytest.mark.parametrize("agent", ["claude"])
def test_paid_extra_usage_is_noticed(box, agent, model, ask, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy")
    limit = {"status": "rejected", "reset": 4102444800, "overage-status": "allowed"}
    model.script = [Say("Done.", {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()})]
    box.configure(preset=agent)
    reply, _ = ask()
    assert reply.outcome == CallOutcome.FINISHED
    assert reply.overage
    assert reply.resets_at == 4102444800


@pytest.mark.parametrize("agent", ["claude"])
def test_it_is_not_ended_while_it_waits_for_a_command_in_the_background(box, agent, model, ask, monkeypatch):
    monkeypatch.setitem(PRESETS, agent, replace(PRESETS[agent], grace=0.7))
    model.script = [Use("Bash", {"command": "sleep 1.5", "run_in_background": True}), Say("Waiting."), Say("Done.")]
    box.configure(preset=agent)
    reply, _ = ask()
    assert reply.message == "Done."


@pytest.mark.parametrize("agent", ["aider"])
def test_aider_keeps_the_edits_of_an_answer_that_names_another_file(box, agent, model, ask):
    edit = "new.txt\n```\n<<<<<<< SEARCH\n=======\nx\n>>>>>>> REPLACE\n```\n"
    model.script = [Say(edit + 'It is like readme.txt.\n{"outcome": "done"}'), Say("I need no other file.")]
    box.configure(preset=agent)
    reply, left = ask()
    assert left == ["new.txt", "readme.txt"]
    assert reply.json == {"outcome": "done"}
