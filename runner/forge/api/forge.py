"""The interface. What GitHub and Gitea do alike stands here, and the rest in a file for each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar, TypeVar

from runner.forge.api import wire
from runner.forge.api.client import Client
from runner.forge.api.model import CiCheck, Labelling, Remark, Review, Thread

T = TypeVar("T")


class Forge(ABC):
    WHOLE_PAGE: ClassVar[Mapping[str, int]]

    def __init__(self, client: Client, page: str) -> None:
        """`client` stands at the repository, and `page` is its address for people."""
        self.client = client
        self.page = page

    def may_push(self) -> bool:
        """The token of a job in GitHub Actions is told no rights, and has to find out by trying."""
        rights = self.client.get(wire.Repository, "").permissions or {}
        return rights.get("push", False) or not any(rights.values())

    def labels(self) -> list[str]:
        return [label.name for label in self._all(wire.Named, "/labels")]

    def labelled(self, label: str) -> list[Thread]:
        """The open issues. Gitea lists them all for a label that does not exist."""
        threads = self._threads(state="open", labels=label)
        return [thread for thread in threads if has_label(thread, label) and not thread.is_pull]

    def changed(self, since: int) -> list[Thread]:
        return self._threads(state="all", since=_stamp(since))

    def remarks_since(self, since: int) -> list[Remark]:
        return self._remarks("/issues/comments", since=_stamp(since))

    def remarks(self, thread: int) -> list[Remark]:
        return self._remarks(f"/issues/{thread}/comments")

    def pulls_from(self, branch: str) -> list[Thread]:
        """The latest, open or not."""
        pulls = self.client.get(list[wire.Issue], "/pulls", state="all", **self._latest_from(branch), **self.WHOLE_PAGE)
        return [pull.as_thread() for pull in pulls if pull.is_from(branch)]

    def checks(self, heads: Sequence[str]) -> dict[str, list[CiCheck]]:
        """By commit."""
        return {head: self._statuses(head) for head in heads}

    def log_of(self, check: CiCheck, head: str) -> str:
        """Its end, or else what the check says of itself."""
        return (self.client.end_of(f"/actions/jobs/{check.job}/logs") if check.job else "") or check.summary

    def comment(self, thread: int, text: str) -> None:
        self.client.send(wire.IssueComment, "POST", f"/issues/{thread}/comments", body=text)

    def edit_comment(self, remark: int, text: str) -> None:
        self.client.send(wire.IssueComment, "PATCH", f"/issues/comments/{remark}", body=text)

    def open_pull(self, branch: str, base: str, title: str, text: str) -> Thread:
        return self.client.send(
            wire.Issue, "POST", "/pulls", head=branch, base=base, title=title, body=text
        ).as_thread()

    def edit_pull(self, number: int, title: str, text: str) -> None:
        self.client.send(wire.Issue, "PATCH", f"/pulls/{number}", title=title, body=text)

    def close(self, thread: int) -> None:
        if self.client.get(wire.Issue, f"/issues/{thread}").state == "open":
            self.client.send(wire.Issue, "PATCH", f"/issues/{thread}", state="closed")

    @abstractmethod
    def is_writer(self, login: str) -> bool:
        """May they push to the repository?"""

    @abstractmethod
    def labelling(self, issue: int, label: str) -> Labelling | None:
        """The last time that the label was put on."""

    @abstractmethod
    def reviews(self, pull: int) -> list[Review]:
        """Those that were submitted, and not dismissed."""

    @abstractmethod
    def _latest_from(self, branch: str) -> Mapping[str, str]:
        """The query that puts this branch's pull requests on the first page."""

    def _all(self, kind: type[T], path: str, **query: Any) -> Iterator[T]:
        for page in self.client.pages(list[kind] | None, path, **query, **self.WHOLE_PAGE):  # type: ignore[valid-type,arg-type]
            yield from page or ()

    def _threads(self, **query: str) -> list[Thread]:
        by_number = {issue.number: issue.as_thread() for issue in self._all(wire.Issue, "/issues", **query)}
        return [by_number[number] for number in sorted(by_number)]

    def _remarks(self, path: str, **query: str) -> list[Remark]:
        by_id = {comment.id: comment.as_remark() for comment in self._all(wire.IssueComment, path, **query)}
        return [by_id[key] for key in sorted(by_id)]

    def _statuses(self, commit: str) -> list[CiCheck]:
        pages = self.client.pages(wire.Statuses, f"/commits/{commit}/status", **self.WHOLE_PAGE)
        return [status.as_check() for page in pages for status in page.statuses or ()]


def has_label(thread: Thread, label: str) -> bool:
    return label.casefold() in map(str.casefold, thread.labels)


def _stamp(time: int) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
