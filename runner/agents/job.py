"""An agent's job: from a prompt and a commit to a tree. Jobs and results hold only plain values."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from runner.agents.call import call, needs_of
from runner.agents.output.reply import CallOutcome, Reply
from runner.agents.presets import PRESETS
from runner.agents.presets.preset import CallRequest
from runner.core.errors import SetupError
from runner.core.failure import FailedAt, Failure
from runner.core.git.command import GitError
from runner.core.project import disk
from runner.core.project.config import Agent, Opening
from runner.core.project.project import Project
from runner.workspace import snapshot, steps
from runner.workspace.checkout import Checkout, claim
from runner.workspace.git_folder import as_in_a_clone
from runner.workspace.hooks import has_hook, run_hooks
from runner.workspace.setup import Prepared, copy_ignored_notes, prepare
from runner.workspace.transcript import Step, Transcript

_HOOK_RUNS = 3
_MOST_NAMED = 20
_LEFT_OUT = "That has been left out, and the rest of your work is in the files."


class Purpose(StrEnum):
    """The agent gets it as `UA_PURPOSE`."""

    IMPLEMENT = "implement"
    REVISE = "revise"
    REPAIR = "repair"
    RESOLVE = "resolve"
    PROPOSE = "propose"
    REVIEW = "review"
    PLAN = "plan"

    @property
    def only_reads(self) -> bool:
        return self in (Purpose.PROPOSE, Purpose.REVIEW, Purpose.PLAN)


@dataclass(frozen=True)
class AgentJob:
    purpose: Purpose
    item_id: str
    attempt: int
    prompt: str
    base: str  # the commit that the result is measured from
    start: str  # the tree to start from, which may hold earlier work
    check: str = ""  # the item's own, which the agent may run as it may the gate
    max_cost: float | None = None
    agent: str = "agent.1"  # its place in the configuration, since a worker reads its own
    schema: dict[str, Any] | None = None  # of the object that its answer must end with


@dataclass(frozen=True)
class JobResult:
    reply: Reply
    tree: str
    seconds: float
    failure: Failure | None = None
    agent: str = ""  # the name of the one that answered
    disk_shortage: str = ""  # it ends the wake, once the call's cost is recorded


ExecuteJob = Callable[[AgentJob, Project, Checkout, Transcript], JobResult]


def execute(job: AgentJob, project: Project, workspace: Checkout, transcript: Transcript) -> JobResult:
    config = project.config
    agent = config.agent_at(job.agent)
    if job.purpose == Purpose.REVIEW:
        return _review(job, agent, project, transcript)
    if job.purpose.only_reads:
        return _read_and_answer(job, agent, project, transcript)
    with _set_up(job, agent, project, workspace, transcript) as (job_steps, prepared):
        reply, step = _call(job, agent, job_steps, [check for check in (config.gate, job.check) if check])
        shortage = disk.shortage(project.repo)
    if shortage:  # its work may be cut short, whatever it says
        return JobResult(reply, job.start, step.exit.seconds, disk_shortage=shortage)
    tree, failure = _collect(job, workspace, agent, prepared)
    failure = failure or _failure_of_call(reply, step)
    if not failure and tree != project.repo.objects.tree(job.base) and has_hook(project.repo, "pre-commit"):
        tree, failure = _run_pre_commit(replace(job, start=tree), project, workspace, transcript, prepared)
    return JobResult(reply, tree, step.exit.seconds, failure)


def _read_and_answer(job: AgentJob, agent: Agent, project: Project, transcript: Transcript) -> JobResult:
    """In a checkout that no working agent has touched, and from which nothing is taken."""
    with claim(project.repo, "read") as checkout:
        checkout.lay_out_fresh(job.start)
        copy_ignored_notes(checkout, job.start)
        _show_base(job, project, checkout)
        with steps.job(project, checkout, transcript, needs_of(agent)) as job_steps:
            reply, step = _call(job, agent, job_steps, checks=[])
    return JobResult(reply, job.start, step.exit.seconds, _failure_of_call(reply, step))


def _review(job: AgentJob, agent: Agent, project: Project, transcript: Transcript) -> JobResult:
    """As for reading, but set up, so that the reviewer can run the change. Only what `setup` made stays for the next."""
    commit = project.repo.objects.scratch_commit(job.start, job.base)
    with (
        claim(project.repo, "review") as checkout,
        steps.job(project, checkout, transcript, needs_of(agent)) as job_steps,
    ):
        prepared = prepare(job_steps, commit)  # should that fail, the change can still be read
        checkout.lay_out_fresh(job.start, prepared.keep)
        copy_ignored_notes(checkout, job.start)
        _show_base(job, project, checkout)
        reply, step = _call(job, agent, job_steps, checks=[project.config.gate])
    return JobResult(reply, job.start, step.exit.seconds, _failure_of_call(reply, step))


def _call(job: AgentJob, agent: Agent, job_steps: steps.Steps, checks: list[str]) -> tuple[Reply, Step]:
    timeout = job_steps.project.config.agent_timeout
    request = CallRequest.within(job_steps, job.prompt, timeout, checks, job.max_cost)
    request = replace(request, schema=job.schema, read_only=_is_read_only(job.purpose, agent))
    env = {"UA_ITEM_ID": job.item_id, "UA_ATTEMPT": str(job.attempt), "UA_PURPOSE": job.purpose.value}
    return call(agent, request, job_steps, env, Opening())


def _is_read_only(purpose: Purpose, agent: Agent) -> bool:
    """A program's mode for reading runs no code, which a reviewer must."""
    if purpose == Purpose.REVIEW and agent.preset:
        return not PRESETS[agent.preset].runs_commands
    return purpose.only_reads


def _collect(job: AgentJob, workspace: Checkout, agent: Agent | None, prepared: Prepared) -> tuple[str, Failure | None]:
    """The tree of what was left in the workspace."""
    if not workspace.intact:
        return job.start, Failure(FailedAt.AGENT, "its workspace was deleted")
    try:
        if agent and agent.preset and PRESETS[agent.preset].litter:
            workspace.git("clean", "-fdq", "--", *PRESETS[agent.preset].litter)
        taken = snapshot.take(workspace, leave_out=prepared.unignored)
    except GitError as error:
        return job.start, Failure(FailedAt.AGENT, "it left files that git cannot add", error.message)
    if not taken.left_out:
        return taken.tree, None
    found = "\n".join(taken.left_out[:_MOST_NAMED])
    return taken.tree, Failure(
        FailedAt.AGENT, "it left what is too large, too deep or unreadable", f"{found}\n{_LEFT_OUT}"
    )


def _failure_of_call(reply: Reply, step: Step) -> Failure | None:
    if reply.outcome == CallOutcome.FINISHED:
        return None
    if step.exit.ok:
        return Failure(FailedAt.AGENT, "reported a failure", step.output)
    return step.as_failure(FailedAt.AGENT)


def _run_pre_commit(
    job: AgentJob, project: Project, workspace: Checkout, transcript: Transcript, prepared: Prepared
) -> tuple[str, Failure | None]:
    """A hook that fixes files and exits 1 gets another run on its own fixes, as a person would give it."""
    for _ in range(_HOOK_RUNS):
        _show_base(job, project, workspace)
        with steps.job(project, workspace, transcript) as hook_steps:
            refusal = run_hooks(hook_steps, "pre-commit")
        tree, failure = _collect(job, workspace, None, prepared)
        if not refusal or failure or tree == job.start:
            break
        job = replace(job, start=tree)
    return tree, refusal.as_failure(FailedAt.PRE_COMMIT) if refusal else failure


@contextmanager
def _set_up(
    job: AgentJob, agent: Agent, project: Project, workspace: Checkout, transcript: Transcript
) -> Iterator[tuple[steps.Steps, Prepared]]:
    """An earlier agent may have damaged a package cache, so a `setup` that fails is tried once with empty ones."""
    config = project.config
    for _ in range(2):
        with steps.job(project, workspace, transcript, needs_of(agent)) as job_steps:
            prepared = prepare(job_steps, job.base)
            if not prepared.failure:
                yield job_steps, _lay_out(job, project, workspace, prepared)
                return
        workspace.empty_caches()
    assert prepared.failure
    raise SetupError(
        f"`{config.setup}` {prepared.failure.ending} on {config.branches.stable}",
        "fix `setup` in .ua/config.yaml, or what it needs; `ua doctor` tells if the sandbox is in its way",
        prepared.failure.output,
    )


def _lay_out(job: AgentJob, project: Project, workspace: Checkout, prepared: Prepared) -> Prepared:
    if job.start != workspace.repo.objects.tree(job.base):
        workspace.lay_out(job.start, prepared.keep)
    _show_base(job, project, workspace)
    return replace(prepared, unignored=[*prepared.unignored, *copy_ignored_notes(workspace, job.start)])


def _show_base(job: AgentJob, project: Project, workspace: Checkout) -> None:
    branches = project.config.branches
    workspace.show(as_in_a_clone(project, job.base, branches.probe, {branches.stable: job.base}))
