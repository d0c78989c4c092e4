"""The user's commit-msg hook, which may refuse a message or rewrite it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from runner.core import files
from runner.core.errors import SetupError
from runner.core.project.project import Project
from runner.iterations import subjects
from runner.stable.branch import Stable
from runner.workspace import steps
from runner.workspace.checkout import claim, claim_number
from runner.workspace.git_folder import as_in_a_clone
from runner.workspace.hooks import run_hooks
from runner.workspace.setup import prepare
from runner.workspace.transcript import Transcript


class HookRefuses(SetupError):
    pass


def vetted(stable: Stable, message: str, transcript: Transcript) -> str:
    with hook_job(stable.project, stable.tip(), transcript) as job_steps:
        return ask_hook(job_steps, message)


@contextmanager
def hook_job(project: Project, commit: str, transcript: Transcript) -> Iterator[steps.Steps]:
    """The hook may need what `setup` installs, and must run no change that has not landed."""
    transcript = replace(transcript, cancel=threading.Event())
    with (
        claim(project.repo, "hook") as checkout,
        claim_number(project.repo) as number,
        steps.job(project, checkout, transcript.of_worker(number)) as job_steps,
    ):
        prepare(job_steps, commit, needs_servers=False)
        checkout.show(as_in_a_clone(project, commit))
        yield job_steps


def ask_hook(job_steps: steps.Steps, message: str) -> str:
    """Returns the message as the hook leaves it."""
    file = job_steps.folders.temp / "COMMIT_EDITMSG"
    files.replace(file, message, durable=False)
    refusal = run_hooks(job_steps, "commit-msg", str(file))
    rewritten = "" if file.is_symlink() else file.read_text(encoding="utf-8", errors="replace")
    subject = message.partition("\n")[0]
    if refusal or not rewritten:
        output = refusal.output if refusal else ""
        hint = "run `ua init` for subjects that it accepts, and set them under `messages` in .ua/config.yaml"
        raise HookRefuses(f"the commit-msg hook refuses {subject!r}", hint, output)
    if subjects.item_in(rewritten) != subjects.item_in(message):
        hint = f"let it keep the trailer Ua-{subjects.ITEM}, by which an item's commit is known"
        raise HookRefuses(f"the commit-msg hook takes the item's id out of {subject!r}", hint)
    return rewritten
