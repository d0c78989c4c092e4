"""The task types that reach outside: an HTTP server on loopback, a stand-in agent, and the real loop."""

import json
import threading
import time

import pytest

from runner.core.git.repo import Repo
from runner.core.project.project import open_project
from runner.team import actions
from runner.workflows.loading import catalog
from runner.workflows.run.execute_run import advance
from tests.box import BREAKS, free_port

AWKWARD = 'a "b"\n\\ {{c}} 你好 &x=/..'
RETRY = {"max_attempts": 3, "delay": 0}


def api(server, path="", **keys):
    return {"id": "call", "type": "api", "endpoint": f"http://{server.host}{path}", **keys}


def test_values_stay_values_in_a_request(box, server):
    server.script = [(201, {}, '{"id": 7}')]
    body = {"text": "<{{v}}>", "n": "{{n}}", "list": ["{{v}}", 2]}
    call = api(server, "/a/{{n}}?q={{v}}", body=body, headers={"Authorization": "Bearer {{secrets.KEY}}"})
    box.define("w", call, "echo {{tasks.call.output.id}}", inputs={"v": {}, "n": {"type": "number", "default": 3}})
    assert box.run("w", "--vars", f"v={AWKWARD}", KEY="hunter2")["tasks"]["t2"]["output"] == "7"
    (heard,) = server.heard
    assert heard.method == "POST"
    assert heard.headers["authorization"] == "Bearer hunter2"
    assert heard.json == {"text": f"<{AWKWARD}>", "n": 3, "list": [AWKWARD, 2]}
    assert heard.path == "/a/3?q=a%20%22b%22%0A%5C%20%7B%7Bc%7D%7D%20%E4%BD%A0%E5%A5%BD%20%26x%3D%2F.."


def test_json_text_and_headers_cannot_be_broken_out_of(box, server):
    box.define("text", api(server, body='{"a": "{{v}}"}'), inputs={"v": {}})
    box.run("text", "--vars", f"v={AWKWARD}")
    box.define("header", api(server, headers={"X-A": "{{v}}"}), inputs={"v": {}})
    assert "line break" in box.run("header", "--vars", "v=a\r\nX-B: c", code=1)["reason"]
    assert [heard.json for heard in server.heard] == [{"a": AWKWARD}]


def test_a_retry_obeys_retry_after_and_keeps_its_key(box, server):
    server.script = [(429, {"Retry-After": 1}, "slow down"), (503, {}, ""), (200, {}, "fine")]
    box.define("w", api(server, retry=RETRY))
    run = box.run("w")
    assert run["tasks"]["call"]["output"] == "fine"
    assert run["tasks"]["call"]["attempts"] == 3
    assert run["seconds"] >= 1
    assert len({heard.headers["idempotency-key"] for heard in server.heard}) == 1


@pytest.mark.parametrize(("status", "attempts"), [(404, 1), (409, 3), (307, 1)])
def test_only_some_refusals_are_retried(box, server, status, attempts):
    server.script = [(status, {"Location": "/elsewhere"}, "private words")]
    box.define("w", api(server, retry=RETRY, headers={"X-Key": "k"}))
    assert box.run("w", code=1)["tasks"]["call"]["attempts"] == len(server.heard) == attempts
    assert "private words" not in box.in_git()


def test_a_server_that_is_down_or_silent_fails_the_task(box, server):
    server.script = [(200, {"content-length": 10}, "")]
    server.RequestHandlerClass = type("Silent", (server.RequestHandlerClass,), {"do_GET": lambda _: time.sleep(3)})
    down = {"id": "down", "type": "api", "endpoint": f"http://127.0.0.1:{free_port()}/{{{{secrets.KEY}}}}"}
    box.define("w", api(server, timeout=0.3), down, on_error={"strategy": "continue"})
    tasks = box.run("w", code=1, KEY="hunter2")["tasks"]
    assert "time" in tasks["call"]["reason"].lower()
    assert tasks["down"]["reason"] == "the request failed (ConnectError)"


def test_notifications_reach_channels_and_the_desktop(box, server):
    box.settings(channels={"team": "json://{{secrets.HOST}}/team"}, notify=[f"json://{server.host}/all"])
    box.program("notify-send", 'printf "%s\\n" "$@" >"$T/desktop"')
    tell = [
        {"id": name, "type": "notification", "channel": name, "message": "-x <b>{{run.id}}"}
        for name in ("team", "system")
    ]
    run = box.define("w", *tell).run("w", HOST=server.host)
    assert {heard.path: heard.json["message"] for heard in server.heard} == dict.fromkeys(
        ["/team", "/all"], f"-x <b>{run['id']}"
    )
    assert box.noted("desktop") == ["--", "ua: w", f"-x &lt;b>{run['id']}"]
    server.script = [(500, {}, "")]
    assert "could not be delivered" in box.run("w", HOST=server.host, code=1)["reason"]


def test_discord_gets_its_own_format(box, server, monkeypatch):
    from apprise.plugins.discord import NotifyDiscord

    monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://{server.host}/api/webhooks")
    box.settings(channels={"chat": "discord://1234567890/abcdef"})
    box.define("w", {"id": "tell", "type": "notification", "channel": "chat", "message": "你好"})
    project = open_project(Repo(box.root), here=True)
    run = actions.fire_by_hand(project, catalog.load(project)["w"], {})
    assert advance(project, run.id, threading.Event()).status == "success"
    assert server.heard[0].path.split("?")[0] == "/api/webhooks/1234567890/abcdef"
    assert server.heard[0].json["content"][-2:] == "你好"


def test_a_failure_is_told_when_asked(box, server):
    box.settings(notify=[f"json://{server.host}"]).define("w", "echo no space; false", on_error={"notify": True})
    run = box.run("w", code=1)
    assert [heard.json["message"] for heard in server.heard] == [
        f"w failed: t1: exited 1\n| no space\nSee `ua workflow logs {run['id']}`."
    ]


def test_a_subagent_works_in_a_scratch_copy_and_is_asked_for_the_keys_that_are_read(box):
    answers = """test -e readme.txt && touch litter; echo 'Here: ```{"verdict": "good"}```'"""
    box.configure(agent=answers, agents={"other": {"command": "echo from other"}})
    judge = {"id": "judge", "name": "Judge it", "type": "subagent", "agent": "评审", "input": {"file": "{{run.id}}"}}
    box.define("w", judge, "echo {{tasks.judge.output.verdict}}", {"id": "named", "type": "subagent", "agent": "other"})
    run = box.run("w")
    assert run["tasks"]["t2"]["output"] == "good"
    assert run["tasks"]["named"]["output"] == "from other"
    prompt = "\n".join(box.noted("prompt"))
    assert all(words in prompt for words in ("Your role: 评审", "Judge it", run["id"], '{"verdict": "…"}'))
    assert box.calls == [" task"]
    assert not (box.root / "litter").exists()
    box.agent("echo no JSON here")
    assert "with the key verdict" in box.run("w", code=1)["reason"]


def filing(box, **keys):
    box.configure(**keys)
    item = {"id": "file", "type": "backlog", "title": "Fix {{run.id}}", "acceptance": ["a", "b"], "wait": True}
    box.define("w", item, "echo {{tasks.file.output}}").publish()
    run = box.run("w")
    assert run["status"] == "waiting"
    return run["id"], run["tasks"]["file"]["output"]


def test_a_run_waits_with_no_process_until_the_loop_lands_its_item(either):
    run_id, item = filing(either)
    either.ua("tick")
    queued = either.run("w")
    assert queued["status"] == "pending"
    assert list(either.statuses()) == [item]
    either.ua("workflow", "cancel", queued["id"])
    either.ua("loop")
    either.ua("tick")
    run = either.json("workflow", "logs", run_id)
    assert run["status"] == "success"
    assert run["tasks"]["t2"]["output"] == item
    assert either.items()[item]["acceptance"] == ["a", "b"]


def test_a_cancelled_item_fails_the_run_and_a_retry_files_no_second(box):
    run_id, item = filing(box, agent=BREAKS)
    box.ua("backlog", "close", item)
    assert f"the item {item} is cancelled" in box.ua("tick", code=1)
    box.ua("backlog", "reopen", item)
    assert box.json("workflow", "retry", run_id)["status"] == "waiting"
    assert json.loads(box.show(".ua/backlog.json"))[0]["filed_by"] == f"{run_id}/file"
    assert len(box.items()) == 1


def test_a_nightly_finding_is_one_item_even_after_a_person_has_closed_it(box):
    box.configure().define("w", {"id": "file", "type": "backlog", "title": "Update the lock file"}).publish()
    first = box.run("w")["tasks"]["file"]["output"]
    assert box.run("w")["tasks"]["file"]["output"] == first
    assert box.statuses() == {first: "open"}
    box.ua("backlog", "close", first)
    assert box.run("w")["tasks"]["file"]["output"] == first
    assert box.statuses() == {first: "cancelled"}


def test_a_key_tells_findings_apart_whatever_their_titles(box):
    file = {"type": "backlog", "title": "Found by {{run.id}}", "key": "audit {{item}}"}
    box.configure().define("w", {"id": "each", "type": "loop", "items": ["a", "b", "a"], "task": file}).publish()
    box.run("w")
    box.run("w")
    assert [item["filed_as"] for item in box.items().values()] == ["audit a", "audit b"]


def test_a_notification_with_nowhere_to_go_fails(box):
    box.define("w", {"id": "tell", "type": "notification", "message": "Hello", "retry": RETRY})
    box.program("notify-send", "echo 'Cannot autolaunch D-Bus' >&2; exit 1")
    tell = box.run("w", code=1)["tasks"]["tell"]
    assert "nowhere to go" in tell["reason"]
    assert tell["attempts"] == 1
    box.program("notify-send", "true")
    assert box.run("w")["status"] == "success"
