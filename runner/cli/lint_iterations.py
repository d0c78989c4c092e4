from dataclasses import asdict

import click

from runner.cli import options, show
from runner.core.formats.text import count, one_line
from runner.iterations.lint import Finding, lint
from runner.iterations.log import PATH


@click.command("lint-iterations", cls=options.UaCommand)
@click.option("--rev", metavar="REV", help="Lint the log at REV, not the checkout's.")
@click.option("--since", metavar="REV", help="Exempt the lines and commits that REV has.")
@click.option("--format", "style", type=click.Choice(["text", "json", "github"]), default="text")
@click.option(
    "--replay", type=click.IntRange(min=0), default=0, metavar="N", help="Gate the last N done commits again."
)
@options.as_json
@options.here
def command(rev: str | None, since: str | None, style: str, replay: int, as_json: bool) -> int:
    """Prove .ua/iterations.log against git.

    Every done line must name a real commit of that item, every iter commit must have its line, and no
    line may have been changed. Exits 1 if not, and 2 if this clone lacks the history to tell.
    """
    project = options.project()
    verdict = lint(project, rev, since)
    findings = verdict.findings
    if replay:
        from runner.setup.replay import replayed

        findings = sorted([*findings, *replayed(project, verdict.landed[-replay:])])
    errors = [finding for finding in findings if not finding.warning]
    if as_json or style == "json":
        listed = [{"path": PATH, **asdict(finding)} for finding in findings]
        show.as_json({"ok": not errors, "lines": verdict.lines, "findings": listed})
    else:
        _show_findings(findings, style)
        show.say(_tally(verdict.lines, len(errors), len(findings) - len(errors), rev))
    return 1 if errors else 0


def _show_findings(findings: list[Finding], style: str) -> None:
    for finding in findings:
        if style == "github":
            show.say(_annotation(finding))
        else:
            show.say(describe(finding))


def describe(finding: Finding) -> str:
    message = one_line(finding.message)
    if finding.warning:
        message = f"warning: {message}"
    return f"{PATH}:{finding.line}: {finding.rule}: {message}"


def _annotation(finding: Finding) -> str:
    level = "warning" if finding.warning else "error"
    message = one_line(finding.message).replace("%", "%25")
    return f"::{level} file={PATH},line={finding.line},title={finding.rule}::{message}"


def _tally(lines: int, errors: int, warnings: int, rev: str | None) -> str:
    also_warnings = ""
    if warnings:
        also_warnings = f", {count(warnings, 'warning')}"
    if errors:
        found = f"{count(errors, 'error')}{also_warnings} in {count(lines, 'line')}"
        return f"{found}; an old mistake can be excused with lint.waive or --since"
    if not lines and not rev:
        return "this checkout's log has no lines; for the loop's own, pass --rev qa/stable"
    return f"{count(lines, 'line')} proved against git{also_warnings}"
