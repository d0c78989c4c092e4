"""Maven and Gradle. Each downloads what it needs as it builds, so there is no `setup`."""

from runner.core.git.tracked import Tracked
from runner.core.git.trees import EXECUTABLE
from runner.setup.proposals.proposal import Proposal
from runner.testsuite.runners import GRADLE_BUILDS


def proposals(tracked: Tracked) -> list[Proposal]:
    found = []
    if tracked.has("pom.xml"):
        found += [Proposal("pom.xml", f"{maven} -B -ntp test") for maven in _programs(tracked, "mvnw", "mvn")]
    build = next(filter(tracked.has, GRADLE_BUILDS), "")
    if build:
        found += [Proposal(build, f"{gradle} test") for gradle in _programs(tracked, "gradlew", "gradle")]
    return found


def _programs(tracked: Tracked, wrapper: str, installed: str) -> list[str]:
    """The wrapper has the version that the project wants. One that was committed on Windows is not executable."""
    entry = tracked.repo.objects.entry_at(tracked.commit, wrapper)
    if not entry:
        return [installed]
    return [f"./{wrapper}" if entry.mode == EXECUTABLE else f"sh {wrapper}", installed]
