"""The runs that follow the gate in its own checkout: the old tests, the new tests on the old code, and mutants.

They are quick because nothing is set up again, and for the same reason they may be wrong: the tests may see only what
`setup` built. Whatever cannot be shown to work is left out of `Observed`, and is then done afresh.
"""

import re
import time
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from runner.checks.proof import OwnTests
from runner.testsuite import mutants
from runner.testsuite.change import SuiteChange
from runner.testsuite.languages import language_of
from runner.testsuite.mutants import Mutant, Tally
from runner.testsuite.reruns import Reruns, Selection
from runner.testsuite.results import Run

LEAST_SECONDS_FOR_MUTANTS = 20
_HANGS_AT = 5  # times the unaltered run, and as many seconds
_PROSE = re.compile(r"\.(md|rst|adoc)$|(^|/)(CHANGE|HISTORY|NEWS|README|AUTHORS)[^/]*$")


@dataclass(frozen=True)
class Observed:
    own: Run | None = None  # the change's test files, on the change
    old: Run | None = None  # the same files as they were, on the change
    all_old: Run | None = None  # the whole gate with all tests as they were
    without: Run | None = None  # the change's test files, on the code without it
    mutants: Tally = field(default_factory=Tally)


@dataclass(frozen=True)
class SmallRuns:
    reruns: Reruns
    tests: SuiteChange
    seconds: float  # that `setup` and the gate took

    def before_gate(self) -> Observed | None:
        """None if the tests may need what only the gate builds."""
        selection = self.reruns.selection(self.tests.paths_to_run)
        if not selection or self.tests.reaches_all_tests:
            return None
        own = self._run_own(selection)
        if not own.is_green or not own.results.are_named or own.results.skipped:
            return None
        return self._with_proof(selection, Observed(own, self._run_old(selection)))

    def after_gate(self, gate: Run) -> Observed:
        selection = self.reruns.selection(self.tests.paths_to_run)
        if not selection:
            return self._with_whole_gate(gate)
        own = self._run_own(selection)
        if not self._works(selection, own):
            return self._with_whole_gate(gate)
        observed = Observed(own, self._run_old(selection))
        if self.tests.reaches_all_tests and self._gate_sees_test_files():
            observed = replace(observed, all_old=self._run_old(None))
        return self._with_proof(selection, observed)

    def _with_whole_gate(self, gate: Run) -> Observed:
        """The run of the old tests also shows that the gate can run twice in one checkout."""
        is_count_enough = gate.results.are_named or gate.results.count is None
        has_use = self._wants_proof or self.tests.edits_old_tests or not is_count_enough
        if not has_use or self.tests.changes_only_tests or not self._gate_sees_test_files():
            return Observed()
        old = self._run_old(None)
        if not old.is_green:
            return Observed()
        return self._with_proof(None, Observed(gate, old, all_old=old))

    def _with_proof(self, selection: Selection | None, observed: Observed) -> Observed:
        assert observed.own
        assert observed.old
        own = OwnTests(self.tests, observed.own, observed.old.results)
        if not self._wants_proof or self.tests.changes_only_tests or own.were_not_run:
            return observed
        without = self._run_without(selection, own)
        if not own.fail_in(without):
            return replace(observed, without=without) if self._is_pass_true(selection) else observed
        tally = self._plant(selection, observed.own)
        if tally.missed and not tally.caught and not self._sees_sources(selection):
            return observed
        return replace(observed, without=without, mutants=tally)

    @property
    def _wants_proof(self) -> bool:
        return self.reruns.steps.project.config.proof and self.tests.writes_tests

    def _run_own(self, selection: Selection) -> Run:
        return self.reruns.run("its own tests", selection, self.tests.diff.new)

    def _run_old(self, selection: Selection | None) -> Run:
        return self.reruns.run("the old tests on the new code", selection, self.tests.with_old_tests)

    def _run_without(self, selection: Selection | None, own: OwnTests) -> Run:
        """An exit code does not say which test failed, so one that rests on it must come twice."""
        what = "the new tests on the old code"
        timeout = _hang_limit(own.run.seconds) + self.seconds  # the old code may hang, or have to be built
        without = self.reruns.run(what, selection, self.tests.with_old_code, timeout)
        if without.is_green or own.run.results.are_named:
            return without
        return self.reruns.run(f"{what}, again", selection, self.tests.with_old_code, timeout)

    def _works(self, selection: Selection, own: Run) -> bool:
        if not own.is_green:
            return False
        if own.results.count or own.results.each:
            return True
        present = [file.path for file in self.tests.files if file.path in selection.paths and not file.is_deleted]
        return self.reruns.notices_broken(selection, present)

    def _gate_sees_test_files(self) -> bool:
        has_setup = bool(self.reruns.steps.project.config.setup)
        if has_setup and self.tests.configures_tests:  # it may have installed a plugin
            return False
        return not self.reruns.setup_may_have_built([file.path for file in self.tests.files])

    def _is_pass_true(self, selection: Selection | None) -> bool:
        """Of the new tests on the old code."""
        if selection and self.tests.writes_helpers:  # the tests in other files may fail
            return False
        if any(file.is_new and language_of(file.path) for file in self.tests.sources):  # what was built of it stays
            return False
        return self._sees_sources(selection)

    def _sees_sources(self, selection: Selection | None) -> bool:
        """Each kind of file is tried apart, since `setup` may build one and not another."""
        by_kind: dict[str, list[str]] = {}
        for file in self.tests.sources:
            if not _PROSE.search(file.path):
                by_kind.setdefault(PurePosixPath(file.path).suffix, []).append(file.path)
        if not self.tests.sources:  # it only deletes code
            return False
        self.reruns.steps.transcript.write("breaking the changed sources, to be sure that these tests see them")
        return all(self.reruns.notices_broken(selection, paths) for paths in by_kind.values())

    def _plant(self, selection: Selection | None, own: Run) -> Tally:
        deadline = time.monotonic() + max(self.seconds / 4, LEAST_SECONDS_FOR_MUTANTS)
        transcript = self.reruns.steps.transcript
        caught = 0
        missed = []
        for mutant in mutants.chosen(self.tests.diff, self.tests.sources, self.reruns.steps.project.config.mutants):
            left = deadline - time.monotonic()
            if left < own.seconds or transcript.cancel.is_set():
                break
            is_caught = self._try(selection, own, mutant, left)
            word = {True: "caught", False: "missed", None: "no telling"}[is_caught]
            transcript.write(f"mutant at {mutant.fault.path}:{mutant.fault.line}, {mutant.fault.change}: {word}")
            if is_caught:
                caught += 1
            elif is_caught is False:
                missed.append(mutant.fault)
        return Tally(caught, tuple(missed))

    def _try(self, selection: Selection | None, own: Run, mutant: Mutant, seconds_left: float) -> bool | None:
        """Was it caught? None if it was cut off, or did not build."""
        language = language_of(mutant.fault.path)
        building = self.seconds if language and language.is_compiled else 0  # the unaltered run had nothing to build
        hangs_at = _hang_limit(own.seconds) + building
        tree = self.reruns.tree_with({mutant.fault.path: mutant.content})
        run = self.reruns.run_quietly(selection, tree, min(hangs_at, seconds_left))
        if run.timed_out:
            return True if hangs_at <= seconds_left else None
        if _tests_failed(own, run):
            return True
        return False if run.is_green else None


def _hang_limit(usual_seconds: float) -> float:
    return _HANGS_AT * usual_seconds + _HANGS_AT


def _tests_failed(own: Run, run: Run) -> bool:
    """And not a compiler or a linter, as far as the results tell."""
    if own.results.are_named:
        return bool(own.results.passed & run.results.failed)
    has_reached_the_tests = own.results.count is None or run.results.count is not None
    return has_reached_the_tests and not run.is_green
