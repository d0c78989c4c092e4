"""The rounds during which ua was killed. An item's work may be the cause, as when it fills the memory."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runner.core.git.repo import Repo
from runner.core.git.state import digest

SUSPECT_AT = 2  # kills in a row


@contextmanager
def counted_against(repo: Repo, item_id: str) -> Iterator[None]:
    """Only a kill leaves the line behind."""
    path = _folder(repo) / digest(item_id)
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"{item_id}\n")
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def by_item(repo: Repo) -> Counter[str]:
    """While no loop runs."""
    texts = [path.read_text("utf-8", "replace") for path in _folder(repo).glob("*")]
    return Counter(line for text in texts for line in text.splitlines())


def suspects(repo: Repo) -> dict[str, int]:
    return {item_id: kills for item_id, kills in by_item(repo).items() if kills >= SUSPECT_AT}


def forget_all_but(repo: Repo, item_ids: set[str]) -> None:
    for item_id in by_item(repo).keys() - item_ids:
        (_folder(repo) / digest(item_id)).unlink(missing_ok=True)


def _folder(repo: Repo) -> Path:
    return repo.private / "rounds-under-way"
