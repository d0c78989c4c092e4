"""Node projects: the package manager that the lock file names, and the scripts of package.json."""

import json
import re

from runner.core.git.tracked import Tracked
from runner.setup.proposals.proposal import Proposal, SideCheck

_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "npm-shrinkwrap.json": "npm ci",
}
_CHECKS = ("build", "lint", "typecheck", "type-check", "check-types", "test:types", "types", "check")
_TESTS = ("test", "ci", "verify", "check")
_ONCE = "CI=true"  # or vitest, react-scripts and others may watch the files for ever


def proposals(tracked: Tracked) -> list[Proposal]:
    try:
        package = json.loads(tracked.text("package.json"))
        scripts = {name: line for name, line in package.get("scripts", {}).items() if "no test specified" not in line}
    except (ValueError, AttributeError, TypeError):
        return []
    install = next((line for lock, line in _INSTALLS.items() if tracked.has(lock)), "")
    if not install:  # also with no dependencies, since an agent may add the first
        install = _install_without_lock(str(package.get("packageManager", "")))
    manager = install.partition(" ")[0] or "npm"
    test = next((name for name in _TESTS if name in scripts), "")
    if not test and tracked.has("pnpm-workspace.yaml"):
        checks = tuple(SideCheck(f"pnpm run {name}") for name in _CHECKS if name in scripts)
        return [Proposal("pnpm-workspace.yaml", f"{_ONCE} pnpm --recursive run test", install, checks)]
    if not test:
        return [Proposal("package.json", "", install)]
    wanted = [test]
    for name in reversed(_CHECKS):  # `check` first, since it often calls the others
        if name in scripts and name not in _called_by(wanted, scripts):
            wanted.insert(0, name)
    checks = tuple(SideCheck(f"{manager} run {name}") for name in wanted[:-1])
    return [Proposal("package.json", f"{_ONCE} {manager} run {test}", install, checks)]


def _install_without_lock(manager: str) -> str:
    if manager.startswith("pnpm"):
        return "pnpm install --no-lockfile"
    return "npm install --no-package-lock"


def _called_by(names: list[str], scripts: dict[str, str]) -> set[str]:
    """These scripts, and all that they run in turn."""
    called = list(names)
    for name in called:
        named = re.findall(r"(?:npm run|pnpm(?: run)?|yarn(?: run)?|bun run) ([\w:-]+)", scripts.get(name, ""))
        called += [other for other in (f"pre{name}", f"post{name}", *named) if other in scripts and other not in called]
    return set(called)
