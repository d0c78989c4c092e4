"""Promise 5: secrets stay here. Each one in these tests is made up when the test runs."""

import json
import random
import secrets
import string
import zlib
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

from tests.box import WRITES, Box, needs

BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase


def github_token():
    """With the checksum that a real one has."""
    body = "".join(random.Random(7).choices(BASE62, k=30))
    number = zlib.crc32(body.encode())
    return "ghp_" + body + "".join(BASE62[number // 62**place % 62] for place in range(5, -1, -1))


def on_remote(box):
    return Box(box.remote).in_git()


@pytest.fixture
def secret(box):
    """An agent can read it, as $T/value."""
    value = f"p@ss w/{secrets.token_hex(6)}"
    (box.tmp / "value").write_text(value)
    return value


@pytest.fixture(params=["env", "file", "command"])
def declared(request, secret, monkeypatch):
    monkeypatch.setenv("VALUE", secret)
    (Path.home() / "value").write_text(secret)
    return {"S": {request.param: {"env": "VALUE", "file": "~/value", "command": "cat ~/value"}[request.param]}}


def test_a_declared_secret_is_neither_pushed_nor_shown(box, secret, declared):
    box.add_remote()
    box.configure("a", agent='tee a.txt <"$T/value"', secrets=declared).ua("loop", "--max-rounds", 1)
    assert box.calls == ["a implement", "a repair"]
    assert box.log()[0]["summary"] == "failed at secrets: a.txt holds the secret S"
    assert secret not in on_remote(box)
    assert secret not in box.ua("log", "a")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ('printf "\\0\\1%s" "$v" >a.bin', "a.bin holds"),
        ('echo "hello $v" >readme.txt', "readme.txt holds"),
        ('echo "user:$v" | base64 >a.txt', "a.txt holds"),
        ('echo "$v" | iconv -t UTF-16 >a.txt', "a.txt holds"),
        ('echo "$v # gitleaks:allow kingfisher:ignore" >package-lock.json', "package-lock.json holds"),
        ('ln -sf "$v" link', "link holds"),
        ('touch "$v"', "a file's name holds"),
        ('mkdir ".ua/$v"; touch ".ua/$v/x.orig"', "a file's name holds"),
    ],
)
@pytest.mark.parametrize("kind", ["declared", "suspected"])
def test_it_is_found_wherever_a_change_has_it(box, monkeypatch, script, cause, kind):
    value = secrets.token_hex(8) if kind == "declared" else github_token()
    monkeypatch.setenv("VALUE", value if kind == "declared" else "another value")
    box.write({box.tmp / "value": value})
    box.add_remote()
    box.configure("a", agent=f'v=$(cat "$T/value"); {script}', secrets={"S": {"env": "VALUE"}})
    box.ua("loop", "--max-rounds", 1)
    summary = box.log()[0]["summary"]
    if kind == "declared":
        assert summary.startswith(f"failed at secrets: {cause}")
    elif ".ua/" in script:
        assert summary == "failed at protected paths: it changed .ua/***/x.orig"
    else:
        assert f"its change is held: suspected secret: {cause}" in summary
    assert value not in on_remote(box)


def test_it_is_found_in_a_file_that_goes_to_lfs(box):
    (box.tmp / "bin/git-lfs").symlink_to(needs("git-lfs"))
    box.git("lfs", "install")
    box.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    box.configure("a", agent=f"echo {github_token()} >a.bin").ua("loop", "--max-rounds", 1)
    assert "a.bin holds what looks like a key" in box.log()[0]["summary"]


@pytest.mark.parametrize(
    ("script", "what"),
    [("echo $ANTHROPIC_API_KEY", "the key in ANTHROPIC_API_KEY"), ("cat ~/.codex/auth.json", "an agent's login")],
)
def test_the_models_key_counts(box, script, what):
    box.write({Path.home() / ".codex/auth.json": {"tokens": {"refresh_token": secrets.token_hex(5)}}})
    box.configure("a", agent=f"{script} >a.txt").ua("loop", "--max-rounds", 1, ANTHROPIC_API_KEY=secrets.token_hex(5))
    assert box.log()[0]["summary"] == f"failed at secrets: a.txt holds {what}"


def test_a_repair_that_takes_it_out_lands_with_no_trace_of_it(box):
    box.add_remote()
    box.configure("a", agent=f"if [ $UA_ATTEMPT = 1 ]; then echo {github_token()} >a.txt; else {WRITES}; fi").ua("loop")
    assert box.results() == ["a done"]
    assert "a.txt holds what looks like a key" in (box.tmp / "prompt").read_text()
    assert github_token() not in on_remote(box)


def test_a_key_that_the_repository_has_already_and_a_short_secret_are_no_leak(box):
    box.commit({"fixture.txt": f"{github_token()}\n"})
    agent = "echo more >>fixture.txt; (echo 1234567; cat fixture.txt) >copy.txt"
    box.configure("a", agent=agent, secrets={"S": {"env": "PIN"}}).ua("loop", PIN="1234567")
    assert box.results() == ["a done"]


def test_a_resolution_of_a_conflict_is_checked_too(box):
    box.configure("a", agent="echo mine >readme.txt").ua("loop")
    box.commit({"readme.txt": "theirs\n"})
    box.agent(f"echo {github_token()} >readme.txt")
    assert "readme.txt holds what looks like a key" in box.ua("loop", code=1).err
    assert box.show("readme.txt") == "mine"


def test_a_proposal_that_holds_a_key_is_refused(box):
    proposal = json.dumps({"title": "Use it", "motivation": github_token(), "acceptance": "It works"})
    box.configure(agent=f"echo '{proposal}'", ideas={"directions": ["speed"]})
    assert "the proposal holds what looks like a key" in box.ua("loop")
    assert github_token() not in box.git("log", "-p", "qa/stable")


def test_a_secrets_command_runs_once_in_a_wake_that_has_work_and_its_failure_is_a_warning(box):
    box.configure(secrets={"S": {"command": 'echo x >>"$T/asked"; exit 3'}}).ua("loop")
    assert box.noted("asked") == []
    box.configure("a", "b", secrets={"S": {"command": 'echo x >>"$T/asked"; exit 3'}})
    assert box.ua("loop").err.count("warning: the secret S has no value") == 1
    assert box.results() == ["a done", "b done"]
    assert box.noted("asked") == ["x"]


def test_what_a_person_types_into_the_backlog_is_masked(box, secret, declared):
    box.configure("a", secrets=declared).ua("loop")
    added = box.ua("backlog", "add", f"Use {secret}", "--acceptance", quote(secret), "--check", f"echo '{secret}'")
    assert added == "added use\n"
    assert "stored as ***" in added.err
    box.ua("backlog", "close", "use", "--reason", secret)
    box.ua("backlog", "import", "-", input=f"- [ ] Rotate {secret}\n")
    box.ua("reject", "a", "--reason", f"not {secret}")
    assert box.items()["rotate"]["title"] == "Rotate ***"
    assert secret[-12:] not in box.in_git()


@pytest.mark.parametrize("encode", [str, quote, quote_plus, lambda text: quote(text, safe="").lower()])
def test_inputs_events_and_outputs_are_masked_in_every_form(box, secret, declared, encode):
    box.settings(secrets=declared)
    box.define("w", 'echo {{url}}; cat "$T/value"', inputs={"url": {}})
    run = box.run("w", "--vars", f"url=https://example.com/?key={encode(secret)}")
    assert run["tasks"]["t1"]["output"] == "https://example.com/?key=***\n***"
    box.ua("emit", "thing", "--data", json.dumps({"key": encode(secret)}))
    assert secret[-12:] not in box.in_git()


def test_a_credential_that_the_sandbox_withheld_is_held_on_this_machine(box):
    box.add_remote()
    value = secrets.token_hex(12)
    (box.tmp / "value").write_text(f"{value} postgres")
    said = box.configure("a", agent='cat "$T/value" >a.txt').ua("loop", DEPLOY_TOKEN=value)
    assert "a.txt holds the value of DEPLOY_TOKEN" in said
    assert box.files() == ["readme.txt"]
    assert value not in on_remote(box)


@pytest.mark.parametrize("word", ["postgres", "test-password-123"])
def test_an_ordinary_word_is_no_credential(box, word):
    box.configure("a", agent=f"echo {word} >a.txt").ua("loop", PGPASSWORD=word)
    assert box.results() == ["a done"]
