"""A job sees what a clone with no key sees."""

import pytest

from tests.box import WRITES, needs


@pytest.fixture
def encrypted(box):
    (box.tmp / "bin/git-crypt").symlink_to(needs("git-crypt"))
    box.git("crypt", "init")
    box.commit({".gitattributes": "*.secret filter=git-crypt diff=git-crypt\n"})
    box.commit({"old.secret": "in the clear\n"})
    return box


def test_an_agent_sees_the_file_encrypted_and_git_works(encrypted, backend):
    agent = f'head -c 9 old.secret | tail -c 8 >"$T/seen"; git status --short && {WRITES}'
    encrypted.configure("a", agent=agent, gate="! grep -q clear old.secret").ua("loop")
    assert encrypted.results() == ["a done"]
    assert encrypted.noted("seen") == ["GITCRYPT"]
    assert encrypted.git("rev-parse", "qa/stable:old.secret") == encrypted.git("rev-parse", "main:old.secret")


@pytest.mark.parametrize("edit", ["echo plain >old.secret", "echo plain >new.secret", ": >.gitattributes"])
def test_no_change_leaves_such_a_file_in_the_clear(encrypted, edit):
    encrypted.add_remote()
    said = encrypted.configure("a", agent=edit).ua("loop", "--max-rounds", 1)
    assert "must stay encrypted" in said
    assert encrypted.results() == ["a aborted"]
    pushed = encrypted.git("-C", str(encrypted.remote), "log", "--all", "--format=%s", "--", "*.secret")
    assert len(pushed.splitlines()) == 1
