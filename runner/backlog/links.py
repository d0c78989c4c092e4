"""What ties an item to the forge. It is a field of the item, so an event and its effect are stored in one commit."""

from dataclasses import dataclass

import msgspec

from runner.backlog.item import Item

FORGE = "forge"


@dataclass(frozen=True)
class Message:
    """A comment that is still to be posted."""

    thread: int  # the number of an issue or a pull request
    key: str
    text: str
    closes: bool = False


class Link(msgspec.Struct, frozen=True, omit_defaults=True):
    issue: int = 0
    issue_url: str = ""
    pull: int = 0  # while it is open
    pull_url: str = ""
    branch: str = ""
    offered: str = ""  # names the commits that a pull request last held, which get no second one
    since: int = 0  # no event of this item is older
    failing_head: str = ""  # whose checks the next revision is to mend
    handled: tuple[str, ...] = ()  # events
    outbox: tuple[Message, ...] = ()

    @property
    def urls(self) -> dict[str, str]:
        """By name. Anyone may edit the backlog, so only web addresses count."""
        named = {"issue": self.issue_url, "pull request": self.pull_url}
        return {name: url for name, url in named.items() if url.startswith(("https://", "http://"))}

    def count(self, kind: str) -> int:
        return sum(event.startswith(f"{kind}-") for event in self.handled)


_NONE = Link()


def link_of(item: Item) -> Link:
    stored = item.fields.get(FORGE)
    try:
        return msgspec.convert(stored, Link) if stored else _NONE
    except msgspec.ValidationError:  # a field of the user's own, which has this name
        return _NONE


def linked(item: Item, **changes: object) -> Item:
    link = msgspec.structs.replace(link_of(item), **changes)
    return item.with_(**{FORGE: msgspec.json.decode(msgspec.json.encode(link))})


def having_handled(item: Item, event: str) -> Item:
    return linked(item, handled=(*link_of(item).handled, event))


def with_message(item: Item, message: Message) -> Item:
    return linked(item, outbox=(*link_of(item).outbox, message))
