import random

import pytest

from runner.core.git.repo import Repo
from tests.box import Box


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_editing_a_tree_gives_the_tree_that_git_would_write(tmp_path, algorithm):
    box, chance = Box.create(tmp_path / "r", f"--object-format={algorithm}"), random.Random(1)
    objects, tree = Repo(box.root).objects, box.git("write-tree")
    paths = ["a/x", "a.b", "a-b", "a0", "a/y/z", ".ua/log", ".ua.txt", "登录/x"]
    for step in range(25):
        chosen = chance.sample(paths, 3)
        files = {path: None if (box.root / path).exists() and chance.random() < 0.6 else str(step) for path in chosen}
        box.write(files)
        box.git("add", "--all")
        tree = objects.edit(tree, {path: text and objects.plain_file(text.encode()) for path, text in files.items()})
        assert tree == box.git("write-tree")
