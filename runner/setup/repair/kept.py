"""The folder that keeps whatever a repair replaces, so that the repair itself loses nothing."""

import os
import shutil
import time
from pathlib import Path

from runner.core.git.repo import Repo


class Kept:
    def __init__(self, repo: Repo) -> None:
        self.folder = repo.private / "damaged" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        self._repo = repo

    def move_in(self, path: Path) -> Path:
        return Path(shutil.move(path, self._place_for(path)))

    def copy_in(self, path: Path) -> None:
        if path.exists():
            shutil.copy(path, self._place_for(path))

    def _place_for(self, path: Path) -> Path:
        place = self.folder / path.relative_to(self._repo.common)
        place.parent.mkdir(parents=True, exist_ok=True)
        return place
