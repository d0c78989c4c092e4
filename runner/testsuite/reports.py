"""Each test's result, from a file that a runner wrote: JUnit XML, or jest's JSON."""

import json
from pathlib import Path
from typing import Any

from runner.testsuite.results import Result, Status, Test

_LARGEST = 64 * 2**20
_JEST = {"passed": Status.PASSED, "failed": Status.FAILED}


def read(path: Path, checkout: Path) -> list[Result]:
    """Nothing for any other file, or one that is cut short."""
    if path.suffix not in (".xml", ".json") or path.stat().st_size > _LARGEST:
        return []
    if path.suffix == ".xml":
        return _junit(path.read_bytes())
    try:
        return _jest(json.loads(path.read_bytes()), checkout)
    except (ValueError, LookupError, TypeError, RecursionError):
        return []


def _junit(content: bytes) -> list[Result]:
    from junitparser import JUnitXml, JUnitXmlError, TestCase

    try:
        report = JUnitXml.fromstring(content)
        outside_suites = report.iterchildren(TestCase)  # type: ignore[no-untyped-call]  # as node writes them
        cases = [*outside_suites, *(case for suite in report for case in suite)]
    except (SyntaxError, ValueError, LookupError, RecursionError, JUnitXmlError):
        return []
    results = []
    for case in cases:
        *groups, name = (case.name or "").split(" > ")  # vitest puts the `describe` blocks first
        status = Status.PASSED
        if case.is_failure or case.is_error:
            status = Status.FAILED
        elif case.is_skipped:
            status = Status.SKIPPED
        results.append((Test(" > ".join([case.classname or "", *groups]), name), status))
    return results


def _jest(report: Any, checkout: Path) -> list[Result]:
    results = []
    for file in report["testResults"]:
        path = str(file["name"]).removeprefix(f"{checkout.resolve()}/")
        if file["status"] == "failed" and not file["assertionResults"]:  # it could not be loaded
            results.append((Test("", path), Status.FAILED))
        for case in file["assertionResults"]:
            test = Test(" > ".join([path, *case["ancestorTitles"]]), str(case["title"]))
            results.append((test, _JEST.get(case["status"], Status.SKIPPED)))
    return results
