"""For `ua doctor`: does the gate pass, can it fail, and is it the sandbox that stands in its way?"""

import logging
import os
import re
import time
from dataclasses import replace
from pathlib import Path

from runner.checks import scripts
from runner.checks.inputs import GateResult
from runner.checks.lists import GATE, first_objection
from runner.core.errors import SetupError, UaError
from runner.core.failure import FailedAt, Failure
from runner.core.formats.clock import span
from runner.core.formats.text import count, listing
from runner.core.git.tracked import Tracked
from runner.core.process.shell.programs import script_on_one_line
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets
from runner.landing.gates.gate import GateJob
from runner.loop.round.context import LoopContext
from runner.loop.wake import shut_out
from runner.setup.run_tests_trial import HOW_TO_COUNT, UNCOUNTED, files_to_break, try_run_tests
from runner.stable.branch import Stable
from runner.testsuite.reruns import GARBAGE
from runner.testsuite.results import Results
from runner.workspace.access import Limits, Role
from runner.workspace.sandbox import choose
from runner.workspace.sandbox.landlock import LANDLOCK
from runner.workspace.sandbox.policy import Access
from runner.workspace.transcript import Transcript

log = logging.getLogger(__name__)
_DENIED = re.compile(r"read-only file system|permission denied|not permitted|EROFS|EACCES", re.IGNORECASE)
_OWN_ENVIRONMENT = (
    "give it an environment of its own, as in `setup: python3 -m venv .venv && .venv/bin/pip install -e .`"
)


class DoctorWarning(UaError):
    """Nothing is broken, but a person should look."""


def diagnose(project: Project) -> tuple[str, Results]:
    """In words, and the tests that passed."""
    base = project.config.branches.base
    log.info(f"running the gate on {base}, which takes a few runs of your tests; --quick leaves that out")
    started = time.monotonic()
    result, transcript_id = _gate_base(project)
    seconds = time.monotonic() - started
    needs = shut_out.find(project, Stable(project).base(), result, Transcript(project.repo, id=transcript_id))
    if needs:
        raise needs.error()
    if result.failure:
        raise _explained(project, result.failure, transcript_id)
    passes = f"{script_on_one_line(project.config.gate)} passes on a clean checkout of {base}, in {span(seconds)}"
    broken, are_sources = _files_to_break(project)
    if _fails_when_broken(project, broken):
        return f"{passes}, and fails when its files are broken", result.tests
    hint = "it must run the tests on the files of its own checkout, and not on an installed copy"
    if are_sources:
        raise SetupError(f"the gate cannot fail: it passes with every source file of {base} broken", hint)
    raise DoctorWarning(f"{passes}, and also when its files are broken", hint)


def diagnose_tests(project: Project, results: Results) -> str:
    """Can ua count the tests of a gate that has passed, and run only a few?"""
    stable = Stable(project)
    with LoopContext(stable) as context, context.gates.take() as gate:
        transcript = context.transcript()
        with gate.laid_out(stable.base(), transcript) as stack:
            shown = None if scripts.setup(stack) else try_run_tests(stack)
    transcript.note(item=stable.branches.base, result="green" if shown and shown.works else "red", summary="ua doctor")
    if shown and not shown.works and project.config.run_tests:
        hint = f"it must build what the tests need, and run those files; see `ua log {transcript.id}`"
        raise SetupError(f"run_tests {shown.words}", hint)
    if results.count is None:
        raise DoctorWarning(UNCOUNTED, HOW_TO_COUNT)
    known = "each known by name" if results.are_named else "known only by their number"
    counted = f"{count(results.count, 'test')} passed, {known}"
    if results.skipped:
        counted += f", and {results.skipped.total()} skipped"
    if not results.are_named:
        counted += f" (to name them, {HOW_TO_COUNT})"
    if shown and shown.works:
        return f"{counted}; a run of one file {shown.words}"
    hint = "set `run_tests` to a command for only some files, such as `pytest {{files}}`"
    raise DoctorWarning(f"{counted}; a change that has tests costs further runs of the whole gate", hint)


def _gate_base(project: Project) -> tuple[GateResult, str]:
    stable = Stable(project)
    with LoopContext(stable) as context:
        transcript = context.transcript()
        result = context.gates.run_once(GateJob(stable.base(), transcript, with_empty_caches=True)).result
    transcript.note(item=stable.branches.base, result="red" if result.failure else "green", summary="ua doctor")
    return result, transcript.id


def _files_to_break(project: Project) -> tuple[list[str], bool]:
    return files_to_break(project.config, Tracked(project.repo, Stable(project).base()))


def _fails_when_broken(project: Project, paths: list[str]) -> bool:
    stable = Stable(project)
    with LoopContext(stable) as context, context.gates.take() as gate:
        transcript = context.transcript()
        with gate.laid_out(stable.base(), transcript) as stack:
            for path in paths:
                (stack.steps.checkout.path / path).write_bytes(GARBAGE)
            failure = scripts.setup(stack) or first_objection(GATE, stack)
    transcript.path.unlink()
    return failure is not None


def _explained(project: Project, failure: Failure, transcript_id: str) -> SetupError:
    config = project.config
    fails = f"a clean checkout of {config.branches.base} fails at {failure}"
    see = f"see `ua log {transcript_id}`"
    if choose.backend(config.sandbox.enabled):
        # Outside the sandbox, this one would go through, and change the person's environment.
        if failure.step == FailedAt.SETUP and _DENIED.search(failure.output) and "-packages" in failure.output:
            return SetupError(f"{fails}, as it installs into your own Python", f"{_OWN_ENVIRONMENT}; {see}")
        keys = _keys_to_set(project, failure)  # before a run outside makes the files that it could not
        outside = replace(project, config=replace(config, sandbox=replace(config.sandbox, enabled=False)))
        if not _gate_base(outside)[0].failure:
            broken, are_sources = _files_to_break(outside)
            if are_sources and not _fails_when_broken(outside, broken):
                cause = "with no sandbox it passes, but tests other files: an editable install of your checkout"
                return SetupError(f"{fails}; {cause}", _OWN_ENVIRONMENT)
            return SetupError(f"{fails} inside the sandbox, and passes outside", f"{keys}; {see}")
    if project.repo.is_partial and re.search(r"unable to read|bad object|missing (blob|tree)", failure.output):
        return SetupError(f"{fails}, as this partial clone lacks old files", fetch_whole_clone(project))
    return SetupError(fails, f"{see}; if it needs files that git ignores, make them with `setup`")


def fetch_whole_clone(project: Project) -> str:
    remote = project.remote or "origin"
    return f"run `git config --unset remote.{remote}.partialclonefilter && git fetch --refetch {remote}`"


def _keys_to_set(project: Project, failure: Failure) -> str:
    """From the paths and variables that the step and its output name."""
    role = Role.SETUP if failure.step == FailedAt.SETUP else Role.GATE
    limits = Limits(project, Secrets.of(project), role)
    script = project.config.setup if role == Role.SETUP else project.config.gate
    for path in limits.paths(limits.opening.write):
        if not path.exists():
            return f"make {path}: the sandbox opens only a path that exists"
    for text in limits.opening.read:
        if not text.startswith(("/", "~")) and re.search(rf"(?<![\w/]){re.escape(text)}", failure.output):
            return f"{text} is opened at its place in your checkout, and not copied; use {project.repo.root / text}"
    wanted = _wanted_paths(limits, failure.output)
    wanted["env"] = [name for name in limits.withheld if re.search(rf"\b{re.escape(name)}\b", script + failure.output)]
    if settings := [f"{key}: [{', '.join(values)}]" for key, values in wanted.items() if values]:
        return f"in .ua/config.yaml, set `sandbox: {{{role}: {{{', '.join(settings)}}}}}`"
    if limits.opening.write and _DENIED.search(failure.output) and choose.backend() == LANDLOCK:
        return (
            "Landlock allows no new file directly in a folder that holds a hidden one; use a subfolder, or bubblewrap"
        )
    withheld = f" (it does not get {listing(limits.withheld, 10)})" if limits.withheld else ""
    return f"list what it needs under sandbox.{role}.read, sandbox.{role}.write or sandbox.{role}.env{withheld}"


def _wanted_paths(limits: Limits, output: str) -> dict[str, list[str]]:
    policy = limits.policy()
    home = str(Path.home())
    own_home = re.escape(str(limits.project.repo.home)) + r"/gate-\d+/home"
    wanted: dict[str, list[str]] = {"read": [], "write": []}
    for line in re.sub(own_home, lambda _: home, output).splitlines():
        for text in re.findall(r"(?<![\w.])/[^\s'\"`:,;()‘’]+", line):
            path = next(place for place in (Path(text), *Path(text).parents) if os.access(place, os.F_OK))
            if path.is_relative_to(limits.project.repo.home) or path == Path("/"):
                continue
            access = policy.access(path.resolve())
            if access == Access.WRITE:
                continue
            if access == Access.HIDDEN:
                key = "read" if path == Path(text) else "write"
            elif _DENIED.search(line) and not (path.is_file() and os.access(path, os.X_OK)):
                key = "write"
            else:
                continue
            shown = re.sub(f"^{re.escape(home)}/", "~/", str(path))
            if shown not in wanted[key]:
                wanted[key].append(shown)
    return wanted
