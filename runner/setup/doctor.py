"""`ua doctor`: all that an unattended loop needs, tried now, with the fix for whatever is missing."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from runner.core.errors import SetupError, UaError
from runner.core.formats.clock import ago
from runner.core.formats.text import count
from runner.core.git import remote
from runner.core.git.repo import Repo
from runner.core.project import config
from runner.core.project.notify import sender
from runner.core.project.project import Project, open_project, short
from runner.core.project.secrets import Secrets
from runner.loop.records import journal
from runner.loop.round import prompt, subjects
from runner.loop.round.context import LoopContext
from runner.loop.wake import preflight
from runner.scheduler import upkeep
from runner.setup import clone, damage
from runner.setup.gate_diagnosis import DoctorWarning, diagnose, diagnose_tests, fetch_whole_clone
from runner.stable import edits, publish
from runner.stable.branch import Stable
from runner.stable.committer import Committer
from runner.testsuite.results import Results
from runner.workspace.access import Role
from runner.workspace.hooks import has_hook
from runner.workspace.sandbox import choose

OLDEST_GIT = (2, 38)


@dataclass(frozen=True)
class Check:
    name: str
    status: str  # ok, warning or failed
    detail: str
    mend: str = ""


def examine(repo: Repo, here: bool, quick: bool, count_workers: Callable[[Project], int]) -> Iterator[Check]:
    doctor = _Doctor(repo, here, quick, count_workers)
    yield _check(doctor.git)
    for needed_by_the_rest in (doctor.damage, doctor.config):
        check = _check(needed_by_the_rest)
        yield check
        if check.status == "failed":
            return
    looks = [
        doctor.identity,
        doctor.branches,
        doctor.remote,
        doctor.clone,
        doctor.backlog,
        doctor.sandbox,
        doctor.secrets,
        doctor.hooks,
        doctor.agent,
        doctor.gate,
    ]
    yield from map(_check, looks)
    looks = [doctor.notify, doctor.scheduler]
    if doctor.results:
        looks.insert(0, doctor.tests)
    if doctor.stable.project.config.forge:
        looks.append(doctor.forge)
    if doctor.stable.project.config.queue:
        looks.append(doctor.queue)
    yield from map(_check, looks)


def _check(look: Callable[[], str]) -> Check:
    try:
        return Check(look.__name__, "ok", look())
    except UaError as error:
        return Check(
            look.__name__, "warning" if isinstance(error, DoctorWarning) else "failed", error.message, error.hint
        )


@dataclass
class _Doctor:
    repo: Repo
    here: bool
    quick: bool
    count_workers: Callable[[Project], int]
    results: Results | None = None  # of the gate, once it has passed

    @cached_property
    def stable(self) -> Stable:
        return Stable(open_project(self.repo, self.here))

    def git(self) -> str:
        version = "git version " + ".".join(map(str, clone.git_version()))
        if clone.git_version() < OLDEST_GIT:
            raise SetupError(f"{version} is too old", "install git {}.{} or newer".format(*OLDEST_GIT))
        return version

    def damage(self) -> str:
        found = damage.find(self.repo)
        if found:
            hint = "run `ua doctor --repair`; it fetches what the remote has, deletes nothing, and says what is lost"
            raise SetupError(found, hint)
        return "none in git's refs, packs and loose objects"

    def config(self) -> str:
        project = self.stable.project
        if project.definition(config.PATH) is None:
            raise SetupError(f"there is no {config.PATH}", "run `ua init`")
        prompt.template(project)
        self.repo.require_commit("HEAD")
        if not project.source and not self.here:
            raise DoctorWarning(
                f"{config.PATH} is read from your checkout", f"commit it to {self.stable.branches.base}"
            )
        return f"read from {short(project.source or 'your checkout')}"

    def identity(self) -> str:
        Committer(self.stable).check_identity()
        Committer(self.stable).check_signing()
        who = self.repo.git("var", "GIT_AUTHOR_IDENT").rpartition(">")[0] + ">"
        return who + (", with signed commits" if self.repo.enabled("commit.gpgsign") else "")

    def branches(self) -> str:
        project = self.stable.project
        preflight.check_branch_names(project, self.repo.refs("refs/heads"))
        if project.remote:
            preflight.check_branch_names(project, remote.branches(self.repo, project.remote), project.remote)
        return f"work lands on {self.stable.name}, from {self.stable.branches.base}"

    def remote(self) -> str:
        name = self.stable.project.remote
        if not name:
            return "none; everything stays in this repository"
        self.stable.fetch()
        refusal = publish.push(self.repo, name, self.stable.tip(), [config.RECORD], dry_run=True)
        if refusal:
            hint = f"see why with `git push --dry-run {name} HEAD:{config.RECORD}`"
            raise SetupError(f"{name} would refuse a push", hint)
        return f"{name} can be fetched and pushed"

    def forge(self) -> str:
        from runner.forge.api.connect import connect

        settings = self.stable.project.config.forge
        assert settings
        with connect(self.stable.project) as forge:
            if not forge.may_push():
                raise SetupError(f"the token's user may not push to {forge.page}", "give them write access")
            if settings.label.casefold() not in map(str.casefold, forge.labels()):
                raise DoctorWarning(f"{forge.page} has no label {settings.label!r}", f"make it at {forge.page}/labels")
            forge.pulls_from(self.stable.branches.base)
        return f"the token reads {forge.page}, whose label is {settings.label!r}, and its user may push"

    def clone(self) -> str:
        if self.repo.is_partial:
            cause = "it is a partial (blobless) clone, so agents and gates cannot read old versions of files"
            raise DoctorWarning(cause, fetch_whole_clone(self.stable.project))
        return "shallow; the first fetch deepens it" if self.repo.shallow else "it has the whole history"

    def sandbox(self) -> str:
        backend = choose.backend(self.stable.project.config.sandbox.enabled)
        if not backend:
            hint = f"take `sandbox: off` out of {config.PATH}, and leave {choose.VARIABLE} unset"
            raise DoctorWarning("it is off, so agents and gates can read your keys and write anywhere", hint)
        works = f"{backend.name} works: git runs inside, and a write outside fails"
        if backend.lets_through:
            raise DoctorWarning(f"{works}; but {backend.lets_through}", choose.how_to_do_better())
        return works

    def backlog(self) -> str:
        backlog = edits.live(self.stable)
        return f"{count(len(backlog.items), 'item')}, {len(backlog.ready())} ready"

    def secrets(self) -> str:
        project = self.stable.project
        reader = Secrets(project.config.secrets, self.repo.root)
        for name in project.config.secrets:
            try:
                reader.get(name)
            except SetupError as error:
                raise DoctorWarning(f"{error.message}, so it cannot be masked or looked for", error.hint) from None
        return (
            f"{len(project.config.secrets)} declared, each with a value" if project.config.secrets else "none declared"
        )

    def hooks(self) -> str:
        folder = self.repo.settings.get("core.hookspath")
        if folder and not (self.repo.root / folder).expanduser().exists() and folder.startswith(".husky"):
            raise DoctorWarning(f"{folder} is missing, so no hook runs", "run `npx husky` in your checkout")
        with LoopContext(self.stable) as context:
            subjects.try_all(context, edits.live(self.stable).ready())
        found = [name for name in ("pre-commit", "commit-msg", "pre-push") if has_hook(self.repo, name)]
        return f"{', '.join(found)} will run" if found else "none"

    def agent(self) -> str:
        agent = self.stable.project.config.require_agent()
        preflight.check_agents(self.stable.project, self.stable.base())
        last = journal.last(self.repo)
        if last and last.needs_login:
            raise DoctorWarning(f"at the last wake, {last.reason}", f"log in to {agent.name} on this machine")
        return f"{agent.line} is installed (it was not called)"

    def gate(self) -> str:
        project = self.stable.project
        project.config.require_gate()
        preflight.check_installed(project, self.stable.base(), Role.SETUP, project.config.setup)
        preflight.check_installed(project, self.stable.base(), Role.GATE, project.config.gate)
        if self.quick:
            return f"{project.config.gate} is installed (it was not run)"
        words, self.results = diagnose(project)
        return words

    def tests(self) -> str:
        assert self.results
        return diagnose_tests(self.stable.project, self.results)

    def notify(self) -> str:
        settings = self.stable.project.config
        if not settings.notify:
            raise DoctorWarning(
                "nobody is told when the loop stops",
                f"add an Apprise URL, such as ntfys://TOPIC, under `notify` in {config.PATH}",
            )
        sender(map(Secrets(settings.secrets, self.repo.root).fill, settings.notify))
        return f"{count(len(settings.notify), 'URL')} that Apprise knows (nothing was sent)"

    def scheduler(self) -> str:
        paused = journal.paused(self.repo)
        if paused:
            raise DoctorWarning(f"the loop has been paused since {paused.since}", "run `ua resume`")
        tick = upkeep.last_tick(self.repo)
        if tick and abs(time.time() - tick) < upkeep.SILENT_AFTER:
            if not self.stable.project.config.schedule:
                hint = f"add `schedule: '0 * * * *'` to {config.PATH}"
                raise DoctorWarning("ticks come, but the loop has no schedule", hint)
            return f"the last tick was {ago(tick)}"
        if upkeep.first_tick_is_coming(self.repo):
            return "it was installed just now, and its first tick is due within a minute"
        hint = "run `ua schedule install`, or keep `ua serve` running"
        last = journal.last(self.repo)
        if not last or not last.started_at:
            raise DoctorWarning("the loop has never run on this machine", hint)
        woke = f"the loop last ran {ago(last.started_at)}"
        if self.stable.project.config.schedule:
            raise DoctorWarning(f"{woke}, but no tick comes, so nothing starts it by its `schedule`", hint)
        if abs(time.time() - last.started_at) > journal.OUTAGE_AFTER:
            raise DoctorWarning(woke, hint)
        return woke

    def queue(self) -> str:
        workers = self.count_workers(self.stable.project)
        if not workers:
            raise DoctorWarning("Redis answers, but has no worker", "run `ua worker` in a clone")
        return f"Redis answers, and has {count(workers, 'worker')}"
