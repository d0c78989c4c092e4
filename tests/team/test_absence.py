"""The clone that ticks has gone silent."""

import json
import secrets

from tests.clocks import shifted
from tests.scheduler.clockwork import on
from tests.team.team import teammate


def test_another_clone_tells_of_it_once(ann, server):
    ann.settings(notify=[f"json://{server.host}"]).publish()
    ann.ua("tick")
    ann.ua("share")
    ann.ua("tick")
    bob = teammate(ann, "bob")
    for seconds in (600, 2000, 2100):
        bob.ua("tick", **shifted(bob, seconds))
    assert ["has been silent" in one.json["message"] for one in server.heard] == [True]


def test_a_run_that_is_taken_over_starts_again_with_its_approval(ann):
    ask = {"id": "ask", "type": "approval", "depends_on": "t1"}
    ship = {"id": "ship", "depends_on": "ask", "command": 'cat built >>"$T/shipped"'}
    ann.define("w", "git config test.name >built", ask, ship, **on("go")).publish()
    ann.ua("tick")
    ann.ua("share")
    ann.ua("emit", "go")
    bob = teammate(ann, "bob")
    (run,) = bob.runs("w")
    bob.ua("workflow", "approve", run["id"])
    bob.ua("tick", "--take-over", **shifted(bob, 4000))
    assert bob.noted("shipped") == []
    bob.ua("workflow", "logs", run["id"])
    bob.ua("workflow", "approve", run["id"])
    assert bob.noted("shipped") == ["bob"]


def test_a_run_that_reads_a_secret_of_another_clones_event_is_refused(ann):
    token = secrets.token_hex(6)
    ann.define("w", 'echo {{token}} >"$T/got"', inputs={"token": {}}, **on("go")).publish()
    ann.ua("tick")
    ann.ua("share")
    teammate(ann, "bob").ua("emit", "go", "--data", json.dumps({"token": token}))
    ann.ua("tick", code=1)
    assert "only the clone that emitted it" in ann.runs("w")[0]["reason"]
    assert token not in ann.in_git()
