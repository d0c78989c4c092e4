"""A run whose outputs or journal were damaged passes nothing wrong on, and repeats nothing in silence."""

import os
import shutil
import threading
from pathlib import Path

import pytest

from runner.core.git.repo import Repo
from runner.core.project.project import open_project
from runner.team import actions
from runner.workflows.loading import catalog
from runner.workflows.run import execute_run
from tests.box import waits_for
from tests.pipelines.shop import Shop

NOTES = 'echo "$UA_TASK_ID" >>"$T/done"'
FIRST = {"id": "first", "command": f"{NOTES}; echo precious"}
HELD = {"id": "held", "command": waits_for("go"), "depends_on": ["first"]}
FAILS_ONCE = {"id": "held", "command": 'test -e "$T/go"', "depends_on": ["first"]}


def reader(reference="tasks.first.output"):
    return {"id": "last", "command": f'echo {{{{{reference}}}}} >"$T/read"', "depends_on": ["held"]}


def kill_while_held(box):
    process = box.start("workflow", "run", "w")
    box.reached("go")
    process.kill()
    process.wait()
    box.release("go")


def run_file(box, pattern):
    (path,) = box.root.glob(f".git/ua/runs/*/*/{pattern}")
    return path


@pytest.mark.parametrize(("reference", "size"), [("tasks.first.output", 0), ("tasks.first.output_file", 4)])
def test_a_damaged_output_fails_the_task_that_reads_it(box, reference, size):
    box.define("w", FIRST, HELD, reader(reference))
    kill_while_held(box)
    os.truncate(run_file(box, "first-*.out"), size)
    box.ua("tick", code=None)
    (run,) = box.runs("w")
    assert run["status"] == "failed"
    assert run["reason"].startswith("last: the output of first is damaged")
    assert box.json("workflow", "logs", run["id"])["tasks"]["first"]["output_lost"]
    assert box.noted("read") == []
    assert box.noted("done") == ["first"]


def test_a_damaged_output_that_no_task_reads_stops_nothing(box):
    box.define("w", FIRST, HELD, reader("tasks.first.status"))
    kill_while_held(box)
    os.truncate(run_file(box, "first-*.out"), 0)
    box.ua("tick")
    assert box.noted("read") == ["success"]


def test_a_damaged_element_fails_its_loop(box):
    element = {"command": f"echo {{{{item}}}}; [ {{{{item}}}} = a ] || {{ {waits_for('go')}; }}"}
    box.define("w", {"id": "each", "type": "loop", "items": ["a", "b"], "task": element})
    kill_while_held(box)
    os.truncate(run_file(box, "each-0*.out"), 0)
    box.ua("tick", code=None)
    assert "the output of each[0] is damaged" in box.runs("w")[0]["reason"]


def test_a_damaged_output_of_a_fallback_is_not_passed_on(box):
    first = {"id": "first", "command": "false", "fallback": ["spare"]}
    box.define("w", first, {"id": "spare", "command": "echo precious"}, FAILS_ONCE, reader())
    run = box.run("w", code=1)
    box.release("go")
    os.truncate(run_file(box, "first*.out"), 0)
    assert "the output of first is damaged" in box.ua("workflow", "retry", run["id"], code=1).err


def test_what_git_says_has_ended_is_not_repeated_whatever_became_of_the_journal(box):
    box.define("w", FIRST, FAILS_ONCE, reader())
    run = box.run("w", code=1)
    for size in (200, 0):
        os.truncate(run_file(box, "journal.jsonl"), size)
        box.ua("workflow", "retry", run["id"], code=1)
    box.release("go")
    box.ua("workflow", "retry", run["id"])
    assert box.noted("done") == ["first"]
    assert box.noted("read") == ["precious"]


def test_a_retry_without_the_folder_of_its_run_says_what_is_gone(box):
    box.define("w", FIRST, FAILS_ONCE, reader())
    run = box.run("w", code=1)
    box.release("go")
    shutil.rmtree(box.root / ".git/ua/runs")
    assert "the output of first is damaged or gone" in box.ua("workflow", "retry", run["id"], code=1).err
    assert box.noted("done") == ["first"]


def test_an_interrupted_run_with_no_journal_fails_until_a_person_retries_it(box):
    box.define("w", FIRST, HELD, reader())
    kill_while_held(box)
    os.truncate(run_file(box, "journal.jsonl"), 0)
    box.ua("tick", code=None)
    (run,) = box.runs("w")
    assert "may have run already" in run["reason"]
    assert box.noted("done") == ["first"]
    box.ua("workflow", "retry", run["id"])
    assert box.noted("read") == ["precious"]


def test_a_journal_that_was_cut_short_is_mentioned(box):
    box.define("w", FIRST, HELD, reader())
    kill_while_held(box)
    os.truncate(run_file(box, "journal.jsonl"), 30)
    assert "a task may run a second time" in box.ua("tick").err
    assert box.noted("read") == ["precious"]


def test_a_task_is_on_disk_before_the_next_one_starts(box, monkeypatch):
    box.define("w", FIRST, {"id": "last", "command": f"{NOTES}; echo {{{{tasks.first.output}}}}"})
    project = open_project(Repo(box.root), here=True)
    run = actions.fire_by_hand(project, catalog.load(project).workflows["w"], {})
    on_disk = {}

    def sync(descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").resolve()
        if path.is_file() and "last" not in box.noted("done"):
            on_disk[path.suffix] = path.read_text()

    monkeypatch.setattr(os, "fsync", sync)
    execute_run.advance(project, run.id, threading.Event())
    assert on_disk[".out"] == "precious\n"
    assert '["first",{"status":"success"' in on_disk[".jsonl"]


@pytest.mark.parametrize("size", [0, 5])
def test_a_damaged_payload_fails_its_run(box, monkeypatch, size):
    word = os.urandom(8).hex()
    monkeypatch.setenv("WORD", word)
    box.settings(secrets={"WORD": {"env": "WORD"}})
    box.define("w", NOTES, variables={"word": ""})
    assert box.killed_at_commit(1, "workflow", "run", "w", "--vars", f"word={word}")
    os.truncate(run_file(box, "payload-*"), size)
    box.ua("tick", code=None)
    assert "its inputs were kept out of git" in box.runs("w")[0]["reason"]
    assert box.noted("done") == []


def test_a_damaged_output_is_not_saved_as_a_document(box):
    shop = Shop(box)
    shop.simple("q", on_enter={"workflow": "w", "save": {"article": "first"}, "on_success": "done"})
    box.define("w", FIRST, HELD)
    adding = box.start("case", "add", "q", "a")
    box.reached("go")
    os.truncate(run_file(box, "first-*.out"), 0)
    box.release("go")
    box.finish(adding)
    case = shop("show", "q/a")
    assert case["held"]["code"] == "not_saved"
    assert "article" not in case["documents"]
    shop("retry", "q/a")
    assert shop("show", "q/a")["documents"]["article"] == "precious"


def test_a_damaged_output_of_a_called_workflow_is_not_passed_on(box):
    box.define("inner", FIRST, HELD)
    box.define("w", {"id": "call", "type": "workflow", "workflow": "inner"})
    running = box.start("workflow", "run", "w")
    box.reached("go")
    os.truncate(run_file(box, "first-*.out"), 0)
    box.release("go")
    assert "the output of first is damaged" in box.finish(running, code=1)
