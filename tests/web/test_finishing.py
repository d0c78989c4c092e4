"""The end of a morning in Chromium: merging a part, revising, and rejecting items together."""

from selenium.webdriver import Keys

from runner.web.review import PER_PAGE
from tests import shop
from tests.box import by_item, item, says
from tests.web.browser import SLY
from tests.web.test_review_page import ASKS_A_PERSON, card


def on_main(box, revision="main"):
    return [name for name in box.git("ls-tree", "--name-only", revision).split() if name[0] != "."]


def tick_box(browser, name):
    return card(browser, f"Do {name}").find_element("css selector", ".take input")


def test_a_part_is_merged_and_a_commented_line_is_revised_and_merged_later(box, browser):
    box.configure("a", "b", "c").ua("loop")
    browser.resize(390)
    served = box.serve()
    browser.visit(served, "review")
    browser.click(tick_box(browser, "c"))
    line = card(browser, "Do b").find_element("css selector", "ins")
    browser.execute_script("arguments[0].click()", line)
    browser.switch_to.active_element.send_keys(f"Shout it {SLY}")
    box_at_line = browser.find("form.at-line")
    browser.press("Ask for a revision", box_at_line)
    browser.shows("b has your comment", "b.txt:1", f"Shout it {SLY}", "awaits its revision", "1 of 3 ticked")
    assert not browser.find_elements("css selector", "form.at-line")
    assert "pull request" not in browser.text
    browser.press("Merge into main")
    browser.shows("Merge 1 change into main?", "• Do a")
    assert on_main(box) == ["readme.txt"]
    browser.press("Merge")
    browser.shows("Merged into main: a", "0 of 2 ticked")
    assert on_main(box) == ["a.txt", "readme.txt"]
    browser.press("Overview")
    browser.shows("1 landed item to review")

    box.agent("echo B >b.txt")
    box.ua("loop")
    revised = ("What the latest revision changed", "-b", "+B", f"Shout it {SLY}", "revised")
    box.ua("review", "--html", box.tmp / "review.html")
    browser.get((box.tmp / "review.html").as_uri())
    browser.shows(*revised)
    browser.visit(served, "review")
    browser.shows(*revised, "1 of 2 ticked")
    browser.press("Tick all")
    browser.press("Merge into main")
    browser.shows("Merge 2 changes")
    browser.press("Merge")
    browser.shows("Nothing to review")
    assert box.git("show", "main:b.txt") == "B"


def test_a_change_is_merged_only_in_the_version_that_was_shown(box, browser):
    box.configure("a").ua("loop")
    browser.visit(box.serve(), "review")
    box.ua("revise", "a", "Longer")
    box.agent("echo unseen >a.txt")
    box.ua("loop")
    browser.press("Merge into main")
    browser.shows("not among the changes to review any more", "Open the review")
    assert on_main(box) == ["readme.txt"]


def test_a_change_that_lands_while_the_page_is_open_comes_unticked(box, browser):
    box.configure("a", "b", "c").ua("loop", "--max-rounds", 2)
    browser.visit(box.serve(), "review")
    box.ua("loop")
    card(browser, "Do a").find_element("name", "reason").send_keys(f"No{Keys.ENTER}")
    browser.shows("Do c", "1 of 2 ticked")
    assert not tick_box(browser, "c").is_selected()


def test_ticks_hold_across_the_reviews_pages(box, browser):
    names = [f"n{number:02}" for number in range(PER_PAGE + 1)]
    box.configure(*names).ua("loop", "--max-rounds", len(names))
    browser.visit(box.serve(), "review")
    left_out = browser.find("article h3").text.removeprefix("Do ")
    browser.click(tick_box(browser, left_out))
    browser.press("More →")
    browser.shows("PAGE 2", f"{PER_PAGE} of {PER_PAGE + 1} ticked")
    browser.press("Merge into main")
    browser.shows(f"Merge {PER_PAGE} changes")
    browser.press("Merge")
    browser.shows(f"still up for review: {left_out}")
    assert on_main(box) == [*(f"{name}.txt" for name in names if name != left_out), "readme.txt"]


def test_a_change_that_needs_another_is_offered_with_it(box, browser):
    box.add_remote()
    box.configure("a", item("b", depends_on=["a"]), "c").ua("loop")
    browser.visit(box.serve(), "review")
    browser.press("Tick none")
    browser.press("Open a pull request")
    browser.shows("no change is chosen")
    browser.press("Close")
    browser.click(tick_box(browser, "b"))
    browser.press("Open a pull request")
    browser.shows("Take a too?")
    browser.press("Offer them together")
    browser.shows("ua/review")
    box.git("fetch", "-q")
    assert on_main(box, "origin/ua/review") == ["a.txt", "b.txt", "readme.txt"]
    assert on_main(box, "origin/main") == ["readme.txt"]
    browser.press("Merge into main")
    browser.shows("Take a too?")
    browser.press("Merge them together")
    browser.shows("Merged into main: a, b")


def test_an_item_is_rejected_together_with_those_that_need_it(box, browser):
    box.configure("a", item("b and c", depends_on=["a"])).ua("loop")
    browser.visit(box.serve(), "review")
    card(browser, "Do a").find_element("name", "reason").send_keys(f"No{Keys.ENTER}")
    browser.shows("These build on it: b and c")
    assert "ua reject" not in browser.text
    browser.press("Reject them together")
    browser.shows("a is reverted", "b and c is reverted", "Nothing to review")
    assert box.files() == ["readme.txt"]


def test_a_held_change_is_commented_on_and_the_comment_remembered(box, browser):
    box.configure("a", reviewer=ASKS_A_PERSON).ua("loop", code=None)
    browser.visit(box.serve(), "item", id="a")
    browser.type("text", "End with a full stop")
    browser.click(browser.find("form.comment [name=remember]"))
    browser.press("Ask for a revision")
    browser.shows("a has your comment", "End with a full stop", "to do")
    assert "End with a full stop" in box.show(".ua/lessons.md")
    box.agent("echo a. >a.txt")
    box.ua("loop", code=None)
    browser.press("Review")
    browser.shows("What the latest revision changed", "+a.")


def test_old_tests_that_fail_are_not_green_and_an_accepted_round_does_not_wait(box, browser):
    box.commit(shop.FILES)
    agent = by_item(a=f"{shop.LOOSENS}; {says(outcome='done', tests_changed='It multiplies now')}")
    box.configure("a", agent=agent, gate=shop.GATE).ua("loop", code=None)
    served = box.serve()
    browser.visit(served, "rounds")
    assert [tag.text for tag in browser.find_elements("css selector", "li .tag")] == ["waiting"]
    browser.visit(served, "review")
    assert browser.find(".evidence .broken").text == "fails the old tests"
    assert not browser.find_elements("css selector", ".evidence .proved")
    browser.press("Accept")
    browser.shows("a has landed")
    browser.press("All rounds")
    browser.shows("accepted", "landed")
    assert "waiting" not in browser.text


def test_a_protected_base_leads_to_a_pull_request(box, browser):
    box.add_remote()
    box.configure("a").ua("loop")
    box.write({box.remote / "hooks/update": '#!/bin/sh\n[ "$1" != refs/heads/main ]\n'})
    browser.visit(box.serve(), "review")
    browser.press("Merge into main")
    browser.shows("Merge 1 change")
    browser.press("Merge")
    browser.shows("Open a pull request instead?", "may be protected")
    browser.press("Open a pull request")
    browser.shows("ua/review")
    box.git("fetch", "-q")
    assert on_main(box, "origin/ua/review") == ["a.txt", "readme.txt"]


def test_a_night_of_eight_changes_ends_on_the_pages(box, browser):
    box.add_remote()
    box.configure(*"abcdefgh").ua("loop", "--max-rounds", 8)
    browser.visit(box.serve())
    browser.press("8 landed items to review")
    browser.shows("Do a", "+a", "Do h", "+h")

    browser.execute_script("arguments[0].click()", card(browser, "Do b").find_element("css selector", "ins"))
    browser.switch_to.active_element.send_keys("In capitals")
    browser.press("Ask for a revision", browser.find("form.at-line"))
    browser.shows("b has your comment", "b.txt:1")
    card(browser, "Do e").find_element("name", "text").send_keys("This one too")
    browser.press("Ask for a revision", card(browser, "Do e"))
    browser.shows("e has your comment")
    card(browser, "Do g").find_element("name", "reason").send_keys(f"Not wanted{Keys.ENTER}")
    browser.shows("g is reverted", "5 of 7 ticked")
    browser.press("Merge into main")
    browser.shows("Merge 5 changes")
    browser.press("Merge")
    browser.shows("Merged into main")
    assert on_main(box, "origin/main") == [*(f"{name}.txt" for name in "acdfh"), "readme.txt"]

    box.agent('echo "$UA_ITEM_ID" | tr a-z A-Z >"$UA_ITEM_ID.txt"')
    box.ua("loop", "--max-rounds", 2)
    browser.press("Overview")
    browser.shows("2 landed items to review")
    browser.press("2 landed items to review")
    browser.shows("What the latest revision changed", "+B", "+E")
    browser.press("Tick all")
    browser.press("Merge into main")
    browser.shows("Merge 2 changes")
    browser.press("Merge")
    browser.shows("Nothing to review")
    assert on_main(box, "origin/main") == [*(f"{name}.txt" for name in "abcdefh"), "readme.txt"]
    assert [box.git("show", f"origin/main:{name}.txt") for name in "be"] == ["B", "E"]
