"""What an agent leaves, and what ua takes it for."""

import os

import pytest

from tests.box import WRITES, by_item, says

AIDER = "echo Aider v0; echo; {}; echo 'Tokens: 1 sent, 1 received.'"


@pytest.mark.parametrize("script", ["sleep 1; touch dos.txt", "git checkout -q .", "true"])
def test_line_endings_that_git_would_rewrite_are_no_change(box, script):
    box.commit({"dos.txt": b"one\r\ntwo\r\n"})
    box.write({".gitattributes": "* text eol=lf\n"})
    box.git("add", ".gitattributes")
    box.configure("a", "b", agent=by_item(a=f"{script}; echo Which one?", b=f"{script}; {WRITES}")).ua("loop")
    assert box.statuses() == {"a": "blocked", "b": "done"}
    assert box.git("rev-parse", f"{box.stable}:dos.txt") == box.git("rev-parse", "main:dos.txt")


def test_line_endings_that_an_agent_rewrites_are_one(box):
    box.commit({"dos.txt": b"one\r\n"})
    box.configure("a", agent="echo one >dos.txt").ua("loop")
    assert box.statuses() == {"a": "done"}


@pytest.mark.parametrize("repair", [says(outcome="done", summary="All of it"), "echo Still standing by"])
def test_a_preset_that_gives_no_report_gets_the_repair_and_then_a_flag(box, repair):
    answer = f"if [ $UA_PURPOSE = repair ]; then {repair}; else echo Standing by for the background job; fi"
    box.program("aider", f'echo "$UA_PURPOSE" >>"$T/calls"; echo half >a.txt; {AIDER.format(answer)}')
    box.configure("a", preset="aider").ua("loop")
    assert box.calls == ["implement", "repair"]
    assert box.statuses() == {"a": "done"}
    assert ("no report" in box.ua("review")) == ("standing by" in repair)


@pytest.mark.parametrize("hiding", ["git stash -uq", 'git worktree add -q "$TMPDIR/own" && mv a.txt "$TMPDIR/own"'])
def test_done_with_no_change_is_a_failure_for_the_repair(box, hiding):
    script = f"{WRITES}; [ $UA_PURPOSE = repair ] || {{ {hiding}; }}; {says(outcome='done', summary='Did it')}"
    box.configure("a", agent=script).ua("loop")
    assert box.calls == ["a implement", "a repair"]
    assert "A stash" in "".join(box.noted("prompt"))
    assert box.statuses() == {"a": "done"}


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ('ln -sf "$PWD/readme.txt" link', "link is a link that leads out"),
        ("mkdir -p docs; ln -sf ../../elsewhere docs/link", "docs/link is a link that leads out"),
        ("echo '||||||| parent of 1a2b3c4' >>readme.txt", "readme.txt has conflict markers"),
        ("mkdir -p docs; ln -sf ../readme.txt docs/link", ""),
    ],
)
def test_links_and_markers(box, script, fault):
    said = box.configure("a", agent=script).ua("loop")
    assert fault in said
    assert box.statuses() == {"a": "blocked" if fault else "done"}


def test_an_unreadable_folder_is_not_left_out_in_silence(box):
    if os.geteuid() == 0:  # for whom nothing is unreadable
        (box.tmp / "bin/git").unlink()
        box.program("git", f'exec setpriv --bounding-set -dac_override,-dac_read_search {box.GIT} "$@"')
    script = f"[ $UA_PURPOSE = repair ] || {{ {WRITES}; mkdir locked; touch locked/code; chmod 0 locked; }}"
    box.configure("a", agent=script).ua("loop")
    assert "locked/ cannot be read" in "".join(box.noted("prompt"))


def test_every_checkout_has_the_refs_of_a_clone(either):
    uses_refs = "git diff --quiet origin/main...main && git merge-base origin/HEAD HEAD && git rev-parse origin/release"
    either.git("branch", "release")
    if either.remote:
        either.git("push", "-q", "origin", "release")
    either.configure("a", agent=f"{uses_refs} && {WRITES}", gate=uses_refs, setup=uses_refs)
    for hook in ("pre-commit", "commit-msg"):
        either.hook(hook, uses_refs)
    either.ua("loop")
    assert either.results() == ["a done"]


def test_a_hook_that_fixes_files_costs_no_repair(box):
    box.configure("a", agent="echo 'text  ' >a.txt")
    box.hook("pre-commit", "git diff --cached --check && exit; sed -i 's/ *$//' a.txt; exit 1")
    box.ua("loop")
    assert box.calls == ["a implement"]
    assert box.git("cat-file", "-s", f"{box.stable}:a.txt") == "5"


def test_a_held_change_whose_push_failed_is_pushed_later(box):
    box.add_remote()
    box.configure("a", reviewer={"command": says(verdict="ask", findings=["Is this wanted?"])})
    box.write({box.remote / "hooks/update": "#!/bin/sh\ncase $1 in refs/ua/*) exit 1;; esac\n"})
    box.ua("loop")
    other = box.clone("other")
    assert "pushes it at its next wake" in other.ua("accept", "a", code=1).err
    (box.remote / "hooks/update").unlink()
    box.ua("loop")
    other.ua("accept", "a")
    assert other.statuses() == {"a": "done"}


def test_large_loose_objects_are_packed_long_before_git_would(box):
    box.configure("a", "b", agent="head -c 3000000 /dev/urandom >$UA_ITEM_ID.bin").ua("loop")
    assert int(box.git("count-objects").split()[2]) < 1000  # kilobytes
