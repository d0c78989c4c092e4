import json

import pytest
import yaml

from tests.box import needs

CONFIG = ".ua/config.yaml"


def written(box):
    return yaml.safe_load((box.root / CONFIG).read_text())


@pytest.fixture
def node(box):
    """`npm` is a stand-in that fails the calls that $T/bin/failing lists, which a job can read beside it."""
    box.program("claude", "exit 1")
    box.program("npm", '! grep -qsxF "$*" "$T/bin/failing"')
    scripts = {"test": "x", "lint": "x", "build": "x"}
    box.commit({"package.json": {"scripts": scripts, "dependencies": {"x": "1"}}, ".gitignore": "package-lock.json\n"})
    return box


def test_it_proposes_from_tracked_files_alone(node):
    node.write({"package-lock.json": "{}", "Makefile": "test:\n"})
    said = node.ua("init")
    assert "ua loop" in said
    assert "package.json#scripts" in said
    assert written(node)["setup"] == "npm install --no-package-lock"
    assert written(node)["gate"] == "npm run build && npm run lint && npm run test"
    assert written(node)["agent"] == "claude"
    node.ua("validate")


def test_a_check_that_fails_already_is_left_out(node):
    node.write({node.tmp / "bin/failing": "run lint"})
    assert "a check that fails already is left out" in node.ua("init").err
    assert written(node)["gate"] == "npm run build && npm run test"


def test_a_proposal_whose_tests_fail_is_not_written(node):
    node.write({node.tmp / "bin/failing": "run test"})
    error = node.ua("init", code=2).err
    assert "a clean checkout of main fails at gate" in error
    assert "--setup 'npm install --no-package-lock'" in error
    assert not (node.root / ".ua").exists()


def test_the_next_proposal_is_tried_when_one_fails(node):
    (node.tmp / "bin/make").symlink_to(needs("make"))
    node.commit({"Makefile": "test:\n\ttrue\n"})
    node.write({node.tmp / "bin/failing": "run test"})
    node.ua("init")
    assert written(node)["gate"].endswith("make test")


def test_a_given_gate_keeps_the_set_up_and_is_written_even_if_it_fails(node):
    assert "nothing can land yet" in node.ua("init", "--gate", "exit 3").err
    assert written(node)["setup"] == "npm install --no-package-lock"
    assert written(node)["gate"] == "exit 3"


def test_a_given_gate_gets_the_environment_that_setup_makes(box):
    tool = "printf '#!/bin/sh\\n' >.venv/bin/pip; chmod +x .venv/bin/pip; cp .venv/bin/pip .venv/bin/runtests"
    box.program("python3", f"mkdir -p .venv/bin; echo 'PATH=$PWD/.venv/bin:$PATH' >.venv/bin/activate; {tool}")
    box.commit({"pyproject.toml": "[project]\n"})
    box.write({".venv/bin/pip": "the person's own, which is not committed"})
    box.ua("init", "--gate", "runtests", "--agent", "echo 1 >a")
    assert written(box)["gate"] == ". .venv/bin/activate && runtests"
    box.commit({CONFIG: (box.root / CONFIG).read_text()})
    box.ua("backlog", "add", "First")
    assert "landed    first" in box.ua("loop")
    assert box.files() == ["a", "pyproject.toml", "readme.txt"]


def test_it_follows_the_remotes_default_branch(box):
    box.add_remote()
    box.git("switch", "-qc", "develop")
    box.commit({"check.sh": "true"})
    box.git("-C", str(box.remote), "symbolic-ref", "HEAD", "refs/heads/develop")
    box.ua("init", "--gate", "sh check.sh", "--agent", "echo 1 >a")
    assert written(box)["branches"] == {"base": "develop"}
    box.publish()
    other = box.clone("other")
    other.git("switch", "-q", "main")
    other.ua("backlog", "add", "First")
    assert "landed    first" in other.ua("loop")
    assert other.files() == ["a", "check.sh", "readme.txt"]


def test_the_printed_steps_land_an_item_on_a_base_of_any_name(box):
    box.git("branch", "-m", "trunk")
    box.commit({"ci/check.sh": "test -e a"})
    assert "/ci/check.sh" in box.ua("init", "--gate", "sh ci/check.sh # it's: strict", "--agent", "echo 1 >a")
    box.git("add", ".ua")
    box.commit({})
    box.ua("backlog", "add", "First")
    assert "landed    first" in box.ua("loop")


def test_it_overwrites_nothing_and_lints_the_log_that_is_there(box):
    mine = {CONFIG: "gate: mine\n", ".ua/backlog.json": '{"items": []}', ".ua/iterations.log": "junk\n"}
    box.write(mine)
    assert ".ua/iterations.log:1: json" in box.ua("init", "--gate", "other")
    assert {path: (box.root / path).read_text() for path in mine} == mine


def test_it_asks_for_what_it_cannot_find(box):
    assert "--gate" in box.ua("init", code=2).err
    assert "--agent" in box.ua("init", "--gate", "true", code=2, PATH=str(box.tmp / "bin")).err
    assert not (box.root / ".ua").exists()


def test_it_proposes_subjects_and_a_first_commit_that_the_hook_accepts(box):
    box.hook("commit-msg", """head -1 "$1" | grep -Eq '^(feat|chore|revert)(\\(.+\\))?: [a-z]'""")
    said = box.ua("init", "--gate", "true", "--agent", 'sh "$T/agent.sh"')
    assert 'git commit -m "chore: set up ua"' in said
    config = (box.root / ".ua/config.yaml").read_text()
    box.commit({".ua/config.yaml": f"{config}sandbox: {json.dumps(box.opened)}\n"})
    box.ua("backlog", "add", "Add a theme")
    box.ua("loop")
    assert "feat(add-a-theme): add a theme" in box.subjects()
    box.ua("reject", "add-a-theme", "--reason", "No")
    box.lint()
