"""A private checkout has the real contents of submodules and LFS files, whatever kind of clone ticks."""

import shutil

import pytest

from tests.box import Box, needs
from tests.scheduler.clockwork import on
from tests.workflows.test_checkout import left


def outcome(clone):
    clone.ua("tick")
    said = clone.ua("emit", "go", code=None)
    return said + said.err


def add_submodule(parent, name):
    inner = Box.create(parent.root.with_name(name))
    inner.commit({"name": f"{name}\n"})
    parent.git("submodule", "add", "-q", f"../{name}", name)
    parent.commit({})
    return inner


@pytest.fixture
def library(box):
    box.git("config", "--global", "protocol.file.allow", "always")
    return add_submodule(box, "lib")


@pytest.mark.parametrize("checked_out", [[], ["--init"], ["--init", "--recursive"]])
def test_submodules_are_there_even_if_the_clone_lacks_them(box, library, checked_out):
    add_submodule(library, "deep")
    box.git("submodule", "update", "--remote")
    box.define("w", 'cat lib/name lib/deep/name >"$T/done"', **on("go")).publish()
    clone = box.clone("ticker")
    clone.git("submodule", "update", *checked_out)
    outcome(clone)
    assert box.noted("done") == ["lib", "deep"]
    assert left(clone) == []


def test_a_submodule_that_cannot_be_had_fails_the_run_unless_it_is_switched_off(box, library):
    box.define("w", 'echo ran >"$T/done"', **on("go")).publish()
    clone = box.clone("ticker")
    shutil.rmtree(library.root)
    assert "the submodule lib could not be cloned" in outcome(clone)
    assert not list(left(clone)[0].rglob("readme.txt"))
    assert box.noted("done") == []
    clone.git("config", "submodule.lib.update", "none")
    outcome(clone)
    assert box.noted("done") == ["ran"]


def test_an_ignored_output_in_a_submodule_is_kept(box, library):
    box.define("w", "mkdir lib/ignored; touch lib/ignored/report", **on("go")).publish()
    for _ in range(2):
        outcome(box)
    assert list(left(box)[0].glob("*/lib/ignored/report"))


def test_a_large_file_has_its_content_or_the_run_says_why_not(box):
    (box.tmp / "bin/git-lfs").symlink_to(needs("git-lfs"))
    box.git("lfs", "install")
    box.add_remote()
    box.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    box.define("w", 'head -n 1 a.bin >>"$T/done"', **on("go")).publish()
    clone = box.clone("ticker")
    box.commit({"a.bin": "first\n"})
    outcome(clone)
    assert box.noted("done") == ["first"]
    assert left(clone) == []

    box.commit({"a.bin": "second\n"})
    shutil.rmtree(box.remote / "lfs")
    assert "git could not check out" in outcome(clone)
    run = clone.runs("w")[-1]
    assert run["status"] == "failed"
    assert "Error downloading object: a.bin" in clone.ua("workflow", "logs", run["id"], code=None)

    clone.git("lfs", "install", "--local", "--skip-smudge")
    assert "a.bin is only a pointer" in outcome(clone)
    assert box.noted("done") == ["first"]
    clone.git("config", "lfs.fetchexclude", "docs, *.bin")
    assert "success" in outcome(clone)


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_shallow_or_partial_clone_gives_the_commit_and_its_history(box, option):
    box.git("config", "uploadpack.allowFilter", "true")
    box.commit({"page": "old\n"})
    box.write({"page": "between\n"})
    box.define("w", '(cat page; git show HEAD~2:page) >"$T/done"', **on("go")).publish()
    clone = box.clone("ticker", option)
    box.commit({"page": "new\n"})
    outcome(clone)
    assert box.noted("done") == ["new", "old"]
