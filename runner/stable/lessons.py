"""`.ua/lessons.md`: what people want every agent and reviewer to know. It lives on stable, like the backlog."""

from runner.core.errors import SetupError
from runner.core.formats.documents import decode

PATH = ".ua/lessons.md"
MOST_CHARACTERS = 8000


def text_of(data: bytes, name: str = PATH) -> str:
    return "\n".join(decode(data, name).splitlines()).strip()


def within_limit(text: str, name: str = PATH) -> str:
    if len(text) > MOST_CHARACTERS:
        cause = f"{name} has {len(text):,} characters, and may have {MOST_CHARACTERS:,}"
        raise SetupError(cause, "switch to the branch that has it, shorten it, and commit; every call pays for it")
    return text


def with_lesson(text: str, lesson: str) -> str:
    entry = "- " + "\n  ".join(lesson.strip().splitlines())
    if f"\n{entry}\n" in f"\n{text}\n":
        return text
    return f"{text}\n{entry}".strip()


def merge(ancestor: str, ours: str, theirs: str) -> str:
    """Their lines, less those that we removed, and then those that we added."""
    old = set(ancestor.splitlines())
    removed = old - set(ours.splitlines())
    kept = [line for line in theirs.splitlines() if line not in removed]
    added = [line for line in ours.splitlines() if line not in old and line not in kept]
    return "\n".join([*kept, *added])
