import json
import re
import shlex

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
    assert written(node)["gate"] == "npm run build && npm run lint && CI=true npm run test"
    assert written(node)["agent"] == "claude"
    node.ua("validate")


def test_a_check_that_fails_already_is_left_out(node):
    node.write({node.tmp / "bin/failing": "run lint"})
    assert "a check that fails already is left out" in node.ua("init").err
    assert written(node)["gate"] == "npm run build && CI=true npm run test"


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


SUITE = """\
import unittest
class Sums(unittest.TestCase):
    def test_adds(self): pass
    def test_carries(self): assert open("sums.txt").read() == "right\\n"
    @unittest.skip("no database")
    def test_stores(self): pass
"""
UNITTEST = "python -m unittest"


@pytest.fixture
def made(node):
    """A Makefile, and `npm test`, which counts its tests."""
    (node.tmp / "bin/make").symlink_to(needs("make"))
    node.program("npm", f'[ "$*" != "run test" ] || {UNITTEST} -v')
    node.commit({"package.json": {"scripts": {"test": "x"}}, "test_sums.py": SUITE, "sums.txt": "right\n"})
    return node


def test_it_tells_how_many_tests_were_skipped(made):
    assert "2 tests passed, 1 skipped" in made.ua("init").err


def test_it_tells_how_many_were_skipped_where_it_has_only_a_summary(made):
    assert "2 tests passed, 1 skipped" in made.ua("init", "--gate", f"sh -c '{UNITTEST}'").err


def test_a_check_that_passed_is_kept_when_the_tests_beside_it_fail(made):
    made.program("cargo", f'[ "$1" != test ] || {UNITTEST}')
    made.commit({"package.json": None, "Cargo.toml": "", "Makefile": "lint:\n\ttrue\nmypy:\n\tfalse\ntest:\n\tfalse\n"})
    made.ua("init")
    assert written(made)["gate"] == "make lint && cargo test"


def test_a_gate_that_counts_no_tests_is_not_given_up_for_another_part_of_the_project(made):
    made.program("npm", 'if [ "$1" = install ]; then touch installed; else test -e installed; fi')
    made.program("cargo", f'[ "$1" != test ] || {UNITTEST}')
    made.commit({"Cargo.toml": ""})
    assert "cannot count" in made.ua("init").err
    assert written(made)["gate"] == "CI=true npm run test"


def test_tests_that_fail_already_become_an_item_and_no_demo_takes_their_place(made):
    made.commit({"sums.txt": "wrong\n", "Makefile": "test:\n\ttrue\n"})
    error = made.ua("init", code=2).err
    assert "1 test passed, 1 failed, 1 skipped" in error
    init, add = re.findall(r"hint: .*?: ua (.*)", error)
    assert "Fix the failing tests" in made.ua(*shlex.split(init), "--agent", "echo right >sums.txt").err
    made.publish()
    made.ua(*shlex.split(add))
    assert "landed    fix-the-failing-tests" in made.ua("loop")
    assert "test_carries" in made.items()["fix-the-failing-tests"]["motivation"]


def test_a_failure_is_shown_with_its_cause_and_with_the_example_of_env(made):
    made.commit({"test_sums.py": f"open('.env')\n{SUITE}", ".env.example": "KEY=1\n"})
    error = made.ua("init", code=2).err
    assert re.search(r"exited 1 .*\n +\| FileNotFoundError: .*\.env", error)
    assert "backlog add" not in error
    made.ua("init", *shlex.split(re.search(r"use (--setup .*)", error)[1]))
    assert written(made)["setup"] == "cp .env.example .env && npm install --no-package-lock"


def test_a_runner_that_would_watch_the_files_is_told_to_run_once(made):
    made.program("npm", f'[ "$*" != "run test" ] || {{ [ "$CI" = true ] && {UNITTEST}; }}')
    assert "2 tests passed" in made.ua("init", CI="").err


def test_the_first_commit_takes_an_agents_own_script_along(box):
    box.write({"agent.sh": "true\n"})
    assert "git add .ua agent.sh && " in box.ua("init", "--gate", "true", "--agent", "sh agent.sh")
    assert "# reviewer: {command: sh agent.sh}" in (box.root / CONFIG).read_text()
