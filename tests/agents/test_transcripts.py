"""Transcripts as people read them: of the six real programs, and of their captured failures."""

import html
import json
import re
from pathlib import Path

import pytest

from runner.agents.presets.acts import ActKind
from runner.views.transcript_lines import readable
from runner.views.transcript_text import Section
from tests.agents.mock_model import Say, Use
from tests.agents.programs import POINT, runs

CAPTURES = Path(__file__).with_name("captures")
COMMAND = "expr 6000 + 42"
PATCH = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.txt\n+made\n*** End Patch\nEOF"
WRITES = {
    "claude": Use("Write", {"file_path": "a.txt", "content": "made\n"}),
    "codebuddy": Use("Write", {"file_path": "a.txt", "content": "made\n"}),
    "codex": Use("exec_command", {"cmd": PATCH}),
    "gemini": Use("write_file", {"file_path": "a.txt", "content": "made\n"}),
    "opencode": Use("write", {"filePath": "a.txt", "content": "made\n"}),
}


def edits_and_runs(agent):
    if agent != "aider":
        return [WRITES[agent], *runs(agent, COMMAND)]
    edit = "a.txt\n```\n<<<<<<< SEARCH\n=======\nmade\n>>>>>>> REPLACE\n```\n"
    return [Say(f"Made it.\n\n{edit}\n```bash\n{COMMAND}\n```\n")]


def acts(*lines):
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    return Section(0, "agent: any", text).acts


@pytest.mark.parametrize("agent", POINT)
def test_it_shows_what_a_real_program_said_ran_and_edited(box, agent, model):
    model.script = edits_and_runs(agent)
    box.configure("a", preset=agent).ua("loop", "--max-rounds", 1)
    told = box.ua("log", "a")
    assert box.results() == ["a done"], told
    assert "\nedited   a.txt\n" in told
    assert re.search(rf"\nran      {re.escape(COMMAND)}\n( +\|.*\n)* +\| .*6042", told)
    assert "\nsaid     Made it." in told
    assert not re.search(r'^(printed)? *\{"type"', told, re.MULTILINE)

    (path,) = (box.root / ".git/ua/transcripts").glob("*.log")
    assert box.ua("log", path.stem, "--raw").strip() == path.read_text().strip()
    served = box.serve()
    page = html.unescape(served.client.get("/round", params={"token": served.token, "name": path.stem}).text)
    for shown in ("edited</span> <code>a.txt<", f"ran</span> <code>{COMMAND}<", 'words">Made it.', "Raw text"):
        assert shown in page


@pytest.mark.parametrize("path", sorted(CAPTURES.glob("*/[45]??.txt")), ids=lambda path: path.parent.name + path.stem)
def test_a_refusal_by_the_models_service_is_an_error(path):
    found = acts(path.read_text())
    assert found[-1].kind == ActKind.ERROR
    assert not any(act.text.startswith('{"type"') for act in found)


def test_pieces_are_joined_and_what_is_no_known_event_is_kept():
    pieces = [{"type": "message", "role": "assistant", "content": text} for text in ("Half a ", "thought")]
    found = acts("A warning", *pieces, {"type": "novel"}, '{"type": "cut sho')
    assert [(act.kind, act.text) for act in found] == [
        ("printed", "A warning"),
        ("said", "Half a thought"),
        ("printed", '{"type": "novel"}\n{"type": "cut sho'),
    ]


def test_a_long_output_shows_its_ends_and_that_it_failed():
    started = {"id": "1", "type": "command_execution", "command": "/bin/bash -lc 'seq 100; false'"}
    ended = started | {"aggregated_output": "".join(f"{n}\n" for n in range(1, 101)), "exit_code": 1}
    events = [{"type": "item.started", "item": started}, {"type": "item.completed", "item": ended}]
    lines = readable([Section(0, "", "\n".join(map(json.dumps, events)))]).split("\n")
    assert lines[0] == "ran      seq 100; false (failed)"
    assert [line.strip() for line in lines[10:13]] == ["| 10", "| … 80 more lines, which --raw shows", "| 91"]


def test_a_gates_output_is_never_taken_for_events():
    assert Section(0, "gate: make", '{"type": "step_start"}').acts == []
