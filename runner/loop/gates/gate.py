"""The gate: `setup` and the user's check, run on a commit as they would run on a fresh clone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runner.checks import scripts
from runner.checks.inputs import StackInput
from runner.checks.lists import FOR_EACH_STACK, first_objection
from runner.core import disk
from runner.core.errors import SetupError
from runner.core.git.repo import Move
from runner.core.project.config import RECORD
from runner.loop.gates.results import GateResult
from runner.loop.refs import GATING
from runner.stable.branch import Stable
from runner.testsuite import counts
from runner.workspace.checkout import Checkout
from runner.workspace.git_folder import Head
from runner.workspace.hooks import run_hooks
from runner.workspace.steps import job
from runner.workspace.transcript import Transcript


class Gate:
    """One checkout that no agent touches. The loop, `ua reject`, `ua doctor` and `--replay` all gate through it."""

    def __init__(self, stable: Stable, checkout: Checkout, number: int) -> None:
        self._stable = stable
        self._number = number
        self._checkout = checkout
        self._config = stable.project.config
        self._cache_is_good = checkout.note("passed")  # exists only between a gate that passed and the next one
        self._holds_good_code = False

    def run(
        self, commit: str, transcript: Transcript, item_check: str = "", on_cpu: Callable[[float], None] | None = None
    ) -> GateResult:
        with self.laid_out(commit, transcript, item_check) as stack:
            stack.steps.on_cpu = on_cpu
            failure = first_objection(FOR_EACH_STACK, stack)
            if failure:
                disk.check_room(self._stable.repo, failure.output)  # before the job's temporary files go
        if not failure:
            self._trust_checkout()
        return GateResult(failure, counts.passed(str(stack.printed)))

    def pin(self, commit: str) -> None:
        """`git gc --prune=now` would remove a commit that no ref holds."""
        self._stable.repo.move([Move(f"{GATING}/{self._checkout.name}", commit)])

    @contextmanager
    def laid_out(self, commit: str, transcript: Transcript, item_check: str = "") -> Iterator[StackInput]:
        """A job in a checkout that holds `commit`, the paths under `cache`, and nothing else."""
        stable = self._stable
        keep = self._config.cache if self._cache_is_good.exists() else ()
        self._cache_is_good.unlink(missing_ok=True)
        self._holds_good_code = False
        self._checkout.lay_out_fresh(commit, keep)
        self._checkout.clear_environments()
        # With these branches, `ua lint-iterations` can be part of a gate.
        branches = {stable.branches.base: stable.base(), RECORD: stable.tip()}
        origin = stable.repo.settings.get(f"remote.{self._config.remote}.url", "")  # some linters read it
        self._checkout.show(Head(commit, other_branches=branches, origin=origin))
        with job(stable.project, self._checkout, transcript.of_worker(self._number)) as steps:
            yield StackInput(steps, commit, item_check)

    def vetted(self, message: str, transcript: Transcript) -> str:
        """The message as the user's commit-msg hook leaves it."""
        if not self._holds_good_code:  # the hook may need what `setup` installs, and must not run a failed change
            self._set_up_stable(transcript)
        with job(self._stable.project, self._checkout, transcript.of_worker(self._number)) as steps:
            file = steps.folders.temp / "COMMIT_EDITMSG"
            file.write_text(message, encoding="utf-8", errors="replace")
            refusal = run_hooks(steps, "commit-msg", str(file))
            vetted = "" if file.is_symlink() else file.read_text(encoding="utf-8", errors="replace")
        subject = message.partition("\n")[0]
        if refusal or not vetted:
            output = refusal.output if refusal else ""
            raise SetupError(f"the commit-msg hook refuses {subject!r}", _how_to_fix(subject), output)
        if subject.startswith("iter(") and not vetted.startswith(subject.partition("): ")[0] + ")"):
            raise SetupError(f"the commit-msg hook rewrites the start of {subject!r}", _how_to_fix(subject))
        return vetted

    def _set_up_stable(self, transcript: Transcript) -> None:
        with self.laid_out(self._stable.tip(), transcript) as stack:
            failure = scripts.setup(stack)
        if not failure:
            self._trust_checkout()

    def _trust_checkout(self) -> None:
        self._cache_is_good.touch()
        self._holds_good_code = True


def _how_to_fix(subject: str) -> str:
    if subject.startswith("iter("):
        return "let the hook accept the type `iter` (type-enum in commitlint), or reword the item's title"
    return "set a subject that it accepts under `messages` in .ua/config.yaml"
