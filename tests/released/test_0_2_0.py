"""A repository that 0.2.0 left in mid-use opens, and work goes on in it."""

import json

import pytest

from tests.released.restoring import RELEASES, restored


@pytest.fixture
def released():
    return restored("0.2.0")


def test_the_stream_restores_the_same_hashes(released):
    refs = released.git("for-each-ref", "--format=%(objectname) %(refname)")
    assert refs == (RELEASES / "0.2.0/refs.txt").read_text().strip()


def test_the_review_has_all_that_the_trailers_say(released):
    (change,) = released.json("review")
    assert (change["id"], change["summary"], change["attempts"]) == ("landed", "Writes one file.", 1)
    assert (change["proof"], change["tests"]) == ("no_tests", {"before": 3, "after": 3})
    review = released.ua("review")
    assert "asks: the agent asks: Which colour?" in review
    assert "held: its change is held: litter" in review
    assert "Rejected, and not part of this: rejected" in review
    released.lint()


def test_the_held_change_can_be_accepted(released):
    released.ua("accept", "held")
    assert released.show("held.txt") == "held"
    assert "held: litter; accepted by" in released.ua("review")
    released.lint()


@pytest.mark.quick
def test_the_loop_goes_on_with_kept_work_and_an_answer(released):
    released.ua("answer", "asks", "Blue")
    assert "gated: the agent is working" not in released.ua("loop").err
    assert released.statuses() == dict.fromkeys(["landed", "rejected", "asks", "gated"], "done") | {"held": "blocked"}
    released.lint()


def test_the_waiting_run_goes_on_with_its_outputs(released):
    (run,) = released.runs("deploy")
    released.ua("workflow", "approve", run["id"])
    assert "shipped built" in released.ua("workflow", "logs", run["id"])


def test_the_case_can_be_approved(released):
    released.ua("case", "review", "post/hello", "approve")
    assert released.json("case", "show", "post/hello")["stage"] == "out"


def test_the_first_write_marks_the_state_so_that_that_release_stops(released):
    assert json.loads(released.git("show", "ua/state:format.json")) == {"version": 2}
    released.ua("pause")
    assert json.loads(released.git("show", "ua/state:format.json")) == {"version": 3}
