"""What the base branch's gate needs that the sandbox keeps from it. That branch is trusted, so it may be run open.

Tests often skip without their database, so a gate that passes can be shut out too.
"""

import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from runner.checks.fewer_tests import names
from runner.checks.inputs import GateResult
from runner.core.errors import SetupError
from runner.core.formats.text import count
from runner.core.git.state import LocalState, transact_locally
from runner.core.project.config import PATH, Opening
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets
from runner.landing.gates.gate import GateJob
from runner.landing.gates.pool import GatePool
from runner.stable.branch import Stable
from runner.stable.changes import message_of
from runner.stable.facts import facts_of
from runner.workspace import tools
from runner.workspace.access import Limits, Role
from runner.workspace.sandbox import choose, hosts
from runner.workspace.sandbox.policy import Access
from runner.workspace.transcript import Transcript

log = logging.getLogger(__name__)
COMPARED = "loop/sandbox.json"
_MOST_PORTS = 100


@dataclass(frozen=True)
class Needs:
    symptom: str
    opening: Opening
    is_enough: bool  # with it, the gate did as well as it does open
    transcript_id: str

    @property
    def line(self) -> str:
        keys = {"read": self.opening.read, "network": self.opening.network}
        return (
            "sandbox: {"
            + ", ".join(f"{key}: [{', '.join(map(_as_yaml, values))}]" for key, values in keys.items() if values)
            + "}"
        )

    def error(self) -> SetupError:
        see = f"see `ua log {self.transcript_id}`"
        if self.is_enough:
            return SetupError(self.symptom, f"add `{self.line}` to {PATH}; {see}")
        found = f"add `{self.line}` to {PATH}, and " if self.opening != Opening() else ""
        return SetupError(
            self.symptom, f"{found}list the folders that it reads under sandbox.read, or / for all but your keys; {see}"
        )


def find(project: Project, commit: str, confined: GateResult, transcript: Transcript) -> Needs | None:
    """`confined` is how the gate did under today's settings."""
    has_nothing_to_gain = not confined.failure and confined.tests.count is None
    if has_nothing_to_gain or not choose.backend(project.config.sandbox.enabled):
        return None
    log.info("running the gate with an open sandbox, to compare")
    neighbours = tuple(path for path in _hidden_paths(project, commit, confined) if path.startswith("../"))
    all_files = Opening(read=("/", *neighbours))
    opened = run_gate(project, commit, transcript, all_files + Opening(network=(hosts.OPEN,)))
    if not _is_worse(confined, opened):
        return None
    log.info("it does better so; finding out what it needs")
    needed = Opening(network=_hosts(project, commit, transcript, all_files, opened))
    tried = run_gate(project, commit, transcript, needed) if needed.network else confined
    folders = _hidden_paths(project, commit, tried) if _is_worse(tried, opened) else ()
    if folders:
        needed += Opening(read=folders)
        tried = run_gate(project, commit, transcript, needed)
    return Needs(_symptom(project, confined, opened), needed, not _is_worse(tried, opened), transcript.id)


def check_after_upgrade(stable: Stable) -> None:
    """Once, where the last round was played under the sandbox that let a job read and reach nearly all."""
    project = stable.project
    lines = stable.records.log(stable.tip()).lines
    last = facts_of(message_of(stable.repo, lines[-1].commit if lines else ""))
    if not last.gate or last.sandbox or LocalState(stable.repo).read(COMPARED):
        return
    if not choose.backend(project.config.sandbox.enabled):
        return
    log.info(f"the sandbox has changed since the last round, so the gate is tried on {stable.branches.base}")
    transcript = Transcript(stable.repo, lambda: Secrets.of(project).all_values().values())
    needs = find(project, stable.base(), run_gate(project, stable.base(), transcript), transcript)
    transcript.note(item=stable.branches.base, result="red" if needs else "green", summary="the sandbox")
    if needs:
        raise needs.error()
    transact_locally(stable.repo, "the sandbox serves the gate", lambda state: state.put(COMPARED, True))


def run_gate(project: Project, commit: str, transcript: Transcript, more: Opening | None = None) -> GateResult:
    """With empty caches, since a full one hides a host that is needed. Nothing is remembered of its result."""
    config = replace(project.config, sandbox=project.config.sandbox.plus(more or Opening()))
    transcript.write("the gate, with more opened" if more else "the gate, confined")
    with closing(GatePool(Stable(replace(project, config=config)))) as gates, gates.take() as gate:
        result = gate.run(GateJob(commit, transcript, with_empty_caches=True)).result
    assert result
    return result


def _is_worse(result: GateResult, other: GateResult) -> bool:
    if result.failure and not other.failure:
        return True
    return not other.failure and (result.tests.count or 0) < (other.tests.count or 0)


def _symptom(project: Project, confined: GateResult, opened: GateResult) -> str:
    base = project.config.branches.base
    if confined.failure:
        return f"in the sandbox {base} fails at {confined.failure}, and with that opened it passes"
    passing = f"in the sandbox {count(confined.tests.count or 0, 'test')} of {base} passed, and {opened.tests.count} with it opened"
    missing = opened.tests.passed - confined.tests.passed
    return f"{passing}; missing: {names(missing)}" if missing else passing


def _hosts(
    project: Project, commit: str, transcript: Transcript, all_files: Opening, opened: GateResult
) -> tuple[str, ...]:
    """The gateway lets all through, and notes it. What does not go by the gateway needs an open network."""
    listening = [f"{hosts.LOCALHOST}:{port}" for port in _listening_ports()]
    watched = replace(transcript, reached=set())
    result = run_gate(project, commit, watched, all_files + Opening(network=("*", *listening)))
    if _is_worse(result, opened):
        return (hosts.OPEN,)
    usual = [Limits(project, Secrets.of(project), role).hosts for role in (Role.SETUP, Role.GATE)]
    return tuple(sorted(entry for entry in watched.reached if not all(_lists(one, entry) for one in usual)))


def _lists(allowed: hosts.Hosts, entry: str) -> bool:
    name, port = hosts.split(entry)
    return allowed.allows(name, port or 443)


def _listening_ports() -> list[int]:
    """Only Linux's back end has a loopback of its own, on which they must be relayed."""
    rows = [row.split() for table in Path("/proc/net").glob("tcp*") for row in table.read_text().splitlines()[1:]]
    return sorted({int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A"})[:_MOST_PORTS]


def _hidden_paths(project: Project, commit: str, result: GateResult) -> tuple[str, ...]:
    """Those that the gate's output, the variables or the project's own files name, and that are there but hidden."""
    limits = Limits(project, Secrets.of(project), Role.GATE)
    policy = limits.policy()
    said = _as_the_persons(project, result.failure.output) if result.failure else ""
    scripts = f"{project.config.setup} {project.config.gate}"
    found: list[str] = []
    for text in dict.fromkeys([*_in_words(said), *_in_words(scripts), *_in_files(project, commit, limits)]):
        [path] = limits.paths([text])
        is_hidden = os.access(path, os.F_OK) and policy.access(path) == Access.HIDDEN
        if is_hidden and _is_worth_opening(limits, path) and not any(map(path.is_relative_to, limits.paths(found))):
            found.append(text)
    return tuple(found)


def _as_the_persons(project: Project, output: str) -> str:
    """A job's home folder and its neighbours stand for the real ones."""
    own = re.escape(str(project.repo.home)) + r"/gate-\d+/"
    return re.sub(rf"{own}(?!{re.escape(project.repo.home.name)})", "../", re.sub(f"{own}home/", "~/", output))


def _in_words(text: str) -> Iterator[str]:
    for found in re.finditer(r"(?<![\w./])(?:~|\$HOME|\.\.)?/[\w.][^\s'\"`:,;()<>{}\[\]‘’]*", text):
        path = os.path.normpath(found[0].replace("$HOME", "~").rstrip("."))
        if path.startswith("../"):
            yield "/".join(path.split("/")[:2])
        else:
            yield re.sub(f"^{re.escape(str(Path.home()))}/", "~/", path)


def _in_files(project: Project, commit: str, limits: Limits) -> Iterator[str]:
    """In its tests and manifests, and in the variables that those name."""
    places = (
        ":(glob)**/*test*",
        ":(glob)**/*test*/**",
        ":(glob)*.toml",
        ":(glob)*.json",
        ":(glob)*.mod",
        ":(glob)*.txt",
    )
    text = project.repo.git.attempt("grep", "-hIE", r"[~\"'=: ](/|\.\./)|env", commit, "--", *places).text[: 2**22]
    yield from _in_words(text)
    named = set(re.findall(r"\b[A-Z][A-Z0-9_]{3,}\b", text)) - {"HOME", "PATH"}
    yield from _in_words(" ".join(value for name, value in limits.confined_env.items() if name in named))


def _is_worth_opening(limits: Limits, path: Path) -> bool:
    """No key, nothing of ua's own, and no folder that holds all of a person's files."""
    repo = limits.project.repo
    is_wide = any(folder.is_relative_to(path) for folder in (Path.home().resolve(), repo.root)) or tools.is_shared(path)
    return not is_wide and not limits.is_key(path) and not path.is_relative_to(repo.home.parent)


def _as_yaml(text: str) -> str:
    return text if re.fullmatch(r"[\w~./][\w./:-]*\w", text) else json.dumps(text, ensure_ascii=False)
