import pytest

from runner.core.git.repo import Repo
from runner.core.git.tracked import Tracked
from runner.setup.proposals import proposals

VENV = "python3 -m venv .venv && .venv/bin/pip install -q"
PYTEST = ".venv/bin/python -m pytest"
MANAGE = "from django.core.management import execute_from_command_line\n"
CTEST = "cmake --build build -j 4 && ctest --test-dir build --output-on-failure --no-tests=error"
PACKAGE = '[project]\nname = "p"\n'


def scripts(**lines):
    return {"package.json": {"scripts": lines, "devDependencies": {"x": "1"}}}


CASES = {
    "npm": (
        {**scripts(test="x", build="x", lint="x", typecheck="x", dev="x"), "package-lock.json": ""},
        "npm ci",
        "npm run build && npm run lint && npm run typecheck && CI=true npm run test",
    ),
    "scripts that the tests call anyway": (
        {**scripts(test="pnpm lint && x", pretest="pnpm run build", build="x", lint="x"), "pnpm-lock.yaml": ""},
        "pnpm install --frozen-lockfile",
        "CI=true pnpm run test",
    ),
    "no lock file": (scripts(check="x"), "npm install --no-package-lock", "CI=true npm run check"),
    "uv": (
        {
            "pyproject.toml": f'{PACKAGE}[dependency-groups]\ntests = ["pytest"]\ndocs = ["sphinx"]\n'
            'types = ["mypy"]\n[tool.mypy]\nfiles = ["src"]\n',
            "uv.lock": "",
        },
        "uv sync --frozen --group tests --group types",
        "uv run --no-sync mypy && uv run --no-sync python -m pytest",
    ),
    "poetry": (
        {
            "pyproject.toml": '[tool.poetry.group.qa.dependencies]\npytest = "*"\nruff = "*"\n[tool.ruff]\n',
            "poetry.lock": "",
        },
        "poetry install --with qa",
        "poetry run ruff check --no-fix && poetry run python -m pytest",
    ),
    "an extra": (
        {"pyproject.toml": f'{PACKAGE}optional-dependencies.testing = ["pytest>=8", "hypothesis"]\n'},
        f"{VENV} -e . -e '.[testing]'",
        PYTEST,
    ),
    "a group that includes another": (
        {"pyproject.toml": f'{PACKAGE}[dependency-groups]\ntest = [{{include-group = "a"}}]\na = ["pytest"]\n'},
        f"{VENV} 'pip>=25.1' && .venv/bin/pip install -q -e . --group test",
        PYTEST,
    ),
    "setup.cfg": (
        {"setup.py": "", "setup.cfg": "[options.extras_require]\ntests =\n  pytest\n[flake8]\n"},
        f"{VENV} -e . -e '.[tests]' flake8",
        f".venv/bin/flake8 --extend-exclude .venv && {PYTEST}",
    ),
    "setup.py": ({"setup.py": "setup(extras_require={'dev': ['pytest']})"}, f"{VENV} -e . -e '.[dev]'", PYTEST),
    "requirements files": (
        {"requirements.txt": "six", "requirements/test.txt": "mock", "requirements-docs.txt": "sphinx"},
        f"{VENV} -r requirements.txt -r requirements/test.txt pytest",
        PYTEST,
    ),
    "a linter that only pre-commit pins": (
        {
            "pyproject.toml": f"{PACKAGE}[tool.ruff]\n",
            ".pre-commit-config.yaml": "- repo: https://example.com/ruff-pre-commit\n  rev: v0.9.1\n",
        },
        f"{VENV} -e . pytest ruff==0.9.1",
        f".venv/bin/ruff check --no-fix && {PYTEST}",
    ),
    "a Makefile in a Python project": (
        {"Makefile": "check:\ntest: all\n", "pyproject.toml": PACKAGE},
        f"{VENV} -e . pytest",
        ". .venv/bin/activate && make check && make test",
    ),
    "a Makefile alone": ({"Makefile": "check: all\n"}, "", "make check"),
    "Rust": (
        {"Cargo.toml": "[workspace]\n", ".github/workflows/ci.yml": "run: cargo clippy"},
        "cargo fetch",
        "cargo clippy --workspace -- -D warnings && cargo test --workspace",
    ),
    "a pnpm workspace with no test script at its top": (
        {**scripts(lint="x"), "pnpm-lock.yaml": "", "pnpm-workspace.yaml": ""},
        "pnpm install --frozen-lockfile",
        "pnpm run lint && CI=true pnpm --recursive run test",
    ),
    "Django": (
        {"manage.py": MANAGE, "requirements/base.txt": "Django", "requirements/dev.txt": "pytest"},
        f"{VENV} -r requirements/base.txt",
        ".venv/bin/python manage.py test --noinput",
    ),
    "Django in a folder": (
        {"site/manage.py": MANAGE},
        f"{VENV} django",
        ".venv/bin/python site/manage.py test --noinput site",
    ),
    "Django with pytest": (
        {"manage.py": MANAGE, "requirements.txt": "django", "requirements-dev.txt": "pytest-django"},
        f"{VENV} -r requirements.txt -r requirements-dev.txt",
        PYTEST,
    ),
    "another manage.py": ({"manage.py": "import flask", "pyproject.toml": PACKAGE}, f"{VENV} -e . pytest", PYTEST),
    "Maven's wrapper": ({"pom.xml": "", "mvnw": "#!/bin/sh"}, "", "./mvnw -B -ntp test"),
    "Gradle's wrapper, not executable": ({"settings.gradle.kts": "", "gradlew": ""}, "", "sh gradlew test"),
    "CMake": ({"CMakeLists.txt": "include(CTest)", ".gitignore": "/build*/"}, "", f"cmake -S . -B build && {CTEST}"),
    "CMake, its folder not ignored": ({"CMakeLists.txt": "enable_testing()"}, "cmake -S . -B build", CTEST),
    "Go": ({"go.mod": ""}, "go mod download", "go vet ./... && go test -v ./..."),
}


@pytest.mark.parametrize(("files", "setup", "gate"), CASES.values(), ids=CASES)
def test_the_likeliest_proposal(box, files, setup, gate):
    commit = box.commit(files)
    likeliest = proposals(Tracked(Repo(box.root), commit))[0]
    assert likeliest.setup == setup
    assert likeliest.gate == gate


@pytest.mark.parametrize("files", [{"package.json": "[1"}, {"package.json": {"scripts": ["x"]}}])
def test_a_manifest_that_cannot_be_read_gives_none(box, files):
    assert proposals(Tracked(Repo(box.root), box.commit(files))) == []
