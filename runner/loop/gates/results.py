"""What is known of the gate on a tree of code: whether it passed, and which tests did."""

from dataclasses import dataclass
from functools import lru_cache

import msgspec

from runner.agents.failure import Failure
from runner.core.cache import CacheEntry
from runner.core.git.state import digest
from runner.core.process.sandbox import choose
from runner.core.project.config import Config
from runner.iterations.log import DONE
from runner.stable.branch import Stable
from runner.stable.changes import trailers_of
from runner.stable.committer import Trailers, Words
from runner.testsuite.results import Results, Run
from runner.workspace.transcript import Transcript

NO_COUNT = "none"
SANDBOX = "Sandbox"  # the trailer that names the back end
REFUSED = "Refused-Host"
_MOST_HOSTS = 5
TESTS_BEFORE = "Tests-Before"
TESTS_AFTER = "Tests-After"


@dataclass(frozen=True)
class GateResult:
    failure: Failure | None
    tests: Results
    is_fresh: bool = True  # from this process. An older one may come from a machine that runs other tests

    @property
    def run(self) -> Run:
        return Run(not self.failure, self.tests, self.failure.output if self.failure else "")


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
        text = self._from_last_landing(code)
        if text == NO_COUNT or text.isdecimal():
            return GateResult(None, Results(count=None if text == NO_COUNT else int(text)), is_fresh=False)
        return None

    def trailers(self, parent: str, commit: str) -> Trailers:
        results = {TESTS_BEFORE: self.known(parent), TESTS_AFTER: self.known(commit)}
        return {key: _as_text(result.tests.count) for key, result in results.items() if result}

    def _from_last_landing(self, code: str) -> str:
        """All that a fresh clone knows."""
        stable = self._stable
        lines = reversed(stable.records.log(stable.tip()).lines)
        commit = next((line.commit for line in lines if line.result == DONE), "")
        trailers = trailers_of(stable.repo, commit)
        if trailers.get("Gate") == self._config.gate_hash and self._code(commit) == code:
            return trailers.get(TESTS_AFTER, "")
        return ""

    def _entry(self, code: str) -> CacheEntry:
        name = f"results-{digest(code, self._config.gate, self._config.setup)}"
        return CacheEntry(self._stable.repo.private / "cache" / name)


def _as_text(tests: int | None) -> str:
    return NO_COUNT if tests is None else str(tests)


def about_sandbox(config: Config, transcript: Transcript) -> Trailers:
    backend = choose.backend(config.sandbox.enabled)
    return {SANDBOX: backend.name if backend else "off", REFUSED: Words(sorted(transcript.refused)[:_MOST_HOSTS])}
