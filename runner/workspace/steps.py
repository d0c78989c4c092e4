"""Running the steps of one job in a private checkout, each in its own sandbox.

The steps share a home folder, a temporary folder, a network and whatever `setup` left running. All of that ends with the job.
"""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from runner.core import files
from runner.core.process.launch import Command, Daemons, Sink
from runner.core.process.output import Printed, masked
from runner.core.process.shell.strict import strict_argv
from runner.core.project.config import Opening
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets
from runner.workspace.access import Limits, Role
from runner.workspace.checkout import Checkout
from runner.workspace.confinement import Confinement, confined
from runner.workspace.folders import Folders
from runner.workspace.home import AgentNeeds
from runner.workspace.sandbox import choose
from runner.workspace.transcript import Step, Transcript, about_refused


@dataclass(frozen=True)
class Program:
    """What one step runs."""

    name: str
    role: Role
    argv: Sequence[str]
    timeout: float
    shown: str  # in the transcript
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: Path | None = None
    cwd: Path | None = None  # None is the checkout
    extra: Opening = field(default_factory=Opening)
    more_path: Sequence[Path] = ()  # goes before PATH


class Steps:
    def __init__(
        self, project: Project, folders: Folders, transcript: Transcript, confinement: Confinement | None
    ) -> None:
        self.project = project
        self.folders = folders
        self.checkout = folders.checkout
        self.transcript = transcript
        self.daemons = Daemons()  # of `setup`
        self.on_cpu: Callable[[float], None] | None = None  # hears how many cores a script keeps busy
        self._daemons_of_gate = Daemons()
        self._confinement = confinement
        self._secrets = confinement.secrets if confinement else Secrets.of(project)

    @property
    def is_confined(self) -> bool:
        return self._confinement is not None

    def script(
        self, name: str, role: Role, text: str, printed: Printed | None = None, timeout: float | None = None, **env: str
    ) -> Step:
        """Run `setup`, the gate or a check. What it leaves running lasts until the job ends."""
        program = Program(name, role, strict_argv(text), timeout or self.project.config.gate_timeout, text, env)
        daemons = self.daemons if role == Role.SETUP else self._daemons_of_gate
        stdout = printed.out.write if printed else len
        stderr = printed.err.write if printed else len
        command = replace(self._command(program), on_cpu=self.on_cpu)
        step = self._with_refusals(self.transcript.record(name, program.shown, command, stdout, stderr, daemons))
        if role == Role.SETUP:
            files.remove(self.folders.registries)
        self.transcript.check_stop()
        return step

    def end_daemons_of_gate(self) -> None:
        self._daemons_of_gate.close()

    def run(self, program: Program, stdout: Sink = len, cancel: threading.Event | None = None) -> Step:
        """`cancel` takes the place of the transcript's own, for this step."""
        transcript = replace(self.transcript, cancel=cancel or self.transcript.cancel)
        return self._with_refusals(transcript.record(program.name, program.shown, self._command(program), stdout))

    def _command(self, program: Program) -> Command:
        env = {**self._own_variables(), **program.env}
        confinement = self._confinement
        limits = (
            confinement.limits(program.role, program.extra)
            if confinement
            else Limits(self.project, self._secrets, program.role, program.extra)
        )
        if program.more_path:
            path = env.get("PATH") or limits.unconfined_env.get("PATH", os.defpath)
            env["PATH"] = os.pathsep.join([*map(str, program.more_path), path])
        command = Command(program.argv, program.cwd or self.checkout.path, program.timeout, env, program.stdin)
        if not confinement:
            return replace(command, inherited=limits.unconfined_env)
        return confinement.enter(command, limits)

    def _with_refusals(self, step: Step) -> Step:
        if not self._confinement:
            return step
        refused, reached = self._confinement.hosts_tried()
        self.transcript.reached.update(reached)
        if not refused:
            return step
        refused = [masked(host, self.transcript.secrets()) for host in refused]
        self.transcript.refused.update(refused)
        self.transcript.write(about_refused(refused))
        return replace(step, output=f"{step.output}\n{about_refused(refused)}".strip(), refused=tuple(refused))

    def _own_variables(self) -> dict[str, str]:
        environments = self.checkout.environments
        return {
            "HATCH_DATA_DIR": str(environments / "hatch"),
            "POETRY_VIRTUALENVS_PATH": str(environments / "poetry"),
            "WORKON_HOME": str(environments / "pipenv"),
            "UA_RESULTS": str(self.folders.results),
            "UV_LINK_MODE": "copy",  # through a hard link, an edit in .venv would change the cache too
        }


@contextmanager
def job(
    project: Project, checkout: Checkout, transcript: Transcript, needs: AgentNeeds | None = None
) -> Iterator[Steps]:
    """`needs` is for a job with an agent."""
    backend = choose.backend(project.config.sandbox.enabled)
    with ExitStack() as stack:
        scratch = Path(tempfile.mkdtemp(prefix=checkout.scratch_prefix)).resolve()
        stack.callback(files.remove, scratch)
        folders = Folders(scratch, checkout)
        checkout.clear_surroundings()
        _link_neighbours(project, checkout)
        for folder in (folders.given, folders.temp, folders.results):
            folder.mkdir()
        confinement = stack.enter_context(confined(project, folders, backend, needs)) if backend else None
        steps = Steps(project, folders, transcript, confinement)
        stack.enter_context(closing(steps.daemons))
        stack.callback(steps.end_daemons_of_gate)
        yield steps


def _link_neighbours(project: Project, checkout: Checkout) -> None:
    """A dependency at `../dep` is looked for beside the checkout that the job has."""
    openings = [project.config.sandbox.opening(role) for role in Role]
    texts = [os.path.normpath(text) for opening in openings for text in (*opening.read, *opening.write)]
    for name in {text.split("/")[1] for text in texts if text.startswith("../")} - {"..", "home"}:
        with suppress(FileExistsError):
            (checkout.path.parent / name).symlink_to(project.repo.root.parent / name)
