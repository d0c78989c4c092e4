"""Having this machine call `ua tick` every minute, from cron or a systemd timer."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_config_path

from runner.core import files
from runner.core.errors import SetupError, UaError
from runner.core.git.command import Git
from runner.core.git.repo import Repo
from runner.core.git.state import digest
from runner.core.process import launch
from runner.core.process.output import Tail
from runner.core.project.config import Config
from runner.core.project.notify import outbox
from runner.core.project.secrets import PREFIX, named_in
from runner.loop.records.lockfile import shared_folder
from runner.pipelines.loader import Definitions
from runner.scheduler.upkeep import log_file
from runner.workflows.definition.graph import Graph
from runner.workspace.environment import model_keys

MAX_CRON_LINE = 990  # Vixie cron's limit is 1,000
_OF_THIS_MACHINE = ("UA_HOME", "UA_SANDBOX", "UA_WORKER_SILENCE")
_INHERITED = ("HOME", "PATH", "LOGNAME", "SHELL", *_OF_THIS_MACHINE)


class _CallFailed(UaError):
    def __init__(self, argv: tuple[str, ...], ended: launch.Exit, output: str) -> None:
        super().__init__(f"`{shlex.join(argv)}` {ended}", "fix that, or use `ua schedule --print`", output)
        self.ended = ended


def unit_name(repo: Repo) -> str:
    return _name_for(shared_folder(repo))


def _name_for(folder: Path) -> str:
    return f"ua-{digest(folder)[:12]}"


def _installed_names(repo: Repo) -> set[str]:
    """An older ua went by the checkout, even where the worktrees did not agree on one."""
    return {unit_name(repo), _name_for(repo.main_checkout)}


def tick_folder(repo: Repo) -> Path:
    """The main checkout, which outlasts the other worktrees. Where git knows of none, this one."""
    if Git(repo.main_checkout).ask("rev-parse", "--show-toplevel") == str(repo.main_checkout):
        return repo.main_checkout
    return repo.root


def _environment() -> dict[str, str]:
    """The agent and the gate need the PATH that they have now."""
    folders = []
    for folder in os.environ.get("PATH", os.defpath).split(os.pathsep):
        if folder not in folders and Path(folder).is_absolute() and Path(folder).is_dir():
            folders.append(folder)
    environment = {"PATH": os.pathsep.join(folders)}
    for name in _OF_THIS_MACHINE:
        if name in os.environ:
            environment[name] = os.environ[name]
    return environment


def _tick_command(repo: Repo) -> list[str]:
    arguments = ["-C", str(tick_folder(repo)), "tick"]
    script = Path(launch.UA[0]).with_name("ua-runner")
    if script.exists():
        return [str(script), *arguments]
    return [*launch.UA, *arguments]


def cron_line(repo: Repo) -> str:
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in _environment().items())
    command = shlex.join(_tick_command(repo))
    output = shlex.quote(str(log_file(repo)))
    make_outbox = f'mail={shlex.quote(str(outbox(repo)))}; : >>"$mail"'
    send = 'cat "$mail"; : >"$mail"'
    line = f"* * * * * {make_outbox}; {settings} {command} >>{output} 2>&1; {send} # {unit_name(repo)}"
    return line.replace("%", "\\%")


def systemd_units(repo: Repo) -> dict[str, str]:
    """Each tick is a transient unit: a timer would not start a service that is still at work."""
    start = [shutil.which("systemd-run") or "/usr/bin/systemd-run", "--user", "--collect", "--quiet"]
    start += [f"--setenv={name}={value}" for name, value in _environment().items()]
    start += _tick_command(repo)
    command = " ".join(_quoted_for_systemd(word) for word in start)
    checkout = str(tick_folder(repo)).replace("%", "%%")
    header = f"[Unit]\nDescription=ua tick in {checkout}\n\n"
    service = f"[Service]\nType=oneshot\nExecStart={command}\n"
    timer = "[Timer]\nOnCalendar=minutely\nAccuracySec=1s\n\n[Install]\nWantedBy=timers.target\n"
    return {
        f"{unit_name(repo)}.service": header + service,
        f"{unit_name(repo)}.timer": header + timer,
    }


def _quoted_for_systemd(word: str) -> str:
    escaped = re.sub(r'(["\\])', r"\\\1", word).replace("%", "%%").replace("$", "$$")
    return f'"{escaped}"'


def github_workflow() -> str:
    return Path(__file__).with_name("github.yml").read_text(encoding="utf-8")


def install(repo: Repo, systemd: bool) -> str:
    """Returns what was installed. Whatever was there for this repository is replaced."""
    line = cron_line(repo)
    if "\n" in line:
        raise SetupError("a path holds a line break, which no scheduler takes", "rename that folder")
    if systemd or not shutil.which("crontab"):
        _install_timer(repo)
        return f"the systemd timer {unit_name(repo)}; to keep it going after you log out, run `loginctl enable-linger`"
    _install_line(repo, line)
    return "a crontab line"


def remove(repo: Repo) -> bool:
    outbox(repo).unlink(missing_ok=True)
    had_line = _remove_line(repo)
    had_timer = _remove_timer(repo)
    return had_line or had_timer


def lacking(definitions: Definitions) -> Iterator[str]:
    """The environment variables that are needed here, and that a scheduler does not pass on."""
    config = definitions.project.config
    for reference in sorted(_all_references(definitions)):
        variable = _variable_behind(reference, config)
        if not variable or variable in _INHERITED:
            continue
        if reference.startswith(PREFIX):
            yield f"{reference}: declare it under secrets with file or command"
        else:
            yield f"{reference}: set it in the crontab"
    if config.agent:
        for name in model_keys():
            yield f"{name}, if the agent needs it: log the agent in, or set it in the crontab"


def _all_references(definitions: Definitions) -> set[str]:
    references = {PREFIX + name for name in named_in(definitions.project.config.urls)}
    for workflow_file in definitions.catalog.workflows.values():
        references.update(Graph(workflow_file.workflow).all_reads)
        for trigger in workflow_file.workflow.triggered_by("webhook"):
            references.update(PREFIX + name for name in trigger.secret_names)
    return references


def _variable_behind(reference: str, config: Config) -> str | None:
    """The environment variable that a reference is read from, if it is."""
    space, _, name = reference.partition(".")
    if space == "secrets" and name in config.secrets:
        return config.secrets[name].get("env")
    if space in ("env", "secrets"):
        return name
    return None


def _install_line(repo: Repo, line: str) -> None:
    if len(line.encode(errors="replace")) > MAX_CRON_LINE:
        raise SetupError("with this PATH, the line is too long for cron", "run this with a shorter PATH, or --systemd")
    others = _other_lines(repo, _read_crontab())
    _write_crontab([*others, os.fsencode(line)])
    _remove_timer(repo)


def _install_timer(repo: Repo) -> None:
    if not shutil.which("systemctl"):
        raise SetupError("this machine has neither crontab nor systemd", "keep `ua serve` running instead")
    _remove_line(repo)
    _remove_timer(repo)
    for name, text in systemd_units(repo).items():
        files.replace(_units_folder() / name, text)
    _call("systemctl", "--user", "daemon-reload")
    _call("systemctl", "--user", "enable", "--now", f"{unit_name(repo)}.timer")


def _remove_line(repo: Repo) -> bool:
    if not shutil.which("crontab"):
        return False
    lines = _read_crontab()
    others = _other_lines(repo, lines)
    if others == lines:
        return False
    _write_crontab(others)
    return True


def _remove_timer(repo: Repo) -> bool:
    removed = [_remove_units(name) for name in _installed_names(repo)]
    return any(removed)


def _remove_units(name: str) -> bool:
    paths = [_units_folder() / f"{name}.service", _units_folder() / f"{name}.timer"]
    installed = [path for path in paths if path.exists()]
    if not installed:
        return False
    _call("systemctl", "--user", "disable", "--now", f"{name}.timer")
    for path in installed:
        path.unlink()
    return True


def _units_folder() -> Path:
    return user_config_path("systemd") / "user"


def _other_lines(repo: Repo, lines: list[bytes]) -> list[bytes]:
    marks = tuple(f"# {name}".encode() for name in _installed_names(repo))
    return [line for line in lines if not line.rstrip().endswith(marks)]


def _read_crontab() -> list[bytes]:
    """A crontab that cannot be read must not be taken for an empty one."""
    try:
        text = _call("crontab", "-l")
    except _CallFailed as failure:
        if _means_no_crontab(failure):
            return []
        raise
    if not text:
        return []
    return text.removesuffix(b"\n").split(b"\n")


def _means_no_crontab(failure: _CallFailed) -> bool:
    if failure.output.strip():
        return bool(re.search(r"no crontab|No such file", failure.output))
    return failure.ended.code == 1 and not failure.ended.timed_out


def _write_crontab(lines: list[bytes]) -> None:
    _call("crontab", "-", stdin=b"".join(line + b"\n" for line in lines))


def _call(*argv: str, stdin: bytes | None = None) -> bytes:
    out = bytearray()
    err = Tail(4096)
    command = launch.Command(argv, Path.home(), timeout=60, env={"LC_ALL": "C"}, stdin=stdin)
    ended = launch.run(command, out.extend, err.write)
    if not ended.ok:
        raise _CallFailed(argv, ended, str(err))
    return bytes(out)
