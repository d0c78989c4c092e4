"""The user's commit-msg hook, which may refuse a message or rewrite it."""

import threading
from dataclasses import replace

from runner.core.errors import SetupError
from runner.stable.branch import Stable
from runner.workspace import steps
from runner.workspace.checkout import claim, claim_number
from runner.workspace.git_folder import Head
from runner.workspace.hooks import run_hooks
from runner.workspace.setup import prepare
from runner.workspace.transcript import Transcript


def vetted(stable: Stable, message: str, transcript: Transcript) -> str:
    """The hook may need what `setup` installs, and must run no change that has not landed."""
    tip = stable.tip()
    transcript = replace(transcript, cancel=threading.Event())
    with (
        claim(stable.repo, "hook") as checkout,
        claim_number(stable.repo) as number,
        steps.job(stable.project, checkout, transcript.of_worker(number)) as job_steps,
    ):
        prepare(job_steps, tip, needs_servers=False)
        checkout.show(Head(tip))
        file = job_steps.folders.temp / "COMMIT_EDITMSG"
        file.write_text(message, encoding="utf-8", errors="replace")
        refusal = run_hooks(job_steps, "commit-msg", str(file))
        rewritten = "" if file.is_symlink() else file.read_text(encoding="utf-8", errors="replace")
    subject = message.partition("\n")[0]
    if refusal or not rewritten:
        output = refusal.output if refusal else ""
        raise SetupError(f"the commit-msg hook refuses {subject!r}", _how_to_fix(subject), output)
    if subject.startswith("iter(") and not rewritten.startswith(subject.partition("): ")[0] + ")"):
        raise SetupError(f"the commit-msg hook rewrites the start of {subject!r}", _how_to_fix(subject))
    return rewritten


def _how_to_fix(subject: str) -> str:
    if subject.startswith("iter("):
        return "let the hook accept the type `iter` (type-enum in commitlint), or reword the item's title"
    return "set a subject that it accepts under `messages` in .ua/config.yaml"
