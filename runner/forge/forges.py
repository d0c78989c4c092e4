"""Which forge a remote is on."""

import re
from dataclasses import dataclass
from enum import StrEnum

import git

from runner.core.errors import SetupError
from runner.core.git.repo import Repo
from runner.forge import gh

SETTING = "ua.forge"  # in git's configuration, beside the remote that it describes
_URL = re.compile(r"(?:https?|ssh|git|git\+ssh)://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d*)?/(?P<path>.+)")
_SCP_STYLE = re.compile(r"(?:[^/@:]*@)?(?P<host>[\w.-]+):(?!//|:)(?P<path>.+)")
_GITHUB_ALIAS = re.compile(r"(ssh\.|www\.)?github\.com([-_][^.]*)?|[^.]*github[^.]*")  # as in ~/.ssh/config


class Kind(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"
    GITEA = "gitea"
    FORGEJO = "forgejo"


_DOMAINS = {
    "codeberg.org": Kind.FORGEJO,
    "ghe.com": Kind.GITHUB,
}


@dataclass(frozen=True)
class Address:
    host: str
    path: str  # OWNER/NAME


def find_forge(repo: Repo, remote: str, configured: str = "") -> tuple[Kind | None, Address | None]:
    # The first is after `insteadOf`, which may expand a short name or lead to a mirror.
    with git.Repo(repo.root) as clone:
        urls = [clone.git.remote("get-url", "--push", remote), clone.remote(remote).url]
    addresses = [address for address in map(parse_address, dict.fromkeys(urls)) if address]
    chosen = Kind(configured) if configured else _chosen(repo)
    for address in addresses:
        forge = chosen or _by_name(address.host)
        if not forge and gh.knows(repo, address.host):
            forge = Kind.GITHUB
        if forge:
            return forge, address
    return chosen, None


def parse_address(url: str) -> Address | None:
    found = _URL.fullmatch(url) or _SCP_STYLE.fullmatch(url)
    if not found:
        return None
    host = found["host"].lower()
    if _GITHUB_ALIAS.fullmatch(host):
        host = "github.com"
    return Address(host, found["path"].strip("/").removesuffix(".git"))


def _chosen(repo: Repo) -> Kind | None:
    name = repo.settings.get(SETTING, "").lower()
    if not name:
        return None
    try:
        return Kind(name)
    except ValueError:
        hint = f"run `git config {SETTING} NAME` with one of {', '.join(Kind)}"
        raise SetupError(f"git's setting {SETTING} is {name!r}, which is no forge that ua knows", hint) from None


def _by_name(host: str) -> Kind | None:
    for domain, forge in _DOMAINS.items():
        if f".{host}".endswith(f".{domain}"):
            return forge
    words = re.split(r"[._-]", host)
    for forge in Kind:
        if forge in words:
            return forge
    return None
