import html
import re

from tests.box import until
from tests.pipelines.shop import Shop
from tests.web.browser import SLY

ARTICLE = f"""# Search is here

It is **quick**. {SLY}

![a pixel](https://example.com/pixel.png) [bad](javascript:alert(1)) [good](https://example.com/docs)

{"Many words. " * 200}The end.
"""


def text_of(served, path, **query):
    return html.unescape(served.client.get(path, params={**query, "token": served.token}).text)


def test_the_release_example_reaches_live_with_no_terminal(box, browser):
    box.write({box.tmp / "article": ARTICLE})
    box.configure(agent='test -e "$T/works" && cat "$T/article"')
    box.ua("workflow", "register", "release")
    box.publish()
    browser.visit(box.serve(), "pipelines", name="content")
    browser.press("New case")
    browser.type("key", "blog\n")
    browser.shows("Added content/blog")
    browser.press("To draft")
    browser.shows("Retry the automation")
    box.release("works")
    browser.press("Retry the automation")
    browser.shows("Decide", SLY, "The end.", "a pixel")
    assert browser.find(".markdown strong").text == "quick"
    links = [link.get_attribute("href") for link in browser.find_elements("css selector", ".markdown a")]
    assert links == ["https://example.com/pixel.png", "https://example.com/docs"]

    browser.press("Edit article")
    browser.type("text", "\nOne more line.")
    browser.press("Save article")
    browser.shows("Saved.", "One more line.")
    browser.paste("reason", "Good. " * 200 + "*Ship it.*")
    browser.press("Approve")
    browser.shows("It is in publish")
    assert browser.find(".timeline em").text == "Ship it."
    browser.type("field.url", "https://example.com/search\n")
    browser.shows("Saved.")
    browser.press("To live")
    browser.shows("cannot be undone")
    assert box.json("case", "show", "content/blog")["stage"] == "publish"
    browser.press("Move it to live")
    browser.shows("It is in live")


def test_a_suggestion_is_accepted_only_as_it_was_shown(box, browser):
    shop = Shop(box)
    shop("add", "p", "a")
    shop("suggest", "p/a", "review")
    browser.visit(box.serve(), "case", case="p/a")
    with browser.in_the_background():
        shop("suggest", "p/a", "--dismiss")
        shop("suggest", "p/a", "dropped")
    browser.press("Accept the move to review")
    browser.shows("has changed since this page showed it")
    browser.press("Show it as it is now")
    browser.shows("Accept the move to dropped")
    browser.press("Accept the move to dropped")
    browser.shows("cannot be undone")
    browser.press("No, go back")
    assert shop.stage("p/a") == "draft"


def test_an_edit_changes_only_what_was_typed_over_and_asks_before_it_voids_an_approval(box, browser):
    shop = Shop(box)
    box.write({"rows.json": [{"key": "a", "size": 3, "lines": "\none\r\ntwo\x1b", "tone": "dry"}]})
    shop("add", "p", "--from", "rows.json")
    shop("move", "p/a", "review")
    shop("review", "p/a", "approve")
    before = shop("show", "p/a")["fields"]
    browser.visit(box.serve(), "case", case="p/a")
    browser.press("Edit the fields")
    browser.type("field.tone", " and plain")
    shop("edit", "p/a", "--set", "url=there")
    browser.press("Save the fields")
    browser.shows("has changed since")
    browser.press("Show it as it is now")
    browser.shows("there")
    assert browser.typed("field.tone") == "dry and plain"
    browser.press("Save the fields")
    browser.shows("voids the approval in review")
    browser.press("Save it")
    browser.shows("Saved.")
    assert shop("show", "p/a")["fields"] == before | {"tone": "dry and plain", "url": "there"}


def test_a_case_is_split_blocked_and_unblocked(box):
    shop = Shop(box)
    shop("add", "p", "a", "--set", "team=web")
    served = box.serve()

    def post(path, **form):
        form["version"] = shop("show", "p/a")["version"]
        assert served.client.post(path, params={"token": served.token}, data={"case": "p/a", **form}).is_redirect

    post("/case/split", pipeline="p", key="b")
    assert shop("show", "p/b")["fields"] == {"team": "web"}
    post("/case/block", by="p/b")
    assert shop("show", "p/a")["blockers"] == ["p/b"]
    post("/case/unblock", by="p/b")
    assert shop("show", "p/a")["blockers"] == []


def test_a_case_is_found_on_a_full_board(box):
    shop = Shop(box)
    box.write({"rows.csv": "key,title\n" + "".join(f"c{n},Title {n}\n" for n in range(40))})
    shop("add", "p", "--from", "rows.csv")
    shop("move", "p/c39", "review")
    assert "suggest" not in box.ua("status")
    shop("suggest", "p/c0", "dropped")
    assert "ua case suggest p/c0 --accept" in box.ua("status")
    served = box.serve()

    def cards(**query):
        return re.findall(r"<b>(c\d+)</b>", text_of(served, "/pipelines", **query))

    assert 'href="/case?case=p%2Fc0&' in text_of(served, "/")
    assert cards(mine="1") == ["c0", "c39"]
    assert cards(q="TITLE 17") == ["c17"]
    assert cards(**{"page.draft": 4}) == [*(f"c{n}" for n in reversed(range(9))), "c39"]
    shop("suggest", "p/c0", "--dismiss")
    until(lambda: cards(mine="1") == ["c39"])
    assert "suggest" not in box.ua("status")


def test_a_browser_with_no_script_is_asked_too_and_a_script_is_not(box):
    shop = Shop(box)
    shop("add", "p", "a")
    shop("add", "p", "b")
    served = box.serve()
    served.client.headers["Authorization"] = f"Bearer {served.token}"
    form = {"version": 1, "stage": "dropped"}
    assert served.client.post("/case/move", data={**form, "case": "p/a"}).is_redirect
    asked = served.client.post("/case/move", data={**form, "case": "p/b", "once": "first"})
    assert shop.stage("p/b") == "draft"
    fields = dict(re.findall(r'name="(\w+)" value="(.*?)"', asked.text))
    assert served.client.post("/case/move", data=fields).is_redirect
    assert shop.stage("p/b") == "dropped"


def in_review(box):
    shop = Shop(box)
    box.write({"text.md": "Teh text"})
    shop("add", "p", "a", "--set", "tone=dry")
    shop("edit", "p/a", "--doc", "article=text.md")
    shop("move", "p/a", "review")
    return shop


def test_approve_waits_for_a_correction_that_is_not_saved(box, browser):
    shop = in_review(box)
    browser.visit(box.serve(), "case", case="p/a")
    browser.press("Edit article")
    browser.find("#edit-document-article textarea").send_keys(", corrected")
    browser.press("Edit the fields")
    browser.type("field.tone", " and plain\n")
    browser.shows("Saved.")
    browser.press("Approve")
    browser.shows("What you typed in article is not saved")
    assert shop.stage("p/a") == "review"
    browser.press("Go back to it")
    browser.press("Save article")
    browser.shows("Teh text, corrected")
    browser.press("Approve")
    browser.shows("It is in publish")
    case = shop("show", "p/a")
    assert (case["documents"], case["fields"]) == ({"article": "Teh text, corrected"}, {"tone": "dry and plain"})


def test_unsaved_text_is_discarded_only_on_request(box, browser):
    shop = in_review(box)
    browser.visit(box.serve(), "case", case="p/a")
    browser.press("Edit the fields")
    browser.type("field.tone", " or not")
    browser.press("Reject")
    browser.press("Discard it, and go on")
    browser.shows("cannot be undone")
    browser.press("Move it to dropped")
    browser.shows("It is in dropped")
    assert shop("show", "p/a")["fields"] == {"tone": "dry"}


def test_a_review_is_for_the_version_that_was_read_though_the_page_keeps_up(box, browser):
    shop = in_review(box)
    browser.visit(box.serve(), "case", case="p/a")
    shop("edit", "p/a", "--set", "tone=rude")
    browser.shows("rude")
    browser.press("Approve")
    browser.shows("has changed since this page showed it")
    assert shop.stage("p/a") == "review"


def test_banners_and_buttons_go_when_the_case_moves_on(box, browser):
    shop = in_review(box)
    browser.visit(box.serve(), "case", case="p/a")
    browser.press("Edit the fields")
    browser.type("field.tone", " and plain\n")
    browser.shows("Saved.")
    browser.type("reason", "Half a thought")
    shop("review", "p/a", "approve")
    browser.shows("To draft")
    assert "Saved." not in browser.text
    assert "Ask for changes" not in browser.text
    assert browser.typed("reason") == "Half a thought"


def test_needs_me_has_a_case_whose_automation_waits_for_my_approval(box, browser):
    shop = Shop(box).simple("p", on_enter={"workflow": "outer"}).simple("q", on_enter={"workflow": "other"})
    box.define("outer", {"id": "call", "type": "workflow", "workflow": "inner"})
    box.define("inner", {"id": "ask", "type": "approval", "message": "Publish it?"})
    box.define("other", {"id": "ask", "type": "approval", "approvers": ["boss@example.com"]}).publish()
    shop("add", "p", "mine")
    shop("add", "q", "theirs")
    served = box.serve()
    browser.visit(served, "pipelines", name="q", mine=1)
    browser.shows("No case needs you here")
    browser.visit(served, "pipelines", name="p", mine=1)
    browser.shows("Needs me 1", "needs approval")
    browser.press("mine")
    browser.shows("Publish it?")
