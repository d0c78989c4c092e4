import random
import subprocess

import pytest

from runner.core.process.shell.lexer import Script, Unreadable
from runner.core.process.shell.strict import strict_argv


def run(script, cwd):
    return subprocess.run(strict_argv(script), cwd=cwd, capture_output=True, text=True, timeout=20)


@pytest.mark.parametrize(
    "script",
    [
        "false\ntrue",
        "false; true",
        "false && true\ntrue",
        "true &&\n  false && true # why\ntrue",
        "! true\ntrue",
        "false | tail",
        "false 2>&1 |\n  # the end is enough\n  tail",
        "true | false | cat && true",
        "(false | cat)",
        "false | cat || exit 4",
        "if true; then false | cat; fi",
        "for n in 1 2; do [ $n = 2 ]; done",
        "for p in api web; do test $p = web && echo ok; done",
        "for p in api web; do ! test $p = api; done",
        "f() { [ -f none ] && echo found; echo next; }; f",
        "{ false; true; } | cat",
        "case a in a|b) false | cat;; esac",
        "out=$(false | cat)",
        "f()\n{\n  false | cat\n}\nf\ntrue",
        "cat <<END | false | cat\ntext\nEND\ntrue",
        "! { echo error; false; } | grep error",
        "if { echo error; false; } | grep error; then exit 1; fi",
        "echo 'not closed",
    ],
)
def test_a_failure_anywhere_fails_the_script(script, tmp_path):
    assert run(script, tmp_path).returncode != 0


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("yes | head -n 1", "y"),
        ("yes | head -n 1 && echo next\necho last", "y next last"),
        ("false || echo caught\necho last", "caught last"),
        ("! grep -s x none | grep -v allowed\necho last", "last"),
        ("# only a comment\n\necho 'a; b' \"| c\" # false\n", "a; b | c"),
        ("echo one \\\n  two", "one two"),
        ("cat <<'END' | cat\nfalse; $x\nEND\necho last", "false; $x last"),
        ("cat <<END\n$(echo in | cat)\nEND", "in"),
        ("if false; then :; elif false | false; then :; else echo else | cat; fi", "else"),
        ("case b in\n  (a|b) echo ab | cat ;;\n  *) false\nesac\necho last", "ab last"),
        ("for n in 1 2\ndo echo $n; done | cat", "1 2"),
        ("printf 'a\\nb\\n' | while read -r n; do echo $n; done", "a b"),
        ("function f\n{ echo f; }\nfunction g { echo g; }\nf | cat; g", "f g"),
        ("[[ a = b ||\n a = a ]] && echo yes", "yes"),
        ("(( 1 | 2 )); list=(a b); echo $(( 1 | 2 )) ${list[1]}", "3 b"),
        ("false | cat &\necho last", "last"),
        ("diff <(echo a | cat) <(echo a) && echo same", "same"),
        ("echo first; exit 0; false", "first"),
    ],
)
def test_a_sound_script_does_what_it_says(script, printed, tmp_path):
    done = run(script, tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == printed.split()


def test_the_exit_code_and_line_numbers_are_the_scripts_own(tmp_path):
    assert run("(exit 7) | cat\ntrue", tmp_path).returncode == 7
    assert "line 3" in run("true | cat\ntrue\nno-such-program", tmp_path).stderr


def test_without_bash_each_top_level_command_still_counts(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert strict_argv("true")[0] == "/bin/sh"
    assert run("false && true\ntrue", tmp_path).returncode == 1
    assert run("true | false", tmp_path).returncode == 1
    assert run("true | true\ntrue", tmp_path).returncode == 0


def random_pipeline(rng, depth):
    """Its text, and whether all its parts pass."""
    parts = [random_command(rng, depth) for _ in range(rng.choice([1, 1, 2, 3]))]
    pipe = rng.choice([" | ", "|", " |\n", " | # note\n"])
    return pipe.join(text for text, _ in parts), all(passes for _, passes in parts)


def random_list(rng, depth):
    text, passes = random_pipeline(rng, depth)
    for _ in range(rng.choice([0, 0, 1, 2])):
        other, other_passes = random_pipeline(rng, depth)
        operator = rng.choice(["&&", "||"])
        text += f" {operator}{rng.choice([' ', chr(10)])}{other}"
        passes = (passes and other_passes) if operator == "&&" else (passes or other_passes)
    return text, passes


def random_command(rng, depth):
    if depth == 0 or rng.random() < 0.6:
        passes = rng.random() < 0.85
        return str(passes).lower() + rng.choice(["", " 'a;b'", ' "|"', " 2>&1", " \\\n x", " done"]), passes
    text, passes = random_list(rng, depth - 1)
    shapes = [
        "( X )",
        "{ X; }",
        "if true; then X\nfi",
        "for n in 1; do X; done",
        "case a in b|a) X;; esac",
        "v=$( X )",
    ]
    return rng.choice(shapes).replace("X", text), passes


def test_random_scripts_pass_exactly_when_every_line_does(tmp_path):
    rng = random.Random(1)
    for _ in range(250):
        lines = [random_list(rng, depth=2) for _ in range(rng.randint(1, 3))]
        script = rng.choice(["\n", "; ", " # note\n"]).join(text for text, _ in lines)
        done = run(script, tmp_path)
        assert done.stderr == "", script
        assert (done.returncode == 0) == all(passes for _, passes in lines), script


@pytest.mark.parametrize("opening", ["$(", "<(", "a=("])
def test_nesting_past_the_limit_is_refused(opening):
    with pytest.raises(Unreadable, match="nested deeper"):
        Script(opening * 400)
