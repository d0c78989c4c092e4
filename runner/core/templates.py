"""`{{name}}` templates. A value is put in once, and never read as a template itself."""

import re
from collections.abc import Iterable, Mapping

from runner.core.text import suggest

REFERENCE = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")


def references(template: str) -> list[str]:
    return REFERENCE.findall(template)


def fill(template: str, values: Mapping[str, str]) -> str:
    return REFERENCE.sub(lambda match: values[match[1]], template)


def unknown(template: str, known: Iterable[str]) -> tuple[str, str] | None:
    """The cause and the hint, if `template` names something that is not `known`."""
    known = list(known)
    for name in references(template):
        if name not in known:
            return f"{{{{{name}}}}} is unknown", suggest(name, known, f"the names are {', '.join(known)}")
    return None
