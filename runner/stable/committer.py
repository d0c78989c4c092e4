"""Writing the commits that go on stable, as the user's git would: their identity, signature and hook."""

import logging
import os
from dataclasses import dataclass
from functools import cached_property

from runner.backlog.backlog import Backlog
from runner.backlog.comments import revises, starts_from
from runner.backlog.item import Item
from runner.core.errors import SetupError
from runner.core.formats import clock, templates
from runner.core.formats.text import one_line
from runner.core.git.command import Git, GitError, failure
from runner.iterations import log, subjects
from runner.stable.branch import Stable
from runner.stable.changes import CommittedChange
from runner.stable.trailers import BASE, REPLACES, REVISES, Data, Trailers, Words, message
from runner.stable.vetting import vetted
from runner.workspace.hooks import has_hook
from runner.workspace.transcript import Transcript

SIGNER_TIMEOUT = 30  # seconds; enough to touch a key


@dataclass(frozen=True)
class Committer:
    stable: Stable
    transcript: Transcript | None = None  # for the commit-msg hook's output. With none, the hook is not run

    def vet(self, text: str) -> str:
        if not self.transcript or not has_hook(self.stable.repo, "commit-msg"):
            return text
        return vetted(self.stable, text, self.transcript)

    @property
    def signing(self) -> list[str]:
        """Options for commit-tree, which does not read `commit.gpgsign` itself."""
        if self.stable.repo.enabled("commit.gpgsign"):
            return ["-S"]
        return []

    def check_identity(self) -> None:
        for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
            if not self.stable.repo.git.ask("-c", "user.useConfigOnly=true", "var", role):
                raise SetupError(
                    "git has no name and email to put on commits",
                    'run `git config user.name "Your Name"` and `git config user.email you@example.com`',
                )

    def check_signing(self) -> None:
        if self.signing:
            without_hook = Committer(self.stable)
            without_hook.commit(self.stable.repo.objects.write(b"", "tree"), [], "signing test")

    def subject(self, kind: str, item_id: str, action: str = "", title: str = "") -> str:
        return subject_from(self.stable.project.config.messages[kind], item_id, action, title)

    def commit(
        self, tree: str, parents: list[str], subject: str, trailers: Trailers | None = None, body: str = ""
    ) -> str:
        options = list(self.signing)
        for parent in parents:
            options += ["-p", parent]
        trailers = dict(trailers or {})
        if parents and parents[0] == self.stable.base():
            trailers.setdefault(BASE, parents[0])
        return self._commit_tree(self.stable.repo.git, [*options, tree], self._vetted(subject, trailers, body))

    def copy(self, change: CommittedChange, tree: str, parent: str) -> str:
        """With its author, date and message. Only a signature takes a process."""
        repo = self.stable.repo
        text = os.fsencode(change.message)
        if not self.signing:
            author = f"{change.author} <{change.email}> {change.date}"
            return repo.objects.write_commit(tree, [parent], author, self._identity, text)
        env = {"GIT_AUTHOR_NAME": change.author, "GIT_AUTHOR_EMAIL": change.email, "GIT_AUTHOR_DATE": change.date}
        return self._commit_tree(Git(repo.root, env=env), [*self.signing, "-p", parent, tree], text)

    def _commit_tree(self, git: Git, arguments: list[str], text: str | bytes) -> str:
        result = git.attempt("commit-tree", *arguments, input=text, timeout=SIGNER_TIMEOUT if self.signing else None)
        if not result.code:
            return result.text
        error = failure("commit-tree", result.stderr)
        if self.signing and isinstance(error, GitError):
            hint = "make the key usable with no prompt, or run `git config commit.gpgsign false`"
            raise SetupError(f"commits cannot be signed: {result.stderr}", hint)
        raise error

    @cached_property
    def _identity(self) -> str:
        return self.stable.repo.git("var", "GIT_COMMITTER_IDENT")

    def _vetted(self, subject: str, trailers: Trailers, body: str) -> str:
        """A hook that refuses an agent's words must not stop the loop, so those are then left out."""
        whole = message(subject, trailers, body)
        plain = message(subject, {key: value for key, value in trailers.items() if not isinstance(value, Words | Data)})
        try:
            return self.vet(whole)
        except SetupError:
            if plain == whole:
                raise
        accepted = self.vet(plain)
        logging.getLogger(__name__).warning(f"the commit-msg hook refuses the agent's words, so {subject!r} has none")
        return accepted

    def edit(self, tip: str, backlog: Backlog, subject: str, trailers: Trailers | None = None) -> str:
        tree = self.stable.records.tree_with(tip, backlog)
        return self.commit(tree, [tip], subject, trailers)

    def land(self, tip: str, tree: str, item: Item, summary: str, trailers: Trailers, body: str = "") -> str:
        """The gated tree, whose backlog has the item done, and then the log line: a commit cannot hold its own hash."""
        own = {subjects.ITEM: one_line(item.id), REVISES: revises(item) or None, REPLACES: starts_from(item) or None}
        work = self.commit(tree, [tip], self.subject("item", item.id, title=item.title), {**own, **trailers}, body)
        return self.record(work, item.id, log.DONE, summary)

    def record(self, commit: str, item_id: str, result: str, summary: str) -> str:
        records = self.stable.records
        line = log.Line(
            ts=clock.stamp(self.stable.project.config.timezone),
            id=item_id,
            result=result,
            commit=commit[: log.HASH_LENGTH],
            summary=one_line(summary),
        )
        tree = records.tree_with(commit, log=records.log(commit).plus(line))
        kind = "record" if result == log.DONE else "abort"
        return self.commit(tree, [commit], self.subject(kind, item_id))


def subject_from(template: str, item_id: str, action: str, title: str) -> str:
    first_word, space, rest = title.partition(" ")
    values = {"id": item_id, "action": action, "title": title, "lowercase_title": first_word.lower() + space + rest}
    return one_line(templates.fill(template, values.get))
