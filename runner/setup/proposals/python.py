"""Python projects, with uv, Poetry or pip. Each gets an environment of its own, inside the checkout that is gated."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from runner.core.git.tracked import Tracked
from runner.setup.proposals import django
from runner.setup.proposals.proposal import Proposal, SideCheck
from runner.setup.proposals.python_dependencies import Bundle, BundleKind, bundles, table

_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt")
_FOR_TESTS = ("test", "tests", "testing")
_ACTIVATE = ". .venv/bin/activate && "


@dataclass(frozen=True)
class Manager:
    install: str
    run: str  # goes before a tool's name
    activate: str
    options: Mapping[BundleKind, tuple[str, ...]]  # that install a bundle, whose name stands for {}
    takes_any_package: bool = False


_UV = Manager(
    "uv sync --frozen",
    "uv run --no-sync ",
    _ACTIVATE,
    {BundleKind.EXTRA: ("--extra", "{}"), BundleKind.GROUP: ("--group", "{}")},
)
_POETRY = Manager(
    "poetry install",
    "poetry run ",
    "poetry run ",
    {BundleKind.EXTRA: ("--extras", "{}"), BundleKind.GROUP: ("--with", "{}")},
)
_PIP_OPTIONS = {BundleKind.EXTRA: ("-e", ".[{}]"), BundleKind.GROUP: ("--group", "{}"), BundleKind.FILE: ("-r", "{}")}


def proposals(tracked: Tracked) -> list[Proposal]:
    manage = django.manage_script(tracked)
    source = manage or next(filter(tracked.has, _MARKS), "")
    if not source:
        return []
    declared = bundles(tracked)
    manager = _manager(tracked, declared)
    usable = [bundle for bundle in declared if bundle.kind in manager.options]
    needed = [bundle for bundle in usable if bundle.purpose in ("", *_FOR_TESTS)]
    for package in ("django", "pytest-django") if manage else ("pytest",):
        if not _has(needed, package):
            needed += _smallest_with(package, usable)
    every_extra = [bundle for bundle in usable if bundle.kind == BundleKind.EXTRA and bundle not in needed]
    checks = tuple(_checks(tracked, manager, usable))
    python = f"{manager.run}python"
    found = []
    for installed in [needed, needed + every_extra] if every_extra else [needed]:
        words = [word for bundle in installed for word in _words(manager, bundle)]
        tests = f"{python} -m pytest"
        if manage:
            tests = tests if _has(installed, "pytest-django") else django.tests(python, manage)
        elif not _has(installed, "pytest"):
            if manager.takes_any_package:
                words.append("pytest")
            else:
                tests = f"{python} -m unittest"
        if manage and manager.takes_any_package and not words and not _is_package(tracked):
            words.append("django")
        install = f"{manager.install} {shlex.join(words)}".strip()
        found.append(Proposal(source, tests, install, checks, activate=manager.activate))
    prepare = django.preparation(python, manage, tracked) if manage else ""
    if prepare:  # often only the settings for production need it
        found += [replace(proposal, prepare=prepare) for proposal in found]
    return found


def _has(installed: list[Bundle], package: str) -> bool:
    return any(package in bundle.packages for bundle in installed)


def _manager(tracked: Tracked, declared: list[Bundle]) -> Manager:
    project = tracked.toml("pyproject.toml")
    if tracked.has("uv.lock"):
        return _UV
    if tracked.has("poetry.lock") or table(project, "tool", "poetry", "dependencies"):
        return _POETRY
    steps = ["python3 -m venv .venv"]
    if any(bundle.kind == BundleKind.GROUP for bundle in declared):
        steps.append(".venv/bin/pip install -q 'pip>=25.1'")  # the first that knows groups
    steps.append(".venv/bin/pip install -q -e ." if _is_package(tracked) else ".venv/bin/pip install -q")
    return Manager(" && ".join(steps), ".venv/bin/", _ACTIVATE, _PIP_OPTIONS, takes_any_package=True)


def _is_package(tracked: Tracked) -> bool:
    project = tracked.toml("pyproject.toml")
    return tracked.has("setup.py") or "project" in project or "build-system" in project


def _words(manager: Manager, bundle: Bundle) -> tuple[str, ...]:
    return tuple(word.replace("{}", bundle.name) for word in manager.options[bundle.kind])


def _smallest_with(package: str, declared: list[Bundle]) -> list[Bundle]:
    holding = [bundle for bundle in declared if package in bundle.packages]
    return sorted(holding, key=lambda bundle: len(bundle.packages))[:1]


def _checks(tracked: Tracked, manager: Manager, declared: list[Bundle]) -> Iterator[SideCheck]:
    for command in _configured_commands(tracked):
        tool = command.partition(" ")[0]
        if holding := _smallest_with(tool, declared):
            yield SideCheck(manager.run + command, _words(manager, holding[0]))
        elif manager.takes_any_package:
            yield SideCheck(manager.run + command, (_pinned(tracked, tool),))
        elif manager == _UV:
            yield SideCheck(f"{manager.run}--with {_pinned(tracked, tool)} {command}")


def _configured_commands(tracked: Tracked) -> Iterator[str]:
    tools = table(tracked.toml("pyproject.toml"), "tool")
    older_settings = tracked.text("setup.cfg") + tracked.text("tox.ini")
    if "ruff" in tools or tracked.has("ruff.toml", ".ruff.toml"):
        yield "ruff check --no-fix"  # its settings may tell it to rewrite files
        if re.search(r"ruff[ -]format", tracked.ci_text) or table(tools, "ruff", "format"):
            yield "ruff format --check"
    elif tracked.has(".flake8") or "[flake8]" in older_settings:
        yield "flake8 --extend-exclude .venv"
    if "mypy" in tools or tracked.has("mypy.ini", ".mypy.ini") or "[mypy]" in older_settings:
        names_its_files = {"files", "packages"} & table(tools, "mypy").keys()
        yield "mypy" if names_its_files else f"mypy {_source_folder(tracked)}"


def _source_folder(tracked: Tracked) -> str:
    if tracked.has("src"):
        return "src"
    packages = [found[1] for path in tracked.paths if (found := re.fullmatch(r"(\w+)/__init__\.py", path))]
    return " ".join(name for name in packages if name not in _FOR_TESTS) or "."


def _pinned(tracked: Tracked, tool: str) -> str:
    """In the version of the project's pre-commit hook, since a newer linter finds new faults."""
    hooks = tracked.text(".pre-commit-config.yaml")
    found = re.search(rf"repo:.*\b{tool}\b.*\n\s*rev:.*?[\s'\"]v?(\d+\.[\d.]+)", hooks)
    return f"{tool}=={found[1]}" if found else tool
