"""`ua plan`: the agent reads the code, and proposes the items that reach a goal."""

import threading
from dataclasses import dataclass

from runner.agents.job import AgentJob, ExecuteJob, JobResult, Purpose
from runner.agents.output import report
from runner.agents.output.reply import UNAVAILABLE
from runner.agents.output.report import ProposedItem
from runner.backlog.item import BLOCKED, OPEN
from runner.core.errors import SetupError, UaError
from runner.core.formats.text import fenced, one_line
from runner.loop.round.context import LoopContext
from runner.loop.round.prompt import conventions
from runner.loop.wake import preflight
from runner.loop.wake.tally import unavailable
from runner.stable import edits
from runner.stable.absorbed import ancestor
from runner.stable.branch import Stable

MOST_GOAL_CHARACTERS = 200_000
LISTED = 300  # of the unfinished items, in the prompt
_SCHEMA = report.strict_object(items={"type": "array", "items": report.ITEM_SCHEMA})
_SHAPE = (
    '{"items": [{"title": "what to do", "motivation": "why", "acceptance": ["how to tell that it is done"], '
    '"depends_on": ["the title of an item that comes first"]}]}'
)


@dataclass(frozen=True)
class Plan:
    items: tuple[ProposedItem, ...]
    cost: float | None


def make_plan(stable: Stable, goal: str, stop: threading.Event, execute_job: ExecuteJob) -> Plan:
    _check_goal(goal)
    commit = _newest_code(stable)
    preflight.check_agents(stable.project, commit)
    with LoopContext(stable, stop, execute_job) as context, context.activities.line() as show:
        transcript = context.transcript()
        prompt = _prompt(stable, commit, stable.without_secrets(goal.strip()))
        job = AgentJob(Purpose.PLAN, "", 1, prompt, commit, stable.repo.objects.tree(commit), schema=_SCHEMA)
        show("the agent is reading the code")
        result = context.call_agent(job, context.agents, transcript)
        transcript.check_stop()
        items = report.read_items((result.reply.json or {}).get("items"), context.redact)
        transcript.note(item="plan", result="proposed" if items else "failed", summary=one_line(goal)[:200])
        if result.failure or not items:
            raise _no_plan(stable, result, report.last_words(result.reply, context.redact), transcript.id)
    return Plan(items, result.reply.cost)


def _check_goal(goal: str) -> None:
    if not goal.strip():
        raise SetupError("the goal is empty", 'say what you want, as in "Let people sign in by email"')
    if len(goal) > MOST_GOAL_CHARACTERS:
        raise SetupError(f"the goal is over {MOST_GOAL_CHARACTERS:,} characters", "plan one part of it at a time")


def _newest_code(stable: Stable) -> str:
    """Stable with the base's new commits, as the next round will find it if they merge cleanly."""
    tip = stable.tip()
    base = stable.base()
    if stable.contains(tip, base):
        return tip
    merged = stable.records.merge_code(ancestor(stable, tip, base), tip, base)
    return tip if merged.conflicts else stable.repo.objects.scratch_commit(merged.tree, tip, base)


def _no_plan(stable: Stable, result: JobResult, said: str, transcript_id: str) -> UaError:
    if result.reply.outcome in UNAVAILABLE:
        return unavailable(stable.project, result)
    cause = f"the agent {result.failure.cause}" if result.failure else "the agent proposed no items"
    return UaError(cause, f"nothing was added; see `ua log {transcript_id}`", said)


def _prompt(stable: Stable, commit: str, goal: str) -> str:
    parts = [
        "Read this repository's code, and plan how to reach the goal below. Change no file. "
        + conventions(stable.project, commit),
        f"## The goal\n\n{goal}",
        "## The plan\n\n"
        "Break it into as few items as will do. Another agent will do each one unattended, and will see only that item. "
        "So each must be small enough to review in minutes, name the files that matter, have acceptance criteria that "
        "a test can check, and leave the tests passing. Give an item a dependency only where it cannot be done without "
        "the other, since the rest are worked on at the same time. If the goal is too unclear to plan, give no items, "
        "and say what you need to know.",
    ]
    unfinished = [item for item in edits.live(stable).items.values() if item.status in (OPEN, BLOCKED)]
    if unfinished:
        titles = "\n".join(f"- {one_line(item.title)}" for item in unfinished[:LISTED])
        parts.append(f"## These are planned already; you may depend on them\n\n{titles}")
    parts.append(f"## End your answer with one JSON object\n\n{fenced(_SHAPE)}")
    return "\n\n".join(parts) + "\n"
