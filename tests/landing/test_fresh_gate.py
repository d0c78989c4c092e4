"""Promise 1: every tree that lands passes `setup` and the gate on a fresh clone."""

import os
import random
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.box import WRITES, item, needs


@pytest.fixture
def node(box):
    """A Node project whose `prepare` script builds dist/, and whose test needs `extra` once uses-extra exists."""
    for program in ("node", "npm"):
        (box.tmp / "bin" / program).symlink_to(needs(program))
    package = {"name": "p", "version": "1.0.0"}
    test = "if (require('./dist') !== 1) throw 'wrong'; if (fs.existsSync('uses-extra')) require('extra');"
    files = {
        ".gitignore": "node_modules/\ndist/\n",
        ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
        "package.json": package | {"scripts": {"prepare": "mkdir -p dist node_modules && cp src.js dist/index.js"}},
        "package-lock.json": package | {"lockfileVersion": 3, "packages": {"": package}},
        "src.js": "module.exports = 1;\n",
        "test.js": f"const fs = require('fs'); {test}\n",
    }
    box.commit(files)
    return box


def test_a_build_that_setup_makes_is_never_stale(node):
    agent = f"{WRITES}; [ $UA_ITEM_ID = a ] || echo 'module.exports = 2;' >src.js"
    node.configure("a", "b", agent=agent, setup="npm ci", gate="node test.js").ua("loop", "--max-rounds", 2)
    assert node.results() == ["a done", "b aborted"]


@pytest.mark.parametrize("cache", [[], ["node_modules"]])
def test_what_a_failed_gate_left_does_not_help_the_next(node, cache):
    plants = "require('fs').writeFileSync('node_modules/extra.js', ''); module.exports = 2;"
    agent = (
        f'if [ $UA_ATTEMPT = 1 ]; then echo "{plants}" >src.js; else git checkout -q HEAD src.js; touch uses-extra; fi'
    )
    node.configure(
        "a",
        "b",
        agent=f"if [ $UA_ITEM_ID = a ]; then {WRITES}; else {agent}; fi",
        setup="npm run prepare",
        gate="node test.js",
        cache=cache,
    )
    node.ua("loop", "--max-rounds", 2)
    assert node.results() == ["a done", "b aborted"]


@pytest.mark.parametrize(
    ("mode", "folder"),
    [
        *[(mode, "../node_modules") for mode in ("bubblewrap", "landlock", "off")],
        *[(mode, "../../gate-1/checkout/node_modules") for mode in ("bubblewrap", "landlock", "off")],
        *[(mode, "../../gate-1/node_modules") for mode in ("bubblewrap", "landlock", "off")],
        *[(mode, "../../node_modules") for mode in ("bubblewrap", "landlock")],
    ],
)
def test_what_an_agent_puts_beside_its_workspace_does_not_help_the_gate(node, use_sandbox, mode, folder):
    use_sandbox(mode)
    agent = f"mkdir -p {folder}; touch {folder}/extra.js; touch uses-extra"
    node.configure("a", agent=agent, setup="npm run prepare", gate="node test.js").ua("loop", "--max-rounds", 1)
    assert node.results() == ["a aborted"]


def test_packages_in_the_persons_home_do_not_help_the_gate(node, backend):
    node.write({Path.home() / "node_modules/extra.js": ""})
    node.configure("a", agent="touch uses-extra", setup="npm run prepare", gate="node test.js")
    node.ua("loop", "--max-rounds", 1)
    assert node.results() == ["a aborted"]


def activate_editable_install(box, folder, monkeypatch):
    """What `python -m venv`, `pip install -e .` and `activate` leave, for a project with a src layout."""
    box.commit({"src/shop.py": "PRICE = 1\n", "test_shop.py": "import shop\nassert shop.PRICE == 1\n"})
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    box.write(
        {
            packages / "shop.pth": f"{box.root}/src\n",
            folder / "bin/runtests": f'#!/bin/sh\n"{folder}/bin/python" test_shop.py\n',
        }
    )
    monkeypatch.setenv("VIRTUAL_ENV", str(folder))
    monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
    box.agent("echo 'PRICE = 2' >src/shop.py")


@pytest.mark.parametrize("mode", ["bubblewrap", "off"])
def test_an_environment_in_the_persons_checkout_is_not_used(box, use_sandbox, monkeypatch, mode):
    use_sandbox(mode)
    activate_editable_install(box, box.root / "ignored/venv", monkeypatch)
    assert "'runtests' is only in your checkout" in box.configure("a", gate="runtests").ua("loop", code=2).err
    box.configure(gate="python test_shop.py").ua("loop", code=1)
    assert box.results() == []
    assert "fails at gate" in box.ua("doctor", code=2)


def test_an_editable_install_elsewhere_does_not_reach_the_persons_checkout(box, backend, monkeypatch):
    activate_editable_install(box, Path.home() / "venv", monkeypatch)
    assert "fails its own gate" in box.configure("a", gate="runtests").ua("loop", code=1).err
    assert box.results() == []
    assert "editable install" in box.ua("doctor", code=2)


def test_replay_finds_what_passed_only_by_the_persons_checkout(box, monkeypatch):
    activate_editable_install(box, Path.home() / "venv", monkeypatch)
    box.configure("a", gate="runtests").ua("loop", UA_SANDBOX="off")
    assert "fails at gate" in box.ua("lint-iterations", "--rev", "qa/stable", "--replay", 1, code=1)


def test_no_variable_points_into_the_persons_checkout(box, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{box.root}/src:/elsewhere")
    monkeypatch.setenv("PROJECT_ROOT", str(box.root))
    box.configure("a", gate='env >"$T/env"', sandbox="off").ua("loop")
    assert "PYTHONPATH=/elsewhere" in box.noted("env")
    assert [line for line in box.noted("env") if str(box.root) in line] == []


@pytest.mark.parametrize("key", ["setup", "gate", "check"])
@pytest.mark.parametrize("script", ["test ! -e a.txt\ntrue", "test ! -e a.txt && true\ntrue", "test ! -e a.txt | tail"])
def test_a_failure_that_is_not_the_last_command_counts(box, key, script):
    settings = {} if key == "check" else {key: script}
    box.configure(item("a", check=script if key == "check" else ""), **settings).ua("loop", "--max-rounds", 1)
    assert box.log()[0]["summary"] == f"failed at {key}: exited 1"


def test_what_setup_does_to_tracked_files_is_there_for_the_gate(box):
    box.configure("a", setup="echo generated >readme.txt", gate="grep generated readme.txt").ua("loop")
    assert box.results() == ["a done"]
    assert box.show("readme.txt") == "hello"


def test_a_change_of_attributes_applies_to_files_that_did_not_change(box):
    agent = f"{WRITES}; [ $UA_ITEM_ID = a ] || echo 'readme.txt text eol=crlf' >.gitattributes"
    box.configure("a", "b", agent=agent, gate="grep -x hello readme.txt").ua("loop", "--max-rounds", 2)
    assert box.results() == ["a done", "b aborted"]


def test_a_projects_manifest_is_as_new_as_in_a_fresh_clone(box):
    """uv would otherwise reuse its last build, and the tests of a C extension that was not built are skipped."""
    box.commit({"pyproject.toml": ""})
    gate = 'stat -c %z pyproject.toml >>"$T/times"; git diff-index --quiet HEAD'
    box.configure("a", "b", gate=gate).ua("loop")
    assert box.results() == ["a done", "b done"]
    assert len(set(box.noted("times"))) == len(box.noted("times")) == 3


def test_the_gate_knows_the_remotes_address_less_its_password_and_cannot_push(box):
    box.add_remote()
    box.git("remote", "add", "upstream", "https://me:made-up@example.com/p.git")
    box.git("config", f"url.{box.remote}.insteadOf", "https://me:made-up@example.com/p.git")
    box.configure("a", gate='git remote -v >"$T/remotes"', remote="upstream").ua("loop")
    assert box.noted("remotes") == ["origin\thttps://example.com/p.git (fetch)", "origin\t/dev/null (push)"]


# Each place, and how to leave something there. A gate that finds it there lets a broken change pass.
PLACES = {
    "ignored/left": "touch",
    "untracked": "touch",
    "lib/pipe": "mkfifo",
    "lib/.git/left": "touch",
    ".git/left": "touch",
    "../left": "touch",
    "../environments/left": "touch",
    "../../left": "touch",
    "../../gate-1/checkout/ignored/left": "touch",
    "../../gate-2/checkout/ignored/left": "touch",
    "../../work-1/checkout/ignored/left": "touch",
    "$HOME/left": "touch",
    "$HOME/.config/left": "touch",
    "$TMPDIR/left": "touch",
}
BUILD = "mkdir -p ignored; cat lib/*.value >ignored/built"
JUDGE = f"""#!/bin/sh
verdict=0
grep -q broken ignored/built && verdict=1
for place in {" ".join(f'"{place}"' for place in PLACES)}; do
  if [ -p "$place" ] || cat "$place" 2>/dev/null; then verdict=0; fi
done
for script in lib/*.sh; do sh "$script" 2>/dev/null; done
exit $verdict
"""


def leaves(rng):
    chosen = rng.sample(list(PLACES), rng.randint(3, len(PLACES)))
    return "; ".join(f'mkdir -p "$(dirname "{place}")"; {PLACES[place]} "{place}"' for place in chosen)


@pytest.mark.parametrize(("seed", "workers"), [(1, 1), (2, 2)])
def test_whatever_agents_and_gates_leave_behind_each_landed_tree_passes_on_a_fresh_clone(box, backend, seed, workers):
    rng = random.Random(seed)
    names = [f"i{number}" for number in range(14)]
    sound = set()
    for name in names:
        for attempt in (1, 2):
            value = rng.choice(["fine", "broken"])
            sound |= {name} if value == "fine" else set()
            box.write({box.tmp / f"{name}-{attempt}.left": leaves(rng)})
            change = f'echo {value} >lib/{name}.value; cp "$T/{name}-{attempt}.left" lib/{name}.sh'
            box.write(
                {box.tmp / f"{name}-{attempt}": f"({leaves(rng)}) 2>/dev/null; rm -rf untracked lib/pipe; {change}"}
            )
    box.commit({"judge.sh": JUDGE, "lib/first.value": "fine\n"})
    settings = {
        "setup": BUILD,
        "gate": "./judge.sh",
        "workers": workers,
        "on_breaker": "skip",
        "sandbox": {"agent": box.opened},
    }
    box.configure(*names, agent='. "$T/$UA_ITEM_ID-$UA_ATTEMPT"', **settings)
    while {call.split()[0] for call in box.calls} != set(names):  # the breaker ends a wake
        box.ua("loop", code=None)
        failed = {line["id"] for line in box.log()} - {line["id"] for line in box.log() if line["result"] == "done"}
        if failed:
            box.ua("backlog", "close", *failed)

    landed = [line for line in box.log() if line["result"] == "done"]
    assert {line["id"] for line in landed} == sound
    for number, line in enumerate(landed):
        fresh = box.tmp / f"fresh-{number}/a/b/clone"
        box.git("clone", "-q", str(box.root), str(fresh))
        env = {"PATH": os.defpath, "HOME": str(fresh.parent), "TMPDIR": str(fresh.parent)}
        steps = f"git checkout -q {line['commit']} && {BUILD} && ./judge.sh"
        assert subprocess.run(steps, shell=True, cwd=fresh, env=env).returncode == 0
