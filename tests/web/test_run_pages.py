import html

from tests.box import until, waits_for
from tests.scheduler.clockwork import schedule
from tests.web.browser import SLY

LONG_ID = "reconcile-the-ledgers-of-every-region"
LINES_OF_TEXT = """
    const range = document.createRange();
    range.selectNodeContents(arguments[0].firstElementChild ?? arguments[0]);
    return range.getClientRects().length;
"""


def test_a_failed_run_opens_at_the_element_that_failed_and_offers_a_new_run(box, browser):
    command = 'test {{item}} != 57 || { echo first; seq 9000; echo "no luck for {{who}}"; exit 1; }'
    each = {"id": LONG_ID, "type": "loop", "items": list(range(60)), "task": {"command": command}}
    inputs = {"who": {}, "size": {"default": "large"}}
    box.define("w", "echo prepared", each | {"depends_on": ["t1"]}, inputs=inputs)
    run = box.run("w", "--vars", "who=Ann", code=1)
    box.define("w", "echo fixed for {{who}}", inputs=inputs)
    served = box.serve()
    browser.visit(served, f"runs/{run['id']}")
    browser.shows(f"{LONG_ID}[57]", "no luck for Ann", "large", "has changed since")
    log = browser.find("details[open] pre.log")
    assert 0 < browser.execute_script("return arguments[0].getBoundingClientRect().top", log) < 900
    whole = served.client.get(browser.find_element("partial link text", "whole log").get_attribute("href"))
    assert whole.text.startswith("first\n1\n2\n")
    nodes = browser.find_elements("css selector", ".graph a")
    assert "".join(nodes[1].text.split()) == LONG_ID
    nodes[0].click()
    browser.shows("prepared")
    browser.press("New run with the same inputs")
    browser.shows("fixed for Ann")


def test_a_run_says_why_it_waits_and_when_it_tries_next(box):
    box.define("again", "echo broke; false", on_error={"strategy": "retry", "interval": "1h"})
    box.define("slow", {"id": "a", "command": "false", "retry": {"max_attempts": 2, "delay": "1h"}})
    served = box.serve()

    def fire(name):
        return served.client.post("/workflow/run", params={"token": served.token}, data={"name": name})

    def shows(fired, *texts):
        until(
            lambda: all(text in html.unescape(served.client.get(fired.headers["location"]).text) for text in texts), 8
        )

    shows(fire("again"), "It tries again at", "UTC", "Try now", "broke")
    shows(fire("slow"), "tries again at")
    shows(fire("slow"), "It waits for its turn, behind", box.runs("slow")[0]["id"][:8])


def test_the_run_form_shows_what_the_run_will_use(box, browser):
    inputs = {
        "region": {"type": "select", "options": ["eu", "us"], "default": "eu"},
        "size": {"type": "number", "default": 1},
        "note": {"default": "none"},
        "file": {"default": "plain"},
    }
    variables = {"region": "us", "size": 5, "folder": "out", "file": "{{folder}}/{{region}}.txt"}
    command = "echo {{region}} {{size}} [{{note}}] {{file}}"
    box.define("w", f'{command} "."', inputs=inputs, variables=variables)
    served = box.serve()
    browser.visit(served, "workflow", name="w")
    assert browser.typed("input.region") == "us"
    assert browser.typed("input.size") == "5"
    browser.shows("out/{{region}}.txt")
    browser.find_element("name", "input.note").clear()
    box.define("w", command, inputs=inputs, variables=variables | {"size": 7})
    until(lambda: 'value="7"' in served.client.get(browser.current_url).text)
    browser.find("form .primary").click()
    browser.shows("has changed since")
    browser.press("Show it as it is now")
    until(lambda: browser.typed("input.size") == "7")
    browser.find("form .primary").click()
    browser.shows("us 7 [] out/us.txt")


def test_a_live_log_keeps_the_readers_place_and_selection(box, browser):
    box.define("w", f"seq 200; {waits_for('more')}; echo later; {waits_for('end')}", "echo other")
    served = box.serve()
    fired = served.client.post("/workflow/run", params={"token": served.token}, data={"name": "w"})
    browser.resize(1200, 400)
    browser.get(served.address + fired.headers["location"])
    browser.shows("200", "other")
    browser.execute_script("""
        const log = document.querySelector("pre.log");
        log.scrollTop = 40;
        getSelection().setBaseAndExtent(log.firstChild, 0, log.firstChild, 3);
        document.getElementById("task-t2").open = false;
        scrollTo(0, 100);
    """)
    box.release("more")
    browser.shows("later")
    assert browser.find("pre.log").get_property("scrollTop") == 40
    assert browser.execute_script("return String(getSelection())") == "1\n2"
    assert browser.execute_script("return scrollY") == 100
    assert not browser.find("#task-t2").get_property("open")


def test_an_events_inputs_are_repeated_only_through_the_form(box):
    keys = {"inputs": {"who": {}}, "triggers": [{"type": "event", "event": "ping"}]}
    box.define("w", "false", **keys)
    box.ua("emit", "ping", "--data", '{"who": "Ann"}', code=None)
    (run,) = box.runs("w")
    box.define("w", "true", **keys)
    served = box.serve()
    token = {"token": served.token}
    assert "New run from these inputs" in served.client.get(f"/runs/{run['id']}", params=token).text
    assert served.client.post(f"/runs/{run['id']}/repeat", params=token).status_code == 400
    assert 'value="Ann"' in served.client.get("/workflow", params={**token, "name": "w", "from": run["id"]}).text


def test_a_fixed_script_offers_a_new_run_beside_the_retry(box, browser):
    box.write({"job.sh": "echo broken; exit 1"})
    box.define("w", "sh job.sh", **schedule()).publish()
    run = box.run("w", code=1)
    browser.visit(box.serve(), f"runs/{run['id']}")
    assert "New run" not in browser.text
    fixed = box.commit({"job.sh": "echo mended"})
    browser.shows("Retry the old version", f"main is at {fixed[:8]} now", run["commit"][:8])
    browser.press("New run with the same inputs")
    browser.shows("mended")


def test_a_retry_over_a_newer_success_asks_first(box, browser):
    box.define("w", 'test -e "$T/works"')
    old = box.run("w", code=1)
    box.release("works")
    box.run("w")
    browser.visit(box.serve(), f"runs/{old['id']}")
    browser.press("Retry")
    browser.shows("is newer and has succeeded")
    assert "--force" not in browser.text
    assert "failed" in [run["status"] for run in box.runs("w")]
    browser.press("Retry it all the same")
    until(lambda: [run["status"] for run in box.runs("w")] == ["success", "success"])


def test_a_run_of_files_older_than_the_last_success_asks_first(box, browser):
    box.define("w", "echo deployed").publish()
    box.commit({"site": "v2"})
    box.run("w")
    box.git("reset", "--hard", "HEAD~")
    browser.visit(box.serve(), "workflow", name="w")
    browser.find("form .primary").click()
    browser.shows("which your main does not have")
    assert len(box.runs("w")) == 1
    browser.press("Run it all the same")
    browser.shows("deployed")


def test_an_approval_is_for_the_request_that_was_shown(box, browser):
    box.write({box.tmp / "version": "v1"})
    build = {"id": "build", "command": 'cat "$T/version"', "rollback": {"command": "echo taken back"}}
    ask = {"id": "ask", "type": "approval", "message": f"Ship {{{{tasks.build.output}}}}? {SLY}"}
    run = box.define("w", build, ask).run("w")
    browser.visit(box.serve(), f"runs/{run['id']}")
    browser.shows(f"Ship v1? {SLY}")
    with browser.in_the_background():
        box.ua("workflow", "cancel", run["id"])
        box.write({box.tmp / "version": "v2"})
        box.ua("workflow", "retry", run["id"])
    browser.shows("Ship v2?")
    browser.press("Approve")
    browser.shows("has changed since this page showed it")
    assert box.runs("w")[0]["status"] == "waiting"
    shown = browser.typed("shown")
    browser.press("Show it as it is now")
    until(lambda: browser.typed("shown") != shown)
    browser.press("Approve")
    until(lambda: box.runs("w")[0]["status"] == "success")


def test_a_rollback_is_a_row_of_its_run(box, browser):
    deploy = {"id": "deploy", "command": "true", "rollback": {"command": "echo back to the old one"}}
    run = box.define("w", deploy, {"id": "smoke", "depends_on": "deploy", "command": "false"}).run("w", code=1)
    browser.visit(box.serve(), f"runs/{run['id']}")
    browser.shows("deploy:rollback", "back to the old one", "deploy was rolled back")
    assert browser.find("#task-deploy .tag").text == "rolled back"


def test_unfinished_runs_are_counted_and_fit_a_phone(box, browser):
    name = "reconcile-the-ledgers"
    box.define(name, {"id": "ask", "type": "approval"}, concurrency={"overlap": "allow", "queue_size": 20})
    for _ in range(12):
        box.run(name)
    served = box.serve()
    browser.resize(360)
    for path, query in (("workflow", {"name": name}), ("routines", {})):
        browser.visit(served, path, **query)
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        assert browser.execute_script(LINES_OF_TEXT, browser.find("tr[id^=run-] a")) == 1
    browser.shows("12 unfinished runs")
    browser.press("More →")
    until(lambda: len(browser.find_elements("css selector", "tr[id^=run-]")) == 2)


def test_a_workflows_page_shows_its_schedule_and_its_pause(box, browser):
    box.define("w", "true", **schedule("30 2 * * *")).publish()
    browser.visit(box.serve(), "workflow", name="w")
    browser.shows("30 2 * * *", "next ")
    browser.press("Pause")
    browser.shows("w is paused", "Resume", "It has not run yet")
    assert "next " not in browser.text
    box.ua("workflow", "resume", "w")
    browser.shows("next ", "Pause")
    assert "paused" not in browser.text
