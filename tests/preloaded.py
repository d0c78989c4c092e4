"""What the process that `forked` copies has loaded already."""

import gc
import importlib.util
import pkgutil

import runner
import tests.forked  # noqa: F401
from runner.checks import scanner
from runner.checks.protected import Protection
from runner.core.formats import schemas
from runner.core.process.shell.strict import strict_argv
from runner.core.project import config, notify

for module in pkgutil.walk_packages(runner.__path__, "runner."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
for name in ("croniter", "filelock", "httpx", "jsonschema", "landlockpy", "platformdirs", "rich.cells"):
    if importlib.util.find_spec(name.partition(".")[0]):
        importlib.import_module(name)
scanner.suspects(b"")
notify.sender(["json://localhost"])  # which loads all of Apprise, and sends nothing
# These compile the patterns, and build the types, that nearly every command needs.
strict_argv("if [ \"$a\" = 'b' ]; then c=$(d) e >f 2>&1 | g \\; ${h}; fi # i\n")
Protection(config.build({"gate": "true"}))
for name in ("config", "workflow", "backlog"):
    schemas.is_valid({}, name)
gc.freeze()
