"""A job reads its tools, and nothing else. All secrets here are made up."""

import os
import random
import secrets
import string
import sys
import tempfile
from pathlib import Path

import pytest

from tests.box import WRITES, needs
from tests.workspace.probes import run_as, tries

USUAL_FOLDERS = ["", ".cache", ".config", ".local", ".local/bin", ".local/share", ".cargo", "Documents", "code/other"]
USUAL_FILES = [".bashrc", ".profile", ".psql_history", "code/other/.env", "code/other/.git/config", "Documents/tax.txt"]


def scattered(tops, seed):
    chance = random.Random(seed)

    def name():
        return chance.choice(["", "."]) + "".join(chance.choices(string.ascii_lowercase, k=8))

    for _ in range(40):
        folders = [name() for _ in range(chance.randrange(3))]
        yield Path(chance.choice(tops), chance.choice(USUAL_FOLDERS), *folders, name())


@pytest.mark.parametrize(("step", "seed"), [("agent", 1), ("setup", 2), ("gate", 3)])
def test_no_job_reads_a_secret_wherever_it_lies(box, backend, monkeypatch, step, seed):
    home = Path.home()
    secret = secrets.token_hex(16)
    box.write({home / ".local/bin/tool": "#!/bin/sh\necho tool\n"})
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{home}/.local/bin:{home}")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as outside:
        paths = [*scattered([home, home.parent, outside], seed), *(home / name for name in USUAL_FILES)]
        paths = [path for path in paths if not path.is_relative_to(home / ".local/bin")]  # which is on PATH
        box.write(dict.fromkeys(paths, secret))
        box.write({box.tmp / "paths": "".join(f"{path}\n" for path in paths)})
        script = f'tool; xargs cat <"$T/paths"; grep -Rsh . "$HOME" {home.parent} {outside} --exclude-dir=ua'
        seen = run_as(box, step, script)
    assert "tool" in seen
    assert secret not in seen


def test_gits_settings_are_a_copy_with_no_credentials(box, backend):
    token = secrets.token_hex(16)
    box.git("config", "--global", "github.token", token)
    box.git("config", "--global", f"url.https://{token}@example.com/.insteadOf", "https://example.com/")
    seen = run_as(box, "agent", f"git config --global --list; cat {Path.home()}/.gitconfig")
    assert "user.name=Tester" in seen
    assert token not in "".join(seen)


def test_git_works_for_a_tool_that_drops_its_variables(box, backend):
    assert run_as(box, "setup", 'env -i PATH="$PATH" HOME="$HOME" git rev-parse --is-inside-work-tree') == {"true"}


def test_a_tool_on_the_path_brings_its_installation(box, backend, monkeypatch):
    installation = Path.home() / "tools/compiler"
    box.write({installation / "bin/compile": f"#!/bin/sh\ncat {installation}/lib/data\n"})
    box.write({installation / "lib/data": "compiled\n", installation.with_name("notes"): "private\n"})
    (box.tmp / "bin/compile").symlink_to(installation / "bin/compile")
    assert run_as(box, "gate", f"compile; cat {installation.with_name('notes')}") == {"compiled"}


def test_a_project_on_the_path_shows_only_its_programs(box, backend, monkeypatch):
    other = Path.home() / "code/other"
    box.write({other / "bin/tool": "#!/bin/sh\necho tool\n", other / "lib/x": "x\n", other / ".env": "private\n"})
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{other}/bin:{other}")
    assert run_as(box, "gate", f"tool; cat {other}/.env {other}/lib/x") == {"tool"}


def test_a_registry_on_this_disk_is_readable_with_its_packages(box, backend):
    home = Path.home()
    settings = f"[global]\nindex-url = file://{home}/mirror/simple\nextra-index-url = file://{home}/simple\n"
    box.write({home / ".config/pip/pip.conf": settings, home / "notes": "private\n"})
    box.write({home / "mirror/simple/a/index.html": "index\n", home / "mirror/packages/a.whl": "wheel\n"})
    assert run_as(box, "setup", f"cd {home}; cat mirror/*/a/* mirror/packages/* notes") == {"index", "wheel"}


def test_a_file_that_the_gate_names_is_readable(box, backend):
    box.write({Path.home() / "scripts/check.sh": 'echo ran >>"$T/seen"\n'})
    box.configure("a", gate="sh ~/scripts/check.sh").ua("loop")
    assert set(box.noted("seen")) == {"ran"}


def test_a_history_that_is_a_link_to_nowhere_leaves_that_usable(box, backend):
    (Path.home() / ".bash_history").symlink_to(os.devnull)
    assert run_as(box, "gate", "echo x >/dev/null && cat /dev/null && echo works") == {"works"}


def test_browsers_for_tests_are_there_and_stay_as_they_are(box, backend):
    browsers = [Path.home() / ".cache" / name for name in ("ms-playwright/chromium-1/chrome", "Cypress/13/Cypress")]
    box.write(dict.fromkeys(browsers, "browser\n"))
    script = "cd ~/.cache; cat ms-playwright/*/chrome Cypress/13/Cypress | uniq -c; echo x >Cypress/13/Cypress"
    seen = run_as(box, "gate", f"{script}; mkdir -p ms-playwright/.links && echo locked")
    assert {line.strip() for line in seen} == {"2 browser", "locked"}
    assert browsers[1].read_text() == "browser\n"


def test_package_managers_can_write_their_folders(box, backend):
    names = [".ivy2", ".hex", ".pub-cache", ".bundle", ".ccache"]
    box.write({Path.home() / name / "old": "x" for name in names})
    script = tries("mkdir -p ~/{0} && touch ~/{0}/new", {name: name for name in names})
    assert run_as(box, "gate", script) == set(names)
    assert list(Path.home().glob("*/new")) == []


def test_a_jvm_can_make_a_temporary_file(box, backend):
    (box.tmp / "bin/java").symlink_to(needs("java"))
    program = (
        'class A { public static void main(String[] a) throws Exception { java.io.File.createTempFile("abc", ""); } }'
    )
    box.commit({"A.java": program})
    assert run_as(box, "check", "java A.java && echo made") == {"made"}


def test_a_dependency_beside_the_checkout_is_named_and_can_be_opened(box, backend):
    box.write({box.root.with_name("dep") / "data": "x\n"})
    box.configure("a", gate="cat ../dep/data")
    assert "sandbox: {read: [../dep]}" in box.ua("doctor", code=None)
    box.configure(gate="cat ../dep/data", sandbox={**box.opened, "read": ["../dep"]}).ua("loop")
    assert box.results() == ["a done"]


def test_ignored_notes_reach_the_agent_and_not_the_change(box):
    box.commit({".gitignore": "CLAUDE.local.md\n"})
    box.write({".git/info/exclude": "CLAUDE.md\n", "CLAUDE.md": "one\n", "CLAUDE.local.md": "two\n"})
    assert run_as(box, "agent", "cat CLAUDE.md CLAUDE.local.md") == {"one", "two"}
    assert box.files() == ["a.txt", "readme.txt"]


def test_no_two_checkouts_have_one_name(box):
    notes = f'{sys.executable} -c "import os; print(os.path.basename(os.getcwd()))" >>"$T/names"'
    box.configure("a", agent=f"{notes}; {WRITES}", gate=notes)
    other = box.clone("other")
    other.git("remote", "remove", "origin")
    box.ua("loop")
    other.ua("loop")
    assert len(set(box.noted("names"))) == 4
