import json
import time

from tests.box import BREAKS, REPORT, WRITES, item


def named(name, script=WRITES):
    return {"command": f'echo "{name} $UA_ITEM_ID $UA_PURPOSE" >>"$T/calls"; {script}'}


def claude_prints(box, *events):
    lines = "".join(json.dumps(event) + "\n" for event in events)
    box.program("claude", f'echo claude >>"$T/calls"; {WRITES}; cat <<"END"\n{lines}END')


def test_the_next_agent_takes_over_while_one_is_down(box):
    box.configure("a", "b", preset=[named("first", "echo half >half.txt; exit 75"), named("second")])
    assert box.ua("loop").err.count("the next agent takes over") == 1
    assert box.calls == ["first a implement", "second a implement", "second b implement"]
    assert box.files() == ["a.txt", "b.txt", "half.txt", "readme.txt"]


def test_the_wake_ends_when_all_are_down(box):
    box.configure("a", "b", preset=[named("first", "exit 75"), named("second", "exit 75")]).ua("loop", code=75)
    assert box.calls == ["first a implement", "second a implement"]
    assert box.results() == []


def test_the_next_agent_takes_an_item_after_its_failed_round(box):
    box.configure("a", "b", preset=[named("first", f"[ $UA_ITEM_ID = a ] && {BREAKS} || {WRITES}"), named("second")])
    box.ua("loop")
    assert box.calls == ["first a implement", "first a repair", "second a implement", "first b implement"]


def test_an_item_names_its_agent_and_others_go_on_while_that_is_down(box):
    agents = {"careful": named("careful"), "away": named("away", "exit 75")}
    items = [item("a", use_agent="away"), item("b", use_agent="careful"), "c"]
    box.configure(*items, preset=named("usual"), agents=agents).ua("loop", code=75)
    assert box.calls == ["away a implement", "careful b implement", "usual c implement"]
    assert box.results() == ["b done", "c done"]


def test_an_unknown_use_agent_is_named(box):
    box.configure(item("a", use_agent="carful"), agents={"careful": named("careful")})
    assert "did you mean 'careful'" in box.ua("loop")
    assert box.statuses() == {"a": "blocked"}
    assert "did you mean 'careful'" in box.ua("backlog", "add", "More", "--use-agent", "carful", code=2).err
    assert box.calls == []


def test_a_fault_in_a_listed_agent_has_its_place(box):
    box.configure("a", preset=["claude", "codx"])
    assert "did you mean 'codex'" in box.ua("loop", code=2).err


def test_paid_overage_is_a_limit_unless_there_is_a_cap(box):
    limit = {"status": "rejected", "isUsingOverage": True, "resetsAt": int(time.time()) + 7200}
    done = {"type": "result", "subtype": "success", "result": REPORT, "total_cost_usd": 0.4}
    claude_prints(box, {"type": "rate_limit_event", "rate_limit_info": limit}, done)
    box.configure("a", "b", preset="claude")
    for _ in range(2):
        assert "set `max_cost`" in box.ua("loop", code=75).err
    assert box.calls == ["claude"]
    assert box.results() == ["a done"]
    box.configure(preset="claude", max_cost=5).ua("loop")
    assert box.results() == ["a done", "b done"]
