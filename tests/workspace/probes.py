"""Scripts that try something from inside a job."""

import sys

from tests.box import WRITES, item

STEPS = ["agent", "setup", "gate", "check", "pre-commit"]


def run_as(box, step, script, **settings):
    """Land an item while `step` runs `script`, which appends to $T/seen. Returns those lines."""
    (box.tmp / "probe.sh").write_text(script)  # a file that the step's own command named would be readable
    script = 'bash "$T/probe.sh" >>"$T/seen" || true'
    if step == "pre-commit":
        box.hook(step, script)
    own = {"agent": {"agent": f"{script}\n{WRITES}"}, "setup": {"setup": script}, "gate": {"gate": script}}
    box.configure(item("a", check=script if step == "check" else "true"), **own.get(step, {}), **settings)
    box.ua("loop")
    assert box.results() == ["a done"]
    return set(box.noted("seen"))


def tries(command, places):
    """A script that prints the name of each place for which `command` works."""
    return "\n".join(f"if ({command.format(path)}) >/dev/null; then echo {name}; fi" for name, path in places.items())


def connects(port):
    """A command that reads a byte from a port, or its end, with no regard for a proxy."""
    return f"{sys.executable} -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}), 5).recv(1)'"


def fetches(url):
    """A command that obeys the proxy's variables."""
    return f"{sys.executable} -c 'import urllib.request; urllib.request.urlopen(\"{url}\", timeout=20).read()'"
