"""People commit to the base branch, and merge stable into it, in every way that forges offer."""

import json

import pytest

from tests.box import WRITES, item

APPENDS = 'echo "$UA_ITEM_ID" >>shared.txt'


def test_the_bases_new_commits_reach_stable_through_the_gate(either):
    either.configure("a", "b").ua("loop", "--max-rounds", 1)
    theirs = either.commit({"person.txt": "mine\n"})
    either.ua("loop")
    assert either.files() == ["a.txt", "b.txt", "person.txt", "readme.txt"]
    assert either.git("merge-base", theirs, either.stable) == theirs
    assert len(either.noted("gates")) == 4  # one counts the tests that the first change starts from
    either.lint()


def test_a_base_that_fails_the_gate_stays_out_and_its_backlog_edits_come_in(either):
    either.configure("a").ua("loop")
    either.commit({"bad.txt": "BROKEN\n", ".ua/backlog.json": [item("a"), item("b")]})
    assert "could not be merged" in either.ua("loop", code=1).err
    assert either.statuses() == {"a": "done", "b": "done"}
    assert "bad.txt" not in either.files()
    either.ua("loop", code=1)
    gates = len(either.noted("gates"))
    either.ua("loop", code=1)
    assert len(either.noted("gates")) == gates
    either.commit({"bad.txt": "fixed\n"})
    either.ua("loop")
    assert either.show("bad.txt") == "fixed"
    assert either.results() == ["a done", "b done"]


def test_a_conflict_with_the_base_goes_to_the_agent(box):
    box.configure("a", agent='[ "$UA_PURPOSE" = resolve ] && echo both >readme.txt || echo loop >readme.txt').ua("loop")
    box.commit({"readme.txt": "person\n"})
    box.ua("loop")
    assert box.show("readme.txt") == "both"
    assert box.calls[-1] == "main resolve"


def test_a_conflict_that_the_agent_leaves_does_not_land(box):
    box.configure("a", agent='[ "$UA_PURPOSE" = resolve ] && touch other || echo loop >readme.txt').ua("loop")
    box.commit({"readme.txt": "person\n"})
    assert "conflict markers" in box.ua("loop", code=1).err
    box.ua("loop", code=1)
    assert box.show("readme.txt") == "loop"
    assert len(box.calls) == 2


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_repeated_merges_into_main_invent_no_conflict(either, how):
    either.configure(*"abcdef", agent=APPENDS).ua("loop", "--max-rounds", 1)
    for _ in range(3):
        either.take(how)
        either.ua("loop", "--max-rounds", 2)
    assert either.show("shared.txt").split() == list("abcdef")
    assert all(call.endswith("implement") for call in either.calls)
    either.lint()
    either.ua("lint-iterations")


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_lines_edited_again_since_the_merge_do_not_conflict(box, how):
    box.configure(*"abc", agent='echo "$UA_ITEM_ID" >readme.txt').ua("loop", "--max-rounds", 1)
    first = box.git("rev-parse", "qa/stable")
    box.ua("loop", "--max-rounds", 1)
    options = ["--no-commit"] if how == "squash" else []
    box.git("cherry-pick", *options, f"main..{first}", GIT_COMMITTER_DATE="2030-01-01T00:00Z")
    box.commit({"person.txt": "mine\n"})
    box.ua("loop")
    assert box.show("readme.txt") == "c"
    assert len(box.calls) == 3
    assert "person.txt" in box.files()


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_an_item_that_main_reverted_stays_reverted(box, how):
    box.configure("a", "b").ua("loop")
    box.take(how)
    box.commit({"a.txt": None}, "Revert a")
    box.ua("loop")
    assert box.files() == ["b.txt", "readme.txt"]


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_an_item_reverted_on_stable_since_is_not_restored(box, how):
    box.configure("a", "b").ua("loop")
    box.take(how)
    box.git("switch", "-q", "qa/stable")
    box.commit({"a.txt": None}, "Revert a")
    box.git("switch", "-q", "main")
    box.ua("loop")
    assert box.files() == ["b.txt", "readme.txt"]


def test_a_stale_copy_of_the_backlog_reopens_nothing(either):
    either.configure("a", "b").ua("loop", "--max-rounds", 1)
    either.ua("backlog", "close", "b")
    either.commit({".ua/backlog.json": [item("a", owner="kim"), item("b"), item("c")]})
    either.ua("loop")
    assert either.statuses() == {"a": "done", "b": "cancelled", "c": "done"}
    assert either.items()["a"]["owner"] == "kim"


def test_the_merge_driver_joins_backlogs_that_conflict_by_line(box):
    box.configure("a", agent=WRITES).ua("init", "--merge-driver")
    box.ua("loop")
    box.commit({".ua/backlog.json": [item("a", notes="mine"), item("b")]})
    box.git("merge", "-q", "--no-edit", "qa/stable")
    merged = json.loads((box.root / ".ua/backlog.json").read_text())
    assert merged == [item("a", notes="mine", status="done"), item("b")]


def test_no_agent_resolves_a_conflict_in_a_protected_file(box):
    box.configure("a", agent="echo ours >guarded.txt").ua("loop")
    box.commit({"guarded.txt": "theirs\n"})
    box.configure(protect=["guarded.txt"])
    assert "conflicts in guarded.txt" in box.ua("loop", code=1).err
    assert box.calls == ["a implement"]
