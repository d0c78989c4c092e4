"""Rust and Go. Their downloads go into `setup`, which alone has the registries' credentials."""

from runner.core.git.tracked import Tracked
from runner.setup.proposals.proposal import Proposal, SideCheck


def proposals(tracked: Tracked) -> list[Proposal]:
    found = []
    if tracked.has("Cargo.toml"):
        found.append(_rust(tracked))
    if tracked.has("go.mod"):
        found.append(Proposal("go.mod", "go test -v ./...", "go mod download", (SideCheck("go vet ./..."),)))
    return found


def _rust(tracked: Tracked) -> Proposal:
    scope = " --workspace" if "workspace" in tracked.toml("Cargo.toml") else ""
    checks = []
    if "fmt" in tracked.ci_text or tracked.has("rustfmt.toml", ".rustfmt.toml"):
        checks.append(SideCheck("cargo fmt --all --check"))
    if "clippy" in tracked.ci_text or tracked.has("clippy.toml", ".clippy.toml"):
        checks.append(SideCheck(f"cargo clippy{scope} -- -D warnings"))
    install = "cargo fetch --locked" if tracked.has("Cargo.lock") else "cargo fetch"
    return Proposal("Cargo.toml", f"cargo test{scope}", install, tuple(checks), cache=("target",))
