import pytest

from tests.box import by_item, item, says

APPENDS = 'echo "$UA_ITEM_ID" >>list.txt'
COLOURS = by_item(b="echo blue >colour.txt", c="echo green >colour.txt")


def base(box):
    return "origin/main" if box.remote else "main"


def listed(box):
    return [one["id"] or one["kind"] for one in box.json("review")]


def new_subjects(box, since, branch=None):
    return box.git("log", "--reverse", "--format=%s", f"{since}..{branch or base(box)}").split("\n")


def lint_both(box):
    box.lint()
    box.ua("lint-iterations", "--rev", base(box))


@pytest.mark.quick
def test_a_part_carries_code_alone_and_the_rest_follows_with_the_records_and_no_gate(either):
    either.configure("a", "b", "c").ua("loop")
    start = either.git("rev-parse", "main")
    assert "still up for review: a, c" in either.ua("merge", "b")
    assert either.git("diff", "--name-only", start, base(either)) == "b.txt"
    assert either.noted("gates")[-1] == either.git("rev-parse", f"{base(either)}^{{tree}}")
    assert listed(either) == ["a", "c"]
    lint_both(either)
    gates = len(either.noted("gates"))
    either.ua("merge")
    assert len(either.noted("gates")) == gates
    assert new_subjects(either, start) == [
        "iter(b): Do b",
        "iter(a): Do a",
        "iter(c): Do c",
        "chore(backlog): take records from qa/stable",
    ]
    assert either.git("diff", base(either), either.stable) == ""
    assert (either.root / "a.txt").exists() == (not either.remote)
    either.ua("loop")
    assert listed(either) == []
    assert len(either.calls) == 3
    lint_both(either)


def test_changes_that_only_touch_can_be_merged_in_any_order(box):
    box.commit({"list.txt": "start\n"})
    box.configure("a", "b", "c", "d", agent=APPENDS).ua("loop")
    for name, lines in (("d", "d"), ("b", "bd"), ("c", "bcd"), ("a", "abcd")):
        box.ua("merge", name)
        assert (box.root / "list.txt").read_text().split() == ["start", *lines]
        assert [(one["added"], one["flags"]) for one in box.json("review")] == [(1, [])] * (4 - len(lines))
        if name == "b":
            box.ua("loop")
    assert len(box.calls) == 4


def test_a_change_that_needs_another_names_it_and_nothing_is_done(box):
    box.commit({"colour.txt": "red\n"})
    gate = "[ ! -e e.txt ] || [ -e a.txt ]"
    box.configure("a", "b", "c", item("d", depends_on="c"), "e", agent=COLOURS, gate=gate).ua("loop")
    start = box.git("rev-parse", "main")
    assert "c needs b" in box.ua("merge", "c", code=1).err
    assert "d needs b, c" in box.ua("merge", "d", code=1).err
    assert "would fail at gate" in (said := box.ua("merge", "e", code=1).err)
    assert "may be needed: a, b, c, d" in said
    assert box.git("rev-parse", "main") == start


def take_by_merge(box):
    box.ua("merge", "b")


def take_by_cherry_pick(box):
    box.ua("review", "--branch", "offer")
    box.git("cherry-pick", box.git("rev-list", "-1", "--grep=^iter(b)", "offer"))


def take_from_stable(box):
    box.git("cherry-pick", box.git("rev-list", "-1", "--grep=^iter(b)", "qa/stable"))


def take_by_squash(box):
    box.ua("review", "--branch", "offer", "b")
    box.take("squash", "offer")


def take_by_hand(box):
    box.commit({"colour.txt": "blue\n", "mine.txt": "mine\n"})


@pytest.mark.parametrize("take", [take_by_merge, take_by_cherry_pick, take_from_stable, take_by_squash, take_by_hand])
def test_what_the_base_has_taken_by_any_route_never_conflicts_with_what_came_after(box, take):
    box.commit({"colour.txt": "red\n"})
    box.configure("b", "c", agent=COLOURS).ua("loop")
    take(box)
    for _ in range(2):
        assert [(one["id"], one["added"], one["removed"], one["flags"]) for one in box.json("review")] == [
            ("c", 1, 1, [])
        ]
        box.ua("loop")
        assert len(box.calls) == 2
        assert box.show("colour.txt") == "green"
        lint_both(box)
    box.ua("merge")
    assert (box.root / "colour.txt").read_text() == "green\n"


def test_the_same_line_in_another_place_is_not_taken_for_the_change(box):
    box.commit({"list.txt": "1\n2\n3\n4\n"})
    box.configure("a", agent=APPENDS).ua("loop")
    box.commit({"list.txt": "a\n1\n2\n3\n4\n"})
    box.ua("loop")
    assert box.show("list.txt").split() == list("a1234a")
    assert listed(box) == ["a"]


def test_what_the_base_took_and_then_edited_or_dropped_is_followed(box):
    box.configure("a", "b", "c").ua("loop")
    box.ua("merge", "a")
    box.commit({"a.txt": "mine\n"})
    box.ua("merge", "b")
    box.ua("loop")
    assert (box.show("a.txt"), listed(box)) == ("mine", ["c"])
    box.git("reset", "-q", "--hard", "HEAD^")
    box.ua("loop")
    assert listed(box) == ["b", "c"]
    assert len(box.calls) == 3


def test_a_branch_has_one_commit_for_each_change_and_one_for_the_records(box):
    box.configure("a", "b").ua("loop")
    box.ua("review", "--branch", "all")
    assert len(new_subjects(box, "main", "all")) == 3
    assert box.git("diff", "--name-only", "main", "all^") == "a.txt\nb.txt"


def test_with_no_ids_it_takes_what_was_shown_and_says_what_is_left(box):
    box.configure("a", "b", "c").ua("loop", "--max-rounds", 2)
    box.ua("review")
    box.ua("loop")
    box.ua("revise", "b", "More")
    said = box.ua("merge")
    assert "into main: a\n" in said
    assert "awaiting a revision: b\nlanded since your last review: c\n" in said
    assert "c: Do c" in box.ua("merge", code=1)
    assert "into main: c\n" in box.ua("merge")
    assert "awaits a revision" in box.ua("merge", code=1).err
    box.ua("merge", "b")
    box.agent("echo more >>b.txt")
    box.ua("loop")
    assert [(one["id"], one["added"]) for one in box.json("review")] == [("b", 1)]


def test_a_yes_is_for_the_version_that_was_seen(box):
    box.add_remote()
    box.configure("a", agent="date +%N >a.txt; echo x >a.txt.orig").ua("loop")
    box.ua("review", "a")
    other = box.clone("other")
    other.ua("reject", "a")
    other.ua("loop")
    box.ua("status")
    refused = box.ua("accept", "a", code=1)
    assert "has changed since you last saw it" in refused.err
    assert box.files() == ["readme.txt"]
    box.ua("accept", "a")
    assert f"+{box.show('a.txt')}" in refused
    box.ua("revise", "a", "Their own decision counts as seen")
    box.agent("echo more >>a.txt")
    box.ua("loop")
    assert "+more" in box.ua("merge", "a", code=1)
    box.ua("merge", "a")


def test_an_answer_is_for_the_question_that_was_seen(box):
    box.add_remote()
    box.configure("a", agent=says(outcome="question", question="Which colour?")).ua("loop")
    box.ua("status")
    other = box.clone("other")
    other.ua("answer", "a", "Blue")
    other.agent(says(outcome="question", question="Delete the rest?"))
    other.ua("loop")
    assert "Delete the rest?" in box.ua("answer", "a", "Yes", code=1)
    box.ua("answer", "a", "No")
    box.agent("echo a >a.txt")
    box.ua("loop")
    assert "Which colour?\n" in box.ua("review")


def test_a_protected_base_points_to_the_pull_request(box):
    box.add_remote()
    box.configure("a").ua("loop")
    box.write({box.remote / "hooks/update": '#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo protected; exit 1; }\n'})
    assert "ua review --pr" in box.ua("merge", code=1).err
    assert listed(box) == ["a"]


def test_a_persons_edits_are_never_overwritten_and_another_branch_may_be_checked_out(box):
    box.configure("a").ua("loop")
    box.write({"a.txt": "mine\n"})
    assert "git would not move it" in box.ua("merge", code=1).err
    box.git("switch", "-qc", "topic")
    box.ua("merge")
    assert (box.root / "a.txt").read_text() == "mine\n"
    assert box.git("show", "main:a.txt") == "a"


def test_the_subject_can_be_set_and_the_trailer_still_proves_the_log(box):
    box.configure("a", "b", messages={"item": "feat: {{lowercase_title}}"}).ua("loop")
    assert box.subjects()[0] == "feat: do a"
    assert listed(box) == ["a", "b"]
    box.ua("merge", "b")
    lint_both(box)
    box.commit({"x.txt": "x"}, "feat: forged\n\nUa-Item: z")
    assert "has no done line" in box.ua("lint-iterations", code=1)


def test_the_status_no_longer_counts_what_was_merged_as_a_part(box):
    box.configure("a", "b", "c").ua("loop")
    box.ua("merge", "b")
    assert "2 landed items to review" in box.ua("status")
    box.ua("loop")
    assert "2 landed items to review" in box.ua("status")
