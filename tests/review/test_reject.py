import pytest

from tests.box import WRITES, by_item, item, says, waits_for


def test_a_rejected_item_is_reverted_through_the_gate_and_done_again_with_the_reason(either):
    either.configure("a", "b").ua("loop")
    before, gates = either.git("rev-parse", either.stable), len(either.noted("gates"))
    either.ua("reject", "a", "--reason", "Use $(the) other API")
    assert either.subjects()[-1] == "revert(a): Do a"
    assert either.git("rev-parse", f"{either.stable}^") == before
    assert either.files() == ["b.txt", "readme.txt"]
    assert either.statuses() == {"a": "open", "b": "done"}
    assert len(either.noted("gates")) == gates + 1
    either.lint()
    assert "is open" in either.ua("reject", "a", "--reason", "again", code=1).err
    either.ua("loop")
    assert "Use $(the) other API" in (either.tmp / "prompt").read_text()
    assert either.results() == ["a done", "b done", "a done"]
    either.lint()


def test_an_item_that_later_ones_need_stays_and_they_are_named(box):
    box.configure("a", item("b", depends_on=["a"]), "c", gate="[ ! -e b.txt ] || [ -e a.txt ]").ua("loop")
    tip = box.git("rev-parse", "qa/stable")
    said = box.ua("reject", "a", "--reason", "no", code=1).err
    assert "These build on it: b\n" in said
    assert "ua reject a b" in said
    assert box.git("rev-parse", "qa/stable") == tip
    box.ua("reject", "a", "b", "--reason", "no")
    assert box.files() == ["c.txt", "readme.txt"]
    assert box.subjects()[-2:] == ["revert(b): Do b", "revert(a): Do a"]


def test_a_conflicting_revert_calls_the_agent_only_when_asked(box):
    agent = '[ "$UA_PURPOSE" = resolve ] && echo b >list.txt || echo "$UA_ITEM_ID" >>list.txt'
    box.configure("a", "b", agent=agent).ua("loop")
    assert "--resolve" in box.ua("reject", "a", "--reason", "no", code=1).err
    assert len(box.calls) == 2
    assert "b came later" in box.ua("reject", "a", "--reason", "no", "--resolve").err
    assert box.show("list.txt") == "b"


def test_rejecting_works_while_the_loop_runs(box):
    box.configure("a", "b", agent=f'[ "$UA_ITEM_ID" = a ] || {{ {waits_for("go")}; }}; {WRITES}')
    loop = box.start("loop", "--max-rounds", 2)
    box.reached("go")
    box.ua("reject", "a", "--reason", "no")
    box.release("go")
    box.finish(loop)
    assert box.files() == ["b.txt", "readme.txt"]
    assert box.statuses() == {"a": "open", "b": "done"}


def test_an_item_that_main_took_by_a_squash_is_rejected_for_good(box):
    box.configure("a", "b").ua("loop")
    box.take("squash")
    box.ua("reject", "a", "--reason", "no")
    box.ua("backlog", "close", "a")
    box.commit({"person.txt": "mine\n"})
    box.ua("loop")
    assert box.files() == ["b.txt", "person.txt", "readme.txt"]
    assert [entry["title"] for entry in box.json("review")] == ["revert(a): Do a"]
    box.ua("review", "--branch", "pr")
    box.take("squash", "pr")
    assert not (box.root / "a.txt").exists()
    assert box.json("review") == []


def test_an_item_that_a_landed_one_depends_on_stays_though_the_gate_would_pass(box):
    box.configure("a", item("b", depends_on=["a"]), item("c", depends_on=["b"])).ua("loop")
    assert "ua reject a b c" in box.ua("reject", "a", "--reason", "no", code=1).err
    assert "a.txt" in box.files()


def test_the_landing_that_is_named_is_the_one_that_goes(box):
    box.configure("a", agent='echo x >"$(wc -l <"$T/calls").txt"').ua("loop")
    assert "its code stays" in box.ua("backlog", "reopen", "a")
    box.ua("loop")
    first, _second = box.json("review")
    assert first["commit"][:12] in box.ua("reject", "a", "--reason", "no", code=1).err
    box.ua("reject", first["commit"], "--reason", "no")
    assert box.files() == ["2.txt", "readme.txt"]
    assert box.statuses() == {"a": "done"}
    assert "not among the changes" in box.ua("reject", first["commit"], "--reason", "no", code=1).err


def test_an_item_that_was_reopened_can_still_be_rejected(box):
    box.configure("a").ua("loop")
    box.ua("backlog", "reopen", "a")
    box.ua("reject", "a", "--reason", "no")
    assert box.files() == ["readme.txt"]


def test_an_item_that_landed_again_is_not_called_rejected(box):
    box.configure("a").ua("loop")
    box.ua("reject", "a", "--reason", "no")
    assert "Rejected, and not part of this: a" in box.ua("review")
    box.ua("loop")
    assert "Rejected" not in box.ua("review")


def test_close_cancels_the_item_too(box):
    box.configure("a", "b", agent="touch $UA_ITEM_ID.txt; [ $UA_ITEM_ID = a ] || touch b.orig").ua("loop")
    assert "cancelled" in box.ua("reject", "a", "b", "--reason", "Not wanted", "--close")
    assert box.statuses() == {"a": "cancelled", "b": "cancelled"}
    assert box.files() == ["readme.txt"]


def test_a_conflict_with_the_base_does_not_make_it_call_the_agent(box):
    box.configure("a", "b", agent=f"[ $UA_ITEM_ID != a ] || echo loop >readme.txt; {WRITES}").ua("loop")
    box.commit({"readme.txt": "person\n"})
    box.ua("pause")
    box.ua("reject", "b", "--reason", "no")
    assert len(box.calls) == 2
    assert "b.txt" not in box.files()


@pytest.fixture
def split(box):
    box.configure("a", agent=by_item(a=says(outcome="split", items=["One", "Two"]))).ua("loop")


def test_an_item_that_was_split_goes_with_its_parts(box, split):
    box.ua("reject", "a", "--reason", "Wrong approach")
    assert box.files() == ["readme.txt"]
    assert set(box.statuses().values()) == {"open"}
    box.ua("loop")
    assert box.calls[3:] == ["one implement", "two implement"]
    assert set(box.statuses().values()) == {"done"}


def test_an_item_is_not_done_while_a_part_is_rejected(box, split):
    box.ua("reject", "one", "--reason", "No")
    assert box.statuses() == {"one": "open", "two": "done", "a": "open"}
    box.ua("loop")
    assert box.calls[3:] == ["one implement"]
    assert box.statuses()["a"] == "done"


@pytest.mark.parametrize("path", ["CHANGELOG.md", "list.txt"])
@pytest.mark.parametrize("edit", ['echo "- $UA_ITEM_ID" >>{}', 'sed -i "1a - $UA_ITEM_ID" {}'])
def test_items_that_each_add_a_line_at_one_place_can_be_rejected_in_any_order(box, path, edit):
    box.commit({path: "# Changes\n"})
    box.configure("a", "b", "c", "d", agent=edit.format(path)).ua("loop")
    box.ua("reject", "a", "--reason", "no")
    box.ua("reject", "c", "--reason", "no")
    assert sorted(box.show(path).split("\n")[1:]) == ["- b", "- d"]
    assert [(one["id"], one["added"], one["flags"]) for one in box.json("review")] == [("b", 1, []), ("d", 1, [])]


def test_a_held_change_is_accepted_after_lines_beside_its_own_in_the_changelog_have_come_and_gone(box):
    box.commit({"CHANGELOG.md": "# Changes\n"})
    agent = (
        'echo "- $UA_ITEM_ID" >>CHANGELOG.md; [ $UA_ITEM_ID != c ] || echo x >c.orig; sed -i "$!{/- c/d}" CHANGELOG.md'
    )
    box.configure("a", "b", "c", "d", agent=agent.replace('"$!{/- c/d}"', "'$!{/- c/d}'")).ua("loop")
    box.ua("reject", "a", "--reason", "no")
    box.ua("accept", "c")
    assert sorted(box.show("CHANGELOG.md").split("\n")[1:]) == ["- b", "- c", "- d"]


@pytest.mark.parametrize("kept", ["green", "pale green"])
def test_a_later_items_line_stays_its_own_through_a_resolved_revert(box, kept):
    box.commit({"colour.txt": "red\n"})
    agent = f'[ $UA_PURPOSE = resolve ] && echo {kept} >colour.txt || echo "$UA_ITEM_ID" >colour.txt'
    box.configure("blue", "green", agent=agent).ua("loop")
    said = box.ua("reject", "blue", "--reason", "no", "--resolve", "--close")
    assert ("no line taken out" in said) == (kept == "green")
    assert [(one["id"], one["added"], one["removed"], one["flags"]) for one in box.json("review")] == [
        ("green", 1, 1, [])
    ]
    assert f"+{kept}" in box.ua("review", "green")


def test_declining_a_proposal_names_the_items_that_depend_on_it(box):
    items = [{"title": "First"}, {"title": "Second", "depends_on": ["First"]}]
    box.configure("a", agent=f"{WRITES}; {says(outcome='done', items=items)}").ua("loop")
    assert "second cannot start without it" in box.ua("reject", "first")
