"""`env` and `timeout` for a whole workflow."""

import time

from runner.workflows.definition.model import build
from tests.box import waits_for

FINALLY = {"finally": [{"command": 'echo {{run.status}} >>"$T/done"', "timeout": 30}]}
TYPED = """
workflow:
  variables: {region: eu}
  env: {PORT: 08080, DEBUG: no, REGION: "{{region}}", WHO: all}
  tasks:
    - {id: own, command: 'echo $PORT $DEBUG $REGION $WHO', env: {WHO: own}}
    - {id: each, type: loop, items: [1], task: {command: [printenv, WHO]}}
  finally:
    - {id: 1, command: 'echo $WHO $V', env: {V: 1.10}, timeout: 1m}
    - command: true
"""


def test_env_reaches_each_command_as_typed_and_a_tasks_own_wins(box):
    box.write({"workflows/w.yaml": TYPED})
    tasks = box.run("w")["tasks"]
    assert tasks["own"]["output"] == "08080 no eu own"
    assert tasks["each[0]"]["output"] == "all"
    assert tasks["1"]["output"] == "all 1.10"


def test_faults_of_env_are_told_once_and_with_the_fix(box):
    box.define("a", "true", "true", env={"A": "{{nope}}"})
    box.define("b", "true", env={"A": "{{tasks.t1.output}}"})
    box.define("c", "echo {{env.A}}", env={"A": "1", "PATH": "bin:{{env.PATH}}"})
    said = box.ua("validate", code=2)
    told = said + said.err
    assert told.count("{{nope}} is unknown") == 1
    assert "not known when the first task starts" in told
    assert 'write "$A"' in told
    assert "env.PATH" not in told


def test_the_timeout_is_the_default_of_each_task():
    tasks = [{"id": "a", "command": "x"}, {"id": "b", "type": "loop", "timeout": 5, "task": {"command": "x"}}]
    workflow = build({"timeout": "2h", "tasks": tasks}, "w")
    assert [task.timeout for task in workflow.all_tasks] == [7200, 5, 5]


def test_the_timeout_ends_the_run_and_a_retry_has_all_of_it_again(box):
    slow = {"id": "slow", "command": waits_for("go") + "; sleep 0.3", "timeout": 30}
    later = {"id": "later", "depends_on": "slow", "command": "true"}
    tell = {"id": "tell", "command": 'echo {{error.task}} >>"$T/done"'}
    box.define("w", slow, later, tell, timeout=2, on_error={"strategy": "retry", "fallback_task": "tell"}, **FINALLY)
    run = box.run("w", code=1)
    assert run["reason"].startswith("slow: the run timed out after 2")
    assert run["tasks"]["later"]["status"] == "skipped"
    assert box.left_behind() == []
    box.release("go")
    box.ua("workflow", "retry", run["id"])
    assert box.noted("done") == ["slow", "failed", "success"]


def test_work_on_both_sides_of_an_approval_counts_and_the_wait_does_not(box):
    ask = {"id": "ask", "type": "approval", "depends_on": "t1"}
    box.define("quick", "true", ask, {"id": "t3", "depends_on": "ask", "command": "sleep 0.3"}, timeout=2)
    box.define("slow", "sleep 1.2", ask, {"id": "t3", "depends_on": "ask", "command": "sleep 1.2"}, timeout=2)
    quick = box.run("quick")
    asked_at = time.monotonic()
    assert "timed out" in box.json("workflow", "approve", box.run("slow")["id"], code=1)["reason"]
    assert time.monotonic() - asked_at > 2
    assert box.json("workflow", "approve", quick["id"])["status"] == "success"


def test_the_timeout_ends_a_called_run(box):
    box.define("inner", waits_for("never"), **FINALLY)
    box.define("w", {"id": "t1", "type": "workflow", "workflow": "inner"}, timeout=2, **FINALLY)
    assert "by the timeout of run" in box.run("w", code=1)["reason"]
    assert box.noted("done") == ["cancelled", "failed"]
