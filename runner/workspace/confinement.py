"""A job in the sandbox: its home folder, its gateway and its logins, and for each step the policy and the variables."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from runner.core.process.launch import Command
from runner.core.project.config import Opening
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets
from runner.workspace import environment, home, logins, places
from runner.workspace.access import Limits, Role
from runner.workspace.folders import Folders
from runner.workspace.home import AgentNeeds
from runner.workspace.logins import LoginFolder
from runner.workspace.sandbox.gateway import Gateway
from runner.workspace.sandbox.hosts import Hosts, split
from runner.workspace.sandbox.policy import Access, Backend, Network, Policy, Sandbox

_BUILT_BY_A_JVM = ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts", "build.sbt")


class Confinement:
    def __init__(self, project: Project, folders: Folders, backend: Backend, needs: AgentNeeds | None) -> None:
        self.secrets = Secrets.of(project)
        self._project = project
        self._folders = folders
        self._backend = backend
        self._roles = list(Role) if needs else [Role.SETUP, Role.GATE]
        self._needs = needs or AgentNeeds()
        self._limits: dict[tuple[Role, Opening], Limits] = {}
        self._policies: dict[tuple[Role, Opening], Policy] = {}
        self._agent_folders: list[Path] = []  # real ones, that its copy links to
        self._login_folder = self._shared_login()
        self._role = Role.SETUP  # of the step that is running
        self._network: Network
        self._gateway: Gateway

    def limits(self, role: Role, extra: Opening | None = None) -> Limits:
        key = (role, extra or Opening())
        if key not in self._limits:
            self._limits[key] = Limits(self._project, self.secrets, *key)
        return self._limits[key]

    @contextmanager
    def opened(self) -> Iterator[None]:
        self._build_home()
        ports = {port for role in self._roles for port in self._hosts(self.limits(role)).local_ports}
        with ExitStack() as stack:
            stack.enter_context(logins.kept_alive(self._needs.logins, self._folders.agent, self._login_folder))
            self._network = stack.enter_context(self._backend.network(ports))
            self._gateway = stack.enter_context(closing(Gateway(self._network.doors)))
            yield

    def enter(self, command: Command, limits: Limits) -> Command:
        """For the step that runs next. What earlier ones left running reaches its hosts from now on."""
        self._role = limits.role
        self._gateway.allowed = self._hosts(limits)
        is_open = self._gateway.allowed.is_open
        policy = self._policy(limits)
        policy.network = None if is_open else self._network
        inherited = limits.confined_env
        if not is_open:
            inherited = environment.without_proxy(inherited) | environment.for_proxy(self._gateway.port)
        inherited = inherited | self._variables(limits) | self._java_variables(inherited, is_open)
        return replace(command, inherited=inherited, sandbox=Sandbox(self._backend, policy))

    def hosts_tried(self) -> tuple[list[str], list[str]]:
        """Those that were refused and those that were reached, since this was last asked."""
        refused, self._gateway.refused = self._gateway.refused, []
        reached, self._gateway.reached = self._gateway.reached, []
        needless = Hosts(self._needs.needless_hosts if self._role == Role.AGENT else ())
        return [entry for entry in refused if not needless.allows(split(entry)[0], 443)], reached

    def _hosts(self, limits: Limits) -> Hosts:
        if limits.role != Role.AGENT:
            return limits.hosts
        return Hosts((*limits.hosts.entries, *self._needs.hosts))

    def _shared_login(self) -> LoginFolder | None:
        if not self._needs.shared_login:
            return None
        folder = LoginFolder(self._needs.shared_login, self._project.repo.home.parent)
        return folder if folder.is_needed else None

    def _build_home(self) -> None:
        """Before any step, so that ua never follows a link that a step has put there."""
        folders = self._folders
        needs = self._needs
        folders.slash_tmp.mkdir()
        folders.registries.mkdir()
        self._agent_folders = list(home.copy_agent_files(needs, folders.agent))
        all_limits = [self.limits(role) for role in self._roles]
        opened = [
            path for limits in all_limits for path in limits.as_written((*limits.opening.read, *limits.opening.write))
        ]
        links = home.links_to(path for limits in all_limits for path in limits.tools) | home.tool_links()
        links |= dict.fromkeys(places.SCRATCH, home.EMPTY) | home.cache_links(folders.checkout.caches)
        for number, name in enumerate(places.registry_credentials()):  # by way of a link that goes with `setup`
            links[name] = str(folders.registries / str(number))
            Path(links[name]).symlink_to(places.real(name))
        own = [name for name in (*needs.settings, *needs.logins) if name in places.KEY_STORES]
        links |= {name: str(folders.agent / name) for name in own if places.exists(name)}
        links |= home.links_to(opened)
        git_settings = folders.given / "gitconfig"
        git_settings.write_bytes(os.fsencode(home.git_settings(self._project.repo)))
        home.build(folders.home, {".gitconfig": str(git_settings)} | links)

    def _variables(self, limits: Limits) -> dict[str, str]:
        folders = self._folders
        variables = {"HOME": str(folders.home), **dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(folders.temp))}
        variables["GIT_CONFIG_NOSYSTEM"] = "1"
        # pnpm would put its store in the checkout, when it finds that it cannot link to the usual one.
        if (folders.checkout.path / "pnpm-lock.yaml").exists():
            store = str(folders.home / ".local/share/pnpm/store")
            variables |= {"npm_config_store_dir": store, "pnpm_config_store_dir": store}
        if limits.role == Role.AGENT and self._login_folder and self._needs.shared_login:
            variables[self._needs.shared_login.variable] = str(self._login_folder.path)
        return variables

    def _java_variables(self, env: dict[str, str], is_open: bool) -> dict[str, str]:
        """A JVM ignores HOME, TMPDIR and the proxy's variables. It announces these options, so it gets as few as will do."""
        folders = self._folders
        options = [] if self._backend.replaces_tmp else [f'-Djava.io.tmpdir="{folders.temp}"']
        if any((folders.checkout.path / name).exists() for name in _BUILT_BY_A_JVM):
            options.append(f'-Duser.home="{folders.home}"')
            for scheme in () if is_open else ("http", "https"):
                options += [f"-D{scheme}.proxyHost=127.0.0.1", f"-D{scheme}.proxyPort={self._gateway.port}"]
            options.append("-Daether.connector.http.useSystemProperties=true")  # for Maven 3.9
        variables = {"GRADLE_USER_HOME": str(folders.home / ".gradle")}
        if options:
            variables["JAVA_TOOL_OPTIONS"] = " ".join([env.get("JAVA_TOOL_OPTIONS", ""), *options]).strip()
        return variables

    def _policy(self, limits: Limits) -> Policy:
        folders = self._folders
        checkout = folders.checkout
        key = (limits.role, limits.extra)
        if key not in self._policies:
            self._policies[key] = limits.policy()
        policy = self._policies[key].copy()
        policy.temp = folders.slash_tmp
        readable = [folders.given, *checkout.borrowed]
        writable = [checkout.path, checkout.environments, checkout.caches, folders.home, folders.temp]
        if limits.role == Role.SETUP:
            readable.append(folders.registries)
        if limits.role == Role.AGENT:
            readable += self._agent_folders
            writable += [folders.agent, *(Path(places.real(name)) for name in self._needs.logins)]
            writable += [self._login_folder.path] if self._login_folder else []
        policy.set(Access.READ, [path for path in readable if policy.access(path.resolve()) == Access.HIDDEN])
        policy.set(Access.WRITE, writable)
        policy.links |= {link: str(link.readlink()) for link in checkout.path.parent.iterdir() if link.is_symlink()}
        return policy


@contextmanager
def confined(project: Project, folders: Folders, backend: Backend, needs: AgentNeeds | None) -> Iterator[Confinement]:
    confinement = Confinement(project, folders, backend, needs)
    with confinement.opened():
        yield confinement
