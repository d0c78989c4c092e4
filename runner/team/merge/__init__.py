"""Joining what this clone has written with what the remote got meanwhile.

"Ours" is what a clone may write without asking: runs, automations' moves, spending, and a pause. "Theirs" is on the
remote, and so people have been told that it counts. Where the two disagree, theirs wins.
"""

from runner.core.git.repo import Repo
from runner.core.git.state import State, encoded
from runner.core.git.trees import PLAIN, Entry
from runner.loop.records import journal, pace
from runner.team.merge import cases, runs, values
from runner.team.merge.sides import Sides
from runner.workflows.store import workflow_state

_RULES = {
    f"{workflow_state.TALLIES}/": values.add_up,
    f"{pace.FOLDER}/": values.add_up,
    f"{journal.SPENT}/": values.append,
    f"{journal.ON_PLAN}/": values.append,
    journal.PAUSED: values.keep_pause,
}


def merge(repo: Repo, base: str | None, ours: str, theirs: str) -> State:
    """Returns their state, with our changes written into it."""
    sides = Sides(repo, base, ours, theirs)
    contested = []
    for path, blob in sides.our_changes.items():
        if path.startswith(cases.FOLDERS) and sides.have_changed(cases.CASES):
            continue
        if sides.have_changed(path):
            contested.append(path)
        else:
            sides.merged.put(path, Entry(PLAIN, blob) if blob else None)
    for path in contested:
        if path.endswith(".json"):  # the others are named for their content
            _merge_file(sides, path)
    runs.repair(sides, contested)
    if sides.have_changed(cases.CASES):
        cases.merge(sides)
    return sides.merged


def _merge_file(sides: Sides, path: str) -> None:
    rule = next((rule for start, rule in _RULES.items() if path.startswith(start)), values.by_key)
    merged = rule(sides.base.get(path), sides.ours.get(path), sides.theirs.get(path))
    sides.merged.put(path, encoded(merged or None))
