import pytest

from tests.forge import gitea, github


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with gitea.gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def hub(box, monkeypatch):
    with github.github(box) as mock:
        monkeypatch.setenv("FORGE_KEY", mock.token)
        yield mock


@pytest.fixture(params=["github", "gitea"])
def forge(request, box, monkeypatch):
    if request.param == "github":
        return request.getfixturevalue("hub")
    repository = gitea.Repository(request.getfixturevalue("gitea_server"), box)
    monkeypatch.setenv("FORGE_KEY", repository.token)
    return repository
