"""What a `change` trigger fires for when a branch or a tag has moved.

Each firing has the files that differ from the commit before it, so the last one is at the state that the branch has.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, pairwise
from typing import Any

from pathspec import GitIgnoreSpec

from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.core.git.state import State
from runner.core.project.project import Project
from runner.scheduler import facts, watching
from runner.scheduler.watching import BRANCH, TAG
from runner.workflows.definition.model import Workflow
from runner.workflows.lifecycle.create_run import Firing, run_id
from runner.workflows.store import runs
from runner.workflows.store.causes import Cause

MOST_FIRED = 100  # for one branch's move, and for new tags
MOST_FILES = 200  # named in an event

Tips = Mapping[str, str]  # the commit of each ref


@dataclass(frozen=True)
class _Step:
    ref: str
    before: str  # empty where all files count as changed
    commit: str
    passed_over: int = 0  # older commits or tags, which get no run


def starting_points(repo: Repo, seen: Tips, watched_before: tuple[str, ...], now: Tips) -> dict[str, str]:
    """Where each ref counts from. One that has no entry is new.

    A ref that is only watched anew is no news; but a branch goes on from one that it has taken over from.
    """
    given_up = [commit for ref, commit in seen.items() if ref.startswith(BRANCH) and ref not in now]
    starts = dict(seen)
    for ref, tip in now.items():
        if ref in seen or watching.matches(ref, watched_before):
            continue
        starts[ref] = tip
        if ref.startswith(BRANCH):
            earlier = (commit for commit in given_up if repo.commit(commit) and repo.contains(tip, commit))
            starts[ref] = next(earlier, tip)
    return starts


def firings(state: State, project: Project, workflow: Workflow, starts: Tips, now: Tips) -> Iterator[Firing]:
    moved = {ref: tip for ref, tip in now.items() if starts.get(ref) != tip}
    steps = []
    for ref, tip in moved.items():
        if ref.startswith(BRANCH):
            steps += _branch_steps(project, ref, starts.get(ref, ""), tip)
    steps += _newest([_Step(ref, tip, tip) for ref, tip in moved.items() if ref.startswith(TAG)])
    made_by = facts.Makers(state, project)
    for step in steps:
        if step.passed_over:
            yield _passed_over(step)
        touched = _touched(project, workflow, step)
        if touched is None:
            continue
        event = _event(project.repo, step, touched)
        firing = Firing(_cause(step, event), key="", offered=event, commit=step.commit)
        firing, is_first_visit = _with_unused_key(state, workflow, step, firing)
        if is_first_visit and step.ref.startswith(TAG):
            firing = replace(firing, chain=made_by.of_tag(step.ref))
        elif is_first_visit and step.before:  # else no run's commit has moved the branch
            firing = replace(firing, chain=made_by.of_commit(step.commit))
        yield firing


def event_by_hand(project: Project, workflow: Workflow, revision: str) -> dict[str, Any]:
    """As the workflow's trigger would give it for this commit."""
    repo = project.repo
    triggers = workflow.triggered_by("change")
    if workflow.checkout == "mine" and not triggers:
        raise SetupError(f"{workflow.name} has `checkout: mine` and no change trigger", "leave --commit out")
    watched = [pattern for trigger in triggers for pattern in watching.patterns(project, trigger)]
    ref = _ref_named(project, revision) or _first_branch(project, watched)
    commit = repo.commit(repo.as_meant_here(revision)) or watching.tips(project, [_ref_named(project, revision)]).get(
        ref
    )
    commit = commit or repo.require_commit(revision)
    before = commit if ref.startswith(TAG) else repo.commit(f"{commit}^") or ""
    step = _Step(ref, before, commit)
    return _event(repo, step, _touched(project, workflow, step) or [])


def _ref_named(project: Project, revision: str) -> str:
    """Empty unless the revision is the plain name of a tag or a branch."""
    if re.search(r"[~^:@]", revision) or revision.endswith("HEAD"):
        return ""
    repo = project.repo
    if repo.commit(f"refs/tags/{revision}") or repo.commit(watching.tag_folder(project) + revision):
        return TAG + revision
    branch = revision.removeprefix(f"{project.remote}/")
    if repo.commit(f"refs/heads/{branch}") or repo.commit(project.ref(branch)):
        return BRANCH + branch
    return ""


def _first_branch(project: Project, watched: list[str]) -> str:
    named = (ref for ref in watched if ref.startswith(BRANCH) and not watching.is_pattern(ref))
    return next(named, BRANCH + project.config.branches.base)


def _branch_steps(project: Project, ref: str, old: str, new: str) -> list[_Step]:
    """A new branch counts from where it leaves the base. One that was forced gets a single step."""
    repo = project.repo
    if old and not repo.commit(old):
        return [_Step(ref, "", new)]
    line = _first_parent_line(repo, old or repo.commit(project.base_ref) or new, new)
    if not line or (old and line[0] != old):
        return [_Step(ref, old, new)]
    steps = _newest([_Step(ref, before, commit) for before, commit in pairwise(line)])
    return [replace(steps[0], before=line[0]), *steps[1:]]


def _first_parent_line(repo: Repo, since: str, tip: str) -> list[str]:
    """The commits that `since` lacks, oldest first, after the parent of the oldest."""
    commits = repo.git("rev-list", "--first-parent", "--reverse", tip, f"^{since}", "--").split()
    if not commits:
        return []
    return [repo.commit(f"{commits[0]}^") or "", *commits]


def _newest(steps: list[_Step]) -> list[_Step]:
    if len(steps) <= MOST_FIRED:
        return steps
    first, *rest = steps[-MOST_FIRED:]
    return [replace(first, passed_over=len(steps) - MOST_FIRED), *rest]


def _passed_over(step: _Step) -> Firing:
    kind = "tag" if step.ref.startswith(TAG) else "commit"
    refusal = f"{step.passed_over} older {kind}(s) got no run, since only the newest {MOST_FIRED} do"
    cause = Cause("change", f"before {_described(step)}")
    return Firing(cause, key=f"before {step.ref} {step.commit}", refusal=refusal)


def _touched(project: Project, workflow: Workflow, step: _Step) -> list[str] | None:
    """The changed files that the workflow watches. None means that the step does not fire it."""
    if step.ref.startswith(TAG):
        return []
    triggers = workflow.triggered_by("change")
    triggers = [trigger for trigger in triggers if watching.matches(step.ref, watching.patterns(project, trigger))]
    changed = _changed_files(project.repo, step.before, step.commit)
    if not triggers or not all(trigger.paths for trigger in triggers):
        return changed
    specs = [GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", path) for path in trigger.paths) for trigger in triggers]
    return [path for path in changed if any(spec.match_file(path) for spec in specs)] or None


@lru_cache(maxsize=MOST_FIRED)
def _changed_files(repo: Repo, before: str, commit: str) -> list[str]:
    if not before:
        return repo.git.paths("ls-tree", "-rz", "--name-only", commit)
    return repo.git.paths(
        "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", before, commit
    )


def _event(repo: Repo, step: _Step, touched: list[str]) -> dict[str, Any]:
    name = step.ref.partition("/")[2]
    is_tag = step.ref.startswith(TAG)
    return {
        "commit": step.commit,
        "branch": "" if is_tag else name,
        "tag": name if is_tag else "",
        "subject": repo.git("log", "-1", "--no-show-signature", "--format=%s", step.commit, "--"),
        "files": touched[:MOST_FILES],
    }


def _cause(step: _Step, event: dict[str, Any]) -> Cause:
    return Cause("change", _described(step), event=event)


def _described(step: _Step) -> str:
    if step.ref.startswith(TAG):
        return f"{step.commit[:12]} tagged {step.ref.removeprefix(TAG)}"
    return f"{step.commit[:12]} on {step.ref.removeprefix(BRANCH)}"


def _with_unused_key(state: State, workflow: Workflow, step: _Step, firing: Firing) -> tuple[Firing, bool]:
    """A branch may come to one commit several times, and each needs a run. Also says if this is the first."""
    for visit in count():
        keyed = replace(firing, key=f"{step.ref} {step.commit} {visit}")
        if not runs.find(state, run_id(workflow.name, keyed)):
            break
    return keyed, visit == 0
