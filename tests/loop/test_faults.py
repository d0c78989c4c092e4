"""Promise 3: any process may die at any instant."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.box import BREAKS, GATE, UA, WRITES, until, waits_for

ESCAPES = (
    f"{sys.executable} -c 'import os, signal, time; os.fork() and os._exit(0); os.setsid(); "
    'signal.signal(15, signal.SIG_IGN); print(os.getpid(), flush=True); time.sleep(300)\' >>"$T/pids" &'
)


@pytest.mark.parametrize("who", ["agent", "gate"])
def test_a_timeout_ends_children_that_left_their_session(box, who):
    hangs = f"{ESCAPES}\nsleep 300"
    settings = {"agent": hangs} if who == "agent" else {"gate": f"[ ! -e a.txt ] || {{ {hangs}; }}"}
    box.configure("a", **settings, **{f"{who}_timeout": 1}).ua("loop", "--max-rounds", 1)
    assert "timed out" in box.log()[0]["summary"]
    assert len(box.noted("pids")) == (2 if who == "agent" else 4)  # a gate's failure has to repeat
    assert box.left_behind() == []


def test_after_a_kill_the_next_loop_ends_the_agent_that_was_left(box):
    loop = box.configure("a", agent=waits_for("go")).start("loop")
    box.reached("go")
    loop.kill()
    loop.wait()
    assert ["sh", str(box.tmp / "agent.sh")] in box.processes()
    box.agent(WRITES)
    box.ua("loop")
    assert box.left_behind() == []
    assert box.results() == ["a done"]


def test_a_kill_during_the_gate_costs_no_second_agent_call(either):
    loop = either.configure("a", gate=waits_for("go")).start("loop")
    either.reached("go")
    loop.kill()
    loop.wait()
    either.release("go")
    either.ua("loop")
    assert either.results() == ["a done"]
    assert either.calls == ["a implement"]


def test_the_first_ctrl_c_lets_the_round_finish(box):
    loop = box.configure("a", "b", agent=f"{waits_for('go')}; {WRITES}").start("loop", real=True)
    box.reached("go")
    os.killpg(loop.pid, signal.SIGINT)
    until(lambda: "press Ctrl-C again" in loop.stdout.readline())
    box.release("go")
    box.finish(loop, 130)
    assert box.results() == ["a done"]


@pytest.mark.parametrize("signals", [[signal.SIGINT, signal.SIGINT], [signal.SIGTERM]])
def test_a_second_ctrl_c_or_sigterm_stops_now_and_keeps_the_work(box, signals):
    loop = box.configure("a", agent=f"echo 1 >half.txt; {waits_for('go')}").start("loop", real=True)
    box.reached("go")
    for number in signals:
        os.killpg(loop.pid, number)
        time.sleep(0.3)
    box.finish(loop, 130)
    assert box.left_behind() == []
    assert not (box.root / ".ua/loop.lock").exists()
    assert box.results() == []
    box.agent(WRITES)
    box.ua("loop")
    assert box.files() == ["a.txt", "half.txt", "readme.txt"]


def test_a_frozen_holder_that_wakes_after_it_was_replaced_lands_nothing(either):
    either.configure("a", "b", gate=f'[ -e "$T/go.reached" ] || {{ {waits_for("go")}; }}', lock_stale_after=2)
    loop = either.start("loop")
    either.reached("go")
    loop.send_signal(signal.SIGSTOP)
    time.sleep(2.2)
    either.ua("loop", "--item", "b")
    either.release("go")
    loop.send_signal(signal.SIGCONT)
    assert "another took over" in either.finish(loop, 1)
    assert either.results() == ["b done"]


def test_locks_that_a_killed_git_left_are_cleared(either):
    either.configure("a", "b").ua("loop", "--max-rounds", 1)
    git = either.root / ".git"
    refs = (
        "heads/qa/stable",
        "heads/ua/record",
        "heads/ua/state",
        *(["remotes/origin/qa/stable"] * bool(either.remote)),
    )
    indexes = [index.with_suffix(".index.lock") for index in Path.home().glob(".local/state/ua/*/*.index")]
    assert indexes
    for lock in (*(git / f"refs/{ref}.lock" for ref in refs), *indexes, git / "index.lock"):
        lock.touch()
        os.utime(lock, (0, 0))
    either.ua("loop")
    assert either.results() == ["a done", "b done"]
    assert (git / "index.lock").exists()


def test_a_deleted_workspace_is_made_again(box):
    box.configure("a", "b", agent=f'[ "$UA_ITEM_ID $UA_ATTEMPT" = "a 1" ] && {{ rm -rf "$PWD"; true; }} || {WRITES}')
    box.ua("loop", "--max-rounds", 1)
    subprocess.run(["rm", "-rf", Path.home() / ".local"], check=True)
    box.ua("loop")
    assert box.results() == ["a done", "b done"]


@pytest.mark.parametrize("blocks", [0, 1, 8])
def test_a_disk_that_takes_no_more_is_a_clear_error_and_charges_no_item(box, blocks):
    box.commit({"big.bin": os.urandom(50_000)})
    box.configure("a")
    full = subprocess.run(
        ["sh", "-c", f"ulimit -f {blocks}; PYTHONDONTWRITEBYTECODE=1 {UA} loop"],
        cwd=box.root,
        capture_output=True,
        text=True,
    )
    assert full.returncode == 1, full.stderr
    assert "error: " in full.stderr, full.stderr
    assert "bug in ua" not in full.stderr, full.stderr
    box.ua("loop")
    assert box.results() == ["a done"]
    box.git("fsck")


def test_a_failure_on_a_full_disk_is_not_the_items(box):
    box.configure("a", agent=BREAKS)
    nearly_full = "import shutil; shutil.disk_usage = lambda _: shutil._ntuple_diskusage(9, 9, 0)"
    box.write({"ignored/sitecustomize.py": nearly_full})
    assert "is full" in box.ua("loop", code=1, PYTHONPATH=str(box.root / "ignored")).err
    assert box.results() == []
    assert box.calls == []


def test_old_transcripts_and_attempts_go_and_loose_objects_are_packed(box):
    box.configure("a", agent=BREAKS, gate=GATE).ua("loop", "--max-rounds", 1)
    old = box.git("commit-tree", "-m", "old", "HEAD^{tree}", GIT_COMMITTER_DATE="2020-01-01T00:00:00Z")
    box.git("update-ref", "refs/ua/attempts/old", old)
    stale = box.root / ".git/ua/transcripts/20200101-000000-abcdef.log"
    stale.touch()
    os.utime(stale, (0, 0))
    box.commit({f"many/{n}": f"{n}\n" for n in range(1500)})
    box.git("config", "gc.auto", "100")
    box.ua("backlog", "close", "a")
    box.ua("loop")
    assert not stale.exists()
    assert len(list(stale.parent.glob("*.log"))) > 0
    assert len(box.git("for-each-ref", "refs/ua/attempts").splitlines()) == 1
    assert int(box.git("count-objects").split()[0]) < 100
