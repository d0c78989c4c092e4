"""The account of a night: complete, with what needs a person first, and one cost."""

import json
import random
from collections import Counter

import pytest

from runner.core.git.repo import Repo
from runner.core.project.project import open_project
from runner.stable.branch import Stable
from runner.views.review.account import account, explaining
from tests import shop
from tests.box import BREAKS, REPORT, WRITES, by_item, item

RESOLVES = '[ "$UA_PURPOSE" = resolve ] && echo both >readme.txt || echo loop >readme.txt'


def listed(box):
    return [(change["kind"], change["id"]) for change in box.json("review")]


def net_lines(diff):
    """By file: each line that is added counts 1, and each that is removed -1."""
    lines = Counter()
    path = None
    for row in diff.split("\n"):
        if row.startswith("diff --git "):
            path = row.rpartition(" b/")[2]
        elif row[:1] in ("+", "-") and not row.startswith(("+++ ", "--- ")):
            lines[path, row[1:]] += 1 if row[0] == "+" else -1
    return lines


def assert_adds_up(box, branch):
    """What `ua review` shows, line by line, against git's own diff of the review branch."""
    found = account(Stable(open_project(Repo(box.root))))
    shown = Counter()
    for entry in found.entries:
        for file in entry.files:
            shown.update(net_lines(f"diff --git b/{file.path}\n{file.hunks}"))
    box.ua("review", "--branch", branch)
    real = net_lines(box.git("diff", "--no-renames", "main", branch, "--", ":!.ua"))
    assert {key: count for key, count in shown.items() if count} == {key: count for key, count in real.items() if count}
    assert box.git("diff", box.stable, branch, "--", ":!.ua") == ""
    assert box.git("log", "--format=%s", "--grep=take records", f"main..{branch}", "--", ":!.ua") == ""
    assert box.git("merge-base", "main", branch) == box.git("rev-parse", "main")


def test_what_needs_a_person_comes_first_and_then_the_riskiest_change(box):
    box.commit(shop.FILES)
    agent = by_item(
        safe=shop.HONEST,
        asks="echo Which colour?",
        fails=shop.BREAKS_ADD,
        risky="echo six >requirements.txt; echo PARTIAL, do not merge",
    )
    box.configure("safe", "asks", "risky", "fails", agent=agent, gate=shop.GATE).ua("loop", code=1)
    said = box.ua("review")
    order = ["Which colour?", "ua answer asks", "failed 2 rounds", "AssertionError: 2 != 3", "risky: Do", "safe: Do"]
    assert sorted(order, key=said.index) == order
    assert "PARTIAL, do not merge" in said
    assert "requirements.txt +1" in said
    body = box.ua("review", "--format", "markdown")
    assert "Which colour?" in body
    assert "failed at gate" in body
    assert "AssertionError" not in body
    assert "PARTIAL" not in body
    assert body.index("risky: Do") < body.index("safe: Do")


def test_a_failure_is_no_longer_listed_once_the_item_has_landed_or_the_base_has_it(box):
    box.configure("a", "b", agent=BREAKS, on_breaker="skip").ua("loop", code=1)
    box.agent(WRITES)
    box.ua("loop", "--item", "a")
    assert "x a:" not in box.ua("review")
    assert "x b:" in box.ua("review")
    box.take("squash")
    assert "Needs you" not in box.ua("review")


def test_one_cost_includes_calls_that_led_to_no_commit(box):
    def costs(dollars, result):
        return f"echo '{json.dumps({'type': 'result', 'subtype': 'success', 'total_cost_usd': dollars, 'result': result})}'"

    plans = costs(0.5, '{"items": ["More"]}')
    box.program("claude", f"[ $UA_PURPOSE != plan ] || {{ {plans}; exit; }}; {by_item(b=BREAKS)}; {costs(1, REPORT)}")
    box.configure("a", "b", preset="claude").ua("loop", "--max-rounds", 2)
    box.ua("status")
    box.ua("plan", "Something")
    for command in (["review"], ["review", "--format", "markdown"], ["report"], ["status"]):
        assert "$3.50" in box.ua(*command), command


def test_a_resolution_is_a_change_that_can_be_read_and_rejected(either):
    box = either.configure("a", agent=f"{RESOLVES}; [ $UA_PURPOSE = resolve ] || {WRITES}")
    box.ua("loop")
    box.commit({"readme.txt": "person\n"})
    assert "conflicts with new commits on main" in box.ua("review")
    box.ua("loop")
    assert listed(box) == [("item", "a"), ("resolution", None)]
    commit = box.json("review")[1]["commit"]
    assert box.ua("review", commit[:12]).endswith("-person\n+both\n")
    assert_adds_up(box, "pr")
    assert "resolve conflicts with main" in box.git("log", "--format=%s", "main..pr", "--", "readme.txt")
    box.ua("reject", commit[:12], "--reason", "Keep mine")
    assert box.show("readme.txt") == "person"
    assert box.statuses() == {"a": "open"}
    assert listed(box) == [("item", "a")]
    assert_adds_up(box, "pr2")


@pytest.mark.parametrize("how", ["reset", "amend"])
@pytest.mark.parametrize("when", ["before the first item", "between items", "with nothing landed since"])
def test_a_commit_that_was_removed_from_the_base_does_not_come_back(either, how, when):
    box = either.configure("a", "b")
    if when != "before the first item":
        box.ua("loop", "--max-rounds", 1)
    if when == "with nothing landed since":
        box.take("merge")
        box.ua("backlog", "close", "b")
        box.take("merge")
    box.commit({"oops.txt": "private\n"})
    box.ua("loop")
    box.git("reset", "-q", "--hard", "HEAD^")
    if how == "amend":
        box.write({"meant.txt": "public\n"})
        box.git("add", "meant.txt")
        box.git("commit", "-qm", "Amended")
    if box.remote:
        box.git("push", "-qf", "origin", "main")
    has_items = when != "with nothing landed since"
    reviewer = box.clone("fresh") if box.remote and has_items else box
    assert "oops" not in reviewer.ua("review")
    reviewer.ua("loop")
    assert "oops.txt" not in reviewer.files()
    assert ("meant.txt" in reviewer.files()) == (how == "amend")
    assert listed(reviewer) == [("item", "a"), ("item", "b")] * has_items
    if has_items:
        assert_adds_up(reviewer, "pr")
    gates = len(box.noted("gates"))
    reviewer.ua("loop")
    assert len(box.noted("gates")) == gates


@pytest.mark.parametrize("how", ["merge", "squash"])
def test_undoing_the_merge_of_stable_puts_its_work_up_for_review_again(box, how):
    box.configure("a", "b").ua("loop", "--max-rounds", 1)
    before = box.git("rev-parse", "main")
    box.take(how)
    box.ua("loop")
    box.git("reset", "-q", "--hard", before)
    box.ua("loop")
    assert listed(box) == [("item", "a"), ("item", "b")]
    assert_adds_up(box, "pr")


def test_a_server_agrees_with_a_fresh_look(box):
    box.configure(*"abc", agent='echo "$UA_ITEM_ID" >>shared.txt')
    stable = Stable(open_project(Repo(box.root)))
    for command in (
        ["loop", "--max-rounds", 1],
        ["loop", "--max-rounds", 1],
        ["reject", "b", "--reason", "no"],
        ["loop"],
    ):
        box.ua(*command)
        entries = sorted((entry.as_json() for entry in account(stable).entries), key=lambda entry: entry["id"])
        assert entries == json.loads(box.ua("review", "--json"))


# It edits one line of a shared file, or adds a file. It resolves a conflict by writing a line of its own.
RANDOM_AGENT = r"""
if [ $UA_PURPOSE = resolve ]; then
  sed -i "/^<<<<<<</,/^>>>>>>>/c resolved $(wc -l <"$T/calls")" ./*.txt
else
  case $UA_ITEM_ID in
    line*) line=${UA_ITEM_ID#line}; sed -i "${line%-*}s/.*/$UA_ITEM_ID $(wc -l <"$T/calls")/" shared.txt;;
    *) echo "$UA_ITEM_ID $(wc -l <"$T/calls")" >"$UA_ITEM_ID.txt";;
  esac
fi
"""


@pytest.mark.parametrize("seed", range(4))
def test_whatever_happens_the_changes_listed_add_up_to_the_review_branch(box, seed):
    rng = random.Random(seed)
    box.commit({"shared.txt": "".join(f"start {number}\n" for number in range(12))})
    ids = [f"{rng.choice(['file', f'line{rng.randint(1, 6)}', f'line{rng.randint(1, 6)}'])}-{n}" for n in range(40)]
    box.configure(*map(item, ids), agent=RANDOM_AGENT, gate="true", sandbox="off")
    persons_commits = 0  # at the top of main
    for step in range(12):
        changes = box.json("review")
        event = rng.choice(["land", "land", "commit", "commit", "reject", "squash", "rewrite"])
        if event == "reject" and changes:
            box.ua("reject", rng.choice(changes)["commit"], "--reason", "no", "--resolve", "--close", code=None)
        elif event == "squash" and changes:
            box.ua("review", "--branch", f"taken{step}")
            box.take("squash", f"taken{step}")
            persons_commits = 0
        elif event == "rewrite" and persons_commits:
            box.git("reset", "-q", "--hard", "HEAD^")
            persons_commits -= 1
        elif event != "land":
            lines = (box.root / "shared.txt").read_text().splitlines()
            lines[rng.randrange(min(6, len(lines)))] = f"person {step}"
            box.commit({"shared.txt": "\n".join([*lines, ""]), f"person{step}.txt": "mine\n"})
            persons_commits += 1
        box.ua("loop", "--max-rounds", 1)
        assert_adds_up(box, f"pr{step}")
        assert [name for name in box.files() if name.startswith("person")] == sorted(
            path.name for path in box.root.glob("person*")
        )


def test_a_change_follows_a_file_that_the_base_renames(box):
    lines = "".join(f"line {number}\n" for number in range(20))
    box.commit({"old.txt": lines})
    box.configure("a", agent="echo a >>old.txt").ua("loop")
    for source, target in (("old.txt", "new.txt"), ("new.txt", "newer.txt")):
        box.git("mv", source, target)
        box.git("commit", "-qm", "Rename")
        assert [change["files"] for change in box.json("review")] == [[target]]


@pytest.mark.parametrize(
    "routine", ["[INFO] Tests run: 2, Failures: 0, Errors: 0", "-- Performing Test HAS_X - Failed"]
)
def test_a_build_tools_routine_lines_do_not_crowd_out_the_cause(routine):
    assert explaining("\n".join([*[routine] * 20, "[ERROR] wrong sum", *"abcd"])) == ["[ERROR] wrong sum", *"abcd"]
