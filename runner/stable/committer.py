"""Writing the commits that go on stable, as the user's git would: their identity, signature and hook."""

import json
import logging
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from runner.backlog.backlog import Backlog
from runner.backlog.item import Item
from runner.core.errors import SetupError
from runner.core.formats import clock, templates
from runner.core.formats.text import WORD_JOINER, one_line, printable
from runner.core.git.command import GitError
from runner.iterations import log, subjects
from runner.stable.branch import Stable

Trailers = Mapping[str, object]
BASE = "Base"  # the trailer that names the commit of the base branch that stable has taken
FORMER_BASE = "Former-Base"  # the one whose dropped commits a merge took out
RESOLVED = "Resolved"  # counts the files in which an agent resolved a conflict
_WIDTH = 96  # commitlint allows 100
_READ_BY_GIT = re.compile(
    r"^(?=Ua-|[\w-]+-by:|skip-checks:|BREAKING.CHANGE|#|---|diff -)", re.IGNORECASE | re.MULTILINE
)
_READ_BY_FORGES = re.compile(
    r"\b(?:clos|fix|resolv|implement)\w*:?\s+(?:issues?\s+)?(?:[\w./-]*#\d|https?:)"
    r"|(?<=\[)(?:(?:skip|no)[ -](?:ci|actions)|(?:ci|actions)[ -]skip)\]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Words:
    """An agent's words as a trailer's value. Each text gets a trailer of its own."""

    texts: Sequence[str]


@dataclass(frozen=True)
class Data:
    """Values that must be read back exactly, as JSON. Each gets a trailer of its own."""

    values: Sequence[object]


@dataclass(frozen=True)
class Committer:
    stable: Stable
    vet: Callable[[str], str] = lambda message: message  # the commit-msg hook, which may also rewrite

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
        if not self.signing:
            return
        without_hook = Committer(self.stable)
        try:
            empty_tree = self.stable.repo.objects.write(b"", "tree")
            without_hook.commit(empty_tree, [], "signing test")
        except GitError as error:
            hint = "make the key usable with no prompt, or run `git config commit.gpgsign false`"
            raise SetupError(f"commits cannot be signed: {error.message}", hint) from None

    def subject(self, kind: str, item_id: str, action: str = "") -> str:
        template = self.stable.project.config.messages[kind]
        values = {"id": item_id, "action": action}
        return one_line(templates.fill(template, values.get))

    def commit(
        self, tree: str, parents: list[str], subject: str, trailers: Trailers | None = None, body: str = ""
    ) -> str:
        options = list(self.signing)
        for parent in parents:
            options += ["-p", parent]
        trailers = dict(trailers or {})
        if parents and parents[0] == self.stable.base():
            trailers.setdefault(BASE, parents[0])
        return self.stable.repo.git("commit-tree", *options, tree, input=self._vetted(subject, trailers, body))

    def _vetted(self, subject: str, trailers: Trailers, body: str) -> str:
        """A hook that refuses an agent's words must not stop the loop, so those are then left out."""
        whole = message(subject, trailers, body)
        plain = message(subject, {key: value for key, value in trailers.items() if not isinstance(value, Words | Data)})
        try:
            return self.vet(whole)
        except SetupError:
            if plain == whole:
                raise
        vetted = self.vet(plain)
        logging.getLogger(__name__).warning(f"the commit-msg hook refuses the agent's words, so {subject!r} has none")
        return vetted

    def edit(self, tip: str, backlog: Backlog, subject: str, trailers: Trailers | None = None) -> str:
        tree = self.stable.records.tree_with(tip, backlog)
        return self.commit(tree, [tip], subject, trailers)

    def land(self, tip: str, tree: str, done: Item, summary: str, trailers: Trailers, body: str = "") -> str:
        """The gated tree, whose backlog has the item done, and then the log line: a commit cannot hold its own hash."""
        work = self.commit(tree, [tip], subjects.landed(done.id, done.title), trailers, body)
        return self.record(work, done.id, log.DONE, summary)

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


def message(subject: str, trailers: Trailers | None = None, body: str = "") -> str:
    footer = []
    for key, value in (trailers or {}).items():
        if isinstance(value, Words):
            footer += [_as_words(key, text) for text in value.texts if text]
        elif isinstance(value, Data):
            footer += [_as_data(key, one) for one in value.values]
        elif value is not None:
            footer.append(f"Ua-{key}: {value}")
    paragraphs = [subject, _as_body(body), "\n".join(footer)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _as_words(key: str, text: str) -> str:
    """A trailer goes on in lines that begin with a space. `|` marks those that are lines of the text too."""
    first, *others = _inert(printable(text)).strip().split("\n")
    lines = [f"Ua-{key}: {first}", *(f" | {line}" for line in others)]
    return "\n".join(_wrapped(line, indent=" ") for line in lines)


def _as_data(key: str, value: object) -> str:
    line = f"Ua-{key}: {_inert(json.dumps(value, ensure_ascii=False))}"
    return "\n ".join(re.findall(rf".{{0,{_WIDTH - 2}}}[^ ]", line))


def _as_body(text: str) -> str:
    wrapped = "\n".join(_wrapped(line) for line in _inert(text).split("\n"))
    return _READ_BY_GIT.sub(" ", wrapped).strip("\n")


def _wrapped(line: str, indent: str = "") -> str:
    return textwrap.fill(line, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _inert(text: str) -> str:
    """A forge would close an issue or skip CI for these, and does not with a word joiner in them."""
    return _READ_BY_FORGES.sub(lambda found: found[0][0] + WORD_JOINER + found[0][1:], text)
