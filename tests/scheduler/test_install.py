"""A stand-in for crontab and systemctl is first on PATH, so this machine's own are never touched."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.box import WRITES
from tests.scheduler.clockwork import NOTES, on

CRONTAB = 'case "$1" in -l) cat "$T/crontab" 2>/dev/null || { echo "no crontab for me" >&2; exit 1; };; -) cat >"$T/crontab";; *) exit 9;; esac'
THEIRS = "MAILTO=me\n\n# 备份\n0 3 * * * backup 100\\%\n"


@pytest.fixture
def machine(box):
    box.program("crontab", CRONTAB)
    box.program("systemctl", 'echo "$*" >>"$T/systemctl"')
    return box


def test_the_line_works_in_crons_bare_environment_and_other_lines_are_kept(machine):
    machine.root = machine.root.rename(machine.tmp / "it's 100% mine")
    machine.program("only-on-my-path", NOTES)
    machine.define("w", "only-on-my-path {{env.VAULT}} || echo {{secrets.KEY}}", **on("never")).define(
        "v", "only-on-my-path", **on("ping")
    ).publish()
    machine.write({machine.tmp / "crontab": THEIRS})
    machine.ua("schedule", "install")
    warned = machine.ua("schedule", "install").err
    assert "will lack env.VAULT" in warned
    assert "will lack secrets.KEY" in warned
    line = (machine.tmp / "crontab").read_text().removeprefix(THEIRS)
    assert line.count("\n") == 1
    assert line.count("%") == line.count("\\%")
    machine.ua("emit", "ping", UA_RUN_ID="only records")
    bare = {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin", "T": os.environ["T"]}
    subprocess.run(line.removeprefix("* * * * * ").replace("\\%", "%"), shell=True, env=bare, cwd="/", check=True)
    assert machine.noted("done") == ["v"]
    machine.ua("schedule", "remove")
    assert (machine.tmp / "crontab").read_text() == THEIRS


def test_the_line_keeps_this_machines_choice_of_sandbox(machine):
    machine.configure().ua("schedule", "install", UA_SANDBOX="off")
    assert " UA_SANDBOX=off " in (machine.tmp / "crontab").read_text()


def test_a_crontab_that_cannot_be_read_is_not_overwritten(machine):
    machine.program("crontab", 'echo "$1" >>"$T/asked"; echo "permission denied" >&2; exit 1')
    assert "permission denied" in machine.ua("schedule", "install", code=1).err
    assert machine.noted("asked") == ["-l"]


def test_a_systemd_timer_takes_the_lines_place(machine):
    machine.ua("schedule", "install")
    machine.ua("schedule", "install", "--systemd")
    units = Path.home() / ".config/systemd/user"
    assert sorted(path.suffix for path in units.iterdir()) == [".service", ".timer"]
    assert machine.noted("crontab") == []
    assert machine.noted("systemctl")[-1].split()[:3] == ["--user", "enable", "--now"]
    machine.ua("schedule", "remove")
    assert not list(units.iterdir())


def test_print_changes_nothing(machine):
    assert all(words in machine.ua("schedule", "--print") for words in ("* * * * * ", " PATH=", "[Timer]"))
    steps = yaml.safe_load(machine.ua("schedule", "install", "--print", "github"))["jobs"]["loop"]["steps"]
    assert steps[-1]["run"].startswith("ua-runner loop")
    assert not (machine.tmp / "crontab").exists()


@pytest.mark.parametrize(
    ("error", "code"),
    [
        ("401 Unauthorized", 1),
        ("503 Service Unavailable", 0),
        ("429 Too Many Requests", 0),
        ("404 Not Found", 2),
        (None, 0),
    ],
)
def test_the_github_job_fails_only_when_a_person_is_needed(machine, error, code):
    event = {"type": "turn.completed"}
    if error:
        event = {"type": "turn.failed", "error": {"message": f"unexpected status {error}"}}
    machine.program("codex", f"{WRITES}; echo '{json.dumps(event)}'")
    machine.configure("a", preset="codex")
    steps = yaml.safe_load(machine.ua("schedule", "install", "--print", "github"))["jobs"]["loop"]["steps"]
    done = subprocess.run(["bash", "-e", "-c", steps[-1]["run"]], cwd=machine.root, capture_output=True, text=True)
    assert "a bug in ua" not in done.stderr
    assert "Traceback" not in done.stderr
    assert done.returncode == code, done.stderr


def test_nobody_is_told_to_install_it_again_until_a_tick_is_late(machine):
    machine.configure(schedule="0 * * * *").ua("schedule", "install")
    assert "ua schedule install" not in machine.ua("status")
    assert "ua schedule install" not in machine.ua("doctor", "--quick")
    (stamp,) = (machine.root / ".git/ua").glob("**/*installed*")
    os.utime(stamp, (0, stamp.stat().st_mtime - 120))
    assert "no tick has been seen" in machine.ua("status")
