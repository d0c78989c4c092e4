"""The files of docs/how-to/workflow-recipes.md, run as their triggers run them."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.manual import blocks, shell
from tests.scheduler.clockwork import rewind

LEAD = {"UA_ACTOR": "lead@example.com"}


def install(box, name, files):
    recipes = {text.split()[1]: text for text in blocks("docs/how-to/workflow-recipes.md", "yaml")}
    path = f"workflows/{name}.yaml"
    box.write({path: recipes[path], **files})
    box.publish()
    assert box.ua("validate").err == ""
    box.ua("tick")


def night(box, code=0):
    """The latest slot has passed unseen."""
    rewind(box, 1)
    box.ua("tick", code=code)


@pytest.fixture
def heard(box, server):
    box.settings(notify=[f"json://{server.host}"])
    return lambda: [one.json["message"] for one in server.heard]


SCRIPTS = {"test.sh": "true\n", "smoke.sh": 'grep -q . "$1/index.html"\n'}


def breaking(box, program, task):
    """The program fails in that task while $T/broken exists."""
    real = shutil.which(program)
    box.program(program, f'[ -e "$T/broken" ] && [ "$UA_TASK_ID" = {task} ] && exit 9; exec {real} "$@"')
    box.release("broken")


def deploy(box, files, code=0):
    box.commit(files, "A version")
    box.ua("tick", code=None)
    run = box.runs("deploy")[-1]
    if run["status"] == "waiting":
        box.ua("workflow", "approve", run["id"], code=code, **LEAD)
    return run["id"]


def live():
    return {path.name: path.read_text() for path in (Path.home() / "site/current").iterdir()}


def test_the_deploy_ships_the_newest_commit_and_a_replaced_one_rolls_nothing_back(box, heard):
    install(box, "deploy", SCRIPTS)
    deploy(box, {"public/index.html": "zero", "public/old.html": "old"})
    for version in ("one", "two"):
        box.commit({"public/index.html": version}, f"Version {version}")
        box.ua("tick", code=None)
    *_, older, newer = box.runs("deploy")
    assert older["status"] == "cancelled"
    assert "Deploy Version two?" in heard()[-1]
    assert live() == {"index.html": "zero", "old.html": "old"}
    box.write({"public/index.html": "half edited"})
    box.ua("workflow", "approve", newer["id"], **LEAD)
    assert live()["index.html"] == "two"
    deploy(box, {"public/index.html": "three", "public/old.html": None})
    assert live() == {"index.html": "three"}
    assert len(list((Path.home() / "site/releases").iterdir())) == 2


@pytest.mark.parametrize(
    ("task", "program"),
    [("test", "sh"), ("copy", "cp"), ("before", "readlink"), ("switch", "mv"), ("smoke", "grep"), ("prune", "find")],
)
def test_whichever_task_of_the_deploy_breaks_the_site_is_whole_and_someone_is_told(box, heard, task, program):
    install(box, "deploy", SCRIPTS)
    deploy(box, {"public/index.html": "one"})
    breaking(box, program, task)
    run = deploy(box, {"public/index.html": "two"}, code=1)
    assert live() == {"index.html": "one"}
    assert f"deploy failed: {task}" in heard()[-1]
    (box.tmp / "broken").unlink()
    if box.json("workflow", "retry", run)["status"] == "waiting":
        box.ua("workflow", "approve", run, **LEAD)
    assert live() == {"index.html": "two"}
    assert "works again" in heard()[-1]


def test_whichever_task_of_the_postgres_backup_breaks_the_last_good_dump_survives(box, heard, postgres, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{postgres.programs}")
    for name, value in {"PGHOST": "127.0.0.1", "PGPORT": postgres.port, "PGUSER": "tester"}.items():
        monkeypatch.setenv(name, str(value))
    shell(
        box, "createdb shop; psql -qc 'create table sales as select md5(n::text) from generate_series(1, 20000) n' shop"
    )
    old = {Path.home() / f"dumps/2001-01-0{day}.dump": "old" for day in range(1, 8)}
    box.write(old)
    install(box, "postgres", {})
    dump = shutil.which("pg_dump")
    breakages = [
        ("pg_dump", f'{dump} "$@" | head -c 200000; exit 1', "dump"),
        ("pg_dump", f'{dump} "$@" | head -c 200000', "check"),
        ("pg_restore", "exit 1", "check"),
        ("mv", "exit 1", "keep"),
    ]
    for number, (program, script, task) in enumerate(breakages):
        box.program(program, script)
        if number:
            box.ua("workflow", "retry", box.runs("postgres")[-1]["id"], code=1)
        else:
            night(box, code=1)
        (box.tmp / "bin" / program).unlink()
        assert box.runs("postgres")[-1]["reason"].startswith(task)
        assert sorted((Path.home() / "dumps").iterdir()) == list(old)
    box.ua("workflow", "retry", box.runs("postgres")[-1]["id"])
    assert [text.split(":")[0] for text in heard()] == ["postgres failed", "postgres works again"]
    *earlier, newest = sorted((Path.home() / "dumps").iterdir())
    assert earlier == list(old)[1:]
    assert shell(box, f"pg_restore -f - {newest} | grep -cE '^[0-9a-f]{{32}}$'") == "20000\n"
    assert "check_" not in shell(box, "psql -lt shop")


def test_the_backup_keeps_seven_deletes_nothing_after_a_failure_and_tells(box, heard):
    data = Path.home() / "data"
    backups = Path.home() / "backups"
    old = {backups / "my photos" / f"2001-01-0{day}.tar.gz": "old" for day in range(1, 9)}
    box.write({data / "my photos" / "a.jpg": "a", data / "mail" / "inbox": "b", **old})
    box.write({Path.home() / "elsewhere/b.txt": "b"})
    (data / "linked").symlink_to(Path.home() / "elsewhere")
    install(box, "backup", {})

    box.program("tar", f'[ -e "$T/fixed" ] || {{ echo disk full >&2; exit 2; }}; exec {shutil.which("tar")} "$@"')
    night(box, code=1)
    assert all(path.exists() for path in old)
    assert "disk full" in heard()[-1]

    box.release("fixed")
    box.ua("workflow", "retry", box.runs("backup")[-1]["id"])
    kept = sorted((backups / "my photos").iterdir())
    assert kept[:-1] == list(old)[2:]
    with tarfile.open(kept[-1]) as archive:
        assert "./my photos/a.jpg" in archive.getnames()
    with tarfile.open(next((backups / "linked").iterdir())) as archive:
        assert "./linked/b.txt" in archive.getnames()
    assert len(list((backups / "mail").iterdir())) == 1
    assert "works again" in heard()[-1]


def test_the_audit_files_each_finding_once(box):
    box.configure()
    install(box, "audit", {})
    box.run("audit")
    box.commit({"a.py": "utcnow()\n"})
    night(box)
    box.commit({"é b.py": "utcnow()\n"})
    box.run("audit")
    titles = [item["title"] for item in box.json("backlog", "list")]
    assert titles == ["Stop calling utcnow in a.py", "Stop calling utcnow in é b.py"]


def test_the_audit_files_nothing_that_was_closed_or_awaits_its_merge(box):
    box.configure()
    install(box, "audit", {"a.py": "utcnow()\n", "b.py": "utcnow()\n"})
    box.run("audit")
    box.ua("backlog", "close", "stop-calling-utcnow-in-a-py")
    box.ua("loop")
    box.run("audit")
    assert sorted(box.statuses().values()) == ["cancelled", "done"]
    box.ua("merge")
    box.run("audit")
    assert sorted(box.statuses().values()) == ["cancelled", "done", "open"]


def test_the_audit_fails_when_its_scanner_does(box):
    box.configure()
    install(box, "audit", {})
    (box.tmp / "bin/git").unlink()
    box.program("git", f'case "$*" in *utcnow*) echo cannot read >&2; exit 1;; esac; exec {box.GIT} "$@"')
    assert "cannot read" in box.ua("workflow", "run", "audit", code=1).err


def test_the_ping_reaches_its_monitor(box, server, monkeypatch):
    monkeypatch.setenv("PING_URL", f"http://{server.host}/alive")
    install(box, "ping", {})
    night(box)
    assert server.heard[-1].path == "/alive"
