from dataclasses import replace

import pytest

from runner.agents.call import call, needs_of
from runner.agents.presets.preset import CallRequest
from runner.core.git.repo import Repo
from runner.core.project.config import Opening
from runner.core.project.project import open_project
from runner.workspace import places, steps
from runner.workspace.checkout import claim
from runner.workspace.git_folder import Head
from runner.workspace.transcript import Transcript
from tests.agents.mock_model import serve
from tests.agents.programs import POINT


@pytest.fixture
def model(agent, box, monkeypatch):
    with serve() as server:
        proxy = {"HTTP_PROXY": server.url, "HTTPS_PROXY": server.url, "NO_PROXY": "127.0.0.1"}
        for name, value in (POINT[agent](box, server.url) | proxy).items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def ask(box):
    """Calls the configured agent once, with these fields in the request. Gives its reply and the files it left."""

    def ask(**fields):
        repo = Repo(box.root)
        project = open_project(repo)
        agent = project.config.require_agent()
        with claim(repo, "task") as checkout:
            checkout.lay_out_fresh(repo.commit("main"))
            checkout.show(Head(repo.commit("main")))
            with steps.job(project, checkout, Transcript(repo), needs_of(agent)) as job_steps:
                request = replace(CallRequest.within(job_steps, "Do it.", 60, (), None), **fields)
                reply, _step = call(agent, request, job_steps, {}, Opening())
            return reply, sorted(path.name for path in checkout.path.glob("[!.]*"))

    forget_home()
    yield ask
    forget_home()


def forget_home():
    """ua looks its home folder up once, and each test has its own."""
    places.real.cache_clear()
    places.usual.cache_clear()
