"""`change` triggers. Most tests only fire, and look at the events of the runs."""

import random
import threading

import pytest

from runner.core.git.repo import Repo
from runner.core.git.state import digest, transact
from runner.core.project.project import open_project
from runner.pipelines import loader
from runner.scheduler import changes, due
from runner.scheduler.scheduler import Scheduler
from runner.workflows import tasks

DEPLOYS = 'rm -rf "$T/production"; mkdir "$T/production"; [ ! -d app ] || cp -R app/. "$T/production"'


def watch(box, *commands, overlap="queue", **keys):
    trigger = {"type": "change", **keys}
    box.define("w", *commands or ["true"], triggers=[trigger], concurrency={"overlap": overlap})
    box.git("add", "workflows")
    box.commit({}, "Definitions")


def scheduler(box):
    made = Scheduler(Repo(box.root), False, threading.Event(), lambda _run: None, tasks.execute)
    made.catch_up()
    return made


def fire(box):
    return due.fire_due(scheduler(box).definitions)


def fired(box, key="subject"):
    return [run.cause.event[key] for run in fire(box)]


def push(box, *arguments):
    if box.remote:
        box.git("push", "-q", "--force", "origin", *arguments)


def production(box):
    return {path.name: path.read_text() for path in (box.tmp / "production").glob("*")}


def test_a_merge_of_an_older_branch_keeps_the_hotfix_in_production(box):
    watch(box, DEPLOYS, paths="app/")
    box.ua("tick")
    box.git("switch", "-qc", "older")
    box.commit({"app/feature": "new"}, "Feature")
    box.git("switch", "-q", "main")
    box.commit({"app/fix": "hot"}, "Hotfix")
    box.git("merge", "-q", "--no-ff", "-m", "Merge", "older")
    box.ua("tick")
    assert [run["cause"]["event"]["subject"] for run in box.runs("w")] == ["Hotfix", "Merge"]
    assert production(box) == {"feature": "new", "fix": "hot"}


def test_a_branch_that_is_forced_back_fires_once_and_so_does_its_return(either):
    watch(either, paths="app/")
    fire(either)
    good, _, bad = (either.commit({"app/v": name}, name) for name in ("good", "worse", "bad"))
    assert fired(either) == ["good", "worse", "bad"]
    for commit, subjects in ((good, ["good"]), (bad, ["worse", "bad"]), (good, ["good"])):
        either.git("reset", "-q", "--hard", commit)
        push(either, "main")
        runs = fire(either)
        assert [run.cause.event["subject"] for run in runs] == subjects
    assert len(either.runs("w")) == 7


def test_the_first_tick_after_a_push_uses_the_new_definition_and_script(box):
    box.add_remote()
    watch(box, 'echo old >>"$T/done"')
    box.ua("tick")
    other = box.clone("other")
    other.write({"job.sh": "echo committed"})
    other.git("add", "job.sh")
    watch(other, 'sh job.sh >>"$T/done"')
    box.ua("tick")
    assert box.noted("done") == ["committed"]


def test_nothing_fires_under_definitions_that_a_later_fetch_has_outdated(box):
    watch(box)
    fire(box)
    outdated = loader.load(open_project(Repo(box.root)))
    watch(box, "echo new")
    assert due.fire_due(outdated) == []
    assert fired(box) == ["Definitions"]


def test_the_cursor_survives_an_edit_of_paths_and_branch(either):
    watch(either, paths="a/")
    fire(either)
    either.commit({"b/x": "1"}, "before the edit")
    either.git("branch", "maintenance", "HEAD~2")
    push(either, "maintenance")
    watch(either, paths=["a/", "b/"], branch="ma*")
    assert fired(either) == ["before the edit"]


def test_a_cursor_of_the_first_release_goes_on(box):
    watch(box, paths="a")
    stored = {digest("w", "", ("a",)): {"seen": box.git("rev-parse", "HEAD")}}
    transact(Repo(box.root), "as released", lambda state: state.put(due.CURSORS, stored))
    box.commit({"a": "1"}, "during the upgrade")
    assert fired(box) == ["during the upgrade"]


def test_a_pattern_fires_for_new_and_moved_branches_but_never_for_uas_own(either):
    either.git("branch", "release/old")
    push(either, "release/old")
    watch(either, branch="*")
    assert fired(either) == []
    either.git("branch", "release/cut")
    either.git("switch", "-qc", "release/new")
    push(either, "release/cut")
    either.commit({}, "one")
    either.commit({}, "two")
    assert sorted(fired(either, "branch")) == ["release/cut", "release/new", "release/new"]
    assert fired(either) == []


def test_only_new_tags_fire_even_when_the_trigger_comes_with_a_fetch(either):
    writer = either.clone("other") if either.remote else either
    writer.git("tag", "v1")
    push(writer, "v1")
    watch(writer, tags="v*")
    assert fired(either) == []
    commit = writer.commit({}, "Release")
    writer.git("tag", "-am", "Two", "v2")
    writer.git("tag", "other")
    push(writer, "--tags")
    [run] = fire(either)
    assert run.cause.event == {"commit": commit, "branch": "", "tag": "v2", "subject": "Release", "files": []}
    assert fired(either) == []


@pytest.mark.parametrize("checkout", ["clean", "mine"])
@pytest.mark.parametrize("options", ["", "-am Deployed"])
def test_a_workflows_own_tag_does_not_fire_it_but_a_persons_on_that_commit_does(box, checkout, options):
    box.add_remote()
    script = f'git fetch -q --tags; git tag {options} "v/$UA_RUN_ID"; git push -q origin "v/$UA_RUN_ID"'
    box.define("w", script, triggers=[{"type": "change", "tags": "v*"}], checkout=checkout).publish()
    box.ua("tick")
    for tag in ("v1", "v2"):
        box.git("tag", tag)
        push(box, tag)
        box.ua("tick")
        box.ua("tick")
    runs = box.runs("w")
    assert [run["status"] for run in runs] == ["success", "skipped", "success", "skipped"]
    assert runs[1]["reason"] == "a workflow never triggers itself"


def test_a_huge_push_is_bounded_and_loses_no_change(box, monkeypatch):
    monkeypatch.setattr(changes, "MOST_FIRED", 2)
    watch(box, paths="app/")
    fire(box)
    box.commit({"app/v": "1"}, "early")
    for number in range(4):
        box.commit({"other": str(number)}, f"later {number}")
    skipped, run = fire(box)
    assert "3 older commit(s) got no run" in skipped.reason
    assert run.cause.event["subject"] == "later 2"
    assert run.cause.event["files"] == ["app/v"]


def test_it_can_be_run_by_hand_on_a_commit(box):
    watch(box, 'echo "$(cat v)" {{event.subject}} {{event.branch}}{{event.tag}} {{event.files}} >>"$T/done"')
    box.commit({"v": "1"}, "one")
    box.git("tag", "v1")
    box.commit({"v": "2"}, "two")
    box.write({"v": "half edited"})
    box.run("w", "--commit", "HEAD~1")
    box.run("w", "--commit", "v1")
    assert box.noted("done") == ['1 one main ["v"]', "1 one v1 []"]
    assert "two" in box.ua("workflow", "run", "w", "--commit", "main", "--dry-run")
    assert "names no commit" in box.ua("workflow", "run", "w", "--commit", "nothing", code=2).err


def _edit(box, rng):
    name = rng.choice(["app/a", "app/b", "app/c", "notes"])
    deletes = (box.root / name).exists() and rng.random() < 0.2
    box.commit({name: None if deletes else str(rng.randrange(3))})


def _side_branch(box, rng, start):
    box.git("switch", "-qC", "side", rng.choice(start))
    for _ in range(rng.randint(1, 2)):
        _edit(box, rng)


def _move_main(box, rng, history):
    how = rng.choice(["commit", "merge", "squash", "merge main in", "force"])
    if how == "commit":
        _edit(box, rng)
    elif how == "force":
        box.git("reset", "-q", "--hard", rng.choice(history))
    else:
        _side_branch(box, rng, history)
        if how == "merge main in":  # main's last commit becomes a second parent
            box.git("merge", "-q", "-s", "ours", "--no-edit", "main")
            box.git("switch", "-qC", "main")
            return
        box.git("switch", "-q", "main")
        box.git("merge", "-q", "-s", "ours", "--no-commit", "--squash" if how == "squash" else "--no-ff", "side")
        box.git("checkout", "-q", "side", "--", ".")
        box.commit({}, how)


@pytest.mark.parametrize(("seed", "overlap"), [(1, "queue"), (2, "latest")])
def test_production_always_equals_the_branch(box, seed, overlap, monkeypatch):
    monkeypatch.setattr(changes, "MOST_FIRED", 2)
    rng = random.Random(seed)
    watch(box, DEPLOYS, paths="app/", overlap=overlap)
    history = [box.git("rev-parse", "HEAD")]
    scheduler(box).tick()
    for _ in range(12):
        for _ in range(rng.randint(1, 3)):
            _move_main(box, rng, history)
            history.append(box.git("rev-parse", "HEAD"))
        scheduler(box).tick()
        assert production(box) == {path.name: path.read_text() for path in (box.root / "app").glob("*")}
