"""Repositories as people really have them. Hooks and signing are in test_hooks.py."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.box import UA, WRITES, Box, needs

LOCAL_CLONES = "-c", "protocol.file.allow=always"


def lands(box, **env):
    assert "1 landed" in box.ua("loop", **env)
    assert box.ua("lint-iterations", "--rev", "qa/stable") == "1 line proved against git\n"
    assert box.git("status", "--porcelain") == ""


def test_submodules(box):
    library = Box.create(box.root.with_name("library"))
    box.git(*LOCAL_CLONES, "submodule", "add", "-q", "../library", "vendor/my lib")
    box.commit({}, "Add the library")
    box.configure("a", gate="grep hello 'vendor/my lib/readme.txt'", agent="cp 'vendor/my lib/readme.txt' copy.txt")
    lands(box)
    assert box.show("copy.txt") == "hello"
    assert box.git("rev-parse", "qa/stable:vendor/my lib") == library.git("rev-parse", "HEAD")
    box.agent(f"{WRITES}; echo changed >'vendor/my lib/readme.txt'")
    box.ua("backlog", "add", "b")
    assert "1 landed" in box.ua("loop")
    assert (box.root / "vendor/my lib/readme.txt").read_text() == "hello\n"


def test_lfs_files_are_real_in_the_gate_and_reach_the_remote(box):
    (box.tmp / "bin/git-lfs").symlink_to(needs("git-lfs"))
    box.git("lfs", "install")
    box.add_remote()
    box.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    box.commit({"old.bin": b"old data"})
    box.configure(
        "a",
        gate="grep -q 'old data' old.bin && { [ ! -e new.bin ] || grep -q 'new data' new.bin; }",
        agent="echo new data >new.bin",
    )
    lands(box)
    assert box.show("new.bin").startswith("version https://git-lfs")
    assert (box.clone("reader", "--branch", "qa/stable").root / "new.bin").read_text() == "new data\n"


@pytest.mark.parametrize(
    "options", [["--filter=blob:none"], ["--filter=tree:0"], ["--depth=1"], ["--filter=blob:none", "--sparse"]]
)
def test_partial_and_shallow_clones(box, options):
    box.commit({"deep/in/file.txt": "first\n"})
    box.add_remote()
    box.git("-C", str(box.remote), "config", "uploadpack.allowFilter", "true")
    box.configure("a", gate="grep -q second deep/in/file.txt")
    clone = box.clone("thin", *options)
    box.commit({"deep/in/file.txt": "second\n"})
    lands(clone)
    assert clone.files() == ["a.txt", "deep/in/file.txt", "readme.txt"]


def test_symlinks_and_modes(box):
    (box.root / "link").symlink_to("readme.txt")
    box.publish()
    box.configure("a", gate="test -L link", agent="ln -s nowhere dangling; chmod +x readme.txt")
    lands(box)
    assert [row[:6] for row in box.git("ls-tree", "qa/stable", "dangling", "link", "readme.txt").splitlines()] == [
        "120000",
        "120000",
        "100755",
    ]


def test_autocrlf(box):
    box.git("config", "core.autocrlf", "true")
    box.configure("a", agent=r"printf 'new\r\n' >a.txt", gate=r"grep -q $(printf 'hello\r') readme.txt")
    lands(box)
    assert box.git("diff", "--name-only", "main", "qa/stable").split() == [
        ".ua/backlog.json",
        ".ua/iterations.log",
        "a.txt",
    ]
    assert box.git("cat-file", "-s", "qa/stable:a.txt") == "4"


@pytest.mark.parametrize("option", ["--object-format=sha256", "--initial-branch=master"])
def test_sha256_and_master(option):
    box = Box.create(Path.home().with_name("repo"), option).configure("a")
    box.define("w", "echo hi").publish()
    lands(box)
    assert box.git("show", box.run("w")["revision"]).startswith("workflow:")
    assert "a: Do a" in box.ua("review")


def test_a_linked_worktree_shares_the_lock_and_the_state(box):
    box.configure("a").define("w", "pwd").publish()
    box.git("worktree", "add", "-q", "-b", "topic", str(box.root.with_name("linked")))
    linked = Box(box.root.with_name("linked"))
    lands(linked)
    assert linked.run("w")["tasks"]["t1"]["output"] == str(linked.root)
    assert len(box.runs("w")) == 1
    assert box.statuses() == {"a": "done"}


@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C", "PYTHONUTF8": "0"}])
def test_crons_bare_environment(box, locale):
    box.configure({"id": "登录", "title": "修复登录"}, agent='echo x >"$UA_ITEM_ID.txt"')
    bare = {
        "HOME": os.environ["HOME"],
        "PATH": "/usr/bin:/bin",
        **{name: os.environ[name] for name in ("T", "KF_RULE_CACHE_DIR")},
        **locale,
    }
    done = subprocess.run(
        [UA, "-C", box.root, "loop"], env=bare, cwd="/", stdin=subprocess.DEVNULL, capture_output=True
    )
    assert done.returncode == 0
    assert "登录: 修复登录" in done.stdout.decode()
    assert "登录.txt" in box.files()
