"""Why a change did not land. Decisions go by `step`; the words are for people."""

from dataclasses import dataclass
from enum import StrEnum


class FailedAt(StrEnum):
    """The values are stored with kept work, and shown in the log."""

    AGENT = "agent"
    NO_AGENT = "agent unavailable"  # which says nothing about the change
    REPORT = "report"
    ROUND = "its round"  # which broke off
    PROPOSAL = "proposal"
    PRE_COMMIT = "pre-commit"
    SECRETS = "secrets"
    SUSPECTED_SECRET = "suspected secret"
    PROTECTED_PATHS = "protected paths"
    NESTED_REPOSITORY = "change"
    MERGE = "merge"
    LITTER = "litter"
    OLD_TESTS = "old tests"
    TEST_COUNT = "test count"
    WEAK_TESTS = "weak tests"
    TRYOUT = "tryout"  # which is then made again, with the gate first
    REVIEWER = "reviewer"
    SETUP = "setup"
    GATE = "gate"
    CHECK = "check"

    @property
    def may_fail_on_stable_too(self) -> bool:
        return self in (FailedAt.SETUP, FailedAt.GATE)

    @property
    def is_about_tests(self) -> bool:
        return self in (FailedAt.OLD_TESTS, FailedAt.TEST_COUNT)

    @property
    def only_flags(self) -> bool:
        """Such a change gets the repair, if that is unused, and lands in any case."""
        return self in (FailedAt.WEAK_TESTS, FailedAt.REPORT)

    @property
    def may_be_overruled(self) -> bool:
        """By a person, so such a change is held where another would be dropped."""
        return self.is_about_tests or self in (FailedAt.SUSPECTED_SECRET, FailedAt.LITTER, FailedAt.REVIEWER)


@dataclass(frozen=True)
class Failure:
    step: FailedAt
    cause: str  # in ua's own words, so that it may go into git
    output: str = ""  # a program's words, which stay in the transcript

    def __str__(self) -> str:
        return f"{self.step}: {self.cause}"
