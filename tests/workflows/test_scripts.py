"""A script stops at its first failing line, `~/` is the home folder, and the file's own values may be code."""

import random
import subprocess
from pathlib import Path

import pytest

from runner.workflows.splice.interpreter import Interpreter
from runner.workflows.tasks.command_line import arguments_for

SHELLS = ["sh", "bash"]


def run(script, shell, cwd):
    return subprocess.run([shell, "-c", script], cwd=cwd, capture_output=True, text=True, timeout=20)


def stopping(script, shell):
    return arguments_for(Interpreter(shell), script)[-1]


def test_a_failed_backup_prunes_nothing(box):
    box.write({"backups/last-good.tar": "data"})
    box.define("w", "echo starting\ntar -cf backups/new.tar missing\nrm backups/last-good.tar\n")
    failed = box.run("w", code=1)
    assert (box.root / "backups/last-good.tar").exists()
    assert "stopped at the command that starts on line 2" in box.ua("workflow", "logs", failed["id"])


def test_only_bash_fails_on_a_part_of_a_pipe(box):
    tasks = [{"id": shell, "shell": shell, "command": "cat missing | cat\necho after"} for shell in SHELLS]
    ended = box.define("w", *tasks, on_error={"strategy": "continue"}).run("w", code=1)["tasks"]
    assert ended["sh"]["output"] == "after"
    assert ended["bash"]["status"] == "failed"


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    "line",
    [
        "false",
        "false; true",
        "cd missing && echo inside",
        "true && cat missing && echo read",
        "cat missing &&\n  echo read",
        "x=$(cat missing)",
        "for n in 1 2; do cat missing && echo read; done",
        "f() { cat missing && echo read; true; }\nf",
        "case a in a) cat missing && echo read;; esac",
        "(cat missing; true)",
    ],
)
def test_a_failing_line_stops_the_script(line, shell, tmp_path):
    ended = run(stopping(f"echo before\n{line}\necho after", shell), shell, tmp_path)
    assert ended.stdout == "before\n"
    assert ended.returncode != 0


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    "line",
    [
        "cat missing || true",
        "cat missing && echo read || echo unread",
        "[ -f missing ] && echo there",
        "echo a | grep -q b && echo found",
        "command -v no-such-program >/dev/null && echo found",
        "if cat missing && true; then echo read; else echo unread; fi",
        "while cat missing && true; do :; done",
        "set +e\ncat missing\necho $?\ncat missing && echo read",
        "cat <<EOF && echo b\na && b\nEOF",
        "echo 'a &&\nb' # && c",
        "f()\n{\n  echo a\n}\nf",
        "echo a |\n  cat",
        "cat missing && echo read &\nwait",
        "trap 'echo bye' EXIT",
    ],
)
def test_a_failure_that_is_expected_changes_nothing(line, shell, tmp_path):
    script = f"echo before\n{line}\necho after"
    ended = run(stopping(script, shell), shell, tmp_path)
    assert ended.stdout == run(script, shell, tmp_path).stdout
    assert ended.returncode == 0


@pytest.mark.parametrize("shell", SHELLS)
def test_under_set_plus_e_any_script_means_what_it_did(shell, tmp_path):
    chance = random.Random(1)
    simple = ["echo a", "echo $?", "false", "cd missing", "[ a = b ]", "x=1", "! true", "cat missing 2>&1 | wc -l"]
    shapes = [
        "@ && @",
        "@ &&\n@",
        "@ || @",
        "@; @",
        "@\n@",
        "@ # note\n@",
        "{ @; }",
        "( @ )",
        'echo "$( @ )"',
        "if @; then @; else @; fi",
        "for n in 1 2\ndo @\ndone",
        "case a in\nb|c) @;;\n(a) @;;\nesac",
        "{ g() { @; }; g; }",
    ]

    def script(depth):
        if not depth:
            return chance.choice(simple)
        first, *rest = chance.choice(shapes).split("@")
        return first + "".join(script(chance.randrange(depth)) + text for text in rest)

    for _ in range(120):
        written = f"set +e\n{script(4)}"
        plain = run(f"set -o pipefail; {written}" if shell == "bash" else written, shell, tmp_path)
        rewritten = run(stopping(written, shell), shell, tmp_path)
        assert rewritten.stdout == plain.stdout, written
        assert rewritten.returncode == plain.returncode, written


def test_a_tilde_is_the_home_folder_wherever_a_path_can_stand(box):
    places = {
        "bare": "touch {{folder}}/bare",
        "quoted": 'touch "{{folder}}/quoted"',
        "redirected": "echo >{{folder}}/redirected",
        "assigned": 'to={{folder}}; touch "$to/assigned"',
        "option": "dd if=/dev/null of={{folder}}/option",
        "derived": "touch {{derived}}",
        "listed": ["touch", "{{folder}}/listed"],
        "literal": ["touch", "~/my files/literal"],
    }
    tasks = [{"id": name, "command": command} for name, command in places.items()]
    tasks += [
        {"id": "env", "env": {"TO": "{{folder}}"}, "command": 'touch "$TO/env"'},
        {"id": "cwd", "cwd": "{{folder}}", "command": "touch cwd"},
        {"id": "item", "type": "loop", "items": ["~/my files/item"], "task": {"command": "touch {{item}}"}},
    ]
    folder = Path.home() / "my files"
    folder.mkdir()
    box.define("w", *tasks, inputs={"folder": {}}, variables={"derived": "{{folder}}/derived"})
    box.run("w", "--vars", "folder=~/my files")
    assert {path.name for path in folder.iterdir()} == {task["id"] for task in tasks}


def test_a_tilde_in_text_or_in_data_stays(box):
    printed = "echo {{v}}; expr '{{v}}'; cat <<EOF\n{{v}}\nEOF"
    box.define("w", printed, "echo '~/b'", "expr {{tasks.t2.output}}", inputs={"v": {"default": "~/a"}})
    tasks = box.run("w")["tasks"]
    assert tasks["t1"]["output"].split() == ["~/a"] * 3
    assert tasks["t3"]["output"] == "~/b"


def test_a_cwd_in_an_unknown_users_home_is_no_folder(box):
    box.define("w", {"id": "a", "cwd": "~nobody-at-all/x", "command": "true"})
    assert "is not a folder" in box.run("w", code=1)["reason"]


def versions(items):
    return {"id": "each", "type": "loop", "items": items, "task": {"command": "tool{{item}} --version"}}


def test_the_files_own_values_may_be_code(box):
    for version in ("3.9", "3.10"):
        box.program(f"tool{version}", f"echo {version}")
    nested = "trap 'echo {{word}}' EXIT; sh -c 'echo {{word}}'"
    tasks = box.define("w", versions(["3.9", "3.10"]), nested, variables={"word": "mine"}).run("w")["tasks"]
    assert tasks["each[1]"]["output"] == "3.10"
    assert tasks["t2"]["output"] == "mine\nmine"


def test_values_from_outside_may_not(box):
    box.define("input", "sh -c 'echo {{v}}'", inputs={"v": {"default": "a"}})
    box.define("indirect", "trap 'echo {{v}}' EXIT", variables={"v": "{{event.name}}"})
    box.define("output", "echo 3", versions("{{tasks.t1.output}}"))
    box.define("element", versions(["3", "{{v}}"]), inputs={"v": {}})
    errors = [found["error"] for found in box.json("validate", code=2) if found["error"]]
    assert len(errors) == 4
    assert all("cannot stay text" in error or "would choose the program" in error for error in errors)


def test_nor_may_a_variable_that_is_replaced(box):
    box.define("w", "sh -c 'echo {{word}}'", variables={"word": "mine"})
    assert "word is set from outside the file" in box.run("w", "--vars", "word=a; touch ran", code=1)["reason"]
    assert not (box.root / "ran").exists()
