"""Lines that two sides add to a changelog are both kept, with no agent."""

import random
import time
from collections import Counter

import pytest

from runner.core.git.repo import Repo
from runner.stable.changelog_text import merge_text
from runner.stable.changelogs import is_changelog
from runner.stable.records import Records
from tests.box import WRITES

RELEASED = "# Changelog\n\n## 1.0\n\n- old\n"
ADDS = f"""{WRITES}
grep -q Unreleased CHANGELOG.md || sed -i '2a ## Unreleased\\n\\n' CHANGELOG.md
sed -i "4a - $UA_ITEM_ID" CHANGELOG.md"""


def merged(*texts):
    """Lines are written with | between them."""
    result = merge_text(*(text.replace("|", "\n").encode() for text in texts))
    return None if result is None else result.decode().replace("\n", "|")


def unreleased(text):
    section = text.partition("## Unreleased\n\n")[2].partition("\n\n## 1.0")[0]
    return sorted(line.removeprefix("- ") for line in section.split("\n"))


@pytest.mark.parametrize(
    "path",
    [
        "CHANGELOG",
        "a/b/ChangeLog.md",
        "CHANGES.rst",
        "docs/history.txt",
        "NEWS",
        "RELEASE_NOTES.MD",
        "release-notes.adoc",
        "CHANGELOG-1.2.md",
        "CHANGELOG.zh-CN.md",
    ],
)
def test_names_of_changelogs(path):
    assert is_changelog(path)


@pytest.mark.parametrize(
    "path",
    ["history.py", "news.html", "changes.json", "changelog.md.js", "news/index.md", "newsletter.md", "history.c"],
)
def test_names_of_other_files(path):
    assert not is_changelog(path)


CASES = {
    "at the end": ("x|", "x|a|", "x|b|", "x|a|b|"),
    "blocks stay whole": ("T||x|", "T||- a||  more||x|", "T||- b||  more||x|", "T||- a||  more||- b||  more||x|"),
    "a blank line cuts no block": ("T||x|", "T|a||a2||x|", "T|b||b2||x|", "T|a||a2|b||b2||x|"),
    "one heading": ("T||## 1|", "T||## U||- a||## 1|", "T||## U||- b||## 1|", "T||## U||- a|- b||## 1|"),
    "headings in headings": (
        "",
        "## U|### Added|- a|### Fixed|- c|",
        "## U|### Gone|- d|### Fixed|- b|",
        "## U|### Added|- a|### Gone|- d|### Fixed|- c|- b|",
    ),
    "an underlined heading": ("", "U|---||- a|", "U|---||- b||V|---|- c|", "U|---||- a|- b||V|---|- c|"),
    "a heading in plain text": ("x|", "Next:|  * a||x|", "Next:|  * b||x|", "Next:|  * a|  * b||x|"),
    "paragraphs stay apart": ("", "# U||One.|", "# U||Two.|", "# U||One.||Two.|"),
    "a line stays out of a release": ("## U|- x|", "## U|## 2|- x|", "## U|- b|- x|", "## U|- b|## 2|- x|"),
    "a comment is no heading": ("", "a|```|# c|1|```|", "b|```|# c|2|```|", "a|```|# c|1|```|b|```|# c|2|```|"),
    "an entry that both have": ("x|", "x|- a|- p|", "x|- p|- b|", "x|- a|- p|- b|"),
    "a line that both have": ("x|", "x|a|p|", "x|p|", "x|a|p|"),
    "CRLF": ("x\r|", "x\r|a\r|", "x\r|b\r|", "x\r|a\r|b\r|"),
    "no last newline": ("x", "x|a", "x|b", "x|a|b"),
    "one side ends the last line": ("x", "x|a", "x|b|", "x|a|b|"),
    "CRLF and no last newline": ("x", "x\r|a", "x\r|b", "x\r|a\r|b"),
    "we remove": ("x|a|", "x|", "x|a|b|", "x|b|"),
    "they remove": ("x|a|", "x|b|a|c|", "x|", "x|b|c|"),
    "a heading stays for a later line": (
        "T||## U||- a||## 1|",
        "T||## U||- a|- b||## 1|",
        "T||## 1|",
        "T||## U||- b||## 1|",
    ),
    "a heading goes with its lines": ("## U|- a|## 1|", "## U|- a|## 1|- b|", "## 1|", "## 1|- b|"),
    "a heading alone is removed": ("## U|## 2|- x|", "## U|## 2|- b|- x|", "## U|- x|", "## U|- b|- x|"),
    "a changed line": ("x|", "y|a|", "x|b|", None),
    "moved lines": ("x|y|", "y|x|", "x|y|b|", None),
    "both remove": ("x|y|z|", "x|z|", "x|y|", None),
    "one side adds and removes": ("x|y|", "x|a|", "x|y|b|", None),
    "one side adds and removes entries": ("x|- a|", "x|- c|", "x|- a|- b|", "x|- c|- b|"),
    "new line endings": ("x|", "x\r|a\r|", "x|b|", None),
    "a script": ("#!/bin/sh|", "#!/bin/sh|a|", "#!/bin/sh|b|", None),
    "binary": ("\0|", "\0|a|", "\0|b|", None),
    "large files' pointers": ("", "version https://git-lfs|oid 1|", "version https://git-lfs|oid 2|", None),
}


@pytest.mark.parametrize("case", CASES)
def test_merging_text(case):
    *texts, expected = CASES[case]
    assert merged(*texts) == expected


def random_block(dice, name):
    """Lines that no other block has, among headings and blank lines that many have."""
    lines = []
    for number in range(dice.randint(1, 3)):
        lines += dice.choice([[], [], [""], ["## Unreleased", ""], ["### Fixed"], ["Next", "----"]])
        lines += dice.choice([[f"- {name}.{number}"], [f"{name}.{number}"], [f"* {name}.{number}", "  Thanks."]])
    return lines


def with_blocks(dice, old, name):
    lines = list(old)
    for place in sorted(dice.sample(range(len(old) + 1), min(2, len(old) + 1)), reverse=True):
        if old[place : place + 1] not in (["----"], ["  Thanks."]):
            lines[place:place] = random_block(dice, f"{name}{place}")
    return lines


def entries(lines):
    return Counter(line for line in lines if line[-1:].isdigit())


def is_in_order(part, whole):
    rest = iter(whole)
    return all(line in rest for line in part)


def merged_lines(dice, *sides):
    ending = dice.choice(["\n", "\r\n"])
    texts = ["".join(line + ending for line in lines) for lines in sides]
    if dice.random() < 0.3 and all(lines and lines[-1] for lines in sides):
        texts = [text.removesuffix(ending) for text in texts]
    return merge_text(*(text.encode() for text in texts)).decode().split(ending)


def test_no_line_is_lost_or_doubled():
    for seed in range(2000):
        dice = random.Random(seed)
        old = [line for number in range(dice.randint(0, 3)) for line in random_block(dice, f"old{number}")]
        ours = with_blocks(dice, old, "ours")
        theirs = with_blocks(dice, old, "theirs")
        result = merged_lines(dice, old, ours, theirs)
        assert entries(result) == entries(ours) | entries(theirs), seed
        assert is_in_order(old, result), seed
        assert set(result) - {""} == {*ours, *theirs} - {""}, seed
        thanks = [lines.count("  Thanks.") for lines in (result, old, ours, theirs)]
        assert thanks[0] + thanks[1] == thanks[2] + thanks[3], seed
        shorter = [line for line in old if dice.random() < 0.7]
        result = merged_lines(dice, old, *dice.sample([ours, shorter], 2))
        assert entries(result) == entries(ours) - entries(old) + entries(shorter), seed
        assert is_in_order(shorter, result), seed


def test_a_large_file_of_repeating_lines_is_quick():
    old = b"\n- same\n" * 20_000
    ours, theirs = (b"".join(b"### %d\n- %b\n" % (n, side) for n in range(10_000)) + old for side in (b"a", b"b"))
    started = time.process_time()
    assert merge_text(old, ours, theirs).count(b"\n") == 70_000
    assert merge_text(ours, old, ours + old).count(b"\n") == 80_000
    assert time.process_time() - started < 10


def merge_commits(box, old, ours, theirs):
    """Each of the last two is the files to commit, or a function that commits."""
    ancestor = box.commit(old)
    sides = []
    for side in (ours, theirs):
        box.git("switch", "-q", "--detach", ancestor)
        sides.append(side() if callable(side) else box.commit(side))
    return Records(Repo(box.root)).merge_code(ancestor, *sides)


def test_the_mode_is_kept_and_other_conflicts_stay(box):
    paths = ["my docs/é/News.txt", "history.py"]
    box.write(dict.fromkeys(paths, "x\n"))
    (box.root / paths[0]).chmod(0o755)
    result = merge_commits(box, *(dict.fromkeys(paths, text) for text in ("x\n", "x\na\n", "x\nb\n")))
    assert result.conflicts == ("history.py",)
    assert box.git("show", f"{result.tree}:{paths[0]}") == "x\na\nb"
    assert box.git("ls-tree", result.tree, paths[0]).startswith("100755")


def test_a_file_that_both_create(box):
    result = merge_commits(box, {}, {"CHANGES": "# Changes\n\n- a\n"}, {"CHANGES": "# Changes\n\n- b\n"})
    assert result.conflicts == ()
    assert box.git("show", f"{result.tree}:CHANGES") == "# Changes\n\n- a\n- b"


def test_a_deleted_file_stays_a_conflict(box):
    assert merge_commits(box, {"NEWS": "x\n"}, {"NEWS": "x\na\n"}, {"NEWS": None}).conflicts == ("NEWS",)


def test_a_file_that_both_renamed_and_changed_stays_a_conflict(box):
    same = "a line that stays\n" * 9
    sides = [{"notes": None, "NEWS": same + last} for last in ("a\n", "b\n")]
    assert merge_commits(box, {"notes": same + "x\n"}, *sides).conflicts == ("NEWS",)


def test_a_conflict_that_names_no_file_stays(box):
    old = {"NEWS": "x\n", "old/1": "one\n", "old/2": "two\n"}
    splits = {"NEWS": "x\na\n", "old/1": None, "old/2": None, "left/1": "one\n", "right/2": "two\n"}
    assert merge_commits(box, old, splits, {"NEWS": "x\nb\n", "old/3": "three\n"}).conflicts == ("(a renamed folder)",)


def test_links_stay_a_conflict(box):
    def link(target):
        (box.root / "NEWS").symlink_to(target)
        return box.publish()

    assert merge_commits(box, {}, lambda: link("a"), lambda: link("b")).conflicts == ("NEWS",)


def test_several_workers_and_the_base_each_add_a_line(either):
    ids = list("abcdefgh")
    either.commit({"CHANGELOG.md": RELEASED})
    either.configure(*ids, agent=ADDS, workers=4).ua("loop", "--max-rounds", 4)
    either.commit({"CHANGELOG.md": RELEASED.replace("## 1.0", "## Unreleased\n\n- person\n\n## 1.0")})
    either.ua("loop")
    assert sorted(either.calls) == [f"{name} implement" for name in ids]
    assert unreleased(either.show("CHANGELOG.md")) == [*ids, "person"]
    assert either.show("CHANGELOG.md").count("Unreleased") == 1
    either.lint()


def test_the_settled_file_is_gated(box):
    box.commit({"NEWS": "x\n"})
    box.configure("a", agent="echo a >>NEWS", gate='[ "$(wc -l <NEWS)" -le 2 ]').ua("loop")
    box.commit({"NEWS": "x\nperson\n"})
    assert "could not be merged" in box.ua("loop", code=1).err
    assert box.show("NEWS") == "x\na"


def test_rejecting_an_earlier_item_takes_out_only_its_line(box):
    box.commit({"CHANGELOG.md": RELEASED})
    box.configure("a", "b", "c", agent=ADDS).ua("loop")
    box.ua("reject", "a", "--reason", "Not this way")
    assert box.show("CHANGELOG.md") == "# Changelog\n\n## Unreleased\n\n- c\n- b\n\n## 1.0\n\n- old"
    assert len(box.calls) == 3


@pytest.mark.parametrize("agent", [ADDS, f'{WRITES}; echo "- $UA_ITEM_ID" >>CHANGELOG.md'], ids=["top", "end"])
@pytest.mark.parametrize("merges_base", [False, True])
def test_the_review_branch_has_the_bases_line_and_the_items(box, agent, merges_base):
    box.commit({"CHANGELOG.md": RELEASED})
    box.configure("a", "b", "c", agent=agent).ua("loop", "--max-rounds", 2 if merges_base else 3)
    box.commit({"CHANGELOG.md": RELEASED.replace("## 1.0", "## Unreleased\n\n- p\n\n## 1.0") + "- q\n"})
    if merges_base:
        box.ua("loop")
    box.ua("review", "--branch", "pr")
    lines = box.git("show", "pr:CHANGELOG.md").splitlines()
    assert sorted(line for line in lines if line.startswith("-")) == ["- a", "- b", "- c", "- old", "- p", "- q"]
    assert lines.count("## Unreleased") == 1
    subjects = box.git("log", "--reverse", "--format=%s", "main..pr").splitlines()
    assert [subject[-4:] for subject in subjects[:-1]] == ["Do a", "Do b", "Do c"]
    box.ua("lint-iterations", "--rev", "pr")
