"""Which item a commit names: by its trailer, or else by its subject."""

import re

from runner.core.formats.text import one_line

ITEM = "Item"  # the trailer
_TRAILER = re.compile(rf"^Ua-{ITEM}: (.+)", re.MULTILINE)
_ITER = re.compile(r"iter(\(.+?\)|:\s*\S)")
_ABOUT_AN_ITEM = re.compile(r"(?:chore\(backlog\)|revert)!?[:(：]")
_BOOKKEEPING = re.compile(r"chore\(backlog\): (?:note (.+) failed|record (.+) (?:done|aborted))")
_ID_GOES_ON = re.compile(r"[A-Za-z0-9_]|[-./]\w")


def is_iter(subject: str) -> bool:
    return bool(_ITER.match(subject))


def item_in(message: str) -> str:
    """Empty for a commit that lands none."""
    named = _TRAILER.search(message) or re.match(r"iter\((.+?)\): ", message)
    return named[1].strip() if named else ""


def lands(message: str, item_id: str) -> bool:
    return _subject_lands(message.partition("\n")[0], item_id) or one_line(item_id) in _TRAILER.findall(message)


def _subject_lands(subject: str, item_id: str) -> bool:
    """Does it start by naming exactly this id, as `iter(<id>)` or the older `iter: <id>`?"""
    scoped = f"iter({item_id})"
    if subject.startswith(scoped):
        next_character = subject.removeprefix(scoped)[:1]
        return next_character in ("", ":", " ", "!", "：")
    return _lands_in_older_form(subject, item_id)


def _lands_in_older_form(subject: str, item_id: str) -> bool:
    if not item_id or not subject.startswith("iter:"):
        return False
    rest = subject.removeprefix("iter:").lstrip()
    if not rest.startswith(item_id):
        return False
    after = rest[len(item_id) :]
    same_script = not item_id[-1].isascii() and after[:1].isalnum()
    return not (same_script or _ID_GOES_ON.match(after))


def names_another(subject: str, item_id: str, known: set[str]) -> bool:
    """Is this commit about some item, and not about this one?"""
    if is_iter(subject):
        return not lands(subject, item_id)
    if not _ABOUT_AN_ITEM.match(subject):
        return False
    bookkeeping = _BOOKKEEPING.fullmatch(subject)
    if bookkeeping:
        return item_id not in bookkeeping.groups()
    if _mentions(subject, item_id):
        return False
    return any(_mentions(subject, other) for other in known)


def _mentions(subject: str, item_id: str) -> bool:
    words = subject.removeprefix("chore(backlog)")
    if item_id not in words:  # spares compiling a pattern for each id in the log
        return False
    return bool(re.search(rf"(?<![\w-]){re.escape(item_id)}(?![\w-])", words, re.ASCII))
