"""Merging a changelog's lines, if both sides only add some, or one only adds and the other removes too.

Each step is linear.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from itertools import pairwise, takewhile

Lines = list[bytes]  # each with its ending

_NOT_PROSE = (b"#!", b"version https://git-lfs")
_MARKED_HEADING = re.compile(rb"(#{1,6}|={1,6})[ \t]+\S")
_UNDERLINE = re.compile(rb"(={3,}|-{3,}|~{3,}|\^{3,})\s*")
_UNDERLINES_BY_LEVEL = b"=-~^"
_BULLET = re.compile(rb"[ \t]*([-*+]|\d+[.)])[ \t]")
_FENCE = re.compile(rb"[ \t]*```")


def merge_text(ancestor: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if it stays a conflict. Where both add at one place, our lines come first."""
    texts = (ancestor, ours, theirs)
    if any(b"\0" in text or text.startswith(_NOT_PROSE) for text in texts):
        return None
    ending = _line_ending(texts)
    lines = _merge_lines(*(_split(text, ending) for text in texts))
    if lines is None:
        return None
    text = b"".join(lines)
    if _is_unended(ours) and _is_unended(theirs):
        return text.removesuffix(b"\n").removesuffix(b"\r")
    return text


def is_of_an_entry(line: bytes) -> bool:
    """As apart from the headings and the space between them."""
    return bool(_BULLET.match(line)) or (line.startswith((b" ", b"\t")) and not line.isspace())


def _line_ending(texts: tuple[bytes, ...]) -> bytes:
    """For a last line that has none."""
    for text in texts:
        before, newline, _ = text.rpartition(b"\n")
        if newline:
            return b"\r\n" if before.endswith(b"\r") else b"\n"
    return b"\n"


def _is_unended(text: bytes) -> bool:
    return bool(text) and not text.endswith(b"\n")


def _split(text: bytes, ending: bytes) -> Lines:
    if _is_unended(text):
        text += ending
    return BytesIO(text).readlines()


def _merge_lines(old: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    in_ours = _places(old, ours)
    in_theirs = _places(old, theirs)
    if in_ours is not None and in_theirs is not None:
        return _keep_both(old, _gaps(ours, in_ours), _gaps(theirs, in_theirs))
    if in_ours is not None:
        shorter = _less_removed_entries(old, theirs)
        ours_less = _add_and_remove(old, ours, in_ours, shorter)
        return None if ours_less is None else _merge_lines(shorter, ours_less, theirs)
    if in_theirs is not None:
        shorter = _less_removed_entries(old, ours)
        theirs_less = _add_and_remove(old, theirs, in_theirs, shorter)
        return None if theirs_less is None else _merge_lines(shorter, ours, theirs_less)
    return None


def _less_removed_entries(old: Lines, side: Lines) -> Lines:
    """What the side would be had it added nothing. One that has changed more than entries, such as a heading, is itself."""
    present = set(side)
    shorter = [line for line in old if line in present or not is_of_an_entry(line)]
    only_removes = _places(side, old) is not None
    return side if only_removes or _places(shorter, side) is None else shorter


def _places(part: Lines, whole: Lines) -> list[int] | None:
    """Where each line of `part` is in `whole`; None unless all are there, in order.

    A line that repeats, such as a blank one, could be in several places. It stays beside its old neighbour, so that
    it does not cut an added block in two.
    """
    earliest = _first_places(part, whole)
    from_the_end = _first_places(part[::-1], whole[::-1])
    if earliest is None or from_the_end is None:
        return None
    latest = [len(whole) - 1 - place for place in reversed(from_the_end)]
    if earliest == latest:
        return earliest
    places = list(earliest)
    follows_on: list[bool] = []  # the line has one possible place, or comes straight after a line that follows on
    for index, place in enumerate(places):
        is_adjacent = place == 0 or (index > 0 and follows_on[-1] and place == places[index - 1] + 1)
        follows_on.append(is_adjacent or place == latest[index])
    next_place = len(whole)
    for index in reversed(range(len(part))):
        if not follows_on[index] and whole[next_place - 1] == part[index]:
            places[index] = next_place - 1
        next_place = places[index]
    return places


def _first_places(part: Lines, whole: Lines) -> list[int] | None:
    places = []
    place = -1
    try:
        for line in part:
            place = whole.index(line, place + 1)
            places.append(place)
    except ValueError:
        return None
    return places


def _gaps(whole: Lines, places: list[int]) -> dict[int, Lines]:
    """The lines that were added, by the number of old lines above them."""
    bounds = enumerate(pairwise([-1, *places, len(whole)]))
    return {index: whole[before + 1 : after] for index, (before, after) in bounds if before + 1 < after}


@dataclass
class _Section:
    heading: Lines
    level: int
    start: int  # of the heading, among the lines that were parsed
    body: Lines = field(default_factory=list)  # up to the next heading of any level
    children: list["_Section"] = field(default_factory=list)

    @property
    def title(self) -> tuple[bytes, ...]:
        return _key(self.heading)

    def lines(self) -> Iterator[bytes]:
        yield from self.heading
        yield from self.body
        for child in self.children:
            yield from child.lines()


def _key(lines: Lines) -> tuple[bytes, ...]:
    return tuple(line.rstrip() for line in lines if line.strip())


def _parse(lines: Lines) -> _Section:
    """A section with no heading, which holds them all."""
    stack = [_Section([], 0, 0)]
    is_fenced = False
    at = 0
    while at < len(lines):
        section = None if is_fenced else _heading_at(lines, at)
        if section:
            while stack[-1].level >= section.level:
                stack.pop()
            stack[-1].children.append(section)
            stack.append(section)
            at += len(section.heading)
            continue
        if _FENCE.match(lines[at]):
            is_fenced = not is_fenced
        stack[-1].body.append(lines[at])
        at += 1
    return stack[0]


def _heading_at(lines: Lines, at: int) -> _Section | None:
    """As Markdown, AsciiDoc or reStructuredText writes one."""
    marked = _MARKED_HEADING.match(lines[at])
    if marked:
        return _Section([lines[at]], len(marked[1]), at)
    has_overline = bool(_UNDERLINE.fullmatch(lines[at])) and lines[at + 2 : at + 3] == [lines[at]]
    title_at = at + 1 if has_overline else at
    if title_at + 1 >= len(lines) or not lines[title_at][:1].strip() or _BULLET.match(lines[title_at]):
        return None
    underline = lines[title_at + 1]
    if not _UNDERLINE.fullmatch(underline):
        return None
    return _Section(lines[at : title_at + 2], _UNDERLINES_BY_LEVEL.index(underline[0]) + 1, at)


def _keep_both(old: Lines, ours: dict[int, Lines], theirs: dict[int, Lines]) -> Lines:
    added = ours | theirs
    for index in ours.keys() & theirs.keys():
        added[index] = list(_join_sections(_parse(ours[index]), _parse(theirs[index])).lines())
    lines = list(old)
    for index in sorted(added, reverse=True):
        lines[index:index] = added[index]
    return lines


def _join_sections(ours: _Section, theirs: _Section) -> _Section:
    """Each line stays under its own heading, and a heading that both have is written once."""
    groups = [[child] for child in ours.children]
    unmatched = {group[0].title: group for group in reversed(groups)}
    only_theirs: list[_Section] = []
    for child in theirs.children:
        group = unmatched.pop(child.title, None)
        if group:
            group[:] = [*only_theirs, _join_sections(group[0], child)]
            only_theirs = []
        else:
            only_theirs.append(child)
    children = [child for group in groups for child in group] + only_theirs
    children.sort(key=lambda child: -child.level)  # after a higher heading, a lower one would become part of it
    body = _join_bodies(ours.body, theirs.body, shares_heading=bool(ours.heading))
    return _Section(ours.heading, ours.level, ours.start, body, children)


@dataclass(frozen=True)
class _Body:
    before: Lines  # blank
    text: Lines
    after: Lines  # blank

    @classmethod
    def of(cls, lines: Lines) -> "_Body":
        end = len(lines) - len(list(takewhile(bytes.isspace, reversed(lines))))
        start = len(list(takewhile(bytes.isspace, lines[:end])))
        return cls(lines[:start], lines[start:end], lines[end:])


def _join_bodies(our_lines: Lines, their_lines: Lines, shares_heading: bool) -> Lines:
    opening = _shared_opening(our_lines, their_lines)
    ours = _Body.of(our_lines[len(opening) :])
    theirs = _Body.of(their_lines[len(opening) :])
    new = _new_entries(ours.text, theirs.text)
    if not new:
        text = ours.text
    elif _contains(theirs.text, ours.text):
        text = theirs.text
    elif not shares_heading and not opening:
        return [*our_lines, *theirs.before, *new, *theirs.after]
    elif _BULLET.match(ours.text[0]) and _BULLET.match(new[0]):
        text = ours.text + new
    else:
        text = ours.text + (ours.after or theirs.before) + new
    return opening + max(ours.before, theirs.before, key=len) + text + max(ours.after, theirs.after, key=len)


def _shared_opening(ours: Lines, theirs: Lines) -> Lines:
    """Plain text has no mark for a heading, such as `Unreleased:`, except that both sides begin with it."""
    length = 0
    for index, (our_line, their_line) in enumerate(zip(ours, theirs, strict=False)):
        if our_line.rstrip() != their_line.rstrip() or _BULLET.match(our_line) or _FENCE.match(our_line):
            break
        if our_line.strip():
            length = index + 1
    return ours[:length]


def _new_entries(ours: Lines, theirs: Lines) -> Lines:
    """Their text, less the whole entries that ours has too, as it does after a cherry-pick."""
    if _contains(ours, theirs):
        return []
    known = Counter(_key(entry) for entry in _entries(ours))
    new: Lines = []
    for entry in _entries(theirs):
        if known[_key(entry)]:
            known[_key(entry)] -= 1
        else:
            new += entry
    return _Body.of(new).text


def _contains(whole: Lines, part: Lines) -> bool:
    return b"".join([b"\n", *part]) in b"".join([b"\n", *whole])


def _entries(text: Lines) -> list[Lines]:
    """Each bullet or paragraph, with all that is indented under it and the blank lines that follow."""
    entries: list[Lines] = []
    is_fenced = False
    margin = 0
    for line in text:
        indent = len(line) - len(line.lstrip())
        may_begin = not is_fenced and not line.isspace() and indent <= margin and not _FENCE.match(line)
        if not entries or (may_begin and (_BULLET.match(line) or entries[-1][-1].isspace())):
            entries.append([])
            margin = indent
        entries[-1].append(line)
        if _FENCE.match(line):
            is_fenced = not is_fenced
    return entries


def _add_and_remove(old: Lines, longer: Lines, places: list[int], shorter: Lines) -> Lines | None:
    """`places` says where the old lines are in `longer`."""
    staying = _places(shorter, old)
    if staying is None:
        return None
    kept = {places[index] for index in staying}
    added = set(range(len(longer))) - set(places)
    wanted = kept | added | set(_headings_still_needed(_parse(longer), kept, added))
    return [line for place, line in enumerate(longer) if place in wanted]


def _headings_still_needed(parent: _Section, kept: set[int], added: set[int]) -> Iterator[int]:
    """A section that was removed whole keeps its heading, and its spacing, if lines were added under it."""
    for section in parent.children:
        written = {place for place, line in enumerate(section.lines(), section.start) if line.strip()}
        if written & added and not written & kept:
            body = _Body.of(section.body)
            body_start = section.start + len(section.heading)
            body_end = body_start + len(section.body)
            yield from range(section.start, body_start + len(body.before))
            yield from range(body_end - len(body.after), body_end)
        yield from _headings_still_needed(section, kept, added)
