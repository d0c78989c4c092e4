"""A smoke test that uses every dependency. scripts/floors runs it against the lowest versions that are declared."""

import importlib
import os
import pkgutil
import pty
import secrets
import subprocess
import sys
from contextlib import suppress

import pytest

import runner
from tests.box import UA, WRITES, free_port, listening, needs, until
from tests.scheduler.clockwork import rewind, schedule


def on_a_terminal(box, *args):
    """What the command wrote there."""
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen([UA, *args], cwd=box.root, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    box.started.append(process)
    os.close(theirs)
    written = b""
    with suppress(OSError):  # how Linux tells that the other side has closed
        while chunk := os.read(ours, 4096):
            written += chunk
    os.close(ours)
    assert process.wait() == 0, written
    return written.decode()


@pytest.fixture
def redis_url(box):
    port = free_port()
    command = [needs("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=box.tmp, stdout=subprocess.DEVNULL) as server:
        try:
            until(lambda: listening(port))
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()


def test_every_module_is_imported():
    for module in pkgutil.walk_packages(runner.__path__, "runner."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)


@pytest.mark.quick
def test_the_demo_on_a_terminal(box):
    """click, rich, GitPython, filelock, platformdirs and psutil."""
    assert "2 landed" in on_a_terminal(box, "demo", str(box.root.with_name("demo")))


def test_help_completion_and_a_mistyped_command(box):
    """click."""
    assert "Get started" in box.ua("--help")
    assert "_ua_completion" in box.ua("completion", "bash")
    assert "status" in box.ua("statsu", code=2).err
    assert "list" in box.ua("backlog", "lsit", code=2).err
    assert "--json" in box.ua("status", "--jsno", code=2).err


def test_a_fault_in_a_file_is_named(box):
    """PyYAML, jsonschema and croniter."""
    box.define("faulty", "true", **schedule("61 * * * *"))
    refused = box.ua("validate", code=2)
    assert "workflows/faulty.yaml:" in refused + refused.err


@pytest.mark.quick
def test_a_scheduled_workflow_calls_an_api_and_notifies(box, server):
    """croniter, httpx, Apprise and msgspec."""
    call = {"id": "call", "type": "api", "endpoint": f"http://{server.host}/api", "body": {"say": "hello"}}
    tell = {"id": "tell", "type": "notification", "channel": "team", "message": "Called", "depends_on": ["call"]}
    box.settings(channels={"team": f"json://{server.host}/team"})
    box.define("yearly", call, tell, **schedule(timezone="Europe/Berlin"))
    box.publish()
    box.ua("validate")
    box.ua("tick")
    rewind(box, years=1)
    box.ua("tick")
    request, notification = server.heard
    assert request.json == {"say": "hello"}
    assert notification.json["message"] == "Called"
    assert "yearly" in box.ua("status")


def test_time_zones_on_a_machine_that_has_none(box):
    """tzdata."""
    box.settings(timezone="Asia/Tokyo").publish()
    assert box.json("report", PYTHONTZPATH="")["since"].endswith("+09:00")


def test_a_protected_path_and_a_key_are_refused(box):
    """pathspec and Kingfisher."""
    key = f"-----BEGIN {'PRIVATE'} KEY-----\n{secrets.token_hex(400)}\n-----END {'PRIVATE'} KEY-----"
    agent = f'case $UA_ITEM_ID in edit) echo x >kept.lock ;; leak) echo "{key}" >notes.txt ;; esac'
    box.configure("edit", "leak", agent=agent, protect=["*.lock"])
    assert "kept.lock" in box.ua("loop", "--item", "edit", "--max-rounds", 1)
    assert "notes.txt" in box.ua("loop", "--item", "leak", "--max-rounds", 1)
    assert box.results() == ["edit aborted", "leak aborted"]


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_an_item_lands_under_landlock(box, use_sandbox):
    """landlockpy."""
    use_sandbox("landlock")
    box.configure("a", agent=WRITES).ua("loop")
    assert box.results() == ["a done"]


def test_a_plan_is_imported(box):
    """markdown-it-py."""
    box.configure()
    assert "added 2 items" in box.ua("backlog", "import", "-", input="- [ ] A\n  - [ ] B\n## Task 1: C\n")
    assert "added 1 item" in box.ua("backlog", "import", "-", input="| ID | Title |\n|--|--|\n| 7 | D |\n")


@pytest.mark.quick
def test_pages_are_served(box):
    """Starlette, uvicorn and Jinja."""
    serving = box.configure("a").serve()
    token = {"token": serving.token}
    assert serving.client.get("/", params=token).status_code == 200
    assert "Do a" in serving.client.get("/backlog", params=token).text


def test_a_worker_takes_a_task(box, redis_url):
    """RQ."""
    box.settings(queue=redis_url).define("where", 'basename "$PWD" >"$T/where"').publish()
    box.clone("elsewhere").start("worker")
    assert box.run("where")["status"] == "success"
    assert box.noted("where") == ["elsewhere"]
