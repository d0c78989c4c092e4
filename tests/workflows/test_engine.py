import json
import time

import pytest

from tests.box import running, waits_for


def task(name, command, *needs, **keys):
    return {"id": name, "command": command, "depends_on": list(needs), **keys}


def statuses(run):
    return {key: one["status"] for key, one in run["tasks"].items()}


def fails(times):
    return f'echo x >>"$T/tries"; [ $(wc -l <"$T/tries") -gt {times} ]'


def test_a_task_starts_as_soon_as_its_own_dependencies_end(box):
    box.define(
        "w", task("slow", waits_for("go"), timeout=20), task("quick", "true"), task("next", 'touch "$T/go"', "quick")
    )
    assert set(statuses(box.run("w")).values()) == {"success"}


def test_no_more_than_max_parallel_run_at_once(box):
    counted = 'mkdir "$T/in-$UA_TASK_ID"; sleep 0.1; ls -d "$T"/in-* | wc -l; rmdir "$T/in-$UA_TASK_ID"'
    box.define("w", *[counted] * 6, concurrency={"max_parallel": 2})
    assert max(int(one["output"]) for one in box.run("w")["tasks"].values()) == 2


def test_outputs_flow_as_text_json_and_files(box):
    reads = 'printf "%s|" {{tasks.t1.output.a.0.b}} {{tasks.t1.output.n}} {{both}}; wc -c <{{tasks.t1.output_file}}'
    box.define(
        "w", """echo '{"a": [{"b": "{{"{{"}}x}}"}], "n": 1.5}'""", reads, variables={"both": "{{tasks.t1.output.a}}"}
    )
    assert box.run("w")["tasks"]["t2"]["output"] == '{{x}}|1.5|[{"b": "{{x}}"}]|34'


def test_inputs_are_typed_and_layered(box):
    inputs = {
        "a": {"default": "default"},
        "b": {"default": "default"},
        "n": {"type": "number", "required": True},
        "pick": {"type": "select", "options": ["x", "y"], "default": "x"},
        "flag": {"type": "boolean", "default": False},
    }
    box.define(
        "w", "echo {{a}} {{b}} {{c}} {{n}} {{pick}} {{flag}}", inputs=inputs, variables={"b": "variable", "c": "{{a}}!"}
    )
    assert box.run("w", "--vars", "n=2")["tasks"]["t1"]["output"] == "default variable default! 2 x false"
    given = ("--vars", "n=2", "--vars", "a={{b}}", "--vars", "b=1=2", "--vars", "flag=Yes")
    assert box.run("w", *given)["tasks"]["t1"]["output"] == "{{b}} 1=2 {{b}}! 2 x true"
    assert "needs the input n" in box.ua("workflow", "run", "w", code=2).err
    assert "must be a number" in box.ua("workflow", "run", "w", "--vars", "n=two", code=2).err
    assert "did you mean 'n'" in box.ua("workflow", "run", "w", "--vars", "nn=1", code=2).err
    assert len(box.runs("w")) == 2


def test_transient_faults_are_retried_and_others_are_not(box):
    retry = {"max_attempts": 3, "delay": 0.05, "backoff": "exponential", "jitter": True}
    tasks = {"flaky": fails(2), "missing": "no-such-program", "secret": "echo {{secrets.NONE}}", "hopeless": "false"}
    box.define("w", *(task(*one, retry=retry) for one in tasks.items()), on_error={"strategy": "continue"})
    run = box.run("w", code=1)
    assert {key: one["attempts"] for key, one in run["tasks"].items()} == {
        "flaky": 3,
        "missing": 1,
        "secret": 1,
        "hopeless": 3,
    }
    assert statuses(run)["flaky"] == "success"


def test_a_timeout_ends_the_whole_tree(box):
    box.define("w", task("a", 'setsid sleep 60 & echo $! >"$T/pid"; wait', timeout=0.5))
    assert "timed out" in box.run("w", code=1)["reason"]
    assert not running(box.noted("pid")[0])


@pytest.mark.parametrize(("strategy", "apart"), [("stop", "skipped"), ("continue", "success")])
def test_what_goes_on_after_a_failure(box, strategy, apart):
    tasks = task("bad", "false"), task("after", "true", "bad"), task("slow", "sleep 0.4"), task("apart", "true", "slow")
    box.define(
        "w", *tasks, task("handler", "echo {{error.task}}"), on_error={"strategy": strategy, "fallback_task": "handler"}
    )
    run = box.run("w", code=1)
    assert statuses(run) == {
        "bad": "failed",
        "after": "skipped",
        "slow": "success",
        "apart": apart,
        "handler": "success",
    }
    assert run["status"] == "failed"
    assert run["tasks"]["handler"]["output"] == "bad"
    assert run["tasks"]["after"]["reason"] == "it needs bad, which failed"


def test_the_retry_strategy_goes_on_from_what_failed(box):
    on_error = {"strategy": "retry", "retries": 2, "interval": 0.1}
    box.define(
        "w",
        task("once", 'echo x >>"$T/once"'),
        task("flaky", fails(2), "once"),
        task("last", "true", "flaky"),
        on_error=on_error,
    )
    assert box.run("w")["status"] == "success"
    assert len(box.noted("once")) == 1
    assert len(box.noted("tries")) == 3


def test_a_far_off_retry_needs_no_process(box):
    box.define("w", fails(1), on_error={"strategy": "retry", "interval": "2h"})
    run = box.run("w")
    assert run["status"] == "retrying"
    box.ua("tick")
    assert len(box.noted("tries")) == 1
    assert box.json("workflow", "retry", run["id"])["status"] == "success"


def test_the_first_fallback_that_succeeds_stands_in(box):
    spares = task("no", "false"), task("yes", "echo spare"), task("never", "true")
    box.define(
        "w", task("main", "false", fallback=["no", "yes", "never"]), *spares, task("next", "echo {{tasks.main.output}}")
    )
    run = box.run("w")
    assert [statuses(run)[key] for key in ("no", "yes", "never")] == ["failed", "success", "skipped"]
    assert run["tasks"]["next"]["output"] == "spare"


def test_conditions_choose_and_skip(box):
    branch = {
        "id": "pick",
        "type": "condition",
        "condition": "{{tasks.t1.output}} > 9",
        "true_task": {"command": "echo big"},
        "false_task": {"command": "false"},
    }
    skipped = task("off", "false", **{"if": "tasks.t1.output == 0"})
    anyway = task("anyway", "true", **{"if": "tasks.off.status != 'failed'"})
    box.define("w", "echo 10", branch, skipped, task("after", "false", "off"), anyway)
    run = box.run("w")
    assert run["tasks"]["pick.true"]["output"] == "big"
    assert [statuses(run)[key] for key in ("off", "after", "anyway")] == ["skipped", "skipped", "success"]


def test_each_element_has_its_own_result_retries_and_fallback(box):
    inner = {
        "command": "[ {{item}} != 'b b' ] && echo did {{item}}",
        "retry": {"max_attempts": 2, "delay": 0},
        "fallback": "spare",
    }
    loop = {"id": "each", "type": "loop", "items": "{{tasks.t1.output}}", "task": inner}
    box.define("w", "printf 'a\\nb b\\n\\nc\\n'", loop, task("spare", "echo spared {{item}}"))
    tasks = box.run("w")["tasks"]
    assert json.loads(tasks["each"]["output"]) == ["did a", "spared b b", "did c"]
    assert [tasks[f"each[{n}]"]["attempts"] for n in range(3)] == [1, 2, 1]


def test_a_flood_neither_hangs_nor_enters_a_command(box):
    flood = "head -c 60000000 /dev/zero | tr '\\0' x; head -c 20000000 /dev/zero >&2"
    box.define(
        "w", flood, "wc -c <{{tasks.t1.output_file}}", "echo {{tasks.t1.output}}", on_error={"strategy": "continue"}
    )
    tasks = box.run("w", code=1)["tasks"]
    assert tasks["t1"]["truncated"]
    assert tasks["t2"]["output"].strip() == "60000000"
    assert "{{tasks.t1.output_file}}" in tasks["t3"]["reason"]


def test_no_secret_or_output_reaches_git_or_a_log(box):
    split = (
        "printf %s {{secrets.KEY}} | head -c 5; sleep 0.1; printf %s {{secrets.KEY}} | tail -c +6; echo $((6 * 7))nd"
    )
    box.settings(secrets={"FILED": {"file": str(box.tmp / "secret")}}).write({box.tmp / "secret": "from-a-file\n"})
    box.define(
        "w",
        split,
        'echo "$KEY" {{v}} {{secrets.FILED}} >&2; [ {{v}} = "$KEY" ] && exit 9',
        variables={"v": ""},
        on_error={"strategy": "continue"},
    )
    said = box.ua("workflow", "run", "w", "--json", "--vars", "v=hunter2-hunter2", code=1, KEY="hunter2-hunter2")
    run = json.loads(said)
    assert run["tasks"]["t1"]["output"] == "***42nd"
    assert run["tasks"]["t2"]["reason"] == "exited 9"
    logs = box.ua("workflow", "logs", run["id"])
    assert "*** *** ***" in logs
    assert not any(word in said + said.err + logs + box.in_git() for word in ("hunter2", "from-a-file"))
    assert "42nd" not in box.in_git()


def test_a_dry_run_shows_the_plan_and_does_nothing(box):
    box.define("w", "touch {{v}} {{secrets.KEY}}", "echo {{tasks.t1.output}}", variables={"v": "{{date.Y}}"})
    plan = box.ua("workflow", "run", "w", "--dry-run", KEY="hunter2")
    assert f"touch {time.gmtime().tm_year} ***" in plan
    assert plan.splitlines()[-1].split()[:2] == ["2", "t2"]
    assert box.git("branch", "--list", "ua/*") == ""
    assert box.git("status", "--porcelain") == "?? workflows/"


def test_a_program_is_never_given_a_mask_for_data(box):
    reads = {"path": "output.path", "whole": "output", "file": "output_file", "size": "output.size"}
    box.define(
        "w",
        """echo '{"path": "/var/lib/{{secrets.KEY}}/dump", "size": 3}'""",
        *({"id": name, "command": f"echo {{{{tasks.t1.{part}}}}}"} for name, part in reads.items()),
        {"id": "each", "type": "loop", "items": "{{tasks.t1.output}}", "task": {"command": "echo {{item}}"}},
        {"id": "tell", "type": "notification", "message": "{{tasks.t1.output.path}}"},
        on_error={"strategy": "continue"},
    )
    tasks = box.run("w", code=1, KEY="postgres")["tasks"]
    assert {name for name, task in tasks.items() if "masked" in task["reason"]} == {"path", "whole", "file", "each"}
    assert tasks["size"]["output"] == "3"
    assert tasks["tell"]["output"] == "/var/lib/***/dump"


def test_a_task_may_ask_about_a_failure_where_the_run_goes_on(box):
    box.define(
        "w",
        "false",
        {"id": "clean", "if": "tasks.t1.status == 'failed'", "command": "true"},
        {"id": "build", "depends_on": "t1", "command": "true"},
        on_error={"strategy": "continue"},
    )
    tasks = box.run("w", code=1)["tasks"]
    assert [tasks[name]["status"] for name in ("clean", "build")] == ["success", "skipped"]


def test_an_earlier_run_says_that_it_is_one(box):
    command = ("workflow", "run", "w", "--idempotency-key", "k")
    first = box.define("w", "false").ua(*command, code=1).err
    again = box.define("w", """echo {{"$"}}{{run.id}}""").ua(*command, code=1).err
    assert "fired before" not in first
    assert "`ua workflow run w`" not in first
    assert "fired before" in again
    assert "`ua workflow run w`" in again
    run = box.run("w")
    assert run["tasks"]["t1"]["output"] == f"${run['id']}"
