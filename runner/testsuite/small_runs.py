"""The runs that follow the gate in its own checkout: the old tests, the new tests on the old code, and mutants.

They are quick because nothing is set up again, and for the same reason they may be wrong: the tests may see only what
`setup` built. Whatever cannot be shown to work is left out of `Observed`, and is then done afresh.
"""

import re
import time
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import PurePosixPath

from runner.testsuite import mutants
from runner.testsuite.change import SuiteChange
from runner.testsuite.languages import language_of
from runner.testsuite.mutants import Mutant, Tally
from runner.testsuite.own_tests import OwnTests
from runner.testsuite.reruns import Reruns, Selection
from runner.testsuite.results import Run

LEAST_SECONDS_FOR_MUTANTS = 20
_HANGS_AT = 5  # times the unaltered run, and as many seconds
_PROSE = re.compile(r"\.(md|rst|adoc)$|(^|/)(CHANGE|HISTORY|NEWS|README|AUTHORS)[^/]*$")


class Fate(StrEnum):
    """Of a mutant."""

    CAUGHT = "caught"
    MISSED = "missed"
    NOT_BUILT = "no telling, since no test could run"
    CUT_OFF = "no telling, since the time was up"


@dataclass(frozen=True)
class Observed:
    own: Run | None = None  # the change's test files, on the change
    old: Run | None = None  # the same files as they were, on the change
    all_old: Run | None = None  # the whole gate with all tests as they were
    without: Run | None = None  # the change's test files, on the code without it
    mutants: Tally = field(default_factory=Tally)

    @property
    def tests_added(self) -> int:
        if not self.own or not self.old:
            return 0
        return (self.own.results.count or 0) - (self.old.results.count or 0)


@dataclass(frozen=True)
class SmallRuns:
    reruns: Reruns
    tests: SuiteChange
    seconds: float  # that `setup` and the gate took

    @property
    def can_come_before_gate(self) -> bool:
        return bool(self.reruns.selection(self.tests.paths_to_run)) and not self.tests.reaches_all_tests

    def before_gate(self) -> Observed | None:
        """None if the tests may need what only the gate builds."""
        selection = self.reruns.selection(self.tests.paths_to_run)
        assert selection
        own = self._run_own(selection)
        if not own.is_green or not own.results.are_named or self.tests.written_names - own.results.passed_names:
            return None
        return self._with_proof(selection, Observed(own, self._run_old(selection)))

    def after_gate(self, gate: Run) -> Observed:
        selection = self.reruns.selection(self.tests.paths_to_run)
        if not selection:
            return self._with_whole_gate(gate)
        own = self._run_own(selection)
        if not self._works(selection, own, gate):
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
            return replace(observed, without=without) if self._is_pass_true(selection, observed.own) else observed
        tally = self._plant(selection, observed.own)
        is_weak = tally.missed and not tally.caught
        if is_weak and not self._sees(selection, observed.own, [fault.path for fault in tally.missed]):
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

    def _works(self, selection: Selection, own: Run, gate: Run) -> bool:
        if not own.is_green:
            return False
        left_out = (self.tests.written_names & gate.results.passed_names) - own.results.passed_names
        if left_out and own.results.are_named:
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

    def _is_pass_true(self, selection: Selection | None, own: Run) -> bool:
        """Of the new tests on the old code."""
        if selection and self.tests.writes_helpers:  # the tests in other files may fail
            return False
        if any(file.is_new and language_of(file.path) for file in self.tests.sources):  # what was built of it stays
            return False
        if not self.tests.sources:  # it only deletes code, so there is nothing to break
            return False
        return self._sees(selection, own, [file.path for file in self.tests.sources if not _PROSE.search(file.path)])

    def _sees(self, selection: Selection | None, own: Run, paths: list[str]) -> bool:
        """Each kind of file is broken apart, since `setup` may build one and not another."""
        self.reruns.steps.transcript.write("breaking the changed sources, to be sure that these tests see them")
        may_have_linter = not selection and bool(self.reruns.steps.project.config.setup)
        for suffix in sorted({PurePosixPath(path).suffix for path in paths}):
            run = self.reruns.run_broken(selection, [path for path in paths if PurePosixPath(path).suffix == suffix])
            has_reached_the_tests = own.results.count is None or run.results.count is not None
            if run.is_green or (may_have_linter and not has_reached_the_tests):
                return False
        return True

    def _plant(self, selection: Selection | None, own: Run) -> Tally:
        deadline = time.monotonic() + max(self.seconds / 4, LEAST_SECONDS_FOR_MUTANTS)
        transcript = self.reruns.steps.transcript
        tally = Tally()
        unchecked_bodies: list[Mutant] = []  # in which any further fault would be missed too
        for mutant in mutants.chosen(self.tests.diff, self.tests.sources, self.reruns.steps.project.config.mutants):
            left = deadline - time.monotonic()
            if left < own.seconds or transcript.cancel.is_set():
                break
            if any(map(mutant.is_inside, unchecked_bodies)):
                continue
            fate, run = self._try(selection, own, mutant, left)
            transcript.write(f"mutant at {mutant.fault.path}:{mutant.fault.line}, {mutant.fault.change}: {fate}")
            if fate == Fate.CAUGHT:
                tally = replace(tally, caught=tally.caught + 1, catchers=tally.catchers | set(run.results.failed))
            elif fate == Fate.MISSED:
                tally = replace(tally, missed=(*tally.missed, mutant.fault))
            if fate == Fate.MISSED and mutant.kind == mutants.Kind.BODY:
                unchecked_bodies.append(mutant)
        return tally

    def _try(self, selection: Selection | None, own: Run, mutant: Mutant, seconds_left: float) -> tuple[Fate, Run]:
        language = language_of(mutant.fault.path)
        building = self.seconds if language and language.is_compiled else 0  # the unaltered run had nothing to build
        hangs_at = _hang_limit(own.seconds) + building
        tree = self.reruns.tree_with({mutant.fault.path: mutant.content})
        run = self.reruns.run_quietly(selection, tree, min(hangs_at, seconds_left))
        if run.timed_out:
            return (Fate.CAUGHT if hangs_at <= seconds_left else Fate.CUT_OFF), run
        return _fate(own, run), run


def _hang_limit(usual_seconds: float) -> float:
    return _HANGS_AT * usual_seconds + _HANGS_AT


def _fate(own: Run, run: Run) -> Fate:
    """It is caught only if a test failed, and not a compiler or a linter, as far as the results tell."""
    if own.results.are_named:
        has_failed = bool(own.results.passed & run.results.failed)
    elif own.results.count:
        has_failed = run.results.count is not None and run.results.count < own.results.count
    else:
        has_failed = not run.is_green
    if has_failed:
        return Fate.CAUGHT
    return Fate.MISSED if run.is_green else Fate.NOT_BUILT
