"""An approval is for what its reviewer saw, and nothing that needs it runs without it."""

import pytest

from tests.pipelines.shop import ENDS, Shop

SHIPS = '[ -e "$T/works" ]; echo "x{{case.fields.text}}" >>"$T/shipped"'
REVIEW = {"id": "review", "kind": "review", "approve_to": "ship", "reject_to": "draft", "changes_to": "draft"}


def approve_for_shipping(shop, transitions=None, **outcomes):
    """The automation fails until $T/works exists."""
    ship = {"id": "ship", "on_enter": {"workflow": "w", **outcomes}}
    shop.pipeline("q", [{"id": "draft"}, REVIEW, ship, *ENDS], {"draft": ["review", "dropped"], **(transitions or {})})
    shop.box.define("w", SHIPS)
    shop("add", "q", "a", "--set", "text=reviewed")
    shop("move", "q/a", "review")
    shop("review", "q/a", "approve")
    shop.box.release("works")


@pytest.mark.parametrize("on_failure", [{}, {"on_failure": "draft"}])
def test_a_retry_ships_nothing_that_was_edited_after_the_approval(shop, on_failure):
    approve_for_shipping(shop, on_success="done", **on_failure)
    shop("edit", "q/a", "--set", "text=edited")
    assert shop.refusal("retry", "q/a", "--dry-run") == "review_outdated"
    assert shop.refusal("retry", "q/a") == "review_outdated"
    assert shop.box.noted("shipped") == []
    shop("move", "q/a", "review")
    assert shop("review", "q/a", "approve")["stage"] == "done"
    assert shop.box.noted("shipped") == ["xedited"]


def test_the_stage_of_an_approval_needs_it_even_if_it_leads_back_to_the_review(shop):
    approve_for_shipping(shop, {"review": ["done"]}, on_success="draft")
    shop("edit", "q/a", "--set", "text=edited")
    assert shop.refusal("retry", "q/a") == "review_outdated"


@pytest.mark.parametrize("decision", ["reject", "changes"])
def test_a_retry_does_not_go_back_past_a_later_decision(shop, decision):
    approve_for_shipping(shop, on_success="done", on_failure="draft")
    shop("move", "q/a", "review")
    shop("review", "q/a", decision)
    assert shop.refusal("retry", "q/a") == "nothing_to_retry"


def test_a_retry_of_what_was_approved_ships_it(shop):
    approve_for_shipping(shop, on_success="done", on_failure="draft")
    shop("retry", "q/a")
    assert shop.box.noted("shipped") == ["xreviewed"]


def test_an_automation_that_had_to_wait_checks_the_approval_as_it_starts(shop):
    ship = {"id": "ship", "on_enter": {"workflow": "w", "on_success": "done"}}
    shop.pipeline("q", [REVIEW, {"id": "draft"}, ship, ENDS[0]], {"draft": ["review"]})
    shop("add", "q", "a", "--set", "text=reviewed")
    assert shop("review", "q/a", "approve")["held"]["code"] == "faulty_definition"
    shop("edit", "q/a", "--set", "text=edited")
    shop.box.release("works")
    shop.box.define("w", SHIPS).ua("tick")
    assert shop.box.noted("shipped") == []
    assert shop("show", "q/a")["held"]["code"] == "review_outdated"


def test_the_automation_that_makes_the_changes_needs_no_approval(shop):
    draft = {"id": "draft", "on_enter": {"workflow": "w", "on_success": "review"}}
    shop.pipeline("q", [REVIEW, draft, {"id": "ship", "kind": "done"}], {"draft": ["ship"]}).box.define("w", "true")
    shop("add", "q", "a")
    assert shop("review", "q/a", "changes")["stage"] == "review"


@pytest.fixture
def author(shop):
    """A teammate's clone. The case p/a is in review."""
    shop.box.add_remote()
    shop.box.write({"one.md": "First text", "two.md": "Second text"})
    shop.box.publish()
    shop("add", "p", "a", "--set", "price=10")
    shop("edit", "p/a", "--doc", "article=one.md")
    shop("move", "p/a", "review")
    shop.box.ua("tick")
    shop.box.ua("share", "--yes")
    return Shop(shop.box.clone("author"))


@pytest.mark.parametrize(
    ("look", "edit", "shown"),
    [
        ("show p/a", "--doc article=two.md", "Second text"),
        ("show p/a --json", "--doc appendix=two.md", "Second text"),
        ("show p/a --doc article", "--doc article=two.md", "Second text"),
        ("list", "--set price=9999", "9999"),
    ],
)
def test_a_decision_on_what_has_changed_shows_it_and_counts_when_said_again(shop, author, look, edit, shown):
    shop.box.ua("case", *look.split())
    author("edit", "p/a", *edit.split())
    refused = shop.box.ua("case", "review", "p/a", "approve", code=1)
    assert "changed_since_shown" in refused.err
    assert shown in refused
    assert author.stage("p/a") == "review"
    assert shop("review", "p/a", "approve")["stage"] == "publish"


def test_where_nothing_was_shown_the_decision_counts(shop, author):
    author("edit", "p/a", "--set", "price=20")
    assert shop("review", "p/a", "approve")["stage"] == "publish"


def test_a_version_that_is_named_counts_as_seen(shop, author):
    shop("show", "p/a")
    version = author("edit", "p/a", "--set", "price=20")["version"]
    assert shop("review", "p/a", "approve", "--expect-version", version)["stage"] == "publish"


def test_an_own_edit_does_not_cover_that_of_another(shop, author):
    shop("show", "p/a")
    author("edit", "p/a", "--set", "price=20")
    shop("edit", "p/a", "--set", "tone=dry")
    refused = shop("review", "p/a", "approve", code=1)
    assert refused["now"]["fields"] == {"price": "20", "tone": "dry"}
    shop("edit", "p/a", "--doc", "appendix=one.md")
    author("edit", "p/a", "--doc", "appendix=two.md")
    assert shop.refusal("review", "p/a", "approve") == "changed_since_shown"


def test_own_changes_count_as_seen(shop):
    shop.box.write({"one.md": "Text"})
    shop("add", "p", "a")
    shop("show", "p/a")
    shop("edit", "p/a", "--set", "price=20", "--doc", "article=one.md")
    shop("move", "p/a", "review")
    assert shop("review", "p/a", "approve")["stage"] == "publish"


def test_what_a_run_reads_and_edits_is_not_seen_and_holds_no_other_decision(shop):
    shop.simple("q", kind="review", approve_to="done")
    shop("add", "q", "--from", "-", input="key\na\nb\n")
    shop("show", "q/a")
    shop.box.define("w", "ua case edit q/a --set price=9999; ua case show q/a").run("w")
    refused = shop.box.ua("case", "review", "q/a", "q/b", "approve", code=1)
    assert "9999" in refused
    assert [case["stage"] for case in shop("list", "q")] == ["open", "done"]
    assert shop("review", "q/a", "approve")["stage"] == "done"


def test_a_yes_for_one_review_does_not_count_for_the_next(shop, author):
    first = {"id": "legal", "kind": "review", "approve_to": "editor"}
    shop.pipeline("q", [first, {"id": "editor", "kind": "review", "approve_to": "done"}, ENDS[0]], {}).box.publish()
    for key in "ab":
        shop("add", "q", key)
        shop("show", f"q/{key}")
    author.box.git("pull", "-q")
    author("review", "q/a", "approve")
    assert shop.refusal("review", "q/a", "approve") == "changed_since_shown"
    shop("review", "q/b", "approve")
    assert shop("review", "q/b", "approve")["stage"] == "done"


def test_a_suggestion_that_was_replaced_is_not_accepted_unseen(shop):
    shop("add", "p", "a")
    shop("suggest", "p/a", "review")
    shop("show", "p/a")
    shop.box.define("w", "ua case suggest p/a --dismiss; ua case suggest p/a dropped").run("w")
    assert shop.refusal("suggest", "p/a", "--accept") == "changed_since_shown"


def told(server):
    return [heard.json["message"] for heard in server.heard]


def test_each_entry_to_a_review_notifies_once(shop, server):
    shop.box.settings(notify=[f"json://{server.host}"])
    shop("add", "p", "a")
    assert told(server) == []
    shop("move", "p/a", "review")
    shop("edit", "p/a", "--set", "price=20")
    shop.box.ua("tick")
    [news] = told(server)
    assert "p/a waits for a decision in review" in news
    assert "ua case show p/a" in news
    shop("review", "p/a", "changes")
    shop("move", "p/a", "review")
    assert told(server) == [news, news]


def test_cases_that_enter_together_share_a_message_which_is_sent_until_it_arrives(shop, server):
    server.script = [(500, {}, ""), (200, {}, "")]
    shop.box.settings(notify=[f"json://{server.host}"])
    shop.simple("q", kind="review", approve_to="done", approvers=["lead@example.com"])
    shop("add", "q", "--from", "-", input="key\na\nb\n")
    shop.box.ua("tick")
    shop.box.ua("tick")
    lost, news = told(server)
    assert news == lost
    assert "q/a, q/b wait for a decision in open, by lead@example.com" in news


def test_the_clone_that_ticks_tells_of_a_teammates_move(shop, author, server):
    shop.box.settings(notify=[f"json://{server.host}"]).publish()
    author("add", "p", "b")
    author("move", "p/b", "review")
    author.box.ua("tick")
    shop.box.ua("tick")
    shop.box.ua("tick")
    [news] = told(server)
    assert "p/b waits" in news
