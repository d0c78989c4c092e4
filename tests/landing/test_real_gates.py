"""Gates as they really are: slow, flaky, or unable to run beside each other."""

import time
from dataclasses import replace

import pytest

from runner.core.git.repo import Repo
from runner.core.git.state import LocalState, transact_locally
from runner.landing.gates.window import Window
from runner.loop.records import merges
from tests.box import BREAKS, GATE, WRITES, by_item, needs, until, waits_for

EXCLUSIVE = 'flock --nonblock "$T/port" sleep 0.3'


def flakes_once_on(name):
    return f'[ ! -e {name} ] || ! mkdir "$T/flaked" 2>/dev/null'


def flags(box):
    return [change["flags"] for change in box.json("review")]


def test_a_flake_costs_no_repair_and_is_flagged_and_counted(box):
    box.configure("a", "b", gate=flakes_once_on("a.txt")).ua("loop")
    assert box.calls == ["a implement", "b implement"]
    assert flags(box) == [["flaky"], []]
    assert "the gate was flaky 1 time in 4 runs" in box.ua("report")
    assert "the gate was flaky 1 time in 4 runs" in box.ua("status")


def test_a_gate_that_is_known_to_be_flaky_must_fail_three_times(box):
    twice = '[ ! -e b.txt ] || { echo >>"$T/tries"; [ $(wc -l <"$T/tries") -gt 2 ]; }'
    box.configure("a", "b", gate=f"{flakes_once_on('a.txt')}; {twice}").ua("loop")
    assert box.calls == ["a implement", "b implement"]


def test_a_flake_does_not_keep_the_base_out(box):
    box.configure("a", gate=flakes_once_on("person.txt")).ua("loop")
    box.commit({"person.txt": "mine"})
    box.ua("loop")
    assert "person.txt" in box.files()


def test_a_failed_merge_is_tried_again_after_a_while(box):
    box.configure("a", gate='[ ! -e person.txt ] || [ -e "$T/registry" ]').ua("loop")
    box.commit({"person.txt": "mine"})
    box.ua("loop", code=1)
    box.release("registry")
    box.ua("loop", code=1)
    repo = Repo(box.root)
    earlier = replace(merges.failed_merges(LocalState(repo))["main"], failed_at=time.time() - 5 * 3600)
    transact_locally(repo, "hours pass", lambda state: state.put(merges.FAILED_MERGES, {"main": earlier}))
    box.ua("loop")
    assert "person.txt" in box.files()


def test_a_flake_proves_nothing(box):
    in_mixture = '[ ! -e test_b.py ] || [ -e b.txt ] || ! mkdir "$T/again" 2>/dev/null'
    box.configure("b", agent=f"{WRITES}; touch test_b.py", gate=in_mixture).ua("loop")
    assert box.json("review")[0]["proof"] == "passes_without"


@pytest.mark.parametrize("agent", [WRITES, f"{WRITES}; for n in 1 2 3; do {EXCLUSIVE} || sleep 0.1; done"])
def test_a_gate_that_needs_one_port_blames_nobody(box, agent):
    needs("flock")
    box.configure(*"abcdefgh", agent=agent, gate=EXCLUSIVE, workers=4).ua("loop")
    assert len(box.calls) == 8
    assert set(box.results()) == {f"{name} done" for name in "abcdefgh"}


def test_a_failure_is_confirmed_with_no_other_gate_running(box):
    noted = 'flock --shared "$T/all" sleep 0.2; grep -qs BROKEN ./*.txt || exit 0'
    gate = f'{noted}; flock --nonblock "$T/all" echo "$UA_ITEM_ID" >>"$T/alone"; false'
    agent = by_item(b=f"[ $UA_ATTEMPT = 1 ] && {BREAKS} || {WRITES}")
    box.configure(*"abcd", agent=agent, gate=gate, workers=4).ua("loop")
    assert [call for call in box.calls if "repair" in call] == ["b repair"]
    assert "b" in box.noted("alone")


def test_agents_go_on_while_changes_wait_and_the_queue_has_an_end(box):
    loop = box.configure(*"abcdefgh", gate=waits_for("go"), workers=2).start("loop")
    until(lambda: len(box.calls) == 6)
    time.sleep(1.5)
    assert len(box.calls) == 6
    box.release("go")
    box.finish(loop)
    assert "work waited for the gate" in box.ua("report")


def test_with_one_worker_rounds_come_one_after_another_under_one_number(box):
    agent = f'echo "agent $UA_WORKER" >>"$T/order"; sleep 1; {WRITES}'
    box.configure("a", "b", agent=agent, gate='echo "gate $UA_WORKER" >>"$T/order"').ua("loop")
    assert box.noted("order") == ["agent 1", "gate 1", "gate 1", "agent 1", "gate 1"]
    assert "work waited for agents" in box.ua("status")


def test_gates_limits_them_and_the_wait_counts_against_no_timeout(box):
    gate = 'flock --nonblock "$T/port" sleep 0.6'
    box.configure(*"abcdef", gate=gate, workers=6, gates=1, gate_timeout=3).ua("loop")
    assert flags(box) == [[]] * 6


def test_a_kill_loses_no_queued_change(box):
    loop = box.configure(*"abcde", gate=f'[ -e "$T/go" ] || sleep 600; {GATE}', workers=2).start("loop")
    until(lambda: len(box.git("for-each-ref", "refs/ua/kept").splitlines()) == 5)
    loop.kill()
    box.finish(loop, None)
    box.release("go")
    box.ua("loop")
    assert len(box.results()) == len(box.calls) == 5


def test_reject_has_a_number_of_its_own_beside_a_live_loop(box):
    agent = by_item(b=f'echo $UA_WORKER >"$T/agents"; {waits_for("go")}; {WRITES}')
    loop = box.configure("a", "b", agent=agent, gate='echo $UA_WORKER >"$T/gates"').start("loop", "--max-rounds", 2)
    box.reached("go")
    box.ua("reject", "a", "--reason", "No")
    assert box.noted("gates") != box.noted("agents")
    assert "b: the agent is working" in box.ua("status")
    box.release("go")
    box.finish(loop)


def test_the_window_narrows_and_widens_again():
    window = Window(16, adapts=True)
    window.refused()
    assert window.size == 8
    for _ in range(20):
        window.landed()
    assert window.size == 16
    window.disturbed()
    assert window.size == 8
    for _ in range(32):
        window.landed()
    assert window.size == 16
    window.measured(cores_per_gate=1000)
    assert window.size == 1
