"""What git knows that can fire a workflow: who made a commit or a tag, and new lines of the loop's log."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from runner.core.errors import SetupError
from runner.core.git.state import State, digest
from runner.core.project.project import Project
from runner.iterations import log, subjects
from runner.scheduler import watching
from runner.stable.branch import Stable
from runner.stable.changes import message_of
from runner.workflows.checkout import run_checkout
from runner.workflows.store.causes import Chain
from runner.workflows.store.events import Event, chain_of
from runner.workflows.tasks.attempt import REFLOG_MARK
from runner.workflows.tasks.backlog import FILED_BY

FRESH = 3600  # seconds for which a line is still news to a trigger that is seen for the first time


# A run that only fetches, pulls or checks out a commit has not made it.
_MADE_BY_RUN = re.compile(
    rf"^(\w+) {REFLOG_MARK} (\w+)(?! \((?:start|finish|abort)\))(?: \(\w+\))?: "
    r"(?!Fast-forward|fast-forward|storing|updating)",
    re.MULTILINE,
)
_REFLOG_LINE = re.compile(r"^\w+ (\w+) [^\t\n]*\t", re.MULTILINE)
# After the mark, `git tag` writes the commit's subject in brackets, and `git fetch` a colon.
_TAGGED_BY_RUN = re.compile(rf"^refs/(tags/\S+) \w+ (\w+) [^\t\n]*\t{REFLOG_MARK} (\w+) \(", re.MULTILINE)


class Makers:
    def __init__(self, state: State, project: Project) -> None:
        self._state = state
        self._project = project

    def of_commit(self, commit: str) -> Chain:
        """That of the run whose task made the commit, or filed its item."""
        item_id = subjects.item_in(message_of(self._project.repo, commit))
        if item_id:
            return _filed_by(self._state, self._project, item_id)
        return chain_of(self._state, self._runs_by_commit.get(commit, ""))

    def of_tag(self, ref: str) -> Chain:
        """That of the run whose task made the tag, as it is now."""
        name = ref.removeprefix(watching.TAG)
        target = self._project.repo.objects.id(watching.tag_folder(self._project) + name) or ""
        return chain_of(self._state, self._runs_by_tag.get((ref, target), ""))

    @cached_property
    def _private_reflogs(self) -> str:
        return os.fsdecode(b"\n".join(run_checkout.reflogs(self._project.repo)))

    @cached_property
    def _runs_by_tag(self) -> dict[tuple[str, str], str]:
        own = os.fsdecode(run_checkout.tag_reflogs(self._project.repo.common))
        found = _TAGGED_BY_RUN.findall(f"{own}\n{self._private_reflogs}")
        return {(ref, target): run_id for ref, target, run_id in found}

    @cached_property
    def _runs_by_commit(self) -> dict[str, str]:
        repo = self._project.repo
        but_tags = ("--exclude=refs/tags/*", "--all")
        own = repo.git.ask("log", "-g", *but_tags, f"--grep-reflog=^{REFLOG_MARK} ", "--format=%H %gs") or ""
        private = _REFLOG_LINE.sub(r"\1 ", self._private_reflogs)
        return dict(_MADE_BY_RUN.findall(f"{own}\n{private}"))


def _filed_by(state: State, project: Project, item_id: str) -> Chain:
    with suppress(SetupError):
        item = _stable(project).backlog().items.get(item_id)
        if item:
            run_id, _, _task = str(item.fields.get(FILED_BY, "")).partition("/")
            return chain_of(state, run_id)
    return Chain()


def log_blob(project: Project) -> str:
    with suppress(SetupError):
        return project.repo.objects.id(f"{_stable(project).tip()}:{log.PATH}") or ""
    return ""


def logged(state: State, project: Project, seen: int | None, path: str) -> tuple[int, list[Event]]:
    """How many lines the log has, and the events of those past `seen`.

    At first sight, those count that were written lately, and with the workflow's file already there.
    """
    lines = _log_lines(project)
    if seen is None:
        news = [line for line in lines if _is_news_at_first_sight(project, line, path)]
    else:
        news = list(lines[seen:])
    events = []
    for line in news:
        chain = _filed_by(state, project, line.id)
        events.append(Event(f"item.{line.result}", line._asdict(), chain=chain, id=digest(*line)))
    return len(lines), events


def _log_lines(project: Project) -> Sequence[log.Line]:
    stable = _stable(project)
    if not log_blob(project):
        return ()
    return stable.records.log(stable.tip()).lines


def _is_news_at_first_sight(project: Project, line: log.Line, path: str) -> bool:
    is_fresh = (line.time or 0) > time.time() - FRESH
    if not is_fresh or not line.commit.isalnum():
        return False
    return bool(project.repo.objects.id(f"{line.commit}:{path}"))


@lru_cache(maxsize=1)
def _stable(project: Project) -> Stable:
    return Stable(project)
