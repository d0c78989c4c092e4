"""What an item's agent has said of its work, over all of a round's calls."""

from dataclasses import replace

from runner.agents.job import JobResult, Purpose
from runner.agents.output.reply import CallOutcome
from runner.agents.output.report import AgentReport, Outcome, last_words, read_report
from runner.agents.presets import PRESETS
from runner.loop.records.work import Work
from runner.loop.round.context import LoopContext
from runner.workspace.transcript import Transcript


def report_after(call: JobResult, work: Work, context: LoopContext, transcript: Transcript) -> AgentReport:
    """What a repair or a resolution does not say again still stands."""
    if call.reply.outcome != CallOutcome.FINISHED:
        return work.report
    earlier = work.report if work.report.outcome == Outcome.DONE else AgentReport()
    given = read_report(call.reply, context.redact, earlier)
    words = "" if given else last_words(call.reply, context.redact)
    transcript.note(said=words)
    if given and given.outcome != Outcome.DONE:
        return given
    has_changed = call.tree != context.repo.objects.tree(work.base)
    if words and not has_changed:
        return replace(earlier, outcome=Outcome.QUESTION, question=words)
    if work.due == Purpose.RESOLVE:
        return replace(earlier, tests_changed=(given or earlier).tests_changed or earlier.tests_changed)
    return given or replace(earlier, is_missing=call.agent in PRESETS)  # an own command need not report
