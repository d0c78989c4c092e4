"""`ua demo`: a scratch repository with a real test suite, and a script that stands in for an agent."""

import json
import shlex
import sys
from pathlib import Path

import git

from runner.core import files
from runner.core.errors import SetupError
from runner.core.git.command import forget_inherited_repository

_CART = '''\
def total(prices):
    """The sum of prices in cents."""
    return sum(prices)
'''
_TESTS = """\
import unittest

from cart import total


class Total(unittest.TestCase):
    def test_adds_prices(self):
        self.assertEqual(total([250, 199]), 449)

    def test_empty_cart_is_free(self):
        self.assertEqual(total([]), 0)
"""
_BACKLOG = [
    {"id": "format", "title": "Format cents as dollars", "acceptance": "449 reads $4.49"},
    {"id": "discount", "title": "Apply a percentage discount", "acceptance": "10% off 1000 is 900"},
    {"id": "shorten", "title": "Add up the total with reduce", "acceptance": "The tests still pass"},
    {"id": "tax", "title": "Add sales tax"},
]
_GIT_SETTINGS = (
    ("user", "name", "ua demo"),
    ("user", "email", "demo@example.com"),
    ("commit", "gpgsign", "false"),
    ("core", "hooksPath", ".git/hooks"),
)


def build(folder: Path) -> None:
    _require_empty(folder)
    for path, text in _contents().items():
        files.replace(folder / path, text)
    _make_repository(folder)


def _require_empty(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir() or any(folder.iterdir()):
        raise SetupError(f"{folder} is not empty", "name a new folder, or none")


def _contents() -> dict[str, str]:
    stand_in = Path(__file__).with_name("stand_in.py")
    return {
        "cart.py": _CART,
        "test_cart.py": _TESTS,
        "stand_in.py": stand_in.read_text(encoding="utf-8"),
        ".gitignore": "__pycache__/\n",
        ".ua/config.yaml": _config(),
        ".ua/backlog.json": json.dumps(_BACKLOG, indent=2) + "\n",
    }


def _config() -> str:
    python = shlex.quote(sys.executable)
    # JSON is YAML too, and quotes whatever the path holds.
    gate = json.dumps(f"{python} -m unittest")
    agent = json.dumps({"command": f"{python} stand_in.py"})
    return f"gate: {gate}\nagent: {agent}\n"


def _make_repository(folder: Path) -> None:
    forget_inherited_repository()
    with git.Repo.init(folder, initial_branch="main", template="", allow_unsafe_options=True) as repository:
        with repository.config_writer() as settings:
            for section, name, value in _GIT_SETTINGS:
                settings.set_value(section, name, value)
        repository.git.add(all=True, force=True)
        repository.git.commit(message="Start a shopping cart")
