import json
import subprocess
import sys

import pytest

from tests.backlog.importing import brief, imported, remarks, sample


def items(text):
    return brief(imported(text, name="plan.md").added)


@pytest.mark.parametrize(
    "text",
    [
        "-[ ] A\n- [x ] B",
        "    - [ ] A\n    - [X] B",
        "- [ ] A\n  ```\n  - [ ] C\n  ```\n<!--\n- [ ] D -->\n- [x] B",
        "Next:\n2. [] A\n3. [x] B",
        "<details>\n- [ ] A\n- [x] B\n</details>",
        "> - [ ] A\n> - [✔️] B",
        "- Soon\n  - [ ] A\n- Past\n\t- [x] B",
        "- [ ] A\n<!--\n- [ ] C\n-->\n~~~\n- [ ] D\n~~~\n- [x] B\n- [P] means parallel\n- [1] a footnote",
        "Task 1: A\n---\n\nTask 2: B (done)\n---",
        "## 🚀 **Task 1:** A\n## Task 2 - B ✅ COMPLETE",
        "## US-001: A\n- [ ] one\n## US-002: B\n- [x] two",
        "## BUG-1: A\n## BUG-2: B\n**Status**: Complete\n## UTF-8 notes",
        "## Phase 1\n| Task | Status |\n|--|--|\n| **A** | todo |\n| B | ✅ |",
        "## Phase 1: Start\n- [ ] A\n- [x] B\n\n| Task | Status |\n|--|--|\n| All | half |",
    ],
)
def test_ways_to_write_an_open_item_and_a_done_one(text):
    assert items(text) == {"a": "open", "b": "done"}


def test_a_mark_with_two_meanings_is_not_guessed():
    assert items("- [-] A\n- [?] B\n- [-] ~~C~~") == {"a": "blocked", "b": "blocked", "c": "cancelled"}


def test_inner_boxes_keep_their_text_and_their_ticks():
    basket = sample("kiro-tasks.md")["1-build-the-basket"]
    assert basket.texts("acceptance") == ["1.1 Store lines", "1.2 Sum the prices\n- _Requirements: 1.1_"]
    assert "Done already: 1.1 Store lines" in basket.texts("notes")


def test_an_open_box_in_a_ticked_one_is_named():
    assert "a part of it is not" in remarks(imported("- [x] A\n  - [ ] B"))


def test_a_wrapped_title_is_whole():
    (added,) = imported("- [ ] Round the prices\n  only once\n  Totals were off.").added
    assert added.title == "Round the prices only once"
    assert added.texts("motivation") == ["Totals were off."]


def test_a_phase_has_its_text_and_its_acceptance():
    basket = sample("phases.md")["basket"]
    assert basket.texts("motivation") == ["- Store the lines."]
    assert basket.texts("acceptance") == ["the basket tests pass."]


def test_milestones_follow_each_other_unless_they_say_otherwise():
    text = "## Milestone 1: A\n## Milestone 2: B\n## Milestone 3: C\nDepends on: Milestone 1"
    assert items(text) == {"a": "open", "b": "open after a", "c": "open after a"}


def test_a_phase_is_an_item_only_if_it_has_none():
    text = "## Phase 1: Start\nIn brief.\n## Phase 2: Later\nSome day.\n# Work\n## Phase 1\n- [ ] A"
    assert items(text) == {"later": "open", "a": "open"}


def test_a_heading_is_known_again_once_it_is_ticked():
    (first,) = imported("## Phase 1: A").added
    assert imported("## Phase 1: A ✅", first.fields).added == []


def test_what_is_outside_the_items_is_named():
    result = imported("# Shop\nWe sell pears.\n\nAnd figs.\n## Task 1: A\n## Success criteria\n- [ ] Fast\n## Notes")
    assert result.skipped == [("stdin:7", "it is a criterion of the whole plan, not a task")]
    assert remarks(result) == "stdin: left out 3 lines of text outside the items, at 2-4, 8"


def test_no_cell_of_a_table_is_lost():
    result = imported(
        "| ID | Title | Who | Who |\n|--|--|--|--|\n| 1 | A \\| B | Kim | Lee |\n| 2 | C | a | b | more |"
    )
    first, second = result.added
    assert first.title == "A | B"
    assert first.fields["column 4"] == "Lee"
    assert second.texts("notes") == ["Its whole row was: | 2 | C | a | b | more |"]
    assert "stdin:4: it has more cells" in remarks(result)
    assert "stdin:3" not in remarks(result)


def test_a_comment_does_not_reach_the_agent():
    result = imported("## Task 1: A\nShown\n<!-- hidden -->")
    assert "hidden" not in json.dumps(result.added[0].fields)
    assert "at 3" in remarks(result)


def test_other_formats_do_not_load_the_markdown_parser():
    script = (
        "import sys; from runner.backlog.importers import read; read(b'title\\nA', 'stdin');"
        "print('markdown_it' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize(
    ("label", "status"),
    [
        ("## Deferred (do not pick)", "blocked"),
        ("## 🧊 Icebox", "blocked"),
        ("## 4. Future work", "blocked"),
        ("## Ideas — don't start these yet", "blocked"),
        ("## On hold\n### Search", "blocked"),
        ("## Phase 2: Search (deferred)", "blocked"),
        ("**Parked items:**", "blocked"),
        ("## Won't do", "cancelled"),
        ("## Out of scope", "cancelled"),
        ("## Backlog", "open"),
        ("## Blocked users", "open"),
        ("## Deferred loading of images", "open"),
        ("## Search (draft)", "open"),
        ("Do not implement caching.", "open"),
    ],
)
def test_what_a_heading_sets_aside_is_not_open(label, status):
    result = imported(f"## Now\n- [ ] A\n\n{label}\n- [ ] B\n- [x] C\n\n## Next\n- [ ] D")
    assert brief(result.added) == {"a": "open", "b": status, "c": "done", "d": "open"}
    assert ("since it stands under" in remarks(result)) == (status != "open")


@pytest.mark.parametrize("items", ["### Task 1: A\n- [ ] Fast", "| ID | Title |\n|--|--|\n| a | A |"])
def test_a_heading_sets_aside_tasks_and_tables_too(items):
    assert [one.status for one in imported(f"## Deferred\n{items}").added] == ["blocked"]
