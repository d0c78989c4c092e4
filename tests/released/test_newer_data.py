"""This release stops at what a later one has stored, and says to upgrade."""

import pytest

import runner
from tests.box import item
from tests.manual import text_of


def test_the_version_is_that_of_the_changelogs_first_section(box):
    assert box.ua("--version") == f"ua {runner.__version__}\n"
    assert text_of("CHANGELOG.md").split("\n## ")[1].startswith(runner.__version__)


def test_a_newer_configuration(box):
    box.configure("a", version=2, key_to_come=1)
    assert "upgrade ua" in box.ua("loop", code=2).err


@pytest.mark.parametrize("command", [["loop"], ["backlog", "close", "a"], ["review"]])
def test_an_item_that_needs_a_newer_release(box, command):
    box.configure("a", item("b", needs_ua="0.10", status="to come"))
    assert "upgrade ua" in box.ua(*command, code=2).err
    assert box.calls == []


def test_an_item_that_needs_this_release(box):
    box.configure(item("a", needs_ua=runner.__version__.rpartition(".")[0])).ua("loop")
    assert box.results() == ["a done"]


@pytest.mark.parametrize("has_joined", [True, False])
def test_a_newer_shared_state_which_may_hold_a_pause(box, has_joined):
    box.add_remote()
    box.configure("a").ua("share")
    other = box.clone("other")
    if has_joined:
        other.ua("status")
    newer = box.clone("newer", "--branch", "ua/state")
    newer.commit({"format.json": {"version": 99}})
    for command in ("loop", "tick"):
        assert "upgrade ua" in other.ua(command, code=2).err
    assert box.calls == []
