"""`ua init`: proposing a set-up from what a repository tracks, and trying it before it is written."""

import json
import re
import shlex
import shutil
from dataclasses import dataclass, replace

from runner.backlog import backlog
from runner.core import files
from runner.core.errors import SetupError
from runner.core.formats import schemas
from runner.core.git.repo import Repo
from runner.core.git.tracked import Tracked
from runner.core.process import launch
from runner.core.project import config
from runner.core.project.project import Project, default_base
from runner.iterations import log as iterations
from runner.setup import choice, clone
from runner.setup.proposals import proposals
from runner.setup.proposals.proposal import Proposal, SideCheck

PRESETS: list[str] = schemas.schema("config")["$defs"]["preset"]["enum"]
DRIVER = "merge.ua-backlog.driver"
_MIGRATIONS = ("migrations/", "Migrations/", "**/db/migrate/", "**/db/migration/", "**/alembic/versions/")


@dataclass(frozen=True)
class Given:
    """The command's options."""

    gate: str | None = None
    setup: str | None = None
    agent: str | None = None


def create(repo: Repo, given: Given) -> dict[str, bool]:
    """Write the files that are missing. Returns each file, and whether it is new."""
    wanted = {
        config.PATH: "" if (repo.root / config.PATH).exists() else _configuration(repo, given),
        backlog.PATH: "[]\n",
        ".ua/.gitignore": "loop.lock*\n",
    }
    made = {path: not (repo.root / path).exists() for path in wanted}
    for path in wanted:
        if made[path]:
            files.replace(repo.root / path, wanted[path])
    return made


def install_merge_driver(repo: Repo) -> None:
    """Git takes no driver from a repository's files, so this is set in the clone alone."""
    clone.configure(repo, 'merge "ua-backlog"', "driver", f"{shlex.join(launch.UA)} backlog merge-driver %O %A %B")
    attributes = (f"/{backlog.PATH} merge=ua-backlog", f"/{iterations.PATH} merge=union")
    files.add_lines(repo.common / "info/attributes", *attributes)


def _configuration(repo: Repo, given: Given) -> str:
    base = _base(repo)
    local = repo.commit(f"refs/heads/{base}")
    commit = local or repo.commit(f"refs/remotes/origin/{base}")
    candidates = _candidates(proposals(Tracked(repo, commit)) if commit else [], given)
    if not candidates:
        repo.require_commit("HEAD")
        raise SetupError(
            f"no check command was found among the files on {base}", 'name yours: ua init --gate "make test"'
        )
    agent = given.agent or next(filter(shutil.which, PRESETS), None)
    if not agent:
        hint = "install one, or name a preset or a command of your own: ua init --agent ./my-agent.sh"
        raise SetupError(f"none of {', '.join(PRESETS)} is on PATH", hint)
    if not commit:
        return _text(candidates[0], agent, base, flagged=[])
    project = Project(repo, config.build({"branches": {"base": base}}), None if local else "origin", None, here=True)
    proposal = choice.best(project, commit, candidates, must_pass=not given.gate)
    return _text(proposal, agent, base, _migrations(Tracked(repo, commit)))


def _migrations(tracked: Tracked) -> list[str]:
    """A database's migration can pass every test, and still lose data."""
    paths = [f"/{path}" for path in tracked.paths]
    return [pattern for pattern in _MIGRATIONS if any(f"/{pattern.removeprefix('**/')}" in path for path in paths)]


def _candidates(found: list[Proposal], given: Given) -> list[Proposal]:
    if given.setup is not None:
        found = [replace(one, install=given.setup, prepare="", checks=_without_installs(one)) for one in found]
    if not given.gate:
        return [one for one in dict.fromkeys(found) if one.tests]
    likeliest = found[0] if found else Proposal("", "", given.setup or "")
    own = replace(likeliest, source="--gate", tests=given.gate, install=likeliest.whole_install, checks=())
    if not own.activate or given.setup is not None:
        return [own]
    return [own, replace(own, tests=own.activate + given.gate)]


def _without_installs(proposal: Proposal) -> tuple[SideCheck, ...]:
    return tuple(replace(check, installs=()) for check in proposal.checks)


def _base(repo: Repo) -> str:
    """The remote's default branch; or else main, master, or the one that is checked out."""
    for name in (clone.default_of_origin(repo), default_base(repo)):
        if name and (repo.commit(f"refs/heads/{name}") or repo.commit(f"refs/remotes/origin/{name}")):
            return name
    return clone.current_branch(repo) or default_base(repo)


def _text(proposal: Proposal, agent: str, base: str, flagged: list[str]) -> str:
    lines = ["version: 1", "", "# Every change must pass these, on a clean checkout, before it lands on qa/stable."]
    if proposal.setup:
        lines.append(f"setup: {_yaml(proposal.setup)}")
    lines.append(f"gate: {_yaml(proposal.gate)}")
    if proposal.cache:
        lines.append(f"cache: [{', '.join(proposal.cache)}]  # kept after a gate that passed")
    if proposal.run_tests:
        lines.append(f"run_tests: {_yaml(proposal.run_tests)}  # for the checks that need only a few test files")
    if proposal.sandbox:
        lines.append(f"{proposal.sandbox}  # fewer tests pass without this")
    if flagged:
        lines.append(f"flag: [{', '.join(map(_yaml, flagged))}]  # the review points out every change to these")
    named = agent if agent in PRESETS else f"{{command: {_yaml(agent)}}}"
    lines += ["", f"agent: {named}"]
    off = "" if agent in PRESETS else "# "  # a command of one's own may not know how to review
    lines.append(f"{off}reviewer: {named}  # a second call, which reads each change before it lands")
    if base != "main":
        lines += ["", f"branches: {{base: {_yaml(base)}}}"]
    lines += [
        "",
        "schedule: '0 * * * *'",
        "budget: 45m  # a wake starts no new item after this",
        "# max_daily_cost: 25  # US dollars in 24 hours. That is the default, for calls that are paid by use",
    ]
    return "\n".join(lines) + "\n"


def _yaml(text: str) -> str:
    is_plain = re.fullmatch(r"[\w./][\w./ &=-]*[\w/]", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)
