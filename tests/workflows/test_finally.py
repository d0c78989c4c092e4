import os
import signal
import time
from itertools import count

import pytest

from tests.box import until, waits_for

ASKS = {"id": "ask", "type": "approval"}
LAST = {"id": "last", "depends_on": "t1", "command": "true"}


def notes(text="{{run.status}}", **keys):
    return {"command": f'echo {text} >>"$T/done"', **keys}


def define(box, name, *tasks, final=None, **keys):
    return box.define(name, *tasks, **{"finally": final or [notes()]}, **keys)


def cancel(box, name="w"):
    box.ua("workflow", "cancel", box.runs(name)[-1]["id"])


@pytest.mark.parametrize(("command", "status", "code"), [("true", "success", 0), ("false", "failed", 1)])
def test_it_runs_last_in_order_and_reads_how_the_run_ends(box, command, status, code):
    named = notes("{{tasks.last.status}}", id="named")
    define(box, "w", command, named, LAST, final=[notes(), "named"])
    assert box.run("w", code=code)["status"] == status
    assert box.noted("done") == [status, "skipped" if code else "success"]


def test_its_failure_fails_a_green_run_and_stops_no_other(box):
    define(box, "w", "true", final=[{"command": "exit 3"}, notes()])
    assert box.run("w", code=1)["reason"] == "finally-1: exited 3"
    assert box.noted("done") == ["failed"]
    define(box, "w", "false", final=[{"command": "exit 3"}])
    assert box.run("w", code=1)["reason"] == "t1: exited 1; then finally-1: exited 3"


def test_it_does_not_run_with_an_output_that_never_came(box):
    asks_first = notes("asked{{tasks.t1.output}}", **{"if": "tasks.t1.status == 'failed'"})
    define(box, "w", "false", final=[notes("rm -r {{tasks.t1.output}}/cache"), asks_first])
    assert box.run("w", code=1)["tasks"]["finally-1"]["status"] == "skipped"
    assert box.noted("done") == ["asked"]


@pytest.mark.parametrize("how", ["command", "ctrl-c"])
def test_it_runs_after_a_cancel(box, how):
    define(box, "w", waits_for("never"), final=[notes("{{run.status}} {{tasks.t1.status}}")])
    process = box.start("workflow", "run", "w")
    box.reached("never")
    if how == "command":
        cancel(box)
    else:
        process.send_signal(signal.SIGINT)
    box.finish(process, code=1 if how == "command" else 130)
    assert box.noted("done") == ["cancelled cancelled"]
    assert box.runs("w")[0]["status"] == "cancelled"


def test_a_second_ctrl_c_leaves_it_to_the_next_tick(box):
    process = define(box, "w", waits_for("never"), final=[{"command": waits_for("go")}, notes()]).start(
        "workflow", "run", "w"
    )
    for name in ("never", "go"):
        box.reached(name)
        process.send_signal(signal.SIGINT)
    box.finish(process, code=130)
    assert box.left_behind() == []
    box.release("go")
    box.ua("tick")
    assert box.noted("done") == ["cancelled"]


def test_it_waits_out_an_approval_and_runs_when_that_is_refused(box):
    define(box, "w", ASKS).run("w")
    box.run("w", "--dry-run")
    assert box.noted("done") == []
    cancel(box)
    assert box.noted("done") == ["cancelled"]


def test_a_run_that_is_cancelled_in_the_queue_has_nothing_to_clean_up(box):
    define(box, "w", ASKS).run("w")
    assert box.run("w")["status"] == "pending"
    cancel(box)
    assert box.runs("w")[1]["status"] == "cancelled"
    assert box.noted("done") == []


def test_a_cancel_does_not_cut_it_short(box):
    define(box, "w", "true", final=[{"command": waits_for("go")}, notes()])
    process = box.start("workflow", "run", "w")
    box.reached("go")
    cancelling = box.start("workflow", "cancel", box.runs("w")[0]["id"])
    until(lambda: "cancel" in box.git("log", "-1", "--format=%s", "ua/state"))
    box.release("go")
    box.finish(process)
    box.finish(cancelling)
    assert box.noted("done") == ["success"]


@pytest.mark.parametrize("timeout", [None, 1])
def test_after_a_kill_it_goes_on_and_the_run_ends_as_it_would_have(box, timeout):
    work = 'echo work >>"$T/done"; ' + (waits_for("never") if timeout else "false")
    final = [notes("first"), {"command": waits_for("go"), "timeout": 30}, notes()]
    define(box, "w", work, final=final, **({"timeout": timeout} if timeout else {}))
    process = box.start("workflow", "run", "w")
    box.reached("go")
    process.kill()
    process.wait()
    box.release("go")
    box.ua("tick", code=1)
    assert box.noted("done") == ["work", "first", "failed"]


def test_a_kill_after_any_commit_of_a_cancel_loses_no_clean_up(box):
    define(box, "w", ASKS)
    for number in count(1):
        was_killed = box.killed_at_commit(number, "workflow", "cancel", box.run("w")["id"])
        box.ua("tick")
        assert box.noted("done") == ["cancelled"] * number
        if not was_killed:
            break
    assert number > 3


def test_it_runs_once_after_the_last_try_and_again_after_a_persons_retry(box):
    each = {"type": "loop", "items": ["{{run.status}}"], "task": notes("{{item}}")}
    define(box, "w", '[ -e "$T/fixed" ]', final=[each], on_error={"strategy": "retry", "interval": 0})
    run = box.run("w", code=1)
    box.release("fixed")
    box.ua("workflow", "retry", run["id"])
    assert box.noted("done") == ["failed", "success"]


@pytest.mark.parametrize("call", [{"id": "t1", "type": "workflow", "workflow": "inner"}, "ua workflow run inner"])
def test_a_called_run_cleans_up_before_its_cancelled_caller(box, call):
    define(box, "inner", waits_for("never"), final=[notes("$(sleep 0.3) inner {{run.status}}")])
    process = define(box, "w", call).start("workflow", "run", "w")
    box.reached("never")
    cancel(box)
    box.finish(process, code=1)
    assert box.noted("done") == ["inner cancelled", "cancelled"]


def test_so_does_one_that_waits_for_an_approval(box):
    define(box, "inner", ASKS, final=[notes("inner")])
    define(box, "w", {"id": "t1", "type": "workflow", "workflow": "inner"}).run("w")
    cancel(box)
    assert box.noted("done") == ["inner", "cancelled"]


def test_it_may_call_a_workflow_even_after_a_cancel(box):
    box.define("tidy", notes("{{after}}", id="t1"), inputs={"after": None})
    define(box, "w", ASKS, final=[{"type": "workflow", "workflow": "tidy", "inputs": {"after": "{{run.status}}"}}])
    box.run("w")
    cancel(box)
    assert box.noted("done") == ["cancelled"]


def test_a_workflow_that_it_calls_may_not_wait(box):
    define(box.define("asks", ASKS), "w", "true", final=[{"type": "workflow", "workflow": "asks"}])
    assert "no clean-up may" in box.run("w", code=1)["reason"]
    assert box.runs("asks")[0]["status"] == "cancelled"


def test_faults_are_found_before_a_run(box):
    faulty = {
        "names 'make clean', which is no task": ([], ["make clean"]),
        "names last twice": ([notes(id="last")], ["last", "last"]),
        "ask would wait": ([], [ASKS]),
        "finally-1 would wait": ([], [{"type": "backlog", "title": "x", "wait": True}]),
        "take depends_on out": ([LAST], ["last"]),
        "reads b, which does not run before it": ([], [notes("{{tasks.b.status}}"), notes(id="b")]),
        "t2 needs b, which runs last": (["echo {{tasks.b.output}}"], [notes(id="b")]),
        "known only under finally": (["echo {{run.status}}"], None),
        "is never 'failure'": ([], [notes(**{"if": "run.status == 'failure'"})]),
        "is already used": ([], [notes(id="t1")]),
    }
    for number, (tasks, final) in enumerate(faulty.values()):
        define(box, f"w{number}", "true", *tasks, final=final)
    said = box.ua("validate", code=2)
    for fault in faulty:
        assert fault in said + said.err


def test_a_replaced_run_cleans_up_in_its_own_checkout(box):
    keys = {"triggers": [{"type": "change"}], "concurrency": {"overlap": "latest"}}
    define(box, "w", ASKS, final=[notes("$(cat version) {{run.status}}")], **keys).publish()
    box.ua("tick")
    for version in ("one", "two"):
        box.commit({"version": version})
        box.ua("tick")
    assert box.noted("done") == ["one cancelled"]


def test_a_signal_that_reaches_a_clean_up_just_before_ua_does_not_lose_it(box):
    """As at a shutdown, or when a cancelled caller ends all of its script's processes."""
    script = 'if mkdir "$T/first"; then echo $$ >"$T/ids"; exec sleep 30; fi; echo cleaned >>"$T/done"'
    process = define(box, "w", "true", final=[{"command": script}]).start("workflow", "run", "w")
    until(lambda: box.noted("ids"))
    os.kill(int(box.noted("ids")[0]), signal.SIGTERM)
    time.sleep(0.05)
    process.terminate()
    process.communicate()
    box.ua("tick")
    assert box.noted("done") == ["cleaned"]
