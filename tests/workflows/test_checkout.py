"""Whose files a run gets."""

import shutil
import time
from pathlib import Path

import pytest

from runner.core.git.repo import Repo
from runner.workflows.checkout import run_checkout
from runner.workflows.lifecycle import checkouts
from runner.workflows.store.folder import RunFolder
from tests.scheduler.clockwork import on

JOB = 'sh job.sh >>"$T/done"'


def left(box):
    """The private checkouts, less those that each workflow's last success keeps."""
    repo = Repo(box.root)
    latest = {note.read_text() for note in (repo.private / "latest-checkouts").glob("*")}
    return [path for path in run_checkout.root(repo).glob("*") if path.name not in latest]


def test_a_routine_gets_the_committed_script_unless_you_ask_for_yours(box):
    box.write({"job.sh": "echo committed"})
    box.define("w", JOB, **on("go")).define("mine", JOB, checkout="mine", **on("other"))
    box.define("clean", JOB, checkout="clean").publish()
    box.write({"job.sh": "echo half edited"})
    box.ua("emit", "go")
    box.run("w", "--here")
    box.ua("emit", "other")
    box.run("clean")
    assert box.noted("done") == ["committed", "half edited", "half edited", "committed"]
    assert left(box) == []


def test_no_checkout_is_made_until_a_task_needs_files(box):
    box.define("w", {"id": "a", "command": "true", "cwd": "/"}, {"id": "b", "type": "approval"}, **on("go")).publish()
    box.ua("emit", "go")
    assert box.runs("w")[0]["status"] == "waiting"
    assert left(box) == []


@pytest.mark.parametrize(
    "command",
    [
        "mkdir ignored; echo x >ignored/a",
        "echo x >../beside",
        "git switch -qc side; git commit -q --allow-empty -m unpushed; git switch -q main",
    ],
)
def test_a_checkout_with_something_new_is_named_and_stays_as_long_as_the_logs(box, command):
    box.define("w", command, **on("go")).publish()
    for _ in range(2):
        box.ua("emit", "go")
    run_id = box.runs("w")[0]["id"]
    kept = Path(box.json("workflow", "logs", run_id)["checkout"])
    repo = Repo(box.root)
    checkouts.sweep(repo, expiry=time.time() + 1)
    assert (kept / "readme.txt").exists()
    shutil.rmtree(RunFolder(repo, run_id).path)
    checkouts.sweep(repo, expiry=time.time() + 1)
    assert left(box) == []


def test_git_and_ua_work_from_inside(either):
    script = "git pull -q --rebase; echo made >made; git add made; git commit -qm Made; git push -q; ua emit next"
    either.define("w", script, **on("go")).define("next", 'echo next >>"$T/done"', **on("next")).publish()
    if either.remote:
        either.git("remote", "set-url", "origin", f"./{'../' * len(either.root.parents)}{either.remote}")
    either.ua("emit", "go")
    assert either.runs("w")[0]["status"] == "success"
    assert either.git("--git-dir", str(either.remote or ".git"), "show", "main:made") == "made"
    assert either.noted("done") == ["next"]
    assert left(either) == []


@pytest.mark.parametrize("call", ["ua workflow run inner", {"id": "call", "type": "workflow", "workflow": "inner"}])
def test_a_called_workflow_has_its_callers_commit_and_checkout(box, call):
    call = call if isinstance(call, dict) else {"id": "call", "command": call}
    wait = {"id": "wait", "type": "approval", "depends_on": ["t1"]}
    box.write({"job.sh": "cat built"})
    box.define("w", "echo first >built", wait, call | {"depends_on": ["wait"]}, **on("go"))
    box.define("inner", JOB).publish()
    box.ua("emit", "go")
    box.write({"job.sh": "echo a later script"})
    box.define("inner", 'echo a later definition >>"$T/done"').publish()
    box.ua("workflow", "approve", box.runs("w")[0]["id"])
    assert box.noted("done") == ["first"]


def test_an_agent_can_work_in_the_checkout(box, backend):
    box.agent("git log -1 --format=%s >out/seen")
    box.write({"out/readme": ""})
    box.settings(agent={"command": 'sh "$T/agent.sh"'})
    agent = {"id": "ask", "type": "subagent", "prompt": "Look", "cwd": "."}
    box.define(
        "w", agent, {"id": "use", "depends_on": "ask", "command": 'cat out/seen >>"$T/done"'}, **on("go")
    ).publish()
    box.ua("emit", "go")
    assert box.noted("done") == ["Definitions"]
    assert not (box.root / "out/seen").exists()


INSTALLS = """
mkdir -p web/node_modules/a ignored/env cache __pycache__ empty
touch web/node_modules/a/index.js ignored/env/pyvenv.cfg __pycache__/a.pyc cache/entry
echo 'Signature: 8a477f597d28d172789f06886806bc55' >cache/CACHEDIR.TAG
"""


def test_what_can_be_rebuilt_keeps_no_checkout(box):
    box.define("w", INSTALLS, **on("go")).publish()
    for _ in range(2):
        box.ua("emit", "go")
    assert box.runs("w")[0]["status"] == "success"
    assert left(box) == []


def test_a_checkout_that_is_kept_loses_only_what_can_be_rebuilt(box):
    box.write({"vendor/node_modules/tracked.js": "", "tool/pyvenv.cfg": ""})
    outputs = ["ignored/report", "web/page", "tool/made", "other/CACHEDIR.TAG"]
    box.define("w", f"{INSTALLS}\nmkdir other\ntouch {' '.join(outputs)}", **on("go")).publish()
    for _ in range(2):
        box.ua("emit", "go")
    kept = Path(box.json("workflow", "logs", box.runs("w")[0]["id"])["checkout"])
    assert box.git("-C", str(kept), "ls-files", "--others").split() == sorted(outputs)
    assert box.git("-C", str(kept), "ls-files", "--deleted") == ""


def test_a_failed_run_keeps_what_it_installed_for_a_retry_until_the_next_run_ends(box):
    use = {"id": "use", "depends_on": "t1", "command": 'cat "$T/is-up" web/node_modules/a/index.js'}
    box.define("w", INSTALLS, use, **on("go")).publish()
    for _ in range(2):
        box.ua("emit", "go", code=None)
    older, newer = (run["id"] for run in box.runs("w"))
    assert [path.name for path in left(box)] == [newer]
    box.write({box.tmp / "is-up": ""})
    assert "no longer has cache, env" in box.ua("workflow", "retry", older, code=1).err
    box.ua("workflow", "retry", newer)
    assert left(box) == []


def test_lint_and_validate_look_at_the_runs_files(box):
    script = "ua validate; ua lint-iterations; git commit -q --allow-empty -m 'iter(x): Unlogged'; ua lint-iterations"
    box.define("w", script, **on("go")).publish()
    box.write({".ua/iterations.log": "half edited\n", "workflows/broken.yaml": "workflow: ["})
    box.ua("emit", "go", code=None)
    said = box.ua("workflow", "logs", box.runs("w")[0]["id"], code=None)
    assert "unlogged" in said
    assert "broken.yaml" not in said
