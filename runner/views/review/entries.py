"""One change, as a reviewer sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any

from runner.backlog.comments import Comment, comments, is_revising, starts_from
from runner.backlog.item import Item
from runner.backlog.waiting import answers
from runner.checks.evidence import Criterion, Evidence, Proof, Ruling, evidence_of
from runner.checks.protected import gate_files
from runner.core.formats import clock
from runner.core.formats.text import count, listing
from runner.loop.records import held
from runner.review.diffs import FileDiff, read_diffs
from runner.review.pending import ChangeKind, PendingChange
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange
from runner.stable.conflicts import decided
from runner.stable.edits.held import with_held_edits
from runner.stable.trailers import REPLACES, REVISES
from runner.testsuite.mutants import Fault
from runner.views.review import coverage
from runner.views.review.risks import evidence_flags, flags, reasons_to_hold
from runner.workspace import transcript
from runner.workspace.transcript import line_for

CONTEXT = 3  # lines around a hunk


@dataclass(frozen=True)
class ReviewedChange:
    sources: Sequence[PendingChange]  # more than one, if a revision had to stay after later items
    files: Sequence[FileDiff]  # as they would reach the base
    title: str
    why: list[str]
    acceptance: list[str]
    gate: str  # what is known of the gate on it
    evidence: Evidence
    reasons_to_hold: list[str]
    other_flags: list[str]
    said: str = ""  # the last words of an agent that gave no report; for this machine only
    comments: Sequence[Comment] = ()
    answers: Sequence[tuple[str, str]] = ()  # each after its question
    revising: bool = False
    since_last: Sequence[FileDiff] = ()  # what the latest revision changed

    @property
    def source(self) -> PendingChange:
        return self.sources[-1]

    @property
    def cost(self) -> float | None:
        """Of all its versions that landed."""
        costs = [part.facts.cost for source in self.sources for part in (*source.folded, source.change)]
        known = [cost for cost in costs if cost is not None]
        return sum(known) if known else None

    @property
    def seconds(self) -> float | None:
        """The agent's, for all its versions that landed."""
        spent = [part.facts.spent for source in self.sources for part in (*source.folded, source.change)]
        return sum(one.seconds for one in spent if one) if any(spent) else None

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(file.path for file in self.files))

    @property
    def id(self) -> str | None:
        return self.source.item_id

    @property
    def kind(self) -> ChangeKind:
        return self.source.kind

    @property
    def change(self) -> CommittedChange:
        return self.source.change

    @property
    def flags(self) -> list[str]:
        return [*self.reasons_to_hold, *self.other_flags]

    @property
    def less_why_held(self) -> "ReviewedChange":
        """For beside the item's own words on why it is held."""
        verdict = self.evidence.verdict
        evidence = (
            replace(self.evidence, verdict=None) if verdict and verdict.ruling != Ruling.APPROVE else self.evidence
        )
        return replace(self, evidence=evidence, reasons_to_hold=[])

    @cached_property
    def risk(self) -> tuple[int, bool, bool, bool, int]:
        """Higher is to be read sooner."""
        has_weakened_tests = bool(self.evidence.held_for or self.evidence.tests_changed)
        weight = len(self.flags) + 2 * has_weakened_tests + (self.kind == ChangeKind.RESOLUTION)
        return weight, bool(self.findings), self.proof != Proof.PROVED, bool(self.missed), self.added + self.removed

    @property
    def name(self) -> str:
        return self.id or self.change.commit[:12]

    @cached_property
    def added(self) -> int:
        return sum(file.added for file in self.files)

    @cached_property
    def removed(self) -> int:
        return sum(file.removed for file in self.files)

    @property
    def summary(self) -> str:
        if self.kind == ChangeKind.RESOLUTION:
            return self.change.facts.resolution
        return self.change.body

    @property
    def proof(self) -> Proof | None:
        return self.evidence.proof

    @property
    def criteria(self) -> list[Criterion]:
        return coverage.criteria(self.acceptance, self.evidence.criteria)

    @cached_property
    def missed(self) -> list[Fault]:
        faults = [coverage.placed(fault, self.files) for fault in self.evidence.mutants.missed]
        return sorted(faults, key=attrgetter("path", "line"))

    def missed_in(self, file: FileDiff) -> dict[int, str]:
        """What to say at each line."""
        return {fault.line: coverage.at_its_line(fault) for fault in self.missed if fault.path == file.path}

    @property
    def tests(self) -> dict[str, int | None]:
        counted = {"before": self.evidence.tests_before, "after": self.evidence.tests_after}
        return {when: results.count if results else None for when, results in counted.items()}

    @property
    def findings(self) -> list[str]:
        return list(self.evidence.verdict.findings) if self.evidence.verdict else []

    @property
    def results(self) -> list[str]:
        """What the checks found, less all that a flag says."""
        results = []
        mutants = self.evidence.mutants
        if self.proof and not self.proof.is_flagged:
            results.append(self.proof.in_words)
        if mutants.caught:
            results.append(f"caught {mutants.caught} of {count(mutants.tried, 'planted fault')}")
        before, after = self.tests.values()
        if before is not None and after is not None and after >= before:
            results.append(f"tests {before:,} → {after:,}")
        if self.evidence.tests_after and after is None:
            results.append("ua cannot count this gate's tests")
        if self.evidence.verdict and self.evidence.verdict.ruling == Ruling.APPROVE:
            results.append("the reviewer approved")
        if refused := self.change.facts.refused_hosts:
            results.append(f"the sandbox refused a host; to allow it: {line_for(refused)}")
        return results

    @property
    def facts(self) -> list[str]:
        """How it came about, as far as its commit says."""
        made = self.change.facts
        facts = []
        if made.attempts:
            facts.append(count(made.attempts, "attempt"))
        if made.spent:
            facts.append(f"{made.agent.replace('command', 'agent')} {clock.span(self.seconds or 0)}")
        if self.gate:
            facts.append(self.gate)
        if self.cost is not None:
            facts.append(f"${self.cost:.2f}")
        elif made.spent and made.spent.tokens:
            facts.append(count(made.spent.tokens, "token"))
        if self.kind == ChangeKind.COMMIT:
            facts.append(f"by {self.change.author}")
        return facts

    @property
    def size(self) -> str:
        return f"+{self.added} -{self.removed} in {count(len(self.paths), 'file')}"

    def as_json(self) -> dict[str, Any]:
        made = self.change.facts
        return {
            "id": self.id,
            "kind": self.kind,
            "title": self.title,
            "commit": self.change.commit,
            "motivation": self.why,
            "acceptance": self.acceptance,
            "files": self.paths,
            "added": self.added,
            "removed": self.removed,
            "attempts": made.attempts or None,
            "gate": self.gate,
            "seconds": self.seconds,
            "cost": self.cost,
            "flags": self.flags,
            "summary": self.summary,
            "proof": self.proof,
            "tests": self.tests,
            "findings": self.findings,
            "mutants": {
                "tried": self.evidence.mutants.tried,
                "caught": self.evidence.mutants.caught,
                "missed": [{"path": fault.path, "line": fault.line, "change": fault.change} for fault in self.missed],
            },
            "criteria": [{"text": one.text, "test": one.test, "shown": one.shown} for one in self.criteria],
            "notes": list(self.evidence.notes),
            "comments": [
                {"text": one.text, "path": one.path or None, "line": one.line, "done": one.is_done}
                for one in self.comments
            ],
            "revising": self.revising,
        }


def reviewed(stable: Stable, changes: Sequence[PendingChange], context: int) -> list[ReviewedChange]:
    """In the order in which they first landed."""
    pairs = {change.change.commit: (change.replayed.old, change.replayed.new) for change in changes}
    diffs = dict(zip(pairs, read_diffs(stable.repo, list(pairs.values()), context), strict=True))
    items = with_held_edits(stable, stable.backlog()).items
    gate_paths = gate_files(stable.project.config.gate)
    entries = []
    for sources in _with_their_revisions(changes):
        change = sources[-1].change
        files = [file for source in sources for file in diffs[source.change.commit]]
        evidence = evidence_of(change.message)
        entry = ReviewedChange(
            sources=sources,
            files=files,
            title=change.subject,
            why=list(filter(None, [change.trailers.get("Reason")])),
            acceptance=[],
            gate=_gate_remark(stable, change),
            evidence=evidence,
            reasons_to_hold=reasons_to_hold(evidence),
            other_flags=[
                *evidence_flags(evidence),
                *(flag for source in sources for flag in _conflict_flags(stable, source)),
                *flags(files, gate_paths, stable.project.config, evidence.proof),
            ],
            said=_said(stable, change),
        )
        item = items.get(entry.id or "")
        entries.append(_of_item(stable, entry, item, context) if item else entry)
    return entries


def _with_their_revisions(changes: Sequence[PendingChange]) -> list[list[PendingChange]]:
    groups: list[list[PendingChange]] = []
    by_newest: dict[str, list[PendingChange]] = {}
    for change in changes:
        first = (*change.folded, change.change)[0]
        group = by_newest.get(first.trailers.get(REVISES, ""), [])
        if not group:
            groups.append(group)
        group.append(change)
        by_newest[change.change.commit] = group
    return groups


def _of_item(stable: Stable, entry: ReviewedChange, item: Item, context: int) -> ReviewedChange:
    last_version = _last_version(stable, entry.change, item)
    return replace(
        entry,
        title=item.title,
        why=item.texts("motivation"),
        acceptance=item.texts("acceptance"),
        comments=comments(item),
        answers=answers(item),
        revising=is_revising(item) and held.commit_of(item) != entry.change.commit,
        since_last=read_diffs(stable.repo, [(last_version, entry.change.commit)], context)[0] if last_version else (),
    )


def _last_version(stable: Stable, change: CommittedChange, item: Item) -> str | None:
    """What a revision started from. A version that was held is known only on the machine that had it."""
    is_held = held.commit_of(item) == change.commit
    replaced = starts_from(item) if is_held else change.trailers.get(REPLACES, "")
    if replaced.isalnum() and stable.repo.commit(replaced):
        merged = stable.records.merge_code(f"{replaced}^", change.parents[0], replaced)
        return decided(stable.repo.objects, merged, "theirs", replaced)
    return change.parents[0] if REVISES in change.trailers else None


def with_diffs(stable: Stable, entries: Sequence[ReviewedChange]) -> list[ReviewedChange]:
    """With the lines around each hunk, and the items as they are worded now."""
    return reviewed(stable, [source for entry in entries for source in entry.sources], CONTEXT)


def _conflict_flags(stable: Stable, source: PendingChange) -> list[str]:
    base = stable.branches.base
    if source.kind == ChangeKind.RESOLUTION:
        return [f"resolution: no item asked for these lines; they are shown against those of {base}"]
    if not source.replayed.conflicts:
        return []
    where = listing(source.replayed.conflicts)
    return [
        f"conflict: some of its lines in {where} conflict with {base}; what became of them shows under the resolution"
    ]


def _said(stable: Stable, change: CommittedChange) -> str:
    name = change.facts.transcript
    if change.body or not name:
        return ""
    return str(transcript.facts(stable.repo, name).get("said", ""))


def _gate_remark(stable: Stable, change: CommittedChange) -> str:
    seconds = change.facts.gate_seconds
    if seconds is None:
        return ""
    steps = "setup and gate" if stable.project.config.setup else "gate"
    remark = f"{steps} passed in {clock.span(seconds)}"
    if change.facts.gate != stable.project.config.gate_hash:
        remark += " (it has changed since)"
    return remark
