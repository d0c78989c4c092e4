"""For `ua init` and `ua doctor`: does the command for a few test files work, and can it fail?"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from runner.checks.inputs import StackInput
from runner.checks.protected import Protection
from runner.core.git.tracked import Tracked
from runner.core.project.config import Config
from runner.testsuite import commands
from runner.testsuite.definitions import definitions
from runner.testsuite.files import Kind, SuiteFiles, holds_cases
from runner.testsuite.languages import language_of
from runner.testsuite.reruns import Reruns

UNCOUNTED = "ua cannot count the gate's tests, so it will not notice one that is lost or skipped"
HOW_TO_COUNT = "have the gate write JUnit XML into $UA_RESULTS, or name its files under `results`"
_FILES_TO_TRY = 3
_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|rs|go|java|kt|scala|rb|php|c|cc|cpp|cs|swift|ex|exs|vue|svelte|dart|zig)$")
_TEST_OR_TOOLING = re.compile(r"(^|[/_.-])(tests?|specs?|__tests__|conftest|config|setup|noxfile|build)[/_.-]|(^|/)\.")


@dataclass(frozen=True)
class Shown:
    works: bool
    words: str  # that follow the command's name


def try_run_tests(stack: StackInput) -> Shown | None:
    """In a checkout that is set up. None if there is no such command, or no test file for it."""
    project = stack.steps.project
    tracked = Tracked(project.repo, stack.commit)
    reruns = Reruns(stack.steps, stack.commit)
    sources, _ = files_to_break(project.config, tracked)
    shown = None
    for path in islice(_test_files(project.config, tracked), _FILES_TO_TRY):
        shown = _try_one(reruns, path, sources, project.repo.objects.tree(stack.commit)) or shown
        if shown and shown.works:
            break
    reruns.restore()
    return shown


def files_to_break(config: Config, tracked: Tracked) -> tuple[list[str], bool]:
    """The source files; or, if none is known for one, all that an agent may change. Tests stay whole."""
    protection = Protection(config)
    paths = [path for path, _ in tracked.repo.objects.walk(tracked.commit)]
    free = [path for path in paths if not protection.covers(path) and not _TEST_OR_TOOLING.search(path)]
    sources = [path for path in free if _SOURCE.search(path)]
    return sources or free, bool(sources)


def _try_one(reruns: Reruns, path: str, sources: list[str], tree: str) -> Shown | None:
    selection = reruns.selection([path])
    if not selection:
        return None
    if not reruns.run("run_tests", selection, tree).is_green:
        return Shown(False, f"fails on {path}")
    if not reruns.notices_broken(selection, [path]):
        return Shown(False, f"passes on {path} when that file is broken")
    if not reruns.notices_broken(selection, sources):
        return Shown(False, f"passes on {path} when every source file is broken")
    return Shown(True, f"passes on {path}, and fails when that file or the source is broken")


def _test_files(config: Config, tracked: Tracked) -> Iterator[str]:
    """Those that the command's runner takes, and that define tests where ua can tell."""
    suite = SuiteFiles(config.tests)
    runner = commands.runner_of(config.run_tests or config.gate, tracked)
    for path in tracked.paths:
        is_named_so = holds_cases(path) and suite.kind_by_path(path) == Kind.TEST
        if not (is_named_so or path.endswith(".rs")) or (runner and not re.fullmatch(runner.files, path)):
            continue
        language = language_of(path)
        if not language or not language.tests or definitions(path, tracked.text(path).encode()):
            yield path
