"""The refs under which work travels to and from a Redis worker, and clearing up after a killed coordinator."""

import os
import re
import socket
import time
from collections.abc import Callable
from pathlib import Path

from runner.core import locks
from runner.core.git import remote, sharing
from runner.core.git.repo import Repo
from runner.core.git.scratch_refs import JOBS, delete_refs
from runner.core.git.state import digest
from runner.core.project import retention
from runner.core.project.project import Project

# A job's ref, or with a further part, that of a worker's result.
_JOB_REF = re.compile(rf"(?P<job>{JOBS}/(?P<clone>\w+)-(?P<slot>\w+)-(?P<made_at>\d+)-\w+)(-\w+)?")


def clone_id(repo: Repo) -> str:
    """Machines may share a path, and a copy of a clone has all its files. So the machine's name counts too."""
    return digest(sharing.this_clone(repo).id, socket.gethostname())


def job_lock(repo: Repo, slot: str) -> Path:
    """Its coordinator holds this from before a job has a ref until the job is over."""
    folder = repo.private / "jobs"
    folder.mkdir(exist_ok=True)
    return folder / f"{slot}.lock"


def new_job_ref(key: str) -> str:
    """`key` is the clone's id and the job's slot."""
    return f"{JOBS}/{key}-{int(time.time())}-{os.urandom(4).hex()}"


def drop_ended_jobs(project: Project, has_ended: Callable[[str], bool] = lambda job_ref: False) -> None:
    """Delete the refs that killed coordinators and their workers left. `has_ended` knows of other clones' jobs."""
    repo = project.repo

    def is_left_over(ref: str) -> bool:
        parts = _JOB_REF.fullmatch(ref)
        if not parts:
            return False
        if parts["clone"] == clone_id(repo):
            return not locks.is_held(job_lock(repo, parts["slot"]))
        return int(parts["made_at"]) < retention.expiry(repo) or has_ended(parts["job"])

    delete_refs(repo, [ref for ref in repo.refs(JOBS) if is_left_over(ref)])
    if not project.config.queue or not project.remote:
        return
    ids_and_names = repo.git.attempt("ls-remote", project.remote, f"{JOBS}/*", timeout=remote.TIMEOUT).text.split()
    deletions = [f":{ref}" for ref in ids_and_names[1::2] if is_left_over(ref)]
    if deletions:
        remote.push(repo, project.remote, deletions)  # if it fails, the next wake finds them again
