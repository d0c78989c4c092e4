"""Telling people of the cases that have entered a review. A notice waits on `ua/state` until it has been delivered."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from runner.core import locks
from runner.core.formats.text import listing, one_line
from runner.core.git import sharing
from runner.core.git.state import State, transact
from runner.core.project import notify
from runner.pipelines import cases
from runner.pipelines.loader import Definitions
from runner.pipelines.model import REVIEW, Stage
from runner.workflows.store.events import CASE_ENTERED, Event

FOLDER = "untold"


def owe(state: State, definitions: Definitions, settled: Sequence[Event]) -> None:
    entries = [event.data for event in settled if event.name == CASE_ENTERED]
    in_reviews = [entry for entry in entries if _review(definitions, entry["pipeline"], entry["stage"])]
    if in_reviews and notify.reaches_anyone(definitions.project):
        state.put(f"{FOLDER}/{settled[0].id}.json", in_reviews)


def send(definitions: Definitions) -> None:
    """All that are owed share one message. A case that has been decided meanwhile is left out."""
    project = definitions.project
    if not State(project.repo).names(FOLDER):
        return
    with locks.held(project.repo.private / "review-notices.lock") as is_mine:
        state = State(project.repo)
        if not is_mine or not sharing.ticks_here(state):
            return
        paths = [f"{FOLDER}/{name}" for name in state.names(FOLDER)]
        news = _news(state, definitions, paths)
        if news and not notify.notify_once(project, "reviews", news, occasion=" ".join(paths)):
            return

        def forget(state: State) -> None:
            for path in paths:
                state.delete(path)

        transact(project.repo, "told of reviews", forget)


def _review(definitions: Definitions, pipeline_name: str, stage_id: str) -> Stage | None:
    pipeline = definitions.pipelines.get(pipeline_name)
    stage = pipeline.by_id.get(stage_id) if pipeline else None
    return stage if stage and stage.kind == REVIEW else None


def _news(state: State, definitions: Definitions, paths: list[str]) -> str:
    waiting: dict[tuple[str, str], set[str]] = defaultdict(set)
    for path in paths:
        for entry in state.get(path):
            case = cases.find(state, f"{entry['pipeline']}/{entry['key']}")
            if case and not case.retired and case.stage == entry["stage"]:
                waiting[case.pipeline, case.stage].add(case.address)
    lines = []
    for (pipeline, stage_id), addresses in waiting.items():
        stage = _review(definitions, pipeline, stage_id)
        if stage:
            lines.append(_line(pipeline, stage, sorted(addresses)))
    return "\n".join(lines)


def _line(pipeline: str, stage: Stage, addresses: list[str]) -> str:
    decision = f"a decision in {stage.id}"
    if stage.approvers:
        decision += f", by {listing(stage.approvers)}"
    if len(addresses) == 1:
        return one_line(f"{addresses[0]} waits for {decision}. See `ua case show {shlex.quote(addresses[0])}`.")
    command = shlex.join(["ua", "case", "list", pipeline, "--stage", stage.id])
    return one_line(f"{listing(addresses)} wait for {decision}. See `{command}`.")
