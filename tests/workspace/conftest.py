import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def persons_folder():
    """Not under /tmp, which the sandbox treats apart from a person's other folders."""
    with tempfile.TemporaryDirectory(dir="/var/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
