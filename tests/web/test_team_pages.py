"""A run that a teammate has started by hand, seen from the clone that ticks."""

import pytest

from tests.box import until, waits_for
from tests.team import team

ASK = {"id": "ask", "type": "approval", "message": "Ship it?"}
SHIP = {"id": "ship", "depends_on": "ask", "command": 'git config test.name >>"$T/shipped"'}


@pytest.fixture
def ann(box):
    box.define("deploy", ASK, SHIP).define("slow", waits_for("go"))
    box.define(
        "guarded", {"id": "stop", "command": "true", "rollback": {"command": "true"}}, ASK | {"depends_on": "stop"}
    )
    box.publish()
    box.add_remote()
    team.connect(box, "ann")
    box.ua("tick")
    box.ua("share")
    return box


@pytest.fixture
def bob(ann):
    return team.teammate(ann, "bob")


def needs(box):
    return {need["what"]: need["command"] for need in box.json("status")["needs"]}


def test_an_approved_run_says_which_clone_it_waits_for(ann, bob, browser):
    run = bob.run("deploy")
    assert "Ship it?" in ann.ua("status")
    browser.visit(ann.serve(), f"runs/{run['id']}")
    browser.press("Approve")
    browser.shows("approved by ann@example.com", "for the clone of bob@example.com", "ua tick")
    assert "for approval" not in browser.text + ann.ua("workflow", "logs", run["id"])
    browser.press("Overview")
    browser.shows(f"run {run['id']} of deploy is approved")
    assert [command for what, command in needs(bob).items() if run["id"] in what] == ["ua tick"]
    bob.ua("tick")
    assert bob.noted("shipped") == ["bob"]
    assert run["id"] not in ann.ua("status")


def test_a_cancel_frees_the_queue_while_the_runs_clone_is_idle(ann, bob, browser):
    theirs = bob.run("deploy")
    ann.ua("workflow", "approve", theirs["id"])
    mine = ann.run("deploy")
    served = ann.serve()
    browser.visit(served, f"runs/{theirs['id']}")
    browser.press("Cancel")
    browser.shows("cancelled", "by ann@example.com")
    browser.visit(served, f"runs/{mine['id']}")
    browser.shows("Ship it?")
    bob.ua("tick")
    assert bob.noted("shipped") == []


def test_a_cancel_that_comes_just_before_the_clone_goes_on_stops_it(ann, bob):
    run = bob.run("deploy")
    ann.ua("workflow", "approve", run["id"])
    team.before_next_push(bob, ann, f"workflow cancel {run['id']}")
    bob.ua("tick", code=None)
    assert bob.noted("shipped") == []
    assert bob.runs("deploy")[0]["status"] == "cancelled"


def test_a_run_that_has_gone_on_keeps_its_place_until_its_clone_has_stopped_it(ann, bob):
    bob.define("deploy", ASK, SHIP | {"command": waits_for("go")})
    run = bob.run("deploy")
    ann.ua("workflow", "approve", run["id"])
    ticking = bob.start("tick")
    bob.reached("go")
    assert "is to be cancelled" in ann.ua("workflow", "cancel", run["id"])
    bob.release("go")
    bob.finish(ticking, code=None)


def test_a_cancelled_run_with_a_rollback_is_left_to_its_clone_and_needs_someone(ann, bob, browser):
    run = bob.run("guarded")
    ann.ua("workflow", "cancel", run["id"])
    browser.visit(ann.serve())
    browser.shows(f"run {run['id']} of guarded is to be cancelled")
    browser.press("is to be cancelled")
    browser.shows("is being cancelled by ann@example.com", "the clone of bob@example.com")
    bob.ua("tick", code=None)
    assert "stop was rolled back" in ann.runs("guarded")[0]["reason"]


def test_another_clones_tasks_are_not_shown_as_pending(ann, bob, browser):
    running = bob.start("workflow", "run", "slow")
    bob.reached("go")
    (run,) = until(lambda: ann.runs("slow"))
    browser.visit(ann.serve(), f"runs/{run['id']}")
    browser.shows("Its logs are in the clone of bob@example.com")
    assert browser.find("#task-t1 .tag").text == "unknown"
    assert "scheduler has room" not in browser.text
    assert "unknown" in ann.ua("workflow", "logs", run["id"])
    bob.release("go")
    bob.finish(running)
