"""The reviewer: a fresh agent that reads a change. What it is asked, and how its answer is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.agents.output.reply import CallOutcome, Reply
from runner.agents.output.report import TEXTS, Redact, strict_object, texts
from runner.checks.evidence import Evidence, OldTests, Ruling, Verdict
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import fenced
from runner.core.git.diff import Diff

MOST_DIFF_CHARACTERS = 200_000
_PLAIN_DIFF = ("-p", "-M", "--no-color", "--no-ext-diff", "--no-textconv")


_OFFERED = (Ruling.APPROVE, Ruling.CHANGES, Ruling.ASK)
SCHEMA = strict_object(verdict={"type": "string", "enum": list(map(str, _OFFERED))}, findings=TEXTS)
_CAUSES = {
    Ruling.CHANGES: "it wants changes",
    Ruling.ASK: "it wants a person to decide",
    Ruling.UNREADABLE: "it gave no verdict that can be read",
}


_ABOUT_OLD_TESTS = {
    OldTests.UNTOUCHED: "It edits no file of tests that was there before.",
    OldTests.PASSED: "It adds to or edits files of tests that were there before. Its code passes them as they were.",
    OldTests.FAILED: "It edits tests or their configuration, and its code FAILS them as they were.",
}


def check(verdict: Verdict) -> Failure | None:
    if verdict.ruling == Ruling.APPROVE:
        return None
    cause = _CAUSES[verdict.ruling]
    if verdict.findings:
        cause += ": " + "\n".join(verdict.findings)
    return Failure(FailedAt.REVIEWER, cause)


@dataclass(frozen=True)
class Brief:
    """What the reviewer is told, besides the change itself."""

    asked: str
    evidence: Evidence
    said: str  # by the author
    earlier_findings: Sequence[str] = ()


def read_verdict(reply: Reply, redact: Redact) -> Verdict:
    given = reply.json or {}
    word = str(given.get("verdict")).strip().lower()
    if reply.outcome != CallOutcome.FINISHED or word not in _OFFERED:
        return Verdict(Ruling.UNREADABLE)
    return Verdict(Ruling(word), texts(given.get("findings"), redact))


def prompt(brief: Brief, diff: Diff) -> str:
    """The rules come last, after all that the change's author could write."""
    parts = [
        "You are reviewing a change that another agent made, unattended. "
        "The files around you hold the change, and the project is set up.",
        f"# What was asked\n\n{brief.asked}",
        "# What the checks found\n\n" + "\n".join(f"- {result}" for result in _results(brief.evidence)),
        f"# What its author says\n\n{fenced(_authors_words(brief))}",
        f"# The change\n\n{patch(diff)}",
    ]
    if brief.earlier_findings:
        findings = "\n\n".join(map(fenced, brief.earlier_findings))
        parts.append(f"# What the review of an earlier version found\n\nSee whether each still holds.\n\n{findings}")
    parts.append(Path(__file__).with_suffix(".md").read_text(encoding="utf-8"))
    return "\n\n".join(parts)


def _results(evidence: Evidence) -> list[str]:
    results = ["It passes the gate.", _ABOUT_OLD_TESTS[evidence.old_tests]]
    if evidence.proof:
        results.append(f"The verdict on its tests is: {evidence.proof.in_words}.")
    if evidence.mutants.tried:
        results.append(f"Its own tests caught {evidence.mutants.caught} of {evidence.mutants.tried} planted faults.")
    for fault in evidence.mutants.missed:
        results.append(f"Its own tests missed a fault that was planted at {fault.path}:{fault.line}: {fault.change}.")
    for criterion in evidence.criteria:
        finding = "passes, but was not seen to depend on the change" if criterion.has_passed else "ua could not confirm"
        if criterion.shown:
            finding = "passes with the change, and not without it"
        results.append(f'For "{criterion.text}" its author names {criterion.test}, which {finding}.')
    return results


def _authors_words(brief: Brief) -> str:
    words = [brief.said, *(f"A note: {note}" for note in brief.evidence.notes)]
    if brief.evidence.tests_changed:
        words.append(f"It declares that tests had to change: {brief.evidence.tests_changed}")
    return "\n\n".join(filter(None, words)) or "Nothing."


def patch(diff: Diff) -> str:
    names = diff.repo.git("diff-tree", "-r", "-M", "--name-status", diff.old, diff.new)
    patch = diff.repo.git("diff-tree", *_PLAIN_DIFF, diff.old, diff.new)
    if len(patch) <= MOST_DIFF_CHARACTERS:
        return fenced(patch)
    return (
        f"It is too long to show whole. Read the rest in the files, or with `git diff HEAD`.\n\n"
        f"{fenced(names[:MOST_DIFF_CHARACTERS])}\n\n{fenced(patch[:MOST_DIFF_CHARACTERS])}"
    )
