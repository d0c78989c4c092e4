import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import click

from runner.cli import options, show
from runner.core.errors import UaError
from runner.setup import demo
from runner.workspace.sandbox import choose


@click.command("demo", cls=options.UaCommand)
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
def command(folder: Path | None) -> None:
    """Watch the loop work in a scratch repository, made in DIR or a temporary folder.

    A script stands in for the agent, so no model is called and nothing is paid. The rest is real.
    """
    with tempfile.TemporaryDirectory(prefix="ua-demo-home-") as home:
        root = options.folder() / folder if folder else Path(tempfile.mkdtemp(prefix="ua-demo-"))
        os.environ["UA_HOME"] = home
        demo.build(root)
        show.say(f"This is a scratch repository with a real test suite: {root}")
        show.say("The agent is a scripted stand-in, not a model. It makes mistakes, and it cheats.")
        _choose_sandbox()
        _ua(root, "backlog", "list")
        _ua(root, "loop")
        _ua(root, "review")
        _ua(root, "merge", "discount")
        _ua(root, "revise", "format", "Nearly right. Call it as_dollars.", "--at", "cart.py:6")
        _ua(root, "loop")
        _ua(root, "review", "format")
        _ua(root, "merge")
        _ua(root, "status")
        _ua(root, "lint-iterations", "--rev", "qa/stable")
    show.say("\nTwo changes landed, each with a test that fails without it. One needed a repair.")
    show.say("That one was merged by itself. The other was revised on a comment, and then merged.")
    show.say("One passed the gate only by editing a test, and is held. One item has a question.")
    show.heading("\nWhere to look")
    ua = "ua" if shutil.which("ua") == sys.argv[0] else shlex.quote(sys.argv[0])
    show.say(f"  cd {shlex.quote(str(root))}")
    looks = {
        "git log --stat main": "what was merged",
        f"{ua} review shorten": "the change that is held",
        f"{ua} answer tax 8% && {ua} loop": "answer the question, and go on",
    }
    show.table(["", "", ""], [("", line, f"# {about}") for line, about in looks.items()])


def _choose_sandbox() -> None:
    try:
        backend = choose.backend()
    except choose.NoSandbox as error:
        os.environ[choose.VARIABLE] = "off"
        show.say(f"The demo goes on with no sandbox, since its agent is ua's own script: {error.message}.")
        return
    show.say(f"Agent and gate run in a sandbox ({backend.name})." if backend else "The sandbox is switched off.")


def _ua(root: Path, *args: str) -> None:
    from runner.cli.main import ua

    show.heading(f"\n$ ua {shlex.join(args)}")
    if ua.main(["-C", str(root), *args], prog_name="ua", standalone_mode=False):
        raise UaError(f"`ua {' '.join(args)}` failed in the demo", "please report it")
