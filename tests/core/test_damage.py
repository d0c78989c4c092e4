"""Missing and damaged are never absent."""

import random

import pytest

from runner.core.errors import Damaged, Unavailable
from runner.core.git.repo import Move, Repo
from tests.damage import HARMS, harm, object_file

TEXT = random.Random(1).randbytes(2000).hex()
MAIN = "refs/heads/main"


@pytest.fixture
def box(box):
    box.commit({"a/b/c.txt": TEXT, "a/d.txt": "d"})
    return box


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize("victim", ["main", "main^{tree}", "main:a", "main:a/b", "main:a/b/c.txt"])
def test_damage_anywhere_on_the_way_to_a_file_is_named(box, victim, how):
    commit = box.git("rev-parse", "main")
    oid = box.git("rev-parse", victim)
    harm(object_file(box, victim), how)
    objects = Repo(box.root).objects
    for revision in (MAIN, "main", "HEAD", commit):
        with pytest.raises(Damaged, match=oid) as raised:
            objects.read(f"{revision}:a/b/c.txt")
        assert "ua doctor" in raised.value.hint
        with pytest.raises(Damaged, match=oid):
            list(objects.read_all(f"{revision}:a"))
        with pytest.raises(Damaged, match=oid):
            [objects.read(blob) for _, blob in objects.walk(f"{revision}:a")]


@pytest.mark.parametrize("how", HARMS)
def test_a_damaged_folder_is_not_an_empty_one(box, how):
    tree = box.git("rev-parse", "main^{tree}")
    harm(object_file(box, "main:a"), how)
    objects = Repo(box.root).objects
    with pytest.raises(Damaged):
        objects.names("main:a")
    with pytest.raises(Damaged):
        objects.id("main:a/never-there")
    with pytest.raises(Damaged):
        objects.edit(tree, {"a/new": objects.plain_file(b"new")})


def test_an_object_cut_at_any_length_is_read_whole_or_not_at_all(box):
    path = object_file(box, "main:a/d.txt")
    whole = path.read_bytes()
    objects = Repo(box.root).objects
    for length in range(len(whole)):
        path.unlink()
        path.write_bytes(whole[:length])
        with pytest.raises(Damaged):
            objects.read("main:a/d.txt")


def test_what_was_never_there_is_absent(box):
    box.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    box.git("commit", "-qm", "Add a submodule")
    box.git("pack-refs", "--all")
    repo = Repo(box.root)
    names = ["main:x", "main:a/x/y", "main:a/d.txt/x", "main:module", "main:module/x", "refs/heads/x", "x", "x:a"]
    for name in [*names, "refs/heads/mai", "refs/heads/main/x", "--x", "a\0b", "x" * 5000, "1234567:a"]:
        assert repo.objects.id(name) is None
        assert repo.objects.read(name) is None
        assert repo.objects.names(name) == []
        assert list(repo.objects.read_all(name)) == []
    assert repo.commit("1" * 40) is None
    assert repo.commit(repo.objects.tree("main")) is None


@pytest.mark.parametrize("how", ["emptied", "halved"])
@pytest.mark.parametrize("ref", ["refs/heads/ua/state", "refs/heads/qa/stable", "refs/remotes/origin/qa/stable"])
def test_a_broken_ref_is_not_an_absent_one(box, ref, how):
    box.git("update-ref", ref, "main")
    harm(box.root / ".git" / ref, how)
    repo = Repo(box.root)
    for name in (ref, f"{ref}^{{commit}}", f"{ref}:a"):
        with pytest.raises(Damaged, match=ref):
            repo.objects.id(name)
    with pytest.raises(Damaged, match=ref):
        repo.refs(ref.rpartition("/")[0])
    with pytest.raises(Damaged, match=ref):
        repo.move([Move(ref, repo.commit("main"), old="")])
    assert repo.refs("refs/tags") == {}


def test_a_packed_ref_whose_commit_is_gone_is_damaged(box):
    box.git("pack-refs", "--all")
    harm(object_file(box, "main"), "deleted")
    with pytest.raises(Damaged, match=MAIN):
        Repo(box.root).commit(MAIN)


@pytest.mark.parametrize("how", ["emptied", "halved"])
@pytest.mark.parametrize("pattern", ["packed-refs", "objects/pack/*.pack", "objects/pack/*.idx"])
def test_a_damaged_pack_is_noticed(box, pattern, how):
    box.git("gc", "-q")
    harm(next((box.root / ".git").glob(pattern)), how)
    with pytest.raises(Damaged):
        Repo(box.root).objects.read(f"{MAIN}:a/d.txt")


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize("victim", ["main", "main~"])
def test_a_damaged_history_is_not_an_unrelated_one(box, victim, how):
    box.commit({"e.txt": "e"})
    first, last = box.git("rev-parse", "main~2", "main").split()
    harm(object_file(box, victim), how)
    with pytest.raises(Damaged):
        Repo(box.root).contains(last, first)


@pytest.mark.parametrize("how", ["emptied", "halved"])
def test_writing_an_object_again_repairs_it(box, how):
    harm(object_file(box, "main:a/b/c.txt"), how)
    Repo(box.root).objects.write(TEXT.encode())
    assert box.git("show", "main:a/b/c.txt") == TEXT


def test_a_partial_clone_fetches_what_it_lacks_or_says_that_it_cannot(box):
    box.add_remote()
    box.git("-C", str(box.remote), "config", "uploadpack.allowFilter", "true")
    objects = Repo(box.clone("partial", "--filter=blob:none", "--no-checkout").root).objects
    assert objects.read("main:a/d.txt") == b"d"
    box.remote.rename(box.tmp / "away")
    assert objects.read("main:a/x") is None
    with pytest.raises(Unavailable, match="partial clone"):
        objects.read("main:a/b/c.txt")


def test_a_hook_that_prints_cannot_block_the_moves(box):
    box.hook("reference-transaction", "head -c 100000 /dev/zero | tr '\\0' x >&2")
    repo = Repo(box.root)
    for number in range(3):
        assert repo.move([Move(f"refs/ua/{number}", repo.commit("main"))])
