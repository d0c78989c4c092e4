"""Refilling an empty backlog: the agent proposes one item, along the directions that people gave."""

from collections.abc import Mapping

from runner.agents.job import AgentJob, Purpose
from runner.agents.output.reply import UNAVAILABLE, CallOutcome, Reply
from runner.backlog.backlog import Backlog
from runner.backlog.filing import letters_of
from runner.backlog.item import OPEN, Item, as_list
from runner.checks import secrets
from runner.core.errors import SetupError
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import fenced, one_line
from runner.loop.round.context import LoopContext
from runner.loop.round.ending import End, Ending
from runner.loop.round.prompt import conventions
from runner.stable.committer import Committer
from runner.workspace.transcript import Transcript

NAME = "ideas"
ATTEMPTS = 2
LISTED = 300  # of the latest items, in the prompt
_FIELDS = ("title", "motivation", "acceptance")
_SHAPE = '{"title": "what to do", "motivation": "why it matters", "acceptance": ["how to tell that it is done"]}'


def propose(context: LoopContext, tip: str) -> Ending:
    transcript = context.transcript()
    with context.activities.line() as show:
        show("the agent is looking for the next thing to do")
        ending = _ask_and_file(context, tip, transcript)
    transcript.note(item=ending.item_id, result=ending.end, summary=ending.detail)
    return ending


def _ask_and_file(context: LoopContext, tip: str, transcript: Transcript) -> Ending:
    refusal = ""
    for attempt in range(1, ATTEMPTS + 1):
        job = AgentJob(
            Purpose.PROPOSE, "", attempt, _prompt(context, tip, refusal), tip, context.repo.objects.tree(tip)
        )
        result = context.call_agent(job, context.agents, transcript)
        reply = result.reply
        transcript.check_stop()
        if reply.outcome in UNAVAILABLE:
            return Ending(End.DEFERRED, NAME, f"the agent is {reply.outcome.state}", unavailable=result)
        proposed = _proposal(reply, context.stable.backlog(tip), context.known_secrets())
        if isinstance(proposed, Item):
            return _file(context, proposed, transcript)
        refusal = proposed.cause
        if not context.meter.allows():
            break
    return Ending(End.REFUSED, NAME, f"{refusal} (transcript {transcript.id})")


def _file(context: LoopContext, item: Item, transcript: Transcript) -> Ending:
    stable = context.stable
    committer = Committer(stable, transcript)

    def commit_on(tip: str) -> str | None:
        backlog = stable.backlog(tip)
        if item.id in backlog.items:
            return None
        with_item = stable.records.parse(backlog.put(item).data, "the proposal")
        return committer.edit(tip, with_item, committer.subject("backlog", item.id, "propose"))

    try:
        stable.advance(commit_on)
    except SetupError as error:
        return Ending(End.REFUSED, NAME, error.message)
    return Ending(End.PROPOSED, item.id, item.title)


def _proposal(reply: Reply, backlog: Backlog, known_secrets: Mapping[str, str]) -> Item | Failure:
    """It takes three fields and no other, so an agent cannot set `check`."""
    if reply.outcome != CallOutcome.FINISHED:
        return Failure(FailedAt.AGENT, f"the agent {reply.outcome}")
    given = reply.json or {}
    for name in _FIELDS:
        texts = as_list(given.get(name))
        if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
            return Failure(FailedAt.PROPOSAL, f"the proposal has no {name}")
    all_text = "\n".join(text for name in _FIELDS for text in as_list(given[name]))
    secret = secrets.describe(all_text.encode(errors="replace"), known_secrets)
    if secret:
        return Failure(FailedAt.SECRETS, f"the proposal holds {secret}")
    title = one_line(" ".join(as_list(given["title"])))
    for item in backlog.items.values():
        if letters_of(item.title) == letters_of(title) or item.id == str(given.get("id")):
            return Failure(FailedAt.PROPOSAL, f"the proposal repeats the item {item.id}")
    fields = {name: given[name] for name in _FIELDS}
    return Item({"id": backlog.fresh_id(title), **fields, "title": title, "status": OPEN})


def _prompt(context: LoopContext, tip: str, refusal: str) -> str:
    directions = "\n".join(f"- {line}" for line in context.config.directions)
    parts = [
        "This repository's backlog is empty. Read the code, and propose the one small change that is most worth making. "
        f"Change no file. {conventions(context.project, tip)}",
        f"## It must serve one of these directions\n\n{directions}",
    ]
    latest = list(context.stable.backlog(tip).items.values())[-LISTED:]
    if latest:
        titles = "\n".join(f"- {one_line(item.title)} ({item.status})" for item in latest)
        parts.append(f"## It must not repeat these\n\n{titles}")
    parts.append(f"## End your answer with one JSON object\n\n{fenced(_SHAPE)}")
    if refusal:
        parts.append(f"Your last answer was refused: {refusal}.")
    return "\n\n".join(parts) + "\n"
