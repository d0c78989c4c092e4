"""A person whose gate needs more of the sandbox is told the line, before any agent is paid."""

from pathlib import Path

import pytest

NEEDS_A_SERVER = """import socket, unittest

class Stored(unittest.TestCase):
    def test_alone(self):
        self.assertTrue(True)

    def test_with_the_database(self):
        if socket.socket().connect_ex(("127.0.0.1", {port})):
            self.skipTest("no database")
"""
GATE = "python -m unittest -v"


@pytest.fixture
def line(box, server, use_sandbox, monkeypatch):
    """What a project needs whose test skips without its server."""
    use_sandbox("bubblewrap")
    box.commit({"test_stored.py": NEEDS_A_SERVER.format(port=server.server_port), ".gitignore": "__pycache__\n"})
    return f"sandbox: {{network: [localhost:{server.server_port}]}}"


def land_as_an_earlier_release(box):
    """It wrote no trailer for the sandbox."""
    box.hook("commit-msg", 'sed -i /^Ua-Sandbox/d "$1"')
    box.ua("loop", "--max-rounds", 1)
    box.write({".git/hooks/commit-msg": None})


def test_init_writes_the_line(box, line):
    said = box.ua("init", "--gate", GATE, "--agent", "true")
    assert "test_with_the_database" in said.err
    assert line in (box.root / ".ua/config.yaml").read_text()


def test_doctor_names_the_tests_and_the_line(box, line):
    said = box.configure(gate=GATE).ua("doctor", code=None)
    assert "test_with_the_database" in said
    assert line in said


def test_doctor_names_a_folder(box, backend):
    box.write({Path.home() / "fixtures/data": "x\n"})
    box.commit({"test.sh": "cat ~/fixtures/data\n"})
    assert "sandbox: {read: [~/fixtures/data]}" in box.configure(gate="sh test.sh").ua("doctor", code=None)


def test_the_first_wake_after_an_upgrade_stops_until_the_line_is_there(box, line, server):
    box.configure("a", "b", gate=GATE)
    land_as_an_earlier_release(box)
    assert line in box.ua("loop", code=2).err
    assert box.calls == ["a implement"]
    box.configure(gate=GATE, sandbox={**box.opened, "network": [f"localhost:{server.server_port}"]}).ua("loop")
    assert box.results() == ["a done", "b done"]


def test_an_ordinary_project_is_compared_once_and_goes_on(box):
    box.configure("a", "b", "c")
    land_as_an_earlier_release(box)
    assert "the sandbox has changed" in box.ua("loop", "--max-rounds", 1).err
    assert "the sandbox has changed" not in box.ua("loop").err
    assert box.results() == ["a done", "b done", "c done"]
