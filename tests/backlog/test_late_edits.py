"""Edits that a clone made while it could not reach the remote."""

import pytest

from tests.box import WRITES


@pytest.fixture
def away(box):
    """A second clone. It is offline until `back` is called."""
    box.add_remote()
    box.configure("a", agent=f'if [ -e "$T/asks" ]; then echo Which one?; else {WRITES}; fi')
    return box.clone("away")


def offline(clone, *command):
    clone.git("fetch", "-q")
    url = clone.git("remote", "get-url", "origin")
    clone.git("remote", "set-url", "origin", f"{url}-gone")
    for arguments in command:
        clone.ua(*arguments)
    clone.git("remote", "set-url", "origin", url)


def test_an_item_whose_id_has_been_taken_is_still_added(box, away):
    offline(away, ("backlog", "add", "Fix login"), ("backlog", "add", "Test it", "--depends-on", "fix-login"))
    box.ua("backlog", "add", "Fix login")
    box.ua("loop")
    assert "fix-login is now fix-login-2" in away.ua("backlog", "add", "Other").err
    assert away.statuses() == {
        "a": "done",
        "fix-login": "done",
        "fix-login-2": "open",
        "test-it": "open",
        "other": "open",
    }
    assert away.items()["test-it"]["depends_on"] == ["fix-login-2"]


@pytest.mark.parametrize("command", [("answer", "a", "The blue one"), ("backlog", "close", "a", "--reason", "blue")])
def test_an_edit_does_not_act_on_an_item_that_has_moved_on(box, away, command):
    box.release("asks")
    box.ua("loop")
    offline(away, command)
    (box.tmp / "asks").unlink()
    box.ua("answer", "a", "The red one")
    box.ua("loop")
    assert "an edit to a was not made" in away.ua("loop").err
    assert away.statuses() == {"a": "done"}
    assert away.results() == ["a aborted", "a done"]
    assert "blue" in away.items()["a"]["notes"][-1]
