"""Rollbacks, and not putting old or unseen files over new ones."""

import pytest

from tests.box import until, waits_for
from tests.scheduler.clockwork import schedule


def step(name, after=None, command="true", **keys):
    task = {"id": name, "command": f'echo {name} >>"$T/done"; {command}', **keys}
    return task | ({"depends_on": after} if after else {})


def undone(name, after=None, command="true"):
    return step(name, after, command, rollback={"command": f'echo un-{name} >>"$T/done"'})


def test_what_started_is_rolled_back_last_first_and_a_retry_does_it_again(box):
    tasks = [step("build"), undone("migrate", "build"), undone("deploy", "migrate"), step("smoke", "deploy")]
    tasks += [step("late", "smoke", '[ -e "$T/fixed" ]'), undone("announce", "late")]
    box.define("w", *tasks, **{"finally": [step("tidy")]})
    run = box.run("w", code=1)
    assert box.noted("done")[4:] == ["late", "un-deploy", "un-migrate", "tidy"]
    assert run["reason"] == "late: exited 1; deploy was rolled back; migrate was rolled back"
    (box.tmp / "done").unlink()
    box.release("fixed")
    box.ua("workflow", "retry", run["id"])
    assert box.noted("done") == ["migrate", "deploy", "smoke", "late", "announce", "tidy"]


def test_a_cancel_rolls_back_also_between_two_tries_and_across_a_kill(box):
    deploy = step("deploy", command="false", rollback={"command": f'{waits_for("go")}; echo undone >>"$T/done"'})
    box.define("w", deploy, on_error={"strategy": "retry", "interval": "1h"})
    run = box.run("w")
    cancel = box.start("workflow", "cancel", run["id"])
    box.reached("go")
    cancel.kill()
    box.finish(cancel, None)
    box.release("go")
    box.ua("tick", "--here")
    assert box.noted("done")[0] == "deploy"
    assert set(box.noted("done")[1:]) == {"undone"}
    assert box.runs("w")[0]["status"] == "cancelled"


def test_after_a_rollback_the_task_is_no_repeat_of_its_first_try(box):
    deploy = {"id": "d", "command": 'echo $UA_IDEMPOTENCY_KEY >>"$T/done"; false', "rollback": {"command": "true"}}
    run = box.define("w", deploy).run("w", code=1)
    box.ua("workflow", "retry", run["id"], code=1)
    assert len(set(box.noted("done"))) == 2


@pytest.mark.parametrize(
    "condition",
    ["tasks.a.status != 'success'", "not tasks.a.status == 'success' and x", "tasks.a.status in ['failed']"],
)
def test_a_clean_up_by_its_condition_is_refused(box, condition):
    box.define("w", step("a"), step("b", **{"if": condition}), variables={"x": "1"})
    said = box.ua("validate", code=2).err
    assert "rollback:" in said
    assert "finally" in said


def test_off_is_false(box):
    box.define("w", step("a", **{"if": "wipe"}), inputs={"wipe": {"default": "off"}}).run("w")
    assert box.noted("done") == []


def test_a_routine_by_hand_gets_the_files_that_its_trigger_would(box):
    box.define("w", "cat job.txt; ls ignored || true", **schedule()).write({"job.txt": "committed\n"})
    box.publish()
    box.write({"job.txt": "edited\n", "ignored/db": "rows"})
    assert "--here gives it yours" in box.ua("workflow", "run", "w").err
    assert box.run("w")["tasks"]["t1"]["output"] == "committed"
    assert box.run("w", "--here")["tasks"]["t1"]["output"] == "edited\ndb"


@pytest.mark.parametrize("change", ["switch", "edit", "add", "ignored"])
def test_a_run_in_your_checkout_goes_on_only_with_the_files_that_were_approved(box, change):
    ask = {"id": "ask", "type": "approval", "depends_on": "test"}
    box.define("w", step("test", command="echo built >made.txt"), ask, step("ship", "ask")).publish()
    run = box.run("w")
    if change == "switch":
        box.git("switch", "-qc", "topic")
        box.commit({"readme.txt": "untested"})
    else:
        box.write({{"edit": "readme.txt", "add": "new.txt", "ignored": "ignored/x"}[change]: "untested"})
    said = box.ua("workflow", "approve", run["id"], code=None)
    assert (said.code, box.noted("done")) == ((0, ["test", "ship"]) if change == "ignored" else (1, ["test"]))


def test_a_retry_of_a_run_older_than_a_success_needs_force(box):
    box.define("w", '[ -e "$T/fixed" ]')
    old = box.run("w", code=1)
    box.release("fixed")
    box.run("w")
    assert "--force" in box.ua("workflow", "retry", old["id"], code=1).err
    box.ua("workflow", "retry", old["id"], "--force")


def test_a_run_from_behind_a_success_on_the_same_branch_needs_force(box):
    box.define("w", "true").publish()
    box.commit({"v": "2"})
    box.run("w")
    box.git("switch", "-qc", "topic", "HEAD^")
    box.run("w")
    box.git("switch", "-qC", "main")
    assert "--force" in box.ua("workflow", "run", "w", code=1).err
    box.run("w", "--force")
    assert len(box.runs("w")) == 3


def test_a_yes_is_for_the_request_that_was_shown(box):
    first = {"id": "first", "type": "approval", "message": "Stage it?"}
    second = {"id": "second", "type": "approval", "depends_on": "first", "message": "Wipe production?"}
    run = box.define("w", first, second).run("w")
    remembered = (box.root / ".git/ua/seen.json").read_text()
    box.ua("workflow", "approve", run["id"])
    (box.root / ".git/ua/seen.json").write_text(remembered)  # as if a teammate had given that one
    assert "Wipe production?" in box.ua("workflow", "approve", run["id"], code=1)
    assert box.json("workflow", "approve", run["id"])["status"] == "success"


def test_a_routine_runs_for_a_past_day_and_shows_its_limits(box):
    box.define("w", "echo {{date.Y-m-d H:i}}", **schedule("30 2 * * *")).publish()
    assert box.run("w", "--date", "2020-02-29")["tasks"]["t1"]["output"] == "2020-02-29 02:30"
    assert "5m" in box.ua("workflow", "show", "w")


def test_following_prints_the_log_as_it_grows(box):
    box.define("w", f"echo early; {waits_for('go')}; printf late")
    run = box.start("workflow", "run", "w")
    box.reached("go")
    with (box.tmp / "followed").open("w") as file:
        follower = box.start("workflow", "logs", "w", "--follow", stdout=file)
    until(lambda: "t1 | early" in box.noted("followed"))
    box.release("go")
    box.finish(run)
    box.finish(follower)
    assert box.noted("followed")[:2] == ["t1 | early", "t1 | late"]
