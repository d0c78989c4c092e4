"""Running the gate again on commits that the log says passed it."""

import logging
from collections.abc import Iterator, Sequence

from runner.core.project.project import Project
from runner.iterations.history import Commit
from runner.iterations.lint import Finding
from runner.loop.round.context import LoopContext
from runner.loop.wake.preflight import check_installed
from runner.stable.branch import Stable
from runner.workspace.access import Role

log = logging.getLogger(__name__)


def replayed(project: Project, landed: Sequence[tuple[int, Commit]]) -> Iterator[Finding]:
    project.config.require_gate()
    with LoopContext(Stable(project)) as context:
        for line_number, commit in landed:
            short_id = commit.id[:12]
            check_installed(project, commit.id, Role.GATE, project.config.gate)
            log.info(f"running the gate on {short_id} {commit.subject}")
            transcript = context.transcript()
            failure = context.gates.run(commit.id, transcript)
            transcript.note(item=short_id, result="red" if failure else "green", summary="replay")
            if failure:
                yield Finding(line_number, "replay", f"{short_id} fails at {failure}; see `ua log {transcript.id}`")
