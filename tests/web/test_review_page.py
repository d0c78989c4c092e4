"""The review in Chromium, with markup in every field that a person or an agent supplies."""

from selenium.webdriver import Keys

from runner.web.review import PER_PAGE
from tests import shop
from tests.box import by_item, item, says
from tests.web.browser import SLY

ASKS_A_PERSON = {"command": says(verdict="ask", findings=[f"Is this wanted? {SLY}"])}


def card(browser, words):
    return next(one for one in browser.find_elements("css selector", "article") if words in one.text)


def test_a_night_is_told_and_decided_as_the_file_tells_it(box, browser):
    box.commit(shop.FILES)
    box.write({box.tmp / "sly": SLY})
    follow_up = {"title": f"Next {SLY}", "motivation": SLY}
    agent = by_item(
        honest=f"{shop.HONEST}; {says(summary=f'Taxes {SLY}', items=[follow_up])}",
        flagged='cp "$T/sly" "<u id=planted>.txt"; touch Makefile',
        held=f"{shop.DROPS_A_TEST}; {says(outcome='done', tests_changed=f'Because {SLY}')}",
        asks=says(outcome="question", question=f"Which? {SLY}"),
        found=says(outcome="already_done", summary=f"It is there {SLY}"),
        fails="""echo 'raise OSError(open("sly").read())' >>shop.py; cp "$T/sly" .""",
    )
    names = ("honest", "flagged", "held", "asks", "found", "fails")
    items = [item(name, title=f"Do {name} {SLY}", motivation=SLY, acceptance=[SLY]) for name in names]
    reviewer = {"command": says(verdict="approve", findings=[f"Mind {SLY}"])}
    box.configure(*items, agent=agent, gate=shop.GATE, reviewer=reviewer).ua("loop", "--max-rounds", 6)
    needs = [f"Because {SLY}", "def zero", f"Which? {SLY}", f"It is there {SLY}", f"Next {SLY}", f"OSError: {SLY}"]
    changes = ["<u id=planted>.txt", f"Taxes {SLY}", "proved: its tests fail", "tests 2 → 3", f"Mind {SLY}", "TAX = 7"]

    box.ua("review", "--html", box.tmp / "review.html")
    browser.get((box.tmp / "review.html").as_uri())
    browser.shows(*needs, *changes, "ua answer asks TEXT")
    assert not browser.find_elements("css selector", "form, button, script, a:not([href^='#'])")

    browser.visit(box.serve(), "review")
    browser.shows(*needs, *changes)
    titles = [heading.text.partition(" <")[0] for heading in browser.find_elements("css selector", "article h3")]
    assert titles[-3:] == ["Do fails", "Do flagged", "Do honest"]
    assert card(browser, "Do honest").find_elements("css selector", ".lines .keyword")
    browser.type("answer", f"That {SLY}")
    browser.press("Answer")
    browser.shows("asks is open again")
    browser.press("Mark it done")
    browser.shows("found is done now")
    browser.press("Decline")
    browser.shows("is cancelled now")
    browser.press("Accept")
    browser.shows("held has landed", "accepted by")
    assert "def zero" in box.show("test_shop.py")
    card(browser, "Do fails").find_element("link text", "Transcript").click()
    browser.shows("All of it as text", f"OSError: {SLY}")
    browser.press("Backlog")
    browser.press("Do asks")
    browser.shows(f"Which? {SLY}", f"That {SLY}")


def test_an_answer_to_an_earlier_question_is_refused(box, browser):
    box.configure("a", agent=says(outcome="question", question="Keep it?")).ua("loop", code=None)
    browser.visit(box.serve(), "review")
    box.ua("answer", "a", "No")
    box.agent(says(outcome="question", question="Delete it all?"))
    box.ua("loop", code=None)
    browser.type("answer", "Yes")
    browser.press("Answer")
    browser.shows("a has changed since this page showed it")
    assert box.items()["a"]["needs_you"]["text"] == "Delete it all?"


def test_only_the_held_change_that_was_shown_is_accepted_or_dropped(box, browser):
    box.configure("a", reviewer=ASKS_A_PERSON).ua("loop", code=None)
    browser.visit(box.serve(), "review")
    box.ua("reject", "a")
    box.agent("echo another >a.txt")
    box.ua("loop", code=None)
    for label in ("Accept", "Reject"):
        browser.press(label)
        browser.shows("a has changed since this page showed it")
        browser.execute_script("document.querySelector('dialog').close()")
    assert box.statuses() == {"a": "blocked"}
    browser.refresh()
    browser.shows("+another", f"Is this wanted? {SLY}")
    browser.find("[name=close]").click()
    browser.press("Reject")
    browser.shows("cannot be brought back")
    browser.press("Drop it")
    browser.shows("a is cancelled now")
    assert not box.git("for-each-ref", "refs/ua/held")


def test_reject_takes_out_the_commit_that_was_shown_and_does_so_once(box, browser):
    box.configure("a").ua("loop")
    browser.visit(box.serve(), "review")
    box.ua("reject", "a", "--reason", "Again")
    box.agent("echo better >a.txt")
    box.ua("loop")
    browser.type("reason", f"Old{Keys.ENTER}")
    browser.shows("not among the changes to review any more")
    assert box.show("a.txt") == "better"
    browser.refresh()
    browser.shows("+better")
    assert "Rejected, and not part of this" not in browser.text
    browser.find("[name=close]").click()
    browser.type("reason", f"{SLY}{Keys.ENTER}{Keys.ENTER}")
    browser.shows("a is reverted on qa/stable, and cancelled", "Nothing to review")
    assert "not done" not in browser.text
    assert box.items()["a"]["notes"] == ["rejected in review: Again", f"rejected in review: {SLY}"]


def test_a_reject_that_conflicts_calls_the_agent_only_on_a_yes(box, browser):
    box.configure("a", "b", agent=by_item(a="echo a >>readme.txt", b="sed -i s/^a/ab/ readme.txt")).ua("loop")
    box.agent("printf 'hello\\nb\\n' >readme.txt")
    browser.visit(box.serve(), "review")
    card(browser, "Do a").find_element("name", "reason").send_keys(f"No{Keys.ENTER}")
    browser.shows("Let the agent resolve the conflict?", "readme.txt")
    assert "a resolve" not in box.calls
    browser.press("Let the agent resolve it")
    browser.shows("a is reverted")
    assert box.show("readme.txt") == "hello\nb"


def test_an_accept_that_conflicts_can_be_resolved(box, browser):
    agent = by_item(a="echo a >>readme.txt; touch a.orig", b="echo b >>readme.txt")
    box.configure("a", "b", agent=agent).ua("loop", code=None)
    box.agent("printf 'hello\\na\\nb\\n' >readme.txt")
    browser.visit(box.serve(), "review")
    browser.press("Accept")
    browser.shows("Let the agent resolve the conflict?")
    browser.press("Let the agent resolve it")
    browser.shows("a has landed")
    assert box.show("readme.txt") == "hello\na\nb"


def test_a_resolution_is_accepted_read_and_rejected(box, browser):
    reviewer = {"command": f'[ "$UA_ITEM_ID" = a ] && {says(verdict="approve")} || {ASKS_A_PERSON["command"]}'}
    box.configure("a", agent="echo a >readme.txt", reviewer=reviewer).ua("loop")
    box.commit({"readme.txt": "mine\n"})
    box.agent(f"echo both >readme.txt; {says(summary=f'Kept {SLY}')}")
    box.ua("loop", code=1)
    browser.visit(box.serve(), "review")
    browser.shows("The resolution of conflicts with main", f"Kept {SLY}", "+both")
    browser.press("Have it resolved again")
    browser.shows("The next wake has the agent resolve")
    box.ua("loop", code=1)
    browser.refresh()
    browser.shows("The resolution of conflicts with main")
    browser.press("Accept")
    browser.shows("main has landed", "Resolve conflicts with main", f"Kept {SLY}", "+both")
    resolution = card(browser, "Resolve conflicts with main")
    resolution.find_element("name", "reason").send_keys(f"No{Keys.ENTER}")
    browser.shows("is reverted")
    assert box.show("readme.txt") == "mine"


def test_the_contents_lead_to_a_change_on_a_later_page(box, browser):
    box.configure("a").ua("loop")
    box.git("checkout", "-q", "qa/stable")
    for number in range(PER_PAGE + 1):
        box.commit({f"{number}.txt": "line\n" * (number + 2)}, f"Commit {number}")
    box.git("checkout", "-q", "main")
    box.ua("loop")
    browser.visit(box.serve(), "review")
    assert len(browser.find_elements("css selector", "article")) == PER_PAGE
    browser.press("Do a")
    browser.shows("← Back")
    assert "a.txt" in browser.find("article:target").text
