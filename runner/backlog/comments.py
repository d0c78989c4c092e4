"""A person's comments on an item's change. The item is open until a revision has dealt with them."""

from dataclasses import dataclass

from runner.backlog.filing import SPLIT_INTO
from runner.backlog.item import CANCELLED, COMMENTS, DONE, Item, as_list
from runner.backlog.waiting import released

REVISES = "revises"  # the item's field: its latest commit on stable, while that awaits a revision
STARTS_FROM = "starts_from"  # the held change that its next round goes on with


@dataclass(frozen=True)
class Comment:
    text: str
    path: str = ""
    line: int | None = None
    is_done: bool = False

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    def __str__(self) -> str:
        return f"{self.place}: {self.text}" if self.path else self.text


def comments(item: Item) -> list[Comment]:
    return [
        Comment(one["text"], one.get("path", ""), one.get("line"), one.get("done", False))
        for one in as_list(item.fields.get(COMMENTS))
    ]


def is_revising(item: Item) -> bool:
    """Its next round goes on with a change that a person has commented on."""
    return bool(revises(item) or starts_from(item))


def revises(item: Item) -> str:
    return _commit(item, REVISES)


def starts_from(item: Item) -> str:
    return _commit(item, STARTS_FROM)


def with_comment(item: Item, comment: Comment) -> Item:
    fields = {"text": comment.text, "path": comment.path, "line": comment.line}
    stored = {name: value for name, value in fields.items() if value}
    return item.with_(**{COMMENTS: [*as_list(item.fields.get(COMMENTS)), stored]})


def settled(item: Item) -> Item:
    """No comment waits any more: a revision has dealt with them, or the change is gone."""
    done = [{**one, "done": True} for one in as_list(item.fields.get(COMMENTS))]
    item = item.without(REVISES, STARTS_FROM)
    return item.with_(**{COMMENTS: done}) if done else item


def finished(item: Item) -> Item:
    return settled(released(item, DONE)).without(SPLIT_INTO)


def given_up(item: Item) -> Item:
    """If only a revision is called off, the item's code stays, and so it is done."""
    return finished(item) if revises(item) else settled(released(item, CANCELLED))


def _commit(item: Item, field: str) -> str:
    commit = str(item.fields.get(field) or "")
    return commit if commit.isalnum() and item.status not in (DONE, CANCELLED) else ""
