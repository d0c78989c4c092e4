"""Each recipe of the manual does what it says."""

from pathlib import Path

import pytest
import yaml

from tests.box import WRITES, by_item, needs
from tests.manual import blocks, shell

PAGE = "docs/how-to/recipes.md"


def configure_as_in(box, heading, *items):
    """With a script in place of the agent."""
    (text,) = blocks(PAGE, "yaml", heading)
    settings = yaml.safe_load(text)
    del settings["agent"]
    return box.configure(*items, **settings)


def run_commands_of(box, heading):
    return shell(box, "\n".join(blocks(PAGE, "sh", heading)))


def test_a_laptop_wakes_at_night_and_keeps_its_topic_secret(box):
    box.write({Path.home() / ".config/ua/ntfy-topic": "made-up-topic\n"})
    configure_as_in(box, "A laptop")
    assert box.ua("validate").err == ""
    assert "0 22,23,0-5 * * *" in box.ua("routines")
    assert "will lack" not in box.ua("schedule", "install", "--print", "cron").err


def test_the_job_of_github_actions_obeys_a_pause_from_another_clone(box):
    box.add_remote()
    box.configure("a")
    run_commands_of(box, "GitHub Actions")
    last_step = yaml.safe_load((box.root / ".github/workflows/ua-loop.yml").read_text())["jobs"]["loop"]["steps"][-1]
    box.ua("pause")
    shell(box.clone("first job"), last_step["run"])
    assert box.calls == []
    box.ua("resume")
    shell(box.clone("second job"), last_step["run"])
    assert box.calls == ["a implement"]


def test_a_teammate_needs_only_a_clone(box):
    box.add_remote()
    box.configure()
    run_commands_of(box, "A team")
    teammate = box.clone("teammate")
    teammate.ua("backlog", "add", "Do a", "--id", "a")
    box.ua("loop")
    assert [change["id"] for change in teammate.json("review")] == ["a"]
    teammate.ua("reject", "a", "--reason", "Not like that")
    teammate.ua("pause")
    assert "paused" in box.ua("loop")
    assert box.calls == ["a implement"]


def test_a_monorepo_gates_every_package_and_keeps_agents_out_of_one(box):
    needs("make")
    makefile = "deps:\n\ttrue\ncheck:\n\ttest ! -e broken\ne2e:\n\ttouch $$T/e2e\n"
    box.commit({"packages/api/Makefile": makefile, "packages/web/Makefile": makefile, "packages/billing/rates": "1"})
    box.agent(by_item(breaks="touch packages/web/broken", strays="echo 2 >packages/billing/rates"))
    configure_as_in(box, "A monorepo", "breaks", "strays")
    run_commands_of(box, "A monorepo")
    for name in box.items():
        box.ua("loop", "--item", name, "--max-rounds", 1)
    assert box.results() == ["breaks aborted", "strays aborted", "speed-up-the-search-page done"]
    assert (box.tmp / "e2e").exists()


def test_each_gate_has_a_database_of_its_own_which_ends_with_it(box):
    needs("make")
    for program in ("redis-server", "redis-cli"):
        (box.tmp / "bin" / program).symlink_to(needs(program))
    box.commit({"Makefile": 'check:\n\ttest "$$(redis-cli -u $$REDIS_URL incr gates)" = 1\n'})
    box.agent(WRITES)
    configure_as_in(box, "A gate that needs a database", "a", "b", "c").ua("loop")
    assert sorted(box.results()) == ["a done", "b done", "c done"]
    assert len(box.calls) == 3
    assert box.left_behind() == []


def test_removing_ua_leaves_only_what_was_yours(box):
    box.program("crontab", "true")
    box.add_remote()
    box.git("push", "-q", "origin", "main:qa/mine")
    box.configure("held", "a", agent=by_item(held="touch a.orig")).ua("loop")
    box.ua("share", "--yes")
    assert "refs/ua/held/" in box.git("ls-remote", "origin")
    run_commands_of(box, "Removing ua")
    assert box.git("ls-remote", "--refs", "origin").split()[1::2] == ["refs/heads/main", "refs/heads/qa/mine"]
    mine = ["refs/heads/main", "refs/remotes/origin/main", "refs/remotes/origin/qa/mine"]
    assert box.git("for-each-ref", "--format=%(refname)").split() == mine
    assert box.git("ls-files").split() == [".gitignore", "readme.txt"]
    assert not (box.root / ".git/ua").exists()


def test_setup_makes_a_env_that_never_lands(box):
    (box.tmp / "bin/make").symlink_to(needs("make"))
    checks = "check:\n\tgrep -x DEBUG=1 .env && grep -x SECRET_KEY=only-for-tests .env\n"
    box.commit({".env.example": "DEBUG=1\n", "Makefile": checks})
    configure_as_in(box, "Tests that need a `.env`", "a")
    assert "landed    a" in box.ua("loop")
    assert box.git("ls-tree", box.stable, ".env") == ""


@pytest.mark.parametrize(
    ("number", "program", "key"), [(0, "agent", "CURSOR_API_KEY"), (1, "copilot", "COPILOT_GITHUB_TOKEN")]
)
def test_an_agent_with_no_preset_gets_its_prompt_and_its_key(box, number, program, key):
    settings = yaml.safe_load(blocks(PAGE, "yaml", "Cursor's or Copilot's CLI")[number])
    box.program(program, f'echo "$*" | grep -q "Do a" && [ -n "${key}" ] && {WRITES}')
    box.configure("a", preset=settings["agent"], sandbox=settings["sandbox"] | box.opened)
    box.ua("loop", **{key: "made-up-for-this-test"})
    assert box.results() == ["a done"]
