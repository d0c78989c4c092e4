"""Promises 1 and 4: nothing ungated lands, and the record can be proved."""

import json
import re

import pytest

from tests.box import BREAKS, GATE, WRITES, item


def test_an_item_lands_as_two_commits_with_a_true_log_line(either):
    box = either.configure("a", timezone="Asia/Shanghai")
    assert "landed    a: Do a" in box.ua("loop")
    assert box.subjects() == ["iter(a): Do a", "chore(backlog): record a done"]
    [line] = box.log()
    assert list(line) == ["ts", "id", "result", "commit", "summary"]
    assert line["ts"].endswith("+08:00")
    assert line["commit"] == box.git("rev-parse", "qa/stable^")[:12]
    assert json.loads(box.git("show", "qa/stable^:.ua/backlog.json"))[0]["status"] == "done"
    assert len(set(box.git("rev-parse", "qa/stable", "qa/probe", "ua/record", box.stable).split())) == 1
    trailers = box.git("log", "-1", "--format=%(trailers:keyonly)", "qa/stable^").split()
    assert {"Ua-Agent", "Ua-Gate", "Ua-Attempts", "Ua-Agent-Seconds", "Ua-Gate-Seconds"} <= set(trailers)
    assert "1 line proved" in box.lint()


def test_the_tree_that_lands_is_the_tree_that_was_gated(box):
    box.configure("a", "b").ua("loop")
    first, _its_parent, second = box.noted("gates")
    for gated, line in zip([first, second], box.log(), strict=True):
        assert box.git("diff", "--name-only", gated, line["commit"]) == ".ua/backlog.json"


def test_the_agent_gets_its_prompt_and_environment(box):
    script = 'cmp "$T/prompt" "$UA_PROMPT_FILE" && echo "$UA_ATTEMPT $(git branch --show-current) $(git remote)|$PWD" >seen.txt'
    box.commit({"AGENTS.md": "Be brief."})
    box.configure(item("a", motivation="Because {{gate}}", acceptance=["one", "two"], notes="Mind this"), agent=script)
    box.ua("loop")
    assert box.show("seen.txt").startswith("1 qa/probe |")
    assert str(box.root) not in box.show("seen.txt")
    prompt = (box.tmp / "prompt").read_text()
    for part in ("a: Do a", "Because {{gate}}", "1. one\n2. two", "Mind this", GATE, "AGENTS.md", ".ua/"):
        assert part in prompt


def test_a_failure_gets_one_repair_with_the_output_and_the_work_so_far(box):
    box.configure("a", agent=f"if [ $UA_ATTEMPT = 1 ]; then {BREAKS}; echo x >first.txt; else {WRITES}; fi").ua("loop")
    assert box.calls == ["a implement", "a repair"]
    assert "a.txt:BROKEN" in (box.tmp / "prompt").read_text()
    assert box.files() == ["a.txt", "first.txt", "readme.txt"]
    assert "Ua-Attempts: 2" in box.git("log", "-1", "qa/stable^")


def test_an_abort_changes_no_code_keeps_the_attempt_and_stores_no_output(either):
    box = either.configure("a", agent=f"{BREAKS}; echo 'Done. All tests pass.'")
    box.ua("loop", "--max-rounds", "1")
    assert box.subjects() == ["chore(backlog): note a failed", "chore(backlog): record a aborted"]
    assert box.files() == ["readme.txt"]
    assert box.statuses() == {"a": "open"}
    assert box.log()[0]["commit"] == box.git("rev-parse", "qa/stable^")[:12]
    transcript = re.fullmatch(r"\S+ failed at gate: exited 1 \(transcript (\S+)\)", box.items()["a"]["notes"][0])[1]
    assert box.git("show", f"refs/ua/attempts/{transcript}:a.txt") == "BROKEN"
    assert "a.txt:BROKEN" not in box.git("log", "-p", "qa/stable", "ua/state")
    assert "a.txt:BROKEN" in box.ua("log", "a")
    assert "refs/ua" not in (box.git("ls-remote", "origin") if box.remote else "")
    box.lint()
    box.agent(WRITES)
    box.ua("loop")
    assert "a.txt:BROKEN" in (box.tmp / "prompt").read_text()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("true", "it changed nothing"),
        ("mkdir ignored; echo x >ignored/x; git commit -q --allow-empty -m done", "it changed nothing"),
        (f"{WRITES}; exit 3", "agent: exited 3"),
        (f"{WRITES}; kill -9 $PPID $$", "agent: (was ended by signal 9|exited 137)"),
        (f"{WRITES}; echo '[]' >.ua/backlog.json", "it changed .ua/backlog.json"),
        (f"{WRITES}; echo 'gate: true' >.ua/config.yaml; git commit -qam x", "it changed .ua/config.yaml"),
        (f"{WRITES}; rm -rf .ua", "protected paths"),
        ("mkdir -p .github/workflows; echo x >.github/workflows/ci.yml", "it changed .github/workflows/ci.yml"),
        ("mkdir -p workflows .UA; echo x | tee workflows/w.yaml >.UA/x", "it changed .UA/x, workflows/w.yaml"),
        ("mkdir -p 密; echo x >密/a.key", "it changed 密/a.key"),
        ("git init -q inner; git -C inner commit -q --allow-empty -m x", "nested repository: inner"),
        ("git init -q empty", "git cannot add"),
        ('rm -rf "$PWD"; true', "its workspace was deleted"),
    ],
)
def test_what_may_not_land(box, script, cause):
    box.configure("a", agent=script, protect=["*.key"], preset={"command": 'sh "$T/agent.sh"; exit $?'})
    box.ua("loop", "--max-rounds", "1")
    assert box.results() == ["a aborted"]
    assert re.search(cause, box.log()[0]["summary"])
    assert box.git("diff", "--name-only", "main", "qa/stable").split() == [".ua/backlog.json", ".ua/iterations.log"]


def test_a_folder_named_like_a_protected_one_deeper_down_is_free(box):
    box.configure("a", agent="mkdir -p src/workflows; echo x >src/workflows/w.py").ua("loop")
    assert box.results() == ["a done"]


@pytest.mark.parametrize("settings", [{}, {"protect": ["check.sh"]}])
def test_rewriting_the_gates_script_does_not_land(box, settings):
    box.commit({"check.sh": f"#!/bin/sh\n{GATE}\n"})
    box.configure("a", agent=f"{BREAKS}; echo true >check.sh", gate="./check.sh", **settings)
    box.ua("loop", "--max-rounds", "1")
    assert box.log()[0]["summary"] == "failed at protected paths: it changed check.sh"


@pytest.mark.parametrize(("edit", "result"), [("s/jest/true/", "aborted"), ("s/1.0/2.0/", "done")])
def test_one_key_of_a_file_can_be_protected(box, edit, result):
    box.commit({"package.json": {"scripts": {"test": "jest"}, "dependencies": {"left": "1.0"}}})
    box.configure("a", agent=f"sed {edit} package.json >x; mv x package.json", protect=["package.json#scripts"])
    box.ua("loop", "--max-rounds", "1")
    assert box.results() == [f"a {result}"]


def test_a_change_that_passes_only_by_an_ignored_file_does_not_land(box):
    script = "mkdir -p ignored; echo x >ignored/lib; echo x >uses-lib"
    box.configure("a", agent=script, gate="[ ! -e uses-lib ] || [ -e ignored/lib ]").ua("loop", "--max-rounds", "1")
    assert box.results() == ["a aborted"]


def test_an_ignored_file_that_is_added_on_purpose_lands(box):
    box.configure("a", agent="mkdir ignored; echo x | tee ignored/x >ignored/y; git add -f ignored/x").ua("loop")
    assert box.files() == ["ignored/x", "readme.txt"]


def test_a_deleted_source_cannot_pass_on_what_the_gate_before_built(box):
    gate = "mkdir -p ignored; cp readme.txt ignored/built; test -e ignored/built"
    box.configure("a", "b", agent=f"if [ $UA_ITEM_ID = a ]; then {WRITES}; else rm -f readme.txt; fi", gate=gate)
    box.ua("loop", "--max-rounds", "2")
    assert box.results() == ["a done", "b aborted"]


def test_what_a_gate_does_to_its_checkout_neither_lands_nor_lasts(box):
    gate = "grep -q hello readme.txt && [ ! -e junk ] && echo olleh >readme.txt && mkdir -p junk/in && chmod 500 junk"
    box.configure("a", "b", gate=gate).ua("loop")
    assert box.results() == ["a done", "b done"]
    assert box.show("readme.txt") == "hello"


def test_the_agents_own_commits_and_loose_edits_both_land(box):
    script = "git switch -qc mine; echo 1 >one.txt; git add .; git commit -qm 'iter(b): fake'; echo 2 >two.txt"
    box.configure("a", agent=script).ua("loop")
    assert box.files() == ["one.txt", "readme.txt", "two.txt"]
    assert box.subjects() == ["iter(a): Do a", "chore(backlog): record a done"]


def test_nothing_of_an_aborted_round_reaches_the_next(box):
    bad = f"{BREAKS}; echo x >stray; git add a.txt; git commit -qm x; git config alias.x y; git stash -uq"
    good = f'[ -z "$(git stash list)$(git config alias.x)$(git status --porcelain)" ] && {WRITES}'
    box.configure("a", "b", agent=f"if [ $UA_ITEM_ID = a ]; then {bad}; else {good}; fi", on_breaker="skip")
    box.ua("loop", code=1)
    assert box.files() == ["b.txt", "readme.txt"]


def test_an_items_own_check_must_pass_after_the_gate(box):
    box.configure(item("a", check="test -e a.txt"), item("b", check="test -e nothing")).ua("loop", "--max-rounds", "2")
    assert box.results() == ["a done", "b aborted"]
    assert box.log()[1]["summary"] == "failed at check: exited 1"


def test_setup_runs_before_every_gate_and_in_a_workspace_when_a_manifest_changes(box):
    setup = 'basename "${PWD%/*}" >>"$T/setups"; mkdir -p ignored; echo x >ignored/deps; echo x >made-by-setup'
    script = f"{WRITES}; [ $UA_ITEM_ID != c ] || echo six >requirements.txt"
    box.configure(*"abcd", agent=script, setup=setup, gate="test -e ignored/deps -a -e made-by-setup").ua("loop")
    assert box.noted("setups") == ["work-1", "gate-1", "gate-1", "gate-1", "gate-1", "work-1", "gate-1"]
    assert box.files() == ["a.txt", "b.txt", "c.txt", "d.txt", "readme.txt", "requirements.txt"]


def test_cached_paths_last_from_gate_to_gate(box):
    gate = 'mkdir -p ignored; echo x | tee -a ignored/cache >>ignored/other; cat ignored/* | wc -l >"$T/lines"'
    box.configure("a", "b", gate=gate, cache=["ignored/cache"]).ua("loop")
    assert int(box.noted("lines")[0]) == 4  # three runs of the gate, and the last one's other file


def test_lint_can_be_part_of_the_gate(either):
    either.configure("a", "b", gate="ua lint-iterations").ua("loop")
    assert either.results() == ["a done", "b done"]


def test_ids_and_titles_stay_text(box):
    title = '--amend $(touch "$T/ran") `touch "$T/ran"` {{id}} %H\n\nUa-Cost: 9 修复\x1b[2J'
    box.configure({"id": "-x; 登录 (a)", "title": title}, {"id": 7, "title": "Seven"}, agent="echo x >>readme.txt")
    assert "\x1b" not in box.ua("loop")
    assert (
        box.subjects()[0] == 'iter(-x; 登录 (a)): --amend $(touch "$T/ran") `touch "$T/ran"` {{id}} %H Ua-Cost: 9 修复'
    )
    assert not (box.tmp / "ran").exists()
    assert box.items()["7"]["id"] == 7
    box.lint()


def test_commit_subjects_can_be_reworded(box):
    box.configure("a", messages={"record": "chore(backlog): 记录 {{id}} 完成"}).ua("loop")
    assert box.subjects()[1] == "chore(backlog): 记录 a 完成"
