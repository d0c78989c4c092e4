"""A call of an agent, through the same code as the loop's."""

import json
import time
from dataclasses import replace
from functools import partial

from runner.agents.call import call, needs_of
from runner.agents.keys import known_secrets
from runner.agents.output import reply as replies
from runner.agents.output.reply import Reply
from runner.agents.presets.preset import CallRequest
from runner.core.formats import templates
from runner.core.formats.text import fenced
from runner.core.git.repo import OWNER_FILE
from runner.core.project.config import Opening
from runner.core.project.project import Project
from runner.workflows.checkout.run_checkout import require_commit
from runner.workflows.tasks.attempt import Attempt, AttemptResult, failed
from runner.workspace import steps
from runner.workspace.checkout import Checkout, claim
from runner.workspace.git_folder import as_in_a_clone
from runner.workspace.transcript import Step, Transcript


def perform(attempt: Attempt) -> AttemptResult:
    context = attempt.context
    config = attempt.config
    agent = config.agents.get(attempt.task.agent) or config.require_agent()
    prompt = _prompt(attempt)
    log_file = context.folder.log_file(attempt.job.key)
    masks = partial(_known_secrets, attempt)
    transcript = Transcript(context.project.repo, masks, stop=context.stop, owner=attempt.owner, file=log_file)
    env = attempt.env | {"UA_PURPOSE": "task"}
    del env["PATH"]  # it leads into the person's checkout
    with claim(context.project.repo, "task") as checkout:
        if not attempt.task.cwd:
            _lay_out(context.project, checkout, attempt.job.facts.place.commit)
        with steps.job(context.project, checkout, transcript, needs_of(agent)) as task_steps:
            request = CallRequest.within(task_steps, prompt, attempt.timeout, (), config.max_cost)
            if attempt.task.cwd:
                request = replace(request, cwd=attempt.cwd)
            (request.folder / "ua").symlink_to(context.own_program)
            reply, step = call(agent, request, task_steps, env, _opening(attempt))
    context.check_stop()
    return replace(_result_of(attempt, reply, step), cost=reply.cost or 0)


def _lay_out(project: Project, checkout: Checkout, commit: str) -> None:
    """The run's commit, or else the base."""
    if commit:
        require_commit(project, commit)
    commit = commit or project.repo.commit(project.base_ref) or project.repo.commit("HEAD") or ""
    if commit:
        checkout.lay_out_fresh(commit)
        checkout.show(as_in_a_clone(project, commit))
    else:
        checkout.wipe()


def _opening(attempt: Attempt) -> Opening:
    """It reads its run's own files, and writes its `cwd`. It can read a `.git` in there, and not change it."""
    read = [str(attempt.context.folder.path), str(attempt.context.own_program)]
    if not attempt.task.cwd:
        return Opening(read=tuple(read))
    git_folder = attempt.cwd / ".git"
    if not git_folder.is_symlink():  # an earlier agent could have pointed it at a key store
        read.append(str(git_folder))
    if attempt.job.facts.place.checkout and (git_folder / OWNER_FILE).exists():  # what that `.git` borrows
        repo = attempt.context.project.repo
        read += map(str, [repo.common / "config", *repo.object_folders])
    return Opening(read=tuple(read), write=(str(attempt.cwd),))


def _prompt(attempt: Attempt) -> str:
    task = attempt.task
    case = attempt.job.facts.cause.case
    given = templates.render(task.input, attempt.scope)
    parts = []
    if task.agent and task.agent not in attempt.config.agents:
        parts.append(f"Your role: {task.agent}.")
    default = f"Do this task unattended, and answer with its result: {task.name or task.id}"
    parts.append(attempt.scope.fill(task.prompt) or default)
    if task.description and not task.prompt:
        parts.append(task.description)
    if given is not None:
        text = given if isinstance(given, str) else _pretty(given)
        parts.append(f"## Input\n\n{fenced(text)}")
    if case and "case.context" not in task.prompt:
        parts.append(case.context)
    if attempt.job.keys:
        shape = json.dumps(dict.fromkeys(attempt.job.keys, "…"), ensure_ascii=False)
        parts.append(f"## End your answer with one JSON object that has these keys\n\n{fenced(shape)}")
    return "\n\n".join(part.strip("\n") for part in parts) + "\n"


def _pretty(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _result_of(attempt: Attempt, reply: Reply, step: Step) -> AttemptResult:
    if reply.outcome != replies.CallOutcome.FINISHED:
        return _failure(reply, step)
    answer = reply.json or {}
    for key in attempt.job.keys:
        if key not in answer:
            return failed(f"the agent's answer is not JSON with the key {key}")
    output = _pretty(answer) if attempt.job.keys else reply.message
    attempt.out(output.encode(errors="replace") + b"\n")
    return AttemptResult()


def _failure(reply: Reply, step: Step) -> AttemptResult:
    if reply.outcome in replies.UNAVAILABLE:
        wait = 0.0
        if reply.resets_at:
            wait = reply.resets_at - time.time()
        needs_login = reply.outcome == replies.CallOutcome.LOGIN
        return failed(f"the agent is {reply.outcome.state}", permanent=needs_login, retry_after=wait)
    if reply.outcome == replies.CallOutcome.CAPPED:
        return failed("the agent reached max_cost", permanent=True)
    if step.exit.ok:
        return failed("the agent reported a failure")
    return failed(f"the agent {step.exit}")


def _known_secrets(attempt: Attempt) -> dict[str, str]:
    return dict.fromkeys(attempt.masks, "a secret") | known_secrets(attempt.context.secrets)
