import subprocess
from pathlib import Path

import pytest


def checks(box, *args, code):
    return {check["name"]: check for check in box.json("doctor", *args, code=code)}


def test_a_sound_set_up_passes_and_moves_nothing(either):
    before = either.configure("a").git("for-each-ref")
    found = checks(either, code=0)
    sandbox = found.pop("sandbox")
    assert sandbox["status"] == ("ok" if sandbox["detail"].startswith("bubblewrap") else "warning")
    assert [name for name, check in found.items() if check["status"] != "ok"] == ["tests", "notify", "scheduler"]
    assert either.git("for-each-ref") == before
    assert either.calls == []
    either.ua("loop")
    assert checks(either, "--quick", code=0)["scheduler"]["status"] == "ok"


def test_a_wake_by_hand_does_not_vouch_for_a_schedule(box):
    box.configure("a", schedule="0 * * * *").ua("loop")
    assert checks(box, "--quick", code=0)["scheduler"]["status"] != "ok"


def test_each_fault_is_named_with_its_mend(box):
    box.add_remote()
    box.configure("a", preset="codex", gate="exit 3", notify=["nonsense"])
    box.hook("commit-msg", "exit 1")
    box.remote.rename(box.tmp / "away")
    (Path.home() / ".gitconfig").write_text("")
    failed = {name: check["mend"] for name, check in checks(box, code=2).items() if check["status"] == "failed"}
    assert list(failed) == ["identity", "remote", "hooks", "agent", "gate", "notify"]
    assert all(failed.values())


def test_with_no_configuration_it_points_to_init(box):
    assert "ua init" in box.ua("doctor", code=2)


def test_it_shows_that_the_gate_can_fail(box):
    box.commit({"shop.py": "PRICE = 1\n", "test_shop.py": "import shop\n"})
    box.configure(gate="python test_shop.py")
    assert checks(box, code=0)["gate"]["detail"].endswith("and fails when its files are broken")
    box.configure(gate="python test_shop.py || true")
    assert "the gate cannot fail" in checks(box, code=2)["gate"]["detail"]


@pytest.mark.parametrize(
    ("gate", "setting"),
    [
        ("touch ~/out/new", "sandbox: {gate: {write: [~/out]}}"),
        ("cat ~/.aws/config", "sandbox: {gate: {read: [~/.aws/config]}}"),
        ('test -n "$TEST_TOKEN"', "sandbox: {gate: {env: [TEST_TOKEN]}}"),
    ],
)
def test_it_names_the_key_that_lets_the_gate_pass_in_the_sandbox(box, backend, monkeypatch, gate, setting):
    monkeypatch.setenv("TEST_TOKEN", "made-up")
    box.write({Path.home() / "out/old": "", Path.home() / ".aws/config": ""})
    box.configure(gate=gate)
    found = checks(box, code=2)["gate"]
    assert found["detail"].endswith("inside the sandbox, and passes outside")
    assert setting in found["mend"]


@pytest.mark.parametrize("name", ["qa", "ua", "qa/stable/mine"])
def test_a_branch_in_the_way_is_named(either, name):
    either.configure("a").git("branch", name)
    assert f"the branch {name} keeps git from making" in checks(either, "--quick", code=2)["branches"]["detail"]
    assert f"git branch -m {name}" in either.ua("loop", code=2).err
    if either.remote:
        either.git("push", "-q", "origin", name)
        either.git("branch", "-D", name)
        assert f"the branch {name} on origin" in checks(either, "--quick", code=2)["branches"]["detail"]


def test_a_remote_without_atomic_push_is_named(box):
    box.add_remote()
    box.configure("a").git("-C", str(box.remote), "config", "receive.advertiseAtomic", "false")
    assert "does not support atomic pushes" in checks(box, "--quick", code=2)["remote"]["detail"]
    assert "does not support atomic pushes" in box.ua("loop", code=2).err


def test_a_blobless_clone_is_named_and_its_fix_works(box):
    box.add_remote()
    box.git("-C", str(box.remote), "config", "uploadpack.allowFilter", "true")
    box.configure(gate="git log -p >/dev/null && grep -q newer readme.txt").commit({"readme.txt": "newer"})
    thin = box.clone("thin", "--filter=blob:none")
    found = checks(thin, code=2)
    assert "blobless" in found["clone"]["detail"]
    assert "this partial clone lacks old files" in found["gate"]["detail"]
    subprocess.run(found["gate"]["mend"].split("`")[1], shell=True, cwd=thin.root, check=True)
    assert checks(thin, code=0)["clone"]["status"] == "ok"


def test_a_secret_with_no_value_is_a_warning_here_and_in_the_loop(box):
    box.configure("a", secrets={"S": {"file": "~/mistyped"}})
    assert checks(box, "--quick", code=0)["secrets"]["status"] == "warning"
    assert box.ua("loop").err.count("the secret S has no value") == 1


def test_an_agent_that_the_sandbox_hides_is_named(box):
    box.write({"ignored/agent.sh": "#!/bin/sh\n"})
    box.configure("a", preset={"command": f'"{box.root}/ignored/agent.sh"'})
    assert "the sandbox hides the agent's program" in checks(box, "--quick", code=2)["agent"]["detail"]
