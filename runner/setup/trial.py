"""Trying a proposal on a clean checkout, as the loop would run it."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

from runner.checks import scripts
from runner.checks.inputs import GateResult, StackInput
from runner.core.failure import FailedAt, Failure
from runner.core.formats.clock import span
from runner.core.formats.text import count
from runner.core.git.tracked import Tracked
from runner.core.project.project import Project
from runner.landing.gates.pool import GatePool
from runner.loop.wake import shut_out
from runner.setup.advice import telling_line
from runner.setup.proposals.proposal import Proposal
from runner.setup.run_tests_trial import try_run_tests
from runner.stable.branch import Stable
from runner.testsuite import commands, counts
from runner.testsuite.results import Results
from runner.workspace.transcript import Transcript

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tried:
    proposal: Proposal  # less the side checks that failed, and with a `run_tests` if one works
    gate: GateResult
    transcript_id: str

    @property
    def failure(self) -> Failure | None:
        return self.gate.failure

    @property
    def passed_commands(self) -> list[str]:
        if self.failure and self.failure.step == FailedAt.SETUP:
            return []
        checks = [check.command for check in self.proposal.checks]
        return checks if self.failure else [*checks, self.proposal.tests]


def tried(project: Project, commit: str, proposal: Proposal) -> Tried:
    result = _once(project, commit, proposal)
    needs = shut_out.find(
        _proposed(project, proposal), commit, result.gate, Transcript(project.repo, id=result.transcript_id)
    )
    if needs and needs.is_enough:
        log.warning(f"{needs.symptom}, so it gets `{needs.line}`")
        proposal = replace(proposal, opening=needs.opening, sandbox=needs.line)
        result = _once(project, commit, proposal)
    elif needs:
        log.warning(needs.error().told)
    while not result.failure and result.proposal.checks != proposal.checks:
        log.info("once more, without what failed:")
        proposal = result.proposal
        result = _once(project, commit, proposal)
    return result


def _once(project: Project, commit: str, proposal: Proposal) -> Tried:
    run_tests = _run_tests_for(proposal, Tracked(project.repo, commit))
    stable = Stable(_proposed(project, proposal, run_tests))
    transcript = Transcript(project.repo)
    with closing(GatePool(stable)) as gates, gates.take() as gate, gate.laid_out(commit, transcript) as stack:
        passing = list(proposal.checks)
        failure = _told(proposal.setup, scripts.setup, stack)
        if not failure:
            passing = [check for check in proposal.checks if _passes(check.command, stack)]
            failure = _told(proposal.tests, scripts.gate, stack)
            _tell_counts(stack)
        if len(passing) < len(proposal.checks):
            log.info(f"a check that fails already is left out; see why with `ua log {transcript.id}`")
            proposal = replace(proposal, checks=tuple(passing))
        elif not failure:
            proposal = replace(proposal, run_tests=run_tests if _run_tests_works(stack) else "")
    transcript.note(item=project.config.branches.base, result="red" if failure else "green", summary="ua init")
    return Tried(proposal, GateResult(failure, stack.gate.results if stack.gate else Results()), transcript.id)


def _proposed(project: Project, proposal: Proposal, run_tests: str = "") -> Project:
    sandbox = project.config.sandbox.plus(proposal.opening)
    config = replace(project.config, setup=proposal.setup, gate=proposal.tests, run_tests=run_tests, sandbox=sandbox)
    return replace(project, config=config)


def _run_tests_for(proposal: Proposal, tracked: Tracked) -> str:
    return commands.derived(proposal.tests, [], tracked) or commands.derived(proposal.runner, [], tracked)


def _run_tests_works(stack: StackInput) -> bool:
    run_tests = stack.steps.project.config.run_tests
    shown = try_run_tests(stack) if run_tests else None
    if not shown:
        return False
    log.info(f"  $ {run_tests}")
    log.info(f"    {shown.words}" if shown.works else f"    {shown.words}, so it is left out")
    return shown.works


def _tell_counts(stack: StackInput) -> None:
    assert stack.gate
    results = stack.gate.results
    if results.count is None:
        return
    skipped = results.skipped.total() if results.are_named else counts.skipped(stack.gate.output)
    parts = [f"{count(results.count, 'test')} passed"]
    if results.failed:
        parts.append(f"{results.failed.total()} failed")
    if skipped:
        parts.append(f"{skipped} skipped")
    log.info(f"    {', '.join(parts)}")


def _passes(command: str, stack: StackInput) -> bool:
    return not _told(command, scripts.item_check, replace(stack, item_check=command))


def _told(script: str, run: Callable[[StackInput], Failure | None], stack: StackInput) -> Failure | None:
    if not script:
        return None
    log.info(f"  $ {script}")
    started = time.monotonic()
    failure = run(stack)
    log.info(f"    {failure.cause if failure else 'passed'} ({span(time.monotonic() - started)})")
    if failure and failure.output.strip():
        log.info(f"    | {telling_line(failure.output)}")
    return failure
