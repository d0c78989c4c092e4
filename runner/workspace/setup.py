"""Preparing an agent's workspace. Unlike a gate's checkout, it keeps its set-up until a manifest changes."""

import hashlib
import json
import os
import re
import shutil
from dataclasses import dataclass

import psutil

from runner.core import files
from runner.core.cache import CacheEntry
from runner.workspace.access import Role
from runner.workspace.checkout import Checkout
from runner.workspace.git_folder import as_in_a_clone
from runner.workspace.steps import Steps
from runner.workspace.transcript import Step

MANIFESTS = (
    "*.csproj",
    "*.gradle",
    "*.gradle.kts",
    "*.lock",
    "*.lockb",
    "*.lockfile",
    "Cargo.toml",
    "Gemfile",
    "Pipfile",
    "composer.json",
    "constraints*.txt",
    "environment.yml",
    "go.mod",
    "go.sum",
    "mix.exs",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "package.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "pom.xml",
    "pylock*.toml",
    "pyproject.toml",
    "requirements*.txt",
    "requirements/*.txt",
    "setup.cfg",
    "setup.py",
)
_NOTES_FOR_AGENTS = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "CODEBUDDY.md", "GEMINI.md")


@dataclass(frozen=True)
class Prepared:
    keep: list[str]  # patterns for `cache` and for what setup made
    unignored: list[str]  # what setup made and git would take for the agent's work
    failure: Step | None = None


def prepare(steps: Steps, commit: str, needs_servers: bool = True) -> Prepared:
    """Lay out `commit` and set it up."""
    checkout = steps.checkout
    config = steps.project.config
    record = CacheEntry(checkout.note("setup"), key=_this_boot())
    known = json.loads(record.read() or b"{}") if config.setup else {}
    made: list[str] = known.get("made", [])
    keep = [*config.cache, *map(_pattern, made)]
    checkout.lay_out(commit, keep)
    if not config.setup:
        return Prepared(keep, [])
    state = _state(checkout, config.setup)
    is_there = record.path.exists() and all(os.path.lexists(checkout.path / path) for path in made)
    if known.get("state") == state and is_there:
        return Prepared(keep, known["unignored"])
    record.path.unlink(missing_ok=True)
    step = _set_up(steps, commit)
    if not step.exit.ok:
        return Prepared(list(config.cache), [], step)
    made = checkout.untracked()
    unignored = checkout.untracked("--exclude-standard", "--no-empty-directory")
    if not (needs_servers and steps.daemons.any_running):  # otherwise the next agent needs them started too
        record.write(json.dumps({"state": state, "made": made, "unignored": unignored}).encode())
    keep = [*config.cache, *map(_pattern, made)]
    checkout.lay_out(commit, keep)  # undoes its edits to tracked files
    return Prepared(keep, unignored)


def _set_up(steps: Steps, commit: str) -> Step:
    checkout = steps.checkout
    checkout.lay_out_fresh(commit, steps.project.config.cache)
    checkout.clear_environments()
    checkout.show(as_in_a_clone(steps.project, commit))
    return steps.script("setup", Role.SETUP, steps.project.config.setup)


def copy_ignored_notes(checkout: Checkout, tree: str) -> list[str]:
    """The person's own notes for agents, which no checkout has. Returns their paths."""
    repo = checkout.repo
    present = [
        name for name in _NOTES_FOR_AGENTS if (repo.root / name).is_file() and not repo.objects.id(f"{tree}:{name}")
    ]
    ignored = (repo.git.ask("check-ignore", "--", *present) or "").splitlines() if present else []
    for name in ignored:
        files.remove(checkout.path / name)
        shutil.copyfile(repo.root / name, checkout.path / name)
    return ignored


def _this_boot() -> str:
    """Nothing syncs what `setup` makes, so after a restart any of its files may be empty."""
    return str(psutil.boot_time())


def _state(checkout: Checkout, setup: str) -> str:
    """Changes when the command does, or a manifest, or a file that the command names."""
    named = [word for word in re.findall(r"\w[\w./-]*", setup) if ".." not in word and (checkout.path / word).is_file()]
    patterns = [*(f":(glob)**/{name}" for name in MANIFESTS), *(f":(literal){word}" for word in named)]
    return hashlib.sha256((setup + checkout.git("ls-files", "--stage", "--", *patterns)).encode()).hexdigest()


def _pattern(path: str) -> str:
    """The ignore pattern that matches exactly this path."""
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)
