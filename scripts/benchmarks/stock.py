"""Filling a repository with definitions and with a past, quickly."""

import json
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import psutil

from runner.core.formats.clock import stamp
from runner.core.git.repo import Repo
from runner.core.git.state import State, transact
from runner.core.project.project import open_project
from runner.workflows.lifecycle.create_run import Firing, fire
from runner.workflows.loading import catalog
from runner.workflows.store import runs
from runner.workflows.store.causes import Cause
from scripts.benchmarks.rig import items, sh

PIPELINE = {
    "stages": [
        {"id": "draft"},
        {"id": "review", "kind": "review", "approve_to": "live"},
        {"id": "spare"},
        {"id": "live", "kind": "done"},
    ],
    "transitions": {"draft": ["review", "spare"], "spare": ["draft"]},
}


def define(root: Path, kind: str = "workflow", **named: object) -> Path:
    (root / "workflows").mkdir(exist_ok=True)
    for name, definition in named.items():
        (root / f"workflows/{name}.yaml").write_text(json.dumps({kind: definition}))
    sh(root, "git add -A && git commit -qm define")
    return root


def one_task(command: str = "true", **keys: object) -> dict[str, object]:
    return {"tasks": [{"id": "a", "command": command}], **keys}


def past_runs(root: Path, name: str, count: int) -> None:
    project = open_project(Repo(root))
    defined = catalog.load(project)[name]

    def fill(state: State) -> None:
        for number in range(count):
            run = fire(state, project, defined, Firing(Cause("manual"), f"past {number}"))
            runs.leave(state, run)
            done = {"a": runs.Progress(runs.Status.SUCCESS, attempts=1)}
            runs.put(state, replace(run, status=runs.Status.SUCCESS, tasks=done, started_at=run.created_at))

    transact(project.repo, "the past", fill)


def pending_runs(root: Path, name: str, count: int) -> None:
    """The next tick starts them."""
    project = open_project(Repo(root))
    defined = catalog.load(project)[name]
    firings = [Firing(Cause("manual"), f"pending {number}") for number in range(count)]
    transact(project.repo, "pending", lambda state: [fire(state, project, defined, firing) for firing in firings])


def sheet(path: Path, count: int, prefix: str = "case") -> Path:
    path.write_text("key,title,owner\n" + "".join(f"{prefix}-{n},标题 {n},someone\n" for n in range(count)))
    return path


def commit(branch: str, subject: str, at: int, files: dict[str, str], parent: str = "") -> str:
    """For `git fast-import`. Only the first commit of a stream needs a parent."""
    lines = [
        f"commit refs/heads/{branch}",
        f"committer Bench <bench@example.com> {at} +0000",
        f"data {len(subject)}\n{subject}",
    ]
    if parent:
        lines.append(f"from refs/heads/{parent}^0")
    for path, text in files.items():
        lines.append(f"M 644 inline {path}\ndata {len(text.encode())}\n{text}")
    return "\n".join(lines) + "\n"


def one_new_file(number: int) -> dict[str, str]:
    return {f"made/{number // 100}/{number}.txt": "x\n" * 10}


def past_rounds(root: Path, count: int, change: Callable[[int], dict[str, str]] = one_new_file) -> None:
    """Landed on qa/stable over the last 100 days, and none of them reviewed."""
    times = [int(time.time() - 100 * 86400 * (count - n) / count) for n in range(count)]
    subject = "iter(item-{0}): Make change {0}\n\nUa-Agent: command\nUa-Cost: 0.1\n"
    landings = (
        commit("qa/stable", subject.format(n), at, change(n), "" if n else "main") for n, at in enumerate(times)
    )
    sh(root, "git fast-import --quiet", "".join(landings))
    hashes = sh(root, "git rev-list --reverse main..qa/stable").split()
    lines = (
        {"ts": stamp(None, at), "id": f"item-{n}", "result": "done", "commit": hashes[n][:12], "summary": "Done"}
        for n, at in enumerate(times)
    )
    records = {
        ".ua/iterations.log": "".join(json.dumps(line) + "\n" for line in lines),
        ".ua/backlog.json": json.dumps(items(count, "done") + items(10, prefix="next"), indent=2),
    }
    sh(root, "git fast-import --quiet", commit("qa/stable", "chore(backlog): records", times[-1], records, "qa/stable"))
    sh(root, "git branch ua/record qa/stable")


@contextmanager
def served(root: Path, **env: str) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    log = root.with_suffix(".log")
    with log.open("w") as file:
        process = subprocess.Popen(
            ["env", *(f"{k}={v}" for k, v in env.items()), "ua", "serve", "--port", "0"],
            cwd=root,
            stdout=file,
            stderr=subprocess.DEVNULL,
        )
    try:
        while not (found := re.search(r"(http://\S+)/\?token=(\S+)", log.read_text())):
            time.sleep(0.05)
        with httpx.Client(base_url=found[1], headers={"Authorization": f"Bearer {found[2]}"}, timeout=120) as client:
            yield client, psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait()
