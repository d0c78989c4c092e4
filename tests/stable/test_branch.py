"""Stable moves, is checked out, is deleted or is out of reach, while the loop works."""

import shutil

import pytest

from runner.core.errors import UaError
from runner.core.git.repo import Repo
from runner.core.project.project import open_project
from runner.stable.branch import Stable
from tests.box import WRITES, item, waits_for

SLOW = f"{waits_for('go')}; {WRITES}"


def test_when_stable_moves_in_a_round_the_candidate_is_gated_on_the_new_tip(either):
    loop = either.configure("a", agent=SLOW).start("loop")
    either.reached("go")
    either.git("switch", "-q", "qa/stable")
    either.commit({"person.txt": "mine\n"})
    either.git("switch", "-q", "main")
    either.release("go")
    either.finish(loop)
    assert either.files() == ["a.txt", "person.txt", "readme.txt"]
    assert either.git("diff", "--name-only", either.noted("gates")[0], either.stable, "--", ":!.ua") == ""
    assert either.calls == ["a implement"]


def test_a_backlog_edit_during_the_gate_costs_no_second_gate(either):
    loop = either.configure("a", gate=f'echo >>"$T/gates"; {waits_for("go")}').start("loop", "--max-rounds", 1)
    either.reached("go")
    either.ua("backlog", "add", "b")
    either.release("go")
    either.finish(loop)
    assert either.statuses() == {"a": "done", "b": "open"}
    assert len(either.noted("gates")) == 2  # the other counts the tests of its parent


def test_an_item_that_was_closed_meanwhile_is_kept_as_an_attempt(either):
    loop = either.configure("a", agent=SLOW).start("loop")
    either.reached("go")
    either.ua("backlog", "close", "a")
    either.release("go")
    assert "withdrawn" in either.finish(loop)
    attempt = either.git("for-each-ref", "--format=%(refname)", "refs/ua/attempts")
    assert either.files() == ["readme.txt"]
    assert either.git("show", f"{attempt}:a.txt") == "a"


def test_a_reviewers_checkout_of_stable_follows_unless_git_refuses(either):
    either.configure(*"abc").ua("loop", "--max-rounds", 1)
    either.git("switch", "-q", "qa/stable")
    either.write({"readme.txt": "my notes\n"})
    either.ua("loop", "--max-rounds", 1)
    assert either.git("status", "--porcelain") == "M readme.txt"
    assert (either.root / "b.txt").exists()
    either.write({"c.txt": "mine\n"})
    assert "stays behind" in either.ua("loop").err
    assert (either.root / "c.txt").read_text() == "mine\n"
    assert either.show("c.txt") == "c"


def test_stable_is_restored_after_the_forge_deletes_it(box):
    box.add_remote()
    box.configure("a", "b", "c").ua("loop", "--max-rounds", 1)
    box.git("merge", "-q", "--squash", "origin/qa/stable")
    box.ua("loop", "--max-rounds", 1)
    box.commit({}, "Squash a")
    box.git("push", "-q", "origin", ":qa/stable")
    fresh = box.clone("fresh")
    fresh.ua("loop")
    assert fresh.results() == ["a done", "b done", "c done"]
    fresh.lint()


def test_gated_work_waits_out_a_remote_that_is_down_with_no_second_agent_call(box):
    box.add_remote()
    box.configure("a", agent=f'{WRITES}; mv "$T/remote.git" "$T/away"').ua("loop", code=75)
    assert "kept here" in box.ua("backlog", "add", "later", "--priority", 9).err
    assert "later" in box.ua("backlog", "list")
    box.ua("loop", code=75)
    (box.tmp / "away").rename(box.remote)
    box.ua("loop", "--item", "a")
    assert box.statuses() == {"a": "done", "later": "open"}
    assert box.calls == ["a implement"]


def test_a_refused_push_moves_nothing_and_keeps_the_work(box):
    box.add_remote()
    hook = box.remote / "hooks/pre-receive"
    box.configure("a", agent=f'{WRITES}; mv "$T/bin/deny" "{hook}"').program("deny", "echo protected branch; exit 1")
    assert "protected branch" in box.ua("loop", code=1).err
    assert box.git("rev-parse", "qa/stable") == box.git("rev-parse", "main")
    hook.unlink()
    box.ua("loop")
    assert box.results() == ["a done"]
    assert box.calls == ["a implement"]


def test_two_clones_that_race_land_each_item_once(box):
    box.add_remote()
    clones = [box.configure(*"abcdef").clone(name) for name in ("one", "two")]
    for loop in [clone.start("loop") for clone in clones]:
        box.finish(loop)
    box.git("fetch", "-q")
    assert sorted(box.results()) == [f"{name} done" for name in "abcdef"]
    box.lint()


def test_a_scheduler_that_starts_from_a_fresh_shallow_clone_each_time(box):
    box.add_remote()
    box.configure("a", item("bad", priority=1), agent='echo "$UA_ITEM_ID" | sed s/bad/BROKEN/ >"$UA_ITEM_ID.txt"')
    for code in (0, 1, 0):
        clone = box.clone("runner", "--depth=1")
        clone.ua("loop", "--max-rounds", 1, code=code)
        shutil.rmtree(clone.root)
    box.git("fetch", "-q")
    assert box.results() == ["bad aborted", "bad aborted", "a done"]
    box.lint()


def test_edits_that_the_loop_cannot_see_are_named(box):
    box.add_remote()
    box.configure("a").write({".ua/backlog.json": [item("a"), item("unpushed")]})
    box.git("commit", "-qam", "Add an item")
    assert "ua backlog apply" in box.ua("loop").err
    assert box.statuses() == {"a": "done"}


def test_an_ignored_file_in_a_reviewers_checkout_is_not_overwritten(box):
    box.configure("a", "b").ua("loop", "--max-rounds", 1)
    box.git("switch", "-q", "qa/stable")
    box.write({".git/info/exclude": "b.txt\n", "b.txt": "mine\n"})
    box.agent("echo b >b.txt; git add -f b.txt")
    assert "stays behind" in box.ua("loop").err
    assert (box.root / "b.txt").read_text() == "mine\n"


def test_if_the_remote_refuses_one_of_the_branches_none_moves(box):
    box.add_remote()
    box.configure("a", "b").ua("loop", "--max-rounds", 1)
    before = box.git("ls-remote", "--heads", "origin")
    box.write({box.remote / "hooks/update": '#!/bin/sh\n[ "$1" != refs/heads/qa/stable ]\n'})
    box.ua("loop", code=1)
    assert box.git("ls-remote", "--heads", "origin") == before


def after_each_push(box, script):
    (box.tmp / "bin/git").unlink()
    box.program("git", f'case " $* " in *" push "*) {box.GIT} "$@"; {script};; *) exec {box.GIT} "$@";; esac')


def test_a_push_whose_answer_is_lost_is_not_made_again(box):
    box.add_remote()
    box.configure("a").ua("backlog", "add", "First")
    after_each_push(box, "exit 128")
    assert "landed" in box.ua("loop")
    box.ua("backlog", "add", "Once")
    assert list(box.items()) == ["a", "first", "once"]


def test_an_edit_that_waited_is_delivered_once_though_a_kill_follows_its_push(box):
    box.add_remote()
    box.configure("a").ua("backlog", "add", "b")
    box.remote.rename(box.tmp / "away")
    box.ua("backlog", "close", "a")
    (box.tmp / "away").rename(box.remote)
    after_each_push(box, '[ -e "$T/killed" ] || { touch "$T/killed"; kill -9 $PPID; }')
    box.ua("loop", code=-9)
    box.clone("other").ua("backlog", "reopen", "a")
    box.ua("loop")
    assert box.statuses() == {"a": "done", "b": "done"}


def test_a_loop_that_has_lost_its_lock_moves_nothing(box):
    def fence():
        raise UaError("taken over")

    box.configure("a").ua("loop")
    stable = Stable(open_project(Repo(box.root)), fence)
    tip = stable.tip()
    with pytest.raises(UaError, match="taken over"):
        stable.move(tip, box.git("commit-tree", "-p", tip, "-m", "Late", f"{tip}^{{tree}}"))
    assert stable.tip() == tip


def test_what_passed_before_stable_moved_is_gated_again(box):
    gate = f"[ ! -e a.txt ] || {{ {waits_for('go')}; }}; [ ! -e a.txt ] || [ ! -e person.txt ]"
    box.configure("a", gate=gate, agent=f"{WRITES}; echo >test_a.py")
    loop = box.start("loop", "--max-rounds", 1)
    box.reached("go")
    box.git("switch", "-q", "qa/stable")
    box.commit({"person.txt": "mine\n"})
    box.release("go")
    box.finish(loop)
    assert box.results() == ["a aborted"]


@pytest.mark.parametrize(
    ("edit", "calls"), [({"title": "Do it otherwise"}, ["a implement"] * 2), ({"check": "test -e repaired"}, None)]
)
def test_an_item_that_is_edited_during_its_gate_lands_only_as_it_is_now_asked_for(box, edit, calls):
    box.configure("a", gate=waits_for("go"), agent=f"{WRITES}; [ $UA_PURPOSE != repair ] || touch repaired")
    loop = box.start("loop")
    box.reached("go")
    box.write({".ua/backlog.json": [item("a", **edit)]})
    box.ua("backlog", "apply")
    box.release("go")
    box.finish(loop)
    assert box.calls == (calls or ["a implement", "a repair"])


def test_a_pass_under_an_earlier_gate_does_not_count_for_a_merge(box):
    box.configure("a").ua("loop")
    box.write({".ua/config.yaml": "gate: test ! -e a.txt\nagent: {command: 'true'}\n"})
    assert "would fail at gate" in box.ua("merge", "--here", code=1).err
