import pytest

from tests.box import WRITES

MARKERS = r"printf '%s\n' '<<<<<<< HEAD' a ======= b '>>>>>>> theirs'"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("cp readme.txt readme.txt.orig", "readme.txt.orig is left over from a merge or a patch"),
        ("echo x >a.rej", "a.rej is left over from a merge or a patch"),
        (f"{MARKERS} >>readme.txt", "readme.txt has conflict markers"),
        (r"printf '\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\4\0rest' >core.12", "core.12 is a core dump"),
        ("head -c 5300000 /dev/zero >data", "data is over 5 MB, and is not in LFS"),
    ],
)
def test_litter_gets_a_repair_and_is_then_held(box, script, cause):
    box.configure("a", agent=script).ua("loop", "--max-rounds", 1)
    assert box.calls == ["a implement", "a repair"]
    assert box.items()["a"]["needs_you"] == {"kind": "approval", "text": f"litter: {cause}"}
    assert box.files() == ["readme.txt"]


def test_what_only_looks_like_litter_or_was_there_before_lands(box):
    box.commit({"large": b"x" * 5_300_000, "grows": b"y" * 5_300_000, "old.orig": "", "merging.md": "<<<<<<< HEAD\n"})
    edits = "mv large moved; echo x | tee -a grows old.orig merging.md >core; printf 'Title\\n=======\\n' >a.rst"
    box.configure("a", agent=f"{WRITES}; {edits}").ua("loop")
    assert box.results() == ["a done"]


@pytest.mark.parametrize("ignored", ["", "__pycache__/\n"])
def test_pythons_bytecode_never_lands(box, ignored):
    box.commit({".gitignore": ignored})
    box.configure("a", agent=f"{WRITES}; mkdir -p __pycache__ src/__pycache__; touch __pycache__/a src/__pycache__/b")
    box.ua("loop")
    assert box.files() == ["a.txt", "readme.txt"]
