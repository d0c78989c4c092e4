"""Checking every line of the log against git, and every `iter` commit against the log."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from runner.core import files
from runner.core.errors import SetupError
from runner.core.formats.text import one_line
from runner.core.git.repo import Repo
from runner.core.project.config import RECORD
from runner.core.project.project import Project
from runner.iterations import log, subjects
from runner.iterations.commit_checks import CommitMatcher
from runner.iterations.finding import MISSING_COMMIT, Finding
from runner.iterations.history import Commit, History, item_commits, message, rows_at, walk
from runner.iterations.line_checks import LineReader, NumberedLine

__all__ = ["Finding", "Verdict", "lint"]


@dataclass(frozen=True)
class Verdict:
    lines: int
    findings: list[Finding]
    landed: list[tuple[int, Commit]]  # each proved done line's number, and its commit


def lint(project: Project, rev: str | None = None, since: str | None = None) -> Verdict:
    repo = project.repo
    linted = repo.require_commit(repo.as_meant_here(rev or "HEAD"))
    exemptions = _Exemptions(repo, since, project.config.waived)
    bases = _tips(repo, project.config.branches.base)
    if repo.shallow or (not bases and _is_narrow(repo)):
        raise _cannot_verify(repo)
    rows = rows_at(repo, linted) if rev else _rows_in_checkout(repo)

    with ThreadPoolExecutor(1) as pool:
        with_trailer = pool.submit(item_commits, repo, linted)
        matcher, findings = _check_lines(project, linted, rows, exemptions)
    _require_enough_branches(repo, findings)
    unlogged = matcher.unlogged(with_trailer.result(), besides=exemptions.old_commits)
    findings += _unlogged_commits(_less_those_merged(project, unlogged, bases), rows, exemptions)
    findings += _lost_lines(project, linted, bases, rows, exemptions)
    return Verdict(lines=len(rows) - rows.count(""), findings=sorted(findings), landed=matcher.landed)


class _Exemptions:
    """What `--since` and `lint.waive` excuse."""

    def __init__(self, repo: Repo, since: str | None, waivers: tuple[str, ...]) -> None:
        self._waivers = waivers
        self.old_rows: set[str] = set()
        self.old_commits: set[str] = set()
        if since:
            commit = repo.require_commit(repo.as_meant_here(since))
            self.old_rows = set(rows_at(repo, commit))
            self.old_commits = {row.split(" ", 1)[0] for row in walk(repo, commit)}

    def waives(self, commit: str) -> bool:
        commit = commit.lower()
        if len(commit) < 4:
            return False
        return any(commit.startswith(waiver) or waiver.startswith(commit) for waiver in self._waivers)

    def waived_numbers(self, lines: list[NumberedLine]) -> set[int]:
        if not self._waivers:
            return set()
        return {numbered.number for numbered in lines if self.waives(numbered.line.commit)}


def _rows_in_checkout(repo: Repo) -> list[str]:
    return log.rows(files.read(repo.checkout / log.PATH) or b"")


def _check_lines(
    project: Project, linted: str, rows: list[str], exemptions: _Exemptions
) -> tuple[CommitMatcher, list[Finding]]:
    repo = project.repo
    loop_tips = _tips(repo, project.config.branches.stable, RECORD)
    reader = LineReader(project.config.timezone)
    with ThreadPoolExecutor(1) as pool:  # git walks the history while the lines are read
        history = pool.submit(History, repo, linted, loop_tips)
        reader.read(rows)
        matcher = CommitMatcher(repo, history.result(), reader.lines)
    findings = list(reader.findings)
    for numbered in reader.lines:
        findings.extend(matcher.judge(numbered))

    waived = exemptions.waived_numbers(reader.lines)
    remaining = []
    for finding in findings:
        if finding.line not in waived and rows[finding.line - 1] not in exemptions.old_rows:
            remaining.append(finding)
    return matcher, remaining


def _require_enough_branches(repo: Repo, findings: list[Finding]) -> None:
    """A commit that seems to be missing may be on ua/record, which a clone of some branches lacks."""
    if _tips(repo, RECORD) or not _is_narrow(repo):
        return
    if any(finding.rule == MISSING_COMMIT for finding in findings):
        raise _cannot_verify(repo)


def _less_those_merged(project: Project, commits: list[Commit], bases: list[str]) -> list[Commit]:
    """A merge of some items brings no log, so the one on ua/record speaks for a commit that is not stable's own."""
    repo = project.repo
    records = _tips(repo, RECORD)
    if not commits or not records:
        return commits
    lines = [log.read_line(row) for record in records for row in rows_at(repo, record) if row]
    done = {one_line(line.id) for line in lines if line and line.result == log.DONE}
    stables_own = set(repo.git("rev-list", *records, "--not", *bases, "--").split())
    return [one for one in commits if one.id in stables_own or subjects.item_in(message(repo, one.id)) not in done]


def _unlogged_commits(commits: list[Commit], rows: list[str], exemptions: _Exemptions) -> Iterator[Finding]:
    for commit in commits:
        if not exemptions.waives(commit.id) and commit.id != os.environ.get("UA_CANDIDATE"):
            yield Finding(_last_number(rows), "unlogged", f"{commit.label} has no done line")


def _lost_lines(
    project: Project, linted: str, bases: list[str], rows: list[str], exemptions: _Exemptions
) -> Iterator[Finding]:
    for number, row in _lost_rows(project.repo, linted, bases, rows):
        if row in exemptions.old_rows:
            continue
        line = log.read_line(row)
        if line and exemptions.waives(line.commit):
            continue
        message = f"{project.config.branches.base} has this line, which is now changed or gone: {row}"
        yield Finding(min(number, _last_number(rows)), "append-only", message)


def _lost_rows(repo: Repo, linted: str, bases: list[str], rows: list[str]) -> Iterator[tuple[int, str]]:
    seen = {"", *rows}
    for ancestor in {repo.merge_base(linted, base) for base in bases}:
        if not ancestor:
            continue
        for number, row in enumerate(rows_at(repo, ancestor), 1):
            if row not in seen:
                seen.add(row)
                yield number, row


def _last_number(rows: list[str]) -> int:
    """Where a finding goes that has no line of its own."""
    if rows[-1]:
        return len(rows)
    return max(1, len(rows) - 1)


def _tips(repo: Repo, *branches: str) -> list[str]:
    """The commits of these branches, here and on every remote."""
    tips = set()
    for prefix in _branch_prefixes(repo):
        for branch in branches:
            commit = repo.commit(f"{prefix}/{branch}")
            if commit:
                tips.add(commit)
    return sorted(tips)


def _branch_prefixes(repo: Repo) -> list[str]:
    prefixes = ["refs/heads"]
    for key in repo.settings:
        if key.startswith("remote.") and key.endswith(".url"):
            remote = key.removeprefix("remote.").removesuffix(".url")
            prefixes.append(f"refs/remotes/{remote}")
    return prefixes


def _is_narrow(repo: Repo) -> bool:
    """Is this a clone of some branches only?"""
    refspecs = [value for key, value in repo.settings.items() if re.fullmatch(r"remote\..+\.fetch", key)]
    if not refspecs:
        return False
    return not any("refs/heads/*" in refspec or "refs/*" in refspec for refspec in refspecs)


def _cannot_verify(repo: Repo) -> SetupError:
    if repo.shallow:
        kind = "shallow"
        fetch = "git fetch --unshallow"
    else:
        kind = "single-branch"
        fetch = "git fetch"
    return SetupError(
        f"cannot verify: this {kind} clone lacks history that the log needs",
        f"run `{fetch} origin '+refs/heads/*:refs/remotes/origin/*'` (in GitHub Actions, fetch-depth: 0)",
    )
