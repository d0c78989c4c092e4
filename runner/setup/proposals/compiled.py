"""Rust, Go and CMake. Downloads go into `setup`, which alone has the registries' credentials."""

import re

from runner.core.git.tracked import Tracked
from runner.setup.proposals.proposal import Proposal, SideCheck
from runner.testsuite.files import matches


def proposals(tracked: Tracked) -> list[Proposal]:
    found = []
    if tracked.has("Cargo.toml"):
        found.append(_rust(tracked))
    if tracked.has("go.mod"):
        found.append(Proposal("go.mod", "go test -v ./...", "go mod download", (SideCheck("go vet ./..."),)))
    if re.search(r"(?i)enable_testing|include\s*\(\s*ctest", tracked.text("CMakeLists.txt")):
        found.append(_cmake(tracked))
    return found


def _cmake(tracked: Tracked) -> Proposal:
    """With no `setup`, further runs of the gate build only what differs.

    But a folder that git does not ignore must be made by `setup`, or it would count as the agent's work.
    """
    folder = "build-tests" if tracked.has("build") else "build"
    configure = f"cmake -S . -B {folder}"
    tests = f"cmake --build {folder} -j 4 && ctest --test-dir {folder} --output-on-failure --no-tests=error"
    if matches(tuple(tracked.text(".gitignore").splitlines()), f"{folder}/"):
        return Proposal("CMakeLists.txt", f"{configure} && {tests}")
    return Proposal("CMakeLists.txt", tests, configure)


def _rust(tracked: Tracked) -> Proposal:
    scope = " --workspace" if "workspace" in tracked.toml("Cargo.toml") else ""
    checks = []
    if "fmt" in tracked.ci_text or tracked.has("rustfmt.toml", ".rustfmt.toml"):
        checks.append(SideCheck("cargo fmt --all --check"))
    if "clippy" in tracked.ci_text or tracked.has("clippy.toml", ".clippy.toml"):
        checks.append(SideCheck(f"cargo clippy{scope} -- -D warnings"))
    install = "cargo fetch --locked" if tracked.has("Cargo.lock") else "cargo fetch"
    return Proposal("Cargo.toml", f"cargo test{scope}", install, tuple(checks), cache=("target",))
