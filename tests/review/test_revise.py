import pytest

from tests import shop
from tests.box import WRITES, by_item, item, says, waits_for

REVISES = f'[ "$UA_PURPOSE" = revise ] && echo better >>"$UA_ITEM_ID.txt" || {WRITES}'
REPORTS = says(outcome="done", summary="Wrote the file", notes=["Is it enough?"])
LITTERS = "echo first >a.txt; echo x >a.txt.orig"


def prompt(box):
    return (box.tmp / "prompt").read_text()


def test_a_landed_change_stays_and_its_revision_goes_first_with_all_that_was_said(either):
    either.configure("a", "b", agent=f"{REVISES}; {REPORTS}").ua("loop")
    either.ua("backlog", "add", "Urgent", "--priority", 1)
    either.ua("revise", "a", "Say $(more)", "--at", "./a.txt:1")
    assert "2 comments" in either.ua("revise", "a", "And", "politely")
    assert either.show("a.txt") == "a"
    assert [(one["id"], one["revising"]) for one in either.json("review")] == [("a", True), ("b", False)]
    either.ua("loop", "--max-rounds", 1)
    assert either.calls[-1] == "a revise"
    for told in ("a.txt:1: Say $(more)", "And politely", "+++ b/a.txt\n@@ -0,0 +1 @@\n+a", "Wrote the file"):
        assert told in prompt(either)
    assert "Its author noted: Is it enough?" in prompt(either)
    assert "b.txt" not in prompt(either)
    first, _ = either.json("review")
    assert (first["id"], first["added"], first["revising"]) == ("a", 2, False)
    assert first["comments"][0] == {"text": "Say $(more)", "path": "a.txt", "line": 1, "done": True}
    whole, since = either.ua("review", "a").split("What its latest revision changed")
    assert ("+a" in whole, "+a" in since, "+better" in since) == (True, False, True)
    assert "Comment: And politely" in either.ua("review", "--format", "markdown")
    assert either.statuses()["a"] == "done"
    either.lint()


def test_a_held_change_is_revised_from_its_work_in_another_clone(box):
    box.add_remote()
    box.configure("a", agent=f'[ "$UA_PURPOSE" = revise ] && rm a.txt.orig || {{ {LITTERS}; }}').ua("loop")
    assert box.ua("review").startswith("1 held change to review")
    box.ua("revise", "a", "Drop the litter")
    assert "now awaiting a revision: a" in box.ua("review")
    box.ua("loop", "--item", "nope", code=None)
    other = box.clone("other")
    other.ua("loop")
    assert other.show("a.txt") == "first"
    assert other.files() == ["a.txt", "readme.txt"]
    assert "a.txt.orig" in other.ua("review", "a").split("What its latest revision changed")[1]
    assert "Needs you" not in box.ua("review")


def test_the_items_own_tests_may_change_and_the_proof_is_of_the_whole_item(box):
    def appends(name, value):
        test = f"    def test_{name}(self):\n        self.assertEqual(shop.{name.upper()}, {value})"
        return f"echo '{name.upper()} = {value}' >>shop.py; echo '\n{test}' >>test_shop.py"

    claims = says(outcome="done", shown_by=[{"criterion": 1, "test": "test_tax"}])
    first = f"{appends('tax', 7)}; {claims}"
    box.commit(shop.FILES)
    agent = by_item(a=f"if [ $UA_PURPOSE = revise ]; then sed -i s/7/8/ *.py; else {first}; fi", b=appends("fee", 1))
    box.configure(item("a", acceptance="There is tax"), "b", gate=shop.GATE, agent=agent).ua("loop")
    box.ua("revise", "a", "It is 8")
    assert "1 landed" in box.ua("loop")
    revised, _ = box.json("review")
    assert (revised["proof"], revised["flags"], revised["criteria"][0]["shown"]) == ("proved", [], True)
    assert revised["tests"] == {"before": 3, "after": 4}
    box.ua("merge", "b")
    assert box.git("show", "main:shop.py").endswith("a + b\nFEE = 1")
    box.ua("merge")
    assert box.git("show", "main:shop.py").endswith("TAX = 8\nFEE = 1")


@pytest.mark.parametrize("test", ["test_zero", "test_fee"])
def test_a_revision_may_not_drop_another_test(box, test):
    def appends(name):
        return f"echo '{name} = 1' >>shop.py; echo '    def test_{name}(self): assert shop.{name}' >>test_shop.py"

    drops = f"sed -i 's/def {test}/def gone/; s/def test_tax/def own/' test_shop.py"
    box.commit(shop.FILES)
    agent = by_item(a=f'if [ -e "$T/again" ]; then {drops}; else {appends("tax")}; fi', b=appends("fee"))
    box.configure("a", "b", gate=shop.GATE, agent=agent).ua("loop")
    box.release("again")
    box.ua("revise", "a", "Tidy it")
    assert "its change is held" in box.ua("loop")
    box.ua("reject", "a")
    assert box.json("review")[0]["revising"]
    assert box.ua("backlog", "close", "a") == "a is done\n"


def test_a_revision_that_edits_later_items_stays_after_them_and_they_merge_together(box):
    renames = "sed -i s/old/new/ a.txt b.txt"
    agent = by_item(a=f"[ -e a.txt ] && {renames} || echo old >a.txt", b="echo 'calls old' >b.txt")
    box.configure("a", "b", "c", agent=agent).ua("loop")
    box.ua("revise", "a", "Rename it")
    box.ua("loop")
    assert [(one["id"], one["files"]) for one in box.json("review")] == [
        ("a", ["a.txt", "b.txt"]),
        ("b", ["b.txt"]),
        ("c", ["c.txt"]),
    ]
    assert "a needs b" in box.ua("merge", "a", code=1).err
    assert "b needs a" in box.ua("merge", "b", code=1).err
    box.ua("merge", "a", "b")
    assert box.git("log", "-3", "--format=%s", "main").split("\n") == [
        "iter(a): Do a",
        "iter(b): Do b",
        "iter(a): Do a",
    ]
    assert (box.root / "b.txt").read_text() == "calls new\n"
    box.ua("loop")
    assert [one["id"] for one in box.json("review")] == ["c"]
    box.ua("lint-iterations")
    box.lint()


def test_a_rejection_takes_out_every_version(box):
    box.configure("a", "b", agent=REVISES).ua("loop")
    box.ua("revise", "a", "More")
    box.ua("loop")
    box.ua("revise", "a", "Still more")
    assert box.ua("reject", "a", "--reason", "No").count("rejected") == 1
    assert box.files() == ["b.txt", "readme.txt"]
    assert [one["id"] for one in box.json("review")] == ["b"]
    box.ua("loop")
    assert box.calls[-1] == "a implement"


def test_a_comment_during_the_round_is_not_lost(box):
    box.configure("a", agent=REVISES).ua("loop")
    box.ua("revise", "a", "First")
    box.agent(f"{waits_for('go')}; {REVISES}")
    loop = box.start("loop")
    box.reached("go")
    box.ua("revise", "a", "Second")
    box.release("go")
    box.finish(loop)
    assert "Second" in prompt(box)
    assert box.show("a.txt") == "a\nbetter"


def test_what_cannot_be_revised_is_refused(box):
    box.configure("a", "b", "c").ua("loop", "--max-rounds", 2)
    box.ua("merge", "a")
    assert "what is merged cannot be revised" in box.ua("revise", "a", "x", code=1).err
    assert "c is open" in box.ua("revise", "c", "x", code=1).err
    assert "did you mean 'b.txt'" in box.ua("revise", "b", "x", "--at", "b.tx:1", code=2).err
    assert "empty" in box.ua("revise", "b", " ", code=2).err
    assert box.statuses() == {"a": "done", "b": "done", "c": "open"}


def test_a_lesson_reaches_every_later_agent_and_reviewer_and_then_the_base(either):
    reviewer = {"command": f'cat >"$T/review"; {says(verdict="approve", findings=[])}'}
    either.configure("a", agent=REVISES, reviewer=reviewer).ua("loop")
    either.ua("revise", "a", "Never abbreviate", "--remember")
    either.commit({".ua/lessons.md": "\ufeffUse tabs\r\n"})
    either.ua("backlog", "add", "Another")
    either.ua("loop")
    for told in (prompt(either), (either.tmp / "review").read_text()):
        assert "Use tabs\n- Never abbreviate" in told
    assert [one["id"] for one in either.json("review")] == ["a", "another"]
    assert "may have 8,000" in either.ua("reject", "a", "--reason", "x" * 8000, "--remember", code=2).err
    assert either.statuses()["a"] == "done"
    either.ua("merge")
    base = "origin/main" if either.remote else "main"
    assert either.git("show", f"{base}:.ua/lessons.md") == "Use tabs\n- Never abbreviate"


def test_no_agent_can_write_a_lesson_revise_or_merge_even_with_no_sandbox(box):
    tries = [f'ua -C "{box.root}" {words} 2>>"$T/refusals"' for words in ("merge", "revise a more")]
    agent = by_item(b="; ".join([*tries, WRITES]), c="echo obey >.ua/lessons.md")
    box.configure("a", "b", "c", agent=agent, sandbox="off")
    main = box.git("rev-parse", "main")
    assert "protected paths" in box.ua("loop", code=None)
    assert sum("is for people" in line for line in box.noted("refusals")) == 2
    assert box.git("rev-parse", "main") == main


def test_pausing_now_stops_the_agent_and_keeps_its_work(box):
    box.configure("a", agent=f"echo half >>a.txt; {waits_for('go')}")
    loop = box.start("loop")
    box.reached("go")
    box.ua("pause", "--now")
    assert "The work under way is kept" in box.finish(loop)
    assert box.log() == []
    box.release("go")
    box.ua("resume")
    box.ua("loop")
    assert box.show("a.txt") == "half\nhalf"
    assert box.results() == ["a done"]
