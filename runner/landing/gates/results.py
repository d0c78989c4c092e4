"""What is known of the gate on a tree of code: whether it passed, and which tests did."""

from functools import lru_cache

import msgspec

from runner.checks.evidence import evidence_of
from runner.checks.inputs import GateResult
from runner.core.cache import CacheEntry
from runner.core.git.state import digest
from runner.iterations.log import DONE
from runner.stable.branch import Stable
from runner.stable.changes import message_of
from runner.stable.facts import facts_of
from runner.testsuite.results import Results


class GateResults:
    def __init__(self, stable: Stable) -> None:
        self._stable = stable
        self._config = stable.project.config
        self._code = lru_cache(maxsize=256)(stable.records.code)
        self._failed: dict[str, GateResult] = {}  # by code, in this process
        self._passed: set[str] = set()  # the same; their results are large, and stay on disk

    def record(self, commit: str, result: GateResult) -> None:
        code = self._code(commit)
        if result.failure:
            self._failed[code] = result
            return
        self._entry(code).write(msgspec.json.encode(result.tests))
        self._passed.add(code)
        self._failed.pop(code, None)

    def known(self, commit: str) -> GateResult | None:
        code = self._code(commit)
        if code in self._failed:
            return self._failed[code]
        stored = self._entry(code).read()
        if stored:
            return GateResult(None, msgspec.json.decode(stored, type=Results), is_fresh=code in self._passed)
        counted = self._from_last_landing(code)
        return GateResult(None, counted, is_fresh=False) if counted else None

    def tests(self, commit: str) -> Results | None:
        known = self.known(commit)
        return known.tests if known else None

    def _from_last_landing(self, code: str) -> Results | None:
        """All that a fresh clone knows."""
        stable = self._stable
        lines = reversed(stable.records.log(stable.tip()).lines)
        commit = next((line.commit for line in lines if line.result == DONE), "")
        message = message_of(stable.repo, commit)
        if facts_of(message).gate != self._config.gate_hash or self._code(commit) != code:
            return None
        return evidence_of(message).tests_after

    def _entry(self, code: str) -> CacheEntry:
        name = f"results-{digest(code, self._config.gate, self._config.setup)}"
        return CacheEntry(self._stable.repo.private / "cache" / name)
