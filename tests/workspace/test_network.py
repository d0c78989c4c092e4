"""A job reaches the listed hosts, and no others. Every server here is the test's own, on loopback.

A test's server stands in as this machine's proxy, so that no name is ever looked up.
"""

import base64
from pathlib import Path

import pytest

from runner.workspace.sandbox.hosts import Hosts
from tests.box import WRITES, free_port, listening, needs, until
from tests.workspace.probes import fetches, run_as, tries


@pytest.fixture
def proxy(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://me:made-up@{server.host}")
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:made-up@{server.host}")
    return server


@pytest.fixture
def bubblewrap(use_sandbox):
    use_sandbox("bubblewrap")


def reaches(*names):
    return tries("{}", {name: fetches(f"http://{name}/") for name in names})


@pytest.mark.parametrize(
    ("entry", "host", "port", "is_allowed"),
    [
        ("example.test", "EXAMPLE.test.", 443, True),
        ("example.test", "a.example.test", 443, False),
        ("*.example.test", "a.b.example.test", 443, True),
        ("*.example.test", "badexample.test", 443, False),
        ("example.test:8443", "example.test", 443, False),
        ("localhost:5432", "127.0.0.1", 5432, True),
        ("localhost:5432", "::1", 5433, False),
        ("*", "localhost", 80, False),
        ("*", "192.0.2.1", 80, False),
    ],
)
def test_what_an_entry_allows(entry, host, port, is_allowed):
    assert Hosts((entry,)).allows(host, port) == is_allowed


@pytest.mark.parametrize("step", ["agent", "setup", "gate"])
def test_a_listed_host_is_reached_by_way_of_this_machines_proxy(box, backend, proxy, step):
    sandbox = {**box.opened, "network": ["listed.test", "*.wild.test"]}
    seen = run_as(
        box, step, reaches("listed.test", "a.wild.test", "other.test") + "\nenv | grep made-up", sandbox=sandbox
    )
    assert seen == {"listed.test", "a.wild.test"}
    assert {request.path for request in proxy.heard} == {"http://listed.test/", "http://a.wild.test/"}
    assert proxy.heard[0].headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:made-up').decode()}"


@pytest.mark.parametrize(("step", "seen"), [("gate", {"listed.test"}), ("agent", set())])
def test_a_host_can_be_listed_for_one_step(box, proxy, step, seen):
    sandbox = {**box.opened, "gate": {"network": ["listed.test"]}}
    assert run_as(box, step, reaches("listed.test"), sandbox=sandbox) == seen


@pytest.mark.parametrize(("step", "seen"), [("agent", {"index.test", "model.test"}), ("gate", {"index.test"})])
def test_this_machines_registry_and_the_agents_model_need_no_line(box, proxy, monkeypatch, step, seen):
    box.write({Path.home() / ".pip/pip.conf": "[global]\nindex-url = http://index.test/simple\n# http://old.test\n"})
    monkeypatch.setenv("OPENAI_BASE_URL", "http://model.test/v1")
    assert run_as(box, step, reaches("index.test", "model.test", "old.test")) == seen


@pytest.mark.parametrize(("network", "is_reached"), [([], False), (["localhost:{}"], True), ("open", True)])
def test_a_port_of_this_machine_is_reached_only_if_it_is_listed(box, bubblewrap, server, network, is_reached):
    network = network if network == "open" else [entry.format(server.server_port) for entry in network]
    run_as(box, "gate", fetches(f"http://{server.host}/"), sandbox={**box.opened, "network": network})
    assert bool(server.heard) == is_reached


def test_the_proxy_is_no_way_to_a_port_of_this_machine(box, bubblewrap, server):
    other_name = f"127.1:{server.server_port}"  # a name, by its form, that leads to loopback
    script = "export no_proxy= NO_PROXY=\n" + reaches(server.host, other_name)
    assert run_as(box, "gate", script, sandbox={**box.opened, "network": [other_name]}) == set()
    assert server.heard == []


def test_a_refused_host_is_named_in_the_failure_the_repair_and_the_review(box, backend, proxy):
    gate = f"test ! -e online || {fetches('http://other.test/')}"
    agent = f'if [ "$UA_PURPOSE" = repair ]; then rm online; else touch online; fi; {WRITES}'
    said = box.configure("a", gate=gate, agent=agent).ua("loop")
    line = "sandbox: {network: [other.test]}"
    assert "the sandbox refused other.test" in said.err
    assert line in (box.tmp / "prompt").read_text()
    assert line in box.ua("review")
    assert proxy.heard == []


def test_a_server_that_one_job_starts_is_not_there_for_the_machine(box, bubblewrap):
    port = free_port()
    serves = f"python -m http.server {port} --bind 127.0.0.1 >/dev/null 2>&1 &"
    waits = f'until {fetches(f"http://127.0.0.1:{port}/")}; do sleep 0.05; done; touch "$T/up"'
    box.configure("a", agent=f'{serves}\n{waits}\nuntil [ -e "$T/seen" ]; do sleep 0.02; done; {WRITES}')
    loop = box.start("loop")
    until((box.tmp / "up").exists)
    assert not listening(port)
    box.release("seen")
    box.finish(loop)


def test_a_listed_postgres_works_through_its_own_client(box, bubblewrap, postgres):
    script = f"{needs('psql')} -h localhost -p {postgres.port} -U tester -Atc 'select 6 * 7' postgres"
    assert run_as(box, "gate", script, sandbox={**box.opened, "network": [f"localhost:{postgres.port}"]}) == {"42"}
