"""A Django project, whose tests need the settings that its `manage.py` loads."""

import posixpath
import re
import shlex

from runner.core.git.tracked import Tracked


def manage_script(tracked: Tracked) -> str:
    """At the top, or one folder down. Other frameworks have a script of that name too."""
    scripts = [path for path in tracked.paths if re.fullmatch(r"([^/]+/)?manage\.py", path)]
    return min((path for path in scripts if "django" in tracked.text(path)), key=len, default="")


def tests(python: str, script: str) -> str:
    """Django looks for tests in the current folder, unless it is given another."""
    words = [script, "test", "--noinput", posixpath.dirname(script)]
    return f"{python} {shlex.join(filter(None, words))}"


def preparation(python: str, script: str, tracked: Tracked) -> str:
    """Where static files are served from a manifest, no page can be rendered until that is made."""
    settings = [path for path in tracked.paths if re.search(r"settings(/\w+)?\.py$", path)]
    if not any("ManifestStaticFilesStorage" in tracked.text(path) for path in settings):
        return ""
    return f"{python} {shlex.quote(script)} collectstatic --noinput"
