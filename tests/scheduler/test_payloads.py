import os

from runner.core.git.repo import Repo
from runner.core.git.state import transact
from runner.core.project.project import open_project
from runner.pipelines import loader
from runner.views import run_inputs
from runner.workflows.lifecycle.create_run import Firing, fire
from runner.workflows.store.causes import Cause
from tests.scheduler.test_webhooks import BEARER, SECRETS, hook, post

BODY = b'{"who": "someone"}'


def payloads(box):
    return sorted((box.root / ".git/ua/runs").rglob("payload-*"))


def firing(box):
    """A project, and a function that fires its webhook in a transaction."""
    project = open_project(Repo(hook(box, "bearer").root))
    workflow_file = loader.load(project).catalog["钩子"]
    return project, lambda state, key: fire(state, project, workflow_file, Firing(Cause("webhook"), key, {"who": key}))


def test_a_refused_delivery_leaves_no_payload(box):
    served = hook(box, "bearer", "sleep 30", concurrency={"queue_size": 1}).serve(**SECRETS)
    assert [post(served, BEARER, BODY).status_code for _ in range(4)] == [202, 202, 429, 429]
    assert len(payloads(box)) == 2


def test_a_skipped_run_keeps_its_payload_for_a_retry(box):
    project, fire_once = firing(box)
    box.ua("workflow", "mute", "钩子")
    run = transact(project.repo, "fire", lambda state: fire_once(state, "skipped"))
    os.utime(payloads(box)[0], (run.created_at - 7200,) * 2)
    box.ua("tick")
    box.ua("workflow", "unmute", "钩子")
    box.ua("workflow", "retry", run.id)
    assert box.noted("done") == ["skipped."]


def test_a_delivery_that_cannot_be_recorded_leaves_no_payload(box):
    served = hook(box, "bearer").serve(**SECRETS)
    box.hook("reference-transaction", "exit 1")
    assert post(served, BEARER, BODY).status_code >= 400
    assert payloads(box) == []


def test_a_transaction_that_runs_twice_leaves_one_payload(box):
    project, fire_once = firing(box)
    tries = []

    def change(state):
        tries.append(fire_once(state, "k"))
        if len(tries) == 1:
            transact(project.repo, "another writer", lambda other: other.put("other.json", 1))
        return tries[-1]

    run = transact(project.repo, "fire", change)
    assert len(tries) == 2
    assert len(payloads(box)) == 1
    assert run_inputs.given_to(project, run)["who"] == "k"


def test_a_tick_removes_the_payload_of_a_firing_that_was_never_committed(box):
    project, fire_once = firing(box)
    run = transact(project.repo, "fire", lambda state: fire_once(state, "committed"))
    [named] = payloads(box)
    transact(project.repo, "killed", lambda state: (fire_once(state, "lost"), state.written.clear()))
    for path in payloads(box):
        os.utime(path, (run.created_at - 7200,) * 2)
    box.ua("tick")
    assert payloads(box) == [named]
    assert box.noted("done") == ["committed."]
