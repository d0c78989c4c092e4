"""Keeping disk use bounded, here and on the remote."""

from runner.core.git import scratch_refs
from runner.core.git.scratch_refs import ATTEMPTS, GATING, delete_refs
from runner.core.project import retention
from runner.loop.records import held, kills
from runner.loop.records.job_refs import drop_ended_jobs
from runner.loop.records.work import spent_refs
from runner.stable.branch import Stable
from runner.workspace import orphans, transcript

TRANSCRIPT_BYTES = 2**30
CACHE_ENTRIES = 2000
CACHE_BYTES = 2**28  # a gate's result names every test


def tidy(stable: Stable) -> None:
    repo = stable.repo
    expiry = retention.expiry(repo)
    retention.remove_old(transcript.folder(repo).glob("*"), expiry, most_bytes=TRANSCRIPT_BYTES)
    retention.remove_old(repo.private.glob("cache/*"), expiry, most_files=CACHE_ENTRIES, most_bytes=CACHE_BYTES)
    retention.remove_old(repo.private.glob("jobs/*.lock"), expiry)
    orphans.sweep(repo, expiry)
    scratch_refs.drop_damaged(repo)
    attempts = repo.describe_refs("%(committerdate:unix) %(refname)", ATTEMPTS)
    expired = [ref for made_at, ref in map(str.split, attempts) if int(made_at) < expiry]
    delete_refs(repo, [*expired, *spent_refs(stable), *repo.refs(GATING)])
    drop_ended_jobs(stable.project)
    held.drop_unwanted(stable)
    held.push_late(stable)
    kills.forget_all_but(repo, {item.id for item in stable.backlog().ready()})
    repo.pack()
