"""The end of the logs of a pull request's failed checks, for the agent that revises it. They stay on this machine."""

from pathlib import Path

from runner.backlog.item import Item
from runner.backlog.links import link_of
from runner.core import files
from runner.core.git.repo import Repo
from runner.core.git.state import digest


def path(repo: Repo, head: str) -> Path:
    return repo.private / "cache" / f"ci-{digest(head)}"


def for_item(repo: Repo, item: Item) -> str:
    head = link_of(item).failing_head
    return (files.read(path(repo, head)) or b"").decode(errors="replace") if head else ""
