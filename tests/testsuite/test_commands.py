import subprocess

import pytest

from runner.core.git.repo import Repo
from runner.core.git.tracked import Tracked
from runner.testsuite import commands

ON_PATH = 'export PATH="$PWD/node_modules/.bin:$PATH"'
SCRIPTS = {
    "test": "npm run lint && jest --coverage",
    "lint": "eslint .",
    "typed": "mocha 'test/**/*.js' && tsc",
    "all": "npm run test",
}


@pytest.fixture
def tracked(box):
    commit = box.commit({"package.json": {"scripts": SCRIPTS}, "tests/test_a.py": "", "src/a.py": "", "prepare.js": ""})
    return Tracked(Repo(box.root), commit)


@pytest.mark.parametrize(
    ("gate", "path", "run_tests"),
    [
        ("ruff check && .venv/bin/python -m pytest -q tests/", "a.py", ".venv/bin/python -m pytest -q {{files}}"),
        (
            ". v/bin/activate\nexport A=1\nB='x y' pytest",
            "a.py",
            ". v/bin/activate && export A=1 && B='x y' pytest {{files}}",
        ),
        ("uv run pytest --cov src tests | tee log", "a.py", "uv run pytest --cov src {{files}}"),
        ("coverage run -m pytest", "a.py", "coverage run -m pytest {{files}}"),
        ("python -m unittest", "a.py", "python -m unittest {{files}}"),
        ("go vet ./... && go test -race ./...", "a_test.go", "go test -race {{files}}"),
        ("cargo test -- --nocapture", "a.rs", "cargo test --no-fail-fast {{files}} -- --nocapture"),
        ("node --require ./prepare.js --test", "a.js", "node --require ./prepare.js --test {{files}}"),
        ("pytest && npm run all", "a.ts", ON_PATH + " && jest --coverage --runTestsByPath {{files}}"),
        ("CI=1 yarn typed", "a.js", f"export CI=1 && {ON_PATH} && mocha " + "{{files}}"),
        ("npx vitest run", "a.ts", "npx vitest run {{files}}"),
        ("python src/manage.py test src", "a.py", "python src/manage.py test {{files}}"),
        ("./manage.py test --parallel 2", "a.py", "./manage.py test --parallel 2 {{files}}"),
        ("sh gradlew --offline test", "ATest.kt", "sh gradlew --offline test {{files}}"),
        ("pytest", "a.js", ""),
        ("cd tests && pytest -q test_a.py", "tests/test_b.py", "cd tests && pytest -q {{files}}"),
        ("cd tests && pytest", "src/test_b.py", ""),
        ("(cd tests && make) && pytest", "tests/test_b.py", ""),
        ("cd api && pytest", "a.py", ""),
        ("pytest -m 'not slow' && pytest -m slow", "a.py", ""),
        ("make test", "a.py", ""),
        ("pip install pytest; echo pytest", "a.py", ""),
        ("python -m unittest discover -s tests", "a.py", ""),
        ("pytest $(", "a.py", ""),
    ],
)
def test_a_command_for_a_few_files_is_derived(tracked, gate, path, run_tests):
    assert commands.derived(gate, [path], tracked) == run_tests


@pytest.mark.parametrize(
    ("gate", "told"),
    [
        ("go test ./... >log", "go test -v ./... >log"),
        ("python -m unittest discover -s tests", "python -m unittest discover -v -s tests"),
        ("npm test", 'npm test -- --json --outputFile="$UA_RESULTS"/ua-0-"${RANDOM-}".json'),
        ("pnpm run test", 'pnpm run test --json --outputFile="$UA_RESULTS"/ua-0-"${RANDOM-}".json'),
    ],
)
def test_a_runner_in_plain_sight_is_told_to_report(tracked, gate, told):
    assert commands.with_reports(gate, tracked) == told


@pytest.mark.parametrize(
    "gate",
    [
        "pytest --junitxml=mine.xml",
        "go test -json ./...",
        "vitest run --reporter=dot",
        "npm run typed",
        "npm run all",
        "npm test --workspaces",
        "cd web && npm test",
        "docker compose run app pytest",
        "echo 'pytest'; cat <<END\npytest\nEND",
    ],
)
def test_any_other_gate_is_left_as_it_is(tracked, gate):
    assert commands.with_reports(gate, tracked) == gate


def test_a_report_that_the_settings_ask_for_is_not_taken_away(box):
    commit = box.commit({"pytest.ini": "[pytest]\naddopts = --junitxml=mine.xml\n"})
    assert commands.with_reports("pytest && cat mine.xml", Tracked(Repo(box.root), commit)) == "pytest && cat mine.xml"


def test_a_files_name_stays_text():
    names = ["a b.py", "$(echo no).py", "it's.py", "*"]
    script = commands.filled("printf '%s\\n' {{ files }}", names)
    assert subprocess.check_output(["sh", "-c", script], text=True).splitlines() == names
