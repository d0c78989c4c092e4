"""Files that do not fit a card: images, very long lines and very long diffs."""

from base64 import b64decode

from runner.views.review import highlight
from tests.box import until

PIXEL = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==")


def test_an_image_is_shown_on_the_page_and_in_the_file(box, browser):
    box.write({box.tmp / "pixel": PIXEL})
    box.configure("a", agent='cp "$T/pixel" logo.png').ua("loop")
    box.ua("review", "--html", box.tmp / "review.html")
    served = box.serve()
    for address in ((box.tmp / "review.html").as_uri(), f"{served.address}/review?token={served.token}"):
        browser.get(address)
        until(lambda: browser.find("img.picture").get_property("naturalWidth") == 1, 10)


def test_a_file_is_served_only_by_its_id_and_never_as_a_page(box):
    box.commit({"a.html": "<script>alert(1)</script>"})
    served = box.configure().serve()

    def get(blob):
        return served.client.get("/review/file", params={"token": served.token, "blob": blob, "name": "a.html"})

    assert get(box.git("rev-parse", "main:a.html")).headers["content-type"].startswith("text/plain")
    assert [get(name).status_code for name in ("main:a.html", box.git("rev-parse", "main"), "0" * 40)] == [400] * 3


def test_a_file_of_one_huge_line_is_closed_and_stays_small_when_opened(box, browser):
    box.configure("a", agent="seq 22000 | tr '\\n' , >bundle.js").ua("loop")
    browser.resize(390)
    browser.visit(box.serve(), "review")
    assert not browser.find("details.file").get_property("open")
    browser.press("bundle.js")
    browser.shows("21999,22000")
    assert browser.find("article").size["height"] < 1200


def test_a_long_diff_is_read_to_its_end(box, browser):
    box.configure("a", agent="seq 4500 >readme.txt").ua("loop")
    browser.visit(box.serve(), "review")
    browser.press("readme.txt")
    for last in ("+2100\n", "+4500\n"):
        browser.press("Read on")
        browser.shows(last)
    assert "Read on" not in browser.text
    rows = browser.execute_script(
        "return [...document.querySelectorAll('ins')].map(row => [row.dataset.new, row.innerText])"
    )
    assert [(number, text.strip()) for number, text in rows] == [(str(n), f"+{n}") for n in range(1, 4501)]


def test_a_diff_resumes_within_a_line_and_in_a_later_hunk():
    hunks = "@@ -1,2 +1,2 @@\n-a\n+b\n c\n@@ -10,2 +20,2 @@\n d\n-e\n+first half"
    assert highlight.resumed(hunks, hunks.index("half")) == "@@ -12 +21 @@\n+half"
    assert highlight.resumed(hunks, hunks.index("\n c")).startswith("@@ -2 +2 @@\n c\n@@ -10,2")
    assert highlight.resumed(hunks, len(hunks)) == ""
