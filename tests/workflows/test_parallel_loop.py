import json
import signal

from tests.box import running, until

HELD = 'echo {{item}} >>"$T/started"; [ {{item}} = 0 ] || while [ ! -e "$T/go" ]; do sleep 0.02; done; echo {{item}}'


def loop(items, command, max_parallel, **inner):
    task = {"command": command, **inner}
    return {"id": "each", "type": "loop", "items": list(items), "max_parallel": max_parallel, "task": task}


def test_elements_run_at_once_and_their_outputs_keep_their_order(box):
    after_the_next = 'until [ -e "$T/$(({{item}} + 1))" ]; do sleep 0.02; done; touch "$T/"{{item}}; echo {{item}}'
    box.release("12")
    box.define("w", loop(range(12), after_the_next, 12, timeout=20))
    tasks = box.run("w")["tasks"]
    assert json.loads(tasks["each"]["output"]) == [str(n) for n in range(12)]
    assert list(tasks) == ["each", *(f"each[{n}]" for n in range(12))]


def test_no_more_than_max_parallel_elements_run_at_once_and_one_is_the_default(box):
    counted = 'mkdir "$T/in-"{{item}}; sleep 0.2; ls "$T" | grep -c ^in-; rmdir "$T/in-"{{item}}'
    box.define("two", loop(range(5), counted, 2))
    box.define("one", {"id": "each", "type": "loop", "items": [1, 2], "task": {"command": counted}})
    assert max(json.loads(box.run("two")["tasks"]["each"]["output"])) == "2"
    assert max(json.loads(box.run("one")["tasks"]["each"]["output"])) == "1"


def test_each_element_keeps_its_own_result_retries_and_fallback(box):
    each = loop("abc", "[ {{item}} = a ] && echo did a", 3, retry={"max_attempts": 2, "delay": 0}, fallback="spare")
    box.define("w", each, {"id": "spare", "command": "[ {{item}} = b ] && echo spared b"})
    run = box.run("w", code=1)
    elements = [run["tasks"][f"each[{n}]"] for n in range(3)]
    assert [one["output"] for one in elements] == ["did a", "spared b", ""]
    assert [one["attempts"] for one in elements] == [1, 2, 2]
    assert "1 of 3 elements failed" in run["reason"]


def test_a_cancel_ends_the_elements_under_way_and_starts_no_more(box):
    process = box.define("w", loop(range(8), HELD, 3)).start("workflow", "run", "w")
    until(lambda: len(box.noted("started")) == 4)
    process.send_signal(signal.SIGINT)
    box.finish(process, code=130)
    assert box.runs("w")[0]["status"] == "cancelled"
    assert sorted(box.noted("started")) == list("0123")
    assert box.left_behind() == []


def test_after_a_kill_only_the_unfinished_elements_run(box):
    process = box.define("w", loop(range(5), HELD, 3)).start("workflow", "run", "w")
    until(lambda: len(box.noted("started")) == 4)
    process.kill()
    process.wait()
    box.release("go")
    box.ua("tick")
    run = box.json("workflow", "logs", box.runs("w")[0]["id"])
    assert json.loads(run["tasks"]["each"]["output"]) == list("01234")
    assert sorted(box.noted("started")) == list("01122334")


def test_an_elements_end_takes_its_own_leftovers_and_no_others(box):
    leaves = 'sleep 60 >/dev/null 2>&1 & echo $! >"$T/pid-"{{item}}; [ -e "$T/pid-1" ] || sleep 0.3; '
    process = box.define("w", loop(range(3), leaves + HELD, 2)).start("workflow", "run", "w")
    until(lambda: len(box.noted("started")) == 3)
    assert not running(box.noted("pid-0")[0])
    assert running(box.noted("pid-1")[0])
    box.release("go")
    box.finish(process)
    assert box.left_behind() == []
