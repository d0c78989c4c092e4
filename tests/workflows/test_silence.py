"""Nothing stops without a word, and no word holds a secret."""

import json
import secrets
import subprocess

import pytest

from runner.core.git.repo import Repo
from runner.core.git.state import transact
from runner.workflows.store import workflow_state
from tests.clocks import DAY, shifted
from tests.scheduler.clockwork import NOTES, on, rewind, schedule


@pytest.fixture
def heard(box, server):
    box.settings(notify=[f"json://{server.host}"])
    return lambda: [one.json["message"] for one in server.heard]


def test_routines_go_on_under_the_last_good_configuration(box, heard):
    box.define("w", f"{NOTES}; ua emit ran", **schedule()).publish()
    box.ua("tick")
    config = (box.root / ".ua/config.yaml").read_text()
    box.commit({".ua/config.yaml": f"{config}notfy: []\n"})
    rewind(box, 1)
    for _ in range(2):
        assert "last good" in box.ua("tick", code=2).err
    assert [run["status"] for run in box.runs("w")][-1] == "success"
    assert ["notfy" in text for text in heard()] == [True]
    box.ua("loop", code=2)


def test_with_no_notify_an_alert_goes_to_the_desktop_and_to_crons_mail(box):
    box.program("notify-send", 'echo "$*" >>"$T/desktop"')
    box.define("w", "false", **on("ping")).publish()
    line = next(line for line in box.ua("schedule", "--print").splitlines() if line.startswith("* * *"))
    box.ua("emit", "ping", UA_RUN_ID="only records")
    mails = [subprocess.run(line[10:], shell=True, capture_output=True, text=True).stdout for _ in range(2)]
    assert "w failed: t1" in mails[0]
    assert mails[1] == ""
    assert "w failed: t1" in box.noted("desktop")[0]


def test_an_approval_reminds_daily_and_may_time_out(box, heard):
    box.define("w", {"id": "ask", "type": "approval", "message": "Ship?", "timeout": "3d"}, timeout="1m", **on("ping"))
    box.publish()
    for _ in range(2):
        box.ua("emit", "ping")
    for days in (0.5, 1.1, 1.2, 2.2):
        box.ua("tick", **shifted(box, days * DAY))
    assert ["holds back 1 later run" in text for text in heard()] == [False, True, True]
    late = shifted(box, 3.1 * DAY)
    assert "is over" in box.ua("workflow", "approve", box.runs("w")[0]["id"], code=1, **late).err
    box.ua("tick", code=1, **late)
    assert [run["status"] for run in box.runs("w")] == ["failed", "waiting"]
    assert any("nobody approved it within 3d" in text for text in heard())


@pytest.mark.parametrize("why", ["24 of its last 30 runs failed", "by someone@example.com"])
def test_a_routine_that_muted_itself_is_tried_once_an_hour(box, why):
    box.define("w", f'{NOTES}; [ -e "$T/fixed" ]', **on("ping")).publish()
    muted = workflow_state.WorkflowState("w", muted=why, recent="-" * 30)
    transact(Repo(box.root), "mute", lambda state: workflow_state.put(state, muted))
    for _ in range(2):
        box.ua("emit", "ping")
    box.release("fixed")
    for _ in range(2):
        box.ua("emit", "ping", **shifted(box, 3700))
    expected = ["skipped"] * 4 if why.startswith("by") else ["failed", "skipped", "success", "success"]
    assert [run["status"] for run in box.runs("w")] == expected


def test_a_chain_that_is_cut_notifies(box, heard):
    for number in range(4):
        box.define(f"w{number}", f"ua emit e{number + 1}", **on(f"e{number}"))
    box.publish()
    for _ in range(2):
        box.ua("emit", "e0")
    assert [text.startswith("w3 did not run: the chain stops") for text in heard()] == [True]


def test_tags_that_a_forge_makes_for_a_run_do_not_fire_it_without_end(box, heard):
    box.add_remote()
    release = f'env -u GIT_REFLOG_ACTION git -C "{box.remote}" tag "v$UA_RUN_ID" main'
    box.define("w", release, triggers=[{"type": "change", "tags": "v*"}]).publish()
    box.ua("tick")
    box.git("push", "-q", "origin", "main:refs/tags/v1")
    for _ in range(6):
        box.ua("tick")
    assert [run["status"] for run in box.runs("w")] == ["success"] * 3 + ["skipped"]
    assert "the chain stops" in heard()[0]


def test_undeclared_secrets_reach_tasks_but_no_alert_log_or_commit(box, heard, monkeypatch):
    values = {name: secrets.token_hex(6) for name in ("env", "url", "other", "event", "printed", "variable")}
    monkeypatch.setenv("PGPASSWORD", values["env"])
    monkeypatch.setenv("DATABASE_URL", f"postgres://me:{values['url']}@db/shop")
    monkeypatch.setenv("OTHERS", values["other"])
    box.write({box.tmp / "printed": f"redis://:{values['printed']}@cache\n"})
    said = "$PGPASSWORD {{env.DATABASE_URL}} $OTHERS {{event.auth.token}} {{api_token}} {{tasks.t1.output}}"
    box.define("w", 'cat "$T/printed"', f'echo {said} | tee "$T/got"; false', inputs={"api_token": {}}, **on("ping"))
    box.define("other", "true {{secrets.OTHERS}}").publish()
    box.ua("emit", "ping", "--data", json.dumps({"auth": {"token": values["event"]}, "api_token": values["variable"]}))
    shown = box.ua("workflow", "logs", box.runs("w")[0]["id"]) + "".join(heard()) + box.in_git()
    assert "postgres://me:***@db/shop" in heard()[0]
    assert [line for line in shown.splitlines() if any(value in line for value in values.values())] == []
    assert [name for name, value in values.items() if value not in box.noted("got")[0]] == []


def test_a_short_password_by_hand_and_an_output_in_a_request_stay_out_of_git(box):
    output = secrets.token_hex(6)
    box.write({box.tmp / "plan": output})
    ask = {"id": "ask", "type": "approval", "message": "Apply {{plan}}?"}
    use = {"id": "use", "depends_on": "ask", "command": 'echo {{password}} >"$T/got"'}
    box.define("w", 'cat "$T/plan"', ask, use, inputs={"password": {}}, variables={"plan": "{{tasks.t1.output}}"})
    run = box.run("w", "--vars", "password=q7")
    assert run["inputs"] == {"password": "***"}
    assert f"Apply {output}?" in box.ua("status")
    assert output not in box.in_git()
    box.ua("workflow", "approve", run["id"])
    assert box.noted("got") == ["q7"]
