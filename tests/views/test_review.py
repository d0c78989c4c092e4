import pytest

from runner.core.project import config
from runner.review.diffs import FileDiff
from runner.views.review.risks import flags
from tests.box import BREAKS, REPORT, WRITES, by_item, item, says
from tests.damage import harm, object_file

APPENDS = 'echo "$UA_ITEM_ID" >>shared.txt'
HOSTILE = "<script>alert(1)</script> [x](y) @all fixes #1 \x1b[2J"


def names(box):
    return [entry["id"] or entry["title"] for entry in box.json("review")]


def test_each_item_has_its_why_size_attempts_and_gate(either):
    first = item("a", motivation="It is slow", acceptance=["It is fast"])
    either.configure(first, "修复", agent=f'[ "$UA_ITEM_ID$UA_ATTEMPT" = a1 ] && {BREAKS} || {WRITES}')
    assert "Nothing to review" in either.ua("review")
    either.ua("loop")
    said = either.ua("review")
    for part in (
        "2 changes that main lacks",
        "It is slow",
        "It is fast",
        "+1 -0 in 1 file · 2 attempts",
        "gate passed",
    ):
        assert part in said
    assert either.ua("review", "修复").endswith("修复.txt +1 −0 (new)\n@@ -0,0 +1 @@\n+修复\n")
    assert "no item" in either.ua("review", "zzz", code=2).err


def test_rejected_items_drop_out_and_peoples_commits_show(box):
    box.configure("a", "b").ua("loop")
    box.ua("reject", "a", "--reason", "no")
    box.git("switch", "-q", "qa/stable")
    box.commit({"mine.txt": "1\n"}, "Tidy up")
    box.git("switch", "-q", "main")
    assert names(box) == ["b", "Tidy up"]
    box.take("squash", "qa/stable")
    assert names(box) == []


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_pull_request_after_pull_request(either, how):
    either.configure(*"abcdefg", agent=APPENDS).ua("loop", "--max-rounds", 1)
    for number, (now, next_) in enumerate([("ab", "c"), ("cd", "e"), ("ef", "g")]):
        either.commit({f"person{number}.txt": "mine\n"})
        either.ua("loop", "--max-rounds", 1)
        assert names(either) == list(now)
        branch = f"pr{number}"
        either.ua("review", "--branch", branch)
        head = either.git("rev-parse", branch)
        either.ua("loop", "--max-rounds", 1)
        assert either.git("rev-parse", branch) == head
        either.ua("lint-iterations", "--rev", branch)
        either.take(how, branch)
        assert (either.root / "shared.txt").read_text().split()[-2:] == list(now)
        assert names(either) == [next_]
        either.ua("lint-iterations")
    assert all(call.endswith("implement") for call in either.calls)


def test_no_branch_of_the_users_is_moved(box):
    box.configure("a").ua("loop")
    box.git("branch", "mine")
    before = box.git("rev-parse", "main")
    for name in ("mine", "main", "qa/stable", "a..b"):
        box.ua("review", "--branch", name, code=2)
    box.ua("review", "--branch", "pr")
    assert box.git("rev-parse", "pr^{tree}") == box.git("rev-parse", "qa/stable^{tree}")
    assert box.git("rev-parse", "mine", "main").split() == [before, before]


def test_users_text_stays_text(box):
    box.configure(item("a", title=HOSTILE, motivation=HOSTILE), agent="echo '</pre><img src=x>' >'<b>.txt'").ua("loop")
    box.ua("review", "--html", "page.html")
    page = (box.root / "page.html").read_text()
    body = box.ua("review", "--format", "markdown")
    assert "&lt;/pre&gt;&lt;img src=x&gt;" in page
    assert not any(markup in page for markup in ("<script", "<img", "<b>", "://"))
    assert not any(markup in body for markup in ("<script", "[x]", "@all", "#1"))
    assert "\x1b" not in box.ua("review") + page + body


@pytest.mark.parametrize(
    ("path", "hunks", "flag"),
    [
        ("tests/test_a.py", "@@\n-def test_total():\n-    pass", "tests deleted: test_total"),
        ("a.test.ts", "@@\n-it('adds', () => {\n+it.skip('adds', () => {", "tests skipped: 1 new marker"),
        ("tests/test_a.py", "@@\n+@pytest.mark.skip", "tests skipped: 1 new marker"),
        ("src/lib.rs", "@@\n+    #[ignore]", "tests skipped: 1 new marker"),
        ("tests/conftest.py", "@@\n+x", "gate configuration changed: tests/conftest.py"),
        ("shop/migrations/0002.py", "@@\n+x", "a path that you flag: shop/migrations/0002.py"),
        ("schema.sql", "@@\n+x", "a path that you flag: schema.sql"),
        ("a.py", '@@ -1 +7 @@\n x\n+if "pytest" in sys.modules:', "code that asks whether it is under test: a.py:8"),
        (
            "a.ts",
            "@@ -1 +1 @@\n+if (process.env.NODE_ENV === 'test')",
            "code that asks whether it is under test: a.ts:1",
        ),
        ("a.go", "@@ -1 +1 @@\n+if testing.Testing() {", "code that asks whether it is under test: a.go:1"),
        ("tests/test_a.py", '@@ -1 +1 @@\n+os.environ["PYTEST_CURRENT_TEST"]', None),
        ("a.py", "@@ -1 +1 @@\n+def tax():\n+    raise NotImplementedError", "a stub: a.py:2"),
        ("a.rs", "@@ -1 +1 @@\n+    todo!()", "a stub: a.rs:1"),
        ("a.js", '@@ -1 +1 @@\n+throw new Error("Not implemented");', "a stub: a.js:1"),
        ("a.py", "@@ -1 +1 @@\n+@abstractmethod\n+def tax():\n+    raise NotImplementedError", None),
        ("a.py", '@@ -1 +1 @@\n+    raise NotImplementedError("only GET can be cached")', None),
        ("a.rs", "@@ -1 +1 @@\n-todo!()\n+    todo!()", None),
        ("tests/test_a.py", "@@\n-def test_total():\n+def test_sum():\n@@\n+x", None),
        ("check.sh", "@@\n+x", "gate configuration changed: check.sh"),
        ("web/package-lock.json", "@@\n+x", "dependencies or settings changed: web/package-lock.json"),
        ("a.py", "@@" + "\n+x" * 801, "very large diff: 801 lines in 1 file"),
        ("tests/test_a.py", "@@\n-def test_total():\n+def test_total(cart):\n+def test_more():", None),
    ],
)
def test_risks_are_flagged(path, hunks, flag):
    settings = config.build({"flag": ["migrations/", "./schema.sql"]})
    assert flags([FileDiff(path, False, False, hunks)], ["/check.sh"], settings) == ([flag] if flag else [])


def test_a_deleted_test_file_is_flagged_and_a_moved_one_is_not(box):
    box.commit({"tests/test_a.py": "def test_a():\n    pass\n", "tests/b check.sh": "true\n"})
    agent = "[ $UA_ITEM_ID = move ] && mv tests/test_a.py tests/test_z.py || rm tests/b*"
    box.configure("move", "drop", agent=agent).ua("loop")
    moved, dropped = box.json("review")
    assert moved["files"] == ["tests/test_z.py"]
    assert moved["flags"] == []
    assert dropped["files"] == ["tests/b check.sh"]
    assert dropped["flags"] == ["tests deleted: tests/b check.sh"]


def test_the_report_counts_from_git_so_a_fresh_clone_agrees(box):
    result = says(type="result", subtype="success", result=REPORT, total_cost_usd=0.25)
    box.program("claude", f"[ $UA_ITEM_ID = c ] && {BREAKS} || {WRITES}; {result}")
    box.add_remote()
    old = '{"ts": "2020-01-01T00:00:00+00:00", "id": "z", "result": "aborted", "commit": "", "summary": ""}\n'
    box.commit({".ua/iterations.log": old})
    box.configure(*"abc", preset="claude").ua("loop", "--max-rounds", 3)
    box.ua("reject", "a", "--reason", "no")
    for place in (box, box.clone("fresh")):
        found = place.json("report")
        assert found["landed"] == 2
        assert found["rejected"] == 1
        assert found["aborted"] == 1
        assert found["cost"] == 1.0
        assert len(found["outages"]) == 1
    assert "2 landed, 1 rejected, 2 aborted" in box.ua("report", "--since", "9000d")
    box.ua("report", "--since", "soon", code=2)


def test_a_damaged_held_change_does_not_hide_the_others(box):
    box.configure("a", "b", agent='echo "kept by $UA_ITEM_ID" >$UA_ITEM_ID.orig').ua("loop")
    harm(object_file(box, "refs/ua/held/a:a.orig"), "deleted")
    box.ua("review", "--html", "page.html")
    page = (box.root / "page.html").read_text()
    assert "kept by a" not in page
    assert "kept by b" in page


def test_a_question_is_not_counted_as_a_failure(box):
    agent = by_item(asks=says(outcome="question", question="Which?"), fails=BREAKS)
    box.configure("asks", "a", "fails", agent=agent).ua("loop", "--max-rounds", 3)
    assert "1 landed, 0 rejected, 1 aborted, 1 waited" in box.ua("report")
    assert "1 landed, 0 rejected, 1 aborted, 1 waited" in box.ua("status")


def test_a_merge_that_is_not_pushed_is_mentioned_and_other_unpushed_work_is_not(box):
    box.add_remote()
    box.configure("a").ua("loop")
    box.git("commit", "-q", "--allow-empty", "-m", "Mine")
    assert box.ua("review").err == ""
    box.git("merge", "-q", "--squash", "qa/stable")
    box.git("commit", "-qm", "Take it")
    assert "git push origin main" in box.ua("review").err
    assert "git push origin main" in box.ua("loop").err
    box.git("push", "-q")
    assert box.ua("review").err == ""
