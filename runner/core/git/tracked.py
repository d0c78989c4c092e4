"""The files of one commit. What is ignored or not committed is not in the loop's checkouts."""

import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runner.core.git.repo import Repo


@dataclass(frozen=True)
class Tracked:
    repo: Repo
    commit: str

    @cached_property
    def paths(self) -> list[str]:
        return self.repo.git.paths("ls-tree", "-r", "-z", "--name-only", self.commit)

    def has(self, *paths: str) -> bool:
        return any(self.repo.objects.id(f"{self.commit}:{path}") for path in paths)

    def inside(self, folder: str) -> "Tracked | None":
        """The files of one of its folders, by their paths from there."""
        tree = self.repo.objects.id(f"{self.commit}:{folder}")
        return Tracked(self.repo, tree) if tree else None

    def text(self, path: str) -> str:
        return (self.repo.objects.read(f"{self.commit}:{path}") or b"").decode("utf-8-sig", errors="replace")

    def toml(self, path: str) -> dict[str, Any]:
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(self.text(path))
        return {}

    @cached_property
    def ci_text(self) -> str:
        """What the project's CI and hooks run."""
        starts = (".github/workflows/", ".gitlab-ci.yml", ".circleci/", ".pre-commit-config.yaml")
        return "\n".join(self.text(path) for path in self.paths if path.startswith(starts))
