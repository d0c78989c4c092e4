"""A job's own folders."""

from dataclasses import dataclass
from pathlib import Path

from runner.workspace.checkout import Checkout


@dataclass(frozen=True)
class Folders:
    """Those under `scratch` have short paths, since a socket's may not pass 108 bytes."""

    scratch: Path
    checkout: Checkout

    @property
    def home(self) -> Path:
        return self.checkout.path.with_name("home")

    @property
    def temp(self) -> Path:
        return self.scratch / "tmp"

    @property
    def results(self) -> Path:
        """`$UA_RESULTS`."""
        return self.temp / "results"

    @property
    def slash_tmp(self) -> Path:
        return self.scratch / "slash-tmp"

    @property
    def given(self) -> Path:
        """What ua hands to the job, to read or to run."""
        return self.scratch / "given"

    @property
    def agent(self) -> Path:
        return self.scratch / "agent"

    @property
    def registries(self) -> Path:
        return self.scratch / "registries"
