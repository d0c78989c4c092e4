import os
import sys
from pathlib import Path

import pytest

from tests.listener import listen
from tests.sandbox import Sandbox


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """A new HOME and a bare environment, so that no test sees this machine's settings, keys or agents."""
    home, programs = tmp_path / "home", tmp_path / "bin"
    home.mkdir()
    programs.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n"
    )
    for name in set(os.environ) - {"CI", "TMPDIR", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.defpath])
    own = {"HOME": home, "PATH": path, "T": tmp_path, "GIT_CONFIG_NOSYSTEM": 1, "LANG": "C.UTF-8", "TZ": "UTC"}
    for name, value in own.items():
        monkeypatch.setenv(name, str(value))
    (programs / "git").symlink_to(Sandbox.GIT)


@pytest.fixture
def box(tmp_path):
    """A repository whose gate fails while any file holds the word BROKEN."""
    sandbox = Sandbox.create(tmp_path / "my repo")
    yield sandbox
    sandbox.end_started()


@pytest.fixture(params=["local", "remote"])
def either(request, box):
    """The same repository, once with no remote and once with one."""
    if request.param == "remote":
        box.add_remote()
    return box


@pytest.fixture
def server():
    with listen() as listening:
        yield listening


def pytest_addoption(parser):
    parser.addoption("--chaos", help="The options of scripts/chaos, for the long form of test_chaos.py.")
