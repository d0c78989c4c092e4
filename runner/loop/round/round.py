"""A round: one try at an item. It carries out the steps that `decisions.py` gives, until one ends it."""

import threading
from contextlib import closing

from runner.agents.job import Purpose
from runner.backlog import filing
from runner.backlog.item import Item
from runner.checks.inputs import HeadInput
from runner.checks.lists import HEAD
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import one_line
from runner.core.git.diff import Diff
from runner.core.process.pulse import PULSE
from runner.core.project import disk
from runner.landing.entries import Change
from runner.landing.gates.gate import GateJob
from runner.landing.submission import Submission
from runner.loop.records import work as kept_work
from runner.loop.records.choose import failures
from runner.loop.records.work import Work
from runner.loop.round import subjects, tryout
from runner.loop.round.candidate import Candidate
from runner.loop.round.context import LoopContext
from runner.loop.round.decisions import Progress, Rules, Step, next_step
from runner.loop.round.ending import Ending
from runner.loop.round.endings import RoundEndings
from runner.loop.round.prompt import asked, prompt
from runner.loop.round.reporting import report_after
from runner.loop.round.request import Request
from runner.loop.round.revision import Revision
from runner.loop.round.roster import places_for
from runner.loop.round.stable_health import StableHealth
from runner.workspace import transcript
from runner.workspace.transcript import Transcript

RESOLUTIONS = 3
_ACTIVITY = {
    Purpose.IMPLEMENT: "the agent is working",
    Purpose.REVISE: "the agent is revising",
    Purpose.REPAIR: "the agent is repairing",
    Purpose.RESOLVE: "the agent is resolving a conflict",
}
_WITHOUT_AGENT = (Step.CHECK_FILES, Step.RUN_TESTS, Step.QUEUE, Step.HOLD)


class Round:
    def __init__(
        self,
        context: LoopContext,
        request: Request,
        health: StableHealth,
        news: threading.Event,
        transcript: Transcript,
    ) -> None:
        """`news` is set when the round no longer needs an agent."""
        self.needs_agent = True
        self._context = context
        self._stable = context.stable
        self._request = request
        self._health = health
        self._news = news
        item = request.item
        self._agents = places_for(context.config, item, failures(item, self._stable.records.log(self._stable.tip())))
        self._transcript = transcript
        revision = Revision(self._stable, item)
        work = revision.start(kept_work.pick_up(self._stable, item))
        progress = Progress(Rules(bool(context.config.reviewer), RESOLUTIONS), work)
        self._candidate = Candidate(context, item.id, self._transcript, progress, revision)
        self._end = RoundEndings(self._candidate, request)

    @property
    def item(self) -> Item:
        return self._request.item

    @property
    def work(self) -> Work:
        return self._candidate.work

    def play(self) -> Ending:
        candidate = self._candidate
        self._transcript.note(item=self.item.id, title=self.item.title, result="unfinished")
        with closing(candidate):
            subjects.try_title(candidate.committer, self.item)
            ending = None
            if candidate.work.transcript_id:
                candidate.show("going on with the work that was kept")
            elif filing.parts_of(self.item):
                ending = self._check_parts()
            while not ending:
                ending = self._take(next_step(candidate.progress))
        self._transcript.note(result=ending.end, summary=ending.detail, cost=candidate.work.spent.cost)
        return ending

    def _take(self, step: Step) -> Ending | None:
        PULSE.note()
        if self._transcript.cancel.is_set():
            return self._end.unwanted()
        if step in _WITHOUT_AGENT:
            self._release_agent()
        match step:
            case Step.CALL_AGENT:
                return self._call_agent()
            case Step.FOLLOW_REPORT:
                return self._end.as_reported()
            case Step.CHECK_FILES:
                self._candidate.check_files(self._diff)
            case Step.RUN_TESTS:
                tryout.run(self._candidate, self.item)
            case Step.REVIEW:
                return self._review()
            case Step.QUEUE:
                return self._land()
            case Step.HOLD:
                return self._hold()
            case Step.REPAIR | Step.GIVE_UP:
                return self._after_failure(step)
        return None

    @property
    def _diff(self) -> Diff:
        work = self._candidate.work
        return self._candidate.diff_between(work.base, work.tree)

    def _release_agent(self) -> None:
        if self.needs_agent:
            self.needs_agent = False
            self._news.set()

    def _check_parts(self) -> Ending | None:
        """The parts of this item have landed, so only its own check is left."""
        candidate = self._candidate
        self._release_agent()
        while True:
            checked = self._stable.tip()
            if self.item.check:
                candidate.show("its parts are done; running its check")
                failure = self._context.gates.run(checked, self._transcript, self.item.check)
                if failure:
                    candidate.go_on(candidate.progress.moved(checked, self._stable.repo.objects.tree(checked)))
                    candidate.object(failure)
                    return None
            ending = self._end.done_by_parts(checked)
            if ending:
                return ending

    def _call_agent(self) -> Ending | None:
        candidate = self._candidate
        work = candidate.work
        assert work.due
        ending = self._end.if_too_dear()
        if ending:
            return ending
        self.needs_agent = True
        candidate.show(_ACTIVITY[work.due])
        red = self._health.known(work.base)
        text = prompt(self._stable, self.item, work, candidate.revision, red.failure if red else None)
        result = candidate.call_agent(self.item.id, text, self._agents, self.item.check)
        candidate.go_on(candidate.progress.called(result, report_after(result, work, self._context, self._transcript)))
        self._transcript.check_stop()
        if not candidate.was_capped(result):  # then the call is still due, and finds the cap used
            candidate.go_on(candidate.progress.failed(result.failure))
        return self._end.if_unavailable(result)

    def _review(self) -> Ending | None:
        candidate = self._candidate
        if candidate.work.verdict:
            candidate.weigh_verdict(candidate.work.verdict)
            return None
        ending = self._end.if_too_dear()
        if ending:
            return ending
        self.needs_agent = True
        said = candidate.work.report.summary or transcript.facts(self._stable.repo, self._transcript.id).get("said", "")
        return self._end.if_unavailable(
            candidate.call_reviewer(self.item.id, asked(self.item), said, candidate.whole_diff)
        )

    def _hold(self) -> Ending | None:
        """A person is asked only about a change that passes the gate."""
        candidate = self._candidate
        candidate.place.leave()
        if not candidate.progress.passed_code:
            candidate.show("running the gate, before it is held")
            job = GateJob(candidate.commit, self._transcript, self.item.check, self._diff.present_paths)
            failure = self._context.gates.verdict(job).failure
            if failure:
                candidate.object(failure)
                return None
        candidate.check(
            HEAD,
            HeadInput(
                candidate.with_old_tests(candidate.work.base),
                candidate.commit,
                candidate.gates,
                self.item.changes_tests,
            ),
        )
        return None if candidate.progress.failure else self._end.hold()

    def _land(self) -> Ending | None:
        candidate = self._candidate
        submission = Submission(
            change=Change(candidate.work.base, candidate.commit),
            transcript=self._transcript,
            show=candidate.show,
            item_check=self.item.check,
            own_paths=self._diff.present_paths,
            passed_code=candidate.progress.passed_code,
            failure_if_empty=Failure(FailedAt.AGENT, f"its change is on {self._stable.name} already"),
        )
        commit = candidate.land(submission, self._end.commits, candidate.facts, self.item.changes_tests)
        if commit:
            self._health.landed()
            return self._end.landed(commit)
        is_starving = next_step(candidate.progress) == Step.CALL_AGENT and candidate.progress.conflicts_met > 1
        if not is_starving:  # after a second conflict it keeps the head
            candidate.place.leave()
        if not self._request.read_again():
            return self._end.unwanted()
        if self.item.check != submission.item_check and not candidate.progress.failure:
            candidate.go_on(candidate.progress.with_work(candidate.work))
        return None

    def _after_failure(self, step: Step) -> Ending | None:
        candidate = self._candidate
        work = candidate.work
        failure = candidate.progress.failure
        assert failure
        candidate.place.leave()
        disk.check_room(self._stable.repo, failure.output)
        self._transcript.note(output=failure.output)
        if failure.step.may_fail_on_stable_too:
            self._health.test(work.base, trust_earlier_pass=step == Step.REPAIR)
        if self._health.known(work.base) and not failure.step.only_flags:
            self._health.count_try(work.fingerprint)
            return self._end.excused(failure)
        if step == Step.GIVE_UP:
            return self._end.abort(failure)
        candidate.show(one_line(str(failure)))
        candidate.go_on(candidate.progress.repairing())
        return None
