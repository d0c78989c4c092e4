"""Workers in clones of their own, with a real Redis on loopback."""

import secrets
import time
from pathlib import Path

from tests.box import WRITES, Box, running, until
from tests.pipelines.shop import Shop

HANGS_ONCE = 'if mkdir "$T/once" 2>/dev/null; then echo $$ >"$T/pid"; pwd >"$T/where"; sleep 100; fi'


def test_two_hundred_tasks_survive_a_killed_worker(box, queue):
    commands = [f'{HANGS_ONCE if n == 50 else ":"}; echo {n} >>"$T/done"; basename "$PWD"' for n in range(200)]
    box.settings(queue=queue.url).define("w", *commands).publish()
    queue.hire(3)
    process = box.start("workflow", "run", "w")
    queue.kill_the_one_that_hangs()
    killed_at = time.monotonic()
    box.finish(process)
    assert time.monotonic() - killed_at < 90
    tasks = box.json("workflow", "logs", box.runs("w")[0]["id"])["tasks"].values()
    assert sorted(map(int, box.noted("done"))) == list(range(200))
    assert {(task["status"], task["attempts"], task["output"][:6]) for task in tasks} == {("success", 1, "clone-")}
    assert not running(box.noted("pid")[0])


def test_twelve_items_land_once_each_past_a_killed_worker(either, queue):
    box, ids = either, [f"i{n}" for n in range(12)]
    agent = f"{WRITES}; [ $UA_ITEM_ID != i4 ] || {{ {HANGS_ONCE}; }}; [ $UA_ITEM_ID/$UA_ATTEMPT != i7/1 ] || echo BROKEN >i7.txt"
    box.configure(*ids, agent=agent, workers=3, queue=queue.url)
    queue.hire(3)
    process = box.start("loop")
    queue.kill_the_one_that_hangs()
    box.finish(process)
    assert sorted(box.results()) == sorted(f"{name} done" for name in ids)
    assert "i7 repair" in box.calls
    assert box.show("i7.txt") == "i7"
    assert "refs/ua/jobs" not in box.git("ls-remote", str(box.remote or box.root))
    assert "on a worker" in box.ua("log", "i7")
    box.lint()


def test_jobs_are_json_and_secrets_never_cross(box, queue):
    box.settings(queue=queue.url)
    pinned = {"id": "home", "command": 'basename "$PWD"', "pinned": True}
    leaks = "echo {{secrets.KEY}} | tee /dev/stderr; echo more"
    box.define("w", "printf 'some\\nmore'", "cat {{tasks.t1.output_file}}", leaks, pinned).publish()
    queue.hire(1, KEY="the-workers-own")
    with queue.client() as client, client.monitor() as monitor:
        tasks = box.run("w", KEY="the-coordinators-own")["tasks"]
        client.echo("the end")
        traffic = "".join(iter(lambda: monitor.next_command()["command"], "ECHO the end"))
    assert tasks["t2"]["output"] == "some\nmore"
    assert tasks["home"]["output"] == "my repo"
    assert tasks["t3"]["output"] == "***\nmore"
    assert "s-own" not in traffic
    assert '{"answer":{"outcome"' in traffic.replace("\\", "")


def test_cancel_reaches_the_workers_child(box, queue):
    box.settings(queue=queue.url).define("w", HANGS_ONCE).publish()
    queue.hire(1)
    process = box.start("workflow", "run", "w")
    until(lambda: box.noted("where"))
    box.ua("workflow", "cancel", box.runs("w")[0]["id"])
    box.finish(process, code=1)
    assert until(lambda: not running(box.noted("pid")[0]), 10)


def test_a_frozen_workers_late_result_is_ignored(box, queue):
    late = 'if mkdir "$T/once"; then kill -STOP $PPID; echo $PPID >"$T/frozen"; echo late; else echo timely; fi'
    box.settings(queue=queue.url).define(
        "w", late, 'kill -CONT $(cat "$T/frozen"); sleep 1; echo {{tasks.t1.output}}'
    ).publish()
    queue.hire(2)
    assert [task["output"] for task in box.run("w")["tasks"].values()] == ["timely", "timely"]


def test_with_redis_down_nothing_is_lost_or_charged(box, queue):
    box.configure("a", queue=queue.url).define("w", "echo done").publish()
    queue.stop()
    for command in (["workflow", "run", "w"], ["loop"], ["worker"]):
        assert "Redis cannot be reached" in box.ua(*command, code=75).err
    queue.start()
    queue.hire(1)
    box.ua("tick")
    box.ua("loop")
    assert [run["status"] for run in box.runs("w")] == ["success"]
    assert box.results() == ["a done"]


def test_a_case_keeps_no_password_that_only_the_worker_knows(box, queue):
    value = secrets.token_hex(8)
    Shop(box).simple("q", on_enter={"workflow": "w", "save": {"report": "t1"}})
    box.settings(queue=queue.url).define("w", 'echo "Used $PGPASSWORD"').publish()
    queue.hire(1, PGPASSWORD=value)
    assert box.json("case", "add", "q", "a")["documents"] == {"report": "Used ***"}
    assert value not in box.in_git()


def test_a_worker_pushes_no_secret_and_confines_its_agent(box, queue):
    value = secrets.token_hex(8)
    box.add_remote()
    box.write({box.tmp / "value": value})
    leaks = 'cp "$T/value" readme.txt; touch "$(cat "$T/value")" kept.txt ~/../../../outside; true'
    agent = f"if [ $UA_ATTEMPT = 1 ]; then {leaks}; else {WRITES}; fi"
    box.configure("a", agent=agent, queue=queue.url, secrets={"S": {"env": "VALUE"}})
    queue.hire(1, VALUE=value)
    box.ua("loop")
    assert box.calls == ["a implement", "a repair"]
    assert box.files() == ["a.txt", "kept.txt", "readme.txt"]
    assert box.show("readme.txt") == "hello"
    assert value not in Box(box.remote).in_git()
    assert not (Path.home() / ".local/state/ua/outside").exists()


def test_a_script_stops_on_a_worker_too_and_a_tilde_is_that_machines_home(box, queue):
    home = box.tmp / "workers-home"
    home.mkdir()
    box.settings(queue=queue.url)
    box.define("w", "touch {{file}}\ncat missing\necho after", variables={"file": "~/made"}).publish()
    queue.hire(1, HOME=str(home))
    assert not box.run("w", code=1)["tasks"]["t1"]["output"]
    assert (home / "made").exists()
