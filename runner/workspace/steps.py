"""Running the steps of one job in a private checkout, each in its own sandbox.

The steps share a home folder, a temporary folder and whatever `setup` left running. All of that ends with the job.
"""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from runner.core import files
from runner.core.process.launch import Command, Daemons, Sink
from runner.core.process.output import Printed
from runner.core.process.sandbox import choose
from runner.core.process.sandbox.policy import Access, Backend, Policy, Sandbox
from runner.core.process.shell.strict import strict_argv
from runner.core.project.config import Opening
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets
from runner.workspace import home, places
from runner.workspace.access import Limits, Role
from runner.workspace.checkout import Checkout
from runner.workspace.home import AgentFiles
from runner.workspace.transcript import Step, Transcript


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


@dataclass(frozen=True)
class Folders:
    """A job's own folders. Those under `scratch` have short paths, since a socket's may not pass 108 bytes."""

    scratch: Path
    checkout: Checkout

    @property
    def home(self) -> Path:
        return self.checkout.path.with_name("home")

    @property
    def temp(self) -> Path:
        return self.scratch / "tmp"

    @property
    def results(self) -> Path:
        """`$UA_RESULTS`."""
        return self.temp / "results"

    @property
    def slash_tmp(self) -> Path:
        return self.scratch / "slash-tmp"

    @property
    def given(self) -> Path:
        """What ua hands to the job, to read or to run."""
        return self.scratch / "given"

    @property
    def agent(self) -> Path:
        return self.scratch / "agent"

    @property
    def registries(self) -> Path:
        return self.scratch / "registries"


class Steps:
    def __init__(self, project: Project, folders: Folders, transcript: Transcript, backend: Backend | None) -> None:
        self.project = project
        self.folders = folders
        self.checkout = folders.checkout
        self.transcript = transcript
        self.backend = backend
        self.daemons = Daemons()  # of `setup`
        self._daemons_of_gate = Daemons()
        self.on_cpu: Callable[[float], None] | None = None  # hears how many cores a script keeps busy
        self._secrets = Secrets.of(project)
        self._agent_files = AgentFiles()
        self._agent_folders: list[Path] = []  # real ones, that its copy links to

    def script(
        self, name: str, role: Role, text: str, printed: Printed | None = None, timeout: float | None = None, **env: str
    ) -> Step:
        """Run `setup`, the gate or a check. What it leaves running lasts until the job ends."""
        program = Program(name, role, strict_argv(text), timeout or self.project.config.gate_timeout, text, env)
        daemons = self.daemons if role == Role.SETUP else self._daemons_of_gate
        stdout = printed.out.write if printed else len
        stderr = printed.err.write if printed else len
        command = replace(self._command(program), on_cpu=self.on_cpu)
        step = self.transcript.record(name, program.shown, command, stdout, stderr, daemons)
        if role == Role.SETUP:
            files.remove(self.folders.registries)
        self.transcript.check_stop()
        return step

    def end_daemons_of_gate(self) -> None:
        self._daemons_of_gate.close()

    def run(self, program: Program, stdout: Sink = len, cancel: threading.Event | None = None) -> Step:
        """`cancel` takes the place of the transcript's own, for this step."""
        transcript = replace(self.transcript, cancel=cancel or self.transcript.cancel)
        return transcript.record(program.name, program.shown, self._command(program), stdout)

    def build_home(self, agent_files: AgentFiles) -> None:
        """Before any step, so that ua never follows a link that a step has put there."""
        folders = self.folders
        self._agent_files = agent_files
        self._agent_folders = list(home.copy_agent_files(agent_files, folders.agent))
        links = home.cache_links(self.checkout.caches)
        links |= {name: places.real(name) for name in places.REGISTRY_FILES if places.exists(name)}
        for number, name in enumerate(places.registry_credentials()):  # by way of a link that goes with `setup`
            links[name] = str(folders.registries / str(number))
            Path(links[name]).symlink_to(places.real(name))
        own = [name for name in (*agent_files.settings, *agent_files.logins) if name in places.KEY_STORES]
        links |= {name: str(folders.agent / name) for name in own if places.exists(name)}
        opened = [path for role in Role for path in Limits(self.project, self._secrets, role).opened]
        left_out = set(places.KEY_STORES)
        for name in filter(places.exists, [*places.KEY_STORES, *places.REGISTRY_FILES]):
            if any(path.is_relative_to(Path(places.real(name)).resolve()) for path in opened):
                links[name] = places.real(name)
        home.build(folders.home, links, left_out)

    def _command(self, program: Program) -> Command:
        limits = Limits(self.project, self._secrets, program.role, program.extra)
        env = {**self._own_variables(), **program.env}
        if program.more_path:
            path = env.get("PATH") or limits.unconfined_env.get("PATH", os.defpath)
            env["PATH"] = os.pathsep.join([*map(str, program.more_path), path])
        command = Command(program.argv, program.cwd or self.checkout.path, program.timeout, env, program.stdin)
        if not self.backend:
            return replace(command, inherited=limits.unconfined_env)
        inherited = limits.confined_env | self._confined_variables(limits.confined_env)
        return replace(command, inherited=inherited, sandbox=Sandbox(self.backend, self._policy(limits)))

    def _own_variables(self) -> dict[str, str]:
        environments = self.checkout.environments
        return {
            "HATCH_DATA_DIR": str(environments / "hatch"),
            "POETRY_VIRTUALENVS_PATH": str(environments / "poetry"),
            "WORKON_HOME": str(environments / "pipenv"),
            "UA_RESULTS": str(self.folders.results),
            "UV_LINK_MODE": "copy",  # through a hard link, an edit in .venv would change the cache too
        }

    def _confined_variables(self, env: Mapping[str, str]) -> dict[str, str]:
        own_home = self.folders.home
        variables = {"HOME": str(own_home), **dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(self.folders.temp))}
        # Java takes its home folder from the user database, and not from HOME.
        variables["GRADLE_USER_HOME"] = str(own_home / ".gradle")
        if (self.checkout.path / "pom.xml").exists():
            variables["MAVEN_OPTS"] = f"{env.get('MAVEN_OPTS', '')} -Duser.home={own_home}"
        # pnpm would put its store in the checkout, when it finds that it cannot link to the usual one.
        if (self.checkout.path / "pnpm-lock.yaml").exists():
            store = str(own_home / ".local/share/pnpm/store")
            variables |= {"npm_config_store_dir": store, "pnpm_config_store_dir": store}
        return variables

    def _policy(self, limits: Limits) -> Policy:
        folders = self.folders
        checkout = self.checkout
        policy = limits.policy()
        policy.temp = folders.slash_tmp
        readable = [folders.given, *checkout.borrowed]
        writable = [checkout.path, checkout.environments, checkout.caches, folders.home, folders.temp]
        if limits.role == Role.SETUP:
            readable.append(folders.registries)
        if limits.role == Role.AGENT:
            readable += self._agent_folders
            writable += [folders.agent, *(Path(places.real(name)) for name in self._agent_files.logins)]
        policy.set(Access.READ, [path for path in readable if policy.access(path) == Access.HIDDEN])
        policy.set(Access.WRITE, writable)
        return policy


@contextmanager
def job(
    project: Project, checkout: Checkout, transcript: Transcript, agent_files: AgentFiles | None = None
) -> Iterator[Steps]:
    backend = choose.backend(project.config.sandbox.enabled)
    with ExitStack() as stack:
        scratch = Path(tempfile.mkdtemp(prefix=checkout.scratch_prefix)).resolve()
        stack.callback(files.remove, scratch)
        folders = Folders(scratch, checkout)
        checkout.clear_surroundings()
        steps = Steps(project, folders, transcript, backend)
        for folder in (folders.given, folders.temp, folders.results):
            folder.mkdir()
        if backend:
            for folder in (folders.slash_tmp, folders.registries):
                folder.mkdir()
            steps.build_home(agent_files or AgentFiles())
            stack.callback(home.keep_renewed_logins, agent_files or AgentFiles(), folders.agent)
        stack.enter_context(closing(steps.daemons))
        stack.callback(steps.end_daemons_of_gate)
        yield steps
