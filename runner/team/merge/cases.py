"""Merging cases. Where a person and an automation have changed one case, the automation's changes are dropped.

What follows from a case's run or from its children is then worked out again: see `pipelines/recheck.py`.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

from runner.core.git.state import State
from runner.pipelines import automation, cases, recheck
from runner.pipelines.cases import Case, TimelineEntry
from runner.team.merge.sides import Sides
from runner.workflows.store import events, runs
from runner.workflows.store.events import Event
from runner.workflows.store.runs import Run

CASES = "cases"
FOLDERS = (f"{CASES}/", "timelines/", "stages/", f"{automation.HELD}/")


def merge(sides: Sides) -> None:
    changed = dict(_our_changed_cases(sides))
    if not changed:
        return
    overruled = _overruled(sides, changed)
    affected = []
    for address, case in changed.items():
        if address in overruled:
            _drop_ours(sides, case)
        else:
            _keep_ours(sides, case)
        affected += [address, case.parent, *case.dependents]
    _drop_entries_into_stages(sides, overruled)
    doubtful = [run.id for run in _our_new_runs(sides) if _case_behind(run) in overruled]
    still_there = [address for address in dict.fromkeys(affected) if address and cases.find(sides.merged, address)]
    recheck.ask_for(sides.merged, still_there, doubtful)


def _our_changed_cases(sides: Sides) -> Iterator[tuple[str, Case]]:
    for path in sides.our_changes:
        if path.startswith((f"{CASES}/", "timelines/")):
            _folder, _, file = path.partition("/")
            case = sides.ours.load(f"{CASES}/{file}", Case)
            if case:
                yield case.address, case


def _overruled(sides: Sides, changed: dict[str, Case]) -> set[str]:
    """The cases that both sides have changed, and those whose changes rest on ours to these."""
    waiting = [address for address in changed if _have_they_changed(sides, address)]
    found = set(waiting)
    while waiting:
        for other in _resting_on(sides, changed[waiting.pop()]):
            if other in changed and other not in found:
                found.add(other)
                waiting.append(other)
    return found


def _have_they_changed(sides: Sides, address: str) -> bool:
    return any(sides.have_changed(path) for path in cases.needs_of(address))


def _resting_on(sides: Sides, ours: Case) -> set[str]:
    before = cases.find(sides.base, ours.address) or Case(ours.pipeline, ours.key)
    others = _relatives(ours) ^ _relatives(before)
    if ours.over != before.over:
        others |= {ours.parent, *ours.dependents}
    for run in _runs_that_changed(sides, ours):
        if run.cause.case:
            others.add(run.cause.case.address)
    return others


def _relatives(case: Case) -> set[str]:
    return {case.parent, *case.children, *case.blockers, *case.dependents}


def _our_entries(sides: Sides, case: Case) -> list[TimelineEntry]:
    return cases.history(sides.ours, case.address)[len(cases.history(sides.base, case.address)) :]


def _runs_that_changed(sides: Sides, case: Case) -> list[Run]:
    """Those whose tasks did so by calling `ua case`, which no recheck can do again."""
    run_ids = {entry.detail.get("run", "") for entry in _our_entries(sides, case) if entry.actor != automation.ACTOR}
    found = [runs.find(sides.merged, run_id) for run_id in sorted(run_ids)]
    return [run for run in found if run]


def _drop_ours(sides: Sides, ours: Case) -> None:
    for run in _runs_that_changed(sides, ours):
        runs.put(sides.merged, replace(run, overruled=True))
    theirs = cases.find(sides.merged, ours.address)
    kinds = dict.fromkeys(entry.kind for entry in _our_entries(sides, ours))
    if theirs and kinds:
        reason = f"a person's change came first, so these are checked again: {', '.join(kinds)}"
        entry = TimelineEntry(time.time(), "overruled", automation.ACTOR, theirs.version, {"reason": reason})
        cases.note(sides.merged, theirs, entry)


def _keep_ours(sides: Sides, case: Case) -> None:
    """Both sides have handed out places in the stages' lists, so ours are handed out again."""
    merged = sides.merged
    before = cases.find(merged, case.address)
    if not before or _position(before) != _position(case):
        if before and not before.retired:
            cases.remove_from_stage(merged, before)
        if not case.retired:
            case = replace(case, place=cases.add_to_stage(merged, case))
    cases.put(merged, case)
    _case_file, timeline = cases.needs_of(case.address)
    for path in (timeline, automation.held_file(case.address)):
        _copy(sides.ours, merged, path)


def _position(case: Case) -> tuple[str, int, bool]:
    return case.stage, case.place, case.retired


def _copy(source: State, target: State, path: str) -> None:
    value = source.get(path)
    if value is None:
        target.delete(path)
    else:
        target.put(path, value)


def _drop_entries_into_stages(sides: Sides, overruled: set[str]) -> None:
    """No workflow is told of a move that was dropped."""
    for path, blob in sides.our_changes.items():
        if blob and path.startswith(f"{events.INBOX}/"):
            recorded = sides.ours.load(path, list[Event]) or []
            kept = [event for event in recorded if _entering_case(event.name, event.data) not in overruled]
            sides.merged.put(path, kept or None)


def _our_new_runs(sides: Sides) -> Iterator[Run]:
    for path in sides.our_changes:
        if path.startswith(f"{runs.FOLDER}/") and not sides.theirs.id(path):
            run = sides.ours.load(path, Run)
            if run:
                yield run


def _case_behind(run: Run) -> str:
    if run.cause.case:
        return run.cause.case.address
    return _entering_case(run.cause.detail, run.cause.event or {})


def _entering_case(event_name: str, data: dict[str, object]) -> str:
    if event_name != events.CASE_ENTERED:
        return ""
    return f"{data.get('pipeline')}/{data.get('key')}"
