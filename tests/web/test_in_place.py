"""An action changes the page in place: what was typed elsewhere stays, and so does the reader's place."""

from selenium.webdriver import Keys

from tests.box import says, until
from tests.pipelines.shop import Shop
from tests.web.test_review_page import card


def reason(browser, name):
    return card(browser, f"Do {name}").find_element("name", "reason")


def top(browser, element):
    return browser.execute_script("return arguments[0].getBoundingClientRect().top", element)


def test_a_decision_keeps_what_was_typed_in_other_cards_and_the_readers_place(box, browser):
    box.configure(*"abcde", agent='seq 30 >"$UA_ITEM_ID.txt"').ua("loop")
    browser.resize(390, 800)
    browser.visit(box.serve(), "review")
    titles = [heading.text[-1] for heading in browser.find_elements("css selector", "article h3")]
    first, _, decided, following, last = titles
    reason(browser, first).send_keys("Half a thought")
    reason(browser, last).send_keys("Another")
    reason(browser, decided).send_keys(f"No{Keys.ENTER}")
    browser.shows(f"{decided} is reverted")
    assert len(browser.find_elements("css selector", "article")) == 4
    assert [reason(browser, name).get_property("value") for name in (first, following, last)] == [
        "Half a thought",
        "",
        "Another",
    ]
    assert 0 <= top(browser, card(browser, f"Do {following}")) < 200
    assert top(browser, browser.find(".said")) == 0


def test_back_and_reload_put_text_only_in_the_box_in_which_it_was_typed(box, browser):
    box.configure(*"abc").ua("loop")
    browser.visit(box.serve(), "review")
    first, second, third = [heading.text[-1] for heading in browser.find_elements("css selector", "article h3")]
    reason(browser, first).send_keys("About the first")
    reason(browser, second).send_keys("About the second")
    browser.press("Backlog")
    browser.shows("Needs me")
    box.ua("reject", first, "--reason", "Elsewhere")
    browser.back()
    browser.shows("has 2 changes")
    for _ in range(2):
        assert reason(browser, second).get_property("value") == "About the second"
        assert reason(browser, third).get_property("value") == ""
        browser.refresh()


def test_a_typed_answer_does_not_pass_to_a_question_that_came_with_another_decision(box, browser):
    box.configure("a", "b", agent=says(outcome="question", question="Keep it?")).ua("loop", code=None)
    browser.visit(box.serve(), "review")
    card(browser, "Do a").find_element("name", "answer").send_keys("Yes")
    box.ua("answer", "a", "No")
    box.agent(says(outcome="question", question="Delete it all?"))
    box.ua("loop", code=None)
    card(browser, "Do b").find_element("name", "answer").send_keys("Fine")
    browser.press("Answer", card(browser, "Do b"))
    browser.shows("b is open again", "Delete it all?")
    browser.press("Answer")
    browser.shows("a has changed since this page showed it")
    assert box.statuses() == {"a": "blocked", "b": "open"}


def test_ones_own_edit_does_not_make_the_pages_other_forms_stale(box, browser):
    shop = Shop(box)
    shop("add", "p", "a", "--set", "tone=dry")
    shop("move", "p/a", "review")
    browser.visit(box.serve(), "case", case="p/a")
    browser.type("reason", "Good")
    browser.press("Edit the fields")
    browser.type("field.tone", " and plain\n")
    browser.shows("Saved.")
    assert browser.typed("reason") == "Good"
    browser.press("Approve")
    until(lambda: shop.stage("p/a") == "publish")


def test_a_message_goes_once_the_thing_has_moved_on(box, browser):
    browser.visit(box.configure("a").serve())
    browser.press("Pause the loop")
    browser.shows("it starts no new round", "Resume the loop")
    box.ua("resume")
    browser.shows("The loop is idle", "Pause the loop")
    assert "it starts no new round" not in browser.text
    browser.press("Pause the loop")
    browser.shows("Resume the loop")


def test_a_card_that_has_gone_stays_for_its_text_and_is_not_merged(box, browser):
    box.configure("a", "b").ua("loop")
    browser.visit(box.serve(), "review")
    card(browser, "Do a").find_element("name", "text").send_keys("Worth keeping")
    reason(browser, "a").send_keys(f"No{Keys.ENTER}")
    browser.shows("a is reverted", "1 of 1 ticked")
    assert browser.find("article[data-gone] [name=text]").get_property("value") == "Worth keeping"
