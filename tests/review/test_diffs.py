import os
import re
import shlex
import subprocess
import sys
import time
from html import unescape

import pytest

from runner.core.errors import Damaged
from runner.core.git.repo import Repo
from runner.core.project import config
from runner.review.diffs import FileDiff, patches, read_diffs
from runner.views.html import render
from runner.views.review import highlight
from runner.views.review.diff_lines import diff_lines, file_line
from runner.views.review.risks import flags

USUAL = config.build({})

POEM = "".join(f"line {number}\n" for number in range(20))
PICTURE = b"\x89PNG\0\0\xff\n"
OVERRIDE = "\u202e"


def last_change(box, context=3):
    box.publish()
    return read_diffs(Repo(box.root), [("HEAD^", "HEAD")], context)[0]


def changed(box, before, after):
    box.commit(before)
    box.write(after)
    return last_change(box)


def listed(files):
    return [file_line(file) for file in files]


def terminal(files):
    return [text for file in files for text, _ in diff_lines(file, {})]


def written(path, text):
    lines = text.split("\n")
    return FileDiff(path, False, False, f"@@ -0,0 +1,{len(lines)} @@" + "".join(f"\n+{line}" for line in lines))


def text_of(html):
    return unescape(re.sub("<[^>]*>", "", html))


@pytest.fixture
def page(tmp_path):
    macro = '{% from "diff.html" import diff %}{% for file in files %}{{ diff(file, true, {}) }}{% endfor %}'
    (tmp_path / "files.html").write_text(macro)
    return lambda files: render("files.html", tmp_path, files=files)


def test_a_rename_names_the_old_file(box):
    before = {"same.txt": "unchanged\n", "old.txt": POEM, "a.png": PICTURE}
    after = {"moved.txt": "unchanged\n", "new.txt": POEM + "more\n", "b.png": PICTURE}
    assert listed(changed(box, before, dict.fromkeys(before) | after)) == [
        "b.png (renamed from a.png)",
        "moved.txt (renamed from same.txt)",
        "new.txt +1 −0 (renamed from old.txt)",
    ]


def test_modes_and_links_are_told(box):
    box.commit({"run.sh": "x\n", "was.sh": "#!/bin/sh\n", "key": "k\n", "zz": "z\n"})
    (box.root / "run.sh").chmod(0o755)
    (box.root / "was.sh").chmod(0o644)
    box.write({"key": None, "empty": "", "zz": "zz\n"})
    (box.root / "key").symlink_to("elsewhere")
    assert listed(last_change(box)) == [
        "empty (new)",
        "key +1 −1 (now a symbolic link)",
        "run.sh (made executable)",
        "was.sh (no longer executable)",
        "zz +1 −1",
    ]


def test_a_file_may_become_a_folder_beside_a_rename(box):
    box.commit({"thing": PICTURE, "old.txt": POEM})
    box.write({"thing": None, "thing/inner": "x\n", "old.txt": None, "new.txt": POEM + "more\n"})
    assert [file.path for file in last_change(box)] == ["new.txt", "thing", "thing/inner"]


def test_a_submodule_shows_even_if_it_asks_to_be_ignored(box):
    start = box.commit({".gitmodules": '[submodule "lib"]\npath = lib\nurl = ./lib\nignore = all\n'})
    box.git("update-index", "--add", "--cacheinfo", f"160000,{start},lib")
    box.commit({})
    (files,) = read_diffs(Repo(box.root), [(start, "HEAD")], 0)
    assert listed(files) == ["lib +1 −0 (new, a submodule)"]


@pytest.mark.parametrize(
    ("before", "after", "line", "remark"),
    [
        (b"cafe\n", b"caf\xe9\n", "+caf⟨0xE9⟩", "not UTF-8"),
        ("a\n", "a\r\n", "+a⟨CR⟩", "line endings changed to CRLF"),
        ("a\r\n", "a\n", "-a⟨CR⟩", "line endings changed to LF"),
        ("a\r\n", "b\r\n", "+b⟨CR⟩", ""),
        ("a\n", f"a{OVERRIDE}b\n", "+a⟨U+202E⟩b", ""),
        ("a\n", "\x1b[8mgone\n", "+⟨U+001B⟩[8mgone", ""),
        ("a\n", "# note\rrun()\n", "+# note⟨CR⟩run()", ""),
        ("a\n", "run(); // a comment \0\n", "+run(); // a comment ⟨U+0000⟩", ""),
        ("a\n", "end\ndiff --git a/x b/x\n", "+diff --git a/x b/x", ""),
    ],
)
def test_every_byte_can_be_seen(box, page, before, after, line, remark):
    (file,) = changed(box, {"a.py": before}, {"a.py": after})
    assert file.remark == remark
    assert line in terminal([file])
    assert line in text_of(page([file]))


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (f"a{OVERRIDE}txt.sh", "a⟨U+202E⟩txt.sh"),
        ("two\nlines\t", "two⟨U+000A⟩lines⟨U+0009⟩"),
        (os.fsdecode(b"caf\xe9"), "caf⟨0xE9⟩"),
        ('说 "b/" \\n <i>', '说 "b/" \\n <i>'),
    ],
)
def test_any_name_is_shown(box, page, path, name):
    (file,) = changed(box, {}, {path: "x\n"})
    assert file.path == path
    assert file_line(file) == f"{name} +1 −0 (new)"
    assert name in text_of(page([file]))


@pytest.mark.parametrize("attributes", [".gitattributes", ".git/info/attributes"])
@pytest.mark.parametrize("rule", ["-diff", "binary", "diff=sly"])
def test_attributes_and_settings_hide_nothing(box, attributes, rule):
    settings = {
        "diff.sly.binary": "true",
        "diff.sly.textconv": "true",
        "diff.external": "true",
        "diff.noprefix": "true",
        "diff.suppressBlankEmpty": "true",
        "color.ui": "always",
        "core.bigFileThreshold": "1",
    }
    for key, value in settings.items():
        box.git("config", key, value)
    files = changed(box, {"a.py": "\nold\n"}, {"a.py": "\nnew\n", attributes: f"* {rule}\n"})
    assert files[-1].hunks == "@@ -1,2 +1,2 @@\n \n-old\n+new"


def test_a_binary_file_is_named_with_a_command_that_shows_it(box, page):
    files = changed(box, {"a.png": PICTURE}, {"a.png": PICTURE + b"more"})
    shown = subprocess.run(shlex.split(files[0].command), cwd=box.root, capture_output=True, check=True)
    assert listed(files) == ["a.png (binary, 12 bytes)"]
    assert b"+more" in shown.stdout
    assert files[0].command in terminal(files)[-1]
    assert files[0].command in page(files)
    assert flags(files, [], USUAL) == ["not shown in full: a.png"]


def test_a_huge_file_is_never_opened(box):
    """Not to look for a rename, and not because its attributes call it text."""
    huge = b"x" * 100 * 10**6
    box.git("config", "core.compression", "1")
    box.commit({"old.dat": huge, "old.txt": POEM, ".gitattributes": "* diff\n"})
    box.write({"old.dat": None, "new.dat": huge + b"y", "old.txt": None, "new.txt": POEM + "more\n"})
    box.publish()
    script = """
import resource, pathlib
from runner.core.git.repo import Repo
from runner.review.diffs import read_diffs
resource.setrlimit(resource.RLIMIT_DATA, (90 * 10**6,) * 2)
for file in read_diffs(Repo(pathlib.Path()), [("HEAD^", "HEAD")], 3)[0]:
    print(file.remark)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=box.root, capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "new, too large to show (100 MB)",
        "renamed from old.txt",
        "deleted, too large to show (100 MB)",
    ], done.stderr


@pytest.mark.parametrize("room", ["ROOM_FOR_FILE", "ROOM_FOR_PAIR", "ROOM_FOR_ALL"])
def test_lines_that_find_no_room_are_counted(box, page, monkeypatch, room):
    monkeypatch.setattr(patches, room, 50)
    files = changed(box, {}, {"a.txt": POEM})
    assert listed(files) == ["a.txt +20 −0 (new, 16 changed lines not shown)"]
    assert files[0].command in terminal(files)[-1]
    assert files[0].command in page(files)


def test_commits_and_trees_are_read_in_order_without_the_records(box):
    start = box.git("rev-parse", "HEAD")
    records = box.commit({".ua/backlog.json": [], ".ua/iterations.log": "x\n"})
    code = box.commit({"a.txt": "a\n", ".ua/backlog.json": [1]})
    tree = box.git("rev-parse", "HEAD^{tree}")
    diffs = read_diffs(Repo(box.root), [(start, records), (records, tree), (code, code), (tree, start)], 0)
    assert list(map(listed, diffs)) == [[], ["a.txt +1 −0 (new)"], [], ["a.txt +0 −1 (deleted)"]]


def test_more_pairs_take_no_more_processes(box):
    changed(box, {"old.txt": POEM}, {"old.txt": None, "new.txt": POEM + "more\n"})
    repo = Repo(box.root)
    (box.tmp / "bin/git").unlink()
    box.program("git", f'echo >>"$T/gits"; exec {box.GIT} "$@"')
    assert read_diffs(repo, [], 0) == []
    assert not box.noted("gits")
    diffs = read_diffs(repo, [("HEAD^", "HEAD")] * 2000, 0)
    assert [files[0].old_path for files in diffs] == ["old.txt"] * 2000
    assert len(box.noted("gits")) == 4


@pytest.mark.parametrize("lost", ["HEAD:folder/a.txt", "HEAD:folder", "HEAD^{tree}"])
def test_damage_is_not_taken_for_no_change(box, lost):
    box.commit({"folder/a.txt": "a\n"})
    name = box.git("rev-parse", lost)
    (box.root / ".git/objects" / name[:2] / name[2:]).unlink()
    with pytest.raises(Damaged, match="ua doctor"):
        read_diffs(Repo(box.root), [("HEAD^", "HEAD")], 0)


@pytest.mark.parametrize(
    ("path", "text", "flag"),
    [
        ("a.py", f"x = 1 # {OVERRIDE}\u2066", "hidden characters: a.py (U+202E, U+2066)"),
        ("a.py", "# note\rrun()", "hidden characters: a.py (CR)"),
        ("a.js", "admin\u200d = 1", "hidden characters: a.js (U+200D)"),
        ("a.md", "Hello\U000e0041", "hidden characters: a.md (U+E0041)"),
        (f"a{OVERRIDE}.py", "x", "hidden characters: the name a⟨U+202E⟩.py"),
        ("a.md", "\ufeff⚠\ufe0f ❤\ufe0f\u200d🔥 你好\u3000é\xa0!\r\n\tmore\r", None),
    ],
)
def test_hidden_characters_are_flagged_unless_writing_needs_them(box, path, text, flag):
    assert flags(changed(box, {}, {path: text}), [], USUAL) == ([flag] if flag else [])


@pytest.mark.parametrize(
    ("old", "new", "flag"),
    [
        ("test_cart.py", "cart_notes.py", "tests deleted: test_cart.py"),
        ("test_cart.py", "test_basket.py", None),
        ("pytest.ini", "old.ini", "gate configuration changed: pytest.ini"),
    ],
)
def test_a_rename_is_judged_by_both_names(box, old, new, flag):
    assert flags(changed(box, {old: POEM}, {old: None, new: POEM}), [], USUAL) == ([flag] if flag else [])


def test_the_projects_own_patterns_tell_its_test_files(box):
    files = changed(box, {"checks/cart.t": POEM}, {"checks/cart.t": None})
    assert flags(files, [], USUAL) == []
    assert flags(files, [], config.build({"tests": ["*.t"]})) == ["tests deleted: checks/cart.t"]


def test_a_page_numbers_and_colours_both_sides(box, page):
    before = POEM + 'def old():\n    return "<b>"\n'
    html = page(changed(box, {"a.py": before}, {"a.py": "import os\n" + before.replace("old", "new")}))
    assert '<ins data-new="1"><code>+<span class="keyword">import</span> os' in html
    assert re.search(r'<del data-old="21"><code>-<span class="keyword">def</span> <span class="name">old<', html)
    assert re.search(r'<div data-old="22" data-new="23"><code> +<span class="keyword">return<', html)
    assert "<b>" not in html


@pytest.mark.parametrize("path", ["a.py", "a.html", "a.md", "a.json", "a.yaml", "a.unknown"])
def test_colours_change_no_text(page, path):
    text = '</code><script>&amp; """\n\n```python\n\tx = "\n```\n' + "y" * 5000 + "the end"
    html = page([written(path, text)])
    assert [text_of(line) for line in re.findall("<ins.*?</ins>", html)] == [f"+{line}" for line in text.split("\n")]
    assert "<script" not in html


@pytest.mark.parametrize("text", ["x\n" * 3000, "x" * 300_000], ids=["many lines", "one long line"])
def test_a_page_says_where_it_cuts(box, page, text):
    files = changed(box, {}, {"a.txt": text})
    html = page(files)
    assert "Cut here" in html
    assert files[0].command in html


def test_text_that_stalls_a_lexer_only_loses_its_colours(page):
    stalling = "a" + (" " * 300 + "\n") * 13
    started = time.monotonic()
    html = page([written(f"{number}.c", stalling + "the end") for number in range(100)])
    assert time.monotonic() - started < highlight.SECONDS_FOR_PAGE + 9
    assert html.count("the end") == 100
    assert "keyword" in page([written("a.c", "return 0;")])
