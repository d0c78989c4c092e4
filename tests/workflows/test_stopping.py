"""A script that has failed anywhere does not go on, whichever shell is the default."""

import os
import signal
import subprocess

import pytest

from runner.workflows.splice.interpreter import Interpreter
from runner.workflows.tasks.command_line import arguments_for
from tests.box import running, until

STOP = [
    "false | cat",
    "{ echo half; false; } | gzip >/dev/null",
    "{ false; true; } | cat",
    "! echo found | grep found",
    "! true",
    "for x in 1; do ! true; done",
    "x=$(false; true)",
    "x=$(false | cat)",
    'echo "$(false)"',
    'for x in 1; do export y="$(ls /missing; true)"; done',
    "if ! false | cat; then exit 1; fi",
    "if false | cat; then :; else exit 1; fi",
]
GO_ON = [
    "yes | head -1",
    "x=$(yes | head -1)",
    "if yes | grep -q y; then :; else exit 1; fi",
    "! false",
    "! false | grep error",
    "false | cat || true",
    "set +o pipefail; false | cat",
    "set +e; false | cat; echo $(ls /missing); ! true",
    "x=$(ls /missing) || x=none",
    'echo "$(ls /missing)" || true',
    'if [ -n "$(ls /missing)" ]; then exit 1; fi',
    '[ -z "$(ls /missing)" ]',
    'echo "$(grep -c x /dev/null)" "$(</dev/null)" $((1 + 2))',
    'f() { echo "$(ls /missing)"; }; f || true',
    "cat <<END | cat\n$(echo a | cat)\nEND",
    "echo a | while read -r x; do echo $x; done # a comment",
]


def exit_code(script, interpreter):
    argv = arguments_for(interpreter, f"{script}\necho went on")
    done = subprocess.run(argv, capture_output=True, text=True)
    assert ("went on" in done.stdout) == (done.returncode == 0), done
    return done.returncode


@pytest.mark.parametrize("interpreter", [Interpreter("bash"), Interpreter()], ids=["here", "over ssh"])
@pytest.mark.parametrize("script", STOP + GO_ON)
def test_what_stops_a_script(script, interpreter):
    assert (exit_code(script, interpreter) != 0) == (script in STOP)


def test_bash_is_the_default_and_sh_remains(box):
    box.define("w", "echo ${BASH_VERSION:+bash}", {"id": "t2", "shell": "sh", "command": "false | echo sh"})
    assert [task["output"] for task in box.run("w")["tasks"].values()] == ["bash", "sh"]


def test_a_first_line_that_names_a_program_is_obeyed(box):
    python = {"id": "py", "env": {"X": "{{x}}"}, "command": "#!/usr/bin/env python3\nimport os\nprint(os.environ['X'])"}
    bash = {"id": "b", "shell": "sh", "command": "#!/bin/bash -u\n[[ {{x}} ]] && echo ${BASH_VERSION:+bash}"}
    box.define("w", python, bash, variables={"x": "$(a)"})
    assert [task["output"] for task in box.run("w")["tasks"].values()] == ["$(a)", "bash"]
    box.define("w", "#!/usr/bin/env python3\nprint('{{x}}')", variables={"x": "a"})
    assert "put it under the task's `env`" in box.ua("validate", code=2).err


def test_a_server_in_its_own_session_lives_on_with_its_files_and_the_rest_is_ended(box):
    server = 'echo $$ >"$T/server"; while cat page >"$T/served"; do echo still here; sleep 0.05; done'
    start = f"""setsid nohup sh -c '{server}' &\nsleep 600 & echo $! >"$T/other"; ln -s "$PWD/page" "$T/link" """
    box.define("w", start, checkout="clean").write({"page": "hello"})
    box.publish()
    run = box.run("w")
    pid = int(until(lambda: box.noted("server"))[0])
    try:
        (box.tmp / "served").unlink(missing_ok=True)
        for _ in range(3):
            until(lambda: box.noted("served"))
            (box.tmp / "served").unlink()
        assert running(pid)
    finally:
        os.killpg(pid, signal.SIGKILL)
    assert not running(box.noted("other")[0])
    log = box.ua("workflow", "logs", run["id"])
    assert "ended what the task left running: sleep" in log
    assert "lives on" in log
    assert (box.tmp / "link").read_text() == "hello"


def test_a_failed_task_leaves_no_server(box):
    box.define(
        "w", """setsid sh -c 'echo $$ >"$T/server"; exec sleep 600' & until [ -s "$T/server" ]; do :; done; false"""
    )
    box.run("w", code=1)
    assert not running(box.noted("server")[0])
