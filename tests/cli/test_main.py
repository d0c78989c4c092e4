import subprocess
import sys
from pathlib import Path

import pytest

from runner.cli.main import COMMANDS
from tests.box import Box

PROJECT = Path(__file__).parents[2]


def test_the_demo_proves_repairs_catches_a_cheat_and_asks(tmp_path):
    output = Box(tmp_path).ua("demo", "shop")
    assert "scripted stand-in" in output
    assert "5 lines proved" in output
    assert "shown by test_as_dollars" in output
    assert "proved: its tests fail without it" in output
    assert "shorten: its change is held: old tests" in output
    assert "`ua answer tax TEXT`" in output
    demo = Box(tmp_path / "shop")
    assert demo.results() == ["format done", "discount done", "shorten aborted", "tax aborted", "format done"]
    attempts = demo.git(
        "log", "--reverse", "--first-parent", "--format=%(trailers:key=Ua-Attempts,valueonly)", "qa/stable"
    )
    assert attempts.split() == ["1", "2", "2", "1", "1"]
    assert "as_dollars" in demo.git("show", "main:cart.py")
    demo.ua("answer", "tax", "8%")
    assert "1 landed" in demo.ua("loop")
    assert "is not empty" in Box(tmp_path).ua("demo", "shop", code=2).err


@pytest.mark.parametrize("name", [name for section in COMMANDS.values() for name in section])
def test_every_command_has_help_and_takes_a_folder(tmp_path, name):
    assert "-C DIR" in Box(tmp_path).ua(name, "--help")


def test_a_mistyped_command_gets_a_suggestion(tmp_path):
    assert "Did you mean 'backlog'?" in Box(tmp_path).ua("backlgo", code=2).err


def test_a_held_lock_is_seen_without_the_slowest_imports(box):
    box.configure().write({".ua/loop.lock": "now"})
    box.ua("status")  # checks the configuration once
    argv = [sys.executable, "-X", "importtime", "-m", "runner", "loop"]
    done = subprocess.run(argv, cwd=box.root, capture_output=True, text=True, check=True)
    assert "alive" in done.stdout
    assert not {"jsonschema", "rich", "filelock"} & {line.split()[-1] for line in done.stderr.splitlines()}


def test_this_projects_own_set_up_is_valid(box):
    box.write({f".ua/{name}": (PROJECT / ".ua" / name).read_bytes() for name in ("config.yaml", "backlog.json")})
    assert box.ua("validate").err == ""
