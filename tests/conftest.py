import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from multiprocessing import forkserver
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from runner.core.errors import SetupError
from runner.workspace.sandbox import choose
from tests.box import PATH, Box, free_port, missing, needs, until
from tests.listener import listen

SLOW = {"box", "released", "team", "backend", "use_sandbox"}  # fixtures
SCANNER_CACHE = Path(sys.prefix) / "scanner-rules"


@pytest.fixture(autouse=True, scope="session")
def preloaded_ua():
    """Started before any test, so that it is not taken for a process that one left behind."""
    with mock.patch.dict(
        os.environ, {"PATH": PATH, "KF_RULE_CACHE_DIR": str(SCANNER_CACHE), "LANG": "C.UTF-8"}, clear=True
    ):
        forkserver.ensure_running()


@pytest.fixture
def persons_folder(tmp_path_factory, request):
    """It holds HOME and the repository, apart from `tmp_path`, which the tests open to the sandbox."""
    folder = tmp_path_factory.mktemp("person")
    failures_before = request.session.testsfailed
    yield folder
    if request.session.testsfailed == failures_before:  # deleting is cheapest before the files have reached the disk
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(autouse=True)
def isolated(tmp_path, persons_folder, monkeypatch):
    """A new HOME and a bare environment, so that no test sees this machine's settings, keys or agents."""
    home = persons_folder / "home"
    programs = tmp_path / "bin"
    home.mkdir()
    programs.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n[core]\nfsync = none\n[maintenance]\nauto = false\n"
    )
    for name in set(os.environ) - {"CI", "TMPDIR", "UA_SANDBOX", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.defpath])
    own = {"HOME": home, "PATH": path, "T": tmp_path, "GIT_CONFIG_NOSYSTEM": 1, "LANG": "C.UTF-8", "TZ": "UTC"}
    own["KF_RULE_CACHE_DIR"] = SCANNER_CACHE  # or the secret scanner would compile its rules for every test
    own["GIT_TEST_FSYNC"] = 0  # ua has git sync whatever the configuration says, which is slow on most disks
    for name, value in own.items():
        monkeypatch.setenv(name, str(value))
    (programs / "git").symlink_to(Box.GIT)


@pytest.fixture
def box():
    """A repository whose gate fails while any file holds the word BROKEN."""
    sandbox = Box.create(Path.home().with_name("my repo"))
    yield sandbox
    sandbox.end_started()


@pytest.fixture(params=["local", "remote"])
def either(request, box):
    """The same repository, once with no remote and once with one."""
    if request.param == "remote":
        box.add_remote()
    return box


@pytest.fixture
def use_sandbox(monkeypatch):
    """Takes a back end's name, or off."""

    def use(name):
        monkeypatch.setenv("UA_SANDBOX", name)
        try:
            choose.backend()
        except SetupError as error:
            missing(error.message)

    return use


@pytest.fixture(params=["bubblewrap", "landlock"])
def backend(request, use_sandbox):
    """Each of the sandbox's back ends for Linux."""
    use_sandbox(request.param)
    return request.param


@pytest.fixture
def server():
    with listen() as listening:
        yield listening


@pytest.fixture
def postgres():
    """Its `port`, and the folder with its `programs`."""
    programs = Path(needs("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).parent
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None  # it will not run as root
    port = free_port()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chown(folder, user or os.geteuid(), -1)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([programs / "initdb", "-NU", "tester", "-A", "trust", "data"], check=True, **options)
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen(command, **options) as process:
            try:
                is_ready = [programs / "pg_isready", "-qh", "127.0.0.1", "-p", str(port)]
                until(lambda: subprocess.run(is_ready).returncode == 0)
                yield SimpleNamespace(port=port, programs=programs)
            finally:
                process.terminate()


def pytest_addoption(parser):
    parser.addoption("--chaos", help="The options of scripts/chaos, for the long form of test_chaos.py.")
    parser.addoption("--quick", action="store_true", help="Only tests with no repository, and a few from end to end.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        items[:] = [item for item in items if item.get_closest_marker("quick") or not SLOW & set(item.fixturenames)]
