"""An error's hint names commands. These are the pages that do the same."""

import re

_COMMAND = re.compile(r"`ua ([^`]*)`")
_TRANSCRIPT = re.compile(r"\d{8}-\d{6}-\w{6}")


def pages_for(hint: str) -> dict[str, str]:
    """Their addresses, by the words for a link."""
    pages = [_page_for(command.split()) for command in _COMMAND.findall(hint)]
    return dict(page for page in pages if page)


def _page_for(words: list[str]) -> tuple[str, str] | None:
    match words:
        case ["log", name] if _TRANSCRIPT.fullmatch(name):
            return "Read the transcript", f"/round?name={name}"
        case ["log"]:
            return "See the rounds", "/rounds"
        case ["status"]:
            return "Open the overview", "/"
        case ["review"]:
            return "Open the review", "/review"
    return None
