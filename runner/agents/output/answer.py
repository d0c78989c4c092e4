"""Finding the JSON object that an agent's message ends with, among prose, fences and code."""

import json
import re
from typing import Any

_MAX_MALFORMED = 1000  # objects in a message; each error takes time in proportion to the text before it
_MAX_DEPTH = 100  # so that whoever takes the object can walk it

_OPENING = re.compile(r"""\{\s*+(?:(?P<quoted>"[^"\n{]*+")|'[^'\n{]*+'|\w++)\s*+:""")
_STRING_OR_BRACE = re.compile(r'\\.|"(?>(?:[^"\\\n]|\\.)*)"|[{}]')
_BEFORE_AN_INNER_OBJECT = ("[", ",", "}", '":')
_DECODER = json.JSONDecoder(strict=False)


def last_object(message: str, limit: int) -> dict[str, Any] | None:
    """If the last one is malformed or cut off, neither an earlier object nor one inside it takes its place."""
    text = message[-limit:]
    ends = _ends_of_braces(text)
    unclosed_at = 0 if len(message) > limit else None  # its start may lie in the part that is not read
    found = None
    position = 0
    malformed = 0
    while opening := _OPENING.search(text, position):
        start = opening.start()
        if unclosed_at is not None and _continues(text[unclosed_at:start]):
            unclosed_at = position = opening.end()
            continue
        unclosed_at = None
        try:
            found, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            malformed += 1
            if malformed > _MAX_MALFORMED:
                return None
            if opening["quoted"]:  # any other is more likely code than an answer
                found = None
            position = ends.get(start, opening.end())
            if start not in ends:
                unclosed_at = position
    return None if _is_too_deep(found) else found


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH):
        inner: list[object] = []
        for part in level:
            if isinstance(part, dict):
                inner += part.values()
            elif isinstance(part, list):
                inner += part
        level = inner
    return bool(level)


def _ends_of_braces(text: str) -> dict[int, int]:
    """From the position of each opening brace that is closed, to the position after its closing brace."""
    ends = {}
    opened = []
    for token in _STRING_OR_BRACE.finditer(text):
        if token[0] == "{":
            opened.append(token.start())
        elif token[0] == "}" and opened:
            ends[opened.pop()] = token.end()
    return ends


def _continues(between: str) -> bool:
    """Whether an object belongs to an unclosed one, by the text between them. Quoted code leaves braces open too."""
    if "\n" not in between:
        return True
    before = between.rstrip()
    return not before or before.endswith(_BEFORE_AN_INNER_OBJECT)
