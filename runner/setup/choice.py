"""Choosing among the proposals for a project, by trying them."""

import logging
import shlex

from runner.core.errors import SetupError
from runner.core.git.tracked import Tracked
from runner.core.project.project import Project
from runner.setup import advice
from runner.setup.proposals.proposal import Proposal
from runner.setup.run_tests_trial import HOW_TO_COUNT, UNCOUNTED
from runner.setup.trial import Tried, tried

log = logging.getLogger(__name__)


def best(project: Project, commit: str, candidates: list[Proposal], must_pass: bool) -> Proposal:
    chosen = min(_trials(project, commit, candidates, must_pass), key=_rank)
    if not chosen.failure:
        if chosen.gate.tests.count is None:
            log.warning(f"{UNCOUNTED}; {HOW_TO_COUNT}")
        return chosen.proposal
    proposal = chosen.proposal
    trouble = f"a clean checkout of {project.config.branches.base} fails at {chosen.failure}"
    tips = [advice.about_env(proposal, Tracked(project.repo, commit)), advice.about_failing_tests(chosen.gate.tests)]
    if not must_pass:
        log.warning(f"{trouble}, so nothing can land yet; see `ua log {chosen.transcript_id}`, or run `ua doctor`")
        for tip in filter(None, tips):
            log.warning(tip)
        return proposal
    as_it_is = shlex.join(["ua", "init", "--gate", proposal.gate, "--setup", proposal.setup])
    hint = f"nothing was written. Fix that, or change these commands, which are written even if they fail: {as_it_is}"
    raise SetupError(trouble, "\n  hint: ".join(filter(None, [hint, *tips])), chosen.failure.output)


def _trials(project: Project, commit: str, candidates: list[Proposal], wants_count: bool) -> list[Tried]:
    """Until one passes and counts its tests, since a command that counts none may be only a demo.

    Each keeps the commands that have passed so far. One that cannot keep an earlier gate does not replace it.
    """
    trials: list[Tried] = []
    for candidate in candidates:
        gates = [trial.proposal.tests for trial in trials if not trial.failure]
        if candidate.tests in gates:
            continue
        log.info(f"trying on a clean checkout of {project.config.branches.base}, from {candidate.source}:")
        passed = [command for trial in trials for command in trial.passed_commands]
        trial = tried(project, commit, candidate.keeping(passed))
        if not set(gates) <= set(trial.passed_commands):
            continue
        trials.append(trial)
        if not trial.failure and (trial.gate.tests.count or not wants_count):
            break
    return trials


def _rank(trial: Tried) -> int:
    """The lowest is the best."""
    if not trial.failure and trial.gate.tests.count:
        return 0
    if trial.failure and trial.gate.tests.fails_in_part:
        return 1
    if not trial.failure:
        return 2
    return 3
