import shlex

from tests.box import item, says

ITEMS = [
    {"title": "Store users", "acceptance": ["They survive a restart"], "depends_on": ["Do a"], "check": "true"},
    {"title": "Add a sign-in page", "motivation": "To get in", "depends_on": ["Store users"]},
    {"title": "do a"},
]
PLANS = f'ls >"$T/seen"; touch planted; {says(items=ITEMS)}'


def test_the_items_are_shown_and_added_on_a_yes(either):
    box = either.configure("a", agent=PLANS)
    said = box.ua("plan", "Let people sign in", input="y\n")
    assert "done when  They survive a restart" in said
    assert "1 item left out" in said
    assert box.calls == [" plan"]
    assert "Let people sign in" in (box.tmp / "prompt").read_text()
    assert box.noted("seen") == ["readme.txt"]
    items = box.items()
    assert items["store-users"]["depends_on"] == ["a"]
    assert items["add-a-sign-in-page"]["depends_on"] == ["store-users"]
    assert "check" not in items["store-users"]
    assert box.files() == ["readme.txt"]


def test_with_no_yes_nothing_is_added_and_the_plan_is_not_lost(box):
    box.configure("a", agent=PLANS).write({"goal.md": "\ufeffSign in\r\n"})
    said = box.ua("plan", "--file", "goal.md")
    assert box.json("backlog", "list") == [item("a", status="open")]
    box.ua(*shlex.split(said.rpartition(": ua ")[2]))
    assert box.items()["add-a-sign-in-page"]["depends_on"] == ["store-users"]
    assert box.items()["store-users"]["depends_on"] == ["a"]


def test_it_reads_the_bases_newest_code(box):
    box.configure("a").ua("loop")
    box.commit({"new.txt": "new"})
    box.agent(PLANS)
    box.ua("plan", "More", "--yes")
    assert box.noted("seen") == ["a.txt", "new.txt", "readme.txt"]
    assert len(box.items()) == 3


def test_an_answer_with_no_items_is_shown(box):
    box.configure("a", agent="echo Which kind of sign-in?")
    assert "Which kind of sign-in?" in box.ua("plan", "Sign in", "--yes", code=1).err
    box.agent("exit 75")
    box.ua("plan", "Sign in", "--yes", code=75)
    box.ua("plan", " ", code=2)
    box.ua("plan", code=2)
