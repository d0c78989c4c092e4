import json
import random
import signal
import time
from itertools import count

from tests.box import Box, running, until, waits_for

NOTES = 'echo "$UA_TASK_ID" >>"$T/done"'


def chain(*commands):
    tasks = []
    previous = []
    for number, command in enumerate(commands, 1):
        tasks.append({"id": f"t{number}", "command": command, "depends_on": previous})
        previous = [f"t{number}"]
    return tasks


def test_twenty_runs_with_one_key_execute_once(box):
    box.define("w", f"{NOTES}; sleep 0.3")
    started = [box.start("workflow", "run", "w", "--idempotency-key", "k", "--json") for _ in range(20)]
    told = [json.loads(output[output.index("{") :]) for output in map(box.finish, started)]
    assert {(run["id"], run["status"]) for run in told} == {(told[0]["id"], "success")}
    assert box.noted("done") == ["t1"]


def test_a_killed_run_goes_on_with_its_own_revision_inputs_and_outputs(box):
    held = f'echo $$ >>"$T/pids"; echo $UA_IDEMPOTENCY_KEY >>"$T/keys"; {waits_for("go")}'
    box.define("w", *chain(f"{NOTES}; echo first", held, "echo {{tasks.t1.output}} {{v}}"), variables={"v": ""})
    process = box.start("workflow", "run", "w", "--vars", "v=given")
    box.reached("go")
    process.kill()
    process.wait()
    assert "interrupted" in box.ua("workflow", "instances")
    box.define("w", "echo edited")
    tick = box.start("tick")
    until(lambda: len(box.noted("keys")) == 2)
    assert not running(box.noted("pids")[0])
    box.release("go")
    box.finish(tick)
    (run,) = box.runs("w")
    assert box.json("workflow", "logs", run["id"])["tasks"]["t3"]["output"] == "first given"
    assert box.noted("done") == ["t1"]
    assert len(set(box.noted("keys"))) == 1
    assert "{{tasks.t1.output}}" in box.git("show", run["revision"])


def test_a_kill_after_any_commit_repeats_nothing(box):
    box.define("w", *chain(NOTES, NOTES))
    for number in count(1):
        command = "workflow", "run", "w", "--idempotency-key", number
        killed = box.killed_at_commit(number, *command)
        assert box.json(*command)["status"] == "success"
        assert box.noted("done") == ["t1", "t2"] * number
        if not killed:
            break
    assert number > 3


def test_kills_at_random_instants_repeat_only_the_task_in_hand(box):
    chance = random.Random(1)
    kills = 0
    box.define("w", *chain(*[f"sleep 0.01; {NOTES}"] * 40))
    while (process := box.start("workflow", "run", "w", "--idempotency-key", "k")) and len(set(box.noted("done"))) < 30:
        before = len(box.noted("done"))
        until(lambda before=before: len(box.noted("done")) > before)
        time.sleep(chance.uniform(0, 0.08))
        process.kill()
        process.wait()
        kills += 1
    box.finish(process)
    done = [int(name[1:]) for name in box.noted("done")]
    assert done == sorted(done)
    assert set(done) == set(range(1, 41))
    assert len(done) - 40 <= kills


def test_cancel_from_another_terminal_ends_the_tree(box):
    box.define("w", *chain(f'setsid sleep 60 & echo $! >"$T/pid"; {waits_for("go")}', NOTES))
    process = box.start("workflow", "run", "w")
    box.reached("go")
    (run,) = box.json("workflow", "instances")
    assert box.ua("workflow", "cancel", run["id"][:6]).startswith("cancelled")
    assert not running(box.noted("pid")[0])
    assert "cancelled" in box.finish(process, code=1)
    assert box.noted("done") == box.json("workflow", "instances") == []


def test_ctrl_c_cancels_and_retry_goes_on(box):
    box.define("w", *chain(NOTES, waits_for("go"), NOTES))
    process = box.start("workflow", "run", "w", real=True)
    box.reached("go")
    process.send_signal(signal.SIGINT)
    box.finish(process, code=130)
    (run,) = box.runs("w")
    assert run["status"] == "cancelled"
    box.release("go")
    assert box.json("workflow", "retry", run["id"])["status"] == "success"
    assert box.noted("done") == ["t1", "t3"]
    assert "nothing is left to retry" in box.ua("workflow", "retry", run["id"], code=1).err


def test_overlap_queues_by_default_up_to_the_size(box):
    box.define("w", f'{waits_for("go")}; echo {{{{n}}}} >>"$T/done"', variables={"n": 0}, concurrency={"queue_size": 1})
    first = box.start("workflow", "run", "w", "--vars", "n=1")
    box.reached("go")
    second = box.start("workflow", "run", "w", "--vars", "n=2")
    until(lambda: [run["status"] for run in box.runs("w")] == ["running", "pending"])
    assert "queue is full" in box.run("w", code=1)["reason"]
    box.release("go")
    assert [box.finish(process) and box.noted("done")[0] for process in (first, second)] == ["1", "1"]
    assert box.noted("done") == ["1", "2"]


def test_overlap_may_skip_or_allow(box):
    for overlap, code, status in (("skip", 1, "skipped"), ("allow", 0, "success")):
        box.define(
            overlap,
            f"[ -z {{{{hold}}}} ] || {{ {waits_for(overlap)}; }}",
            variables={"hold": ""},
            concurrency={"overlap": overlap},
        )
        first = box.start("workflow", "run", overlap, "--vars", "hold=yes")
        box.reached(overlap)
        assert box.run(overlap, code=code)["status"] == status
        box.release(overlap)
        box.finish(first)


def test_runs_with_one_id_in_two_repositories_leave_each_other_alone(box):
    box.define("w", f'echo $UA_IDEMPOTENCY_KEY >>"$T/keys"; {waits_for("go")}').publish()
    other = box.clone("other")
    command = ("workflow", "run", "w", "--idempotency-key", "k")
    bystander = other.start(*command)
    until(lambda: box.noted("keys"))  # or it could find the state of its origin, and ask what to do with it
    killed = box.start(*command)
    until(lambda: len(box.noted("keys")) == 2)
    killed.kill()
    killed.wait()
    recovery = box.start("tick")
    until(lambda: len(box.noted("keys")) == 3)
    box.release("go")
    box.finish(recovery)
    other.finish(bystander)
    assert len(set(box.noted("keys"))) == 1


def test_two_projects_never_share_an_idempotency_key(box):
    other = Box.create(box.root.with_name("other"))
    other.git("commit", "--amend", "-qm", "Another project")
    for project in (box, other):
        project.define("w", 'echo $UA_IDEMPOTENCY_KEY >>"$T/keys"').run("w", "--idempotency-key", "k")
    assert len(set(box.noted("keys"))) == 2
