"""A project that works from a forge."""

from itertools import count

# Each round adds a line to its item's file, and notes its prompt.
AGENT = 'cat "$T/prompt" >>"$T/prompts"; echo "$UA_PURPOSE" >>"$UA_ITEM_ID.txt"'
_clones = count()


def set_up(box, forge, *items, agent=AGENT, own=None, **settings):
    own = {**forge.settings, "token": "{{secrets.FORGE_KEY}}", **(own or {})}
    return box.configure(*items, agent=agent, forge=own, **settings)


def labelled(forge, title, text="", by="writer"):
    number = forge.issue(title, text, by)
    forge.label(number)
    return number


def afresh(box, *command, **options):
    """Runs it in a new clone, as a scheduler in CI would."""
    said = box.clone(f"clone-{next(_clones)}").ua(*command, **options)
    box.git("fetch", "-q", "--prune")
    assert "cut short" not in said.err, said.err
    return said


def prompts(box):
    return "\n".join(box.noted("prompts"))


def on(box, branch, path):
    return box.git("show", f"origin/{branch}:{path}").split()


def commits(box, branch):
    return box.git("rev-list", "--reverse", f"origin/main..origin/{branch}").split()


def push(box, branch, files):
    clone = box.clone(f"person-{next(_clones)}", "--branch", branch)
    return clone.commit(files, "A person's fix")
