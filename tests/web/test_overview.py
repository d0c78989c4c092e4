"""The overview, and the loop's switches."""

from tests.box import BREAKS, item, until, waits_for
from tests.scheduler.clockwork import on


def test_it_counts_since_the_last_review_and_tells_of_a_revert_that_waits(box, browser):
    box.configure("a", "b", "c").ua("loop")
    box.ua("merge", "a")
    browser.visit(box.serve())
    browser.shows("2\nchanges since the last review", "2 landed items to review")
    box.ua("reject", "a", "--reason", "No", "--close")
    browser.shows("a revert waits, and main keeps the rejected code")
    browser.press("a revert waits")
    browser.shows("takes out a merged change")


def test_a_blocked_item_is_on_the_tab_that_its_link_opens(box, browser):
    browser.visit(box.configure(item("a", status="blocked"), agent=BREAKS).serve())
    browser.press("blocked: a")
    browser.shows("Needs me", "Do a")


def test_a_loop_with_no_schedule_is_paused_stopped_and_resumed_where_it_is_shown(box, browser):
    box.configure("a", agent=f"echo begun; {waits_for('go')}")
    loop = box.start("loop")
    served = box.serve()
    box.reached("go")
    browser.visit(served)
    browser.press("Pause after this round")
    browser.shows("The loop is paused", "Resume the loop")
    browser.press("Review")
    browser.press("Resume the loop")
    browser.shows("no longer paused", "Nothing to review")
    browser.press("Watch a")
    browser.shows("begun")
    browser.press("Stop now")
    box.finish(loop, code=None)
    assert box.results() == []
    until(lambda: "Stop now" not in browser.text)
    browser.press("Resume the loop")
    browser.shows("no longer paused")
    assert box.json("status")["loop"]["state"] == "idle"


def test_a_switch_leads_back_only_to_this_server(box):
    served = box.configure().serve()
    for back in ("//example.invalid", "https://example.invalid/", "/\\example.invalid"):
        answer = served.client.post("/loop/switch", params={"token": served.token}, data={"to": "pause", "back": back})
        assert answer.headers["location"].startswith("/routines?")


def test_it_opens_with_a_broken_backlog(box, browser):
    box.configure("a").commit({".ua/backlog.json": "[{"})
    browser.visit(box.serve())
    browser.shows("The loop is idle", ".ua/backlog.json")


def test_a_chain_that_was_cut_needs_a_person_until_the_workflow_has_run(box, browser):
    for number in range(4):
        box.define(f"w{number}", f"ua emit e{number + 1}", **on(f"e{number}"))
    box.publish()
    box.ua("emit", "e0")
    needs = {need["what"]: need["command"] for need in box.json("status")["needs"]}
    what = "w3 did not run: the chain stops after 3 runs: w0 -> w1 -> w2"
    assert needs[what] == "ua workflow run w3"
    browser.visit(box.serve())
    browser.shows(what)
    box.run("w3")
    assert "did not run" not in box.ua("status")
