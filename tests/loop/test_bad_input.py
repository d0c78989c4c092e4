"""Bad input is exit 2 with the place and the mend, before any agent is paid, and nothing is rewritten."""

import pytest

from tests.box import Box, item

BACKLOGS = [
    ('[\n{"id": "a", "title": "A"},\n]', ":2: not valid JSON: a comma has nothing after it"),
    ('[\n{"id": 1, "title": "A"},\n{"id": "1", "title": "B"}]', ":3: the id '1' is already used on line 2"),
    ([item("a", depends_on=["b"]), item("b", depends_on=["a"])], "items depend on each other: a -> b -> a"),
    ([item("a", status="opne")], ":5: item 'a': status: \"opne\" is not one of open, done, blocked, cancelled"),
]


@pytest.mark.parametrize(("backlog", "fault"), BACKLOGS)
def test_a_faulty_backlog(box, backlog, fault):
    box.configure().commit({".ua/backlog.json": backlog})
    for command in ("loop", "validate"):
        error = box.ua(command, code=2).err
        assert ".ua/backlog.json:" in error
        assert fault in error
        assert "hint: " in error
    assert box.calls == []
    assert box.git("status", "--porcelain") == ""


def test_a_backlog_that_is_broken_on_main_later_stops_the_loop_until_it_is_mended(box):
    box.configure("a").ua("loop")
    box.commit({".ua/backlog.json": "[{"})
    assert "main:.ua/backlog.json:1: not valid JSON" in box.ua("loop", code=2).err
    box.commit({".ua/backlog.json": [item("a"), item("b")]})
    box.ua("loop")
    assert box.results() == ["a done", "b done"]


def test_a_backlog_that_is_being_edited_does_not_stop_the_loop(box):
    box.configure("a").write({".ua/backlog.json": "[{"})
    assert "your checkout's backlog is broken" in box.ua("loop").err
    assert box.results() == ["a done"]


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"gaet": "x"}, ".ua/config.yaml:3: gaet: unknown key\n  hint: did you mean 'gate'?"),
        ({"gate": None}, "sets no gate"),
        ({"preset": None}, "sets no agent"),
        ({"gate": "CI=1 no-such-tool check"}, "the gate's program 'no-such-tool' is not installed"),
        ({"gate": "true && no-such-tool"}, "the gate's program 'no-such-tool' is not installed"),
        ({"gate": "./check.sh"}, "the gate needs check.sh, which is not in the repository"),
        ({"preset": {"command": "sh loose.sh"}, "setup": "true"}, "the agent needs loose.sh, which is not committed"),
        ({"gate": "sh loose.sh"}, "the gate needs loose.sh, which is not committed"),
        ({"preset": {"command": "/no/such/agent"}}, "the agent's program '/no/such/agent' is not installed"),
        ({"preset": "codebuddy"}, "the agent's program 'codebuddy' is not installed"),
        ({"setup": "echo no network; exit 1"}, "| no network"),
        ({"branches": {"base": "trunk"}}, "there is no branch trunk"),
    ],
)
def test_a_faulty_configuration(box, settings, fault):
    box.configure("a", **settings).write({"loose.sh": "true"})
    assert fault in box.ua("loop", code=2).err
    assert box.calls == []
    assert not (box.root / ".ua/loop.lock").exists()


def test_no_git_identity(box):
    box.configure("a").git("config", "--global", "--remove-section", "user")
    assert "git config user.name" in box.ua("loop", code=2).err
    assert box.calls == []


def test_no_repository_and_no_commits(tmp_path):
    box = Box(tmp_path / "new")
    box.root.mkdir()
    assert "is not in a git repository" in box.ua("loop", code=2).err
    box.git("init")
    box.ua("init", "--gate", "true", "--agent", "true")
    assert "no commits yet" in box.ua("loop", code=2).err
    assert "no commits yet" in box.ua("backlog", "add", "x", code=2).err
    assert "no commits yet" in box.ua("lint-iterations", code=2).err
