"""Headless Chromium, used as a person would."""

import os
from contextlib import contextmanager, suppress

from selenium import webdriver
from selenium.common import WebDriverException

from tests.box import PATH, needs, until

SLY = "<img src=x onerror=alert(1)><script>alert(2)</script><u id=\"planted\">'x'"
_INTO_REACH = """
    const box = arguments[0].getBoundingClientRect();
    if (box.top < 150 || box.bottom > innerHeight) arguments[0].scrollIntoView({ block: "center" });
"""
QUIET = (
    "disable-gpu",
    "disable-quic",
    "no-first-run",
    "disable-background-networking",
    "disable-component-update",
    "disable-sync",
)


class Browser(webdriver.Chrome):
    @classmethod
    def launch(cls, home):
        options = webdriver.ChromeOptions()
        options.binary_location = needs("chromium")
        flags = [
            "headless",
            *QUIET,
            "no-proxy-server",
            "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"user-data-dir={home}/profile",
        ]
        if os.geteuid() == 0:
            flags.append("no-sandbox")
        for flag in flags:
            options.add_argument(f"--{flag}")
        return cls(options, webdriver.ChromeService(needs("chromedriver"), env={"HOME": str(home), "PATH": PATH}))

    def visit(self, served, path="", **query):
        self.get(str(served.client.build_request("GET", f"/{path}", params={**query, "token": served.token}).url))

    def resize(self, width, height=900):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    @property
    def text(self):
        return self.execute_script("return document.body.innerText")

    def shows(self, *texts):
        """Wait for the texts. None of them may have become markup."""

        def present():
            with suppress(WebDriverException):
                shown = self.text
                return all(text in shown for text in texts)

        try:
            until(present, 15)
        except AssertionError:
            raise AssertionError(f"{texts} never showed in:\n{self.text}") from None
        assert not self.find_elements("css selector", "#planted, img:not(.picture), main script")

    @contextmanager
    def in_the_background(self):
        """A hidden page does not keep itself fresh, so it misses what happens meanwhile."""
        self.execute_script('Object.defineProperty(document, "hidden", { value: true, configurable: true })')
        yield
        self.execute_script("delete document.hidden")

    def find(self, selector):
        return self.find_element("css selector", selector)

    def click(self, element):
        """The driver would scroll it to the window's edge, where a message may cover it."""
        self.execute_script(_INTO_REACH, element)
        element.click()

    def press(self, label, within=None):
        """While a dialog is open, only its buttons can be pressed."""
        within = next(iter(self.find_elements("css selector", "dialog[open]")), within or self)
        path = f".//*[self::button or self::a or self::summary][contains(., '{label}')]"
        self.click(next(one for one in within.find_elements("xpath", path) if one.is_displayed()))

    def type(self, name, text):
        self.find_element("name", name).send_keys(text)

    def paste(self, name, text):
        """Far quicker than typing a long text."""
        self.click(self.find_element("name", name))
        self.execute_cdp_cmd("Input.insertText", {"text": text})

    def typed(self, name):
        return self.find_element("name", name).get_property("value")
