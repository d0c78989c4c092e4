"""What holds for every page and form."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from runner.web.frame.page_request import when
from tests.box import until
from tests.pipelines.shop import Shop


def test_a_form_that_is_sent_again_counts_once_and_gets_the_first_answer(box):
    served = box.configure().serve()
    token = {"token": served.token}
    once = re.search(r'name="once" value="(.+?)"', served.client.get("/backlog", params=token).text)[1]

    def add(**form):
        return served.client.post("/backlog/add", params=token, data=form, follow_redirects=True)

    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: add(title="One", once=once), range(3)))
    answers.append(add(title="One", once=once))
    assert all("Added one." in answer.text for answer in answers)
    assert list(box.items()) == ["one"]
    assert "Added" not in served.client.get(answers[-1].url).text
    refused = add(title="Two", priority="soon", once=once)
    assert refused.status_code == 400
    assert "Two</textarea>" in refused.text


def test_a_page_that_lost_its_server_says_so_and_keeps_what_was_typed(box, browser):
    served = box.configure().serve()
    browser.visit(served, "backlog")
    browser.type("title", "Half a thought")
    served.terminate()
    served.wait()
    browser.type("title", "\n")
    browser.shows("lost its server")
    again = box.serve(port=served.address.rpartition(":")[2])
    browser.type("title", "\n")
    browser.shows("has a new token")
    browser.type("address", f"{again.address}/?token={again.token}\n")
    until(lambda: again.token in browser.find("main form[method=post]").get_attribute("action"))
    browser.type("title", "\n\n")
    browser.shows("Added half-a-thought")
    assert list(box.items()) == ["half-a-thought"]
    browser.refresh()
    assert "Added" not in browser.text


def test_a_time_names_its_zone_and_another_year():
    berlin = ZoneInfo("Europe/Berlin")
    assert when(berlin, datetime(2020, 7, 4, 7, 30, tzinfo=UTC).timestamp()) == "Jul 4, 2020, 09:30 CEST"
    this_year = datetime.now(berlin).replace(month=2, day=3, hour=4, minute=5)
    assert when(berlin, this_year.timestamp()) == "Feb 3, 04:05 CET"


def test_every_page_says_what_the_command_line_would_warn_of(box):
    box.add_remote()
    box.configure("a").define("w", "true").publish()
    served = box.serve()
    token = {"token": served.token}

    def says(text):
        for path in ("/routines", "/pipelines"):
            until(lambda path=path: text in served.client.get(path, params=token).text, 5)

    box.define("new", "true")
    says("workflows/new.yaml")
    box.commit({"workflows/p.yaml": "pipeline: {stages: 3}"})
    says("workflows/p.yaml")
    box.remote.rename(box.tmp / "away")
    added = served.client.post("/backlog/add", params=token, data={"title": "b"}, follow_redirects=True)
    assert "the edit is kept here" in added.text
    says("1 backlog edit")
    (box.tmp / "away").rename(box.remote)
    box.commit({".ua/backlog.json": "[{"})
    says(".ua/backlog.json")
    box.commit({".ua/config.yaml": "gaet: true"})
    says("gaet")


def test_every_control_is_large_enough_for_a_finger(box, browser):
    shop = Shop(box.configure("a"))
    box.define("w", "seq 9000", inputs={"n": {}}).publish()
    shop("add", "p", "a", "--set", "n=1")
    shop("split", "p/a", "b")
    run = box.run("w")
    served = box.serve()
    browser.resize(390)
    pages = [("", {}), ("routines", {}), ("pipelines", {}), ("workflow", {"name": "w"}), ("case", {"case": "p/a"})]
    for path, query in [*pages, (f"runs/{run['id']}", {})]:
        browser.visit(served, path, **query)
        small = browser.execute_script("""
            return [...document.querySelectorAll("a, button, input, select, summary")].filter(control => {
                const box = control.getBoundingClientRect();
                return control.checkVisibility() && Math.min(box.width, box.height) < 44;
            }).map(control => control.outerHTML);
        """)
        assert small == [], path
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390, path
