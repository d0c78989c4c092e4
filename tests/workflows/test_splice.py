"""Any text arrives unchanged and is never run, or else its place is refused."""

import os
import random
import subprocess

import pytest

from runner.core.errors import SetupError
from runner.workflows.definition.sources import Sources
from runner.workflows.splice import arguments, plan
from runner.workflows.splice.interpreter import Interpreter
from tests.workflows.positions import POSITIONS, TRAPS, texts

SHELLS = ["sh", "bash"]
FROM_OUTSIDE = Sources(variables={}, given=["v"])


def run(command, value, shell, cwd, foreign=False):
    made = plan(command, Interpreter(shell))
    made.require_own_code(FROM_OUTSIDE)
    values = made.values(lambda _: value, lambda _: foreign)
    argv = [shell, "-c", made.script] if isinstance(command, str) else arguments(command, values)
    done = subprocess.run(
        argv, env=os.environ | values, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, timeout=20
    )
    return done.stdout.decode(errors="replace")


@pytest.mark.parametrize("shell", SHELLS)
def test_text_arrives_unchanged_in_every_position(shell, tmp_path):
    for value in texts(seed=1, count=25):
        for command, shape in POSITIONS.items():
            assert run(command, value, shell, tmp_path) == shape.replace("@", value), command
    assert not (tmp_path / "ran").exists()


def test_a_list_passes_each_argument_whole(tmp_path):
    for value in texts(seed=2, count=25):
        assert run(("printf", "[%s]", "{{v}}", "a{{v}}"), value, "sh", tmp_path) == f"[{value}][a{value}]"


@pytest.mark.parametrize(
    ("command", "safe_form"),
    [
        ("cat <<'EOF'\n{{v}}\nEOF", "<<EOF"),
        ("cat <<\\EOF\n{{v}}\nEOF", "<<EOF"),
        ("eval echo {{v}}", "leave eval out"),
        ('if true; then command eval "$(echo {{v}})"; fi', "leave eval out"),
        ('x={{v}}; y="a $x"; eval "$y"', "leave eval out"),
        ("trap 'rm {{v}}' EXIT", "single-quote"),
        ("sh -c 'echo {{v}}'", "pass it as an argument"),
        ('sudo -u me /bin/bash -euo pipefail -c "echo {{v}}"', "pass it as an argument"),
        ("find . -exec sh -c 'echo {{v}}' \\;", "pass it as an argument"),
        (("bash", "-lc", "echo {{v}}"), "pass it as an argument"),
        ("echo {{v}} | cat | sh", "pass it as an argument"),
        ("{ echo {{v}}; } | bash", "pass it as an argument"),
        ("bash <<EOF\necho {{v}}\nEOF", "pass it as an argument"),
        ("cat <<EOF | sh\necho {{v}}\nEOF", "pass it as an argument"),
        ("ssh -p 22 host echo {{v}}", "type remote"),
        ("echo `echo {{v}}`", r"\$\(…\)"),
        ("echo ${x:-{{v}}}", "set a variable first"),
        ("echo $'{{v}}'", "double quotes"),
        ("read {{v}}", "name out"),
        ("export {{v}}", "name out"),
        ("printf -v {{v}} x", "name out"),
        ("[[ -v {{v}} ]]", "name out"),
    ],
)
def test_other_positions_are_refused_with_the_safe_form(command, safe_form):
    with pytest.raises(SetupError, match=safe_form):
        plan(command, Interpreter("bash")).require_own_code(FROM_OUTSIDE)


@pytest.mark.parametrize(
    "command",
    [
        "echo $(({{v}} + 0))",
        'echo "$[ {{v}} ]"',
        "(( n = {{v}} )); echo $n",
        "let n={{v}}; echo $n",
        "declare -i n={{v}}; echo $n",
        "declare -i n; n={{v}}; echo $n",
        "n={{v}}; echo $((n))",
        "for n in {{v}}; do echo $(($n)); done",
        "[[ {{v}} -eq 7 && 1 -lt 2 ]] && echo 7",
        "n={{v}}; [[ n -gt 1 ]] && echo 7",
        "a[{{v}}]=7; echo ${a[7]}",
        "a=([{{v}}]=7); echo ${a[{{v}}]}",
        "s=01234567; echo ${s:{{v}}}",
        "read n <<<{{v}}; echo $((n))",
        "for ((n={{v}}; n<8; n++)); do echo $n; done",
    ],
)
def test_arithmetic_takes_only_integers(command, tmp_path):
    assert run(command, "7", "bash", tmp_path) == "7\n"
    with pytest.raises(SetupError, match="must be a whole number"):
        run(command, "a[$(touch ran)]", "bash", tmp_path)


def test_another_languages_inline_code_takes_only_plain_values(tmp_path):
    assert run("python3 -c \"print('{{v}}')\"", "a b.txt", "sh", tmp_path) == "a b.txt\n"
    with pytest.raises(SetupError, match="would be evaluated"):
        run("python3 -c \"print('{{v}}')\"", "'+str(1)+'", "sh", tmp_path)


@pytest.mark.parametrize("command", ["git log {{v}}", 'git log "{{v}}"/x', ("git", "log", "{{v}}")])
def test_a_foreign_value_may_not_start_an_argument_with_a_dash(command, tmp_path):
    with pytest.raises(SetupError, match="put -- before it"):
        run(command, "--output=x", "sh", tmp_path, foreign=True)


@pytest.mark.parametrize("command", ["printf -- %s {{v}}", "x={{v}}; printf %s $x", "cat <<E\n{{v}}\nE"])
def test_a_dash_is_fine_where_it_is_no_option(command, tmp_path):
    assert run(command, "-n", "sh", tmp_path, foreign=True).strip() == "-n"


def test_a_value_too_large_points_to_the_file():
    with pytest.raises(SetupError, match=r"tasks\.big\.output_file"):
        plan("echo {{tasks.big.output}}", Interpreter("sh")).values(lambda _: "x" * 200_000, lambda _: False)


@pytest.mark.parametrize("shell", SHELLS)
def test_no_script_that_is_accepted_runs_a_value(shell, tmp_path):
    chance = random.Random(int(os.environ.get("SEED", 3)))
    ran = 0
    pieces = [
        *["{{v}}"] * 6,
        *"\"\"''`()\\#;\n\n  {}[]|",
        "$(",
        "$((",
        "))",
        "${x",
        ":-",
        "<<E",
        "<<'E'",
        "\nE\n",
        "<<<",
    ]
    pieces += [
        " echo ",
        "; echo ",
        "x=",
        "$x",
        "x",
        " eval ",
        " sh -c ",
        "[[ ",
        " ]]",
        " -eq ",
        "case x in ",
        ";; esac",
        "$",
    ]
    for _ in range(4000):
        command = chance.choice(["echo ", "x=", ""]) + "".join(chance.choices(pieces, k=chance.randint(1, 9)))
        try:
            if plan(command, Interpreter(shell)).slots:
                run(command, chance.choice(TRAPS), shell, tmp_path)
                ran += 1
        except SetupError:
            continue
        assert not (tmp_path / "ran").exists(), command
    assert ran > 300


def test_powershell_gets_references_too():
    script = "Copy-Item {{a}} '$x/{{b}}'\n$text = @\"\ncosts ${{c}}\n\"@"
    spliced = 'Copy-Item "${env:UA_VALUE_1}" "`$x/${env:UA_VALUE_2}"\n$text = @"\ncosts `$${env:UA_VALUE_3}\n"@'
    assert plan(script, Interpreter("pwsh")).script == spliced
    for refused in ('iex "{{a}}"', "cmd /c dir {{a}}", "$t = @'\n{{a}}\n'@", "Get-Item {{a}}.md"):
        with pytest.raises(SetupError):
            plan(refused, Interpreter("pwsh")).require_own_code(FROM_OUTSIDE)
