import time

import pytest

from tests.box import WRITES, Box, until, waits_for


def hang_git(box, subcommand):
    """The first call of it never answers."""
    hangs = f'case " $* " in *" {subcommand} "*) mkdir "$T/hung.reached" 2>/dev/null && exec sleep 600;; esac'
    (box.tmp / "bin/git").unlink()
    box.program("git", f'{hangs}\nexec {Box.GIT} "$@"')


def state(box):
    return box.json("status")["loop"]["state"]


@pytest.mark.parametrize(("subcommand", "last_words"), [("write-tree", "another took over"), ("gc", "no progress")])
def test_a_stuck_loop_goes_stale_and_is_replaced_and_ends(box, subcommand, last_words):
    box.configure("a", lock_stale_after="3s")
    hang_git(box, subcommand)
    stuck = box.start("loop", real=True)
    box.reached("hung")
    until(lambda: state(box) == "stuck", timeout=10)
    assert "took the lock from a silent loop" in box.ua("loop").err
    assert box.results() == ["a done"]
    assert last_words in box.finish(stuck, code=None)
    assert "a repair" not in box.calls
    assert box.left_behind() == []


def test_sigterm_ends_a_stuck_loop(box):
    box.configure("a")
    hang_git(box, "write-tree")
    stuck = box.start("loop", real=True)
    box.reached("hung")
    stuck.terminate()
    assert stuck.wait(30) == 130
    assert box.left_behind() == []
    box.ua("loop")
    assert box.results() == ["a done"]


def test_a_stuck_loop_that_nobody_replaces_ends_by_itself(box):
    box.add_remote()
    box.configure("a", lock_stale_after="2s", workers=2)
    hang_git(box, "write-tree")
    assert box.start("loop", real=True).wait(40) == 130


def test_a_long_agent_call_gate_or_push_stays_alive(box):
    box.add_remote()
    box.configure("a", agent=f"{waits_for('agent')}; {WRITES}", gate=waits_for("gate"), lock_stale_after="2s")
    box.write({box.remote / "hooks/pre-receive": f'#!/bin/sh\n[ ! -e "$T/gate" ] || {{ {waits_for("push")}; }}\n'})
    loop = box.start("loop")
    for step in ("agent", "gate", "push"):
        box.reached(step)
        time.sleep(2.5)
        assert state(box) == "alive"
        box.release(step)
    box.finish(loop)
    assert box.results() == ["a done"]
