"""Objects that go missing, or were left empty, while work is on its way to stable."""

import socket
import subprocess
import sys

import pytest

from runner.core.errors import Damaged, UaError
from runner.core.git import pruning
from runner.core.git.repo import Repo
from runner.core.project.project import open_project
from runner.stable.branch import Stable
from tests.box import WRITES, waits_for
from tests.damage import harm, object_file


def assert_sound(box):
    box.git("fsck", "--no-dangling")


def prune_after(box, command):
    """A `git gc --prune=now` right after the first such git command of ua's."""
    (box.tmp / "bin/git").unlink()
    script = f"""
case " $* " in *" {command} "*) ;; *) exec {box.GIT} "$@";; esac
{box.GIT} "$@" || exit
! mkdir "$T/pruned" 2>/dev/null ||
  env -u GIT_DIR -u GIT_WORK_TREE -u GIT_INDEX_FILE {box.GIT} -C "{box.root}" gc -q --prune=now >&2
"""
    box.program("git", script)


@pytest.fixture
def kept(either):
    """The ref of work that an interrupted wake has left."""
    either.configure("a", gate=f'[ -e "$T/go.reached" ] || {{ {waits_for("go")}; }}')
    loop = either.start("loop")
    either.reached("go")
    loop.kill()
    either.finish(loop, code=None)
    either.release("go")
    return either.git("for-each-ref", "--format=%(refname)", "refs/ua/kept")


@pytest.mark.parametrize("how", ["deleted", "emptied"])
@pytest.mark.parametrize("part", ["", "^{tree}", ":a.txt"])
def test_kept_work_that_is_lost_is_done_again(either, kept, part, how):
    harm(object_file(either, kept + part), how)
    either.ua("loop")
    assert either.results() == ["a done"]
    assert either.show("a.txt") == "a"
    assert_sound(either)


def test_emptied_refs_of_kept_work_are_replaced(either, kept):
    for ref in either.git("for-each-ref", "--format=%(refname)", "refs/ua/kept", "refs/ua/gating").split():
        harm(either.root / ".git" / ref)
    either.ua("loop")
    assert either.results() == ["a done"]
    assert_sound(either)


@pytest.mark.parametrize("command", ["add", "write-tree", "commit-tree"])
def test_a_gc_in_a_round_costs_no_second_call(either, command):
    either.configure("a")
    prune_after(either, command)
    either.ua("loop")
    assert (either.tmp / "pruned").exists()
    assert either.calls == ["a implement"]
    assert either.results() == ["a done"]
    assert_sound(either)


def test_a_pruned_stack_is_built_again(box):
    both_have_started = 'until [ "$(wc -l <"$T/calls")" -ge 2 ]; do sleep 0.02; done'
    box.configure("a", "b", workers=2, agent=f"{both_have_started}; {WRITES}")
    prune_after(box, "merge-tree")
    box.ua("loop")
    assert (box.tmp / "pruned").exists()
    assert sorted(box.results()) == ["a done", "b done"]
    assert len(box.calls) == 2
    assert_sound(box)


@pytest.mark.parametrize("how", ["emptied", "halved"])
def test_a_damaged_file_that_git_takes_for_the_agents_work_is_written_again(box, how):
    box.configure("a")
    harm(object_file(box, Repo(box.root).objects.write(b"a\n")), how)
    box.ua("loop")
    assert box.calls == ["a implement"]
    assert box.show("a.txt") == "a"
    assert_sound(box)


@pytest.mark.parametrize("how", ["deleted", "emptied", "halved"])
def test_stable_never_moves_to_a_commit_that_lacks_a_file(either, how):
    either.configure("a")
    stable = Stable(open_project(Repo(either.root), False))
    stable.align()
    before = stable.tip()
    objects = stable.repo.objects
    lost = objects.plain_file(b"lost")
    blob = lost.oid
    commit = objects.scratch_commit(objects.edit(before, {"deep/lost.txt": lost}), before)
    harm(object_file(either, blob), how)
    with pytest.raises(Damaged, match=blob):
        stable.advance(lambda tip: commit)
    assert either.git("rev-parse", either.stable, "qa/stable").split() == [before, before]


def test_a_move_that_always_loses_its_race_is_given_up(box):
    stable = Stable(open_project(Repo(box.configure("a").root), False))
    objects = stable.repo.objects

    def overtaken(tip):
        box.git("update-ref", "refs/heads/ua/record", objects.scratch_commit(objects.tree(tip), tip))
        return tip

    with pytest.raises(UaError, match="moved by someone else"):
        stable.advance(overtaken)


@pytest.mark.parametrize(("option", "is_waited_for"), [("--prune=now", True), ("--auto", False)])
def test_only_a_gc_that_prunes_what_is_new_is_waited_for(box, option, is_waited_for):
    script = "import os, time; time.sleep(1); os.unlink('.git/gc.pid')"
    with subprocess.Popen([sys.executable, "-c", script, option], cwd=box.root) as gc:
        box.write({".git/gc.pid": f"{gc.pid} {socket.gethostname()}"})
        pruning.outwait(box.root / ".git")
        assert (box.root / ".git/gc.pid").exists() != is_waited_for
