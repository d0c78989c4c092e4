"""Running the gate, or `run_tests`, as a step of a job, and gathering each test's result."""

from pathlib import Path

from runner.core import files
from runner.core.formats.text import printable
from runner.core.git.tracked import Tracked
from runner.core.process.output import Printed
from runner.testsuite import commands, counts, printed, reports
from runner.testsuite.results import Results, Run, Status
from runner.testsuite.runners import GRADLE_BUILDS
from runner.workspace.access import Role
from runner.workspace.steps import Steps
from runner.workspace.transcript import QUOTED, Step, about_refused

_MAVEN_REPORTS = ("**/target/surefire-reports/TEST-*.xml", "**/target/failsafe-reports/TEST-*.xml")
_GRADLE_REPORTS = ("**/build/test-results/**/TEST-*.xml",)


def run_tests(steps: Steps, name: str, script: str, commit: str, timeout: float | None = None) -> tuple[Step, Run]:
    """`commit` is the one that the job laid out."""
    tracked = Tracked(steps.project.repo, commit)
    _clear_reports(steps, tracked)
    output = Printed()
    step = steps.script(name, Role.GATE, commands.with_reports(script, tracked), output, timeout, UA_CANDIDATE=commit)
    text = printable(str(output))
    results = _gathered(text, [*_in_folder(steps.folders.results), *_in_checkout(steps, tracked)], steps.checkout.path)
    quoted = step.output
    if not step.exit.ok and (shorter := printed.without_progress(text)) != text:
        quoted = shorter[-QUOTED:].strip() + (f"\n{about_refused(step.refused)}" if step.refused else "")
    return step, Run(step.exit.ok, results, quoted, step.exit.seconds, step.exit.timed_out)


def _gathered(text: str, paths: list[Path], checkout: Path) -> Results:
    """A runner may both print its tests and write them to a file, so the counts are not added up."""
    written = [result for path in paths for result in reports.read(path, checkout)]
    named = printed.each_result(text)
    known = [sum(status == Status.PASSED for _, status in results) for results in (written, named) if results]
    stated = counts.passed(text)
    if stated is not None:
        known.append(stated - printed.files_that_passed(text))
    return Results((*written, *named), max(known, default=None))


def _clear_reports(steps: Steps, tracked: Tracked) -> None:
    """Those of an earlier run would stand in for tests that no longer run."""
    files.remove(steps.folders.results)
    steps.folders.results.mkdir()
    for path in _in_checkout(steps, tracked):
        if reports.read(path, steps.checkout.path):
            path.unlink()


def _in_folder(folder: Path) -> list[Path]:
    """Less any link, which could lead to a file that the job cannot read itself."""
    return [path for path in sorted(folder.rglob("*")) if path.is_file() and path.resolve() == path]


def _usual_reports(tracked: Tracked) -> list[str]:
    patterns: list[str] = []
    if tracked.has("pom.xml"):
        patterns += _MAVEN_REPORTS
    if tracked.has(*GRADLE_BUILDS):
        patterns += _GRADLE_REPORTS
    return patterns


def _in_checkout(steps: Steps, tracked: Tracked) -> list[Path]:
    patterns = steps.project.config.results or _usual_reports(tracked)
    if not patterns:
        return []
    options = [f"--exclude={pattern}" for pattern in patterns]
    return steps.checkout.plain_files(steps.checkout.git.paths("ls-files", "--others", "--ignored", "-z", *options))
