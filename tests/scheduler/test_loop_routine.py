import json
import signal

from tests.box import REPORT, WRITES, until, waits_for
from tests.scheduler.clockwork import NOTES, YEARLY, on, rewind


def test_a_due_tick_runs_the_loop(box):
    box.configure("a", schedule=YEARLY).ua("tick")
    assert box.calls == []
    rewind(box, 1)
    assert "landed" in box.ua("tick")
    assert box.statuses() == {"a": "done"}


def test_a_wake_that_finds_the_lock_held_is_kept_with_one_waiter(box):
    box.configure("a", "b", schedule=YEARLY, agent=f"{waits_for('go')}; {WRITES}").ua("tick")
    by_hand = box.start("loop", "--max-rounds", 1)
    box.reached("go")
    rewind(box, 1)
    ticks = [box.start("tick") for _ in range(3)]
    until(lambda: sum(tick.poll() is None for tick in ticks) == 1)
    assert "was missed, and starts when the lock is free" in box.ua("routines").err
    box.release("go")
    for process in (by_hand, *ticks):
        box.finish(process)
    assert box.calls == ["a implement", "b implement"]


def test_a_continuous_loop_goes_on_past_its_budget_and_keeps_the_hourly_cap(box):
    paid = json.dumps(
        {"type": "result", "subtype": "success", "is_error": False, "result": REPORT, "total_cost_usd": 1}
    )
    box.program("claude", f"{WRITES}; echo '{paid}'")
    box.configure(*"abcde", schedule="continuous", budget=0, max_cost=3, preset="claude")
    box.ua("tick")
    box.ua("tick")
    assert box.results() == ["a done", "b done", "c done"]


def test_a_loop_that_cannot_run_is_not_started_again_and_again(box):
    box.configure("a", schedule="continuous", gate="no-such-program")
    assert "not installed" in box.ua("tick", code=2).err
    assert box.ua("tick").err == ""


def test_serve_takes_up_new_work_and_definitions_and_stops_cleanly(box):
    box.configure(schedule="continuous", agent=f"{waits_for('go')}; {WRITES}")
    served = box.serve(real=True)
    box.ua("backlog", "add", "a")
    box.reached("go")
    box.define("w", NOTES, {"id": "held", "command": waits_for("on"), "depends_on": "t1"}, **on("ping")).publish()
    until(lambda: "ping" in served.client.get("/routines", params={"token": served.token}).text)
    box.ua("emit", "ping", UA_RUN_ID="elsewhere")
    box.reached("on")
    served.send_signal(signal.SIGTERM)
    assert served.wait(30) == 0
    assert not (box.root / ".ua/loop.lock").exists()
    box.release("on")
    box.release("go")
    box.ua("tick")
    assert box.noted("done") == ["w"]
    assert box.runs("w")[0]["status"] == "success"
    assert box.statuses() == {"a": "done"}
