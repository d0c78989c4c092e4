"""Random commands, checked against a model that knows only what content each approval saw."""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from runner.core.errors import UaError
from runner.core.git.repo import Repo
from runner.core.git.state import State
from runner.core.project.project import open_project
from runner.pipelines import automation, cases, changes, commit, loader, relations, retries
from runner.pipelines.case_transaction import CaseTransaction
from runner.workflows.lifecycle import create_run
from runner.workflows.store import runs
from tests.pipelines.shop import ENDS

STAGES = [
    {"id": "draft", "on_enter": {"workflow": "w", "on_success": "edit"}, "auto_advance": "edit"},
    {"id": "edit", "kind": "review", "approve_to": "legal", "reject_to": "dropped", "changes_to": "fix"},
    {"id": "fix", "auto_advance": "publish"},
    {"id": "legal", "kind": "review", "approve_to": "publish", "changes_to": "draft"},
    {"id": "publish", "on_enter": {"workflow": "w", "on_success": "done", "on_failure": "fix"}},
    {**ENDS[0], "required_fields": ["url"]},
    ENDS[1],
]
TRANSITIONS = {
    "draft": ["edit", "dropped"],
    "fix": ["edit", "publish"],
    "edit": ["publish"],
    "publish": ["done", "draft"],
}
ADDRESSES = ["q/a", "q/b"]
BUMPS = {"added", "restarted", "edited", "moved", "reviewed", "accepted", "saved"}


def finish_automation(transaction, address, chance):
    status = chance.choice([runs.Status.SUCCESS] * 3 + [runs.Status.FAILED])
    case = cases.get(transaction.state, address)
    if not case.automation:
        return
    run = runs.find(transaction.state, case.automation.run)
    if run and not run.status.over:
        ended = create_run.conclude(transaction.state, transaction.definitions.project, replace(run, status=status))
        automation.conclude(transaction, ended)


def run_random_command(transaction, chance, address, other):
    stage = chance.choice(STAGES)["id"]
    word = chance.choice(["", "a", "b"])
    weighted = [
        (5, lambda: changes.move(transaction, address, stage)),
        (6, lambda: changes.review(transaction, address, "approve")),
        (4, lambda: finish_automation(transaction, address, chance)),
        (1, lambda: changes.review(transaction, address, chance.choice(["changes", "changes", "reject"]))),
        (1, lambda: changes.edit(transaction, address, {"text": word}, {})),
        (2, lambda: changes.edit(transaction, address, {"url": word}, {})),
        (1, lambda: changes.edit(transaction, address, {}, {"article": word})),
        (1, lambda: changes.suggest(transaction, address, stage)),
        (2, lambda: changes.answer(transaction, address, chance.random() < 0.7)),
        (1, lambda: relations.block(transaction, address, other)),
        (2, lambda: relations.unblock(transaction, address)),
        (1, lambda: retries.retry(transaction, address)),
    ]
    commands = []
    for weight, command in weighted:
        commands += [command] * weight
    with suppress(UaError):
        chance.choice(commands)()


def play(state, definitions, chance):
    """Returns the case that each review last approved, by address and stage."""
    transaction = CaseTransaction(state, definitions)
    changes.add(transaction, "q", "a", {})
    changes.split(transaction, "q/a", "", "b", {})
    commit.close(transaction)
    approved = {}
    for _ in range(120):
        address, other = chance.sample(ADDRESSES, 2)
        transaction = CaseTransaction(state, definitions, run=chance.choice([""] * 9 + ["a run"]))
        before = cases.get(state, address)
        seen = len(cases.history(state, address))
        run_random_command(transaction, chance, address, other)
        new_entries = cases.history(state, address)[seen:]
        if any(entry.detail.get("decision") == "approve" for entry in new_entries):
            assert not transaction.run
            approved[address, before.stage] = before
        commit.close(transaction)
    return approved


def check_case(state, case, approved, seed):
    history = cases.history(state, case.address)
    versions = [entry.version for entry in history if entry.kind in BUMPS]
    assert versions == list(range(1, case.version + 1))
    if case.ended != "done":
        return
    entered = {entry.detail.get("to") for entry in history}
    for review in entered & {"edit", "legal"}:
        seen = approved[case.address, review]
        assert case.fields == {"url": case.fields["url"]} | seen.fields, seed
        assert case.documents == seen.documents, seed


def test_no_commands_finish_unapproved_content_or_part_versions_from_events(shop):
    shop.pipeline("q", STAGES, TRANSITIONS).box.define("w", "true")
    definitions = loader.load(open_project(Repo(shop.box.root)))
    ends = Counter()
    for seed in range(150):
        state = State(definitions.project.repo)
        approved = play(state, definitions, random.Random(seed))
        played = [cases.get(state, address) for address in ADDRESSES]
        for case in played:
            ends[case.ended] += 1
            check_case(state, case, approved, seed)
        assert cases.counts(state, "q") == Counter(case.stage for case in played)
    assert ends["done"] > 20
