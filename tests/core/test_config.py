import json
from zoneinfo import ZoneInfo

import pytest
from jsonschema import Draft202012Validator

from runner.core import files
from runner.core.errors import SetupError
from runner.core.formats import schemas
from runner.core.formats.strict_yaml import load_yaml
from runner.core.project import config
from runner.iterations.log import Line


@pytest.fixture
def load(tmp_path):
    return lambda text, encoding="utf-8": config.build(config.read(text.encode(encoding), "c.yaml", tmp_path))


def test_the_defaults(load):
    settings = load("setup:\nideas:\nmax_cost:\n")
    assert settings.budget == 2700
    assert settings.agent_timeout == 1800
    assert settings.gate_timeout == 900
    assert settings.lock_stale_after == 900
    assert settings.workers == 1
    assert settings.remote == "origin"
    assert settings.on_breaker == "stop"
    assert settings.max_cost is None
    assert settings.branches == config.Branches("main", "qa/stable", "qa/probe")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_bare_words_are_what_their_key_needs(load, encoding):
    text = "gate: true\r\nremote: no\r\nmax_cost: 1.50\r\nbudget: 90\r\ngate_timeout: 1h 30m\r\nprotect: [1.10, 12:30, on]\r\n"
    settings = load(text, encoding)
    assert settings.gate == "true"
    assert settings.remote == "no"
    assert settings.max_cost == 1.5
    assert settings.budget == 90
    assert settings.gate_timeout == 5400
    assert settings.protect == ("1.10", "12:30", "on")


def test_a_number_in_quotes_is_a_number_where_no_text_is_allowed(load):
    settings = load("workers: '2'\nmax_cost: \"1.5\"\ngate: '1'")
    assert settings.workers == 2
    assert settings.max_cost == 1.5
    assert settings.gate == "1"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("gate: a\ngate: b", "c.yaml:2: the key 'gate' is given twice"),
        ("gate: a\nschedule: */5 * * * *", "c.yaml:2: not valid YAML"),
        ("schedule: */5 * * * *", "single quotes"),
        ("schedule: 61 * * * *", "is not a cron line"),
        ("gate: ! grep x", "single quotes"),
        ("branches:\n\tbase: x", "indent with spaces"),
        ("messages:\n  record: {{id}}", "c.yaml:2: YAML takes {{…}} for a mapping"),
        ("messages:\n  record: done {{ids}}", "c.yaml:2: {{ids}} is unknown"),
        ("messages:\n  record: 'iter({{id}}): x'", "`iter` marks landed work"),
        ("branches:\n  stable: main", "cannot be the"),
        ("branches:\n  probe: --force", "c.yaml:2: '--force' cannot be the probe branch"),
        ("budget: soon", "budget: 'soon' is not a duration"),
        ("workers: 0", "workers: must be at least 1"),
        ("timezone: Mars/Olympus", "is not a time zone"),
        ("agent: cluade", "did you mean 'claude'?"),
        ("agent: ./mine.sh", "{command: ./my-agent.sh}"),
        ("protect: Makefile", "write [Makefile]"),
        ("version: 2", "upgrade ua"),
        ("gate:\xa0a\nsetup: b", "has a no-break space"),
        ("gate: a\nsetup\uff1ab\nworkers: 2", "has a fullwidth colon"),
        ("```yaml\ngate: a\n```", "c.yaml:1: it is wrapped in a Markdown fence"),
        ("- gate", "must be a mapping"),
    ],
)
def test_a_fault_is_named_with_its_line_and_fix(load, text, fault):
    with pytest.raises(SetupError) as raised:
        load(text)
    assert fault in str(raised.value)


@pytest.mark.parametrize(
    "name", ["HEAD", "@", "-x", "refs/heads/x", "heads/x", "@{-1}", "a b", "a..b", "a/", "a.lock", "a.lock/b", "a\0b"]
)
def test_a_name_that_cannot_be_a_branch_is_refused(load, name):
    with pytest.raises(SetupError) as raised:
        load(f"branches:\n  stable: {json.dumps(name)}")
    assert raised.value.message == f"c.yaml:2: {name!r} cannot be the stable branch"


def test_a_branch_may_be_named_in_any_script(load):
    assert load("branches:\n  stable: 测试/v1.0").branches.stable == "测试/v1.0"


def test_shorthands_and_nested_keys_become_typed_values(load):
    settings = load(
        "agent: claude\n"
        "agents: {critic: {preset: codex, args: [--fast]}, unset: }\n"
        "sandbox: {read: [a], gate: {env: [B]}}\n"
        "timezone: Europe/Berlin\n"
        "workers: 2.0\n"
        "ideas: {directions: [speed]}\n"
        "lint: {waive: [{commit: ABCD, reason: old}]}\n"
    )
    assert settings.agent == (config.Agent(preset="claude"),)
    assert settings.agents == {"critic": config.Agent(preset="codex", args=("--fast",))}
    assert settings.sandbox.opening("gate") == config.Opening(read=("a",), env=("B",))
    assert settings.timezone == ZoneInfo("Europe/Berlin")
    assert settings.workers == 2
    assert settings.directions == ("speed",)
    assert settings.waived == ("abcd",)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    "text", [BOMB, "a: &a [*a]", "[" * 100_000, "#" * 3 * 2**20], ids=["aliases", "cycle", "depth", "size"]
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(SetupError, match="limit"):
        load_yaml(text.encode(), "c.yaml")


def test_the_schemas_are_valid_and_the_logs_matches_the_code():
    for path in files.shipped("schemas").glob("*.json"):
        Draft202012Validator.check_schema(json.loads(path.read_text()))
    assert tuple(schemas.schema("iteration")["required"]) == Line._fields
