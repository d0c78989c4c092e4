"""Several workers. Each agent waits until all have started, so that they work from the same base."""

import json
import os
import pty
import subprocess
import time
from itertools import pairwise

import pytest

from tests.box import GATE, UA, WRITES, item, until, waits_for


def together(count):
    return f'while [ "$(wc -l <"$T/calls")" -lt {count} ]; do sleep 0.02; done'


def in_turn(*ids):
    """Each finishes once the one before it is being gated."""
    cases = "".join(
        f'{later}) while ! grep -qsx {sooner} "$T/gated"; do sleep 0.02; done;; ' for sooner, later in pairwise(ids)
    )
    return f'{together(len(ids))}; case "$UA_ITEM_ID" in {cases}esac'


def code_of(box, tree):
    """Every file's mode, content and path, less the backlog and the log."""
    rows = box.git("ls-tree", "-r", tree).splitlines()
    return tuple(row for row in rows if not row.endswith((".ua/backlog.json", ".ua/iterations.log")))


def noting(gate):
    return f'echo "$UA_ITEM_ID" >>"$T/gated"; {gate}'


def test_agents_and_gates_work_at_once_each_with_its_number(either):
    gate = f'echo $UA_WORKER >>"$T/ports"; while [ "$(wc -l <"$T/ports")" -lt 3 ]; do sleep 0.02; done; {GATE}'
    either.configure(*"abc", agent=f'{together(3)}; echo $UA_WORKER >"$UA_ITEM_ID.txt"', gate=gate, workers=3).ua(
        "loop"
    )
    assert sorted(either.show(f"{name}.txt") for name in "abc") == ["1", "2", "3"]
    assert sorted(either.noted("ports")[:3]) == ["4", "5", "6"]
    assert either.git("rev-list", "--merges", either.stable) == ""
    gated = {code_of(either, tree) for tree in either.noted("gates")}
    assert {code_of(either, line["commit"]) for line in either.log()} <= gated
    either.lint()


def test_changes_to_one_file_land_only_as_the_gate_saw_them_merged(box):
    box.commit({"list.txt": "".join(f"{name}\n1\n2\n3\n" for name in "abc")})
    agent = f'{in_turn("a", "b", "c")}; sed -i "s/^$UA_ITEM_ID$/& changed/" list.txt'
    box.configure(*"abc", agent=agent, gate=noting(GATE), workers=3).ua("loop")
    assert box.show("list.txt").count("changed") == 3
    gated = {code_of(box, tree) for tree in box.noted("gates")}
    assert {code_of(box, line["commit"]) for line in box.log()} <= gated


def test_a_slow_landing_keeps_no_other_change_from_its_gate(box):
    agent = f'[ "$UA_ITEM_ID" = a ] || while [ ! -e "$T/go.reached" ]; do sleep 0.02; done; {WRITES}'
    box.configure("a", "b", agent=agent, gate=noting("true"), workers=2)
    box.hook("commit-msg", f'! grep -q Ua-Transcript "$1" || {{ {waits_for("go")}; }}')
    loop = box.start("loop")
    until(lambda: set(box.noted("gated")) >= {"a", "b"})
    box.release("go")
    box.finish(loop)
    assert box.results() == ["a done", "b done"]


def test_of_two_changes_that_fail_only_together_the_later_is_repaired(box):
    agent = f'{in_turn("a", "b")}; [ "$UA_PURPOSE" = repair ] && mv b.txt other.txt || {WRITES}'
    box.configure("a", "b", agent=agent, gate=noting("! ls a.txt b.txt"), workers=2).ua("loop")
    assert box.files() == ["a.txt", "other.txt", "readme.txt"]
    assert box.calls[2:] == ["b repair"]


def test_a_failure_at_the_head_charges_nobody_behind_it(box):
    agent = f'{in_turn("a", "b", "c")}; echo "$UA_ITEM_ID" | sed s/a/BROKEN/ >"$UA_ITEM_ID.txt"'
    gate = noting(f'while [ -e a.txt ] && ! grep -qx c "$T/gated"; do sleep 0.02; done; {GATE}')
    box.configure(*"abc", agent=agent, gate=gate, workers=3).ua("loop", code=1)
    assert sorted(box.results()) == ["a aborted", "a aborted", "b done", "c done"]
    assert sorted(call for call in box.calls if call[0] != "a") == ["b implement", "c implement"]


def test_a_conflict_goes_back_to_its_agent_and_costs_no_attempt(box):
    agent = f'{in_turn("a", "b")}; [ "$UA_PURPOSE" = resolve ] && echo ab >readme.txt || echo "$UA_ITEM_ID" >readme.txt'
    box.configure("a", "b", agent=agent, gate=noting("true"), workers=2).ua("loop")
    assert box.show("readme.txt") == "ab"
    assert box.calls[2:] == ["b resolve"]
    assert "Ua-Attempts: 1" in box.git("log", "-1", "qa/stable^")


def test_an_item_starts_only_when_its_dependencies_have_landed(box):
    items = item("c", depends_on=["a", "b"]), item("b", depends_on=["a"]), "a"
    box.configure(*items, agent='echo *.txt >"$UA_ITEM_ID.txt"', workers=4).ua("loop")
    assert box.show("c.txt") == "a.txt b.txt readme.txt"


def test_at_a_usage_limit_the_other_rounds_finish_and_no_more_start(box):
    agent = f'{together(2)}; [ "$UA_ITEM_ID" != a ] || exit 75; sleep 1; {WRITES}'
    box.configure(*"abc", agent=agent, workers=2).ua("loop", code=75)
    assert box.results() == ["b done"]
    assert len(box.calls) == 2


def test_max_rounds_holds_with_workers_to_spare(box):
    box.configure(*"abcd", workers=3).ua("loop", "--max-rounds", 2)
    assert len(box.results()) == 2


def test_once_the_budget_is_used_the_rounds_under_way_finish_and_no_more_start(box):
    budget = 8
    loop = box.configure(*"abcdefg", agent=f"{waits_for('go')}; {WRITES}", workers=3, budget=budget).start("loop")
    until(lambda: len(box.calls) == 3)
    started_at = json.loads((box.root / ".ua/loop.lock").read_text())["started_at"]
    until(lambda: time.time() > started_at + budget + 2)
    box.release("go")
    assert "the budget of 8s is used" in box.finish(loop)
    assert len(box.results()) == 3


def test_pause_stops_at_a_rounds_end_and_resume_goes_on(box):
    loop = box.configure("a", "b", agent=f"{waits_for('go')}; {WRITES}").start("loop")
    box.reached("go")
    box.ua("pause")
    box.release("go")
    assert "paused" in box.finish(loop)
    assert "paused" in box.ua("loop")
    assert box.results() == ["a done"]
    box.ua("resume")
    box.ua("loop")
    assert box.results() == ["a done", "b done"]


def test_a_terminal_has_a_live_line_for_each_worker(box):
    box.configure("a", "b", agent=f"{waits_for('go')}; {WRITES}", workers=2)
    ours, theirs = pty.openpty()
    with subprocess.Popen([UA, "loop"], cwd=box.root, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        seen = b""
        while seen.count(b"b: the agent is working") < 3 or seen.count(b"a: the agent is working") < 3:
            seen += os.read(ours, 4096)
        box.release("go")
        while b"2 landed" not in seen:
            seen += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"\x1b[1A" in seen  # it redraws in place


@pytest.mark.quick
def test_what_a_teammate_pushes_during_the_gate_stays(box):
    box.add_remote()
    box.configure("a", gate=f"[ ! -e a.txt ] || {{ {waits_for('go')}; }}; {GATE}")
    loop = box.start("loop")
    box.reached("go")
    box.clone("teammate", "--branch", "qa/stable").commit({"theirs.txt": "kept"})
    box.release("go")
    box.finish(loop)
    assert box.files() == ["a.txt", "readme.txt", "theirs.txt"]
    assert code_of(box, box.stable) in {code_of(box, tree) for tree in box.noted("gates")}
