"""From `forge` in the configuration, and the remote's address, to a forge."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from runner.core.errors import SetupError
from runner.core.formats.text import listing
from runner.core.project.config import PATH, ForgeSettings
from runner.core.project.project import Project
from runner.core.project.secrets import Secrets
from runner.forge import gh
from runner.forge.api.forge import Forge
from runner.forge.api.gitea import Gitea
from runner.forge.api.github import GitHub
from runner.forge.forges import Kind, find_forge

_WEB = re.compile(r"(https?://)(?:[^/]*@)?(.+)/[^/]+/[^/]+/?")


@contextmanager
def connect(project: Project) -> Iterator[Forge]:
    settings = project.config.forge
    if not settings:
        raise SetupError(
            f"{PATH} has no `forge`", "add `forge: {}`; where the remote's address is not enough, ua says so"
        )
    if not project.remote:
        raise SetupError("`forge` needs a remote, and ua has none", "add one with `git remote add origin URL`")
    kind, url, repository = _place(project, project.remote, settings)
    token = _token(project, settings, kind, url)
    forge = GitHub(url, repository, token) if kind == Kind.GITHUB else Gitea(url, repository, token)
    with closing(forge.client):
        yield forge


def _place(project: Project, remote: str, settings: ForgeSettings) -> tuple[str, str, str]:
    kind, url, repository = settings.kind, settings.url.rstrip("/"), settings.repository
    if not (kind and url and repository):
        found, address = find_forge(project.repo, remote, kind)
        kind = found or ""
        if address:
            web = _WEB.fullmatch(project.repo.settings[f"remote.{remote}.url"])
            url = url or (web[1] + web[2] if web and kind != Kind.GITHUB else f"https://{address.host}")
            repository = repository or "/".join(address.path.split("/")[-2:])
    if kind == Kind.GITLAB:
        raise SetupError("`forge` does not work with GitLab", "take it out; `ua review --pr` opens a merge request")
    unknown = [key for key, value in {"kind": kind, "url": url, "repository": repository}.items() if not value]
    if unknown:
        raise SetupError(
            f"the address of {remote} does not tell the forge's {listing(unknown)}", "set that under `forge`"
        )
    return kind, url, repository


def _token(project: Project, settings: ForgeSettings, kind: str, url: str) -> str:
    if settings.token:
        token = Secrets.of(project).fill(settings.token).strip()
    elif kind == Kind.GITHUB:
        token = gh.token(project.repo, urlsplit(url).netloc)
    else:
        token = ""
    if not token or not token.isascii() or not token.isprintable():
        login = ", or run `gh auth login`" if kind == Kind.GITHUB else ""
        raise SetupError(
            "ua has no token for the forge", f'set `token: "{{{{secrets.FORGE_TOKEN}}}}"` under `forge`{login}'
        )
    return token
