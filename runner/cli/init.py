import logging
import shlex

import click

from runner.checks.protected import chosen
from runner.cli import options, show
from runner.cli.lint_iterations import describe
from runner.core import files
from runner.core.errors import SetupError
from runner.core.formats.text import count, listing
from runner.core.process.shell.programs import commands, script_on_one_line, scripts
from runner.core.project import config
from runner.core.project.project import Project, open_project
from runner.iterations import log
from runner.iterations.lint import lint
from runner.loop.wake import preflight
from runner.setup import init, subjects
from runner.workspace.sandbox import choose


@click.command("init", cls=options.UaCommand)
@click.option("--gate", metavar="COMMAND", help="The command that every change must pass.")
@click.option("--setup", metavar="COMMAND", help="The command that prepares a clean checkout for the gate.")
@click.option("--agent", metavar="AGENT", help=f"One of {', '.join(init.PRESETS)}, or a command of your own.")
@click.option("--merge-driver", is_flag=True, help="Let your own git merges take the backlog by id and field.")
def command(gate: str | None, setup: str | None, agent: str | None, merge_driver: bool) -> None:
    """Set up this repository.

    Proposes a set-up, a gate and an agent from the tracked files, and tries them on a clean checkout.
    It overwrites nothing and commits nothing.
    """
    repo = options.repo()
    made = init.create(repo, init.Given(gate, setup, agent))
    for path, new in made.items():
        show.result("created" if new else "kept", path, width=7)
    if not made[config.PATH] and (gate or setup or agent):
        logging.getLogger(__name__).warning(f"{config.PATH} exists, so the options were not used; edit the file")
    project = open_project(repo, here=True)
    settings = project.config
    rows = {
        "base": settings.branches.base,
        "setup": script_on_one_line(settings.setup),
        "gate": script_on_one_line(settings.gate),
        "run_tests": script_on_one_line(settings.run_tests),
        "flag": ", ".join(settings.flag),
        "agent": ", ".join(agent.line for agent in settings.agent),
        "reviewer": ", ".join(agent.line for agent in settings.reviewer),
        "protect": ", ".join(chosen(settings)),
    }
    show.say()
    show.table(["", ""], [(key, value) for key, value in rows.items() if value])
    backend = choose.backend(settings.sandbox.enabled)
    if backend and backend.lets_through:
        show.say(
            f"\nUnder this machine's sandbox, {backend.name}, {backend.lets_through}; {choose.how_to_do_better()}."
        )
    if merge_driver:
        init.install_merge_driver(repo)
        show.say("\nIn this clone, git now merges the backlog by id and field, and the log as a union.")
    elif init.DRIVER not in repo.settings:
        show.say("\nIf you will edit .ua/backlog.json by hand, `ua init --merge-driver` keeps it from conflicting.")
    if (repo.root / log.PATH).exists() and repo.commit("HEAD"):
        _lint(project)
    commit = f'git add {shlex.join([".ua", *_new_scripts(project)])} && git commit -m "{_fit_subjects(project, is_new=made[config.PATH])}"'
    if project.remote:
        commit += f" && git push {project.remote} {settings.branches.base}"
    show.heading("\nNext")
    if repo.git.ask("symbolic-ref", "--quiet", "--short", "HEAD") != settings.branches.base:
        show.say(f"  git switch {settings.branches.base}")
    show.say(f"  {commit}")
    show.say('  ua backlog add "What the agent should do"')
    show.say("  ua loop")


def _new_scripts(project: Project) -> list[str]:
    """Those of the agents' commands that git does not track yet."""
    lines = (agent.line for agent in project.config.agent)
    paths = (path for line in lines for words in commands(line) for path in scripts(words))
    return [path for path in paths if preflight.was_forgotten(project, path)]


def _lint(project: Project) -> None:
    show.heading(f"\n{log.PATH}")
    try:
        verdict = lint(project)
    except SetupError as error:
        show.say(str(error))
        return
    for finding in verdict.findings[:10]:
        show.say(describe(finding))
    errors = [finding for finding in verdict.findings if not finding.warning]
    if errors:
        show.say(f"{count(len(errors), 'error')}; excuse old mistakes with lint.waive, or lint with --since HEAD")
    else:
        show.say(f"{count(verdict.lines, 'line')} proved against git")


def _fit_subjects(project: Project, is_new: bool) -> str:
    """Returns a subject for the first commit."""
    commit = project.repo.commit(f"refs/heads/{project.config.branches.base}") or project.repo.commit(project.base_ref)
    found = subjects.accepted(project, commit) if commit else subjects.Accepted()
    lines = "\n".join(found.as_yaml)
    if lines and is_new:
        path = project.repo.root / config.PATH
        files.replace(path, f"{path.read_text(encoding='utf-8')}\n{lines}\n")
        show.say(f"\nYour commit-msg hook refuses ua's usual subjects, so {config.PATH} has these:\n{lines}")
    elif lines:
        show.say(f"\nYour commit-msg hook refuses ua's subjects. Put these into {config.PATH}:\n{lines}")
    if found.refused:
        show.say(
            f"\nYour commit-msg hook refuses each subject that ua tried; set `messages` for {listing(found.refused, 7)}."
        )
    return found.first_commit
