"""The digest, for the commands that run unattended."""

import logging

from runner.core.errors import UaError
from runner.core.project.project import Project


def send_if_due(project: Project) -> None:
    if not project.config.digest:
        return
    from runner.views.review import digest

    try:
        digest.send_if_due(project)
    except UaError as error:
        logging.getLogger(__name__).warning(f"no digest was sent: {error.message}")
