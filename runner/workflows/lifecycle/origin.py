"""What tells one project from another, and is the same in all its clones: its first commit."""

from runner.core.cache import CacheEntry
from runner.core.project.project import Project


def first_commit(project: Project) -> str:
    """Empty if there is none. In a shallow clone it is the oldest that the clone has."""
    repo = project.repo
    tip = repo.commit(project.base_ref) or repo.commit("HEAD")
    if not tip:
        return ""

    def find() -> bytes:
        return repo.git("rev-list", "--first-parent", "--max-parents=0", tip).encode()

    if repo.shallow:
        return find().decode()
    return CacheEntry(repo.private / "first-commit", key=tip).get(find).decode()
