"""The user's own scripts: `setup`, the gate, and an item's `check`."""

import hashlib

from runner.checks.inputs import StackInput
from runner.core.failure import FailedAt, Failure
from runner.core.formats.text import listing, one_line
from runner.testsuite.running import run_tests
from runner.workspace.access import Role

_ABOUT_REWRITING = (
    "The gate passed, but only after it had changed these files, so what passed is not what would land. "
    "Run it yourself and keep what it makes of them, or leave them out of your change."
)


def setup(stack: StackInput) -> Failure | None:
    return _run(stack, FailedAt.SETUP, Role.SETUP, stack.steps.project.config.setup)


def gate(stack: StackInput) -> Failure | None:
    before = _contents(stack)
    step, stack.gate = run_tests(stack.steps, FailedAt.GATE, stack.steps.project.config.gate, stack.commit)
    if not step.exit.ok:
        return Failure(FailedAt.GATE, step.ending, stack.gate.output)
    after = _contents(stack)
    rewritten = [path for path in before if before[path] != after.get(path)]
    if not rewritten:
        return None
    return Failure(FailedAt.GATE, f"it rewrites {one_line(listing(rewritten))}", f"{step.output}\n\n{_ABOUT_REWRITING}")


def item_check(stack: StackInput) -> Failure | None:
    return _run(stack, FailedAt.CHECK, Role.GATE, stack.item_check)


def _run(stack: StackInput, at: FailedAt, role: Role, script: str) -> Failure | None:
    if not script:
        return None
    step = stack.steps.script(at, role, script, UA_CANDIDATE=stack.commit)
    if step.exit.ok:
        return None
    return step.as_failure(at)


def _contents(stack: StackInput) -> dict[str, bytes]:
    """A digest of each file of the change."""
    checkout = stack.steps.checkout
    digests = {}
    for file in checkout.plain_files(stack.own_paths):
        with file.open("rb") as content:
            digests[str(file.relative_to(checkout.path.resolve()))] = hashlib.file_digest(content, "sha256").digest()
    return digests
