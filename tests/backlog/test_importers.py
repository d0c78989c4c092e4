import json

import pytest

from runner.backlog import importers
from runner.backlog.backlog import parse
from runner.core.errors import SetupError
from tests.backlog.importing import SAMPLES, brief, imported, planned, remarks, sample, stored
from tests.box import item

RIGHT = {
    "prd.json": {"US-001": "done", "US-002": "open", "US-003": "open after US-002"},
    "flat.md": {"round-prices-once": "done", "vérifier-l-adresse-de-livraison": "open", "export-orders-as-csv": "open"},
    "plan.md": {"add-the-card-table": "done", "redeem-a-card-at-checkout": "open"},
    "issues.jsonl": {"shop-1": "done", "shop-2": "open", "shop-3": "open after shop-2"},
    "tasks": {"SHOP-1": "open", "SHOP-2": "open after SHOP-1"},
    "gh-issues.json": {"41": "open", "38": "open"},
    "sheet.csv": {"1": "open", "2": "done", "3": "open"},
    "kiro-tasks.md": {"1-build-the-basket": "open", "2-build-the-checkout": "open"},
    "task-master.json": {"1": "done", "2": "open after 1"},
    "feature_list.json": {"a-guest-can-fill-a-basket": "done", "a-guest-can-pay": "open"},
    "jira.csv": {"SHOP-3": "open after SHOP-2", "SHOP-2": "blocked"},
    "epics.jsonl": {"s-1.1": "open", "s-2.1": "open after s-1.1"},
    "mixed.md": {"fix-the-login": "open", "fix-the-logout": "open", "set-up": "done"},
    "phases.md": {"basket": "open", "checkout": "open after basket"},
}


@pytest.mark.parametrize("name", RIGHT)
def test_each_sample_gives_the_right_items_once(name):
    items = sample(name).values()
    assert brief(items) == RIGHT[name]
    reworded = [one.with_(title="Better").fields for one in items]
    assert planned(importers.read_path(SAMPLES / name, name), reworded).added == []


@pytest.mark.parametrize("name", [name for name in RIGHT if name != "tasks"])
def test_a_sample_needs_no_name(name):
    assert planned(importers.read((SAMPLES / name).read_bytes(), "stdin")).added == list(sample(name).values())


@pytest.mark.parametrize("name", ["tasks", "jira.csv"])
def test_the_command_adds_once_and_reopens_nothing(box, name):
    box.configure()
    assert f"would add {len(RIGHT[name])} items" in box.ua("backlog", "import", SAMPLES / name, "--dry-run")
    assert box.json("backlog", "list") == []
    box.ua("backlog", "import", SAMPLES / name)
    assert brief(parse(box.show(".ua/backlog.json").encode()).items.values()) == RIGHT[name]
    box.ua("backlog", "close", list(RIGHT[name])[-1])
    tip = box.git("rev-parse", "qa/stable")
    assert "added 0 items" in box.ua("backlog", "import", SAMPLES / name)
    assert box.git("rev-parse", "qa/stable") == tip


def test_the_text_of_the_samples():
    assert sample("flat.md")["round-prices-once"].fields["motivation"] == "- Totals were a cent off"
    assert sample("plan.md")["redeem-a-card-at-checkout"].texts("acceptance") == [
        "add the form field",
        "refuse a used card",
    ]
    search = sample("tasks")["SHOP-1"].fields
    assert search["motivation"] == "Customers cannot find products."
    assert search["priority"] == 1
    assert search["acceptance"] == ["A query matches product names"]
    assert [one.title for one in sample("sheet.csv").values()] == ["Größen; sortieren", "修复登录", "Print receipts"]
    assert sample("sheet.csv")["3"].fields["acceptance"] == "Fits A4\nand Letter"
    assert sample("gh-issues.json")["41"].title == "Café menu is cut off"
    assert sample("issues.jsonl")["shop-2"].priority == 0


def test_what_is_skipped_is_counted_and_explained(box):
    said = box.configure().ua("backlog", "import", "-", input=(SAMPLES / "issues.jsonl").read_text())
    assert "added 3 items, skipped 3" in said
    assert "skipped 1, since it is an epic: stdin:1" in said


def test_pages_of_the_github_api():
    first = [{"id": 900, "number": 1, "title": "A", "state": "closed", "state_reason": "not_planned", "body": None}]
    second = [{"number": 2, "title": "B", "state": "open", "pull_request": {"url": "x"}}, {"number": 3, "title": "C"}]
    result = imported(json.dumps(first) + json.dumps(second))
    assert brief(result.added) == {"1": "cancelled", "3": "open"}
    assert result.skipped[0][1] == "it is a pull request"


@pytest.mark.parametrize("text", [[item("a", check="rm -rf ~")], "Title,Check,Owner\nDo a,rm -rf ~,kim"])
def test_no_importer_sets_a_check(text):
    result = imported(text)
    assert "rm -rf" not in json.dumps(result.added[0].fields)
    assert "only a person" in result.remarks[0][1]


def test_another_plans_ids_do_not_hide_behind_the_first():
    def prd(branch):
        stories = [
            {"id": "US-1", "title": f"{branch} 1"},
            {"id": "US-2", "title": f"{branch} 2", "dependsOn": ["US-1"]},
        ]
        return {"branchName": branch, "userStories": stories}

    first = [one.fields for one in imported(prd("cart")).added]
    second = imported(prd("search"), *first).added
    assert brief(second) == {"US-1-2": "open", "US-2-2": "open after US-1-2"}
    assert imported(prd("search"), *first, *(one.fields for one in second)).added == []


def test_a_reworded_item_is_known_again_and_a_repeated_title_is_two_items():
    text = "# A\n- [ ] Write tests\n# B\n- [ ] Write tests\n- [link](x)\n"
    first = imported(text).added
    assert [one.id for one in first] == ["write-tests", "write-tests-2"]
    assert imported(text, *(one.with_(title="Better").fields for one in first)).added == []


def test_an_unknown_status_keeps_the_row_and_the_links_to_it():
    result = imported("id,title,status,depends on\n1,A,QA,\n2,B,open,1\n")
    assert brief(result.added) == {"1": "blocked", "2": "open after 1"}
    assert result.added[0].texts("notes") == ["Its status was: QA"]
    assert "'QA'" in remarks(result)


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ("✅ Done (in May),,", "done"),
        ("Not done,,", "blocked"),
        ("Released,Done,", "done"),
        ("Refined,To Do,", "open"),
        ("With legal,In Progress,", "blocked"),
        ("Closed,Done,Won't Do", "cancelled"),
    ],
)
def test_statuses(cells, status):
    assert imported(f"Summary,Status,Status Category,Resolution\nA,{cells}").added[0].status == status


@pytest.mark.parametrize(
    "wrap",
    [
        lambda pages: pages,
        lambda pages: [{"total_count": 2, "items": page} for page in pages],
        lambda pages: [{"data": {"repository": {"issues": {"nodes": page}}}} for page in pages],
        lambda pages: "".join(json.dumps({"items": page}) for page in pages),
    ],
)
def test_nested_pages(wrap):
    pages = [[{"number": 1, "title": "A"}], [{"number": 2, "title": "B"}], []]
    assert brief(imported(wrap(pages)).added) == {"1": "open", "2": "open"}


def test_githubs_bookkeeping_is_left_out_and_named():
    result = imported([{"number": 1, "title": "A", "node_id": "I_1", "user": {"login": "kim"}, "comments": 3}])
    assert set(result.added[0].fields) == {"id", "title", "status", "imported"}
    assert "node_id, user" in remarks(result)


def test_task_masters_texts_reach_the_agent():
    total = sample("task-master.json")["2"]
    assert total.texts("motivation") == ["Show a total", "Round half up"]
    assert total.texts("acceptance") == ["Try an empty basket", "Add tax"]


def test_subtasks_keep_their_text_and_their_status():
    subtasks = [
        {"id": 1, "title": "Add tax", "details": "At 7%", "testStrategy": "Try a book", "status": "done"},
        {"id": 2, "title": "Add tips", "status": "cancelled"},
    ]
    tasks = [{"id": 1, "title": "A", "subtasks": subtasks}, {"id": 2, "title": "B", "dependencies": ["1.2"]}]
    first, second = imported({"tasks": tasks}).added
    assert first.texts("acceptance") == ["Add tax\nAt 7%\ntestStrategy: Try a book"]
    assert first.texts("notes") == ["Done already: Add tax", "Not wanted: Add tips"]
    assert second.depends_on == ["1"]


def test_each_tag_has_ids_of_its_own():
    def tag(name):
        return {"tasks": [{"id": 1, "title": f"{name} 1"}, {"id": 2, "title": f"{name} 2", "dependencies": [1]}]}

    added = imported({"master": tag("cart"), "next": tag("search")}).added
    assert brief(added) == {"1": "open", "2": "open after 1", "1-2": "open", "2-2": "open after 1-2"}


def test_a_feature_has_its_steps_as_acceptance():
    assert sample("feature_list.json")["a-guest-can-pay"].texts("acceptance") == ["Press Pay"]


def test_a_long_title_goes_on_in_the_motivation():
    text = [{"description": "word " * 300 + "end"}]
    (added,) = imported(text).added
    assert len(added.title) == 120
    assert added.texts("motivation") == [text[0]["description"]]
    assert imported(text, added.fields).added == []


def test_no_field_is_dropped_in_silence():
    entry = {"title": "A", "notes": "one", "design": "two", "comments": [{"text": "three"}], "files": ["a.py"]}
    result = imported({"goal": "Sell pears", "features": [entry]})
    assert result.added[0].texts("notes") == ["one", "three", "two"]
    assert result.added[0].fields["files"] == ["a.py"]
    assert "belongs to no item: goal" in remarks(result)
    assert "not shown to the agent: files" in remarks(result)


def test_no_cell_is_dropped_in_silence():
    result = imported("Our backlog,,\n,,\nTitle,,Priority\nA,ask Kim,soon\n")
    assert result.added[0].fields["column 2"] == "ask Kim"
    assert result.added[0].texts("notes") == ["Its priority was: soon"]
    assert "1 line above the header" in remarks(result)


@pytest.mark.parametrize("name", ["use_agent", "changes_tests", "held_commit", "split_from", "needs_you", "filed_by"])
def test_no_importer_sets_a_field_that_steers_the_loop(name):
    for text in (f"title,{name}\nA,true", [{"title": "A", name: True}]):
        result = imported(text)
        assert name not in result.added[0].fields
        assert f"its {name} was left out" in remarks(result)


def test_boxes_in_a_cell_do_not_make_a_sheet_a_checklist():
    assert brief(imported('Title,Description\nA,"Steps\n- [ ] one"\n').added) == {"a": "open"}


def test_every_section_of_a_backlog_md_task_is_kept():
    text = "---\nid: T-1\ntitle: A\n---\n## Acceptance Criteria\nOn a phone:\n- [ ] #1 Fits\n## Risks\nIt is slow.\n"
    (added,) = imported(text).added
    assert added.texts("acceptance") == ["On a phone:", "Fits"]
    assert added.texts("notes") == ["## Risks\nIt is slow."]


def test_an_accent_is_the_same_in_either_unicode_form():
    assert imported("- [ ] Cafe\u0301", *stored("- [ ] Caf\u00e9")).added == []


def test_full_width_brackets_in_a_header():
    assert imported("Summary,Issue key,Inward issue link （Blocks）\nA,1,\nB,2,1").added[1].depends_on == ["1"]


def test_a_second_download_adds_nothing():
    text = (SAMPLES / "jira.csv").read_text()
    again = text.replace("Pay,", "Take money,").replace("Basket,", "Cart,")
    assert imported(again, *stored(text, name="jira.csv"), name="jira (1).csv").added == []


def test_sheets_are_told_apart_by_their_titles_and_not_by_their_names():
    shop = "id,title,depends on\n1,Basket,\n2,Pay,1\n"
    blog = "id,title,depends on\n1,Posts,\n2,Feeds,1\n"
    both = stored(blog, *stored(shop, name="a.csv"), name="a.csv")
    assert [one["id"] for one in both] == ["1", "2", "1-2", "2-2"]
    assert imported(shop.replace("Pay", "Charge"), *both, name="b.csv").added == []
    assert brief(imported(blog + "3,Tags,2\n", *both, name="c.csv").added) == {"3": "open after 2-2"}


@pytest.mark.parametrize(
    ("text", "name", "title", "origin"),
    [
        ("Summary,Issue key\nNew,S-1", "jira (1).csv", "Old", "jira#S-1"),
        ("id,title\n1,Pay", "other.csv", "Pay", "shop#1"),
        ("id,title\n1,Pay", "shop.csv", "Reworded", "shop#1"),
        ("Task ID,title\n1,Pay", "shop.csv", "Reworded", "pay"),
        ('{"master": {"tasks": [{"id": 1, "title": "Pay"}]}}', "stdin", "Pay", "json#1"),
        ('{"id": "s-1", "title": "Pay"}', "stdin", "Reworded", "json#s-1"),
        ('{"number": 1, "title": "Pay"}', "stdin", "Reworded", "github#1"),
        ("- [ ]* 1.1 Test it", "stdin", "Reworded", "* 1.1 test it"),
        ("- [ ] Pay by\n  card", "stdin", "Reworded", "pay by"),
        ("## Task 1: Pay ✅", "stdin", "Reworded", "pay ✅"),
        ("## US-1: Pay\n- [ ] By card", "stdin", "By card", "by card"),
    ],
)
def test_what_version_0_1_imported_is_known_again(text, name, title, origin):
    assert imported(text, {"id": "old", "title": title, "imported": origin}, name=name).added == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,title\n1,A\n1,B\n", "stdin:3: the id '1' is also used by stdin:2"),
        ("id,title\n1,A, and more\n", "stdin:2: this row has more cells"),
        ('id,title\n1,"A\n2,B\n', "stdin:2: not valid CSV"),
        ('{"title": "A"}\n{"title": "B",}', "stdin:2: not valid JSON"),
        ("id,title,depends on\n1,A,2\n2,B,1\n", "stdin:2: items depend on each other: 1 -> 2 -> 1"),
        ("Issue key,Issue Type,Status\nS-1,Task,To Do\nS-2,Bug,Done\n", "no entry has a title"),
        ("\n", "stdin is empty"),
        ("Dear diary", "no items were found"),
        ('[{"number": 1}]', "no entry has a title"),
    ],
)
def test_bad_input_names_its_cause(text, cause):
    with pytest.raises(SetupError, match=cause):
        imported(text)


def test_an_archived_entry_is_not_open():
    result = imported(
        "ID,Title,Status,Canceled,Archived\n"
        "E-1,A,Todo,,\nE-2,B,Todo,,2026-03-01T10:00:00Z\nE-3,C,Done,,2026-03-01\nE-4,D,Triage,2026-03-01,\n"
    )
    assert brief(result.added) == {"E-1": "open", "E-2": "cancelled", "E-3": "done", "E-4": "cancelled"}
    assert "stdin:3: it is cancelled, since it has a value under Archived" in remarks(result)
    assert "blocked" not in remarks(result)
    entries = [{"title": "A", "archived": False}, {"title": "B", "archivedAt": "2026-03-01"}]
    assert brief(imported(entries).added) == {"a": "open", "b": "cancelled"}
