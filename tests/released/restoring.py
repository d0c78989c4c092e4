import shutil
import subprocess
from pathlib import Path

from tests.box import Box

RELEASES = Path(__file__).parent


def restored(release):
    root = Path.home().with_name("released")
    root.mkdir()
    box = Box(root)
    box.git("init", "-q")
    with (RELEASES / release / "repository.fast-export").open("rb") as stream:
        subprocess.run(["git", "fast-import", "--quiet"], cwd=root, stdin=stream, check=True)
    box.git("reset", "-q", "--hard")
    # With new modification times, since ua removes what is a month old.
    shutil.copytree(RELEASES / release / "git-ua", root / ".git/ua", copy_function=shutil.copyfile)
    return box
